//! What each part of each resource holds as a frame goes on, given which passes run.

use crate::components::Start;
use crate::ir::{Region, Resource, Source};
use crate::lower::coverage::Coverage;
use heddle_graph::ResourceId;
use smallvec::SmallVec;
use std::ops::Range;

/// What a part of a resource holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    /// Nothing, since it is a transient that no pass has written.
    Nothing,
    /// Nothing, since the passes that would have written it were left out.
    NothingYet,
    /// Something that no pass has just made: an earlier frame's contents, zeros, or what a swap brought.
    Old,
    /// The same, where a pass that was left out would have put its result.
    Stale,
    /// The result of a pass of this frame, or what the host supplied.
    Result,
    /// It lacks the result of a pass that is held back.
    Missing,
}

impl Holds {
    /// What the part holds after a pass that would have written it is left out.
    pub fn left_out(self) -> Holds {
        match self {
            Holds::Nothing => Holds::NothingYet,
            Holds::Old => Holds::Stale,
            other => other,
        }
    }
}

/// The contents of a graph's resources at some point in its frame. It can go back to an earlier point.
pub(super) struct Contents<'a> {
    resources: &'a [Resource],
    parts: Vec<Coverage<Holds>>,
    /// By resource: a bit for each thing that some part has ever held, to spare looking for the others.
    has_held: Vec<u8>,
    /// What each change replaced.
    history: Vec<(ResourceId, Range<u64>, Holds)>,
}

impl<'a> Contents<'a> {
    pub fn at_start(resources: &'a [Resource]) -> Self {
        let start = |resource: &Resource| match resource.source {
            Source::Transient(Start::Unwritten) => Holds::Nothing,
            Source::Import => Holds::Result,
            _ => Holds::Old,
        };
        Contents {
            resources,
            parts: resources.iter().map(|it| Coverage::new(&it.desc, start(it))).collect(),
            has_held: resources.iter().map(|it| 1 << start(it) as u8).collect(),
            history: Vec::new(),
        }
    }

    /// A point to [go back](Self::go_back_to) to.
    pub fn now(&self) -> usize {
        self.history.len()
    }

    pub fn go_back_to(&mut self, point: usize) {
        for (resource, range, held) in self.history.drain(point..).rev() {
            self.parts[resource.index()].set(range, held);
        }
    }

    pub fn whole(&self, resource: ResourceId) -> Region {
        Region { resource, subrange: self.resources[resource.index()].desc.whole() }
    }

    /// Whether any part of the region holds this.
    pub fn has(&self, region: &Region, holds: Holds) -> bool {
        self.has_held[region.resource.index()] & 1 << holds as u8 != 0
            && self.any(region, |it| it == holds)
    }

    /// Whether no pass has written any part of a transient.
    pub fn is_unwritten(&self, resource: ResourceId) -> bool {
        !self.any(&self.whole(resource), |it| !matches!(it, Holds::Nothing | Holds::NothingYet))
    }

    /// Whether passes that were left out are all that would have put a result in these regions.
    pub fn lack_a_result(&self, regions: &[Region]) -> bool {
        regions.iter().any(|it| self.has(it, Holds::Stale) || self.has(it, Holds::NothingYet))
            && !regions.iter().any(|region| self.has(region, Holds::Result))
    }

    /// Replaces what each part of the region holds.
    pub fn change(&mut self, region: &Region, change: impl Fn(Holds) -> Holds) {
        let (index, resource) = (region.resource.index(), region.resource);
        self.resources[index].desc.each_span(&region.subrange, |span| {
            let pieces = self.parts[index].pieces(&span).filter(|&(_, old)| change(old) != old);
            for (range, old) in pieces.collect::<SmallVec<[_; 2]>>() {
                self.parts[index].set(range.clone(), change(old));
                self.has_held[index] |= 1 << change(old) as u8;
                self.history.push((resource, range, old));
            }
        });
    }

    pub fn swap(&mut self, pair @ [first, second]: [ResourceId; 2]) {
        let arriving = [second, first].map(|from| match self.is_unwritten(from) {
            true => Holds::Nothing,
            false => Holds::Old,
        });
        for (resource, holds) in pair.into_iter().zip(arriving) {
            self.change(&self.whole(resource), |_| holds);
        }
    }

    fn any(&self, region: &Region, is_it: impl Fn(Holds) -> bool) -> bool {
        let index = region.resource.index();
        self.parts[index].any(&self.resources[index].desc, &region.subrange, is_it)
    }
}
