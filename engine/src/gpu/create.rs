//! Makes buffers, textures and samplers, for either executor.

use super::object::Footprint;
use super::{Gpu, GpuBuffer, GpuSampler, GpuTexture, HostState};
use crate::components::TextureShape;
use crate::util::Shared;
use crate::{Result, Sampler};
use heddle_graph::Lane;
use std::sync::atomic::Ordering::Relaxed;
use wgpu::BufferUsages;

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
        let (raw, wgpu) = self.guarded(|| match &self.raw {
            Some(raw) => {
                raw.create_buffer(&descriptor, dedicated).map(|(raw, wgpu)| (Some(raw), wgpu))
            }
            None => Ok((None, self.device.create_buffer(&descriptor))),
        })??;
        Ok(Shared::new(GpuBuffer {
            is_named: self.labels,
            _footprint: Some(self.count(size)),
            ..GpuBuffer::new(raw, wgpu)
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
        let (raw, wgpu) = self.guarded(|| match context {
            Some(it) => it.create_mapped(&descriptor, mode).map(|(raw, wgpu)| (Some(raw), wgpu)),
            None => Ok((None, self.device.create_buffer(&descriptor))),
        })??;
        Ok(Shared::new(GpuBuffer {
            _footprint: Some(self.count(size)),
            ..GpuBuffer::new(raw, wgpu)
        }))
    }

    /// Staging memory with a relay, for a device that has queues for transfers.
    pub(super) fn create_relayed(
        &self,
        size: u64,
        mode: wgpu::MapMode,
    ) -> Result<Shared<GpuBuffer>> {
        let (context, usage) = (
            self.raw.as_ref().expect("it has those queues"),
            BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        );
        let descriptor = wgpu::BufferDescriptor {
            label: Some("staging"),
            size,
            usage,
            mapped_at_creation: false,
        };
        let made = |(raw, wgpu)| GpuBuffer {
            _footprint: Some(self.count(size)),
            ..GpuBuffer::new(Some(raw), wgpu)
        };
        let relay = made(self.guarded(|| context.create_relay(&descriptor))??);
        let host = made(self.guarded(|| context.create_mapped(&descriptor, mode))??);
        Ok(Shared::new(GpuBuffer { relay: Some(Shared::new(relay)), ..host }))
    }

    /// Its contents are undefined: clear it before anything reads it. In the tracked lane it is wgpu's
    /// own, as an import is.
    pub fn create_texture(
        &self,
        shape: TextureShape,
        lane: Lane,
        label: &str,
    ) -> Result<Shared<GpuTexture>> {
        puffin::profile_function!();
        let views = self.view_formats(shape);
        let descriptor = self.describe(shape, views.as_slice(), label);
        let (raw, wgpu) =
            self.guarded(|| match self.raw.as_ref().filter(|_| lane == Lane::Raw) {
                Some(raw) => {
                    raw.create_texture(&descriptor, None).map(|(raw, wgpu)| (Some(raw), wgpu))
                }
                None => Ok((None, self.device.create_texture(&descriptor))),
            })??;
        Ok(Shared::new(GpuTexture {
            viewport: None,
            host: self.host_texture(&wgpu).filter(|_| raw.is_none()),
            raw,
            wgpu,
            shape,
            _footprint: Some(self.count(shape.bytes())),
        }))
    }

    pub fn import_buffer(
        &self,
        buffer: &wgpu::Buffer,
        range: Option<std::ops::Range<u64>>,
    ) -> GpuBuffer {
        let host = self.raw.as_ref().map(|raw| HostState::new((raw.buffer_handle(buffer), false)));
        GpuBuffer { host, range, ..GpuBuffer::new(None, buffer.clone()) }
    }

    pub fn import_texture(
        &self,
        texture: &wgpu::Texture,
        viewport: Option<[u32; 4]>,
    ) -> GpuTexture {
        let (host, shape) = (self.host_texture(texture), TextureShape::of(texture));
        GpuTexture { raw: None, host, wgpu: texture.clone(), shape, viewport, _footprint: None }
    }

    fn host_texture(&self, texture: &wgpu::Texture) -> Option<Box<HostState>> {
        self.raw.as_ref().map(|raw| HostState::new(raw.image_handle(texture)))
    }

    /// The size and alignment of such a texture in a heap, if it can be placed in one.
    pub fn placement_needs(&self, shape: TextureShape) -> Option<(u64, u64)> {
        let (raw, views) = (self.raw.as_ref()?, self.view_formats(shape));
        let descriptor = self.describe(shape, views.as_slice(), "");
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
        let views = self.view_formats(shape);
        let descriptor = self.describe(shape, views.as_slice(), label);
        let (raw, wgpu) =
            self.guarded(|| context.create_texture(&descriptor, Some((heap, offset))))??;
        Ok(GpuTexture { raw: Some(raw), host: None, wgpu, shape, viewport: None, _footprint: None })
    }

    /// The other format that views of such a texture can have, if there is one.
    fn view_formats(&self, shape: TextureShape) -> Option<wgpu::TextureFormat> {
        shape
            .other_form()
            .filter(|_| self.caps.downlevel.contains(wgpu::DownlevelFlags::VIEW_FORMATS))
    }

    fn describe<'a>(
        &self,
        shape: TextureShape,
        views: &'a [wgpu::TextureFormat],
        label: &'a str,
    ) -> wgpu::TextureDescriptor<'a> {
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
            view_formats: views,
        }
    }

    /// For one that has been checked.
    pub fn create_sampler(&self, sampler: Sampler) -> Result<GpuSampler> {
        let mut descriptor = sampler.descriptor();
        if !self.caps.downlevel.contains(wgpu::DownlevelFlags::ANISOTROPIC_FILTERING) {
            descriptor.anisotropy_clamp = 1;
        }
        Ok(match &self.raw {
            Some(raw) => GpuSampler { raw: Some(raw.create_sampler(&descriptor)?), tracked: None },
            None => GpuSampler {
                raw: None,
                tracked: Some(self.guarded(|| self.device.create_sampler(&descriptor))?),
            },
        })
    }

    fn count(&self, bytes: u64) -> Footprint {
        self.totals.allocations.fetch_add(1, Relaxed);
        self.totals.allocated_bytes.fetch_add(bytes, Relaxed);
        Footprint::new(&self.live_bytes, bytes)
    }
}
