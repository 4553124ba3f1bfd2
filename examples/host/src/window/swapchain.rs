//! The window's surface, kept at the window's size.

use crate::Gpu;
use anyhow::{Context, Result, bail};
use heddle::wgpu::{self, CurrentSurfaceTexture as Current, TextureFormat};

pub struct Swapchain {
    surface: wgpu::Surface<'static>,
    device: wgpu::Device,
    config: wgpu::SurfaceConfiguration,
    is_stale: bool,
}

impl Swapchain {
    pub fn new(gpu: &Gpu, surface: wgpu::Surface<'static>) -> Result<Self> {
        let mut config = (surface.get_default_config(&gpu.adapter, 1, 1))
            .context("the GPU can't draw to this window")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        // egui blends values that are already sRGB. The tone map suits any format.
        config.format = (surface.get_capabilities(&gpu.adapter).formats.into_iter())
            .find(|format| matches!(format, TextureFormat::Bgra8Unorm | TextureFormat::Rgba8Unorm))
            .context("the window has no plain 8-bit format")?;
        Ok(Swapchain { surface, device: gpu.device.clone(), config, is_stale: true })
    }

    pub fn format(&self) -> TextureFormat {
        self.config.format
    }

    /// The texture to draw next, unless there is none for now.
    pub fn next(&mut self, size: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        let size = size.map(|side| side.min(self.device.limits().max_texture_dimension_2d));
        if std::mem::take(&mut self.is_stale) || size != [self.config.width, self.config.height] {
            [self.config.width, self.config.height] = size;
            self.surface.configure(&self.device, &self.config);
        }
        let current = self.surface.get_current_texture();
        self.is_stale = matches!(current, Current::Suboptimal(_) | Current::Outdated);
        match current {
            Current::Success(texture) | Current::Suboptimal(texture) => Ok(Some(texture)),
            Current::Timeout | Current::Occluded | Current::Outdated => Ok(None),
            Current::Lost | Current::Validation => bail!("the window's surface is lost"),
        }
    }
}
