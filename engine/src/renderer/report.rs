//! Sums up a lowered graph and its plan.

use crate::{Error, Report, ir::Lowered};
use bevy_ecs::entity::EntityHashSet;
use heddle_graph::Plan;

impl Report {
    /// `stale` are the faults of shaders whose old versions run.
    pub(crate) fn new(lowered: &Lowered, plan: &Plan, stale: impl Iterator<Item = Error>) -> Self {
        // A repeated pass is listed once.
        let (mut faulty, mut held) = (EntityHashSet::new(), EntityHashSet::new());
        let passes = lowered.passes.iter();
        Report {
            faults: passes
                .clone()
                .filter_map(|pass| {
                    pass.fault.clone().filter(|it| !it.is_pending() && faulty.insert(pass.entity))
                })
                .chain(stale)
                .collect(),
            waiting: passes
                .clone()
                .filter(|pass| pass.is_pending())
                .map(|pass| pass.entity)
                .filter(|&pass| faulty.insert(pass))
                .collect(),
            held_back: passes
                .filter(|pass| pass.held)
                .map(|pass| pass.entity)
                .filter(|&pass| held.insert(pass))
                .collect(),
            passes: lowered.passes.len(),
            culled: lowered.culled(plan).count(),
            waves: plan.waves.len(),
            barriers: plan.waves.iter().filter(|wave| wave.barrier.is_some()).count(),
            transient_bytes: plan.memory.packed_bytes(),
            unaliased_bytes: plan.memory.unaliased_bytes(),
            lower_bound_bytes: plan.memory.lower_bound_bytes(),
        }
    }
}
