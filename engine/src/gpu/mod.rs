//! The device, its objects and commands, and the two back ends that record them.
//!
//! Nothing outside this module names a back end. Other code asks for a [`Lane`], and gets objects and
//! command buffers that suit it.

mod background;
mod command;
mod create;
mod device_key;
mod disk_cache;
mod draws;
mod encode;
mod failure;
mod headless;
mod host_use;
mod layout;
mod loops;
mod object;
mod pipeline;
mod pipeline_cache;
mod portable;
mod recycler;
mod render;
mod render_pass;
mod run;
mod settings;
mod staging;
mod stamps;
mod structure;
mod table;
mod transfer;
#[cfg_attr(target_family = "wasm", path = "verdicts/browser.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "verdicts/native.rs")]
mod verdicts;
#[cfg_attr(not(vulkan), path = "vulkan/absent.rs")]
mod vulkan;

pub use headless::headless_device_async;
#[cfg(not(target_family = "wasm"))]
pub use headless::{headless_device, open_device, plugin_device};
pub use settings::{Executor, PoolConfig};

pub(crate) use background::{QueueKind, Running};
pub(crate) use command::{CallbackCommand, Command, HostPass, Offsets, Workgroups};
pub(crate) use device_key::DeviceKey;
pub(crate) use disk_cache::DiskCache;
pub(crate) use draws::{DrawChunk, DrawCommand, MAX_QUERIES, QUERY_BYTES};
pub(crate) use encode::{Encoder, raw_threads};
pub(crate) use failure::{device_lost, poll, unmappable};
pub(crate) use layout::{Layout, Pitch, Rows};
pub(crate) use loops::Exit;
pub(crate) use object::{
    GpuBuffer, GpuSampler, GpuTexture, Object, Place, Slice, Texels, resting_state, texels_key,
};
pub(crate) use pipeline::{Bound, Descriptors, Pipeline, Variant};
pub(crate) use recycler::{Recycler, size_class};
pub(crate) use render::{
    Attachment, Counts, DynamicState, Geometry, RenderState, Stencil, Stored, Targets,
    VertexLayout, clear_words,
};
pub(crate) use render_pass::{Framebuffer, RenderCommand};
pub(crate) use run::{Chunk, ChunkCache, WIDE_WAVE};
pub(crate) use settings::Settings;
pub(crate) use staging::{Destination, Staged, Staging, StagingBuffer, upload_in_pieces};
pub(crate) use stamps::{STAMP_BYTES, STAMPS_PER_PAGE, StampPage, time_between};
pub(crate) use structure::{BuildCommand, BuildPlan, CORNER_BYTES, GpuBuild, Tree, TreeShape};
pub(crate) use table::GpuTable;
pub(crate) use transfer::{Pattern, Transfer};

use host_use::{HostState, HostUse, HostUses, Role};
use stamps::Queries;
use transfer::{Direction, TransferEncoder};
use verdicts::{Verdict, Verdicts};

use crate::capabilities::Capabilities;
use crate::components::TextureShape;
use crate::util::{ThreadPool, Unowned};
use crate::{Counters, Result, error::fault, report::Loss};
use heddle_graph::Lane;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The host's device, with the back end chosen for it. Any thread may make objects on it.
pub(crate) struct Gpu {
    raw: Option<Arc<vulkan::Context>>,
    pub device: wgpu::Device,
    pub caps: Capabilities,
    pub loss: Arc<Loss>,
    pub verdicts: Verdicts,
    /// Whether objects and commands get names for debuggers.
    pub labels: bool,
    info: wgpu::AdapterInfo,
    disk_cache: Option<Arc<DiskCache>>,
    totals: Totals,
    live_bytes: Arc<AtomicU64>,
    /// Heddle's own textures that a callback has had. The host may have kept them, and use them at any time.
    lent_textures: Mutex<Vec<Unowned<GpuTexture>>>,
    primers: portable::Primers,
    /// It runs downloads on the second queue, and waits for them. One thread submits while the other waits.
    courier: Arc<ThreadPool>,
    placement_needs: Mutex<FxHashMap<TextureShape, Option<(u64, u64)>>>,
}

/// What has been made on a device so far, as in [`Counters`].
#[derive(Default)]
struct Totals {
    pipelines: AtomicU64,
    pipelines_from_disk: AtomicU64,
    bind_groups: AtomicU64,
    recordings: AtomicU64,
    runs_left_out: AtomicU64,
    second_queue_submissions: AtomicU64,
    allocations: AtomicU64,
    allocated_bytes: AtomicU64,
}

impl Gpu {
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        settings: Settings,
    ) -> Result<Arc<Self>> {
        let (mut caps, info) = (Capabilities::of(adapter, device), adapter.get_info());
        if !caps.downlevel.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS) {
            return Err(fault!(Unsupported, "{} can't run compute shaders", info.name));
        }
        let raw = match settings.executor.unwrap_or_else(|| Executor::best_for(adapter)) {
            Executor::Vulkan => {
                Some(vulkan::Context::new(adapter, device, &mut caps, settings.pool)?)
            }
            Executor::Portable => None,
        };
        caps.spirv = vulkan::spirv_support(device);
        caps.lane = if raw.is_some() { Lane::Raw } else { Lane::Tracked };
        caps.lacks_read_only_depth &= raw.is_none();
        caps.max_resource_bytes = settings.max_resource_bytes;
        let loss = Arc::default();
        Ok(Arc::new(Gpu {
            raw,
            device: device.clone(),
            caps,
            verdicts: Verdicts::new(&loss),
            loss,
            labels: settings.labels,
            info,
            disk_cache: settings.disk_cache,
            totals: Totals::default(),
            live_bytes: Arc::default(),
            lent_textures: Mutex::default(),
            courier: Arc::new(ThreadPool::new("heddle downloads", 2)),
            primers: Default::default(),
            placement_needs: Mutex::default(),
        }))
    }

    /// Runs `work`, and returns as an error what wgpu would otherwise have panicked with.
    pub fn guarded<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.verdicts.guarded(&self.device, work)
    }

    pub fn executor(&self) -> Executor {
        if self.raw.is_some() { Executor::Vulkan } else { Executor::Portable }
    }

    /// Those of the counters that concern the device. The others are zero.
    pub fn counters(&self) -> Counters {
        Counters {
            pipelines: self.totals.pipelines.load(Relaxed),
            pipelines_from_disk: self.totals.pipelines_from_disk.load(Relaxed),
            bind_groups: self.totals.bind_groups.load(Relaxed),
            recordings: self.totals.recordings.load(Relaxed),
            runs_left_out: self.totals.runs_left_out.load(Relaxed),
            second_queue_submissions: self.totals.second_queue_submissions.load(Relaxed),
            allocations: self.totals.allocations.load(Relaxed),
            batched_dispatches: self.raw.as_ref().map_or(0, |raw| raw.batched_dispatches()),
            gpu_bytes: self.live_bytes(),
            pool: self.raw.as_ref().map(|raw| raw.pool_stats()).unwrap_or_default(),
            ..Counters::default()
        }
    }

    /// The size of the buffers and textures that are alive now.
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes.load(Relaxed)
    }

    /// The size of all that were ever made.
    pub fn allocated_bytes(&self) -> u64 {
        self.totals.allocated_bytes.load(Relaxed)
    }

    /// Lets device memory that has been empty for many frames go.
    pub fn end_frame(&self) {
        self.raw.iter().for_each(|raw| raw.end_frame());
    }
}
