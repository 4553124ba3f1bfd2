//! Filters for 2D textures of float or normalized colour.
//!
//! None looks at a size or a format, so all work on imports and follow resizes. The destination's
//! size decides what is written, and reads beyond a source's edge take its nearest texel.

/// A shader made of a file beside the caller, and snippets that it uses.
macro_rules! shader {
    ($file:literal $(, $snippet:literal)*) => {
        // The snippets go last, so that errors give the file's own line numbers.
        heddle::Shader::wgsl(concat!(include_str!($file) $(, include_str!($snippet))*))
    };
}

mod blend;
mod bloom;
mod blur;
mod chromatic_aberration;
mod each_texel;
mod exposure;
mod mips;
mod orient;
mod overlay;
mod scale;
mod settings;
mod tone_map;
mod yuv;

pub use blend::{Blend, BlendMode};
pub use bloom::Bloom;
pub use blur::{BoxBlur, GaussianBlur};
pub use chromatic_aberration::ChromaticAberration;
pub use exposure::AutoExposure;
pub use mips::{DepthPyramid, MipChain};
pub use orient::{Flip, Transpose};
pub use overlay::Overlay;
pub use scale::{Scale, ScaleFilter};
pub use tone_map::{ToneCurve, ToneMap};
pub use yuv::{RgbToYuv, Yuv, YuvMatrix, YuvToRgb};
