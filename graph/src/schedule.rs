//! Groups passes into waves: the fewest that memory allows, then the shortest lifetimes.

use crate::buckets::Buckets;
use crate::hazards::{Dag, node};
use crate::lifetimes::{self, Ledger};
use crate::{Barrier, Lane, StepId, Wave, Workload};
use std::{cmp::Reverse, collections::BinaryHeap};

/// How many passes a wave turns away for want of memory before it closes. Bounds the search.
const LOOK_AHEAD: usize = 16;

pub(crate) struct Schedule {
    /// By pass; `None` where culled.
    wave_of: Vec<Option<u32>>,
    /// By wave.
    pub lanes: Vec<Lane>,
}

pub(crate) fn as_written(workload: &Workload, live: &[bool]) -> Schedule {
    let mut schedule = Schedule { wave_of: vec![None; live.len()], lanes: Vec::new() };
    for pass in workload.passes().filter(|pass| live[pass.index()]) {
        schedule.wave_of[pass.index()] = Some(schedule.lanes.len() as u32);
        schedule.lanes.push(workload.lane(pass));
    }
    schedule
}

/// `slack` is how many more bytes may be live than in the written order.
pub(crate) fn waves(workload: &Workload, dag: &Dag, live: &[bool], slack: u64) -> Schedule {
    puffin::profile_function!();
    let is_affordable = |schedule: &Schedule| {
        let peak = lifetimes::peak_of(workload, schedule.times());
        peak <= slack || peak - slack <= lifetimes::written_peak(workload, live)
    };
    let widest = levels(workload, dag, live).filter(is_affordable);
    let mut schedule = widest.unwrap_or_else(|| earliest(workload, dag, live, slack));
    schedule.delay_producers(workload, dag);
    schedule.drop_empty_waves();
    schedule
}

/// With one lane and no thought for memory, a pass's wave is just its depth.
fn levels(workload: &Workload, dag: &Dag, live: &[bool]) -> Option<Schedule> {
    let mut lanes =
        workload.passes().filter(|pass| live[pass.index()]).map(|pass| workload.lane(pass));
    let lane = lanes.next().filter(|&first| lanes.all(|lane| lane == first))?;
    let mut wave_of: Vec<_> = live.iter().map(|live| live.then_some(0)).collect();
    // Edges are in order of their targets, so a source's depth is final before it is used.
    for edge in dag.raw_edges() {
        let after_source = wave_of[edge.source().index()].map(|wave| wave + 1);
        wave_of[edge.target().index()] = wave_of[edge.target().index()].max(after_source);
    }
    let depth = wave_of.iter().max().copied()??;
    Some(Schedule { wave_of, lanes: vec![lane; depth as usize + 1] })
}

/// Runs each pass as soon as it can, and stays in a lane until that lane has nothing to run.
fn earliest(workload: &Workload, dag: &Dag, live: &[bool], slack: u64) -> Schedule {
    let mut schedule = Schedule { wave_of: vec![None; live.len()], lanes: Vec::new() };
    let mut ledger = Ledger::new(workload, live, slack);
    let mut waiting_for = vec![0u32; live.len()];
    for edge in dag.raw_edges() {
        waiting_for[edge.target().index()] += 1;
    }
    let mut program = workload.passes().filter(|pass| live[pass.index()]).peekable();
    let mut ready = [BinaryHeap::new(), BinaryHeap::new()];
    for pass in program.clone().filter(|pass| waiting_for[pass.index()] == 0) {
        ready[workload.lane(pass) as usize].push(Reverse(pass));
    }

    let (mut wave, mut turned_away) = (Vec::new(), Vec::new());
    while let Some(&frontier) = program.peek() {
        ledger.reach(frontier);
        if schedule.wave_of[frontier.index()].is_some() {
            program.next();
            continue;
        }
        let current = schedule.lanes.last().copied();
        for lane in current.into_iter().chain([workload.lane(frontier)]) {
            let ready = &mut ready[lane as usize];
            while turned_away.len() < LOOK_AHEAD
                && let Some(Reverse(pass)) = ready.pop()
            {
                if ledger.admit(pass) { &mut wave } else { &mut turned_away }.push(pass);
            }
            ready.extend(turned_away.drain(..).map(Reverse));
            if !wave.is_empty() {
                schedule.lanes.push(lane);
                break;
            }
        }
        for pass in wave.drain(..) {
            schedule.wave_of[pass.index()] = Some(schedule.lanes.len() as u32 - 1);
            ledger.finish(pass);
            for next in dag.neighbors(node(pass)) {
                waiting_for[next.index()] -= 1;
                if waiting_for[next.index()] == 0 {
                    let next = StepId(next.index() as u32);
                    ready[workload.lane(next) as usize].push(Reverse(next));
                }
            }
        }
    }
    schedule
}

impl Schedule {
    /// The live passes in program order, each with its wave.
    pub fn times(&self) -> impl Iterator<Item = (StepId, u32)> + Clone {
        (0..).map(StepId).zip(&self.wave_of).filter_map(|(pass, wave)| Some((pass, (*wave)?)))
    }

    /// Moves passes that touch transients towards their consumers, where no lifetime grows by it.
    fn delay_producers(&mut self, workload: &Workload, dag: &Dag) {
        let lifetimes = lifetimes::lifetimes(workload, self.times());
        let mut latest = [0, 0];
        let latest_of_lane: Vec<[u32; 2]> = (0..)
            .zip(&self.lanes)
            .map(|(wave, &lane)| {
                latest[lane as usize] = wave;
                latest
            })
            .collect();

        for pass in workload.passes().rev() {
            let first_death = (workload.accesses(pass).iter())
                .filter(|access| workload.resource(access.resource).transient)
                .filter_map(|access| Some(*lifetimes[access.resource.index()].as_ref()?.end()))
                .min();
            let first_consumer =
                dag.neighbors(node(pass)).filter_map(|next| self.wave_of[next.index()]).min();
            if let (Some(death), Some(consumer)) = (first_death, first_consumer) {
                let limit = death.min(consumer - 1) as usize;
                self.wave_of[pass.index()] =
                    Some(latest_of_lane[limit][workload.lane(pass) as usize]);
            }
        }
    }

    fn drop_empty_waves(&mut self) {
        let mut renumbered = vec![None; self.lanes.len()];
        self.times().for_each(|(_, wave)| renumbered[wave as usize] = Some(0));
        let mut is_used = renumbered.iter().map(Option::is_some);
        self.lanes.retain(|_| is_used.next() == Some(true));
        renumbered.iter_mut().flatten().zip(0..).for_each(|(wave, number)| *wave = number);
        self.wave_of
            .iter_mut()
            .for_each(|wave| *wave = wave.and_then(|old| renumbered[old as usize]));
    }

    /// The passes sorted by wave, and the waves.
    pub fn into_waves(
        self,
        barriers: impl Iterator<Item = Option<Barrier>>,
    ) -> (Vec<StepId>, Vec<Wave>) {
        let by_wave =
            Buckets::new(self.lanes.len(), self.times().map(|(pass, wave)| (wave as usize, pass)));
        let waves = (self.lanes.iter().zip(barriers).enumerate())
            .map(|(wave, (&lane, barrier))| Wave { passes: by_wave.range(wave), lane, barrier })
            .collect();
        (by_wave.items, waves)
    }
}
