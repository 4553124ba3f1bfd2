//! Checks where the transients were put, against lifetimes worked out afresh.

use super::Violation;
use super::cells::Cells;
use super::timeline::{Moment, Timeline};
use crate::{ALIGNMENT, Access, Lane, Memory, ResourceId, Sharing, Usage, Workload};
use std::ops::Range;

/// A transient that a live pass touches.
struct Tenant {
    id: ResourceId,
    block: usize,
    bytes: Range<u64>,
    /// The first and the last access of each usage, sorted by wave.
    moments: Vec<Moment>,
    /// For a placed texture, the wave before which it takes its memory.
    claimed: Option<usize>,
}

impl Tenant {
    fn start(&self) -> usize {
        self.claimed.unwrap_or(self.moments[0].wave)
    }
}

pub(super) fn check(
    workload: &Workload,
    memory: &Memory,
    timeline: &Timeline,
) -> Result<(), Violation> {
    let mut tenants = tenants(workload, memory, timeline)?;
    tenants.sort_by_key(Tenant::start);

    let mut cuts = vec![Vec::new(); memory.blocks.len()];
    for tenant in &tenants {
        cuts[tenant.block].extend([tenant.bytes.start, tenant.bytes.end]);
    }
    let mut blocks: Vec<Cells<Option<&Tenant>>> = cuts.into_iter().map(Cells::new).collect();
    for tenant in &tenants {
        for cell in blocks[tenant.block].within(&tenant.bytes) {
            if let Some(previous) = cell.replace(tenant) {
                check_handover(previous, tenant, timeline)?;
            }
        }
    }
    check_tracked_passes(workload, memory, timeline)
}

fn tenants(
    workload: &Workload,
    memory: &Memory,
    timeline: &Timeline,
) -> Result<Vec<Tenant>, Violation> {
    let mut moments = vec![Vec::new(); workload.resources().len()];
    for pass in workload.passes() {
        let Some(wave) = timeline.wave(pass) else { continue };
        for access in workload.accesses(pass) {
            moments[access.resource.index()].push(Moment { wave, usage: access.usage });
        }
    }

    let mut claims = vec![Vec::new(); workload.resources().len()];
    memory.claims.iter().for_each(|claim| claims[claim.resource.index()].push(claim.wave as usize));
    let mut tenants = Vec::new();
    for (id, all) in (0..).map(ResourceId).zip(moments) {
        let resource = workload.resource(id);
        if !resource.transient || all.is_empty() {
            continue;
        }
        let at = memory.placements[id.index()].as_ref().ok_or(Violation::Misplaced(id))?;
        let bytes = at.offset..at.offset + resource.bytes;
        let fits = memory.blocks.get(at.block as usize).is_some_and(|block| {
            let suits = match (resource.shape, block.shape) {
                (Sharing::Buffer, Sharing::Buffer | Sharing::Placed { .. }) => {
                    at.offset % ALIGNMENT == 0
                }
                (Sharing::Placed { alignment }, Sharing::Placed { alignment: strictest }) => {
                    at.offset % alignment == 0 && alignment <= strictest
                }
                (own, blocks) => own == blocks && at.offset == 0,
            };
            suits && bytes.end <= block.bytes
        });
        if !fits {
            return Err(Violation::Misplaced(id));
        }
        let mut moments = Vec::new();
        for usage in Usage::ALL {
            let same = || all.iter().filter(|moment| moment.usage == usage);
            moments.extend(same().min_by_key(|moment| moment.wave).copied());
            moments.extend(same().max_by_key(|moment| moment.wave).copied());
        }
        moments.sort_by_key(|moment: &Moment| moment.wave);
        let claimed = match (resource.shape, &claims[id.index()][..]) {
            (Sharing::Placed { .. }, &[wave]) if wave <= moments[0].wave => Some(wave),
            (Sharing::Buffer | Sharing::Pooled { .. }, []) => None,
            _ => return Err(Violation::Unclaimed(id)),
        };
        tenants.push(Tenant { id, block: at.block as usize, bytes, moments, claimed });
    }
    Ok(tenants)
}

fn check_handover(earlier: &Tenant, later: &Tenant, timeline: &Timeline) -> Result<(), Violation> {
    if earlier.moments.iter().any(|moment| moment.wave >= later.start()) {
        return Err(Violation::Overlap(earlier.id, later.id));
    }
    let is_ordered = |&then: &Moment| later.moments.iter().all(|&now| timeline.orders(then, now));
    // wgpu places no barrier between a texture and a buffer that it doesn't know to share memory.
    let is_unseen = earlier.claimed.is_some() && timeline.lanes[later.start()] == Lane::Tracked;
    if later.claimed.is_none() && (is_unseen || !earlier.moments.iter().all(is_ordered)) {
        return Err(Violation::UnorderedReuse { earlier: earlier.id, later: later.id });
    }
    Ok(())
}

fn check_tracked_passes(
    workload: &Workload,
    memory: &Memory,
    timeline: &Timeline,
) -> Result<(), Violation> {
    let block = |access: &Access| {
        let is_buffer = workload.resource(access.resource).shape == Sharing::Buffer;
        Some(memory.placements[access.resource.index()].as_ref().filter(|_| is_buffer)?.block)
    };
    let clash = |written: &Access, other: &Access| {
        matches!(written.usage, Usage::ShaderWrite | Usage::CopyTarget)
            && (other.usage != written.usage && other.resource != written.resource)
            && block(written).is_some_and(|shared| block(other) == Some(shared))
    };
    let refused = workload.passes().find(|&pass| {
        let accesses = workload.accesses(pass);
        workload.lane(pass) == Lane::Tracked
            && timeline.wave(pass).is_some()
            && accesses.iter().any(|written| accesses.iter().any(|other| clash(written, other)))
    });
    refused.map_or(Ok(()), |pass| Err(Violation::BlockConflict(pass)))
}
