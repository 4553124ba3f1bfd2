//! A copy of a lowered graph in program order, for showing to people.

use super::{Op, Resource};
use crate::Error;
use bevy_ecs::entity::Entity;
use heddle_graph::{Lane, Plan, StepHandle};

/// Resources are numbered in order of first use. Step *n* is the plan's step *n*.
pub(crate) struct Snapshot {
    pub passes: Vec<PassSnapshot>,
    pub resources: Vec<Resource>,
    pub steps: Vec<StepSnapshot>,
    pub plan: Plan,
}

/// One round of one pass.
pub(crate) struct PassSnapshot {
    pub entity: Entity,
    pub fault: Option<Error>,
    pub is_held: bool,
    pub is_culled: bool,
}

/// One step, with the indices of its pass, of its draws and of the passes that are fused into it.
pub(crate) struct StepSnapshot {
    pub handle: StepHandle,
    pub pass: usize,
    pub draws: Vec<usize>,
    pub fused: Vec<usize>,
    pub apart: Vec<Apart>,
    pub lane: Lane,
    pub op: Op,
}

/// Why a dispatch that writes a transient isn't fused into the step that reads it.
pub(crate) struct Apart {
    pub writer: Entity,
    /// A sentence, which ends in the name of `about` if there is one.
    pub why: String,
    pub about: Option<Entity>,
}
