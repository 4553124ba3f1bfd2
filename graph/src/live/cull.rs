//! Redoes culling for the steps that an edit can affect, latest first.
//!
//! A change to an access matters only to the earlier writers of its range, and only back to the
//! nearest live one that covers it. If that one changes too, the search goes on from there.

use super::{GaveUp, LivePlan, StepHandle, covers, overlaps};
use crate::{Access, Effect, Order};
use smallvec::{SmallVec, smallvec};
use std::collections::BinaryHeap;
use std::ops::Range;

impl LivePlan {
    pub(super) fn cull(&mut self, order: &Order) -> Result<(), GaveUp> {
        let mut queue = BinaryHeap::new();
        loop {
            let undecided = self.undecided.iter().filter(|it| self.steps[it.index()].is_undecided);
            queue.extend(undecided.map(|&step| (self.key(order, step), step)));
            self.undecided.clear();
            self.has_work_left()?;
            let Some((_, step)) = queue.pop() else { return Ok(()) };
            if !std::mem::take(&mut self.steps[step.index()].is_undecided) {
                continue;
            }
            let mut writes = self.step(step).accesses.iter().filter(|it| it.effect.writes());
            let is_live =
                self.step(step).is_kept || writes.any(|it| self.is_needed(order, step, it));
            self.repairs.culled |= match is_live {
                true => !self.culled.is_empty() && self.culled.remove(&step),
                false => self.culled.insert(step),
            };
            if std::mem::replace(&mut self.steps[step.index()].is_live, is_live) != is_live {
                self.doubt_writers_before(order, step, self.all_accesses(step));
                if is_live { self.unplaced.push(step) } else { self.leave_wave(step) }
            }
        }
    }

    /// Has the steps decided again whose writes some accesses of this one could need or hide.
    pub(super) fn doubt_writers_before(
        &mut self,
        order: &Order,
        step: StepHandle,
        indices: Range<usize>,
    ) {
        let (own, first) = (self.key(order, step), self.undecided.len());
        let mut doubted = std::mem::take(&mut self.undecided);
        for access in &self.step(step).accesses[indices] {
            let tracked = &self.resources[access.resource.index()];
            if tracked.is_always_needed() || self.has_work_left().is_err() {
                continue;
            }
            for earlier in tracked.writes.before(|it| self.key(order, it.step) < own) {
                self.spend();
                let (entry, range) =
                    (&self.steps[earlier.step.index()], &self.access(earlier).range);
                if overlaps(range, &access.range) && !entry.is_undecided {
                    doubted.push(earlier.step);
                }
                // One that is undecided and stays live passes nothing on, and needs to pass nothing.
                if entry.is_live && covers(range, &access.range) {
                    break;
                }
            }
        }
        doubted[first..].iter().for_each(|it| self.steps[it.index()].is_undecided = true);
        self.undecided = doubted;
    }

    /// Whether any of what a write leaves is used by a later live step, or outlasts the frame.
    fn is_needed(&self, order: &Order, step: StepHandle, write: &Access) -> bool {
        let tracked = &self.resources[write.resource.index()];
        if tracked.is_always_needed() {
            return true;
        }
        let own = self.key(order, step);
        let [mut reads, writes] = [&tracked.reads, &tracked.writes]
            .map(|list| list.after(move |it| self.key(order, it.step) <= own).peekable());
        let mut showing: SmallVec<[Range<u64>; 2]> = smallvec![write.range.clone()];
        let uses_it = |showing: &[Range<u64>], it: super::Use| {
            self.spend();
            self.steps[it.step.index()].is_live
                && showing.iter().any(|part| overlaps(part, &self.access(it).range))
        };
        for later in writes {
            let key = self.key(order, later.step);
            let mut before =
                std::iter::from_fn(|| reads.next_if(|it| self.key(order, it.step) <= key));
            if before.any(|it| uses_it(&showing, it)) {
                return true;
            }
            if !uses_it(&showing, later) {
                continue;
            }
            let Access { range, effect: Effect::Overwrite, .. } = self.access(later) else {
                return true;
            };
            showing = (showing.into_iter())
                .flat_map(|it| [it.start..it.end.min(range.start), it.start.max(range.end)..it.end])
                .filter(|part| !part.is_empty())
                .inspect(|_| self.spend())
                .collect();
            // An answer that is given for want of time is never used.
            if showing.is_empty() || self.has_work_left().is_err() {
                return false;
            }
        }
        !tracked.resource.transient || reads.any(|it| uses_it(&showing, it))
    }
}

impl super::Tracked {
    /// Whether every write to it shows when the frame ends.
    fn is_always_needed(&self) -> bool {
        !self.resource.transient && self.overwrites == 0
    }
}
