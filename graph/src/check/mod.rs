//! Proves a plan correct by replaying it. Shares no logic with the planner.

mod cells;
mod contents;
mod latest;
mod memory;
mod timeline;

use crate::{Plan, ResourceId, StepId, Workload};

/// A way in which a plan could give a result other than that of the written order.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Violation {
    #[error("{0:?} is scheduled twice, or in a wave of the wrong lane")]
    Misscheduled(StepId),
    #[error("{0:?} was culled, but its result is needed")]
    NeededPassCulled(StepId),
    #[error("no barrier orders {later:?} after {earlier:?} on {resource:?}")]
    Unordered { earlier: StepId, later: StepId, resource: ResourceId },
    #[error("{0:?} has no place, or one that is misaligned, too small or of the wrong shape")]
    Misplaced(ResourceId),
    #[error("{0:?} and {1:?} share memory while both are live")]
    Overlap(ResourceId, ResourceId),
    #[error("{later:?} takes the memory of {earlier:?} with no barrier between them")]
    UnorderedReuse { earlier: ResourceId, later: ResourceId },
    #[error("{0:?} is a placed texture, and isn't claimed exactly once before its first use")]
    Unclaimed(ResourceId),
    #[error("wgpu would refuse {0:?}, which uses one block in two conflicting ways")]
    BlockConflict(StepId),
}

/// Checks that every hazard is ordered, that nothing needed was culled, and that no two live
/// transients overlap.
///
/// # Errors
/// The first violation found.
pub fn check(workload: &Workload, plan: &Plan) -> Result<(), Violation> {
    puffin::profile_function!();
    let timeline = timeline::Timeline::new(workload, plan)?;
    contents::check(workload, &timeline)?;
    memory::check(workload, &plan.memory, &timeline)
}
