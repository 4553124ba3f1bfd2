//! Places transients by their whole lifetimes at once, which packs tighter than a sweep.

use super::add_block;
use crate::interval_packing::{self, Effort, Item};
use crate::{ALIGNMENT, Block, Memory, Options, Placement, ResourceId, Sharing, Workload};
use std::ops::RangeInclusive;

/// Adds blocks to `memory` for these transients, none of which conflict in wgpu's eyes.
pub(super) fn place(
    workload: &Workload,
    mut waiting: Vec<(ResourceId, RangeInclusive<u32>)>,
    options: &Options,
    effort: Effort,
    memory: &mut Memory,
) {
    while !waiting.is_empty() {
        let item = |(id, waves): &(ResourceId, RangeInclusive<u32>)| {
            let lifetime = if options.alias {
                (*waves.start()).into()..u64::from(*waves.end()) + 1
            } else {
                0..1
            };
            let resource = workload.resource(*id);
            let alignment =
                if let Sharing::Placed { alignment } = resource.shape { alignment } else { 1 };
            Item { lifetime, bytes: resource.footprint(), alignment: alignment.max(ALIGNMENT) }
        };
        let items: Vec<_> = waiting.iter().map(item).collect();
        let mut places = interval_packing::pack(&items, effort).offsets.into_iter().zip(&items);
        let index = add_block(&mut memory.blocks, Block { bytes: 0, shape: Sharing::Buffer });
        let block = &mut memory.blocks[index as usize];
        // What ends past the limit is packed again, into the next block.
        waiting.retain(|(id, waves)| {
            let Some((offset, &Item { bytes, .. })) = places.next() else { return true };
            if offset > 0 && offset + bytes > options.max_block_bytes {
                return true;
            }
            block.bytes = block.bytes.max(offset + bytes);
            block.shape = match (block.shape, workload.resource(*id).shape) {
                (Sharing::Placed { alignment: a }, Sharing::Placed { alignment: b }) => {
                    Sharing::Placed { alignment: a.max(b) }
                }
                (Sharing::Buffer, shape) | (shape, _) => shape,
            };
            memory.placements[id.index()] =
                Some(Placement { block: index, offset, bytes, waves: waves.clone() });
            false
        });
    }
}
