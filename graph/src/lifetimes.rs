//! Accounts for the memory that running passes early costs.
//!
//! The *frontier* is the first pass in program order that has not run. A live transient is either
//! live at the frontier in the written order too, or *borrowed*: started ahead of its turn. So
//! capping borrowed bytes caps the peak, and the frontier can always run, so nothing deadlocks.

use crate::{StepId, Workload};
use std::ops::RangeInclusive;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Unborn,
    Borrowed,
    /// The written order would have started it by now, or it has died.
    Settled,
}

pub(crate) struct Ledger<'a> {
    workload: &'a Workload,
    status: Vec<Status>,
    accesses_left: Vec<u32>,
    credit: u64,
    /// Room for `admit` to work in.
    born: Vec<usize>,
}

impl<'a> Ledger<'a> {
    pub fn new(workload: &'a Workload, live: &[bool], slack: u64) -> Self {
        let mut accesses_left = vec![0; workload.resources().len()];
        for pass in workload.passes().filter(|pass| live[pass.index()]) {
            for access in workload.accesses(pass) {
                accesses_left[access.resource.index()] += 1;
            }
        }
        let status = vec![Status::Unborn; accesses_left.len()];
        Ledger { workload, status, accesses_left, credit: slack, born: Vec::new() }
    }

    /// Starts the pass's transients, if the credit covers them.
    pub fn admit(&mut self, pass: StepId) -> bool {
        let (mut cost, mut born) = (0u64, std::mem::take(&mut self.born));
        born.clear();
        for access in self.workload.accesses(pass) {
            let resource = access.resource.index();
            if self.status[resource] == Status::Unborn {
                self.status[resource] = Status::Borrowed;
                cost += self.workload.resources()[resource].footprint();
                born.push(resource);
            }
        }
        let credit = self.credit.checked_sub(cost);
        match credit {
            Some(credit) => self.credit = credit,
            None => born.iter().for_each(|&resource| self.status[resource] = Status::Unborn),
        }
        self.born = born;
        credit.is_some()
    }

    /// The frontier has reached this pass.
    pub fn reach(&mut self, pass: StepId) {
        for access in self.workload.accesses(pass) {
            self.settle(access.resource.index());
        }
    }

    /// The pass's wave has ended.
    pub fn finish(&mut self, pass: StepId) {
        for access in self.workload.accesses(pass) {
            let resource = access.resource.index();
            self.accesses_left[resource] -= 1;
            if self.accesses_left[resource] == 0 {
                self.settle(resource);
            }
        }
    }

    fn settle(&mut self, resource: usize) {
        if std::mem::replace(&mut self.status[resource], Status::Settled) == Status::Borrowed {
            self.credit += self.workload.resources()[resource].footprint();
        }
    }
}

/// The first and last time that each resource is touched, given when each pass runs.
pub(crate) fn lifetimes(
    workload: &Workload,
    times: impl Iterator<Item = (StepId, u32)>,
) -> Vec<Option<RangeInclusive<u32>>> {
    let mut lifetimes = vec![None::<RangeInclusive<u32>>; workload.resources().len()];
    for (pass, time) in times {
        for access in workload.accesses(pass) {
            let lifetime = &mut lifetimes[access.resource.index()];
            let (first, last) = lifetime.take().map_or((time, time), RangeInclusive::into_inner);
            *lifetime = Some(first.min(time)..=last.max(time));
        }
    }
    lifetimes
}

/// The most transient bytes live at once when the passes run as written.
pub(crate) fn written_peak(workload: &Workload, live: &[bool]) -> u64 {
    peak_of(
        workload,
        workload.passes().filter(|pass| live[pass.index()]).map(|pass| (pass, pass.0)),
    )
}

/// The most transient bytes live at once, given when each pass runs.
pub(crate) fn peak_of(workload: &Workload, times: impl Iterator<Item = (StepId, u32)>) -> u64 {
    let sized = lifetimes(workload, times).into_iter().zip(workload.resources());
    peak(sized.filter_map(|(lifetime, resource)| Some((lifetime?, resource.footprint())))).1
}

/// The time at which the most bytes are live, and how many.
pub(crate) fn peak(lifetimes: impl Iterator<Item = (RangeInclusive<u32>, u64)>) -> (u32, u64) {
    let mut born_and_dead = Vec::<(u64, u64)>::new();
    for (lifetime, bytes) in lifetimes {
        let last = *lifetime.end() as usize;
        born_and_dead.resize(born_and_dead.len().max(last + 1), (0, 0));
        born_and_dead[*lifetime.start() as usize].0 += bytes;
        born_and_dead[last].1 += bytes;
    }
    let (mut live, mut peak) = (0, (0, 0));
    for (time, (born, dead)) in (0..).zip(born_and_dead) {
        live += born;
        if live > peak.1 {
            peak = (time, live);
        }
        live -= dead;
    }
    peak
}
