//! Records a chunk of draws through wgpu: one by one at first, and as render bundles if it comes again.

use super::pipeline::Handle;
use crate::gpu::{Counts, DrawChunk, DrawCommand, DynamicState, Stored, Targets, Texels};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use wgpu::util::RenderEncoder;

/// Fewer draws than this gain nothing from a bundle.
const MIN_BUNDLE_DRAWS: usize = 8;

/// A chunk's draws in stretches. A bundle can't set dynamic state, so each stretch with one has a single such state.
pub(in crate::gpu) struct Bundles(Vec<(Range<usize>, Option<wgpu::RenderBundle>)>);

/// `queries` counts the render pass's occlusion queries so far.
pub(super) fn record_chunk<'a>(
    device: &wgpu::Device,
    pass: &mut wgpu::RenderPass<'a>,
    targets: &Targets<Texels>,
    chunk: &'a DrawChunk,
    queries: &mut u32,
) {
    if !chunk.has_run.swap(true, Relaxed) {
        return record_draws(pass, chunk.draws(), queries);
    }
    for (range, bundle) in &chunk.bundles.get_or_init(|| Bundles::new(device, targets, chunk)).0 {
        match bundle {
            Some(bundle) => {
                set_state(pass, None, &chunk.draw(range.start).geometry.state);
                pass.execute_bundles([bundle]);
            }
            None => record_draws(pass, range.clone().map(|it| chunk.draw(it)), queries),
        }
    }
}

impl Bundles {
    fn new(device: &wgpu::Device, targets: &Targets<Texels>, chunk: &DrawChunk) -> Self {
        puffin::profile_function!();
        // wgpu 30 doesn't pass the stencil reference on to a pipeline that a bundle sets.
        let is_plain = |it: &DrawCommand| {
            it.label.is_none()
                && it.geometry.state.stencil_reference.is_none()
                && it.geometry.query.is_none()
                && matches!(it.geometry.counts, Counts::Direct { .. })
        };
        let are_alike = |a: &&DrawCommand, b: &&DrawCommand| {
            is_plain(a) && is_plain(b) && a.geometry.state == b.geometry.state
        };
        let (mut stretches, mut end) = (Vec::<(Range<usize>, _)>::new(), 0);
        for draws in Vec::from_iter(chunk.draws()).chunk_by(are_alike) {
            end += draws.len();
            let bundle = (draws.len() >= MIN_BUNDLE_DRAWS).then(|| bundle(device, targets, draws));
            match (stretches.last_mut(), bundle) {
                (Some((range, None)), None) => range.end = end,
                (_, bundle) => stretches.push((end - draws.len()..end, bundle)),
            }
        }
        Bundles(stretches)
    }
}

fn bundle(
    device: &wgpu::Device,
    targets: &Targets<Texels>,
    draws: &[&DrawCommand],
) -> wgpu::RenderBundle {
    let first = targets.textures().next().expect("a render pass has a target");
    let color_formats: Vec<_> = targets.colors.iter().map(|it| Some(it.target.format())).collect();
    let mut encoder = device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
        label: None,
        color_formats: &color_formats,
        depth_stencil: targets.depth.as_ref().map(|it| wgpu::RenderBundleDepthStencil {
            format: it.target.format(),
            // A render pass counts an aspect that its target lacks as read-only.
            depth_read_only: it.stored == Stored::ReadOnly
                || !it.target.format().has_depth_aspect(),
            stencil_read_only: it.stored == Stored::ReadOnly
                || !it.target.format().has_stencil_aspect(),
        }),
        sample_count: first.texture.shape.samples,
        multiview: crate::gpu::render::view_mask(first.layers.len() as u32),
    });
    let mut last = None;
    for draw in draws {
        bind(&mut encoder, last.replace(*draw), draw);
        draw_directly(&mut encoder, draw);
    }
    encoder.finish(&Default::default())
}

fn record_draws<'a>(
    pass: &mut wgpu::RenderPass<'a>,
    draws: impl Iterator<Item = &'a DrawCommand>,
    queries: &mut u32,
) {
    let mut last: Option<&DrawCommand> = None;
    for draw in draws {
        let geometry = &draw.geometry;
        draw.label.iter().for_each(|label| pass.push_debug_group(label));
        set_state(pass, last.map(|it| &it.geometry.state), &geometry.state);
        bind(pass, last.replace(draw), draw);
        if geometry.query.is_some() {
            pass.begin_occlusion_query(std::mem::replace(queries, *queries + 1));
        }
        match (&geometry.counts, geometry.indices.is_some()) {
            (Counts::Direct { .. }, _) => draw_directly(pass, draw),
            (&Counts::Meshes([x, y, z]), _) => pass.draw_mesh_tasks(x, y, z),
            (Counts::IndirectMeshes(counts), _) => {
                pass.draw_mesh_tasks_indirect(&counts.buffer.wgpu, counts.offset)
            }
            (&Counts::Indirect { ref arguments, draws, is_counted }, is_indexed) => {
                let (buffer, at) = (&arguments.buffer.wgpu, arguments.offset);
                let count = at + arguments.bytes - 4;
                match (is_indexed, is_counted) {
                    (false, false) => pass.multi_draw_indirect(buffer, at, draws),
                    (true, false) => pass.multi_draw_indexed_indirect(buffer, at, draws),
                    (false, true) => {
                        pass.multi_draw_indirect_count(buffer, at, buffer, count, draws)
                    }
                    (true, true) => {
                        pass.multi_draw_indexed_indirect_count(buffer, at, buffer, count, draws)
                    }
                }
            }
        }
        geometry.query.iter().for_each(|_| pass.end_occlusion_query());
        draw.label.iter().for_each(|_| pass.pop_debug_group());
    }
}

fn set_state(pass: &mut wgpu::RenderPass, last: Option<&DynamicState>, state: &DynamicState) {
    if last == Some(state) {
        return;
    }
    let ([x, y, width, height], [near, far]) =
        (state.viewport.map(|it| it as f32), state.depth_range);
    pass.set_viewport(x, y, width, height, near, far);
    let ([x, y, width, height], [r, g, b, a]) =
        (state.scissor, state.blend_constant.map(f64::from));
    pass.set_scissor_rect(x, y, width, height);
    state.stencil_reference.into_iter().for_each(|it| pass.set_stencil_reference(it));
    pass.set_blend_constant(wgpu::Color { r, g, b, a });
}

/// Sets what differs from the last draw.
fn bind<'a>(
    encoder: &mut impl RenderEncoder<'a>,
    last: Option<&DrawCommand>,
    draw: &'a DrawCommand,
) {
    let DrawCommand { descriptors, words, geometry, .. } = draw;
    let bound = descriptors.tracked.as_ref().expect("this executor's descriptors are wgpu's");
    if let Handle::Render(pipeline) = &bound.pipeline
        && last.is_none_or(|last| last.descriptors.pipeline != descriptors.pipeline)
    {
        encoder.set_pipeline(pipeline);
    }
    if last.is_none_or(|last| (&last.descriptors, &last.words) != (descriptors, words)) {
        let (offsets, immediates) =
            words.split_at(descriptors.pipeline.dynamic.count_ones() as usize);
        for (index, group) in &bound.groups {
            encoder.set_bind_group(*index, Some(group), if *index == 0 { offsets } else { &[] });
        }
        if !immediates.is_empty() {
            encoder.set_immediates(0, bytemuck::cast_slice(immediates));
        }
    }
    if last.is_none_or(|last| last.geometry.vertices != geometry.vertices) {
        (0..)
            .zip(&geometry.vertices)
            .for_each(|(slot, it)| encoder.set_vertex_buffer(slot, Some(it.wgpu())));
    }
    if let Some((indices, format)) = &geometry.indices
        && last.is_none_or(|last| last.geometry.indices != geometry.indices)
    {
        encoder.set_index_buffer(indices.wgpu(), *format);
    }
}

fn draw_directly<'a>(encoder: &mut impl RenderEncoder<'a>, draw: &DrawCommand) {
    let Counts::Direct { range, base_vertex, instances } = &draw.geometry.counts else { return };
    match draw.geometry.indices {
        Some(_) => encoder.draw_indexed(range.clone(), *base_vertex, instances.clone()),
        None => encoder.draw(range.clone(), instances.clone()),
    }
}
