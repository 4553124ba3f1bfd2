//! Keeps the passes that use each resource in program order, and notes whose groups an edit could change.

use super::Fusion;
use crate::ir::{Checked, Lowered};
use heddle_graph::{Order, Position, ResourceId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Some passes, in program order.
#[derive(Default)]
pub(super) struct Sorted(SmallVec<[Position; 2]>);

/// The passes that have a bearing on one resource. A swap counts as writing it.
#[derive(Default)]
pub(super) struct Users {
    /// They are kept only for a transient.
    pub all: Sorted,
    pub writers: Sorted,
    /// The roots of the groups in which a producer reads it, or would if it weren't for a writer.
    watchers: Option<Box<FxHashSet<Position>>>,
}

impl Sorted {
    /// The index of the first that isn't before a position.
    fn seek(&self, order: &Order, position: Position) -> usize {
        let label = order.label(position);
        self.0.partition_point(|&it| order.label(it) < label)
    }

    /// The one that is so many places after a position in the list.
    pub fn beside(&self, order: &Order, position: Position, places: isize) -> Option<Position> {
        self.0.get(self.seek(order, position).checked_add_signed(places)?).copied()
    }

    /// Whether one comes after `first`, and not after `last`.
    pub fn has_within(&self, order: &Order, first: Position, last: Position) -> bool {
        let mut later = self.0[self.seek(order, first)..].iter();
        later.find(|&&it| it != first).is_some_and(|&it| order.label(it) <= order.label(last))
    }

    /// Returns the position's index, if that changed anything.
    fn set(&mut self, order: &Order, position: Position, is_listed: bool) -> Option<usize> {
        let index = self.seek(order, position);
        match (self.0.get(index) == Some(&position), is_listed) {
            (false, true) => self.0.insert(index, position),
            (true, false) => _ = self.0.remove(index),
            _ => return None,
        }
        Some(index)
    }
}

impl Fusion {
    /// Takes note of a check that has come or gone.
    pub fn note(
        &mut self,
        lowered: &Lowered,
        position: Position,
        checked: &Checked,
        has_come: bool,
    ) {
        self.users.resize_with(lowered.resources.all().len(), Users::default);
        let order = &lowered.order;
        each_use(lowered, checked, |id, is_transient, writes| {
            let users = &mut self.users[id.index()];
            if is_transient {
                users.all.set(order, position, has_come);
            }
            if writes && users.writers.set(order, position, has_come).is_some() {
                let label = order.label(position);
                let spans_it = |root: &&Position| {
                    (order.label(self.groups[root].tree.start)..=order.label(**root))
                        .contains(&label)
                };
                self.due.extend(users.watchers.iter().flat_map(|it| it.iter()).filter(spans_it));
            }
        });
        self.touch(lowered, position, checked);
    }

    /// Takes note of any change to a pass. Whether a pair is fused rests on the users on either side of it.
    pub fn touch(&mut self, lowered: &Lowered, position: Position, checked: &Checked) {
        self.due.extend(checked.kernel.is_some().then_some(position));
        each_use(lowered, checked, |id, is_transient, _| {
            let all = &self.users[id.index()].all;
            if is_transient {
                let index = all.seek(&lowered.order, position);
                self.due.extend(all.0.iter().skip(index.saturating_sub(1)).take(4));
            }
        });
    }

    /// Starts or stops having a group grown again when a writer of these resources comes or goes within it.
    pub(super) fn watch(&mut self, root: Position, resources: &[ResourceId], is_watching: bool) {
        for id in resources {
            let watchers = self.users[id.index()].watchers.get_or_insert_default();
            _ = if is_watching { watchers.insert(root) } else { watchers.remove(&root) };
        }
    }
}

/// Visits each resource that is written or transient, with which of those it is.
fn each_use(lowered: &Lowered, checked: &Checked, mut visit: impl FnMut(ResourceId, bool, bool)) {
    let mut visit = |id: ResourceId, writes: bool| {
        let resource = &lowered.resources[id];
        let is_transient = resource.is_transient() && !resource.is_private;
        if is_transient || writes {
            visit(id, is_transient, writes);
        }
    };
    checked.swapped().into_iter().flatten().for_each(|id| visit(id, true));
    for step in &checked.steps {
        step.op.each_access(|region, _, effect| visit(region.resource, effect.writes()));
    }
}
