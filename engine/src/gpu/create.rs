//! Makes buffers, textures and samplers, for either executor.

use super::object::Footprint;
use super::{Gpu, GpuBuffer, GpuSampler, GpuTexture, guarded};
use crate::components::TextureShape;
use crate::error::fault;
use crate::util::Shared;
use crate::{Result, Sampler};
use heddle_graph::Lane;
use std::sync::atomic::Ordering::Relaxed;
use wgpu::{BufferUsages, Features};

/// How many shapes' needs are remembered. A window that is being resized keeps bringing new ones.
const MAX_KNOWN_SHAPES: usize = 1024;

impl Gpu {
    /// Its contents are undefined: clear it before anything reads it.
    pub fn create_buffer(&self, size: u64, label: &str) -> Result<Shared<GpuBuffer>> {
        self.buffer(size, label, false)
    }

    /// A buffer for transients. Its contents are undefined too.
    pub fn create_heap(&self, size: u64, holds_textures: bool) -> Result<Shared<GpuBuffer>> {
        self.buffer(size, "transients", holds_textures)
    }

    fn buffer(&self, size: u64, label: &str, dedicated: bool) -> Result<Shared<GpuBuffer>> {
        puffin::profile_function!();
        let usage = self.caps.buffer_usage();
        let descriptor =
            wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        let (raw, wgpu) = guarded(&self.device, || match &self.raw {
            Some(raw) => {
                raw.create_buffer(&descriptor, dedicated).map(|(raw, wgpu)| (Some(raw), wgpu))
            }
            None => Ok((None, self.device.create_buffer(&descriptor))),
        })??;
        Ok(Shared::new(GpuBuffer {
            raw,
            wgpu,
            is_named: self.labels,
            _footprint: Some(self.count(size)),
        }))
    }

    /// A buffer that the host can map. One for the raw lane is mapped for good. In the tracked lane, one
    /// for writing starts mapped.
    pub(super) fn create_staging(
        &self,
        size: u64,
        mode: wgpu::MapMode,
        lane: Lane,
    ) -> Result<Shared<GpuBuffer>> {
        let context = self.raw.as_ref().filter(|_| lane == Lane::Raw);
        let (usage, mapped_at_creation) = match (context, mode) {
            (Some(_), _) => (BufferUsages::COPY_SRC | BufferUsages::COPY_DST, false),
            (_, wgpu::MapMode::Write) => (BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, true),
            (_, wgpu::MapMode::Read) => (BufferUsages::MAP_READ | BufferUsages::COPY_DST, false),
        };
        let descriptor =
            wgpu::BufferDescriptor { label: Some("staging"), size, usage, mapped_at_creation };
        let (raw, wgpu) = guarded(&self.device, || match context {
            Some(it) => it.create_mapped(&descriptor, mode).map(|(raw, wgpu)| (Some(raw), wgpu)),
            None => Ok((None, self.device.create_buffer(&descriptor))),
        })??;
        Ok(Shared::new(GpuBuffer {
            raw,
            wgpu,
            is_named: false,
            _footprint: Some(self.count(size)),
        }))
    }

    /// Its contents are undefined: clear it before anything reads it. In the tracked lane it is wgpu's
    /// own, which raw commands can't use.
    pub fn create_texture(
        &self,
        shape: TextureShape,
        lane: Lane,
        label: &str,
    ) -> Result<Shared<GpuTexture>> {
        puffin::profile_function!();
        let descriptor = self.describe(shape, label);
        let (raw, wgpu) =
            guarded(&self.device, || match self.raw.as_ref().filter(|_| lane == Lane::Raw) {
                Some(raw) => {
                    raw.create_texture(&descriptor, None).map(|(raw, wgpu)| (Some(raw), wgpu))
                }
                None => Ok((None, self.device.create_texture(&descriptor))),
            })??;
        Ok(Shared::new(GpuTexture {
            viewport: None,
            raw,
            wgpu,
            shape,
            _footprint: Some(self.count(shape.bytes())),
        }))
    }

    /// The size and alignment of such a texture in a heap, if it can be placed in one.
    pub fn placement_needs(&self, shape: TextureShape) -> Option<(u64, u64)> {
        let (raw, descriptor) = (self.raw.as_ref()?, self.describe(shape, ""));
        let mut known = crate::util::lock(&self.placement_needs);
        if known.len() >= MAX_KNOWN_SHAPES {
            known.clear();
        }
        *known.entry(shape).or_insert_with(|| raw.placement_needs(&descriptor))
    }

    /// For a shape that has [`placement_needs`](Self::placement_needs), in a heap that holds textures.
    pub fn place_texture(
        &self,
        shape: TextureShape,
        heap: &GpuBuffer,
        offset: u64,
    ) -> Result<GpuTexture> {
        self.place_named_texture(shape, heap, offset, "transient")
    }

    pub fn place_named_texture(
        &self,
        shape: TextureShape,
        heap: &GpuBuffer,
        offset: u64,
        label: &str,
    ) -> Result<GpuTexture> {
        puffin::profile_function!();
        let (context, heap) =
            self.raw.as_ref().zip(heap.raw.as_ref()).expect("placed textures are raw");
        let descriptor = self.describe(shape, label);
        let (raw, wgpu) =
            guarded(&self.device, || context.create_texture(&descriptor, Some((heap, offset))))??;
        Ok(GpuTexture { raw: Some(raw), wgpu, shape, viewport: None, _footprint: None })
    }

    fn describe<'a>(&self, shape: TextureShape, label: &'a str) -> wgpu::TextureDescriptor<'a> {
        wgpu::TextureDescriptor {
            label: Some(label),
            size: shape.size,
            mip_level_count: shape.mips,
            sample_count: shape.samples,
            dimension: shape.dimension,
            format: shape.format,
            usage: match self.caps.is_gl && shape.samples > 1 {
                // With any other usage, wgpu makes it a texture that GL can't draw into.
                true => wgpu::TextureUsages::RENDER_ATTACHMENT,
                false => self.caps.texture_usage(&shape),
            },
            view_formats: &[],
        }
    }

    pub fn create_sampler(&self, sampler: Sampler) -> Result<Shared<GpuSampler>> {
        let bordered = sampler.address == wgpu::AddressMode::ClampToBorder;
        if bordered && !self.caps.features.contains(Features::ADDRESS_MODE_CLAMP_TO_BORDER) {
            return Err(fault!(Unsupported, "the device lacks ADDRESS_MODE_CLAMP_TO_BORDER"));
        }
        let (filter, mipmap_filter) = match sampler.linear {
            true => (wgpu::FilterMode::Linear, wgpu::MipmapFilterMode::Linear),
            false => (wgpu::FilterMode::Nearest, wgpu::MipmapFilterMode::Nearest),
        };
        let descriptor = wgpu::SamplerDescriptor {
            address_mode_u: sampler.address,
            address_mode_v: sampler.address,
            address_mode_w: sampler.address,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter,
            compare: sampler.compare,
            border_color: bordered.then_some(wgpu::SamplerBorderColor::TransparentBlack),
            ..Default::default()
        };
        let wgpu = guarded(&self.device, || self.device.create_sampler(&descriptor))?;
        let raw = self.raw.as_ref().map(|raw| raw.create_sampler(sampler)).transpose()?;
        Ok(Shared::new(GpuSampler { raw, wgpu }))
    }

    fn count(&self, bytes: u64) -> Footprint {
        self.totals.allocations.fetch_add(1, Relaxed);
        self.totals.allocated_bytes.fetch_add(bytes, Relaxed);
        Footprint::new(&self.live_bytes, bytes)
    }
}
