//! Heddle's planner: accesses in, a [`Plan`] out. It knows nothing of GPUs or entities.
//!
//! [`plan`] plans a whole [`Workload`]. A [`LivePlan`] keeps a plan up to date as steps come and go.
//!
//! ```
//! use heddle_graph::*;
//!
//! let mut workload = Workload::default();
//! let scratch = workload.add_resource(Resource::buffer(1024).transient());
//! let result = workload.add_resource(Resource::buffer(1024));
//! workload.add_pass(Lane::Raw, [Access::new(scratch, 0..1024, Usage::CopyTarget, Effect::Overwrite)]);
//! workload.add_pass(Lane::Raw, [
//!     Access::new(scratch, 0..1024, Usage::ShaderRead, Effect::Read),
//!     Access::new(result, 0..1024, Usage::ShaderWrite, Effect::Write),
//! ]);
//!
//! let plan = plan(&workload, &Options::default()).unwrap();
//! assert_eq!(plan.waves.len(), 2);
//! assert_eq!(check(&workload, &plan), Ok(()));
//! ```

#![forbid(unsafe_code)]

mod barriers;
mod buckets;
mod budget;
mod check;
mod cull;
mod explain;
mod hazards;
pub mod interval_packing;
mod lifetimes;
mod live;
mod memory;
mod order;
mod plan;
pub mod regions;
mod schedule;
mod usage;
mod workload;

pub use check::{Violation, check};
pub use explain::{Dependency, HazardKind, explain};
pub use live::{Accesses, Draft, LivePlan, LiveWave, Repairs, Snapshot, Step, StepHandle, Time};
pub use order::{Order, Position};
pub use plan::{
    ALIGNMENT, Barrier, Block, Claim, Memory, Options, OverBudget, Placement, Plan, Wave,
};
pub use usage::{Usage, Usages};
pub use workload::{Access, Effect, Lane, Resource, ResourceId, Sharing, StepId, Workload};

/// What the default budget allows above the needs of the written order.
const DEFAULT_SLACK: u64 = 128 << 20;

/// Orders a frame's passes into waves, places its transients and finds its barriers.
///
/// # Errors
/// Only when [`Options::budget`] is set and no order that was tried fits it.
pub fn plan(workload: &Workload, options: &Options) -> Result<Plan, OverBudget> {
    puffin::profile_function!();
    let live = cull::unused(workload);
    let dependencies = hazards::find(workload, &live);

    let arrange = |slack: Option<u64>, search| {
        let schedule = match slack {
            Some(slack) => schedule::waves(workload, &dependencies, &live, slack),
            None => schedule::as_written(workload, &live),
        };
        let lifetimes = lifetimes::lifetimes(workload, schedule.times());
        let memory = memory::transients(workload, &schedule, &lifetimes, options, search);
        let barriers = barriers::between(workload, &schedule);
        let (order, waves) = schedule.into_waves(barriers);
        Plan { order, waves, memory }
    };
    match options.budget {
        None => Ok(arrange(
            options.reorder.then_some(DEFAULT_SLACK),
            options.search.map(interval_packing::Effort::Time),
        )),
        Some(budget) => {
            budget::fit(budget, lifetimes::written_peak(workload, &live), options, arrange)
        }
    }
}
