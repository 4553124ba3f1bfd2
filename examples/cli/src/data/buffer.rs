//! Buffers as `.bin` and `.npy` files.

use super::array::{Array, Element};
use super::{File, extension};
use anyhow::{Result, bail, ensure};
use std::path::Path;

/// How a buffer's bytes are laid out in a `.npy` file, as far as is known.
#[derive(Clone, Default)]
pub struct BufferData {
    /// The `type` in the graph file.
    pub declared: Option<Element>,
    /// The type that shaders bind it as.
    pub bound: Option<Element>,
    loaded: Option<(Element, Vec<u64>)>,
}

impl BufferData {
    pub fn load(&mut self, file: File) -> Result<Vec<u8>> {
        if extension(&file.path) != "npy" {
            ensure!(
                image::ImageFormat::from_path(&file.path).is_err(),
                "a picture needs a texture, and this is a buffer"
            );
            return Ok(file.bytes);
        }
        let array = Array::from_npy(&file.bytes)?;
        // NumPy's default types are 64 bits wide, and as raw bytes they would be nonsense.
        let narrower = self.bound.filter(|bound| array.element.width() == 8 && bound.width() < 8);
        let element = self.declared.or(narrower).unwrap_or(array.element);
        let array = array.convert(element)?;
        self.loaded = Some((element, array.shape));
        Ok(array.bytes)
    }

    pub fn check_output(path: &Path) -> Result<()> {
        if image::ImageFormat::from_path(path).is_ok() {
            bail!("a buffer saves as .bin or .npy");
        }
        Ok(())
    }

    pub fn encode(&self, bytes: Vec<u8>, path: &Path) -> Result<Vec<u8>> {
        if extension(path) != "npy" {
            return Ok(bytes);
        }
        let len = bytes.len();
        let bound = self.bound.filter(|element| len.is_multiple_of(element.width()));
        let (element, shape) = self.loaded.clone().unwrap_or_else(|| {
            let element = self.declared.or(bound).unwrap_or(Element::Unsigned(1));
            (element, vec![(len / element.width()) as u64])
        });
        ensure!(
            len.is_multiple_of(element.width()),
            "{len} bytes are not a whole number of {element}"
        );
        Array { element, shape, bytes }.to_npy()
    }
}
