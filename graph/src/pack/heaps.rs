//! Best-fit placement of buffers in blocks that grow as needed.
//!
//! wgpu tracks whole buffers: it refuses a pass that reads one region of a buffer and writes
//! another, and it serializes two writers. So two transients that it sees in the same wave, one
//! of them writable, *conflict* and get different blocks.

use super::free_ranges::{FreeRanges, Gap};
use crate::{Block, Placement, ResourceId, Shape};
use rustc_hash::FxHashMap;

/// How many gaps a search looks at, so that conflicts can't make it quadratic.
const CANDIDATES: usize = 8;

pub(super) struct TrackedUse {
    pub resource: ResourceId,
    pub wave: u32,
    pub exclusive: bool,
}

pub(super) struct Heaps {
    free: FreeRanges,
    /// For each block and wave in which wgpu sees it, whether a use is exclusive.
    seen: FxHashMap<(u32, u32), bool>,
    newest: Option<u32>,
    max_block_bytes: u64,
}

impl Heaps {
    pub fn new(max_block_bytes: u64) -> Self {
        let (free, seen) = Default::default();
        Heaps { free, seen, newest: None, max_block_bytes }
    }

    /// Returns a block and an offset.
    pub fn reserve(
        &mut self,
        blocks: &mut Vec<Block>,
        bytes: u64,
        uses: &[TrackedUse],
    ) -> (u32, u64) {
        let gap = self.find(blocks, bytes, uses).unwrap_or_else(|| {
            let block = super::add_block(blocks, Block { bytes: 0, shape: Shape::Buffer });
            self.newest = Some(block);
            Gap { bytes: 0, block, offset: 0 }
        });
        self.free.take(gap, bytes);
        let block = &mut blocks[gap.block as usize];
        block.bytes = block.bytes.max(gap.offset + bytes);
        for used in uses {
            *self.seen.entry((gap.block, used.wave)).or_default() |= used.exclusive;
        }
        (gap.block, gap.offset)
    }

    pub fn release(&mut self, dead: &Placement) {
        self.free.release(Gap { bytes: dead.bytes, block: dead.block, offset: dead.offset });
    }

    /// The tightest gap, or else the one at a block's end that needs the least growth.
    fn find(&self, blocks: &[Block], bytes: u64, uses: &[TrackedUse]) -> Option<Gap> {
        let end_of = |block: u32| blocks[block as usize].bytes;
        let end_of_newest = self.newest.into_iter().map(|block| {
            let offset = end_of(block);
            self.free.ending_at(block, offset).unwrap_or(Gap { bytes: 0, block, offset })
        });
        let allowed = |gap: &Gap| !self.conflicts(gap.block, uses);
        self.free.holding(bytes).take(CANDIDATES).find(allowed).or_else(|| {
            (self.free.short_of(bytes).take(CANDIDATES))
                .filter(|gap| gap.end() == end_of(gap.block))
                .chain(end_of_newest)
                .filter(|gap| gap.offset + bytes <= self.max_block_bytes)
                .find(allowed)
        })
    }

    fn conflicts(&self, block: u32, uses: &[TrackedUse]) -> bool {
        uses.iter().any(|used| {
            self.seen.get(&(block, used.wave)).is_some_and(|&exclusive| exclusive || used.exclusive)
        })
    }
}
