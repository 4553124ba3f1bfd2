//! Places transients in memory. What one wave frees is reused only from the next wave on, so
//! always across a barrier.

mod claims;
mod heaps;
mod shared;
mod sweep;
mod tracked;

use crate::interval_packing::Effort;
use crate::{Block, Lane, Memory, Options, ResourceId, Sharing, Workload, schedule::Schedule};
use std::ops::RangeInclusive;

/// A sweep's result stands unless it wastes this much, or a search was asked for.
const WASTE_WORTH_REPACKING: u64 = 1 << 20;
/// Beyond this many transients, repacking would take as long as all the rest of planning.
const MAX_REPACKED: usize = 1000;
/// About a millisecond.
const DEFAULT_STEPS: u64 = 200_000;

pub(crate) fn transients(
    workload: &Workload,
    schedule: &Schedule,
    lifetimes: &[Option<RangeInclusive<u32>>],
    options: &Options,
    search: Option<Effort>,
) -> Memory {
    puffin::profile_function!();
    let tracked_uses = tracked::tracked_uses(workload, schedule);
    let live =
        (0..).map(ResourceId).zip(lifetimes).filter(|(id, _)| workload.resource(*id).transient);
    let live = live.filter_map(|(id, lifetime)| Some((id, lifetime.clone()?)));
    // wgpu orders the reuse of a buffer's memory only within one of its own buffers.
    let can_share = |id: ResourceId, first_wave: u32| match workload.resource(id).shape {
        Sharing::Placed { .. } => true,
        Sharing::Pooled { .. } => false,
        Sharing::Buffer => {
            schedule.lanes[first_wave as usize] == Lane::Raw
                && !tracked_uses.get(id.index()).iter().any(|it| it.exclusive)
        }
    };
    let sharing = || live.clone().filter(|(id, waves)| can_share(*id, *waves.start()));
    let together = || {
        let mut memory =
            sweep::place(workload, schedule, lifetimes, &tracked_uses, options, |id, first| {
                !can_share(id, first)
            });
        shared::place(
            workload,
            sharing().collect(),
            options,
            search.unwrap_or(Effort::Steps(DEFAULT_STEPS)),
            &mut memory,
        );
        memory.claims = claims::find(workload, &schedule.lanes, &memory);
        memory
    };
    if live.clone().any(|(id, _)| matches!(workload.resource(id).shape, Sharing::Placed { .. })) {
        return together();
    }
    let swept = sweep::place(workload, schedule, lifetimes, &tracked_uses, options, |_, _| true);
    let is_wasteful = || {
        swept.packed_bytes() >= WASTE_WORTH_REPACKING
            && sharing().nth(MAX_REPACKED).is_none()
            && swept.packed_bytes() - swept.lower_bound_bytes() >= WASTE_WORTH_REPACKING
    };
    if !options.alias || search.is_none() && !is_wasteful() || sharing().next().is_none() {
        return swept;
    }
    std::cmp::min_by_key(swept, together(), Memory::packed_bytes)
}

fn add_block(blocks: &mut Vec<Block>, block: Block) -> u32 {
    blocks.push(block);
    blocks.len() as u32 - 1
}
