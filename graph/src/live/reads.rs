//! Adds and removes single reads of a step that stays, as a render pass does when its draws come and go.

use super::{LivePlan, StepHandle, Time};
use crate::{Access, Effect, Order};

impl LivePlan {
    /// Adds a read after a step's other accesses. The step keeps its wave if it can.
    ///
    /// # Panics
    /// If the access is not a plain read.
    pub fn push_read(&mut self, order: &Order, handle: StepHandle, access: Access) {
        assert!(access.effect == Effect::Read && !access.usage.is_exclusive());
        let index = self.step(handle).accesses.len();
        self.steps[handle.index()].step.accesses.push(access);
        self.list_uses(order, handle, index..index + 1, 1);
        self.note_read(order, handle, index, 1);
        if self.wave_of(handle).is_some_and(|time| !self.is_in_time(order, handle, index, time)) {
            self.leave_wave(handle);
            self.unplaced.push(handle);
        }
    }

    /// Removes the read at an index of a step's accesses, and moves the last access there.
    ///
    /// # Panics
    /// If the access is not a plain read.
    pub fn swap_remove_read(&mut self, order: &Order, handle: StepHandle, index: usize) {
        let accesses = &self.step(handle).accesses;
        assert!(accesses[index].effect == Effect::Read && !accesses[index].usage.is_exclusive());
        let last = accesses.len() - 1;
        self.note_read(order, handle, index, -1);
        self.list_uses(order, handle, last..last + 1, -1);
        let moved = index..last.min(index + 1);
        self.list_uses(order, handle, moved.clone(), -1);
        self.steps[handle.index()].step.accesses.swap_remove(index);
        self.list_uses(order, handle, moved, 1);
    }

    /// Takes account of a read that has come (1) or is going (-1).
    fn note_read(&mut self, order: &Order, handle: StepHandle, index: usize, count: i32) {
        (self.stamps, self.is_edited) = (self.stamps + 1, true);
        self.steps[handle.index()].stamp = self.stamps;
        if self.steps[handle.index()].is_live {
            self.doubt_writers_before(order, handle, index..index + 1);
        }
        if let Some(time) = self.wave_of(handle) {
            self.count_accesses(handle, index..index + 1, time, count);
        }
    }

    /// Whether a wave lies between those of the steps that one access conflicts with.
    fn is_in_time(&self, order: &Order, handle: StepHandle, index: usize, time: Time) -> bool {
        let (access, mut fits) = (&self.step(handle).accesses[index], true);
        self.each_earlier_conflict(order, handle, access, |_, earlier| fits &= earlier < time);
        self.each_later_conflict(order, handle, access, |_, later| fits &= later > time);
        fits && self.has_work_left().is_ok()
    }
}
