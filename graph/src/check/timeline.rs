//! When each pass runs, and which accesses the barriers order.

use super::Violation;
use crate::{Plan, StepId, Usage, Workload};

const USAGES: usize = Usage::ALL.len();

/// An access, as far as barriers care.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub wave: usize,
    pub usage: Usage,
}

pub(super) struct Timeline {
    wave_of: Vec<Option<usize>>,
    pub lanes: Vec<crate::Lane>,
    /// For each pair of usages, the waves whose barrier orders the second after the first.
    barriers: [[Vec<usize>; USAGES]; USAGES],
}

impl Timeline {
    pub fn new(workload: &Workload, plan: &Plan) -> Result<Self, Violation> {
        let wave_of = vec![None; workload.passes().len()];
        let mut timeline = Timeline {
            wave_of,
            lanes: plan.waves.iter().map(|wave| wave.lane).collect(),
            barriers: Default::default(),
        };
        for (index, wave) in plan.waves.iter().enumerate() {
            for &pass in plan.passes(wave) {
                let repeated = timeline.wave_of[pass.index()].replace(index).is_some();
                if repeated || workload.lane(pass) != wave.lane {
                    return Err(Violation::Misscheduled(pass));
                }
            }
            let Some(barrier) = wave.barrier else { continue };
            for before in barrier.before.iter() {
                for after in barrier.after.iter() {
                    timeline.barriers[before as usize][after as usize].push(index);
                }
            }
        }
        Ok(timeline)
    }

    pub fn wave(&self, pass: StepId) -> Option<usize> {
        self.wave_of[pass.index()]
    }

    pub fn orders(&self, earlier: Moment, later: Moment) -> bool {
        let waves = &self.barriers[earlier.usage as usize][later.usage as usize];
        let next = waves.get(waves.partition_point(|&wave| wave <= earlier.wave));
        next.is_some_and(|&wave| wave <= later.wave)
    }
}
