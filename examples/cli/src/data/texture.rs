//! Textures as arrays of channels, on the way to and from files.

use super::array::{Array, Element};
use super::{File, extension, picture};
use crate::output::warn;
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

impl TextureData {
    /// With `is_stack`, an array's first axis is layers or depth.
    pub fn load(file: &File, format: TexelFormat, is_stack: bool) -> Result<Self> {
        let mut data = match extension(&file.path).as_str() {
            "npy" => TextureData::from_array(Array::from_npy(&file.bytes)?, format, is_stack)?,
            _ => picture::decode(file, format)?,
        };
        format.swizzle(&mut data.bytes);
        Ok(data)
    }

    /// With the file's own channels and type, except that `f64` becomes `f32`.
    pub fn load_as_stored(file: &File) -> Result<Self> {
        if extension(&file.path) != "npy" {
            return picture::decode_as_stored(file);
        }
        let array = Array::from_npy(&file.bytes)?;
        let element =
            if array.element == Element::Float(8) { Element::Float(4) } else { array.element };
        let channels = array.shape.get(2).map_or(1, |&channels| channels as usize);
        ensure!(
            (1..=4).contains(&channels),
            "it has {channels} channels, and a picture has 1 to 4"
        );
        ensure!(!array.bytes.is_empty(), "it is empty");
        TextureData::from_array(array, TexelFormat::plain(channels, element), false)
    }

    pub fn check_output(path: &Path, is_stack: bool) -> Result<()> {
        if extension(path) != "npy" {
            picture::output_format(path)?;
            ensure!(!is_stack, "a picture holds one layer; save it as .npy");
        }
        Ok(())
    }

    pub fn encode(mut self, path: &Path, is_stack: bool) -> Result<Vec<u8>> {
        self.format.swizzle(&mut self.bytes);
        if extension(path) != "npy" {
            return picture::encode(&self, path);
        }
        let ([width, height, depth], channels) =
            (self.size.map(u64::from), self.format.channels as u64);
        let axes = [
            is_stack.then_some(depth),
            Some(height),
            Some(width),
            (channels > 1).then_some(channels),
        ];
        Array {
            element: self.format.element,
            shape: axes.into_iter().flatten().collect(),
            bytes: self.bytes,
        }
        .to_npy()
    }

    fn from_array(array: Array, format: TexelFormat, is_stack: bool) -> Result<Self> {
        let (depth, height, width, channels) = match (is_stack, &array.shape[..]) {
            (false, &[height, width]) => (1, height, width, 1),
            (false, &[height, width, channels]) => (1, height, width, channels),
            (true, &[depth, height, width]) => (depth, height, width, 1),
            (true, &[depth, height, width, channels]) => (depth, height, width, channels),
            (_, shape) => bail!(
                "its shape is {shape:?}, not {}height × width × channels",
                if is_stack { "layers × " } else { "" }
            ),
        };
        let lacks_alpha = (channels, format.channels) == (3, 4);
        ensure!(
            channels == format.channels as u64 || lacks_alpha,
            "it has {channels} channels, and the texture {}",
            format.channels
        );

        let mut bytes = Vec::new();
        if format.normalized && array.element.is_float() {
            let is_held = |value: f64| format.element.check_holds((value * format.one()).round());
            if let Some(value) = array.values().find(|&value| is_held(value).is_err()) {
                warn(format!(
                    "an array's {value} is clamped, since 1 is white in a normalized format"
                ));
            }
            array
                .values()
                .for_each(|value| format.element.encode(value * format.one(), &mut bytes));
        } else {
            bytes = array.convert(format.element)?.bytes;
        }
        if lacks_alpha {
            for texel in std::mem::take(&mut bytes).chunks(3 * format.element.width()) {
                bytes.extend_from_slice(texel);
                format.element.encode(format.one(), &mut bytes);
            }
        }
        Ok(TextureData {
            format,
            size: [width.try_into()?, height.try_into()?, depth.try_into()?],
            bytes,
        })
    }
}
