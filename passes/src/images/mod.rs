//! Filters for 2D textures of float or normalized colour.
//!
//! Each looks at sizes and formats only when its graph runs, so all work on imports and follow resizes.

/// The text of a WGSL file in this folder.
macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!($name, ".wgsl"))
    };
}

/// A shader, and the modules that it imports.
macro_rules! shader {
    ($root:literal $(, $module:literal)*) => {
        heddle::Shader::wgsl(wgsl!($root))$(.module($module, wgsl!($module)))*
    };
}

/// A shader for [`each_texel::each_texel`]: the file with `shade`, and the modules that it imports.
macro_rules! each_texel_shader {
    ($shade:literal $(, $module:literal)*) => {
        shader!("each_texel" $(, $module)*).module("shade", wgsl!($shade))
    };
}

mod alpha;
mod blend;
mod bloom;
mod blur;
mod chromatic_aberration;
mod detect;
mod each_texel;
mod exposure;
mod fields;
mod fill;
mod formats;
mod mips;
mod nl_means;
mod orient;
mod overlay;
mod reproject;
mod scale;
mod sizes;
mod tone_map;
mod transition;
mod yuv;

pub use blend::{Blend, BlendMode};
pub use bloom::Bloom;
pub use blur::{BoxBlur, GaussianBlur};
pub use chromatic_aberration::ChromaticAberration;
pub use detect::{BlackShare, SceneChange};
pub use exposure::AutoExposure;
pub use fields::{Deinterlace, Interlace, LowPass};
pub use fill::Fill;
pub use mips::{DepthPyramid, MipChain};
pub use nl_means::NlMeans;
pub use orient::{Flip, Transpose};
pub use overlay::Overlay;
pub use reproject::{Projection, Reproject};
pub use scale::{Scale, ScaleFilter};
pub use tone_map::{ToneCurve, ToneMap};
pub use transition::{Transition, TransitionKind};
pub use yuv::{RgbToYuv, Yuv, YuvMatrix, YuvToRgb};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/images.md")]
struct Manual;
