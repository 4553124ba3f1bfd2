//! Records commands into secondary command buffers, and runs those from a wgpu encoder.

use super::fuse::Work;
use super::{Context, DescriptorSet, Vulkan, failed, lock};
use crate::Result;
use crate::gpu::*;
use crate::util::Shared;
use ash::vk;
use heddle_graph::{Usage, Usages};
use std::sync::Arc;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// More idle pools than this are destroyed rather than kept.
const MAX_IDLE_POOLS: usize = 1024;

/// A pool for each command buffer, so that any thread may record or recycle it without locks.
#[derive(Clone, Copy)]
pub(super) struct CommandPool {
    pub handle: vk::CommandPool,
    buffer: vk::CommandBuffer,
}

/// A secondary command buffer, which any number of frames may be running at once.
pub(crate) struct Recording {
    pool: CommandPool,
    _commands: Vec<Arc<[Command]>>,
    fused: Vec<DescriptorSet>,
    context: Arc<Context>,
}

impl Context {
    pub fn record(self: &Arc<Self>, commands: &Arc<[Command]>) -> Result<Recording> {
        self.record_work(vec![commands.clone()], commands.iter().map(Work::Plain))
    }

    /// Takes longer than [`record`](Self::record), and may compile pipelines, but replays faster.
    pub fn record_settled(self: &Arc<Self>, chunks: Vec<Arc<[Command]>>) -> Result<Recording> {
        self.record_work(chunks.clone(), self.fuse(chunks.iter().flat_map(|chunk| chunk.iter())))
    }

    /// `owners` own all that `work` touches.
    fn record_work<'a>(
        self: &Arc<Self>,
        owners: Vec<Arc<[Command]>>,
        work: impl IntoIterator<Item = Work<'a>>,
    ) -> Result<Recording> {
        let mut fused = Vec::new();
        let mut recording = self.record_with(owners, |recorder| {
            for work in work {
                match work {
                    Work::Plain(command) => recorder.command(command),
                    Work::Fused(set, groups) => {
                        recorder.dispatch(&set, &[], &Workgroups::Direct(groups));
                        fused.push(set);
                    }
                }
            }
        })?;
        recording.fused = fused;
        Ok(recording)
    }

    fn record_with(
        self: &Arc<Self>,
        owners: Vec<Arc<[Command]>>,
        work: impl FnOnce(&mut Recorder),
    ) -> Result<Recording> {
        puffin::profile_function!();
        let recording = Recording {
            pool: self.take_pool()?,
            _commands: owners,
            fused: Vec::new(),
            context: self.clone(),
        };
        let (device, buffer) = (&self.device, recording.pool.buffer);
        let failure = failed("record commands");
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inheritance);
        // SAFETY: this thread alone has the pool, and its last commands have finished.
        unsafe {
            device
                .reset_command_pool(recording.pool.handle, Default::default())
                .map_err(&failure)?;
            device.begin_command_buffer(buffer, &begin).map_err(&failure)?;
        }
        work(&mut Recorder {
            device,
            labels: self.labels.as_ref(),
            buffer,
            pipeline: vk::Pipeline::null(),
        });
        // SAFETY: it was begun above.
        unsafe { device.end_command_buffer(buffer) }.map_err(&failure)?;
        Ok(recording)
    }

    /// A command buffer with `work` between two full barriers. Whoever submits it must keep what it
    /// records or replays until it has finished, and hand over the textures just before it.
    pub fn run(&self, work: impl FnOnce(&mut Recorder)) -> Result<wgpu::CommandBuffer> {
        puffin::profile_function!();
        let work = |recorder: &mut Recorder| {
            // Lavapipe 22 skips a barrier that comes first, even while earlier draws are unfinished.
            // SAFETY: the buffer is being recorded, and every device allows a width of 1.
            unsafe { self.device.cmd_set_line_width(recorder.buffer, 1.0) };
            recorder.barrier(Scope::EVERYTHING, Scope::EVERYTHING, &[]);
            work(recorder);
            recorder.barrier(Scope::EVERYTHING, Scope::EVERYTHING, &[]);
        };
        let finished = guarded(&self.wgpu, || {
            let mut encoder = self.wgpu.create_command_encoder(&Default::default());
            // SAFETY: the encoder is new, gets no wgpu commands, and is left open for wgpu to end.
            let recorded = unsafe {
                encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                    work(&mut Recorder {
                        device: &self.device,
                        labels: self.labels.as_ref(),
                        buffer: hal?.raw_handle(),
                        pipeline: vk::Pipeline::null(),
                    });
                    Some(())
                })
            };
            recorded.map(|()| encoder.finish())
        });
        finished?.ok_or_else(|| device_lost("it gave no command buffer"))
    }

    fn take_pool(&self) -> Result<CommandPool> {
        if let Some(pool) = lock(&self.idle_pools).pop() {
            return Ok(pool);
        }
        let failure = failed("allocate a command buffer");
        // SAFETY: the family is that of wgpu's queue, and the pool is new.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
            let handle = self.device.create_command_pool(&info, None).map_err(&failure)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(handle)
                .level(vk::CommandBufferLevel::SECONDARY)
                .command_buffer_count(1);
            let buffers = (self.device.allocate_command_buffers(&info))
                .inspect_err(|_| self.device.destroy_command_pool(handle, None));
            Ok(CommandPool { handle, buffer: buffers.map_err(&failure)?[0] })
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let mut idle = lock(&self.context.idle_pools);
        if idle.len() < MAX_IDLE_POOLS {
            idle.push(self.pool);
        } else {
            // SAFETY: unfinished frames own their recordings, so this one has finished.
            unsafe { self.context.device.destroy_command_pool(self.pool.handle, None) };
        }
    }
}

/// One side of a barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    stages: vk::PipelineStageFlags,
    reads: vk::AccessFlags,
    writes: vk::AccessFlags,
}

impl Scope {
    pub const HOST: Scope = Scope {
        stages: vk::PipelineStageFlags::HOST,
        reads: vk::AccessFlags::HOST_READ,
        writes: vk::AccessFlags::empty(),
    };

    pub const EVERYTHING: Scope = Scope {
        stages: vk::PipelineStageFlags::ALL_COMMANDS,
        reads: vk::AccessFlags::MEMORY_READ,
        writes: vk::AccessFlags::MEMORY_WRITE,
    };

    /// Includes the compute stage always, since a barrier's stages may not be empty.
    pub fn of(usages: Usages) -> Scope {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let mut scope = Scope { stages: Stage::COMPUTE_SHADER, ..Scope::default() };
        for usage in usages.iter() {
            let none = Access::empty();
            let (stage, reads, writes) = match usage {
                Usage::Uniform => (Stage::COMPUTE_SHADER, Access::UNIFORM_READ, none),
                Usage::ShaderRead => (Stage::COMPUTE_SHADER, Access::SHADER_READ, none),
                Usage::ShaderWrite => {
                    (Stage::COMPUTE_SHADER, Access::SHADER_READ, Access::SHADER_WRITE)
                }
                Usage::Indirect => (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ, none),
                Usage::CopySource => (Stage::TRANSFER, Access::TRANSFER_READ, none),
                Usage::CopyTarget => (Stage::TRANSFER, none, Access::TRANSFER_WRITE),
                // Draws are on the far side of the full barrier at one end of the run.
                Usage::Vertex | Usage::Index | Usage::Attachment => continue,
            };
            scope = Scope {
                stages: scope.stages | stage,
                reads: scope.reads | reads,
                writes: scope.writes | writes,
            };
        }
        scope
    }
}

/// Holds a command buffer that is being recorded, on this thread alone.
pub(crate) struct Recorder<'a> {
    device: &'a ash::Device,
    pub(super) labels: Option<&'a ash::ext::debug_utils::Device>,
    pub(super) buffer: vk::CommandBuffer,
    pipeline: vk::Pipeline,
}

impl Recorder<'_> {
    pub fn record(&mut self, commands: &[Command]) {
        commands.iter().for_each(|command| self.command(command));
    }

    /// Only for the recorder that [`Context::run`] gives.
    pub fn replay(&mut self, recordings: &[&Recording]) {
        if recordings.is_empty() {
            return;
        }
        let buffers: smallvec::SmallVec<[_; 32]> =
            recordings.iter().map(|it| it.pool.buffer).collect();
        // SAFETY: this is a primary command buffer. Each recording is complete, and is allowed to
        // be pending in other frames at the same time.
        unsafe { self.device.cmd_execute_commands(self.buffer, &buffers) };
        // That leaves nothing bound.
        self.pipeline = vk::Pipeline::null();
    }

    fn command(&mut self, command: &Command) {
        match command {
            Command::Barrier(barrier) => {
                self.barrier(Scope::of(barrier.before), Scope::of(barrier.after), &[])
            }
            Command::Dispatch(descriptors, offsets, workgroups) => {
                let set = descriptors.raw.as_ref().expect("a raw wave has raw kernels");
                self.dispatch(set, offsets, workgroups);
            }
            Command::Transfer(transfer) => transfer.encode(self),
            Command::Claim(textures) => self.claim(textures),
            Command::Labelled(it) => self.labelled(&it.0, |recorder| recorder.command(&it.1)),
            Command::Stamp(page, index) => {
                // A frame writes a page's stamps in order.
                if *index == 0 {
                    page.raw().reset(self);
                }
                page.raw().write(self, *index);
            }
            Command::Resolve(page, count) => page.raw().resolve(self, *count, &page.ticks),
            Command::ToHost(sealed) => {
                for word in &sealed.0 {
                    self.try_fill(&Place::Buffer(word.clone()), 0);
                }
                self.barrier(Scope::of(Usage::CopyTarget.into()), Scope::HOST, &[]);
            }
            Command::Nothing => {}
            Command::NewPass
            | Command::Download(..)
            | Command::Render(_)
            | Command::Callback(_)
            | Command::Rest(_) => {
                unreachable!("these are only in tracked waves")
            }
        }
    }

    fn claim(&self, textures: &[Shared<GpuTexture>]) {
        let images = textures.iter().map(|texture| {
            vk::ImageMemoryBarrier::default()
                .src_access_mask(Scope::EVERYTHING.writes)
                .dst_access_mask(Scope::EVERYTHING.reads | Scope::EVERYTHING.writes)
                .old_layout(vk::ImageLayout::UNDEFINED)
                .new_layout(texture.resting_layout())
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(texture.image().handle)
                .subresource_range(Texels::whole(texture).subresources())
        });
        self.barrier(Scope::EVERYTHING, Scope::EVERYTHING, &images.collect::<Vec<_>>());
    }

    pub(super) fn barrier(&self, before: Scope, after: Scope, images: &[vk::ImageMemoryBarrier]) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(before.writes)
            .dst_access_mask(after.reads | after.writes);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: each access belongs to a stage of its scope, and wgpu's queue has them all.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.buffer,
                before.stages,
                after.stages,
                flags,
                &[memory],
                &[],
                images,
            );
        }
    }

    fn dispatch(&mut self, set: &DescriptorSet, words: &[u32], workgroups: &Workgroups) {
        const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let (device, buffer, pipeline) = (self.device, self.buffer, &set.pipeline);
        let (offsets, immediates) = words.split_at(pipeline.dynamic_offsets);
        // SAFETY: the set was written for this pipeline. Lowering checked direct counts against
        // the device's limit, and indirect ones come from the guard kernel.
        unsafe {
            if std::mem::replace(&mut self.pipeline, pipeline.handle) != pipeline.handle {
                device.cmd_bind_pipeline(buffer, COMPUTE, pipeline.handle);
            }
            if set.handle != vk::DescriptorSet::null() {
                device.cmd_bind_descriptor_sets(
                    buffer,
                    COMPUTE,
                    pipeline.layout,
                    0,
                    &[set.handle],
                    offsets,
                );
            }
            if !immediates.is_empty() {
                device.cmd_push_constants(
                    buffer,
                    pipeline.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    bytemuck::cast_slice(immediates),
                );
            }
            match workgroups {
                &Workgroups::Direct([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                Workgroups::Indirect(at) => {
                    device.cmd_dispatch_indirect(buffer, at.buffer.handle(), at.offset)
                }
            }
        }
    }
}

impl TransferEncoder for Recorder<'_> {
    fn copy_buffer(&mut self, from: &Slice, to: &Slice) {
        let region = vk::BufferCopy {
            src_offset: from.offset,
            dst_offset: to.offset,
            size: from.padded_bytes(),
        };
        // SAFETY: lowering checked that both ranges exist, are not empty and don't overlap.
        unsafe {
            self.device.cmd_copy_buffer(
                self.buffer,
                from.buffer.handle(),
                to.buffer.handle(),
                &[region],
            )
        };
    }

    fn copy_texture(&mut self, from: (&GpuTexture, Rows), to: (&GpuTexture, Rows)) {
        let (source, target) = (image_region(from.0, from.1), image_region(to.0, to.1));
        let region = vk::ImageCopy {
            src_subresource: source.image_subresource,
            src_offset: source.image_offset,
            dst_subresource: target.image_subresource,
            dst_offset: target.image_offset,
            extent: source.image_extent,
        };
        let (from, to) = (from.0.image().handle, to.0.image().handle);
        // SAFETY: lowering checked that the two agree in format and size, and don't overlap.
        unsafe { self.device.cmd_copy_image(self.buffer, from, GENERAL, to, GENERAL, &[region]) };
    }

    fn copy_rows(
        &mut self,
        buffer: &GpuBuffer,
        texture: &GpuTexture,
        rows: Rows,
        direction: Direction,
    ) {
        let (buffer, image, region) =
            (buffer.handle(), texture.image().handle, [image_region(texture, rows)]);
        // SAFETY: lowering checked that the buffer holds the rows, from a multiple of a texel.
        unsafe {
            match direction {
                Direction::ToTexture => self.device.cmd_copy_buffer_to_image(
                    self.buffer,
                    buffer,
                    image,
                    GENERAL,
                    &region,
                ),
                Direction::ToBuffer => self.device.cmd_copy_image_to_buffer(
                    self.buffer,
                    image,
                    GENERAL,
                    buffer,
                    &region,
                ),
            }
        }
    }

    fn try_fill(&mut self, target: &Place, word: u32) -> bool {
        match target {
            Place::Buffer(slice) => {
                // Some NVIDIA drivers skip part of a long fill that isn't aligned to 16 bytes.
                let end = slice.offset + slice.padded_bytes();
                let aligned = slice.offset.next_multiple_of(16).min(end);
                for part in [slice.offset..aligned, aligned..end]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                {
                    let (handle, bytes) = (slice.buffer.handle(), part.end - part.start);
                    // SAFETY: the part is whole words, within a range that lowering checked.
                    unsafe {
                        self.device.cmd_fill_buffer(self.buffer, handle, part.start, bytes, word)
                    };
                }
            }
            Place::Texture(_) if word != 0 => return false,
            Place::Texture(texels) => {
                let (image, zero) = (texels.texture.image().handle, vk::ClearColorValue::default());
                // SAFETY: raw transfers have only uncompressed colour images, and the range exists.
                unsafe {
                    self.device.cmd_clear_color_image(
                        self.buffer,
                        image,
                        GENERAL,
                        &zero,
                        &[texels.subresources()],
                    )
                };
            }
        }
        true
    }
}

fn image_region(texture: &GpuTexture, rows: Rows) -> vk::BufferImageCopy {
    let along_z = (rows.origin.z, rows.extent.depth_or_array_layers);
    let ((z, depth), (base_array_layer, layer_count)) = match texture.shape.dimension {
        wgpu::TextureDimension::D3 => (along_z, (0, 1)),
        _ => ((0, 1), along_z),
    };
    vk::BufferImageCopy {
        buffer_offset: rows.offset,
        buffer_row_length: rows.row_bytes / texture.shape.texel_bytes(),
        buffer_image_height: rows.extent.height,
        image_subresource: vk::ImageSubresourceLayers {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            mip_level: rows.mip,
            base_array_layer,
            layer_count,
        },
        image_offset: vk::Offset3D {
            x: rows.origin.x as i32,
            y: rows.origin.y as i32,
            z: z as i32,
        },
        image_extent: vk::Extent3D { width: rows.extent.width, height: rows.extent.height, depth },
    }
}
