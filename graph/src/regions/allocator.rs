//! Aligned good-fit placement in blocks that come and go.

use super::spans::{SpanId, Spans};
use std::num::NonZeroU32;

/// How many near misses each release allows later searches to look at. This keeps their
/// amortized cost constant.
const LOOKS_PER_RELEASE: usize = 8;

/// A block of an [`Allocator`]. Ids are small, and those of removed blocks are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(NonZeroU32);

impl BlockId {
    /// For tables of the caller's own.
    pub fn index(self) -> usize {
        self.number() as usize
    }

    /// Counting from one keeps an `Option<Slot>` at 16 bytes.
    fn new(number: u32) -> Self {
        BlockId(NonZeroU32::MIN.saturating_add(number))
    }

    fn number(self) -> u32 {
        self.0.get() - 1
    }
}

/// A reserved range, until it is given to [`Allocator::release`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Where it starts in its block.
    pub offset: u64,
    /// The block that it is in.
    pub block: BlockId,
    span: SpanId,
}

/// Cuts blocks into ranges, in constant time. It deals only in offsets.
///
/// A request always succeeds if a free range exceeds its size and alignment together by a
/// sixteenth. Tighter fits, down to exact ones, are searched for when there is no such range. Each
/// release pays for eight steps of that search, so it gives up only among many near misses.
///
/// ```
/// let mut allocator = heddle_graph::regions::Allocator::default();
/// let block = allocator.add_block(1000);
/// let slot = allocator.reserve(1000, 8).unwrap();
/// assert_eq!(allocator.reserve(1, 1), None);
/// assert_eq!(allocator.release(slot), Some(block));
/// ```
#[derive(Default)]
pub struct Allocator {
    spans: Spans,
    blocks_named: u32,
    removed: Vec<BlockId>,
    spare_looks: usize,
}

impl Allocator {
    /// Adds an empty block.
    pub fn add_block(&mut self, bytes: u64) -> BlockId {
        let block = self.removed.pop().unwrap_or_else(|| {
            self.blocks_named += 1;
            BlockId::new(self.blocks_named - 1)
        });
        self.spans.grow(block.number(), bytes);
        block
    }

    /// Removes a block if it is empty, and says whether it did.
    pub fn remove_block(&mut self, block: BlockId) -> bool {
        let empty = self.is_empty(block);
        if empty {
            self.spans.remove(block.number());
            self.removed.push(block);
        }
        empty
    }

    /// Whether this block is present, with nothing reserved in it.
    pub fn is_empty(&self, block: BlockId) -> bool {
        self.spans.is_empty(block.number())
    }

    /// Reserves at least one byte, at a multiple of `alignment`. What it skips stays free.
    ///
    /// # Panics
    /// If `alignment` is not a power of two.
    #[inline]
    pub fn reserve(&mut self, bytes: u64, alignment: u64) -> Option<Slot> {
        assert!(alignment.is_power_of_two(), "alignment {alignment} is not a power of two");
        let bytes = bytes.max(1);
        let mut span = self.spans.nearest(bytes)?;
        if !self.spans[span].holds(bytes, alignment) {
            let roomy = self.spans.larger_than((bytes - 1).saturating_add(alignment - 1));
            span = roomy.or_else(|| self.search_near_misses(bytes, alignment))?;
        }
        let padding = self.spans[span].padding(alignment);
        if padding > 0 {
            span = self.spans.skip(span, padding);
        }
        Some(self.cut(span, bytes))
    }

    /// Reserves the front of an empty block that is large enough.
    pub(super) fn reserve_front(&mut self, block: BlockId, bytes: u64) -> Slot {
        self.cut(self.spans.last_of(block.number()), bytes)
    }

    /// Frees a slot and merges it with its free neighbours. Returns its block if that is now empty.
    ///
    /// # Panics
    /// If the slot is not reserved. A stale copy goes unnoticed once its place is reserved again.
    #[inline]
    pub fn release(&mut self, slot: Slot) -> Option<BlockId> {
        let span = &self.spans[slot.span];
        assert!(span.is_used() && span.offset == slot.offset, "the slot was already released");
        self.spare_looks = self.spare_looks.saturating_add(LOOKS_PER_RELEASE);
        let joined = self.spans.free(slot.span);
        self.spans[joined].fills_block().then_some(slot.block)
    }

    /// The exact size of the largest free range. It looks at every range of nearly that size.
    pub fn largest_free(&self) -> u64 {
        self.spans.largest()
    }

    #[inline]
    fn cut(&mut self, span: SpanId, bytes: u64) -> Slot {
        let (offset, block) = (self.spans[span].offset, BlockId::new(self.spans[span].block));
        Slot { offset, block, span: self.spans.cut(span, bytes) }
    }

    #[cold]
    fn search_near_misses(&mut self, bytes: u64, alignment: u64) -> Option<SpanId> {
        let looks = self.spare_looks.saturating_add(LOOKS_PER_RELEASE);
        self.spans.at_least(bytes).take(looks).find(|&span| {
            self.spare_looks = self.spare_looks.saturating_sub(1);
            self.spans[span].holds(bytes, alignment)
        })
    }
}
