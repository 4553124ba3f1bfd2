//! Buffers as `.bin` and `.npy` files.

use super::array::{Array, Element};
use super::npy::{self, NpyFile};
use super::{File, Use, extension, is_picture};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// How a buffer's bytes are laid out in a `.npy` file, as far as is known.
#[derive(Clone, Default)]
pub struct BufferData {
    /// The `type` in the graph file.
    pub declared: Option<Element>,
    /// The type that passes bind it as.
    pub bound: Option<Element>,
    loaded: Option<(Element, Vec<u64>)>,
}

impl BufferData {
    /// An array gets the type that its `uses` need. `check_size` sees the size before much is read.
    pub fn load(
        &mut self,
        file: File,
        uses: &[Use],
        check_size: impl Fn(u64) -> Result<()>,
    ) -> Result<Vec<u8>> {
        match extension(&file.path).as_str() {
            _ if NpyFile::is(&file) => {}
            other @ ("npz" | "csv") => bail!(".{other} files are not read; save one array as .npy"),
            _ if is_picture(&file.path) => bail!("a picture needs a texture, and this is a buffer"),
            _ => return check_size(file.len).and_then(|()| file.into_bytes()),
        }
        let file = NpyFile::open(file)?;
        let stored = file.element;
        let (targets, reason) = self.conversions(stored, uses);
        check_size(file.bytes_as(targets.first().copied().unwrap_or(stored)))?;

        let mut array = file.read()?;
        if let Some((&last, others)) = targets.split_last() {
            let target = others.iter().copied().find(|&it| array.check_fits(it).is_ok());
            array = array.convert(target.unwrap_or(last)).context(reason)?;
        }
        let is_meant = self.declared.is_some() || uses.iter().any(|it| it.accepts(array.element));
        uses.iter().try_for_each(|it| it.check(&array, is_meant))?;
        self.loaded = Some((array.element, array.shape));
        Ok(array.bytes)
    }

    /// The types to try for an array, which have one width, and what asks for them.
    fn conversions(&self, stored: Element, uses: &[Use]) -> (Vec<Element>, String) {
        match (self.declared, uses.iter().min_by_key(|it| (!it.accepts(stored), it.is_partial))) {
            (Some(declared), _) => (
                vec![declared],
                format!("it holds {stored}, and the buffer's `type` is {declared}"),
            ),
            (None, Some(first)) if !first.accepts(stored) => {
                (first.conversions(stored), first.mismatch(stored))
            }
            _ => Default::default(),
        }
    }

    /// That of the array that it was loaded from.
    pub fn shape(&self) -> Option<&[u64]> {
        self.loaded.as_ref().map(|(_, shape)| &shape[..])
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
        npy::encode(Array { element, shape, bytes })
    }
}
