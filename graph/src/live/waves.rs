//! The waves of a live plan. Each is known by a time, and times leave room for new waves between them.

use super::{LivePlan, StepHandle};
use crate::{Barrier, Lane, Usage, Usages, barriers};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// When a wave runs. Only the order of two times means anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub(super) u64);

impl Time {
    /// After every wave.
    pub const END: Time = Time(u64::MAX);
    const STRIDE: u64 = 1 << 32;

    /// That of a wave of a full plan.
    pub(super) fn nth(wave: u32) -> Time {
        Time((u64::from(wave) + 1) * Time::STRIDE)
    }

    pub(super) fn next(self) -> Time {
        Time(self.0 + 1)
    }
}

/// Steps that may run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveWave {
    /// When it runs.
    pub time: Time,
    /// Who records it.
    pub lane: Lane,
    /// How many steps it has.
    pub steps: usize,
    /// The barrier in front of it. The first wave has none.
    pub barrier: Option<Barrier>,
}

/// A wave stays when its steps have left, since they may come back.
#[derive(Default)]
pub(super) struct Waves {
    pub all: BTreeMap<Time, WaveState>,
    by_lane: [BTreeSet<Time>; 2],
    /// Those whose steps have changed since the last update.
    touched: Vec<Time>,
    /// How many had steps then.
    pub len: usize,
}

pub(super) struct WaveState {
    pub lane: Lane,
    pub steps: u32,
    /// How many accesses have each usage.
    accesses: [u32; Usage::ALL.len()],
    /// The usages as of the last update, if it had steps then.
    published: Option<Usages>,
    is_touched: bool,
    /// The size of the transients that it is the first to use, and the last.
    pub born: u64,
    pub dead: u64,
}

impl Waves {
    pub fn add(&mut self, time: Time, lane: Lane) {
        let (steps, accesses, published, is_touched, born, dead) = Default::default();
        self.all
            .insert(time, WaveState { lane, steps, accesses, published, is_touched, born, dead });
        self.by_lane[lane as usize].insert(time);
    }

    pub fn get_mut(&mut self, time: Time) -> &mut WaveState {
        self.all.get_mut(&time).expect("waves stay until the next full plan")
    }

    pub fn is_of(&self, time: Time, lane: Lane) -> bool {
        self.by_lane[lane as usize].contains(&time)
    }

    pub fn first_after(&self, time: Time, lane: Lane) -> Option<Time> {
        self.by_lane[lane as usize].range(time.next()..).next().copied()
    }

    /// Adds a wave right after a time, unless there is no room for another there.
    pub fn open_after(&mut self, time: Time, lane: Lane) -> Option<Time> {
        // Chains are added from their start, so most of the room is left after the new wave.
        let next = self.all.range(time.next()..).next().map(|(next, _)| (next.0 - time.0) / 8);
        let new = Time(time.0 + next.unwrap_or(Time::STRIDE));
        (new > time).then(|| self.add(new, lane)).map(|()| new)
    }

    /// The first and the last wave from one time to another.
    pub fn within(&self, first: Time, last: Time) -> Option<(Time, Time)> {
        let mut times = (first <= last).then(|| self.all.range(first..=last).map(|it| *it.0))?;
        let first = times.next()?;
        Some((first, times.next_back().unwrap_or(first)))
    }

    /// Ends an update. Returns whether a wave has come or gone, or has other usages.
    pub fn publish(&mut self) -> bool {
        let mut has_changed = false;
        while let Some(time) = self.touched.pop() {
            let wave = self.get_mut(time);
            let used = Usage::ALL.into_iter().filter(|&usage| wave.accesses[usage as usize] > 0);
            let now = (wave.steps > 0).then(|| used.collect());
            wave.is_touched = false;
            let then = std::mem::replace(&mut wave.published, now);
            self.len = self.len + usize::from(now.is_some()) - usize::from(then.is_some());
            has_changed |= now != then;
        }
        has_changed
    }
}

impl LivePlan {
    /// The waves that have steps, in the order that they run.
    pub fn waves(&self) -> impl Iterator<Item = LiveWave> {
        let waves = self.waves.all.iter().filter(|(_, wave)| wave.steps > 0);
        let barriers = barriers::before_each(waves.clone().filter_map(|(_, wave)| wave.published));
        waves.zip(barriers).map(|((&time, wave), barrier)| LiveWave {
            time,
            lane: wave.lane,
            steps: wave.steps as usize,
            barrier,
        })
    }

    /// How many [waves](Self::waves) there are.
    pub fn wave_count(&self) -> usize {
        self.waves.len
    }

    pub(super) fn join_wave(&mut self, step: StepHandle, time: Time) {
        self.steps[step.index()].wave = Some(time);
        self.count_in_wave(step, time, 1);
    }

    pub(super) fn leave_wave(&mut self, step: StepHandle) {
        if let Some(time) = self.steps[step.index()].wave.take() {
            self.count_in_wave(step, time, -1);
        }
    }

    fn count_in_wave(&mut self, step: StepHandle, time: Time, count: i32) {
        let wave = self.waves.get_mut(time);
        wave.steps = wave.steps.strict_add_signed(count);
        self.count_accesses(step, self.all_accesses(step), time, count);
        self.repairs.steps.push(step);
    }

    pub(super) fn count_accesses(
        &mut self,
        step: StepHandle,
        indices: Range<usize>,
        time: Time,
        count: i32,
    ) {
        let wave = self.waves.get_mut(time);
        for access in &self.steps[step.index()].step.accesses[indices] {
            let accesses = &mut wave.accesses[access.usage as usize];
            *accesses = accesses.strict_add_signed(count);
            let tracked = &mut self.resources[access.resource.index()];
            if tracked.resource.transient && tracked.tenant.count(time, wave.lane, access, count) {
                self.unsettled.push(access.resource);
            }
        }
        if !std::mem::replace(&mut wave.is_touched, true) {
            self.waves.touched.push(time);
        }
    }
}
