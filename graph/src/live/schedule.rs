//! Gives waves to the steps that have none, in program order.
//!
//! A step goes after every earlier step that it conflicts with. It joins a wave before all such later
//! ones, or opens one. A later step that is in the way leaves its wave, and gets another in its turn.

use super::{GaveUp, LivePlan, StepHandle, Time, Use, covers, overlaps};
use crate::{Access, Order};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

impl LivePlan {
    /// Returns how many waves it opened.
    pub(super) fn schedule(&mut self, order: &Order) -> Result<usize, GaveUp> {
        let unplaced = self.unplaced.iter().map(|&step| Reverse((self.key(order, step), step)));
        let mut queue: BinaryHeap<_> = unplaced.collect();
        self.unplaced.clear();
        let (mut opened, mut in_the_way) = (0, Vec::new());
        while let Some(Reverse((_, step))) = queue.pop() {
            self.has_work_left()?;
            if !self.steps[step.index()].is_live || self.wave_of(step).is_some() {
                continue;
            }
            let (mut after, mut before) = (Time::default(), Time::END);
            for access in &self.step(step).accesses {
                self.each_earlier_conflict(order, step, access, |_, time| after = after.max(time));
            }
            for access in &self.step(step).accesses {
                self.each_later_conflict(order, step, access, |later, time| match time > after {
                    true => before = before.min(time),
                    false => in_the_way.push(later),
                });
            }
            for later in in_the_way.drain(..) {
                self.leave_wave(later);
                queue.push(Reverse((self.key(order, later), later)));
            }

            let (name, lane) = (self.step(step).name, self.step(step).lane);
            let fits = |&time: &Time| after < time && time < before && self.waves.is_of(time, lane);
            let known = self.last_waves.get(&name).copied().filter(fits);
            let time = match known.or_else(|| self.waves.first_after(after, lane).filter(fits)) {
                Some(time) => time,
                None => {
                    opened += 1;
                    self.waves.open_after(after, lane).ok_or(GaveUp)?
                }
            };
            self.join_wave(step, time);
            self.steps_planned += 1;
        }
        Ok(opened)
    }

    pub(super) fn each_earlier_conflict(
        &self,
        order: &Order,
        step: StepHandle,
        access: &Access,
        visit: impl FnMut(StepHandle, Time),
    ) {
        let (tracked, own) = (&self.resources[access.resource.index()], self.key(order, step));
        let is_before = |it: &Use| self.key(order, it.step) < own;
        let reads = access.effect.writes().then(|| tracked.reads.before(is_before));
        let is_nearer = |it: Use, last: Use| self.key(order, it.step) > self.key(order, last.step);
        self.each_conflict(access, tracked.writes.before(is_before), reads, is_nearer, visit);
    }

    pub(super) fn each_later_conflict(
        &self,
        order: &Order,
        step: StepHandle,
        access: &Access,
        visit: impl FnMut(StepHandle, Time),
    ) {
        let (tracked, own) = (&self.resources[access.resource.index()], self.key(order, step));
        let is_before = |it: &Use| self.key(order, it.step) <= own;
        let reads = access.effect.writes().then(|| tracked.reads.after(is_before));
        let is_nearer = |it: Use, last: Use| self.key(order, it.step) < self.key(order, last.step);
        self.each_conflict(access, tracked.writes.after(is_before), reads, is_nearer, visit);
    }

    /// Goes away from an access, as far as a live writer that covers it. Whatever lies beyond that
    /// one is ordered against it, or will be when it gets its wave.
    fn each_conflict(
        &self,
        access: &Access,
        mut writes: impl Iterator<Item = Use>,
        reads: Option<impl Iterator<Item = Use>>,
        is_nearer: impl Fn(Use, Use) -> bool,
        mut visit: impl FnMut(StepHandle, Time),
    ) {
        let mut meet = |it: Use| {
            self.spend();
            let (entry, range) = (&self.steps[it.step.index()], &self.access(it).range);
            if let Some(time) = entry.wave.filter(|_| overlaps(range, &access.range)) {
                visit(it.step, time);
            }
            entry.is_live && covers(range, &access.range)
        };
        let last = writes.find(|&it| meet(it));
        let reads = reads.into_iter().flatten();
        reads
            .take_while(|&it| last.is_none_or(|last| is_nearer(it, last)))
            .for_each(|it| _ = meet(it));
    }
}
