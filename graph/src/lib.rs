//! Heddle's planner: accesses in, a [`Plan`] out. It knows nothing of GPUs or entities.
//!
//! ```
//! use heddle_graph::*;
//!
//! let mut frame = Frame::default();
//! let scratch = frame.add_resource(Resource::buffer(1024).transient());
//! let result = frame.add_resource(Resource::buffer(1024));
//! frame.add_pass(Lane::Raw, [Access::new(scratch, 0..1024, Usage::CopyTarget, Effect::Overwrite)]);
//! frame.add_pass(Lane::Raw, [
//!     Access::new(scratch, 0..1024, Usage::ShaderRead, Effect::Read),
//!     Access::new(result, 0..1024, Usage::ShaderWrite, Effect::Write),
//! ]);
//!
//! let plan = plan(&frame, &Options::default()).unwrap();
//! assert_eq!(plan.waves.len(), 2);
//! assert_eq!(check(&frame, &plan), Ok(()));
//! ```

#![forbid(unsafe_code)]

mod barriers;
mod buckets;
mod check;
mod cull;
mod frame;
mod hazards;
mod ledger;
mod pack;
pub mod packing;
mod plan;
pub mod regions;
mod schedule;
mod usage;

pub use check::{Violation, check};
pub use frame::{Access, Effect, Frame, Lane, PassId, Resource, ResourceId, Shape};
pub use plan::{ALIGNMENT, Barrier, Block, Memory, Options, OverBudget, Placement, Plan, Wave};
pub use usage::{Usage, Usages};

/// What the default budget allows above the needs of the written order.
const DEFAULT_SLACK: u64 = 128 << 20;

/// Orders a frame's passes into waves, places its transients and finds its barriers.
///
/// # Errors
/// Only when [`Options::budget`] is set and no order that was tried fits it.
pub fn plan(frame: &Frame, options: &Options) -> Result<Plan, OverBudget> {
    puffin::profile_function!();
    let mut dependencies = hazards::find(frame, |_| true);
    let live = cull::unused(frame, &dependencies);
    if live.contains(&false) {
        // Two live passes may have been ordered only through a culled one.
        dependencies = hazards::find(frame, |pass| live[pass.index()]);
    }

    let arrange = |slack: Option<u64>| {
        let schedule = match slack {
            Some(slack) => schedule::waves(frame, &dependencies.graph, &live, slack),
            None => schedule::as_written(frame, &live),
        };
        let lifetimes = ledger::lifetimes(frame, schedule.times());
        let memory = pack::transients(frame, &schedule, &lifetimes, options);
        let barriers = barriers::between(frame, &schedule);
        let (order, waves) = schedule.into_waves(barriers);
        Plan { order, waves, memory }
    };
    match options.budget {
        None => Ok(arrange(options.reorder.then_some(DEFAULT_SLACK))),
        Some(budget) => {
            let slack = budget.saturating_sub(ledger::written_peak(frame, &live));
            let narrowing = [slack, slack / 2, slack / 8, 0].map(Some).into_iter();
            let attempts = narrowing.filter(|_| options.reorder).chain([None]);
            first_within(budget, attempts.map(arrange))
        }
    }
}

fn first_within(budget: u64, plans: impl Iterator<Item = Plan>) -> Result<Plan, OverBudget> {
    let mut refusal = OverBudget { budget, least: u64::MAX, live_at_peak: Vec::new() };
    for plan in plans {
        let bytes = plan.memory.packed_bytes();
        if bytes <= budget {
            return Ok(plan);
        }
        if bytes < refusal.least {
            refusal.least = bytes;
            refusal.live_at_peak = plan.memory.live_at_peak();
        }
    }
    Err(refusal)
}
