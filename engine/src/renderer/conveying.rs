//! The steps of a [`Conveyor`](crate::Conveyor)'s frame.

use super::Renderer;
use crate::gpu::{Command, Gpu, Layout, Object, Place};
use crate::{HostObject, Portion, Report, Result, error::fault, scene::Watcher};
use bevy_ecs::entity::Entity;

/// A frame that a conveyor has submitted.
pub(crate) struct Submitted {
    pub frame: u64,
    pub index: wgpu::SubmissionIndex,
    pub report: Report,
}

impl Renderer {
    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Brings a graph up to date for a frame in which no pass may be held back.
    pub(crate) fn prepare_whole(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
    ) -> Result<()> {
        self.make_room()?;
        self.refresh(graph.into(), imports, super::Waits::ForShaders, true)?;
        self.state(Some(graph.into())).map_or(Ok(()), |state| self.check_whole(&state.report))
    }

    /// Refuses a frame in which some pass doesn't run.
    pub(super) fn check_whole(&self, report: &Report) -> Result<()> {
        if let Some(fault) = report.faults.first().filter(|_| !report.held_back.is_empty()) {
            return Err(fault.clone());
        }
        let Some(pass) = report.waiting.first() else { return Ok(()) };
        let error = fault!(WrongEntity, "it needs something that is still loading");
        Err(error.in_pass(*pass, self.scene.watch(*pass, Watcher::NOBODY)?))
    }

    /// Where a write of all of a portion goes.
    pub(crate) fn place_to_fill(&mut self, target: Portion) -> Result<Option<Place>> {
        let Some(place) = self.outside_place(target, None)? else { return Ok(None) };
        self.outside_place(target, Some(Layout::of(&place).packed_bytes() as usize))
    }

    /// Where a portion will be once the prepared frame's history has advanced and its swaps are made.
    pub(crate) fn place_after_frame(
        &mut self,
        graph: Entity,
        source: Portion,
    ) -> Result<Option<Place>> {
        let Some(mut place) = self.outside_place(source, None)? else { return Ok(None) };
        let resource = self.scene.locate(source.view, Watcher::NOBODY)?.node.entity;
        if let Some(lowering) = self.state(Some(graph.into())).map(|state| &state.lowering) {
            let owner =
                lowering.moves().find(|&[to, _]| to == resource).map_or(resource, |[_, from]| from);
            let object =
                self.store.copy_of(owner, lowering.advancing_history().any(|it| it == owner));
            match (&mut place, object.clone()) {
                (Place::Buffer(slice), Object::Buffer(buffer)) => slice.buffer = buffer,
                (Place::Texture(texels), Object::Texture(texture)) => texels.texture = texture,
                _ => unreachable!("only resources of one form are swapped"),
            }
        }
        Ok(Some(place))
    }

    /// Submits the prepared frame with commands around its passes.
    pub(crate) fn submit_around(
        &mut self,
        graph: Entity,
        first: Vec<Command>,
        mut last: Vec<Command>,
        done: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<Submitted> {
        // Even an empty frame needs a command buffer, to call `done`.
        last.push(Command::Nothing);
        let done = self.gpu.verdicts.after(done);
        self.store.transfers.carried = [first, last];
        let submitted = self.encode(Some(graph.into())).and_then(|frame| {
            frame.buffers.last().expect("`last` is in one").on_submitted_work_done(|| done(Ok(())));
            Ok((frame.number(), frame.submit()?))
        });
        self.store.transfers.carried = Default::default();
        let (frame, report) = submitted?;
        let index = self.in_flight.back().expect("it was just submitted").clone();
        Ok(Submitted { frame, index, report })
    }
}
