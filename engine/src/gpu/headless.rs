//! Opens a device for programs that have none.

use crate::{Result, error::fault};
use wgpu::{Features, MemoryHints};

/// Opens the fastest adapter, with its full limits and the features that graphs can use.
/// On Vulkan it adds 8-bit storage, the addresses of buffers and more queues, which wgpu alone can't.
/// wgpu's environment variables apply, such as `WGPU_BACKEND` and `WGPU_POWER_PREF`.
///
/// # Errors
/// If there is no GPU and no software driver.
#[cfg(not(target_family = "wasm"))]
pub fn headless_device() -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
    pollster::block_on(headless_device_async())
}

/// Like `headless_device`, but it works in a browser too.
///
/// # Errors
/// If there is no GPU and no software driver, or the browser has no WebGPU.
pub async fn headless_device_async() -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
    open_one(wgpu::Backends::all(), None, MemoryHints::Performance).await
}

/// Like [`headless_device`], for a library inside another program. It takes the adapter at this place in `heddle devices`,
/// from 0, or else the fastest, and has wgpu take memory in small blocks.
/// It never loads GL, since Mesa's driver for that replaces the symbols of any other LLVM in the process.
///
/// # Errors
/// If there is no such adapter, or its driver refuses.
#[cfg(not(target_family = "wasm"))]
pub fn plugin_device(number: Option<usize>) -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
    pollster::block_on(open_one(wgpu::Backends::PRIMARY, number, MemoryHints::MemoryUsage))
}

async fn open_one(
    backends: wgpu::Backends,
    number: Option<usize>,
    memory_hints: MemoryHints,
) -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    descriptor.backends &= backends;
    let instance = wgpu::Instance::new(descriptor);
    let adapter = match number {
        Some(number) => numbered(&instance, number).await?,
        None => fastest(&instance).await?,
    };
    open_with(&adapter, memory_hints).await.map(|(device, queue)| (adapter, device, queue))
}

async fn fastest(instance: &wgpu::Instance) -> Result<wgpu::Adapter> {
    let power_preference =
        wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let request = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    instance.request_adapter(&request).await.map_err(|error| {
        if cfg!(target_family = "wasm") {
            return fault!(Device, "this browser has no WebGPU, or has it turned off")
                .help("use a browser with WebGPU, on a page that comes from localhost or over HTTPS");
        }
        fault!(Device, "no GPU was found: {error}")
            .help("install a Vulkan driver; without a GPU, Debian's `mesa-vulkan-drivers` and `libvulkan1`")
    })
}

async fn numbered(instance: &wgpu::Instance, number: usize) -> Result<wgpu::Adapter> {
    let all = instance.enumerate_adapters(wgpu::Backends::all()).await;
    all.get(number).cloned().ok_or_else(|| {
        let names = Vec::from_iter(all.iter().map(|it| it.get_info().name));
        fault!(Device, "there is no device {number}; from 0, they are {names:?}")
    })
}

/// Opens this adapter as [`headless_device`] would.
///
/// # Errors
/// If the driver refuses.
#[cfg(not(target_family = "wasm"))]
pub fn open_device(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue)> {
    pollster::block_on(open_with(adapter, MemoryHints::Performance))
}

async fn open_with(
    adapter: &wgpu::Adapter,
    memory_hints: MemoryHints,
) -> Result<(wgpu::Device, wgpu::Queue)> {
    let useful = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::TEXTURE_FORMAT_16BIT_NORM
        | Features::TEXTURE_ATOMIC
        | Features::BGRA8UNORM_STORAGE
        | Features::FLOAT32_FILTERABLE
        | Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::FLOAT32_BLENDABLE
        | Features::RG11B10UFLOAT_RENDERABLE
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::VERTEX_WRITABLE_STORAGE
        | Features::DEPTH_CLIP_CONTROL
        | Features::POLYGON_MODE_LINE
        | Features::POLYGON_MODE_POINT
        | Features::CONSERVATIVE_RASTERIZATION
        | Features::DUAL_SOURCE_BLENDING
        | Features::MULTIVIEW
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::DEPTH32FLOAT_STENCIL8
        | Features::TEXTURE_COMPRESSION_BC
        | Features::TEXTURE_COMPRESSION_BC_SLICED_3D
        | Features::TEXTURE_COMPRESSION_ETC2
        | Features::TEXTURE_COMPRESSION_ASTC
        | Features::TEXTURE_COMPRESSION_ASTC_HDR
        | Features::IMMEDIATES
        | Features::PIPELINE_CACHE
        | Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::PASSTHROUGH_SHADERS
        | Features::SHADER_I16
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING
        | Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING
        | Features::SHADER_F16
        | Features::SHADER_F64
        | Features::SHADER_INT64
        | Features::SHADER_FLOAT32_ATOMIC
        | Features::SUBGROUP
        | Features::SUBGROUP_BARRIER
        | Features::BUFFER_BINDING_ARRAY
        | Features::TEXTURE_BINDING_ARRAY
        | Features::PARTIALLY_BOUND_BINDING_ARRAY
        | Features::STORAGE_RESOURCE_BINDING_ARRAY
        | Features::EXPERIMENTAL_RAY_QUERY
        | Features::EXPERIMENTAL_MESH_SHADER
        | Features::EXPERIMENTAL_MESH_SHADER_MULTIVIEW;
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("heddle"),
        required_features: (adapter.features() & useful)
            - crate::capabilities::broken_features(&adapter.get_info()),
        required_limits: adapter.limits(),
        memory_hints,
        // SAFETY: this only acknowledges that wgpu may have bugs in rays and mesh shaders, which nothing reaches until a graph uses those.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    if let Some(opened) = crate::gpu::vulkan::open(adapter, &descriptor) {
        return Ok(opened);
    }
    (adapter.request_device(&descriptor).await)
        .map_err(|error| fault!(Device, "{} can't be opened: {error}", adapter.get_info().name))
}
