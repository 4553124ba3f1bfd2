//! Has Halide compile some pipelines, and links a C++ program that calls them with each form of the library.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a line of shell in a folder, with `$LIBRARIES` set to where the libraries are.
#[track_caller]
fn shell(folder: &Path, line: &str) -> String {
    let libraries = PathBuf::from(std::env::current_exe().unwrap().parent().unwrap());
    let mut command = Command::new("bash");
    let output = command
        .args(["-ec", line])
        .current_dir(folder)
        .env("CRATE", CRATE)
        .env("LIBRARIES", libraries)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{line}\n{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

#[test]
#[ignore = "needs Halide: run `./dev test --validate`"]
fn pipelines_give_the_cpus_results_with_either_library() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |line: &str| shell(folder.path(), line);
    shell(
        r#"halide=$(python3 -B "$CRATE/tests/pipelines.py" .)
           g++ -std=c++17 -Wall -Wextra -Werror -c "$CRATE/tests/cases.cpp" -I . -I "$CRATE/include" -isystem "$halide/include""#,
    );
    for library in [
        r#""$LIBRARIES/libheddle_halide.a""#,
        r#"-L "$LIBRARIES" -Wl,-rpath,"$LIBRARIES" -lheddle_halide"#,
    ] {
        assert_eq!(shell(&format!("g++ *.o {library} -s -o cases && ./cases")), "all agree\n");
    }
}

#[test]
#[ignore = "needs Halide: run `./dev test --validate`"]
fn the_manuals_program_runs_as_written() {
    let folder = tempfile::tempdir().unwrap();
    let block = |language| {
        include_str!("../../../docs/halide.md")
            .split("```")
            .find_map(|it| it.strip_prefix(language))
            .unwrap()
    };
    std::fs::write(folder.path().join("make_brighten.py"), block("python")).unwrap();
    std::fs::write(folder.path().join("main.cpp"), block("cpp")).unwrap();
    let commands = Vec::from_iter(block("sh").lines().filter(|it| !it.starts_with("cargo")));
    assert_eq!(
        shell(folder.path(), &commands.join("\n").replace("target/release", "$LIBRARIES")),
        "3\n"
    );
}
