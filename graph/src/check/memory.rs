//! Checks where the transients were put, against lifetimes worked out afresh.

use super::Violation;
use super::cells::Cells;
use super::timeline::{Moment, Timeline};
use crate::{ALIGNMENT, Access, Frame, Lane, Memory, ResourceId, Shape, Usage};
use std::ops::Range;

/// A transient that a live pass touches.
struct Tenant {
    id: ResourceId,
    block: usize,
    bytes: Range<u64>,
    /// The first and the last access of each usage, sorted by wave.
    moments: Vec<Moment>,
}

pub(super) fn check(frame: &Frame, memory: &Memory, timeline: &Timeline) -> Result<(), Violation> {
    let mut tenants = tenants(frame, memory, timeline)?;
    tenants.sort_by_key(|tenant| tenant.moments[0].wave);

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
    check_tracked_passes(frame, memory, timeline)
}

fn tenants(frame: &Frame, memory: &Memory, timeline: &Timeline) -> Result<Vec<Tenant>, Violation> {
    let mut moments = vec![Vec::new(); frame.resources().len()];
    for pass in frame.passes() {
        let Some(wave) = timeline.wave(pass) else { continue };
        for access in frame.accesses(pass) {
            moments[access.resource.index()].push(Moment { wave, usage: access.usage });
        }
    }

    let mut tenants = Vec::new();
    for (id, all) in (0..).map(ResourceId).zip(moments) {
        let resource = frame.resource(id);
        if !resource.transient || all.is_empty() {
            continue;
        }
        let at = memory.placements[id.index()].as_ref().ok_or(Violation::Misplaced(id))?;
        let bytes = at.offset..at.offset + resource.bytes;
        let fits = memory.blocks.get(at.block as usize).is_some_and(|block| {
            let aligned =
                at.offset == 0 || block.shape == Shape::Buffer && at.offset % ALIGNMENT == 0;
            aligned && block.shape == resource.shape && bytes.end <= block.bytes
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
        tenants.push(Tenant { id, block: at.block as usize, bytes, moments });
    }
    Ok(tenants)
}

fn check_handover(earlier: &Tenant, later: &Tenant, timeline: &Timeline) -> Result<(), Violation> {
    if earlier.moments.iter().any(|moment| moment.wave >= later.moments[0].wave) {
        return Err(Violation::Overlap(earlier.id, later.id));
    }
    let is_ordered = |&then: &Moment| later.moments.iter().all(|&now| timeline.orders(then, now));
    if !earlier.moments.iter().all(is_ordered) {
        return Err(Violation::UnorderedReuse { earlier: earlier.id, later: later.id });
    }
    Ok(())
}

fn check_tracked_passes(
    frame: &Frame,
    memory: &Memory,
    timeline: &Timeline,
) -> Result<(), Violation> {
    let block = |access: &Access| Some(memory.placements[access.resource.index()].as_ref()?.block);
    let clash = |written: &Access, other: &Access| {
        matches!(written.usage, Usage::ShaderWrite | Usage::CopyTarget)
            && (other.usage != written.usage && other.resource != written.resource)
            && block(written).is_some_and(|shared| block(other) == Some(shared))
    };
    let refused = frame.passes().find(|&pass| {
        let accesses = frame.accesses(pass);
        frame.lane(pass) == Lane::Tracked
            && timeline.wave(pass).is_some()
            && accesses.iter().any(|written| accesses.iter().any(|other| clash(written, other)))
    });
    refused.map_or(Ok(()), |pass| Err(Violation::BlockConflict(pass)))
}
