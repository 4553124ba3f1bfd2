//! Records render passes through wgpu.

use super::draws::record_chunk;
use crate::gpu::render::view_mask;
use crate::gpu::{
    Attachment, Bound, Place, QUERY_BYTES, RenderCommand, Stencil, Stored, Targets, Texels,
};
use heddle_graph::Usage;
use wgpu::{BufferUsages, LoadOp, Operations, StoreOp};

/// A render pass's queries, and the buffer that wgpu resolves them into.
pub(in crate::gpu) struct OcclusionQueries {
    set: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl OcclusionQueries {
    pub fn new(device: &wgpu::Device, count: u32) -> Self {
        let (label, ty) = (Some("occlusion"), wgpu::QueryType::Occlusion);
        OcclusionQueries {
            set: device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count }),
            resolved: device.create_buffer(&wgpu::BufferDescriptor {
                label,
                size: u64::from(count) * QUERY_BYTES,
                usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
        }
    }
}

pub(super) fn record(
    device: &wgpu::Device,
    encoder: &mut wgpu::CommandEncoder,
    command: &RenderCommand,
) {
    let RenderCommand { targets, framebuffer, tracked_queries: queries, label, .. } = command;
    let mut views = framebuffer.tracked.iter().flat_map(Targets::textures);
    let attached =
        targets.map(|_| views.next().expect("the framebuffer is of these targets").clone());
    let first = targets.textures().next().expect("a render pass has a target");
    let set = queries.as_ref().map(|it| &it.set);
    let mut pass = begin(encoder, &attached, first.layers.len() as u32, set, label.as_deref());
    let mut count = 0;
    command
        .chunks
        .iter()
        .for_each(|chunk| record_chunk(device, &mut pass, targets, chunk, &mut count));
    // On GL, wgpu's resolve is cut by the last draw's scissor.
    if targets.colors.iter().any(|color| color.resolve.is_some()) {
        pass.set_scissor_rect(0, 0, first.size()[0], first.size()[1]);
    }
    drop(pass);

    let Some(OcclusionQueries { set, resolved }) = queries else { return };
    encoder.resolve_query_set(set, 0..count, resolved, 0);
    let mut offset = 0;
    for results in command.chunks.iter().flat_map(|chunk| chunk.adjacent_results()) {
        let (to, bytes) = (&results[0], results.len() as u64 * QUERY_BYTES);
        encoder.copy_buffer_to_buffer(resolved, offset, &to.buffer.wgpu, to.offset, bytes);
        offset += bytes;
    }
}

/// Mesa 22's llvmpipe lets a later write overtake a fragment shader's reads of a storage buffer.
/// If wgpu takes the buffer to have been written, it puts a barrier before the next use.
pub(super) fn fence_storage_reads(encoder: &mut wgpu::CommandEncoder, command: &RenderCommand) {
    let descriptors = command.chunks.iter().flat_map(|it| it.draws()).map(|draw| &draw.descriptors);
    let bound = descriptors.flat_map(|it| it.pipeline.interface.slots.iter().zip(&it.bound));
    let read = bound.filter_map(|(slot, bound)| match (slot.usage, bound) {
        (Usage::ShaderRead, Bound::Place(Place::Buffer(slice))) => Some(wgpu::BufferTransition {
            buffer: &slice.buffer.wgpu,
            state: wgpu::BufferUses::STORAGE_READ_WRITE,
        }),
        _ => None,
    });
    encoder.transition_resources(read, std::iter::empty());
}

/// Fills depth, stencil and multisampled textures, which no copy can write. None of those can hold
/// every word, so any but zero gives a value that is easy to spot instead.
pub(super) fn fill(encoder: &mut wgpu::CommandEncoder, texels: &Texels, word: u32) {
    let (value, format) =
        (if word == 0 { [0.0; 4] } else { [0.75, 0.0, 1.0, 1.0] }, texels.format());
    for mip in texels.mips.clone() {
        for layer in texels.layers.clone() {
            let one = Texels::new(&texels.texture, mip..mip + 1, layer..layer + 1);
            let clear = (format != wgpu::TextureFormat::Stencil8).then(|| value.map(f64::to_bits));
            let mut attachment = Attachment::new(one.view(None), clear);
            attachment.stencil =
                match (one.format().has_stencil_aspect(), format.has_stencil_aspect()) {
                    (_, true) => Stencil::Cleared(word & 0xFF),
                    (true, false) => Stencil::Loaded,
                    (false, false) => Stencil::Absent,
                };
            let (colors, depth) = match format.is_depth_stencil_format() {
                true => (Vec::new(), Some(attachment)),
                false => (vec![attachment], None),
            };
            begin(encoder, &Targets { colors, depth }, 1, None, None);
        }
    }
}

/// It never discards a target. wgpu would zero that again before its next use, which costs more than the store.
pub(super) fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    targets: &Targets<wgpu::TextureView>,
    views: u32,
    occlusion_query_set: Option<&wgpu::QuerySet>,
    label: Option<&str>,
) -> wgpu::RenderPass<'a> {
    fn operations<V>(clear: Option<V>) -> Operations<V> {
        Operations { load: clear.map_or(LoadOp::Load, LoadOp::Clear), store: StoreOp::Store }
    }
    let color = |bits: [u64; 4]| {
        let [r, g, b, a] = bits.map(f64::from_bits);
        wgpu::Color { r, g, b, a }
    };
    let colors: Vec<_> = (targets.colors.iter())
        .map(|it| {
            Some(wgpu::RenderPassColorAttachment {
                view: &it.target,
                depth_slice: None,
                resolve_target: it.resolve.as_ref(),
                ops: operations(it.clear.map(color)),
            })
        })
        .collect();
    let depth = targets.depth.as_ref().map(|it| {
        let (has_depth, writes) =
            (it.target.texture().format().has_depth_aspect(), it.stored != Stored::ReadOnly);
        let stencil = match it.stencil {
            Stencil::Absent => None,
            Stencil::Loaded => Some(None),
            Stencil::Cleared(value) => Some(Some(value)),
        };
        wgpu::RenderPassDepthStencilAttachment {
            view: &it.target,
            depth_ops: (has_depth && writes)
                .then(|| operations(it.clear.map(|bits| color(bits).r as f32))),
            stencil_ops: stencil.filter(|_| writes).map(operations),
        }
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label,
        color_attachments: &colors,
        depth_stencil_attachment: depth,
        occlusion_query_set,
        multiview_mask: view_mask(views),
        timestamp_writes: None,
    })
}
