//! A value for each byte of a buffer, or each subresource of a texture.

use crate::scene::{ResourceDesc, Subrange};
use rangemap::RangeMap;
use std::ops::Range;

/// Values over one resource, in the planner's numbering. It allocates only once they differ.
#[derive(Clone)]
pub(super) struct Coverage<T> {
    len: u64,
    /// The value wherever `parts` has none.
    rest: T,
    parts: RangeMap<u64, T>,
}

impl<T: Copy + Eq> Coverage<T> {
    pub fn new(desc: &ResourceDesc, value: T) -> Self {
        Coverage { len: desc.units(), rest: value, parts: RangeMap::new() }
    }

    /// The whole resource.
    pub fn all(&self) -> Range<u64> {
        0..self.len
    }

    pub fn set(&mut self, range: Range<u64>, value: T) {
        if range == self.all() {
            self.rest = value;
            self.parts.clear();
        } else if !range.is_empty() {
            self.parts.insert(range, value);
        }
    }

    /// The pieces of a range and their values, in no particular order.
    pub fn pieces<'a>(&'a self, range: &'a Range<u64>) -> impl Iterator<Item = (Range<u64>, T)> {
        let clip = |(part, &value): (&Range<u64>, &T)| {
            (part.start.max(range.start)..part.end.min(range.end), value)
        };
        let varied = (!self.parts.is_empty()).then(|| {
            let gaps = self.parts.gaps(range).map(|gap| (gap, self.rest));
            self.parts.overlapping(range).map(clip).chain(gaps)
        });
        let uniform = varied.is_none().then(|| (range.clone(), self.rest));
        uniform.into_iter().chain(varied.into_iter().flatten())
    }

    /// Whether any part of a subrange has such a value.
    pub fn any(&self, desc: &ResourceDesc, subrange: &Subrange, is_it: impl Fn(T) -> bool) -> bool {
        if self.parts.is_empty() {
            return is_it(self.rest);
        }
        let mut found = false;
        desc.each_span(subrange, |span| found = found || self.pieces(&span).any(|it| is_it(it.1)));
        found
    }
}

impl ResourceDesc {
    /// How many bytes or subresources it has.
    fn units(&self) -> u64 {
        match self {
            ResourceDesc::Buffer { bytes, .. } => *bytes,
            ResourceDesc::Texture { shape, .. } => {
                u64::from(shape.mips) * u64::from(shape.layers())
            }
        }
    }

    /// Like [`each_range`](Self::each_range), with a whole texture as one range.
    pub(super) fn each_span(&self, subrange: &Subrange, mut visit: impl FnMut(Range<u64>)) {
        if *subrange == self.whole() {
            visit(0..self.units())
        } else {
            self.each_range(subrange, visit)
        }
    }

    /// The subranges that a range in the planner's numbering stands for.
    pub(super) fn each_subrange(&self, span: Range<u64>, mut visit: impl FnMut(Subrange)) {
        let layers = match self {
            _ if span == (0..self.units()) => return visit(self.whole()),
            ResourceDesc::Buffer { .. } => return visit(Subrange::Bytes(span)),
            ResourceDesc::Texture { shape, .. } => shape.layers(),
        };
        let (start, end) = (span.start as u32, span.end as u32);
        for mip in start / layers..end.div_ceil(layers) {
            let first = mip * layers;
            let layers = start.saturating_sub(first)..(end - first).min(layers);
            visit(Subrange::texels(mip..mip + 1, layers));
        }
    }
}
