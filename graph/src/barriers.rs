//! Puts one barrier between each pair of waves.
//!
//! A barrier covers all memory, so it needs only the usages on its two sides. That also orders
//! a transient after the last owners of its memory, with no need to know who they were.

use crate::{Barrier, Usage, Usages, Workload, schedule::Schedule};

/// The barrier in front of each wave.
pub(crate) fn between(
    workload: &Workload,
    schedule: &Schedule,
) -> impl Iterator<Item = Option<Barrier>> + use<> {
    puffin::profile_function!();
    let mut used = vec![Usages::default(); schedule.lanes.len()];
    for (pass, wave) in schedule.times() {
        used[wave as usize] |= workload.accesses(pass).iter().map(|access| access.usage).collect();
    }
    before_each(used.into_iter())
}

/// The same, given the usages of each wave.
pub(crate) fn before_each(
    used: impl Iterator<Item = Usages>,
) -> impl Iterator<Item = Option<Barrier>> {
    // For each usage, the earlier usages that no barrier has yet made it wait for.
    let mut unordered = [Usages::default(); Usage::ALL.len()];
    used.enumerate().map(move |(wave, after)| {
        let mut before = Usages::default();
        for usage in after.iter() {
            before |= std::mem::take(&mut unordered[usage as usize]);
        }
        unordered.iter_mut().for_each(|earlier| *earlier |= after);
        (wave > 0).then_some(Barrier { before, after })
    })
}
