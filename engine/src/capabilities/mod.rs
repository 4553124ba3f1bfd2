//! What a device can do, as plain data. Shaders and passes are checked against this, and not the device.

mod gl;
mod tables;

pub(crate) use gl::CopyTo;
pub(crate) use tables::TableLayout;

use crate::{components::TextureShape, util::lock};
use heddle_graph::Lane;
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use wgpu::TextureFormatFeatureFlags as Flags;
use wgpu::{
    BufferUsages, DownlevelFlags, Features, TextureFormat, TextureFormatFeatures, TextureUsages,
};

/// Keeps the number of workgroups in a rectangle within a `u32`.
pub(crate) const MAX_GROUPS_PER_AXIS: u32 = 65_535;

const NVIDIA: u32 = 0x10de;
/// The first byte of the device ids of the H100 and the H200.
const HOPPER: u32 = 0x23;

/// A device's limits, features and known faults.
pub(crate) struct Capabilities {
    pub backend: wgpu::Backend,
    pub limits: wgpu::Limits,
    pub features: Features,
    pub downlevel: DownlevelFlags,
    /// Only a Vulkan device has any.
    pub spirv: Option<SpirvSupport>,
    /// The lane for work on Heddle's own objects. It is raw on the Vulkan executor.
    pub lane: Lane,
    pub is_gl: bool,
    /// GL and lavapipe 22 read an indirect draw's indices from their buffer's start, whatever was bound.
    pub ignores_index_offset: bool,
    /// Lavapipe 22 resolves into a texture's first layer and mip level, whatever view was attached.
    pub ignores_resolve_view: bool,
    /// Lavapipe 22 allows a thread only 65,535 rounds of all its loops together.
    pub limits_rounds: bool,
    /// After a draw with a count from a buffer, lavapipe applies that count to indirect draws that have none.
    pub keeps_draw_count: bool,
    /// wgpu's Vulkan back end stores a read-only depth target, with no barrier for that, and GL has none.
    pub lacks_read_only_depth: bool,
    /// wgpu doesn't give a browser's render pass its set of occlusion queries.
    pub lacks_occlusion_queries: bool,
    /// WGSL leaves open what `pack2x16float` makes of a float beyond a half's range, and SwiftShader gives a NaN.
    pub garbles_large_halves: bool,
    /// Whether kernels copy and clear large resources more quickly than the driver does. A software driver
    /// gains nothing, but lets tests run them without a GPU.
    pub has_slow_transfers: bool,
    /// Whether a shader that loads and stores half floats leaves their NaNs as they were. Vulkan doesn't promise
    /// that, so it holds only for the chip that it has been tested on.
    pub keeps_half_bits: bool,
    /// Whether the Vulkan executor's large textures can be [seen as bits](crate::components::Cast::is_bits).
    pub has_bit_views: bool,
    pub max_resource_bytes: u64,
    /// What to ask about formats, where they may differ from those that WebGPU guarantees.
    adapter: Option<wgpu::Adapter>,
    formats: Mutex<FxHashMap<TextureFormat, TextureFormatFeatures>>,
}

/// What foreign SPIR-V may ask of a device.
pub(crate) struct SpirvSupport {
    pub version: (u8, u8),
    /// Whether the driver keeps each access within its buffer's binding, so that wgpu adds no checks of its own.
    pub checks_buffers: bool,
    pub capabilities: Vec<spirv::Capability>,
}

/// Those of the least device that WebGPU allows, on the portable executor.
impl Default for Capabilities {
    fn default() -> Self {
        Capabilities {
            backend: wgpu::Backend::Noop,
            limits: wgpu::Limits::default(),
            features: Features::empty(),
            downlevel: DownlevelFlags::compliant(),
            spirv: None,
            lane: Lane::Tracked,
            is_gl: false,
            ignores_index_offset: false,
            ignores_resolve_view: false,
            limits_rounds: false,
            keeps_draw_count: false,
            lacks_read_only_depth: false,
            lacks_occlusion_queries: false,
            garbles_large_halves: true,
            has_slow_transfers: false,
            keeps_half_bits: false,
            has_bit_views: false,
            max_resource_bytes: u64::MAX,
            adapter: None,
            formats: Mutex::default(),
        }
    }
}

fn is_lavapipe_22(info: &wgpu::AdapterInfo) -> bool {
    info.device_type == wgpu::DeviceType::Cpu && info.driver_info.starts_with("Mesa 22.")
}

/// Those that a driver offers and gets wrong. Lavapipe 22 draws only the first of several views.
pub(crate) fn broken_features(info: &wgpu::AdapterInfo) -> Features {
    if is_lavapipe_22(info) { Features::MULTIVIEW } else { Features::empty() }
}

impl Capabilities {
    /// Those that wgpu reports for a device.
    pub fn of(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Self {
        let info = adapter.get_info();
        let features = device.features() - broken_features(&info);
        let downlevel = adapter.get_downlevel_capabilities().flags;
        let is_gl = info.backend == wgpu::Backend::Gl;
        let is_lavapipe_22 = is_lavapipe_22(&info);
        let has_own_formats = features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            || !downlevel.contains(DownlevelFlags::WEBGPU_TEXTURE_FORMAT_SUPPORT);
        Capabilities {
            backend: info.backend,
            limits: device.limits(),
            features,
            downlevel,
            is_gl,
            ignores_index_offset: is_gl || is_lavapipe_22,
            ignores_resolve_view: is_lavapipe_22 && !is_gl,
            limits_rounds: is_lavapipe_22,
            keeps_draw_count: info.device_type == wgpu::DeviceType::Cpu,
            lacks_read_only_depth: info.backend == wgpu::Backend::Vulkan
                || !downlevel.contains(DownlevelFlags::READ_ONLY_DEPTH_STENCIL),
            lacks_occlusion_queries: info.backend == wgpu::Backend::BrowserWebGpu,
            garbles_large_halves: info.backend != wgpu::Backend::Vulkan
                || info.name.starts_with("SwiftShader"),
            has_slow_transfers: info.backend == wgpu::Backend::Vulkan
                && (info.vendor == NVIDIA || info.device_type == wgpu::DeviceType::Cpu),
            keeps_half_bits: (info.vendor, info.device >> 8) == (NVIDIA, HOPPER),
            adapter: has_own_formats.then(|| adapter.clone()),
            ..Capabilities::default()
        }
    }

    /// The most workgroups that one dispatch command runs along an axis.
    pub fn max_groups(&self) -> u32 {
        self.limits.max_compute_workgroups_per_dimension.min(MAX_GROUPS_PER_AXIS)
    }

    /// Leaves room to round any buffer up to the planner's alignment.
    pub fn max_buffer_bytes(&self) -> u64 {
        self.limits.max_buffer_size & !(heddle_graph::ALIGNMENT - 1)
    }

    /// The largest block of several transients. Every Vulkan device allows this much, and wgpu's limit
    /// binds only the buffers that it makes itself.
    pub fn max_heap_bytes(&self) -> u64 {
        if self.lane == Lane::Raw { 1 << 30 } else { self.max_buffer_bytes().min(1 << 30) }
    }

    /// What wgpu lets this device do with a format.
    pub fn format_features(&self, format: TextureFormat) -> TextureFormatFeatures {
        let Some(adapter) = &self.adapter else {
            return format.guaranteed_format_features(self.features);
        };
        *lock(&self.formats).entry(format).or_insert_with(|| {
            let mut features = adapter.get_texture_format_features(format);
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
        usage.set(
            BufferUsages::BLAS_INPUT,
            self.features.contains(Features::EXPERIMENTAL_RAY_QUERY),
        );
        usage
    }

    pub fn check_addresses(&self) -> crate::Result<()> {
        let has_them = |it: &SpirvSupport| {
            it.capabilities.contains(&spirv::Capability::PhysicalStorageBufferAddresses)
        };
        if self.lane == Lane::Raw && self.spirv.as_ref().is_some_and(has_them) {
            return Ok(());
        }
        let error = crate::error::fault!(
            Unsupported,
            "buffers have addresses only on the Vulkan executor, on a device with bufferDeviceAddress"
        );
        Err(error.help("`headless_device` and `open_device` enable that, and so does the feature EXPERIMENTAL_RAY_QUERY"))
    }
}
