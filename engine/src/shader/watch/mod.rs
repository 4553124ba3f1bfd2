//! Hot reload.

mod files;
mod monitor;
mod shaders;

pub use files::FileWatcher;
pub use shaders::ShaderWatcher;
