//! The Vulkan executor: raw commands on wgpu's own device, recorded once and replayed.
//!
//! What keeps it sound:
//! - Raw commands touch only objects made here, never the host's. The wgpu objects that wrap
//!   them don't own them, so `destroy` on an exported buffer frees nothing that a raw command
//!   uses. An exported texture is wgpu's own, and stays out of raw runs as an import does.
//! - A recording's commands own what they touch, and a submitted frame owns its recordings until
//!   the GPU has finished.
//! - Lowering checks every range, alignment, format and limit before a command exists, and
//!   indirect counts are checked on the GPU.
//! - A run begins and ends with a full barrier. Its textures are put at rest through wgpu and stay
//!   in that layout, so what wgpu believes stays true.
//! - A texture that shares memory is claimed before each lifetime, by a barrier that waits for all
//!   earlier work, and is at rest again before its memory passes on. The host never gets one.
//! - The host touches mapped memory only while no unfinished frame does.
//! - Shaders get the bounds checks that wgpu would give them, unless their constructor was `unsafe`.

mod buffer;
mod descriptors;
mod device;
mod fuse;
mod fuse_spirv;
mod heap;
mod image;
mod labels;
mod limits;
mod pipeline;
mod record;
mod ring;
mod sampler;
mod timestamps;

pub(crate) use buffer::Buffer;
pub(crate) use descriptors::DescriptorSet;
pub(crate) use device::{open, spirv_support};
pub(crate) use image::Image;
pub(crate) use pipeline::Pipeline;
pub(crate) use record::Recording;
pub(crate) use ring::{Ring, Span};
pub(crate) use sampler::Sampler;
pub(crate) use timestamps::Timestamps;

use crate::error::fault;
use crate::gpu::device_lost;
use crate::util::lock;
use crate::{Error, PoolConfig, PoolStats, Result};
use ash::vk;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::hal::api::Vulkan;

pub(crate) struct Context {
    device: ash::Device,
    labels: Option<ash::ext::debug_utils::Device>,
    queue_family: u32,
    limits: vk::PhysicalDeviceLimits,
    fused_dispatches: AtomicU64,
    spirv: naga::back::spv::Options<'static>,
    max_subgroups: Option<u32>,

    heap: heap::Heap,
    buffer_memory_type: OnceLock<Option<u32>>,
    idle_pools: Mutex<Vec<record::CommandPool>>,
    // Last, so that the device outlives the fields above.
    adapter: wgpu::Adapter,
    wgpu: wgpu::Device,
}

impl Context {
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        pool: PoolConfig,
    ) -> Result<Arc<Context>> {
        // SAFETY: nothing is destroyed through the guard, and the handles copied out of it are
        // used only while the context holds the device.
        let Some(hal) = (unsafe { device.as_hal::<Vulkan>() }) else {
            let backend = device.adapter_info().backend;
            return Err(fault!(Unsupported, "the Vulkan executor can't run on a {backend} device"));
        };
        // Format support is read from the adapter, so a wrong one could let bad images through.
        if adapter.get_info() != device.adapter_info() {
            return Err(fault!(Device, "the device was not opened from this adapter"));
        }
        // SAFETY: the physical device belongs to this instance.
        let properties = unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_properties(hal.raw_physical_device())
        };
        Ok(Arc::new(Context {
            device: hal.raw_device().clone(),
            labels: labels::load(&hal),
            queue_family: hal.queue_family_index(),
            limits: properties.limits,
            fused_dispatches: AtomicU64::new(0),
            spirv: pipeline::spirv_options(&hal, device.features()),
            max_subgroups: device::subgroup_control(&hal, device.features()),
            heap: heap::Heap::new(&hal, pool.0),
            buffer_memory_type: OnceLock::new(),
            idle_pools: Mutex::default(),
            adapter: adapter.clone(),
            wgpu: device.clone(),
        }))
    }

    pub fn fused_dispatches(&self) -> u64 {
        self.fused_dispatches.load(Ordering::Relaxed)
    }

    pub fn end_frame(&self) {
        self.heap.end_frame();
    }

    pub fn pool_stats(&self) -> PoolStats {
        self.heap.stats()
    }

    fn format(&self, format: wgpu::TextureFormat) -> vk::Format {
        // SAFETY: the guard is only read.
        let adapter = unsafe { self.adapter.as_hal::<Vulkan>() };
        adapter.expect("`new` checked the back end").texture_format_as_raw(format)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        for pool in lock(&self.idle_pools).drain(..) {
            // SAFETY: an idle pool's commands have finished, and the device is still held.
            unsafe { self.device.destroy_command_pool(pool.handle, None) };
        }
    }
}

fn failed(doing: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| match result {
        vk::Result::ERROR_DEVICE_LOST => device_lost(format_args!("Vulkan failed to {doing}")),
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        | vk::Result::ERROR_OUT_OF_HOST_MEMORY
        | vk::Result::ERROR_OUT_OF_POOL_MEMORY
        | vk::Result::ERROR_MEMORY_MAP_FAILED
        | vk::Result::ERROR_TOO_MANY_OBJECTS => {
            fault!(OutOfMemory, "there is too little memory to {doing}: {result}")
        }
        _ => fault!(Device, "Vulkan failed to {doing}: {result}"),
    }
}
