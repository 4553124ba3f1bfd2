//! What a device can hold, so that a file that is too large for it is refused unread.

use super::Limit;
use anyhow::{Result, ensure};

#[derive(Clone, Copy)]
pub struct DeviceLimits {
    buffer_bytes: u64,
    binding_bytes: u64,
    /// The greatest width, height and number of layers.
    flat: [u32; 3],
    volume_side: u32,
}

/// The library's default limit on one resource.
const RESOURCE_BYTES: u64 = (Limit::Data as u64) << 20;

impl DeviceLimits {
    /// For a command that opens no device.
    pub const NONE: DeviceLimits = DeviceLimits {
        buffer_bytes: RESOURCE_BYTES,
        binding_bytes: RESOURCE_BYTES,
        flat: [u32::MAX; 3],
        volume_side: u32::MAX,
    };

    pub fn of(engine: &mut heddle::Engine) -> Self {
        let limits = engine.renderer().device().limits();
        let side = limits.max_texture_dimension_2d;
        DeviceLimits {
            buffer_bytes: limits.max_buffer_size.min(RESOURCE_BYTES),
            binding_bytes: limits.max_storage_buffer_binding_size,
            flat: [side, side, limits.max_texture_array_layers],
            volume_side: limits.max_texture_dimension_3d,
        }
    }

    /// `is_bound` says whether a shader binds all of it at once.
    pub fn check_buffer(self, bytes: u64, is_bound: bool) -> Result<()> {
        let (whole, bound) = (self.buffer_bytes, self.binding_bytes);
        ensure!(bytes <= whole, "it needs {bytes} bytes, and the limit on a buffer is {whole}");
        ensure!(
            bytes <= bound || !is_bound,
            "it needs {bytes} bytes, and the device's limit on a binding is {bound}"
        );
        Ok(())
    }

    pub fn check_texture(self, size: [u32; 3], is_volume: bool, texel_bytes: u64) -> Result<()> {
        let most = if is_volume { [self.volume_side; 3] } else { self.flat };
        let show = |sides: [u32; 3]| {
            sides.map(|side| side.to_string())[..if size[2] == 1 { 2 } else { 3 }].join("×")
        };
        ensure!(
            size.iter().zip(most).all(|(&side, most)| side <= most),
            "it is {}, and the device's limit on a texture is {}",
            show(size),
            show(most)
        );
        let bytes = size.iter().fold(texel_bytes, |bytes, &side| bytes.saturating_mul(side.into()));
        ensure!(
            bytes <= RESOURCE_BYTES,
            "it needs {bytes} bytes, and the limit on a texture is {RESOURCE_BYTES}"
        );
        Ok(())
    }
}
