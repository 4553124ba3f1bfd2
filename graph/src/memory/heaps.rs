//! Good-fit placement of buffers in blocks that grow as needed.
//!
//! wgpu tracks whole buffers: it refuses a pass that reads one region of a buffer and writes
//! another, and it serializes two writers. So two transients that it sees in the same wave, one
//! of them writable, *conflict* and get different blocks.

use super::tracked::{TrackedUse, TrackedUses};
use crate::regions::spans::{SpanId, Spans};
use crate::{Block, Sharing};

/// How many gaps a search looks at, so that conflicts can't make it quadratic.
const CANDIDATES: usize = 8;

pub(super) struct Heaps {
    pub spans: Spans,
    /// By block.
    seen: Vec<TrackedUses>,
    newest: Option<u32>,
    max_block_bytes: u64,
}

impl Heaps {
    pub fn new(max_block_bytes: u64) -> Self {
        Heaps { spans: Spans::default(), seen: Vec::new(), newest: None, max_block_bytes }
    }

    pub fn reserve(
        &mut self,
        blocks: &mut Vec<Block>,
        bytes: u64,
        now: u32,
        uses: &[TrackedUse],
    ) -> SpanId {
        let allowed =
            |span: &SpanId| !self.seen[self.spans[*span].block as usize].conflicts_with(uses);
        let holds = |span: &SpanId| self.spans[*span].bytes >= bytes;
        let nearest = self.spans.at_least(bytes).take(CANDIDATES).filter(holds).find(allowed);
        // Those may all have been in the bin of this size, and a little too small.
        let gap = nearest.or_else(|| {
            self.spans.at_least(bytes + bytes / 16 + 1).take(1).filter(holds).find(allowed)
        });

        let gap = gap.unwrap_or_else(|| {
            let (block, spare) = self.growable(bytes, uses).unwrap_or_else(|| {
                let block = super::add_block(blocks, Block { bytes: 0, shape: Sharing::Buffer });
                self.seen.resize_with(blocks.len(), TrackedUses::default);
                (*self.newest.insert(block), 0)
            });
            blocks[block as usize].bytes += bytes.saturating_sub(spare);
            self.spans.grow(block, bytes.saturating_sub(spare))
        });
        self.seen[self.spans[gap].block as usize].add(now, uses);
        self.spans.cut(gap, bytes)
    }

    /// The block that needs the least growth, and how many bytes are free at its end.
    fn growable(&self, bytes: u64, uses: &[TrackedUse]) -> Option<(u32, u64)> {
        let ends =
            self.spans.at_most(bytes).take(CANDIDATES).filter(|&gap| self.spans[gap].ends_block());
        ends.chain(self.newest.map(|block| self.spans.last_of(block))).find_map(|end| {
            let end = &self.spans[end];
            let spare = if end.is_free() { end.bytes } else { 0 };
            let fits = end.offset + end.bytes - spare + bytes <= self.max_block_bytes;
            (fits && !self.seen[end.block as usize].conflicts_with(uses))
                .then_some((end.block, spare))
        })
    }
}
