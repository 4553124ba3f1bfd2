//! Records raw render passes into a frame, and their chunks of draws into secondary command buffers.

use super::record::Recorder;
use super::{Context, Recording};
use crate::Result;
use crate::gpu::{Counts, DrawChunk, DrawCommand, DynamicState, RenderCommand, Slice};
use ash::{khr::draw_indirect_count::Device as DrawCount, vk};
use smallvec::SmallVec;
use std::sync::Arc;

impl Context {
    /// The chunk must own the recording. It names no framebuffer, so it suits any targets of the same formats.
    pub fn record_draws(self: &Arc<Self>, chunk: &DrawChunk) -> Result<Recording> {
        let set =
            chunk.draw(0).descriptors.raw.as_ref().expect("this executor's descriptors are raw");
        self.record_with(Vec::new(), &chunk.host_uses, set.pipeline.render_pass, |recorder| {
            recorder.draws(chunk)
        })
    }
}

impl Recorder<'_> {
    /// Only for the recorder that [`Context::run`] gives.
    pub(super) fn render(&mut self, command: &RenderCommand) {
        let (device, buffer) = (&self.context.device, self.buffer);
        let (pass, framebuffer) = command
            .raw
            .as_ref()
            .zip(command.framebuffer.raw.as_ref())
            .expect("this executor's render passes are raw");
        let queried = command.chunks.iter().filter_map(|it| Some((it, it.raw_queries.as_ref()?)));
        let recordings: Option<SmallVec<[_; 32]>> =
            command.chunks.iter().map(|it| it.recording.get()).collect();
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(pass.handle)
            .framebuffer(framebuffer.handle)
            .render_area(framebuffer.size.into())
            .clear_values(&pass.clears);
        let contents = match recordings {
            Some(_) => vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
            None => vk::SubpassContents::INLINE,
        };
        queried.clone().for_each(|(_, pool)| pool.reset(self));
        // SAFETY: this is a primary command buffer, outside any pass. The framebuffer is of this pass's
        // targets, which are at rest, and there is a clear value for each.
        unsafe { device.cmd_begin_render_pass(buffer, &info, contents) };
        match recordings {
            Some(recordings) => self.replay(&recordings),
            None => command.chunks.iter().for_each(|chunk| self.draws(chunk)),
        }
        // SAFETY: it was begun above.
        unsafe { device.cmd_end_render_pass(buffer) };
        for (chunk, pool) in queried {
            chunk.adjacent_results().fold(0, |first, results| {
                let end = first + results.len() as u32;
                pool.resolve(self, first..end, &results[0].buffer, results[0].offset);
                end
            });
        }
    }

    fn draws(&mut self, chunk: &DrawChunk) {
        let (pool, mut queries) = (chunk.raw_queries.as_ref().map(|it| it.handle), 0..);
        let mut last = None;
        for draw in chunk.draws() {
            let query = pool
                .filter(|_| draw.geometry.query.is_some())
                .and_then(|it| Some((it, queries.next()?)));
            self.labelled(draw.label.as_deref(), |recorder| {
                recorder.set_state(last, draw);
                recorder.draw(draw, query);
            });
            last = Some(draw);
        }
    }

    /// Sets what differs from the last draw.
    fn set_state(&mut self, last: Option<&DrawCommand>, draw: &DrawCommand) {
        let (device, buffer) = (&self.context.device, self.buffer);
        let DrawCommand { descriptors, words, geometry, .. } = draw;
        if last.is_none_or(|last| (&last.descriptors, &last.words) != (descriptors, words)) {
            let set = descriptors.raw.as_ref().expect("this executor's descriptors are raw");
            self.bind(vk::PipelineBindPoint::GRAPHICS, set, words);
        }
        let last = last.map(|last| &last.geometry);
        if last.is_none_or(|last| last.state != geometry.state) {
            self.set_dynamic_state(&geometry.state);
        }
        if last.is_none_or(|last| last.vertices != geometry.vertices)
            && !geometry.vertices.is_empty()
        {
            let (buffers, offsets): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
                geometry.vertices.iter().map(|it| (it.buffer.handle(), it.offset)).unzip();
            // SAFETY: lowering checked their number and usage, and that each offset is within its buffer.
            unsafe { device.cmd_bind_vertex_buffers(buffer, 0, &buffers, &offsets) };
        }
        if let Some((indices, format)) = &geometry.indices
            && last.is_none_or(|last| last.indices != geometry.indices)
        {
            let format = wgpu::hal::vulkan::conv::map_index_format(*format);
            // SAFETY: as above, and the offset is a multiple of an index.
            unsafe {
                device.cmd_bind_index_buffer(
                    buffer,
                    indices.buffer.handle(),
                    indices.offset,
                    format,
                )
            };
        }
    }

    fn set_dynamic_state(&self, state: &DynamicState) {
        let ([x, y, width, height], [min_depth, max_depth]) =
            (state.viewport.map(|it| it as f32), state.depth_range);
        // A negative height turns Vulkan's y axis into WebGPU's.
        let viewport =
            vk::Viewport { x, y: y + height, width, height: -height, min_depth, max_depth };
        let [x, y, width, height] = state.scissor;
        let scissor = vk::Rect2D {
            offset: vk::Offset2D { x: x as i32, y: y as i32 },
            extent: vk::Extent2D { width, height },
        };
        let (device, buffer, faces) =
            (&self.context.device, self.buffer, vk::StencilFaceFlags::FRONT_AND_BACK);
        // SAFETY: lowering checked that both rectangles are within the targets, and the depths within 0 to 1.
        // wgpu opens only devices that allow a negative height.
        unsafe {
            device.cmd_set_viewport(buffer, 0, &[viewport]);
            device.cmd_set_scissor(buffer, 0, &[scissor]);
            device.cmd_set_stencil_reference(buffer, faces, state.stencil_reference.unwrap_or(0));
            device.cmd_set_blend_constants(buffer, &state.blend_constant);
        }
    }

    fn draw(&self, draw: &DrawCommand, query: Option<(vk::QueryPool, u32)>) {
        let (device, buffer, is_indexed) =
            (&self.context.device, self.buffer, draw.geometry.indices.is_some());
        // SAFETY: all that the pipeline needs is bound, and the query was reset before the pass. Lowering
        // checked direct counts against the buffers. The device is robust, so a stray index reads no other buffer.
        unsafe {
            query.into_iter().for_each(|(pool, index)| {
                device.cmd_begin_query(buffer, pool, index, Default::default())
            });
            match &draw.geometry.counts {
                Counts::Direct { range, base_vertex, instances } => {
                    let [count, copies] = [range, instances].map(|it| it.end - it.start);
                    match is_indexed {
                        true => device.cmd_draw_indexed(
                            buffer,
                            count,
                            copies,
                            range.start,
                            *base_vertex,
                            instances.start,
                        ),
                        false => {
                            device.cmd_draw(buffer, count, copies, range.start, instances.start)
                        }
                    }
                }
                &Counts::Indirect { ref arguments, draws, is_counted } => {
                    self.draw_indirect(arguments, draws, is_indexed, is_counted)
                }
                &Counts::Meshes([x, y, z]) => self.meshes().cmd_draw_mesh_tasks(buffer, x, y, z),
                Counts::IndirectMeshes(counts) => self.meshes().cmd_draw_mesh_tasks_indirect(
                    buffer,
                    counts.buffer.handle(),
                    counts.offset,
                    1,
                    12,
                ),
            }
            query.into_iter().for_each(|(pool, index)| device.cmd_end_query(buffer, pool, index));
        }
    }

    fn meshes(&self) -> &ash::ext::mesh_shader::Device {
        self.context.meshes.as_ref().expect("lowering checked the feature")
    }

    fn draw_indirect(&self, arguments: &Slice, draws: u32, is_indexed: bool, is_counted: bool) {
        let (device, buffer, from) = (&self.context.device, self.buffer, arguments.buffer.handle());
        let (stride, most) = (if is_indexed { 20 } else { 16 }, self.context.max_indirect_draws);
        let (at, count) = (arguments.offset, arguments.offset + arguments.bytes - 4);
        // SAFETY: the arguments and the count come from the guard kernel. Lowering counts draws only on a
        // device with that feature, and no call has more draws than the device allows.
        unsafe {
            match self.context.draw_count.as_ref().filter(|_| is_counted) {
                Some(counted) => {
                    let draw = match is_indexed {
                        true => DrawCount::cmd_draw_indexed_indirect_count,
                        false => DrawCount::cmd_draw_indirect_count,
                    };
                    draw(counted, buffer, from, at, from, count, draws.min(most), stride)
                }
                None => {
                    for first in (0..draws).step_by(most as usize) {
                        let (at, draws) = (at + u64::from(first * stride), most.min(draws - first));
                        match is_indexed {
                            true => {
                                device.cmd_draw_indexed_indirect(buffer, from, at, draws, stride)
                            }
                            false => device.cmd_draw_indirect(buffer, from, at, draws, stride),
                        }
                    }
                }
            }
        }
    }
}
