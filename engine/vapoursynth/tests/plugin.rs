//! Packs the plugin as a wheel, installs that, and runs `cases.py` in VapourSynth.

#![cfg(target_os = "linux")]

use std::process::Command;

/// VapourSynth looks for plugins beside its own files, so the wheel goes into a copy of those.
const SCRIPT: &str = r#"
    pip wheel --quiet --no-deps --no-build-isolation --no-cache-dir "$CRATE"
    mkdir site
    cp -r "$(python3 -c 'import vapoursynth; print(vapoursynth.__path__[0])')"* site
    python3 -m zipfile --extract vapoursynth_heddle-*.whl site
    PYTHONPATH=site python3 "$CRATE/tests/cases.py"
"#;

#[test]
#[ignore = "needs VapourSynth: run `./dev test --validate`"]
fn the_wheel_loads_and_passes_its_cases() {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("bash"));
    let library = std::env::current_exe().unwrap().with_file_name("libheddle_vapoursynth.so");
    command.args(["-ec", SCRIPT]).current_dir(folder.path()).env("HEDDLE_PLUGIN", library);
    let output = command
        .env("CRATE", env!("CARGO_MANIFEST_DIR"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.ends_with("\nOK\n"), "{printed}");
}
