//! Textures as arrays of channels, on the way to and from files.

use super::array::{Array, Element};
use super::npy::{self, NpyFile};
use super::picture::{self, Picture, Profile};
use super::{File, extension};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// A format whose channels are all alike and whole bytes.
#[derive(Clone, Copy)]
pub struct TexelFormat {
    pub channels: usize,
    pub element: Element,
    /// Whether the greatest integer stands for 1.
    pub normalized: bool,
    pub is_bgra: bool,
}

/// One mip level's texels, as the texture stores them.
pub struct TextureData {
    pub format: TexelFormat,
    /// Width, height, and layers or depth.
    pub size: [u32; 3],
    pub bytes: Vec<u8>,
}

/// A picture or an array whose size is known, and whose texels have not been read.
pub struct TextureFile {
    /// Width, height, and layers or depth.
    pub size: [u32; 3],
    contents: Contents,
}

enum Contents {
    Picture(Picture),
    Array { file: Box<NpyFile>, channels: u64 },
}

impl TexelFormat {
    /// From a WebGPU name, such as `rgba8unorm`.
    pub fn named(name: &str) -> Result<Self> {
        let parse = || {
            let (letters, rest) =
                name.trim_end_matches("-srgb").split_at(name.find(|it: char| it.is_ascii_digit())?);
            let (bits, kind) = rest.split_at(rest.find(char::is_alphabetic)?);
            let width = bits.parse::<usize>().ok().filter(|bits| [8, 16, 32].contains(bits))? / 8;
            let element = match kind {
                "unorm" | "uint" => Element::Unsigned(width),
                "snorm" | "sint" => Element::Signed(width),
                "float" => Element::Float(width),
                _ => return None,
            };
            let format = TexelFormat {
                channels: letters.len(),
                element,
                normalized: kind.ends_with("norm"),
                is_bgra: letters == "bgra",
            };
            ["r", "rg", "rgba", "bgra"].contains(&letters).then_some(format)
        };
        parse()
            .with_context(|| format!("files can't hold {name}; use channels of 8, 16 or 32 bits"))
    }

    /// Red first, with white as the greatest integer or 1.
    pub fn plain(channels: usize, element: Element) -> Self {
        TexelFormat { channels, element, normalized: !element.is_float(), is_bgra: false }
    }

    pub fn bytes(self) -> usize {
        self.channels * self.element.width()
    }

    pub fn is_integer(self) -> bool {
        !self.normalized && !self.element.is_float()
    }

    /// The stored value that stands for 1.
    pub fn one(self) -> f64 {
        if self.normalized { self.element.bounds().1 } else { 1.0 }
    }

    /// Files have red first.
    fn swizzle(self, bytes: &mut [u8]) {
        if self.is_bgra {
            bytes.chunks_mut(4).for_each(|texel| texel.swap(0, 2));
        }
    }
}

impl TextureFile {
    /// With `is_stack`, an array's first axis is layers or depth.
    pub fn open(file: File, is_stack: bool) -> Result<Self> {
        if !NpyFile::is(&file) {
            let picture = Picture::open(file)?;
            let [width, height] = picture.size;
            return Ok(TextureFile {
                size: [width, height, 1],
                contents: Contents::Picture(picture),
            });
        }
        let file = Box::new(NpyFile::open(file)?);
        let (depth, height, width, channels) = match (is_stack, file.shape()) {
            (false, &[height, width]) => (1, height, width, 1),
            (false, &[height, width, channels]) => (1, height, width, channels),
            (true, &[depth, height, width]) => (depth, height, width, 1),
            (true, &[depth, height, width, channels]) => (depth, height, width, channels),
            (_, shape) => bail!(
                "its shape is {shape:?}, not {}height × width × channels",
                if is_stack { "layers × " } else { "" }
            ),
        };
        let size = [width.try_into()?, height.try_into()?, depth.try_into()?];
        Ok(TextureFile { size, contents: Contents::Array { file, channels } })
    }

    pub fn profile(&self) -> Option<Profile> {
        match &self.contents {
            Contents::Picture(picture) => picture.profile.clone(),
            Contents::Array { .. } => None,
        }
    }

    /// The file's own channels and type, except that `f64` becomes `f32`.
    pub fn stored_format(&self) -> Result<TexelFormat> {
        let (element, channels) = match &self.contents {
            Contents::Picture(picture) => return Ok(picture.stored_format()),
            Contents::Array { file, channels } => (file.element, *channels),
        };
        ensure!(
            (1..=4).contains(&channels),
            "it has {channels} channels, and a picture has 1 to 4"
        );
        ensure!(!self.size.contains(&0), "it is empty");
        let element = if element == Element::Float(8) { Element::Float(4) } else { element };
        Ok(TexelFormat::plain(channels as usize, element))
    }

    /// Its texels in the [stored format](Self::stored_format).
    pub fn read_as_stored(self) -> Result<Vec<u8>> {
        let format = self.stored_format()?;
        match self.contents {
            Contents::Picture(picture) => picture.read_as_stored(),
            Contents::Array { file, channels } => read_array(*file, channels, format),
        }
    }

    /// Its texels as a texture of this format stores them.
    pub fn read(self, format: TexelFormat) -> Result<Vec<u8>> {
        let mut bytes = match self.contents {
            Contents::Picture(picture) => picture.read(format)?,
            Contents::Array { file, channels } => read_array(*file, channels, format)?,
        };
        format.swizzle(&mut bytes);
        Ok(bytes)
    }
}

impl TextureData {
    pub fn check_output(path: &Path, is_stack: bool) -> Result<()> {
        if extension(path) != "npy" {
            picture::output_format(path)?;
            ensure!(!is_stack, "a picture holds one layer; save it as .npy");
        }
        Ok(())
    }

    pub fn encode(mut self, path: &Path, is_stack: bool, profiles: &[Profile]) -> Result<Vec<u8>> {
        self.format.swizzle(&mut self.bytes);
        if extension(path) != "npy" {
            return picture::encode(&self, path, profiles);
        }
        let ([width, height, depth], channels) =
            (self.size.map(u64::from), self.format.channels as u64);
        let axes = [
            is_stack.then_some(depth),
            Some(height),
            Some(width),
            (channels > 1).then_some(channels),
        ];
        let shape = axes.into_iter().flatten().collect();
        npy::encode(Array { element: self.format.element, shape, bytes: self.bytes })
    }
}

fn read_array(file: NpyFile, channels: u64, format: TexelFormat) -> Result<Vec<u8>> {
    let lacks_alpha = (channels, format.channels) == (3, 4);
    ensure!(
        channels == format.channels as u64 || lacks_alpha,
        "it has {channels} channels, and the texture {}",
        format.channels
    );
    let (stored, wanted, len) = (file.element, format.element, file.bytes_as(format.element));
    let array = file.read()?;
    let mut bytes;
    if format.normalized && stored.is_float() {
        bytes = Vec::with_capacity(len as usize);
        let one = format.one();
        for value in array.values() {
            ensure!(
                wanted.holds((value * one).round()),
                "it has the {stored} value {value}, which a normalized {wanted} can't hold, since 1 is \
                 white; scale or clip the array, or give the texture a float format"
            );
            wanted.encode(value * one, &mut bytes);
        }
    } else {
        let mismatch = || format!("it holds {stored}, and the texture {wanted}");
        bytes = array.convert(wanted).with_context(mismatch)?.bytes;
    }
    if lacks_alpha {
        for texel in std::mem::replace(&mut bytes, Vec::with_capacity(len as usize / 3 * 4))
            .chunks(3 * wanted.width())
        {
            bytes.extend_from_slice(texel);
            wanted.encode(format.one(), &mut bytes);
        }
    }
    Ok(bytes)
}
