//! One round of one pass in a lowered graph, and what its steps touch.

use super::{Lowered, Op, Region, Source, Step};
use crate::Error;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId, Usage};
use std::ops::Range;

/// A pass or a draw, as it stands in program order. One that is repeated has one for each round.
#[derive(Clone)]
pub(crate) struct Pass {
    pub entity: Entity,
    /// The passes that are held back with it: those of its group, or itself alone.
    pub scope: Range<usize>,
    /// Whether `scope` is final, whatever groups are around it.
    pub grouped: bool,
    pub steps: Range<usize>,
    /// That of a dispatch.
    pub shader: Option<Entity>,
    /// If it is at fault or waits, the inputs that stand for what it might have touched.
    pub stand_in: Range<usize>,
    pub writes: Writes,
    pub fault: Option<Error>,
    /// Whether it is held back or left out.
    pub held: bool,
    /// The index of the render pass that it is in.
    pub within: Option<u32>,
    pub is_done_by_renaming: bool,
    pub is_once: bool,
    pub is_optional: bool,
    /// Whether it can't do its work, since something that it binds is empty.
    pub is_skipped: bool,
    /// Whether it is a render pass with a draw that tests depth.
    pub tests_depth: bool,
    /// Whether its steps' accesses name every resource that shaped them.
    pub names_all_it_rests_on: bool,
}

impl Pass {
    pub fn is_pending(&self) -> bool {
        self.fault.as_ref().is_some_and(Error::is_pending)
    }

    pub fn new(entity: Entity, index: usize, within: Option<u32>) -> Self {
        Pass {
            entity,
            scope: index..index + 1,
            grouped: false,
            steps: 0..0,
            shader: None,
            stand_in: 0..0,
            writes: Writes::Known,
            fault: None,
            held: false,
            within,
            is_done_by_renaming: false,
            is_once: false,
            is_optional: false,
            is_skipped: false,
            tests_depth: false,
            names_all_it_rests_on: true,
        }
    }
}

/// These hold only until steps are dropped, renamed and gathered.
impl Lowered {
    pub fn steps_of(&self, pass: &Pass) -> &[Step] {
        &self.steps[pass.steps.clone()]
    }

    /// Visits the accesses of all of a pass's steps. A swap updates all of both of its resources.
    pub fn each_access(&self, pass: &Pass, mut visit: impl FnMut(&Region, Usage, Effect)) {
        for step in self.steps_of(pass) {
            step.op.each_access(&self.inputs, &mut visit);
        }
        for resource in self.swapped_by(pass).into_iter().flatten() {
            let subrange = self.resources[resource.index()].desc.whole();
            visit(&Region { resource, subrange }, Usage::CopyTarget, Effect::Update);
        }
    }

    /// Visits what a pass may write. For a draw, that includes the targets of its render pass.
    pub fn each_output(&self, pass: &Pass, mut visit: impl FnMut(ResourceId)) {
        for writer in [pass].into_iter().chain(pass.within.map(|it| &self.passes[it as usize])) {
            self.each_access(writer, |region, _, effect| {
                if effect.writes() {
                    visit(region.resource);
                }
            });
        }
    }

    /// Whether a resource is one of Heddle's that outlives the frame.
    pub fn is_lasting(&self, resource: ResourceId) -> bool {
        let source = &self.resources[resource.index()].source;
        matches!(source, Source::Fixed(_) | Source::Swapped | Source::History { .. })
    }

    /// Whether lowering made a resource for this pass alone.
    pub fn is_private(&self, resource: ResourceId, pass: &Pass) -> bool {
        self.resources[resource.index()].entity == pass.entity
    }

    pub fn swapped_by(&self, pass: &Pass) -> Option<[ResourceId; 2]> {
        match self.steps_of(pass) {
            [Step { op: Op::Swap(pair), .. }] => Some(*pair),
            _ => None,
        }
    }

    /// The depth target whose old contents a render pass's draws test against.
    pub fn tested_depth(&self, pass: &Pass) -> Option<&Region> {
        let [Step { op: Op::Render(render), .. }] = self.steps_of(pass) else { return None };
        let depth = render.targets.depth.as_ref();
        depth.filter(|it| pass.tests_depth && it.clear.is_none()).map(|it| &it.target)
    }
}

/// How much is known of what a pass writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writes {
    Known,
    /// Its shader hasn't been read, so every binding that could be written counts as written.
    Guessed,
    /// It isn't even known what it binds.
    Unknown,
}
