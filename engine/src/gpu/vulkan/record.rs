//! Records commands into secondary command buffers, and runs those from a wgpu encoder.

use super::barrier::Scope;
use super::batch::Recorded;
use super::{Context, DescriptorSet, Vulkan, failed, lock};
use crate::Result;
use crate::gpu::{failure::guarded, *};
use ash::vk::{self, ImageLayout};
use heddle_graph::Usage;
use smallvec::SmallVec;
use std::sync::Arc;

/// More idle pools than this are destroyed rather than kept.
const MAX_IDLE_POOLS: usize = 1024;

/// A pool for each command buffer, so that any thread may record or recycle it without locks.
#[derive(Clone, Copy)]
pub(super) struct CommandPool {
    pub handle: vk::CommandPool,
    pub buffer: vk::CommandBuffer,
}

/// A secondary command buffer, which any number of frames may be running at once.
pub(crate) struct Recording {
    pool: CommandPool,
    _commands: Vec<Arc<[Command]>>,
    batched: Vec<DescriptorSet>,
    context: Arc<Context>,
}

impl Context {
    /// None of the commands may be [inline](Command::is_inline), and `uses` must have all of theirs.
    pub(in crate::gpu) fn record(
        self: &Arc<Self>,
        commands: &Arc<[Command]>,
        uses: &HostUses,
    ) -> Result<Recording> {
        self.record_work(vec![commands.clone()], uses, commands.iter().map(Recorded::Plain))
    }

    /// Takes longer than [`record`](Self::record), and may compile pipelines, but replays faster.
    pub(in crate::gpu) fn record_settled(
        self: &Arc<Self>,
        chunks: Vec<Arc<[Command]>>,
        uses: &HostUses,
    ) -> Result<Recording> {
        self.record_work(
            chunks.clone(),
            uses,
            self.batch(chunks.iter().flat_map(|chunk| chunk.iter())),
        )
    }

    /// `owners` own all that `work` touches.
    fn record_work<'a>(
        self: &Arc<Self>,
        owners: Vec<Arc<[Command]>>,
        uses: &HostUses,
        work: impl IntoIterator<Item = Recorded<'a>>,
    ) -> Result<Recording> {
        let mut batched = Vec::new();
        let mut recording = self.record_with(owners, uses, vk::RenderPass::null(), |recorder| {
            for work in work {
                match work {
                    Recorded::Plain(command) => recorder.command(command),
                    Recorded::Batched(set, groups) => {
                        recorder.dispatch(&set, &[], &Workgroups::Direct(groups));
                        batched.push(set);
                    }
                }
            }
        })?;
        recording.batched = batched;
        Ok(recording)
    }

    /// With a render pass, it is for replaying inside any that is compatible with that.
    pub(super) fn record_with(
        self: &Arc<Self>,
        owners: Vec<Arc<[Command]>>,
        uses: &HostUses,
        render_pass: vk::RenderPass,
        work: impl FnOnce(&mut Recorder),
    ) -> Result<Recording> {
        puffin::profile_function!();
        let recording = Recording {
            pool: self.take_pool()?,
            _commands: owners,
            batched: Vec::new(),
            context: self.clone(),
        };
        let (device, buffer) = (&self.device, recording.pool.buffer);
        let failure = failed("record commands");
        let inheritance = vk::CommandBufferInheritanceInfo::default().render_pass(render_pass);
        let mut flags = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
        if render_pass != vk::RenderPass::null() {
            flags |= vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        }
        let begin =
            vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inheritance);
        // SAFETY: this thread alone has the pool, and its last commands have finished.
        unsafe {
            device
                .reset_command_pool(recording.pool.handle, Default::default())
                .map_err(&failure)?;
            device.begin_command_buffer(buffer, &begin).map_err(&failure)?;
        }
        let ended = self.pinned(uses, || {
            work(&mut Recorder::new(self, buffer, &[]));
            // SAFETY: it was begun above.
            unsafe { device.end_command_buffer(buffer) }
        });
        ended?.map_err(&failure).map(|()| recording)
    }

    /// A command buffer with `work` between two full barriers. Whoever submits it must keep what it
    /// records or replays until it has finished, and hand over all of `uses` just before it.
    pub(in crate::gpu) fn run(
        &self,
        uses: &HostUses,
        downloads: &[Slice],
        work: impl FnOnce(&mut Recorder),
    ) -> Result<wgpu::CommandBuffer> {
        puffin::profile_function!();
        let mut presentable = SmallVec::<[_; 2]>::new();
        for (HostUse { place, .. }, _) in uses.iter() {
            if let Place::Texture(Texels { texture, .. }) = place
                && place.host().is_some_and(|it| it.is_presentable)
                && !presentable.contains(&texture)
            {
                presentable.push(texture);
            }
        }
        let work = |recorder: &mut Recorder| {
            let [present, rest] = [ImageLayout::PRESENT_SRC_KHR, ImageLayout::GENERAL];
            // Lavapipe 22 skips a barrier that comes first, even while earlier draws are unfinished.
            // SAFETY: the buffer is being recorded, and every device allows a width of 1.
            unsafe { self.device.cmd_set_line_width(recorder.buffer, 1.0) };
            recorder.full_barrier(presentable.iter().map(|&it| (it, [present, rest])));
            work(recorder);
            recorder.full_barrier(presentable.iter().map(|&it| (it, [rest, present])));
        };
        guarded(&self.wgpu, || {
            let mut encoder = self.wgpu.create_command_encoder(&Default::default());
            // SAFETY: the encoder is new, gets no wgpu commands, and is left open for wgpu to end.
            let recorded = self.pinned(uses, || unsafe {
                encoder.as_hal_mut::<Vulkan, _, _>(|hal| {
                    hal.map(|hal| work(&mut Recorder::new(self, hal.raw_handle(), downloads)))
                })
            });
            recorded?
                .map(|()| encoder.finish())
                .ok_or_else(|| device_lost("it gave no command buffer"))
        })?
    }

    fn take_pool(&self) -> Result<CommandPool> {
        let idle = lock(&self.idle_pools).pop();
        idle.map_or_else(
            || self.create_pool(self.queue_family, vk::CommandBufferLevel::SECONDARY),
            Ok,
        )
    }

    pub(super) fn create_pool(
        &self,
        family: u32,
        level: vk::CommandBufferLevel,
    ) -> Result<CommandPool> {
        let failure = failed("allocate a command buffer");
        // SAFETY: the device has a queue of the family, and the pool is new.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let handle = self.device.create_command_pool(&info, None).map_err(&failure)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(handle)
                .level(level)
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

/// Holds a command buffer that is being recorded, on this thread alone.
pub(crate) struct Recorder<'a> {
    pub(super) context: &'a Context,
    pub(super) buffer: vk::CommandBuffer,
    /// The frame's staging memory for downloads, if this is a frame's own command buffer.
    downloads: &'a [Slice],
    /// The one that was bound last, at either bind point.
    pub(super) pipeline: vk::Pipeline,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        context: &'a Context,
        buffer: vk::CommandBuffer,
        downloads: &'a [Slice],
    ) -> Self {
        Recorder { context, buffer, downloads, pipeline: vk::Pipeline::null() }
    }

    pub fn record(&mut self, commands: &[Command]) {
        commands.iter().for_each(|command| self.command(command));
    }

    /// Only for the recorder that [`Context::run`] gives.
    pub fn replay(&mut self, recordings: &[&Recording]) {
        if recordings.is_empty() {
            return;
        }
        let buffers: SmallVec<[_; 32]> = recordings.iter().map(|it| it.pool.buffer).collect();
        // SAFETY: this is a primary command buffer. Each recording is complete, and is allowed to
        // be pending in other frames at the same time.
        unsafe { self.context.device.cmd_execute_commands(self.buffer, &buffers) };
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
            Command::Download(source, index) => {
                let (from, to) =
                    ((**source).clone(), Place::Buffer(self.downloads[*index].clone()));
                Transfer::Copy { from, to, pitch: Pitch::Aligned }.encode(self);
            }
            Command::Render(render) => {
                self.labelled(render.label.as_deref(), |it| it.render(render))
            }
            Command::Claim(textures) => self.full_barrier(
                textures.iter().map(|it| (it, [ImageLayout::UNDEFINED, it.resting_layout()])),
            ),
            Command::Labelled(it) => self.labelled(Some(&it.0), |recorder| recorder.command(&it.1)),
            Command::Stamp(page, index) => {
                // A frame writes a page's stamps in order.
                if *index == 0 {
                    page.raw().0.reset(self);
                }
                page.raw().write(self, *index);
            }
            Command::Resolve(page, count) => page.raw().0.resolve(self, 0..*count, &page.ticks, 0),
            Command::ToHost(sealed) => {
                for word in &sealed.0 {
                    self.try_fill(&Place::Buffer(word.clone()), 0);
                }
                self.barrier(Scope::of(Usage::CopyTarget.into()), Scope::HOST, &[]);
            }
            Command::Build(command) => self.build(command),
            Command::Nothing => {}
            Command::NewPass | Command::Callback(_) => {
                unreachable!("these are only in tracked waves")
            }
        }
    }

    fn dispatch(&mut self, set: &DescriptorSet, words: &[u32], workgroups: &Workgroups) {
        self.bind(vk::PipelineBindPoint::COMPUTE, set, words);
        let (device, buffer) = (&self.context.device, self.buffer);
        // SAFETY: lowering checked direct counts against the device's limit, and indirect ones come
        // from the guard kernel.
        unsafe {
            match workgroups {
                &Workgroups::Direct([x, y, z]) => device.cmd_dispatch(buffer, x, y, z),
                Workgroups::Indirect(at) => {
                    device.cmd_dispatch_indirect(buffer, at.buffer.handle(), at.offset)
                }
            }
        }
    }

    /// Binds a set and its pipeline. `words` are as in [`Offsets`].
    pub(super) fn bind(
        &mut self,
        point: vk::PipelineBindPoint,
        set: &DescriptorSet,
        words: &[u32],
    ) {
        let (device, buffer, pipeline) = (&self.context.device, self.buffer, &set.pipeline);
        let (offsets, immediates) = words.split_at(pipeline.dynamic_offsets);
        // SAFETY: the set was written for this pipeline, and the words were made for its layout.
        unsafe {
            if std::mem::replace(&mut self.pipeline, pipeline.handle) != pipeline.handle {
                device.cmd_bind_pipeline(buffer, point, pipeline.handle);
            }
            if set.handle != vk::DescriptorSet::null() {
                device.cmd_bind_descriptor_sets(
                    buffer,
                    point,
                    pipeline.layout,
                    0,
                    &[set.handle],
                    offsets,
                );
            }
            if !set.tables.is_empty() {
                device.cmd_bind_descriptor_sets(
                    buffer,
                    point,
                    pipeline.layout,
                    1,
                    &set.tables,
                    &[],
                );
            }
            if !immediates.is_empty() {
                let bytes = bytemuck::cast_slice(immediates);
                device.cmd_push_constants(buffer, pipeline.layout, pipeline.stages, 0, bytes);
            }
        }
    }
}
