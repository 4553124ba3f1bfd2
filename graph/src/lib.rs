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
mod budget;
mod check;
mod cull;
mod explain;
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
pub use explain::{Dependency, HazardKind, explain};
pub use frame::{Access, Effect, Frame, Lane, PassId, Resource, ResourceId, Shape};
pub use plan::{
    ALIGNMENT, Barrier, Block, Claim, Memory, Options, OverBudget, Placement, Plan, Wave,
};
pub use usage::{Usage, Usages};

/// What the default budget allows above the needs of the written order.
const DEFAULT_SLACK: u64 = 128 << 20;

/// Orders a frame's passes into waves, places its transients and finds its barriers.
///
/// # Errors
/// Only when [`Options::budget`] is set and no order that was tried fits it.
pub fn plan(frame: &Frame, options: &Options) -> Result<Plan, OverBudget> {
    puffin::profile_function!();
    let live = cull::unused(frame);
    let dependencies = hazards::find(frame, &live);

    let arrange = |slack: Option<u64>, search| {
        let schedule = match slack {
            Some(slack) => schedule::waves(frame, &dependencies, &live, slack),
            None => schedule::as_written(frame, &live),
        };
        let lifetimes = ledger::lifetimes(frame, schedule.times());
        let memory = pack::transients(frame, &schedule, &lifetimes, options, search);
        let barriers = barriers::between(frame, &schedule);
        let (order, waves) = schedule.into_waves(barriers);
        Plan { order, waves, memory }
    };
    match options.budget {
        None => Ok(arrange(
            options.reorder.then_some(DEFAULT_SLACK),
            options.search.map(packing::Effort::Time),
        )),
        Some(budget) => budget::fit(budget, ledger::written_peak(frame, &live), options, arrange),
    }
}
