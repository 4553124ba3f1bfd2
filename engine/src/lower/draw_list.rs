//! The draws that a render pass runs, in order, and what they read between them.

use crate::ir::{Bundle, DrawCall, Input, Lowered, ResourceTable, Shown};
use crate::util::Shared;
use heddle_graph::{Access, Effect, Order, Position, StepHandle};
use indexmap::{IndexMap, map::Entry};
use std::sync::Arc;

/// A bundle is split at half as many draws again as this, and merged at a quarter. Each one that a frame
/// replays costs the GPU about as much as a hundred small draws.
const BUNDLE_DRAWS: usize = 512;

/// It follows each draw that comes or goes.
#[derive(Default)]
pub(super) struct DrawList {
    /// None is empty.
    stretches: Vec<Stretch>,
    /// How many times the draws make each plain read.
    reads: IndexMap<Access, u32, rustc_hash::FxBuildHasher>,
    /// The step that ends its accesses with those reads, in that order, if the plan has one. It is kept so.
    pub step: Option<StepHandle>,
    /// How many of the pass's draws could make it need cutting.
    pub exclusive: usize,
    /// Whether any could when it was last gathered.
    pub had_exclusive: bool,
}

/// A bundle, with the position of each of its draws.
#[derive(Default)]
struct Stretch {
    positions: Vec<Position>,
    bundle: Shared<Bundle>,
    /// Whether each is hidden.
    hidden: Shared<Vec<bool>>,
}

impl DrawList {
    pub fn bundles(&self) -> impl Iterator<Item = Shown> {
        self.stretches.iter().map(|Stretch { bundle, hidden, .. }| Shown {
            bundle: bundle.clone(),
            hidden: hidden.contains(&true).then(|| hidden.clone()),
        })
    }

    /// There must be a draw at the position.
    pub fn hide(&mut self, order: &Order, position: Position, is_hidden: bool) {
        let (at, index) = self.seek(order, position);
        self.stretches[at].hidden.make_mut()[index] = is_hidden;
    }

    pub fn reads(&self) -> impl Iterator<Item = Access> {
        self.reads.keys().cloned()
    }

    pub fn insert(
        &mut self,
        out: &mut Lowered,
        position: Position,
        (draw, is_hidden): (Arc<DrawCall>, bool),
    ) {
        each_read(&draw, &out.resources, |read| match self.reads.entry(read) {
            Entry::Occupied(mut count) => *count.get_mut() += 1,
            Entry::Vacant(new) => {
                self.step
                    .into_iter()
                    .for_each(|it| out.plan.push_read(&out.order, it, new.key().clone()));
                new.insert(1);
            }
        });
        if self.stretches.is_empty() {
            self.stretches.push(Stretch::default());
        }
        let (at, index) = self.seek(&out.order, position);
        let Stretch { positions, bundle, hidden } = &mut self.stretches[at];
        positions.insert(index, position);
        hidden.make_mut().insert(index, is_hidden);
        count_movable(bundle.make_mut(), &draw, &out.resources, 1);
        bundle.make_mut().draws.insert(index, draw);
        if positions.len() > BUNDLE_DRAWS * 3 / 2 {
            self.split(&out.resources, at, BUNDLE_DRAWS);
        }
    }

    /// There must be a draw at the position.
    pub fn remove(&mut self, out: &mut Lowered, position: Position) {
        let (at, index) = self.seek(&out.order, position);
        let Stretch { positions, bundle, hidden } = &mut self.stretches[at];
        positions.remove(index);
        hidden.make_mut().remove(index);
        let draw = bundle.make_mut().draws.remove(index);
        count_movable(bundle.make_mut(), &draw, &out.resources, -1);
        self.merge(&out.resources, at);
        each_read(&draw, &out.resources, |read| {
            let (index, _, count) = self.reads.get_full_mut(&read).expect("it was counted");
            *count -= 1;
            if *count == 0 {
                if let Some(step) = self.step {
                    let first = out.plan.step(step).accesses.len() - self.reads.len();
                    out.plan.swap_remove_read(&out.order, step, first + index);
                }
                self.reads.swap_remove_index(index);
            }
        });
    }

    /// Ends a bundle before a position. Returns how many bundles lie before that.
    pub fn cut_at(&mut self, out: &Lowered, position: Position) -> usize {
        if self.stretches.is_empty() {
            return 0;
        }
        let (at, index) = self.seek(&out.order, position);
        if index > 0 && index < self.stretches[at].positions.len() {
            self.split(&out.resources, at, index);
        }
        at + usize::from(index > 0)
    }

    /// The stretch that a position belongs in, and its index there.
    fn seek(&self, order: &Order, position: Position) -> (usize, usize) {
        let label = order.label(position);
        let at = self.stretches[1..].partition_point(|it| order.label(it.positions[0]) <= label);
        (at, self.stretches[at].positions.partition_point(|&it| order.label(it) < label))
    }

    fn split(&mut self, resources: &ResourceTable, at: usize, index: usize) {
        let (old, mut new) = (&mut self.stretches[at], Stretch::default());
        new.positions = old.positions.split_off(index);
        new.hidden = Shared::new(old.hidden.make_mut().split_off(index));
        let (old_bundle, new_bundle) = (old.bundle.make_mut(), new.bundle.make_mut());
        for draw in old_bundle.draws.split_off(index) {
            count_movable(old_bundle, &draw, resources, -1);
            count_movable(new_bundle, &draw, resources, 1);
            new_bundle.draws.push(draw);
        }
        self.stretches.insert(at + 1, new);
    }

    /// Joins a stretch that has shrunk to a neighbour, if there is room.
    fn merge(&mut self, resources: &ResourceTable, at: usize) {
        let len = |at: usize| self.stretches.get(at).map_or(BUNDLE_DRAWS, |it| it.positions.len());
        if len(at) == 0 {
            return drop(self.stretches.remove(at));
        }
        let fits = |&first: &usize| {
            len(at) <= BUNDLE_DRAWS / 4 && len(first) + len(first + 1) <= BUNDLE_DRAWS
        };
        let Some(first) = at.checked_sub(1).into_iter().chain([at]).find(fits) else { return };
        let (second, first) = (self.stretches.remove(first + 1), &mut self.stretches[first]);
        first.positions.extend(second.positions);
        first.hidden.make_mut().extend(second.hidden.iter());
        let bundle = first.bundle.make_mut();
        for draw in &second.bundle.draws {
            count_movable(bundle, draw, resources, 1);
            bundle.draws.push(draw.clone());
        }
    }
}

fn each_read(draw: &DrawCall, resources: &ResourceTable, mut visit: impl FnMut(Access)) {
    for input in &draw.call.inputs {
        if let Input::Region(region, usage, Effect::Read) = input
            && !usage.is_exclusive()
            && !region.subrange.is_empty()
        {
            let visit = |range| visit(Access::new(region.resource, range, *usage, Effect::Read));
            resources[region.resource].desc.each_range(&region.subrange, visit);
        }
    }
}

fn count_movable(bundle: &mut Bundle, draw: &DrawCall, resources: &ResourceTable, count: i32) {
    for id in draw.regions().map(|it| it.resource).filter(|&id| resources[id].can_move()) {
        let index = bundle.movable.binary_search_by_key(&id, |it| it.0).unwrap_or_else(|index| {
            bundle.movable.insert(index, (id, 0));
            index
        });
        bundle.movable[index].1 = bundle.movable[index].1.strict_add_signed(count);
        if bundle.movable[index].1 == 0 {
            bundle.movable.remove(index);
        }
    }
}
