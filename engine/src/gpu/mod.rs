//! The device, and the objects and commands that both executors share.

mod cache;
mod command;
mod create;
mod failure;
mod gl;
mod kernel;
mod layout;
mod object;
mod pool;
mod render;
mod stamps;
mod transfer;

pub(crate) use cache::{Cache, Shared, Sweep};
pub(crate) use command::{Command, Offsets, Workgroups};
pub(crate) use failure::{device_lost, guarded, poll, unmappable};
pub(crate) use gl::CopyTo;
pub(crate) use kernel::{Bound, Descriptors, Kernel, Variant};
pub(crate) use layout::{Layout, Pitch, Rows};
pub(crate) use object::{
    GpuBuffer, GpuSampler, GpuTexture, Object, Place, Slice, Texels, TexelsView, Window,
    resting_state,
};
pub(crate) use pool::{Pool, size_class};
pub(crate) use render::{Attachment, Counts, DrawCommand, Geometry, RenderCommand, Targets};
pub(crate) use stamps::{Queries, STAMP_BYTES, STAMPS_PER_PAGE, StampPage};
pub(crate) use transfer::{Direction, Pattern, Transfer, TransferEncoder};

use crate::components::TextureShape;
use crate::{Counters, Executor, Options, Result, error::fault, loss::Loss, vulkan};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError, atomic::AtomicU64, atomic::Ordering};
use wgpu::TextureFormatFeatureFlags as Flags;
use wgpu::{BufferUsages, Features, TextureFormat, TextureFormatFeatures, TextureUsages};

pub(crate) struct Gpu {
    pub raw: Option<Arc<vulkan::Context>>,
    pub device: wgpu::Device,
    pub loss: Arc<Loss>,
    adapter: wgpu::Adapter,
    pub limits: wgpu::Limits,
    pub features: Features,
    pub downlevel: wgpu::DownlevelFlags,
    pub is_gl: bool,
    /// GL and lavapipe 22 read an indirect draw's indices from their buffer's start, whatever was bound.
    pub ignores_index_offset: bool,
    /// Lavapipe 22 resolves into a texture's first layer and mip level, whatever view was attached.
    pub ignores_resolve_view: bool,
    pub max_resource_bytes: u64,
    pub labels: bool,
    pub counters: Counters,
    /// The bytes of all allocations so far, freed or not.
    pub allocated_bytes: u64,
    live_bytes: Arc<AtomicU64>,
    formats: Mutex<FxHashMap<TextureFormat, TextureFormatFeatures>>,
    placement_needs: FxHashMap<TextureShape, Option<(u64, u64)>>,
}

impl Gpu {
    pub fn new(adapter: &wgpu::Adapter, device: &wgpu::Device, options: &Options) -> Result<Self> {
        let downlevel = adapter.get_downlevel_capabilities().flags;
        if !downlevel.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS) {
            return Err(fault!(
                Unsupported,
                "{} can't run compute shaders",
                adapter.get_info().name
            ));
        }
        let raw = match options.executor.unwrap_or_else(|| Executor::best_for(adapter)) {
            Executor::Vulkan => Some(vulkan::Context::new(adapter, device, options.pool)?),
            Executor::Portable => None,
        };
        let info = adapter.get_info();
        let is_gl = info.backend == wgpu::Backend::Gl;
        let is_lavapipe_22 =
            info.device_type == wgpu::DeviceType::Cpu && info.driver_info.starts_with("Mesa 22.");
        Ok(Gpu {
            raw,
            device: device.clone(),
            loss: Arc::default(),
            adapter: adapter.clone(),
            limits: device.limits(),
            features: device.features(),
            downlevel,
            is_gl,
            ignores_index_offset: is_gl || is_lavapipe_22,
            ignores_resolve_view: is_lavapipe_22 && !is_gl,
            max_resource_bytes: options.max_resource_bytes,
            labels: options.labels,
            counters: Counters::default(),
            allocated_bytes: 0,
            live_bytes: Arc::default(),
            formats: Mutex::default(),
            placement_needs: FxHashMap::default(),
        })
    }

    pub fn live_bytes(&self) -> u64 {
        self.live_bytes.load(Ordering::Relaxed)
    }

    /// The most workgroups that one dispatch command runs along an axis.
    pub fn max_groups(&self) -> u32 {
        self.limits.max_compute_workgroups_per_dimension.min(crate::shader::MAX_GROUPS_PER_AXIS)
    }

    /// Leaves room to round any buffer up to the planner's alignment.
    pub fn max_buffer_bytes(&self) -> u64 {
        self.limits.max_buffer_size & !(heddle_graph::ALIGNMENT - 1)
    }

    /// The largest block of several transients. Every Vulkan device allows this much, and wgpu's limit
    /// binds only the buffers that it makes itself.
    pub fn max_heap_bytes(&self) -> u64 {
        if self.raw.is_some() { 1 << 30 } else { self.max_buffer_bytes().min(1 << 30) }
    }

    /// What wgpu lets this device do with a format.
    pub fn format_features(&self, format: TextureFormat) -> TextureFormatFeatures {
        if !self.features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            && self.downlevel.contains(wgpu::DownlevelFlags::WEBGPU_TEXTURE_FORMAT_SUPPORT)
        {
            return format.guaranteed_format_features(self.features);
        }
        let mut known = self.formats.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(format).or_insert_with(|| {
            let mut features = self.adapter.get_texture_format_features(format);
            let unfilterable = wgpu::TextureSampleType::Float { filterable: false };
            if format.sample_type(None, Some(self.features)) == Some(unfilterable) {
                features.flags.remove(Flags::FILTERABLE);
            }
            // SPIR-V has no name for this format. Whatever the adapter says, a shader can only write
            // it, and only with the feature.
            if format == TextureFormat::Bgra8Unorm {
                features.flags.remove(Flags::STORAGE_READ_ONLY | Flags::STORAGE_READ_WRITE);
                if !self.features.contains(Features::BGRA8UNORM_STORAGE) {
                    features.flags.remove(Flags::STORAGE_WRITE_ONLY);
                    features.allowed_usages.remove(TextureUsages::STORAGE_BINDING);
                }
            }
            features
        })
    }

    /// Heddle's textures get every usage that they can have, so that no edit has to replace one.
    pub fn texture_usage(&self, shape: &TextureShape) -> TextureUsages {
        let mut wanted =
            TextureUsages::COPY_SRC | TextureUsages::COPY_DST | TextureUsages::TEXTURE_BINDING;
        wanted.set(TextureUsages::STORAGE_BINDING, shape.is_copyable());
        wanted.set(TextureUsages::RENDER_ATTACHMENT, shape.dimension == wgpu::TextureDimension::D2);
        wanted.set(
            TextureUsages::STORAGE_ATOMIC,
            shape.is_copyable() && self.features.contains(Features::TEXTURE_ATOMIC),
        );
        self.format_features(shape.format).allowed_usages & wanted
    }

    pub fn buffer_usage(&self) -> BufferUsages {
        let mut usage = BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST
            | BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::VERTEX
            | BufferUsages::INDEX;
        let indirect = self.downlevel.contains(wgpu::DownlevelFlags::INDIRECT_EXECUTION);
        usage.set(BufferUsages::INDIRECT, indirect);
        usage
    }
}
