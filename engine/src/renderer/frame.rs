//! A recorded frame, and what changes once it is submitted.

use super::Renderer;
use crate::gpu::{Staged, guarded};
use crate::inspect::Subject;
use crate::scene::Runs;
use crate::{Outline, Report, Result};
use bevy_ecs::entity::Entity;
use wgpu::CommandBuffer;

/// A frame that is recorded and ready to submit.
///
/// Dropping it cancels it: writes, reads and run-once passes stay pending, and history doesn't
/// advance.
#[must_use = "a frame does nothing until it is submitted"]
pub struct Frame<'a> {
    pub(super) renderer: &'a mut Renderer,
    pub(super) buffers: Vec<CommandBuffer>,
    pub(super) graph: Option<Entity>,
    pub(super) staged: Staged,
}

impl Frame<'_> {
    /// The number that this frame's events carry. It counts submitted frames, from 0.
    pub fn number(&self) -> u64 {
        self.renderer.frames()
    }

    /// What will run and what is held back.
    pub fn report(&self) -> Report {
        let compiled = self.renderer.compiled(self.graph);
        compiled.map(|compiled| compiled.report.clone()).unwrap_or_default()
    }

    /// The plan, by name, for people to read.
    pub fn outline(&self) -> Outline {
        let (renderer, graph) = (&*self.renderer, self.graph);
        let Some((graph, compiled)) = graph.zip(renderer.compiled(graph)) else {
            return Outline::empty();
        };
        let table = compiled.program.timed.as_ref().map(|timed| &timed.table);
        let subject = Subject {
            graph,
            device: format!(
                "{}, {} executor",
                renderer.device().adapter_info().name,
                renderer.executor()
            ),
            scene: &renderer.scene,
            lowered: &compiled.lowered,
            plan: &compiled.plan,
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
        let Frame { renderer, buffers, graph, staged } = self;
        let all: Vec<_> = before.into_iter().chain(buffers).chain(after).collect();
        let submitted = guarded(&renderer.gpu.device, || renderer.queue.submit(all));
        let submission =
            renderer.check_device_lost(submitted).inspect_err(|_| renderer.drop_refused())?;
        renderer.in_flight.push_back(submission);
        renderer.commit(graph, staged);
        Ok(report)
    }
}

impl Renderer {
    fn commit(&mut self, graph: Option<Entity>, staged: Staged) {
        puffin::profile_function!();
        self.store.commit(staged, &self.queue);
        self.frames += 1;
        let Some(compiled) = graph.and_then(|graph| self.graphs.get(&graph)?.compiled.as_ref())
        else {
            return;
        };
        for &resource in compiled.written_history.iter().filter(|&&it| compiled.advances(it)) {
            self.store.advance_history(resource);
        }
        // Plans made before a resource's first swap hold on to one of its objects.
        for resource in self.store.trade(&compiled.lowered.moves) {
            self.scene.touch(resource);
        }
        for &entity in &compiled.once {
            self.scene.touch(entity);
            if let Some(node) = self.scene.get_mut(entity) {
                node.runs = Runs::NoMore;
                self.store.release(entity, &node.definition);
            }
        }
    }
}
