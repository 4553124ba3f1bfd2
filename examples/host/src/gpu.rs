//! The host's device.

use anyhow::{Context, Result};
use heddle::wgpu;

/// A device with wgpu's default limits and no features.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) adapter: wgpu::Adapter,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
}

impl Gpu {
    /// Opens the fastest adapter, with no window.
    ///
    /// # Errors
    /// If there is no GPU and no software driver.
    #[cfg(not(target_family = "wasm"))]
    pub fn headless() -> Result<Self> {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        pollster::block_on(Gpu::open(&wgpu::Instance::new(descriptor), None))
    }

    pub(crate) async fn open(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface<'_>>,
    ) -> Result<Self> {
        let request = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            compatible_surface: surface,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&request).await.context("no GPU was found")?;
        let (device, queue) = (adapter.request_device(&Default::default()).await)
            .with_context(|| format!("{} can't be opened", adapter.get_info().name))?;
        Ok(Gpu { adapter, device, queue })
    }
}
