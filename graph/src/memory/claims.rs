//! Decides when each placed texture takes over its memory.
//!
//! A claim is a raw command, so one between two tracked waves costs two command buffers. A texture
//! that starts in a tracked wave therefore joins the last claim, if its memory was already free then.

use crate::buckets::Buckets;
use crate::{Claim, Lane, Memory, Placement, ResourceId, Sharing, Workload};
use std::collections::BTreeMap;

pub(super) fn find(workload: &Workload, lanes: &[Lane], memory: &Memory) -> Vec<Claim> {
    let placed = (0..)
        .map(ResourceId)
        .zip(&memory.placements)
        .filter_map(|(id, at)| Some((id, at.as_ref()?)));
    let beside_textures = placed
        .filter(|(_, at)| matches!(memory.blocks[at.block as usize].shape, Sharing::Placed { .. }));
    let textures =
        beside_textures.clone().filter(|(id, _)| workload.resource(*id).shape != Sharing::Buffer);
    let births =
        Buckets::new(lanes.len(), textures.map(|(id, at)| (*at.waves.start() as usize, (id, at))));
    let deaths =
        Buckets::new(lanes.len(), beside_textures.map(|(_, at)| (*at.waves.end() as usize, at)));

    let (mut claims, mut last_barrier, mut freed_since) = (Vec::new(), 0, Freed::default());
    for wave in 0..lanes.len() {
        let is_beside_raw = lanes[wave.saturating_sub(1)..=wave].contains(&Lane::Raw);
        if is_beside_raw || births.get(wave).iter().any(|(_, at)| freed_since.meets(at)) {
            (last_barrier, freed_since) = (wave as u32, Freed::default());
        }
        claims.extend(
            births.get(wave).iter().map(|&(resource, _)| Claim { wave: last_barrier, resource }),
        );
        freed_since.0.extend(
            deaths.get(wave).iter().map(|at| ((at.block, at.offset), at.offset + at.bytes)),
        );
    }
    claims
}

/// The ends of ranges, by block and start. They never overlap, since reuse empties the set.
#[derive(Default)]
struct Freed(BTreeMap<(u32, u64), u64>);

impl Freed {
    fn meets(&self, at: &Placement) -> bool {
        let mut below_its_end = self.0.range((at.block, 0)..(at.block, at.offset + at.bytes));
        below_its_end.next_back().is_some_and(|(_, &end)| end > at.offset)
    }
}
