//! Writes a command's output files only once all of them are ready, so that a failure leaves
//! existing files as they were.

use crate::video::is_standard_stream;
use anyhow::{Context, Error, Result, ensure};
use std::io::{ErrorKind::BrokenPipe, Write, stdout};
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::NamedTempFile;

pub type Writer = Box<dyn Write + Send>;

#[derive(Default)]
pub struct Outputs {
    files: Vec<(NamedTempFile, PathBuf)>,
    /// Pipes and devices, which can't be replaced.
    streams: Vec<(Vec<u8>, PathBuf)>,
    uses_standard_output: bool,
}

impl Outputs {
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let written = self.prepare(path).and_then(|file| match file {
            Some(mut file) => Ok(file.write_all(&bytes)?),
            None => {
                self.streams.push((bytes, path.to_owned()));
                Ok(())
            }
        });
        written.with_context(|| unwritable(path))
    }

    /// For an output that is written as it is made. A pipe gets each write at once.
    pub fn open(&mut self, path: &Path) -> Result<Writer> {
        let writer = self.prepare(path).and_then(|file| match file {
            Some(file) => Ok(Box::new(file) as Writer),
            None => Ok(open_stream(path)?),
        });
        writer.with_context(|| unwritable(path))
    }

    pub fn commit(self) -> Result<()> {
        for (bytes, path) in self.streams {
            let written = open_stream(&path)
                .and_then(|mut stream| stream.write_all(&bytes).and_then(|()| stream.flush()));
            written.with_context(|| unwritable(&path))?;
        }
        for (file, path) in self.files {
            file.persist(&path).with_context(|| unwritable(&path))?;
        }
        Ok(())
    }

    /// The file that will replace this one, unless it can't be replaced.
    fn prepare(&mut self, path: &Path) -> Result<Option<fs::File>> {
        const TWICE: &str = "it is named as an output twice";
        if is_standard_stream(path) {
            ensure!(!std::mem::replace(&mut self.uses_standard_output, true), TWICE);
            return Ok(None);
        }
        let existing = fs::metadata(path).ok();
        ensure!(!existing.as_ref().is_some_and(fs::Metadata::is_dir), "it is a folder");
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            return Ok(None);
        }
        // Through a link, it is the link's target that gets replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(self.files.iter().all(|(_, other)| *other != path), TWICE);
        let folder = path.parent().context("it has no folder")?;
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        // Its name is plain to see, since a command that is killed leaves it behind.
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix("heddle-")
            .suffix(".part")
            .make_in(folder, |path| fs::File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        let handle = file.as_file().try_clone()?;
        self.files.push((file, path));
        Ok(Some(handle))
    }
}

fn open_stream(path: &Path) -> io::Result<Writer> {
    Ok(if is_standard_stream(path) {
        Box::new(stdout())
    } else {
        Box::new(fs::File::create(path)?)
    })
}

pub fn unwritable(path: &Path) -> String {
    match is_standard_stream(path) {
        true => "can't write standard output".to_owned(),
        false => format!("can't write {}", path.display()),
    }
}

/// Unlike `eprintln!`, it doesn't panic if nothing is listening.
pub fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}

pub fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == BrokenPipe)
}
