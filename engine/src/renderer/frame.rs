//! A recorded frame.

use super::{Instance, Renderer};
use crate::gpu::Staged;
use crate::inspect::Subject;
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
        let Frame { renderer, buffers, instance, staged } = self;
        let mut submission = renderer.submission();
        let report = submission.push(instance, buffers, staged);
        submission.submit_between(before, after).map(|()| report)
    }
}
