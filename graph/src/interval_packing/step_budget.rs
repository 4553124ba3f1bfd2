//! Counts a search's work against its limit.

use super::Effort;
use web_time::Instant;

const STEPS_BETWEEN_CLOCK_READS: u64 = 20_000;

pub(super) struct StepBudget {
    used: u64,
    limit: u64,
    deadline: Option<Instant>,
    next_clock_read: u64,
}

impl StepBudget {
    pub fn new(effort: Effort) -> Self {
        let (limit, deadline) = match effort {
            Effort::Quick => (0, None),
            Effort::Steps(steps) => (steps, None),
            Effort::Time(time) => (u64::MAX, Instant::now().checked_add(time)),
        };
        StepBudget { used: 0, limit, deadline, next_clock_read: 0 }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn spend(&mut self, steps: usize) {
        self.used += steps as u64;
    }

    pub fn is_spent(&mut self) -> bool {
        if let Some(deadline) = self.deadline.filter(|_| self.used >= self.next_clock_read) {
            self.next_clock_read = self.used + STEPS_BETWEEN_CLOCK_READS;
            if Instant::now() >= deadline {
                self.limit = 0;
            }
        }
        self.used >= self.limit
    }
}
