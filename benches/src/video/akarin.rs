//! VapourSynth's `akarin.Expr` on the same frames, where `python3` can import it.

use super::cases::{Case, Clip};
use anyhow::{Result, ensure};
use std::{fs, io::ErrorKind::NotFound, process::Command};

/// The script's status when VapourSynth or akarin is missing.
const MISSING: i32 = 3;

/// Frames a second.
pub fn rate(case: Case, clip: &Clip) -> Result<Option<f64>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("frames"), clip.frames.concat())?;
    let arguments = ["-c", include_str!("akarin.py"), &case.expression(), "frames", "result"];
    let output = match Command::new("python3").args(arguments).current_dir(&folder).output() {
        Err(error) if error.kind() == NotFound => return Ok(None),
        output => output?,
    };
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    if output.status.code() == Some(MISSING) {
        return Ok(None);
    }
    ensure!(output.status.success(), "akarin.py failed on the {case}");
    let result = fs::read(folder.path().join("result"))?;
    ensure!(clip.is_right(0, &result), "akarin's {case} is wrong");
    Ok(Some(String::from_utf8(output.stdout)?.trim().parse()?))
}
