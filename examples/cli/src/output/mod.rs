//! Writes a command's output files only once all of them are ready, so that a failure leaves
//! existing files as they were.

mod replacement;
mod target;

use crate::video::is_standard_stream;
use anyhow::{Context, Error, Result, ensure};
use replacement::Replacement;
use std::io::{self, ErrorKind::BrokenPipe, Write};
use std::path::{Path, PathBuf};
use target::{Stream, Target};

pub type Writer = Box<dyn Write + Send>;

#[derive(Default)]
pub struct Outputs {
    files: Vec<Replacement>,
    /// What pipes and devices will get, each with the name that it was given as.
    streams: Vec<(Stream, Vec<u8>, PathBuf)>,
    /// All that may be named only once.
    taken: Vec<Target>,
}

impl Outputs {
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let written = self.take(path).and_then(|target| match target {
            Target::File(file) => Ok(self.start(file)?.write_all(&bytes)?),
            Target::Stream(stream) => {
                self.streams.push((stream, bytes, path.to_owned()));
                Ok(())
            }
        });
        written.with_context(|| unwritable(path))
    }

    /// For an output that is written as it is made. A pipe gets each write at once.
    pub fn open(&mut self, path: &Path) -> Result<Writer> {
        let writer = self.take(path).and_then(|target| match target {
            Target::File(file) => self.start(file),
            Target::Stream(stream) => Ok(stream.open()?),
        });
        writer.with_context(|| unwritable(path))
    }

    /// Adds a report for standard output. If that can't be written, no file is replaced.
    pub fn print(&mut self, text: String) {
        self.streams.push((Stream::StandardOutput, text.into_bytes(), "-".into()));
    }

    /// Streams go first, since they can't be taken back.
    pub fn commit(self) -> Result<()> {
        for (stream, bytes, path) in self.streams {
            let written = stream.open().and_then(|mut it| it.write_all(&bytes).and(it.flush()));
            // The work is whole, and a reader that leaves has all that it wants of it.
            if !written.as_ref().is_err_and(|error| error.kind() == BrokenPipe) {
                written.with_context(|| unwritable(&path))?;
            }
        }
        replacement::replace_all(self.files)
    }

    fn take(&mut self, path: &Path) -> Result<Target> {
        let target = Target::of(path)?;
        if matches!(target, Target::File(_) | Target::Stream(Stream::StandardOutput)) {
            ensure!(!self.taken.contains(&target), "it is named as an output twice");
            self.taken.push(target.clone());
        }
        Ok(target)
    }

    fn start(&mut self, path: PathBuf) -> Result<Writer> {
        let (replacement, file) = Replacement::start(path)?;
        self.files.push(replacement);
        Ok(Box::new(file))
    }
}

pub fn unwritable(path: &Path) -> String {
    match is_standard_stream(path) {
        true => "can't write standard output".to_owned(),
        false => format!("can't write {}", path.display()),
    }
}

/// Prints a line on standard error. Unlike `eprintln!`, it doesn't panic if nothing is listening.
pub fn note(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(message: impl std::fmt::Display) {
    note(format_args!("warning: {message}"));
}

pub fn is_closed_pipe(error: &Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == BrokenPipe)
}
