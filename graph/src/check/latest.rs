//! The latest wave in which any part of a range was accessed, for each kind of access.

use crate::{Access, Usage};
use std::ops::Range;

/// By whether the access wrote, and then by usage: one more than its wave, or 0 for none.
pub(super) type Waves = [[u32; Usage::ALL.len()]; 2];

/// A segment tree over one resource, which is cut at every boundary that will be asked about.
pub(super) struct Latest {
    cuts: Vec<u64>,
    /// The children of node *n* are 2*n* + 1 and 2*n* + 2.
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    /// The accesses that cover all of its cells.
    all: Waves,
    /// Those that touch any.
    any: Waves,
}

impl Latest {
    pub fn new(mut cuts: Vec<u64>) -> Self {
        cuts.sort_unstable();
        cuts.dedup();
        let leaves = cuts.len().saturating_sub(1).next_power_of_two();
        Latest { cuts, nodes: vec![Node::default(); 2 * leaves - 1] }
    }

    pub fn note(&mut self, access: &Access, wave: usize) {
        let (writes, usage) = (usize::from(access.effect.writes()), access.usage as usize);
        self.visit(&access.range, &mut |node, is_covered| {
            for waves in
                [Some(&mut node.any), is_covered.then_some(&mut node.all)].into_iter().flatten()
            {
                waves[writes][usage] = waves[writes][usage].max(wave as u32 + 1);
            }
        });
    }

    pub fn within(&mut self, range: &Range<u64>) -> Waves {
        let mut latest = Waves::default();
        self.visit(range, &mut |node, is_covered| {
            let waves = if is_covered { &node.any } else { &node.all };
            for (latest, &wave) in latest.as_flattened_mut().iter_mut().zip(waves.as_flattened()) {
                *latest = wave.max(*latest);
            }
        });
        latest
    }

    /// Visits the largest nodes that the range covers, and all of their ancestors.
    fn visit(&mut self, range: &Range<u64>, visit: &mut impl FnMut(&mut Node, bool)) {
        let cell = |at: u64| self.cuts.partition_point(|&cut| cut < at);
        let wanted = cell(range.start)..cell(range.end);
        self.descend(0, 0..self.nodes.len().div_ceil(2), &wanted, visit);
    }

    fn descend(
        &mut self,
        node: usize,
        cells: Range<usize>,
        wanted: &Range<usize>,
        visit: &mut impl FnMut(&mut Node, bool),
    ) {
        if cells.end <= wanted.start || wanted.end <= cells.start {
            return;
        }
        let is_covered = wanted.start <= cells.start && cells.end <= wanted.end;
        visit(&mut self.nodes[node], is_covered);
        if !is_covered {
            let middle = cells.start.midpoint(cells.end);
            self.descend(2 * node + 1, cells.start..middle, wanted, visit);
            self.descend(2 * node + 2, middle..cells.end, wanted, visit);
        }
    }
}
