//! Puts one barrier between each pair of waves.
//!
//! A barrier covers all memory, so it needs only the usages on its two sides. That also orders
//! a transient after the last owners of its memory, with no need to know who they were.

use crate::{Barrier, Frame, PassId, Usage, Usages, Wave};

pub(crate) fn between(frame: &Frame, order: &[PassId], waves: &mut [Wave]) {
    puffin::profile_function!();
    // For each usage, the earlier usages that no barrier has yet made it wait for.
    let mut unordered = [Usages::default(); Usage::ALL.len()];
    for (index, wave) in waves.iter_mut().enumerate() {
        let (mut before, mut after) = (Usages::default(), Usages::default());
        for access in order[wave.passes.clone()].iter().flat_map(|&pass| frame.accesses(pass)) {
            after |= access.usage.into();
        }
        for usage in after.iter() {
            before |= std::mem::take(&mut unordered[usage as usize]);
        }
        wave.barrier = (index > 0).then_some(Barrier { before, after });
        for earlier in &mut unordered {
            *earlier |= after;
        }
    }
}
