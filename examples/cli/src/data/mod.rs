//! The files that buffers and textures load from and save to.

mod array;
mod buffer;
mod file;
mod jpeg;
mod limits;
mod npy;
mod picture;
mod texture;
mod uses;

pub use array::Element;
pub use buffer::BufferData;
pub use file::{File, Limit};
pub use limits::DeviceLimits;
pub use picture::Profile;
pub use texture::{TexelFormat, TextureData, TextureFile};
pub use uses::{Layout, Use};

use std::path::Path;

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_picture(path: &Path) -> bool {
    image::ImageFormat::from_path(path).is_ok()
}
