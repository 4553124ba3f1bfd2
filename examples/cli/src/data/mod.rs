//! The files that buffers and textures load from and save to.

mod array;
mod buffer;
mod picture;
mod texture;

pub use array::Element;
pub use buffer::BufferData;
pub use texture::{TexelFormat, TextureData};

use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn read(path: &Path) -> Result<File> {
        let bytes =
            std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
        Ok(File { path: path.to_owned(), bytes })
    }

    pub fn into_text(self) -> Result<String> {
        String::from_utf8(self.bytes)
            .with_context(|| format!("{} is not UTF-8 text", self.path.display()))
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
