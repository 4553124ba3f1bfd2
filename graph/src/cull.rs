//! Finds the passes whose results leave the frame, by walking back from its end.

use crate::{Effect, Workload};
use rangemap::RangeSet;
use std::ops::Range;

/// The parts of a resource whose contents something later needs.
enum Needed {
    /// Most resources are only ever used by one range, and need no set.
    One(Range<u64>),
    Many(RangeSet<u64>),
}

/// Whether each pass must run.
pub(crate) fn unused(workload: &Workload) -> Vec<bool> {
    puffin::profile_function!();
    let at_end = |transient| Needed::One(if transient { 0..0 } else { 0..u64::MAX });
    let mut needed: Vec<_> = workload.resources().iter().map(|it| at_end(it.transient)).collect();
    let mut live = vec![false; workload.passes().len()];
    for pass in workload.passes().rev() {
        let accesses = workload.accesses(pass).iter();
        let mut writes = accesses.clone().filter(|access| access.effect.writes());
        if !workload.is_kept(pass) && !writes.any(|it| needed[it.resource.index()].meets(&it.range))
        {
            continue;
        }
        live[pass.index()] = true;
        for access in accesses.clone().filter(|access| access.effect == Effect::Overwrite) {
            needed[access.resource.index()].remove(&access.range);
        }
        for access in accesses.filter(|access| access.effect != Effect::Overwrite) {
            needed[access.resource.index()].insert(&access.range);
        }
    }
    live
}

impl Needed {
    fn meets(&self, range: &Range<u64>) -> bool {
        match self {
            Needed::One(one) => one.start.max(range.start) < one.end.min(range.end),
            Needed::Many(set) => set.overlaps(range),
        }
    }

    fn insert(&mut self, range: &Range<u64>) {
        match self {
            Needed::One(one) if one.is_empty() => *one = range.clone(),
            Needed::One(one) if one.start <= range.end && range.start <= one.end => {
                *one = one.start.min(range.start)..one.end.max(range.end)
            }
            Needed::One(one) => *self = Needed::Many([one.clone(), range.clone()].into()),
            Needed::Many(set) => set.insert(range.clone()),
        }
    }

    fn remove(&mut self, range: &Range<u64>) {
        match self {
            Needed::One(one) if range.start <= one.start => one.start = one.start.max(range.end),
            Needed::One(one) if range.end >= one.end => one.end = one.end.min(range.start),
            Needed::One(one) => {
                *self = Needed::Many([one.start..range.start, range.end..one.end].into())
            }
            Needed::Many(set) => set.remove(range.clone()),
        }
    }
}
