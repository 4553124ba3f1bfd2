//! Which platform the tests are on, its devices, and how to block there.

#[cfg(target_family = "wasm")]
mod browser;

#[cfg(target_family = "wasm")]
pub use browser::*;
#[cfg(not(target_family = "wasm"))]
pub use {pollster::block_on, std::thread::yield_now};

use heddle::{Executor, wgpu};

/// An adapter, and a device of it with its queue.
pub type Opened = (wgpu::Adapter, wgpu::Device, wgpu::Queue);

/// Whether the tests are in a browser.
pub const IS_IN_BROWSER: bool = cfg!(target_family = "wasm");

/// Whether the tests were told to use GL, so that a missing Vulkan driver still fails them.
pub fn is_on_gl() -> bool {
    wgpu::Backends::from_env() == Some(wgpu::Backends::GL)
}

/// Whether the tests expect a Vulkan device.
pub fn is_on_vulkan() -> bool {
    !IS_IN_BROWSER && !is_on_gl()
}

/// Whether the tests are on SwiftShader, as they are in Chromium. Even with wgpu alone, it stores an
/// infinite half as a NaN, and its compute shaders read a compressed texture as zeros.
pub fn is_on_swiftshader() -> bool {
    IS_IN_BROWSER || new_adapter().get_info().name.starts_with("SwiftShader")
}

/// The executors that the platform must have.
pub fn executors() -> Vec<Executor> {
    let vulkan = is_on_vulkan().then_some(Executor::Vulkan);
    vulkan.into_iter().chain([Executor::Portable]).collect()
}

/// The fastest adapter. In a browser, each adapter opens only one device.
///
/// # Panics
/// If there is none.
pub fn new_adapter() -> wgpu::Adapter {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let request = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    block_on(instance.request_adapter(&request)).unwrap()
}

/// A device with wgpu's default limits, and these features alone.
///
/// # Panics
/// If the adapter lacks them.
pub fn open(adapter: wgpu::Adapter, required_features: wgpu::Features) -> Opened {
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = block_on(adapter.request_device(&descriptor)).unwrap();
    (adapter, device, queue)
}
