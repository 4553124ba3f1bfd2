//! A recorded frame, and what changes once it is submitted.

use super::{Instance, Renderer};
use crate::gpu::{Staged, guarded};
use crate::inspect::Subject;
use crate::scene::Runs;
use crate::{Outline, Report, Result};
use wgpu::CommandBuffer;

/// A frame that is recorded and ready to submit.
///
/// Dropping it cancels it: writes, reads and run-once passes stay pending, and history doesn't
/// advance.
#[must_use = "a frame does nothing until it is submitted"]
pub struct Frame<'a> {
    pub(super) renderer: &'a mut Renderer,
    pub(super) buffers: Vec<CommandBuffer>,
    pub(super) instance: Option<Instance>,
    pub(super) staged: Staged,
}

impl Frame<'_> {
    /// The number that this frame's events carry. It counts submitted frames, from 0.
    pub fn number(&self) -> u64 {
        self.renderer.frames()
    }

    /// What will run and what is held back.
    pub fn report(&self) -> Report {
        self.renderer.state(self.instance).map(|state| state.report.clone()).unwrap_or_default()
    }

    /// The plan, by name, for people to read.
    pub fn outline(&self) -> Outline {
        let renderer = &*self.renderer;
        let Some((Instance { graph, .. }, state)) =
            self.instance.zip(renderer.state(self.instance))
        else {
            return Outline::empty();
        };
        let table = state.program.timed.as_ref().map(|timed| &timed.table);
        let subject = Subject {
            graph,
            device: format!(
                "{}, {} executor",
                renderer.device().adapter_info().name,
                renderer.executor()
            ),
            scene: &renderer.scene,
            lowered: state.lowering.snapshot(),
            times: renderer.gpu_times(graph).filter(|times| Some(&times.table) == table),
        };
        subject.outline()
    }

    /// Submits the frame, and doesn't wait for it. Look at the report: a faulty pass is no error here.
    ///
    /// # Errors
    /// If wgpu refuses the submission, the frame counts as dropped.
    pub fn submit(self) -> Result<Report> {
        self.submit_between([], [])
    }

    /// Submits the frame between the host's own commands, all in one `Queue::submit`.
    ///
    /// # Errors
    /// If wgpu refuses any of the commands, none of them run and the frame counts as dropped. wgpu
    /// then loses track of the textures in them, so their contents can no longer be relied on.
    pub fn submit_between(
        self,
        before: impl IntoIterator<Item = CommandBuffer>,
        after: impl IntoIterator<Item = CommandBuffer>,
    ) -> Result<Report> {
        puffin::profile_function!();
        let report = self.report();
        let Frame { renderer, buffers, instance, staged } = self;
        let all: Vec<_> = before.into_iter().chain(buffers).chain(after).collect();
        let submitted = guarded(&renderer.gpu.device, || renderer.queue.submit(all));
        let submission =
            renderer.check_device_lost(submitted).inspect_err(|_| renderer.drop_refused())?;
        renderer.in_flight.push_back(submission);
        renderer.commit(instance, staged);
        Ok(report)
    }
}

impl Renderer {
    fn commit(&mut self, instance: Option<Instance>, staged: Staged) {
        puffin::profile_function!();
        self.store.commit(staged, &self.queue);
        self.frames += 1;
        let Some(state) = instance.and_then(|instance| self.instances.get(&instance)) else {
            return;
        };
        state
            .lowering
            .advancing_history()
            .for_each(|resource| self.store.advance_history(resource));
        // Checks made before a resource's first swap hold on to one of its objects.
        for resource in self.store.trade(state.lowering.moves()) {
            self.scene.touch(resource);
        }
        for &entity in &state.once {
            self.scene.switch(entity, Runs::NoMore, |node| &mut node.runs);
            self.scene.touch(entity);
            self.scene
                .get(entity)
                .into_iter()
                .for_each(|node| self.store.release(entity, &node.definition));
        }
    }
}
