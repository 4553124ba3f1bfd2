//! What an output's name stands for: a file to replace, or a stream to write to.

use super::Writer;
use crate::video::is_standard_stream;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, PartialEq)]
pub enum Target {
    /// Its path has no links in it. It need not exist.
    File(PathBuf),
    Stream(Stream),
}

#[derive(Clone, PartialEq)]
pub enum Stream {
    StandardOutput,
    StandardError,
    /// A pipe, a device, or a file that the shell has opened for the command.
    Other(PathBuf),
}

impl Target {
    /// Links are followed one at a time, since `/dev/stdout` leads on to whatever file the shell
    /// has opened, which is to be added to and never replaced.
    pub fn of(name: &Path) -> Result<Target> {
        if is_standard_stream(name) {
            return Ok(Target::Stream(Stream::StandardOutput));
        }
        let is_folder = name.to_string_lossy().ends_with(std::path::is_separator) || name.is_dir();
        ensure!(!is_folder, "it is a folder");
        let (descriptors, mut path) =
            (fs::canonicalize("/dev/fd").ok(), std::path::absolute(name)?);
        for _ in 0..MAX_LINKS {
            let (folder, file) = path.parent().zip(path.file_name()).context("it names no file")?;
            let (folder, file) = (fs::canonicalize(folder)?, file.to_owned());
            path = folder.join(&file);
            if descriptors.as_ref() == Some(&folder) {
                return Ok(Target::Stream(match file.to_str() {
                    Some("1") => Stream::StandardOutput,
                    Some("2") => Stream::StandardError,
                    _ => Stream::Other(path),
                }));
            }
            match fs::symlink_metadata(&path) {
                Ok(it) if it.is_symlink() => path = folder.join(fs::read_link(&path)?),
                Ok(it) if !it.is_file() => return Ok(Target::Stream(Stream::Other(path))),
                _ => return Ok(Target::File(path)),
            }
        }
        bail!("it leads through more than {MAX_LINKS} links")
    }
}

impl Stream {
    pub fn open(&self) -> io::Result<Writer> {
        Ok(match self {
            Stream::StandardOutput => Box::new(io::stdout()),
            Stream::StandardError => Box::new(io::stderr()),
            Stream::Other(path) => Box::new(fs::File::options().append(true).open(path)?),
        })
    }
}
