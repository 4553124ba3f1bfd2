//! Input files, which are measured before they are read.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

/// A file that is known to be within its [`Limit`].
pub struct File {
    pub path: PathBuf,
    pub len: u64,
    /// The contents of one that can't be opened again, such as a pipe.
    held: Option<Vec<u8>>,
}

/// The most MiB that a kind of file may have.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Graph files, kernels and tables.
    Source = 64,
    /// Pictures, arrays and raw bytes. No resource is larger.
    Data = 4096,
}

pub trait Source: BufRead + Seek {}

impl<T: BufRead + Seek> Source for T {}

impl File {
    pub fn open(path: &Path, limit: Limit) -> Result<File> {
        let open = || File::from_source(path, fs::File::open(path)?, limit);
        open().with_context(|| unreadable(path))
    }

    /// `source` is read now only if `path` is no ordinary file.
    pub fn from_source(path: &Path, source: impl Read, limit: Limit) -> Result<File> {
        let most = (limit as u64) << 20;
        let is_named = !crate::video::is_standard_stream(path);
        let file = match path.metadata().ok().filter(|it| is_named && it.is_file()) {
            Some(metadata) => File { path: path.to_owned(), len: metadata.len(), held: None },
            None => {
                let mut bytes = Vec::new();
                source.take(most + 1).read_to_end(&mut bytes)?;
                File::holding(path, bytes)
            }
        };
        ensure!(file.len <= most, "it is over the limit of {} MiB", limit as u64);
        Ok(file)
    }

    pub fn holding(path: &Path, bytes: Vec<u8>) -> File {
        File { path: path.to_owned(), len: bytes.len() as u64, held: Some(bytes) }
    }

    pub fn starts_with(&self, magic: &[u8]) -> bool {
        let mut start = vec![0; magic.len()];
        let read = match &self.held {
            Some(bytes) => bytes.as_slice().read_exact(&mut start),
            None => fs::File::open(&self.path)
                .and_then(|mut file| file.rewind().and_then(|()| file.read_exact(&mut start))),
        };
        read.is_ok() && start == magic
    }

    pub fn into_source(self) -> Result<Box<dyn Source>> {
        let mut source: Box<dyn Source> = match self.held {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(BufReader::new(fs::File::open(&self.path)?)),
        };
        // On some systems, opening `/dev/stdin` again goes on from where the last reader stopped.
        source.rewind()?;
        Ok(source)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if let Some(bytes) = self.held {
            return Ok(bytes);
        }
        let (len, name) = (self.len, unreadable(&self.path));
        self.into_source().and_then(|source| read_exactly(source, len)).context(name)
    }

    pub fn into_text(self) -> Result<String> {
        let advice = format!("{} is not UTF-8 text; save it as UTF-8", self.path.display());
        String::from_utf8(self.into_bytes()?).ok().context(advice)
    }
}

pub fn read_exactly(source: impl Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len as usize);
    source.take(len).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 == len, "it became shorter while it was being read");
    Ok(bytes)
}

fn unreadable(path: &Path) -> String {
    format!("can't read {}", path.display())
}
