//! The ranges of memory that nothing uses from one wave to another.
//!
//! Ranges with the same span of waves form a pool, in which neighbours merge. No two ranges meet in
//! both memory and time, so one that is taken needs no further check.

use super::Time;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// How many pools or ranges a search looks at.
const CANDIDATES: usize = 32;

/// What a block may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    /// Buffers that start in a raw wave, and that wgpu never sees written.
    Buffers,
    /// Those, and placed textures.
    Mixed,
    /// Other buffers. wgpu tracks whole blocks, so these are best alone in theirs.
    Tracked,
    /// One object of a pool.
    Pooled(u32),
}

/// A range of a block, from one wave to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Area {
    pub block: u32,
    pub offset: u64,
    pub bytes: u64,
    pub first: Time,
    pub last: Time,
}

type Pool = (Class, Reverse<Time>, Time);

#[derive(Default)]
pub(super) struct FreeSpace {
    /// Sizes, by pool, block and offset.
    by_place: BTreeMap<(Pool, u32, u64), u64>,
    by_size: BTreeSet<(Pool, u64, u32, u64)>,
}

impl FreeSpace {
    pub fn put(&mut self, class: Class, Area { block, mut offset, mut bytes, first, last }: Area) {
        let pool = (class, Reverse(first), last);
        if bytes == 0 {
            return;
        }
        if let Some(after) = self.remove(pool, block, offset + bytes) {
            bytes += after;
        }
        let below = self.by_place.range((pool, block, 0)..(pool, block, offset)).next_back();
        if let Some((&(.., start), &size)) = below.filter(|(at, size)| at.2 + *size == offset) {
            self.remove(pool, block, start);
            (offset, bytes) = (start, bytes + size);
        }
        self.by_place.insert((pool, block, offset), bytes);
        self.by_size.insert((pool, bytes, block, offset));
    }

    /// Takes out an area with at least these bytes and waves: the smallest that `suits`, from the pool
    /// that starts latest and then ends soonest.
    pub fn take(
        &mut self,
        class: Class,
        needed: u64,
        (born, dead): (Time, Time),
        suits: impl Fn(&Area) -> bool,
    ) -> Option<Area> {
        let mut from = ((class, Reverse(born), dead), needed, 0, 0);
        for _ in 0..CANDIDATES {
            let &(pool, bytes, block, offset) = self.by_size.range(from..).next()?;
            let (its_class, Reverse(first), last) = pool;
            let area = Area { block, offset, bytes, first, last };
            from = match () {
                _ if its_class != class => break,
                _ if last < dead => ((class, Reverse(first), dead), needed, 0, 0),
                _ if bytes < needed => (pool, needed, 0, 0),
                _ if !suits(&area) => (pool, bytes, block, offset + 1),
                _ => return self.remove(pool, block, offset).map(|_| area),
            };
        }
        None
    }

    fn remove(&mut self, pool: Pool, block: u32, offset: u64) -> Option<u64> {
        let bytes = self.by_place.remove(&(pool, block, offset))?;
        self.by_size.remove(&(pool, bytes, block, offset));
        Some(bytes)
    }
}
