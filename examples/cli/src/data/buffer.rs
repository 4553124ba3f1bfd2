//! Buffers as `.bin` and `.npy` files.

use super::array::{Array, Element};
use super::{File, extension, is_picture};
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
        match extension(&file.path).as_str() {
            "npy" => {}
            other @ ("npz" | "csv") => bail!(".{other} files are not read; save one array as .npy"),
            _ if is_picture(&file.path) => bail!("a picture needs a texture, and this is a buffer"),
            _ => return Ok(file.bytes),
        }
        let array = Array::from_npy(&file.bytes)?;
        // NumPy's default types are 64 bits wide, and as raw bytes they would be nonsense.
        let narrower = self.bound.filter(|bound| array.element.width() == 8 && bound.width() < 8);
        let element = self.declared.or(narrower).unwrap_or(array.element);
        let array = array.convert(element)?;
        self.loaded = Some((element, array.shape));
        Ok(array.bytes)
    }

    /// The loaded array's type, if shaders may well take its bytes for other numbers.
    pub fn doubtful_element(&self) -> Option<Element> {
        let &(element, _) = self.loaded.as_ref().filter(|_| self.declared.is_none())?;
        // Small integers and halves are often packed into words on purpose.
        let is_doubtful = self.bound.map_or(element.width() == 8, |bound| {
            bound != element && (bound.is_float() || element.is_float() && element.width() > 2)
        });
        is_doubtful.then_some(element)
    }

    pub fn check_output(path: &Path) -> Result<()> {
        let is_misnamed = is_picture(path) || ["npz", "csv"].contains(&extension(path).as_str());
        ensure!(!is_misnamed, "a buffer saves as .bin or .npy");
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
