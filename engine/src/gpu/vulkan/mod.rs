//! The Vulkan executor: raw commands on wgpu's own device, recorded once and replayed.
//!
//! What keeps it sound:
//! - The wgpu objects that wrap the buffers and images made here don't own them, so `destroy` on an
//!   exported buffer frees nothing that a raw command uses.
//! - Other objects are wgpu's own: imports, exported textures and callbacks' transients. wgpu first confirms
//!   that each is this device's. A raw call names one only while it is [pinned](pin). Each run that uses one
//!   follows a wgpu command buffer, in the same submission, that initializes it and puts it at rest. So wgpu
//!   refuses the submission if the object has been destroyed or mapped, and otherwise keeps it alive.
//! - A recording's commands own what they touch, and a submitted frame owns its recordings until
//!   the GPU has finished.
//! - Lowering checks every range, alignment, format and limit before a command exists, and
//!   indirect counts are checked on the GPU.
//! - A run begins and ends with a full barrier, and with every texture at rest, so what wgpu believes stays
//!   true. Whatever goes through wgpu puts the images made here back at rest.
//! - A texture that shares memory is claimed before each lifetime, by a barrier that waits for all
//!   earlier work, and is at rest again before its memory passes on. The host never gets one.
//! - A shader reaches a table's descriptors only through its directory. A descriptor is written, and what it named is
//!   freed, only when no unfinished frame's directory names it.
//! - An acceleration structure is always built, and owns the trees that it places. A kernel makes the triangles of each safe.
//! - Work on [other queues](queue) touches only raw objects that no frame uses meanwhile.
//! - The host touches mapped memory only while no unfinished frame does.
//! - Shaders get the bounds checks that wgpu would give them, unless their constructor was `unsafe`.

mod barrier;
mod batch;
mod batch_spirv;
mod buffer;
mod descriptors;
mod device;
mod draw;
mod graphics;
mod heap;
mod image;
mod labels;
mod limits;
mod pin;
mod pipeline;
mod query_pool;
mod queue;
mod record;
mod render_pass;
mod ring;
mod sampler;
mod structure;
mod table;
mod timestamps;
mod transfer;

pub(crate) use buffer::Buffer;
pub(crate) use descriptors::DescriptorSet;
pub(crate) use device::{open, spirv_support};
pub(crate) use image::Image;
pub(crate) use pipeline::Pipeline;
pub(crate) use query_pool::QueryPool;
pub(crate) use queue::{Awaited, Work};
pub(crate) use record::Recording;
pub(crate) use render_pass::{Framebuffer, RenderPass};
pub(crate) use ring::{Ring, Span};
pub(crate) use sampler::Sampler;
pub(crate) use structure::Structure;
pub(crate) use table::{Table, TableView};
pub(crate) use timestamps::Timestamps;

use crate::capabilities::Capabilities;
use crate::error::fault;
use crate::gpu::device_lost;
use crate::util::{ThreadPool, lock};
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
    batched_dispatches: AtomicU64,
    spirv: naga::back::spv::Options<'static>,
    max_subgroups: Option<u32>,
    max_indirect_draws: u32,
    draw_count: Option<ash::khr::draw_indirect_count::Device>,
    addresses: Option<ash::khr::buffer_device_address::Device>,
    rays: Option<ash::khr::acceleration_structure::Device>,
    meshes: Option<ash::ext::mesh_shader::Device>,
    has_swapchains: bool,
    has_format_lists: bool,
    /// Whether a render pass can leave a read-only target untouched.
    can_skip_stores: bool,

    /// The thread that [`pinned`](Self::pinned) asks. It starts when it is first needed.
    witness: ThreadPool,
    /// How often it has been asked.
    witness_requests: Arc<AtomicU64>,
    render_passes: Mutex<rustc_hash::FxHashMap<render_pass::RenderPassKey, vk::RenderPass>>,
    has_bit_views: bool,
    heap: heap::Heap,
    buffer_memory_type: OnceLock<Option<u32>>,
    idle_pools: Mutex<Vec<record::CommandPool>>,
    /// By kind, and what the first of those waits for wgpu's by.
    queues: [Option<queue::Queue>; 3],
    main_timeline: Option<queue::Timeline>,
    // Last, so that the device outlives the fields above.
    adapter: wgpu::Adapter,
    wgpu: wgpu::Device,
}

impl Context {
    /// Notes in `caps` what it adds to the device.
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        caps: &mut Capabilities,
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
        let (instance, physical) =
            (hal.shared_instance().raw_instance(), hal.raw_physical_device());
        // SAFETY: the physical device belongs to this instance.
        let (properties, features) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_features(physical),
            )
        };
        let has = |extension| hal.enabled_device_extensions().contains(&extension);
        caps.has_bit_views = caps.has_slow_transfers
            && device::api_version(&hal) >= vk::API_VERSION_1_2
            && features.shader_storage_image_extended_formats == vk::TRUE;
        let (queues, main_timeline) = queue::queues(&hal);
        let addresses = has(ash::khr::buffer_device_address::NAME)
            .then(|| ash::khr::buffer_device_address::Device::new(instance, hal.raw_device()));
        let heap = heap::Heap::new(&hal, pool.0, addresses.is_some());
        Ok(Arc::new(Context {
            device: hal.raw_device().clone(),
            labels: labels::load(&hal),
            queue_family: hal.queue_family_index(),
            limits: properties.limits,
            batched_dispatches: AtomicU64::new(0),
            spirv: pipeline::spirv_options(&hal, device.features()),
            max_subgroups: device::subgroup_control(&hal, device.features()),
            // wgpu enables the feature wherever there is one.
            max_indirect_draws: match features.multi_draw_indirect {
                vk::TRUE => properties.limits.max_draw_indirect_count,
                _ => 1,
            },
            draw_count: has(ash::khr::draw_indirect_count::NAME)
                .then(|| ash::khr::draw_indirect_count::Device::new(instance, hal.raw_device())),
            addresses,
            rays: caps
                .features
                .contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY)
                .then(|| ash::khr::acceleration_structure::Device::new(instance, hal.raw_device())),
            meshes: caps
                .features
                .contains(wgpu::Features::EXPERIMENTAL_MESH_SHADER)
                .then(|| ash::ext::mesh_shader::Device::new(instance, hal.raw_device())),
            has_swapchains: has(ash::khr::swapchain::NAME),
            has_format_lists: device::api_version(&hal) >= vk::API_VERSION_1_2
                || has(ash::khr::image_format_list::NAME),
            can_skip_stores: device::api_version(&hal) >= vk::API_VERSION_1_3,
            witness: ThreadPool::new("heddle witness", 1),
            witness_requests: Arc::default(),
            render_passes: Mutex::default(),
            has_bit_views: caps.has_bit_views,
            heap,
            queues,
            main_timeline,
            buffer_memory_type: OnceLock::new(),
            idle_pools: Mutex::default(),
            adapter: adapter.clone(),
            wgpu: device.clone(),
        }))
    }

    pub fn batched_dispatches(&self) -> u64 {
        self.batched_dispatches.load(Ordering::Relaxed)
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
        // SAFETY: work on the queues owns the context, and so does whatever gave wgpu one of their semaphores.
        unsafe { self.destroy_queues() };
        for pool in lock(&self.idle_pools).drain(..) {
            // SAFETY: an idle pool's commands have finished, and the device is still held.
            unsafe { self.device.destroy_command_pool(pool.handle, None) };
        }
        for &pass in lock(&self.render_passes).values() {
            // SAFETY: unfinished frames own their framebuffers, which own the context.
            unsafe { self.device.destroy_render_pass(pass, None) };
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
