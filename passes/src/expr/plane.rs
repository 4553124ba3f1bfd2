//! Where an expression's pixels are, and how they are stored.

use super::error::{ExpressionError, ExpressionErrorKind as Kind, Result};
use super::{ClipFormat, ColorFamily};
use heddle::{View, wgpu::TextureFormat};

/// Every coordinate is then exact as an `f32`.
const MAX_SIDE: u32 = 1 << 24;
const MAX_PIXELS: u64 = 1 << 28;

/// The type of a buffer's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sample {
    /// 0 to 255.
    U8,
    /// 0 to 65,535, or less with [`Plane::bits`].
    U16,
    /// 0 to 2³² − 1, or less with [`Plane::bits`]. Expressions work in `f32`, which rounds values
    /// above 2²⁴.
    U32,
    /// Half floats.
    F16,
    /// Floats.
    F32,
}

impl Sample {
    /// The size of one sample in bytes.
    pub fn bytes(self) -> u32 {
        match self {
            Sample::U8 => 1,
            Sample::U16 | Sample::F16 => 2,
            Sample::U32 | Sample::F32 => 4,
        }
    }

    /// Whether it holds whole numbers.
    pub fn is_integer(self) -> bool {
        matches!(self, Sample::U8 | Sample::U16 | Sample::U32)
    }
}

/// What is read beyond a plane's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// The nearest pixel.
    #[default]
    Clamp,
    /// A mirror image that repeats the edge: −1 reads 0, and −2 reads 1.
    Mirror,
}

/// An input or the output of an [`Expr`](crate::Expr): a buffer or a texture, with a description
/// of how its pixels are stored.
///
/// ```
/// # use heddle_passes::{Plane, Sample};
/// # let [luma, photo] = [heddle::Entity::PLACEHOLDER; 2];
/// let ten_bit = Plane::buffer(luma, Sample::U16, [1920, 1080]).bits(10);
/// let colour = Plane::texture(photo, heddle::wgpu::TextureFormat::Rgba8Unorm);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Plane {
    pub(super) view: View,
    storage: Storage,
    bits: Option<u32>,
    is_stretched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Buffer(Sample, [u32; 2]),
    Texture(TextureFormat),
}

/// All that a shader needs to know of a plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Layout {
    pub sample: Sample,
    pub bits: u32,
    pub form: Form,
    is_stretched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Buffer { size: [u32; 2] },
    Texture { channels: usize, is_uint: bool },
}

impl Plane {
    /// Describes tightly packed rows of samples at the start of a buffer, or of a view of one.
    /// `size` is the width and the height.
    ///
    /// A plane may be up to 2²⁴ pixels a side, and 2²⁸ pixels in all. A buffer that is too short
    /// for it is an error. An output is written in whole 4-byte words.
    pub fn buffer(view: impl Into<View>, sample: Sample, size: [u32; 2]) -> Self {
        Plane {
            view: view.into(),
            storage: Storage::Buffer(sample, size),
            bits: None,
            is_stretched: false,
        }
    }

    /// Describes a 2D texture of this format. The plane's size follows the texture's, and the
    /// expression runs on each channel separately.
    ///
    /// Channels may be `Float`, or `Unorm` or `Uint` of 8 or 16 bits. The expression sees a
    /// `Unorm` channel as the integer that is stored, so white in 8 bits is 255. The same goes for
    /// an sRGB texture, which is neither decoded nor encoded.
    ///
    /// An output must be a texture that the device can store to or draw into.
    pub fn texture(view: impl Into<View>, format: TextureFormat) -> Self {
        Plane {
            view: view.into(),
            storage: Storage::Texture(format),
            bits: None,
            is_stretched: false,
        }
    }

    /// Says that only this many low bits of each integer are used, as in 10-bit video. It may be 9
    /// to 16 for a `U16`, and 17 to 32 for a `U32`. Output is clamped to that range.
    pub fn bits(self, bits: u32) -> Self {
        Plane { bits: Some(bits), ..self }
    }

    /// Like [`bits`](Self::bits), for a `Unorm` texture in which the largest value is stored as
    /// 1.0, which is how the image passes expect it. With 10 bits, the expression sees a texel of
    /// 1.0 as 1023.
    pub fn stretched_bits(self, bits: u32) -> Self {
        Plane { is_stretched: true, ..self.bits(bits) }
    }

    pub(super) fn layout(&self) -> Result<Layout> {
        let (sample, form) = match self.storage {
            Storage::Buffer(sample, size) => (sample, buffer_form(size)?),
            Storage::Texture(format) => texture_form(format)?,
        };
        let all = sample.bytes() * 8;
        let bits = self.bits.unwrap_or(all);
        if bits != all && !(sample.is_integer() && (all / 2 + 1..all).contains(&bits) && bits > 8) {
            let message = format!("a plane of {sample:?} can't have {bits} bits");
            return Err(ExpressionError::new(Kind::Format, message));
        }
        Ok(Layout { sample, bits, form, is_stretched: self.is_stretched })
    }
}

fn buffer_form(size @ [width, height]: [u32; 2]) -> Result<Form> {
    if width.max(height) > MAX_SIDE || u64::from(width) * u64::from(height) > MAX_PIXELS {
        let message = format!(
            "a plane is {width}×{height}, and the limits are {MAX_SIDE} a side and {MAX_PIXELS} pixels"
        );
        return Err(ExpressionError::new(Kind::Limit, message));
    }
    Ok(Form::Buffer { size })
}

fn texture_form(format: TextureFormat) -> Result<(Sample, Form)> {
    use TextureFormat::*;
    let (sample, is_uint) = match format {
        R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm | Rgba8UnormSrgb | Bgra8UnormSrgb => {
            (Sample::U8, false)
        }
        R8Uint | Rg8Uint | Rgba8Uint => (Sample::U8, true),
        R16Unorm | Rg16Unorm | Rgba16Unorm => (Sample::U16, false),
        R16Uint | Rg16Uint | Rgba16Uint => (Sample::U16, true),
        R16Float | Rg16Float | Rgba16Float => (Sample::F16, false),
        R32Float | Rg32Float | Rgba32Float => (Sample::F32, false),
        _ => {
            let message = format!(
                "a plane can't be {format:?}: its channels must be floats, or unsigned with 8 or 16 bits"
            );
            return Err(ExpressionError::new(Kind::Format, message));
        }
    };
    Ok((sample, Form::Texture { channels: format.components().into(), is_uint }))
}

impl Layout {
    pub fn channels(&self) -> usize {
        match self.form {
            Form::Buffer { .. } => 1,
            Form::Texture { channels, .. } => channels,
        }
    }

    pub fn is_integer(&self) -> bool {
        self.sample.is_integer()
    }

    pub fn white(&self) -> u32 {
        if self.is_integer() { u32::MAX >> (32 - self.bits) } else { 1 }
    }

    /// The code that a `Unorm` channel has for 1.
    pub fn greatest_code(&self) -> Option<u32> {
        let bits = if self.is_stretched { self.bits } else { 8 * self.sample.bytes() };
        self.is_integer().then(|| u32::MAX >> (32 - bits))
    }

    /// Whether the texture that is bound in the end could be sRGB.
    pub fn may_be_srgb(&self) -> bool {
        (self.sample, self.form) == (Sample::U8, Form::Texture { channels: 4, is_uint: false })
    }

    pub fn has_samples_of(&self, other: &Layout) -> bool {
        (self.sample, self.bits) == (other.sample, other.bits)
    }

    /// How many 4-byte words it takes, if it is in a buffer.
    pub fn words(&self) -> Option<u32> {
        let Form::Buffer { size: [width, height] } = self.form else { return None };
        Some((width * height * self.sample.bytes()).div_ceil(4))
    }

    /// What an infix script is told of it. A texture with three channels or more counts as RGB.
    pub fn format(&self) -> ClipFormat {
        let family = if self.channels() < 3 { ColorFamily::Gray } else { ColorFamily::Rgb };
        ClipFormat::new(family, self.sample).bits(self.bits).planes(self.channels() as u32)
    }

    /// How a stage is kept, when this is the output.
    pub fn of_stage(&self) -> Layout {
        let form = match self.form {
            Form::Texture { .. } => Form::Texture { channels: 1, is_uint: false },
            buffer => buffer,
        };
        Layout { sample: Sample::F32, bits: 32, form, is_stretched: false }
    }
}
