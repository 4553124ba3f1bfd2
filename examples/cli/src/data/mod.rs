//! The files that buffers and textures load from and save to.

mod array;
mod buffer;
mod picture;
mod texture;

pub use array::Element;
pub use buffer::BufferData;
pub use texture::{TexelFormat, TextureData};

use anyhow::{Context, Result, ensure};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// The most MiB that a kind of file may have.
#[derive(Clone, Copy)]
pub enum Limit {
    /// Graph files, kernels and tables.
    Source = 64,
    /// Pictures, arrays and raw bytes. No resource is larger.
    Data = 4096,
}

impl File {
    pub fn read(path: &Path, limit: Limit) -> Result<File> {
        let read = || File::read_from(path, std::fs::File::open(path)?, limit);
        read().with_context(|| format!("can't read {}", path.display()))
    }

    pub fn read_from(path: &Path, source: impl Read, limit: Limit) -> Result<File> {
        let (mebibytes, mut bytes) = (limit as u64, Vec::new());
        let check = |len: u64| {
            ensure!(len <= mebibytes << 20, "it is over the limit of {mebibytes} MiB");
            Ok(())
        };
        // A pipe has no length, and is refused only once it has given too much.
        check(path.metadata().map_or(0, |it| it.len()))?;
        check(source.take((mebibytes << 20) + 1).read_to_end(&mut bytes)? as u64)?;
        Ok(File { path: path.to_owned(), bytes })
    }

    pub fn into_text(self) -> Result<String> {
        let text = String::from_utf8(self.bytes).ok();
        text.with_context(|| format!("{} is not UTF-8 text; save it as UTF-8", self.path.display()))
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_picture(path: &Path) -> bool {
    image::ImageFormat::from_path(path).is_ok()
}
