//! Reads the files of one shader, within limits.

use crate::{Error, Result, error::fault};
use std::io::{self, ErrorKind, Read};
use std::{fs, path::Path, sync::Arc};

const MAX_FILES: usize = 1024;
const MAX_BYTES: usize = 64 << 20;

pub(super) struct Reader<'a> {
    before_reading: &'a mut dyn FnMut(&Path),
    files: usize,
    bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(before_reading: &'a mut dyn FnMut(&Path)) -> Self {
        Reader { before_reading, files: 0, bytes: 0 }
    }

    pub fn root(&mut self, path: &Path) -> Result<Vec<u8>> {
        match self.read(path)? {
            None => Err(unreadable(path, "there is no such file")),
            // An editor has probably truncated it, and is about to write.
            Some(bytes) if bytes.is_empty() => Err(unreadable(path, "it is empty")),
            Some(bytes) => Ok(bytes),
        }
    }

    pub fn root_text(&mut self, path: &Path) -> Result<Arc<str>> {
        decode(path, &self.root(path)?)
    }

    /// The first of these files that exists, and its text.
    pub fn first_text<P: AsRef<Path>>(
        &mut self,
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Option<(P, Arc<str>)>> {
        for path in paths {
            if let Some(bytes) = self.read(path.as_ref())? {
                let text = decode(path.as_ref(), &bytes)?;
                return Ok(Some((path, text)));
            }
        }
        Ok(None)
    }

    fn read(&mut self, path: &Path) -> Result<Option<Vec<u8>>> {
        (self.before_reading)(path);
        let bytes = match read_at_most(path, MAX_BYTES.saturating_sub(self.bytes) + 1) {
            Ok(bytes) => bytes,
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) => return Err(unreadable(path, error)),
        };
        (self.files, self.bytes) = (self.files + 1, self.bytes + bytes.len());
        if self.files > MAX_FILES || self.bytes > MAX_BYTES {
            return Err(fault!(
                Limit,
                "{} takes its shader over the limit of {MAX_FILES} files and {} MiB",
                path.display(),
                MAX_BYTES >> 20
            ));
        }
        Ok(Some(bytes))
    }
}

fn read_at_most(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // Opening a pipe could block for good.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn decode(path: &Path, bytes: &[u8]) -> Result<Arc<str>> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        fault!(Shader, "{}:{line} is not UTF-8 text", path.display()).help("save it as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> Error {
    fault!(Shader, "can't read {}: {why}", path.display())
}
