//! Frames on their way to one `Queue::submit`, and what each changes for the next.

use super::{HostObject, Instance, Renderer, Waits};
use crate::gpu::Staged;
use crate::scene::Runs;
use crate::store::{Replaced, Sent};
use crate::{Report, Result};
use bevy_ecs::entity::{Entity, EntityHashSet};
use smallvec::SmallVec;
use wgpu::CommandBuffer;

/// Frames of several graphs or cameras that are submitted with one `Queue::submit`. That saves
/// time, because a submission costs more than a small frame does.
///
/// ```
/// # use heddle::*;
/// # let mut engine = Engine::headless()?;
/// # let [physics, particles] = [(); 2].map(|()| engine.spawn(Graph));
/// # let renderer = engine.renderer();
/// let mut submission = renderer.submission();
/// for graph in [physics, particles] {
///     let report = submission.record(graph, &[])?;
///     assert!(report.faults.is_empty());
/// }
/// submission.submit()?;
/// # Ok::<(), Error>(())
/// ```
///
/// Each frame sees the results of the frames that were added before it.
///
/// Dropping the submission cancels all of its frames, just as dropping a [`Frame`](crate::Frame)
/// cancels that one. Queued writes, queued reads and [`Once`](crate::Once) passes then stay
/// pending, and history doesn't advance.
///
/// Requests that a [`Stream`](crate::Stream) makes while the submission is being recorded wait for
/// the next submission.
#[must_use = "its frames do nothing until it is submitted"]
pub struct Submission<'a> {
    renderer: &'a mut Renderer,
    buffers: Vec<CommandBuffer>,
    frames: SmallVec<[Recorded; 1]>,
}

/// What a frame has changed in the renderer, so that it can be undone.
struct Recorded {
    instance: Option<Instance>,
    sent: Sent,
    history: SmallVec<[Replaced; 2]>,
    swaps: Vec<Replaced>,
    once: Vec<Entity>,
}

impl Renderer {
    /// Starts an empty [`Submission`].
    pub fn submission(&mut self) -> Submission<'_> {
        Submission { renderer: self, buffers: Vec::new(), frames: SmallVec::new() }
    }

    pub(super) fn set_runs(&mut self, entities: &[Entity], runs: Runs) {
        for &entity in entities {
            self.scene.switch(entity, runs, |node| &mut node.runs);
            self.scene.touch(entity);
        }
    }
}

impl Submission<'_> {
    /// Adds a frame, as [`Renderer::record`] would record it, and returns its report.
    ///
    /// # Errors
    /// As for [`Renderer::record`]. The frames that were added earlier stay in the submission.
    ///
    /// # Panics
    /// If a [`Callback`](crate::Callback) panics, on whichever thread, the panic reaches the
    /// caller and the frame is cancelled. The same is true of [`Renderer::record`].
    pub fn record(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<Report> {
        self.add(graph.into(), imports, Waits::Never)
    }

    /// Like [`record`](Self::record), but first waits for every shader that is compiling or reloading.
    ///
    /// # Errors
    /// As for `record`.
    pub fn record_when_ready(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<Report> {
        self.add(graph.into(), imports, Waits::ForShaders)
    }

    /// The number that the next frame's events will carry.
    pub fn next_number(&self) -> u64 {
        self.renderer.frames
    }

    /// The imports that its frames may write.
    pub fn imports_written(&self) -> EntityHashSet {
        let states = self.frames.iter().filter_map(|frame| self.renderer.state(frame.instance));
        states.flat_map(|state| state.lowering.imports(true)).collect()
    }

    /// Submits the frames, and doesn't wait for them.
    ///
    /// # Errors
    /// If wgpu refuses the submission. Its frames are then cancelled, as if it had been dropped.
    pub fn submit(self) -> Result<()> {
        self.submit_between([], [])
    }

    /// Submits your `before` commands, the frames, and your `after` commands, in that order and in
    /// one `Queue::submit`. Each part sees what the earlier parts wrote, and you place no
    /// barriers. Earlier calls to `Queue::write_buffer` and `Queue::write_texture` take effect
    /// before all three.
    ///
    /// # Errors
    /// As for [`Frame::submit_between`](crate::Frame::submit_between).
    pub fn submit_between(
        mut self,
        before: impl IntoIterator<Item = CommandBuffer>,
        after: impl IntoIterator<Item = CommandBuffer>,
    ) -> Result<()> {
        puffin::profile_function!();
        let all: Vec<_> = before.into_iter().chain(self.buffers.drain(..)).chain(after).collect();
        let submitted = self.renderer.gpu.guarded(|| self.renderer.queue.submit(all));
        let index = self.renderer.check_device_lost(submitted).inspect_err(|_| {
            self.cancel();
            self.renderer.drop_refused();
        })?;
        let Renderer { in_flight, store, scene, queue, .. } = &mut *self.renderer;
        in_flight.push_back(index);
        for Recorded { sent, once, .. } in self.frames.drain(..) {
            store.commit(sent, queue);
            let nodes = once.into_iter().filter_map(|entity| scene.get(entity));
            nodes.for_each(|node| store.release(node.entity, &node.definition));
        }
        Ok(())
    }

    fn add(
        &mut self,
        instance: Instance,
        imports: &[(Entity, HostObject)],
        waits: Waits,
    ) -> Result<Report> {
        puffin::profile_scope!("record");
        self.renderer.make_room()?;
        self.renderer.refresh(instance, imports, waits, self.frames.is_empty())?;
        let (buffers, staged) = self.renderer.command_buffers(Some(instance))?;
        Ok(self.push(Some(instance), buffers, staged))
    }

    /// Adds the frame that has just been recorded, and leaves the renderer as the next frame should find it.
    pub(super) fn push(
        &mut self,
        instance: Option<Instance>,
        buffers: Vec<CommandBuffer>,
        staged: Staged,
    ) -> Report {
        let Renderer { instances, store, scene, frames, .. } = &mut *self.renderer;
        let (history, swaps, once, mut report) = Default::default();
        let mut frame = Recorded { instance, sent: store.take_sent(staged), history, swaps, once };
        if let Some(state) = instance.and_then(|instance| instances.get(&instance)) {
            frame.history.extend(
                state.lowering.advancing_history().filter_map(|it| store.advance_history(it)),
            );
            (frame.swaps, frame.once, report) =
                (store.trade(state.lowering.moves()), state.once.clone(), state.report.clone());
        }
        // Checks made before a resource's first swap hold on to one of its objects.
        frame
            .swaps
            .iter()
            .filter(|it| store.note_swapped(it.resource))
            .for_each(|it| scene.touch(it.resource));
        *frames += 1;
        self.renderer.set_runs(&frame.once, Runs::NoMore);
        self.frames.push(frame);
        self.buffers.extend(buffers);
        report
    }

    fn cancel(&mut self) {
        let renderer = &mut *self.renderer;
        for Recorded { sent, history, swaps, once, .. } in self.frames.drain(..).rev() {
            renderer.set_runs(&once, Runs::Once);
            renderer.frames -= 1;
            renderer.store.restore(&swaps);
            renderer.store.restore(&history);
            renderer.store.put_back(sent);
        }
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
