//! Writes a command's output files only once all of them are ready, so that a failure leaves
//! existing files as they were.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fs, io::Write};
use tempfile::NamedTempFile;

#[derive(Default)]
pub struct Outputs {
    files: Vec<(NamedTempFile, PathBuf)>,
    /// Pipes and devices, which can't be replaced.
    streams: Vec<(Vec<u8>, PathBuf)>,
}

impl Outputs {
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        self.prepare(path, bytes).with_context(|| unwritable(path))
    }

    pub fn commit(self) -> Result<()> {
        for (bytes, path) in self.streams {
            fs::write(&path, bytes).with_context(|| unwritable(&path))?;
        }
        for (file, path) in self.files {
            file.persist(&path).with_context(|| unwritable(&path))?;
        }
        Ok(())
    }

    fn prepare(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let existing = fs::metadata(path).ok();
        ensure!(!existing.as_ref().is_some_and(fs::Metadata::is_dir), "it is a folder");
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            self.streams.push((bytes, path.to_owned()));
            return Ok(());
        }
        // Through a link, it is the link's target that gets replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(
            self.files.iter().all(|(_, other)| *other != path),
            "it is named as an output twice"
        );
        let folder = path.parent().context("it has no folder")?;
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(&bytes)?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        self.files.push((file, path));
        Ok(())
    }
}

fn unwritable(path: &Path) -> String {
    format!("can't write {}", path.display())
}
