//! What the filters need to know of a texture's format.

use heddle::ViewInfo;
use heddle::wgpu::TextureFormat::*;

pub(super) fn holds_floats(view: &ViewInfo) -> bool {
    matches!(
        view.format,
        Some(
            R16Float
                | Rg16Float
                | Rgba16Float
                | R32Float
                | Rg32Float
                | Rgba32Float
                | Rg11b10Ufloat
                | Rgb9e5Ufloat
        )
    )
}

/// The code that a normalized format has for 1.
pub(super) fn greatest_code(view: &ViewInfo) -> Option<u32> {
    match view.format {
        _ if holds_floats(view) => None,
        Some(R16Unorm | Rg16Unorm | Rgba16Unorm) => Some(65535),
        Some(Rgb10a2Unorm) => Some(1023),
        _ => Some(255),
    }
}

pub(super) fn channels(view: &ViewInfo) -> u32 {
    view.format.map_or(1, |it| it.components().into())
}
