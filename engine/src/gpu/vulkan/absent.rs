//! Stands in for the Vulkan executor on targets without Vulkan. None of its types has a value.

use crate::gpu::{
    Bound, Command, DrawChunk, HostUses, QueueKind, RenderState, Slice, Targets, Texels,
};
use crate::shader::{Interface, Slot};
use crate::{Result, error::fault};
use std::sync::Arc;

pub(crate) enum Context {}
pub(crate) enum Buffer {}
pub(crate) enum Image {}
pub(crate) enum Sampler {}
pub(crate) enum Pipeline {}
pub(crate) enum DescriptorSet {}
pub(crate) enum Recording {}
pub(crate) enum Recorder {}
pub(crate) enum Ring {}
pub(crate) enum Span {}
pub(crate) enum Timestamps {}
pub(crate) enum Framebuffer {}
pub(crate) enum RenderPass {}
pub(crate) enum QueryPool {}
pub(crate) enum Structure {}
pub(crate) enum Work {}

pub(crate) struct Awaited;

impl Awaited {
    pub fn followed(self) {}
}

pub(crate) fn open(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

pub(crate) fn spirv_support(_: &wgpu::Device) -> Option<crate::capabilities::SpirvSupport> {
    None
}

impl Context {
    pub fn new(
        _: &wgpu::Adapter,
        _: &wgpu::Device,
        _: &mut crate::capabilities::Capabilities,
        _: crate::PoolConfig,
    ) -> Result<Arc<Context>> {
        Err(fault!(Unsupported, "this platform has no Vulkan executor"))
    }

    pub fn create_buffer(
        &self,
        _: &wgpu::BufferDescriptor,
        _: bool,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        match *self {}
    }

    pub fn create_texture(
        &self,
        _: &wgpu::TextureDescriptor,
        _: Option<(&Buffer, u64)>,
    ) -> Result<(Arc<Image>, wgpu::Texture)> {
        match *self {}
    }

    pub fn placement_needs(&self, _: &wgpu::TextureDescriptor) -> Option<(u64, u64)> {
        match *self {}
    }

    pub fn create_mapped(
        &self,
        _: &wgpu::BufferDescriptor,
        _: wgpu::MapMode,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        match *self {}
    }

    pub fn create_timestamps(&self, _: u32) -> Result<Timestamps> {
        match *self {}
    }

    pub fn timestamp_period(&self) -> Option<f32> {
        match *self {}
    }

    pub fn end_frame(&self) {}

    pub fn pool_stats(&self) -> crate::PoolStats {
        match *self {}
    }

    pub fn create_sampler(&self, _: &wgpu::SamplerDescriptor) -> Result<Sampler> {
        match *self {}
    }

    pub fn batched_dispatches(&self) -> u64 {
        match *self {}
    }

    pub fn buffer_handle(&self, _: &wgpu::Buffer) -> u64 {
        match *self {}
    }

    pub fn image_handle(&self, _: &wgpu::Texture) -> (u64, bool) {
        match *self {}
    }

    pub(in crate::gpu) fn create_framebuffer(
        &self,
        _: &Targets<Texels>,
        _: &HostUses,
    ) -> Result<Framebuffer> {
        match *self {}
    }

    pub fn render_pass_for(&self, _: &Targets<Texels>) -> Result<RenderPass> {
        match *self {}
    }

    pub fn create_occlusion_queries(&self, _: u32) -> Result<QueryPool> {
        match *self {}
    }

    pub fn record_draws(&self, _: &DrawChunk) -> Result<Recording> {
        match *self {}
    }

    pub(in crate::gpu) fn record(&self, _: &Arc<[Command]>, _: &HostUses) -> Result<Recording> {
        match *self {}
    }

    pub(in crate::gpu) fn record_settled(
        &self,
        _: Vec<Arc<[Command]>>,
        _: &HostUses,
    ) -> Result<Recording> {
        match *self {}
    }

    pub fn create_table(&self, _: crate::capabilities::TableLayout) -> Result<Table> {
        match *self {}
    }

    pub(in crate::gpu) fn prepare_to_pin(&self, _: &HostUses) {
        match *self {}
    }

    pub(in crate::gpu) fn run(
        &self,
        _: &HostUses,
        _: &[Slice],
        _: impl FnOnce(&mut Recorder),
    ) -> Result<wgpu::CommandBuffer> {
        match *self {}
    }
}

impl Pipeline {
    pub fn new(
        context: &Context,
        _: &Interface,
        _: u64,
        _: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        match *context {}
    }

    pub fn for_draws(
        context: &Context,
        _: &Interface,
        _: &RenderState,
        _: u64,
        _: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        match *context {}
    }

    pub(in crate::gpu) fn bind(
        &self,
        _: &[Slot],
        _: &[Bound],
        _: &HostUses,
    ) -> Result<DescriptorSet> {
        match *self {}
    }
}

impl Timestamps {
    pub fn first_pair(&self) -> Option<[u64; 2]> {
        match *self {}
    }
}

impl Recorder {
    pub fn record(&mut self, _: &[Command]) {}

    pub fn replay(&mut self, _: &[&Recording]) {}
}

impl Buffer {
    pub fn mapped(&self, _: u64) -> std::ptr::NonNull<[u8]> {
        match *self {}
    }
}

impl Ring {
    pub fn new(buffer: Arc<Buffer>, _: u64) -> Self {
        match *buffer {}
    }

    pub fn reserve(&self, _: u64) -> Option<Span> {
        match *self {}
    }
}

impl Span {
    pub fn offset(&self) -> u64 {
        match *self {}
    }

    pub fn write(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        match *self {}
    }

    pub fn when_done(_: Vec<Arc<Span>>, _: &wgpu::Queue, _: impl FnOnce(&[&[u8]])) {}
}

pub(crate) enum Table {}
pub(crate) enum TableView {}

impl Table {
    pub fn set(
        &self,
        _: u32,
        _: &crate::gpu::Place,
        _: Option<wgpu::TextureViewDimension>,
    ) -> Result<Option<TableView>> {
        match *self {}
    }
}

impl Context {
    pub fn create_structure(&self, _: &crate::gpu::Gpu, _: u32) -> Result<Structure> {
        match *self {}
    }

    pub fn create_tree(&self, _: &crate::gpu::Gpu, _: crate::gpu::TreeShape) -> Result<Structure> {
        match *self {}
    }

    pub fn workspace_bytes(&self, _: &crate::gpu::GpuBuild) -> u64 {
        match *self {}
    }

    pub fn placements(&self, _: &crate::gpu::GpuBuild) -> Option<(Slice, Vec<u8>)> {
        match *self {}
    }
}

impl Buffer {
    pub fn address(&self) -> Option<u64> {
        match *self {}
    }
}

impl Context {
    pub fn has_queue(&self, _: QueueKind) -> bool {
        match *self {}
    }

    pub fn create_relay(&self, _: &wgpu::BufferDescriptor) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        match *self {}
    }

    pub fn relay(&self, _: QueueKind, _: Slice, _: Slice) -> Result<Work> {
        match *self {}
    }

    pub(in crate::gpu) fn run_in_background<T>(
        &self,
        _: &wgpu::Queue,
        _: T,
        _: &[Slice],
        _: impl FnOnce(&mut Recorder),
    ) -> Result<Work> {
        match *self {}
    }
}

impl Work {
    pub fn has_finished(&self, _: bool) -> Result<bool> {
        match *self {}
    }

    pub fn before_next(self, _: &wgpu::Queue) -> Awaited {
        match self {}
    }
}
