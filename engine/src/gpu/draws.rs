//! Draws as the executors record them, in chunks that are recorded once and then replayed.

use super::{Descriptors, Geometry, Gpu, HostUse, HostUses, Offsets, Place, Role, Slice};
use super::{portable, vulkan};
use crate::Result;
use crate::util::Shared;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// The most occlusion queries in one render pass, and the size of each one's result.
pub(crate) const MAX_QUERIES: usize = wgpu::QUERY_SET_MAX_QUERIES as usize;
pub(crate) const QUERY_BYTES: u64 = wgpu::QUERY_SIZE as u64;

/// One draw. It owns what it touches.
pub(crate) struct DrawCommand {
    pub descriptors: Shared<Descriptors>,
    pub words: Offsets,
    pub geometry: Geometry<Slice>,
    pub label: Option<Box<str>>,
    host_uses: HostUses,
}

/// Consecutive draws of one render pass. They can be replayed into any targets of the same formats.
pub(crate) struct DrawChunk {
    draws: Draws,
    pub(super) host_uses: HostUses,
    /// Where the result of each of its occlusion queries goes.
    pub(super) query_results: Box<[Slice]>,
    pub(super) raw_queries: Option<vulkan::QueryPool>,
    pub(super) recording: OnceLock<vulkan::Recording>,
    /// Whether a frame has run it through wgpu. Bundles are worth making only if it comes again.
    pub(super) has_run: AtomicBool,
    pub(super) bundles: OnceLock<portable::Bundles>,
}

enum Draws {
    Own(Box<[Shared<DrawCommand>]>),
    /// Those of another chunk that have these indices.
    Some(Shared<DrawChunk>, Box<[u16]>),
}

impl DrawCommand {
    pub fn new(
        gpu: &Gpu,
        (descriptors, words): (Shared<Descriptors>, Offsets),
        geometry: Geometry<Slice>,
        label: Option<Box<str>>,
    ) -> Result<Self> {
        let vertices = geometry.vertices.iter().map(|slice| (slice, Role::Vertices));
        let buffers =
            vertices.chain(geometry.indices.iter().map(|(slice, _)| (slice, Role::Indices)));
        let uses = buffers.filter(|(slice, _)| slice.buffer.host.is_some());
        let uses = uses.map(|(slice, role)| HostUse {
            place: Place::Buffer(Slice::whole(&slice.buffer)),
            role,
        });
        let host_uses = HostUses::union([&HostUses::new(gpu, uses)?, &descriptors.host_uses]);
        Ok(DrawCommand { descriptors, words, geometry, label, host_uses })
    }
}

impl DrawChunk {
    /// There must be at least one draw.
    pub fn new(gpu: &Gpu, draws: Box<[Shared<DrawCommand>]>) -> Result<Self> {
        let host_uses = HostUses::union(draws.iter().map(|draw| &draw.host_uses));
        let query_results: Box<[_]> =
            draws.iter().filter_map(|draw| draw.geometry.query.clone()).collect();
        DrawChunk::of(gpu, host_uses, query_results, Draws::Own(draws))
    }

    fn of(
        gpu: &Gpu,
        host_uses: HostUses,
        query_results: Box<[Slice]>,
        draws: Draws,
    ) -> Result<Self> {
        let context = gpu.raw.as_ref().filter(|_| !query_results.is_empty());
        let raw_queries = context
            .map(|it| it.create_occlusion_queries(query_results.len() as u32))
            .transpose()?;
        gpu.totals.recordings.fetch_add(gpu.raw.is_some().into(), Relaxed);
        let (recording, has_run, bundles) = Default::default();
        Ok(DrawChunk { draws, host_uses, query_results, raw_queries, recording, has_run, bundles })
    }

    /// The draws of a whole chunk that aren't hidden, found without looking at any. At least one must be left, and all
    /// that have queries.
    pub fn without(gpu: &Gpu, whole: Shared<DrawChunk>, hidden: &[bool]) -> Result<Self> {
        let shown = (0..).zip(hidden).filter(|it| !it.1).map(|it| it.0).collect();
        DrawChunk::of(
            gpu,
            whole.host_uses.clone(),
            whole.query_results.clone(),
            Draws::Some(whole, shown),
        )
    }

    pub(super) fn len(&self) -> usize {
        match &self.draws {
            Draws::Own(draws) => draws.len(),
            Draws::Some(_, shown) => shown.len(),
        }
    }

    pub(super) fn draw(&self, index: usize) -> &DrawCommand {
        match &self.draws {
            Draws::Own(draws) => &draws[index],
            Draws::Some(whole, shown) => whole.draw(shown[index].into()),
        }
    }

    pub(super) fn draws(&self) -> impl Iterator<Item = &DrawCommand> {
        (0..self.len()).map(|index| self.draw(index))
    }

    /// The results of its queries, in stretches that lie one after another in one buffer.
    pub(super) fn adjacent_results(&self) -> impl Iterator<Item = &[Slice]> {
        self.query_results.chunk_by(|a, b| a.buffer == b.buffer && a.offset + a.bytes == b.offset)
    }

    pub(super) fn record(&self, context: &Arc<vulkan::Context>) -> Result<()> {
        context.record_draws(self).map(|recording| _ = self.recording.set(recording))
    }
}
