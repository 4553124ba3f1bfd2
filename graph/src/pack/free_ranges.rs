//! The gaps in a set of blocks, by size and by position. Every operation is logarithmic.

use std::collections::{BTreeMap, BTreeSet};

/// Ordered by size first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Gap {
    pub bytes: u64,
    pub block: u32,
    pub offset: u64,
}

impl Gap {
    pub fn end(&self) -> u64 {
        self.offset + self.bytes
    }

    fn first_of_size(bytes: u64) -> Gap {
        Gap { bytes, block: 0, offset: 0 }
    }
}

#[derive(Default)]
pub(super) struct FreeRanges {
    by_size: BTreeSet<Gap>,
    /// Block and offset to size.
    by_position: BTreeMap<(u32, u64), u64>,
}

impl FreeRanges {
    /// The gaps that hold `bytes`, tightest first.
    pub fn holding(&self, bytes: u64) -> impl Iterator<Item = Gap> {
        self.by_size.range(Gap::first_of_size(bytes)..).copied()
    }

    /// The gaps too small for `bytes`, largest first.
    pub fn short_of(&self, bytes: u64) -> impl Iterator<Item = Gap> {
        self.by_size.range(..Gap::first_of_size(bytes)).rev().copied()
    }

    pub fn ending_at(&self, block: u32, end: u64) -> Option<Gap> {
        let (&(_, offset), &bytes) =
            self.by_position.range((block, 0)..(block, end)).next_back()?;
        Some(Gap { bytes, block, offset }).filter(|gap| gap.end() == end)
    }

    /// Uses up to `bytes` from the front of a gap.
    pub fn take(&mut self, gap: Gap, bytes: u64) {
        self.remove(gap);
        if gap.bytes > bytes {
            self.insert(Gap { bytes: gap.bytes - bytes, offset: gap.offset + bytes, ..gap });
        }
    }

    /// Adds a gap, joined to its free neighbours.
    pub fn release(&mut self, mut gap: Gap) {
        if let Some(&bytes) = self.by_position.get(&(gap.block, gap.end())) {
            self.remove(Gap { bytes, offset: gap.end(), ..gap });
            gap.bytes += bytes;
        }
        if let Some(before) = self.ending_at(gap.block, gap.offset) {
            self.remove(before);
            gap = Gap { bytes: before.bytes + gap.bytes, ..before };
        }
        self.insert(gap);
    }

    fn insert(&mut self, gap: Gap) {
        self.by_size.insert(gap);
        self.by_position.insert((gap.block, gap.offset), gap.bytes);
    }

    fn remove(&mut self, gap: Gap) {
        self.by_size.remove(&gap);
        self.by_position.remove(&(gap.block, gap.offset));
    }
}
