//! Blocks cut into spans, with the free ones binned by size (two-level segregated fit).
//!
//! Cutting, freeing and finding the next bin that has a span all take constant time. A bin's
//! sizes differ by less than a sixteenth.

const SUB_BINS_LOG2: u32 = 4;
const SUB_BINS: usize = 1 << SUB_BINS_LOG2;
const LEVELS: usize = 64 - SUB_BINS_LOG2 as usize + 1;
const NONE: u32 = u32::MAX;

/// A span, until it is freed or cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SpanId(u32);

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub offset: u64,
    pub bytes: u64,
    pub block: u32,
    /// Its bin, or `NONE` while it is in use.
    bin: u32,
    /// Its neighbours in the block.
    before: u32,
    after: u32,
    /// Its neighbours in the bin.
    newer: u32,
    older: u32,
}

impl Span {
    pub fn is_free(&self) -> bool {
        self.bin != NONE
    }

    pub fn ends_block(&self) -> bool {
        self.after == NONE
    }

    /// False for a span that has been absorbed, too.
    pub fn is_used(&self) -> bool {
        !self.is_free() && self.bytes > 0
    }

    pub fn fills_block(&self) -> bool {
        self.before == NONE && self.after == NONE
    }

    /// How far it is to the first multiple of a power of two.
    pub fn padding(&self, alignment: u64) -> u64 {
        self.offset.wrapping_neg() & (alignment - 1)
    }

    pub fn holds(&self, bytes: u64, alignment: u64) -> bool {
        self.bytes.saturating_sub(self.padding(alignment)) >= bytes
    }
}

pub(crate) struct Spans {
    spans: Vec<Span>,
    vacant: Vec<u32>,
    /// Each block's last span.
    last: Vec<u32>,
    /// Each bin's newest span.
    bins: Box<[u32; LEVELS * SUB_BINS]>,
    /// A bit for each level that has a free span, and for each such bin of each level.
    levels: u64,
    sub_bins: [u16; LEVELS],
}

impl Default for Spans {
    fn default() -> Self {
        let (spans, vacant, last) = Default::default();
        Spans { spans, vacant, last, bins: Box::new([NONE; _]), levels: 0, sub_bins: [0; LEVELS] }
    }
}

fn bin_of(bytes: u64) -> usize {
    let shift = (bytes | SUB_BINS as u64).ilog2() - SUB_BINS_LOG2;
    ((shift as usize) << SUB_BINS_LOG2) + (bytes >> shift) as usize
}

impl std::ops::Index<SpanId> for Spans {
    type Output = Span;

    fn index(&self, id: SpanId) -> &Span {
        &self.spans[id.0 as usize]
    }
}

impl Spans {
    /// Adds free bytes to the end of a block, which may be new, and returns its last span.
    pub fn grow(&mut self, block: u32, bytes: u64) -> SpanId {
        self.last.resize(self.last.len().max(block as usize + 1), NONE);
        let before = self.last[block as usize];
        let offset = self.get(before).map_or(0, |last| last.offset + last.bytes);
        let id = self.link(Span {
            offset,
            bytes,
            block,
            bin: NONE,
            before,
            after: NONE,
            newer: NONE,
            older: NONE,
        });
        self.free(SpanId(id))
    }

    pub fn last_of(&self, block: u32) -> SpanId {
        SpanId(self.last[block as usize])
    }

    pub fn is_empty(&self, block: u32) -> bool {
        let last = self.last.get(block as usize).and_then(|&last| self.get(last));
        last.is_some_and(|last| last.is_free() && last.fills_block())
    }

    /// Forgets an empty block.
    pub fn remove(&mut self, block: u32) {
        let id = std::mem::replace(&mut self.last[block as usize], NONE);
        self.unbin(id);
        self.vacate(id);
    }

    /// The first span of [`Self::at_least`].
    pub fn nearest(&self, bytes: u64) -> Option<SpanId> {
        self.bin_from(bin_of(bytes)).map(|bin| SpanId(self.bins[bin]))
    }

    /// A free span from the first bin whose sizes are all above this one.
    pub fn larger_than(&self, bytes: u64) -> Option<SpanId> {
        self.bin_from(bin_of(bytes) + 1).map(|bin| SpanId(self.bins[bin]))
    }

    pub fn largest(&self) -> u64 {
        let top = self.bin_up_to(bin_of(u64::MAX)).into_iter().flat_map(|bin| self.members(bin));
        top.map(|id| self[id].bytes).max().unwrap_or(0)
    }

    /// The free spans from the bin of this size upwards. Those of the first bin may be too small.
    pub fn at_least(&self, bytes: u64) -> impl Iterator<Item = SpanId> {
        let bins =
            std::iter::successors(self.bin_from(bin_of(bytes)), |bin| self.bin_from(bin + 1));
        bins.flat_map(|bin| self.members(bin))
    }

    /// The free spans from the bin of this size downwards.
    pub fn at_most(&self, bytes: u64) -> impl Iterator<Item = SpanId> {
        let bins = std::iter::successors(self.bin_up_to(bin_of(bytes)), |bin| {
            self.bin_up_to(bin.checked_sub(1)?)
        });
        bins.flat_map(|bin| self.members(bin))
    }

    /// Takes `bytes` from the front of a free span. The rest stays free.
    pub fn cut(&mut self, id: SpanId, bytes: u64) -> SpanId {
        self.unbin(id.0);
        if self[id].bytes > bytes {
            let rest = self.split(id.0, bytes);
            self.bin(rest);
        }
        id
    }

    /// Splits a free span after `bytes`, and returns the second part, which must be cut next.
    pub fn skip(&mut self, id: SpanId, bytes: u64) -> SpanId {
        self.unbin(id.0);
        let rest = self.split(id.0, bytes);
        self.bin(id.0);
        self.bin(rest);
        SpanId(rest)
    }

    /// Frees a span, and returns it joined to its free neighbours.
    pub fn free(&mut self, id: SpanId) -> SpanId {
        let Span { before, after, .. } = self[id];
        let mut joined = id.0;
        if self.get(after).is_some_and(Span::is_free) {
            self.unbin(after);
            self.absorb_next(joined);
        }
        if self.get(before).is_some_and(Span::is_free) {
            self.unbin(before);
            self.absorb_next(before);
            joined = before;
        }
        self.bin(joined);
        SpanId(joined)
    }

    fn get(&self, id: u32) -> Option<&Span> {
        self.spans.get(id as usize)
    }

    fn members(&self, bin: usize) -> impl Iterator<Item = SpanId> {
        let older = |&id: &SpanId| Some(SpanId(self[id].older)).filter(|older| older.0 != NONE);
        std::iter::successors(Some(SpanId(self.bins[bin])), older)
    }

    fn bin_from(&self, bin: usize) -> Option<usize> {
        let mut level = bin / SUB_BINS;
        let mut here = self.sub_bins.get(level)? & u16::MAX << (bin % SUB_BINS);
        if here == 0 {
            level = (self.levels & u64::MAX << (level + 1)).trailing_zeros() as usize;
            here = *self.sub_bins.get(level)?;
        }
        Some(level * SUB_BINS + here.trailing_zeros() as usize)
    }

    fn bin_up_to(&self, bin: usize) -> Option<usize> {
        let mut level = bin / SUB_BINS;
        let mut here = self.sub_bins[level] & u16::MAX >> (SUB_BINS - 1 - bin % SUB_BINS);
        if here == 0 {
            level = (self.levels & !(u64::MAX << level)).checked_ilog2()? as usize;
            here = self.sub_bins[level];
        }
        Some(level * SUB_BINS + here.ilog2() as usize)
    }

    fn bin(&mut self, id: u32) {
        let bin = bin_of(self.spans[id as usize].bytes);
        let older = std::mem::replace(&mut self.bins[bin], id);
        let span = &mut self.spans[id as usize];
        (span.bin, span.newer, span.older) = (bin as u32, NONE, older);
        if let Some(older) = self.spans.get_mut(older as usize) {
            older.newer = id;
        }
        self.sub_bins[bin / SUB_BINS] |= 1 << (bin % SUB_BINS);
        self.levels |= 1 << (bin / SUB_BINS);
    }

    fn unbin(&mut self, id: u32) {
        let span = &mut self.spans[id as usize];
        let (bin, newer, older) =
            (std::mem::replace(&mut span.bin, NONE) as usize, span.newer, span.older);
        if let Some(older) = self.spans.get_mut(older as usize) {
            older.newer = newer;
        }
        if let Some(newer) = self.spans.get_mut(newer as usize) {
            newer.older = older;
            return;
        }
        self.bins[bin] = older;
        if older == NONE {
            self.sub_bins[bin / SUB_BINS] &= !(1 << (bin % SUB_BINS));
            if self.sub_bins[bin / SUB_BINS] == 0 {
                self.levels &= !(1 << (bin / SUB_BINS));
            }
        }
    }

    /// Shortens a span that is in no bin, and returns the rest of it as another.
    fn split(&mut self, id: u32, bytes: u64) -> u32 {
        let whole = self.spans[id as usize];
        self.spans[id as usize].bytes = bytes;
        self.link(Span {
            offset: whole.offset + bytes,
            bytes: whole.bytes - bytes,
            before: id,
            ..whole
        })
    }

    fn link(&mut self, span: Span) -> u32 {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.spans.push(span);
            self.spans.len() as u32 - 1
        });
        self.spans[id as usize] = span;
        if let Some(before) = self.spans.get_mut(span.before as usize) {
            before.after = id;
        }
        self.point_back(span.after, span.block, id);
        id
    }

    fn absorb_next(&mut self, id: u32) {
        let next = self.spans[id as usize].after;
        let Span { bytes, after, block, .. } = self.spans[next as usize];
        let span = &mut self.spans[id as usize];
        (span.bytes, span.after) = (span.bytes + bytes, after);
        self.point_back(after, block, id);
        self.vacate(next);
    }

    fn vacate(&mut self, id: u32) {
        self.spans[id as usize].bytes = 0;
        self.vacant.push(id);
    }

    fn point_back(&mut self, from: u32, block: u32, to: u32) {
        match self.spans.get_mut(from as usize) {
            Some(after) => after.before = to,
            None => self.last[block as usize] = to,
        }
    }
}
