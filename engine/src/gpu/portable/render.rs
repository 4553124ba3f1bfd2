//! Records render passes.

use super::pipeline::Handle;
use crate::gpu::{
    Attachment, Bound, Counts, DrawCommand, Geometry, Place, RenderCommand, Slice, Targets, Texels,
    TexelsView,
};
use crate::util::Shared;
use heddle_graph::Usage;
use wgpu::{LoadOp, Operations, StoreOp};

pub(super) fn record(encoder: &mut wgpu::CommandEncoder, command: &RenderCommand) {
    record_into(encoder, command, &command.targets);
}

/// For a driver that resolves only into a texture's first layer and mip level. Any other resolve goes
/// into a texture of its own, and is copied from there.
pub(super) fn record_with_copied_resolves(
    device: &wgpu::Device,
    encoder: &mut wgpu::CommandEncoder,
    command: &RenderCommand,
) {
    let (mut targets, mut copies) = (command.targets.clone(), Vec::new());
    let resolves = targets.colors.iter_mut().filter_map(|color| color.resolve.as_mut());
    for resolve in resolves.filter(|view| (view.mip, view.layer) != (0, 0)) {
        let target = resolve.wgpu.texture();
        let size = target.size().mip_level_size(resolve.mip, target.dimension());
        let scratch = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("resolve"),
            size: wgpu::Extent3d { depth_or_array_layers: 1, ..size },
            mip_level_count: 1,
            sample_count: 1,
            dimension: target.dimension(),
            format: target.format(),
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let view = TexelsView { wgpu: scratch.create_view(&Default::default()), mip: 0, layer: 0 };
        copies.push((scratch, std::mem::replace(resolve, Shared::new(view))));
    }
    record_into(encoder, command, &targets);
    for (scratch, view) in copies {
        let target = wgpu::TexelCopyTextureInfo {
            mip_level: view.mip,
            origin: wgpu::Origin3d { x: 0, y: 0, z: view.layer },
            ..view.wgpu.texture().as_image_copy()
        };
        encoder.copy_texture_to_texture(scratch.as_image_copy(), target, scratch.size());
    }
}

fn record_into(
    encoder: &mut wgpu::CommandEncoder,
    command: &RenderCommand,
    targets: &Targets<Shared<TexelsView>>,
) {
    let mut pass = begin(encoder, targets, command.label.as_deref());
    let mut last: Option<(&Handle, &Geometry<Slice>)> = None;
    for DrawCommand { descriptors, immediates, geometry, label } in &*command.draws {
        label.iter().for_each(|label| pass.push_debug_group(label));
        let bound = descriptors.tracked.as_ref().expect("draws go through wgpu");
        let (last_pipeline, last_geometry) = last.replace((&bound.pipeline, geometry)).unzip();
        if let Handle::Render(pipeline) = &bound.pipeline
            && last_pipeline != Some(&bound.pipeline)
        {
            pass.set_pipeline(pipeline);
        }
        for (index, group) in &bound.groups {
            pass.set_bind_group(*index, group, &[]);
        }
        if !immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(immediates));
        }
        if last_geometry.is_none_or(|last| last.viewport != geometry.viewport) {
            let [x, y, width, height] = geometry.viewport;
            pass.set_viewport(x as f32, y as f32, width as f32, height as f32, 0.0, 1.0);
            pass.set_scissor_rect(x, y, width, height);
        }
        if last_geometry.is_none_or(|last| last.vertices != geometry.vertices) {
            for (slot, vertices) in (0..).zip(&geometry.vertices) {
                pass.set_vertex_buffer(slot, vertices.wgpu());
            }
        }
        if let Some((indices, format)) = &geometry.indices
            && last_geometry.is_none_or(|last| last.indices != geometry.indices)
        {
            pass.set_index_buffer(indices.wgpu(), *format);
        }
        draw(&mut pass, geometry);
        label.iter().for_each(|_| pass.pop_debug_group());
    }
    // On GL, wgpu's resolve is cut by the last draw's scissor.
    if let Some(view) = targets.colors.iter().find_map(|color| color.resolve.as_ref()) {
        let size = view.wgpu.texture().size().mip_level_size(view.mip, wgpu::TextureDimension::D2);
        pass.set_scissor_rect(0, 0, size.width, size.height);
    }
}

/// Mesa 22's llvmpipe lets a later write overtake a fragment shader's reads of a storage buffer.
/// If wgpu takes the buffer to have been written, it puts a barrier before the next use.
pub(super) fn fence_storage_reads(encoder: &mut wgpu::CommandEncoder, command: &RenderCommand) {
    let descriptors = command.draws.iter().map(|draw| &draw.descriptors);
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

fn draw(pass: &mut wgpu::RenderPass, geometry: &Geometry<Slice>) {
    match (&geometry.counts, geometry.indices.is_some()) {
        (Counts::Direct { range, instances }, false) => pass.draw(range.clone(), instances.clone()),
        (Counts::Direct { range, instances }, true) => {
            pass.draw_indexed(range.clone(), 0, instances.clone())
        }
        (Counts::Indirect { arguments, draws }, false) => {
            pass.multi_draw_indirect(&arguments.buffer.wgpu, arguments.offset, *draws)
        }
        (Counts::Indirect { arguments, draws }, true) => {
            pass.multi_draw_indexed_indirect(&arguments.buffer.wgpu, arguments.offset, *draws)
        }
    }
}

/// Fills depth and multisampled textures, which no copy can write. No depth or sample can hold
/// every word, so any but zero gives a value that is easy to spot instead.
pub(super) fn fill(encoder: &mut wgpu::CommandEncoder, texels: &Texels, word: u32) {
    let value = if word == 0 { [0.0; 4] } else { [0.75, 0.0, 1.0, 1.0] };
    for mip in texels.mips.clone() {
        for layer in texels.layers.clone() {
            let one = Texels::new(&texels.texture, mip..mip + 1, layer..layer + 1);
            let attachment = Attachment {
                target: Shared::new(one.view(None)),
                clear: Some(value.map(f64::to_bits)),
                resolve: None,
            };
            let (colors, depth) = match texels.texture.shape.format.has_depth_aspect() {
                true => (Vec::new(), Some(attachment)),
                false => (vec![attachment], None),
            };
            begin(encoder, &Targets { colors, depth }, None);
        }
    }
}

// Targets are always stored: wgpu can't discard a texture that it didn't create. Depth is never
// attached read-only, since wgpu stores it even then, with no barrier for that.
fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    targets: &Targets<Shared<TexelsView>>,
    label: Option<&str>,
) -> wgpu::RenderPass<'a> {
    fn operations<V>(clear: Option<[u64; 4]>, value: impl Fn([f64; 4]) -> V) -> Operations<V> {
        let load =
            clear.map_or(LoadOp::Load, |bits| LoadOp::Clear(value(bits.map(f64::from_bits))));
        Operations { load, store: StoreOp::Store }
    }
    let colors: Vec<_> = (targets.colors.iter())
        .map(|color| {
            Some(wgpu::RenderPassColorAttachment {
                view: &color.target.wgpu,
                depth_slice: None,
                resolve_target: color.resolve.as_ref().map(|view| &view.wgpu),
                ops: operations(color.clear, |[r, g, b, a]| wgpu::Color { r, g, b, a }),
            })
        })
        .collect();
    let depth = targets.depth.as_ref().map(|depth| wgpu::RenderPassDepthStencilAttachment {
        view: &depth.target.wgpu,
        depth_ops: Some(operations(depth.clear, |[depth, ..]| depth as f32)),
        stencil_ops: None,
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label,
        color_attachments: &colors,
        depth_stencil_attachment: depth,
        ..Default::default()
    })
}
