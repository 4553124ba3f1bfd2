//! An address space cut at every boundary that will ever be asked about.

use std::ops::Range;

pub(super) struct Cells<T> {
    cuts: Vec<u64>,
    pub values: Vec<T>,
}

impl<T: Clone + Default> Cells<T> {
    pub fn new(mut cuts: Vec<u64>) -> Self {
        cuts.sort_unstable();
        cuts.dedup();
        Cells { values: vec![T::default(); cuts.len()], cuts }
    }

    pub fn within(&mut self, range: &Range<u64>) -> &mut [T] {
        let index = |at: u64| self.cuts.partition_point(|&cut| cut < at);
        &mut self.values[index(range.start)..index(range.end)]
    }
}
