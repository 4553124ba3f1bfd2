//! Puts timestamps among a program's commands.

use super::Builder;
use super::sequence::{Item, Sequence, Stage};
use crate::gpu::{Command, STAMPS_PER_PAGE, StampPage};
use crate::report::{Stamps, TimedStep, TimedWave, Timetable};
use crate::util::Shared;
use crate::{GpuTiming, Result};
use heddle_graph::{Barrier, Lane, StepHandle, Time, Usage};
use std::sync::Arc;

/// Each lane's pages, by `lane as usize`.
pub(crate) type Pages = [Vec<Shared<StampPage>>; 2];

/// What a timed program leaves for its frames to fetch.
pub(crate) struct Timed {
    pub table: Arc<Timetable>,
    pages: Pages,
    counts: [u32; 2],
}

impl Timed {
    /// The pages that a lane writes, each with how many of its stamps.
    pub fn pages(&self, lane: Lane) -> impl Iterator<Item = (&Shared<StampPage>, u32)> {
        let count = self.counts[lane as usize];
        let firsts = (0..count).step_by(STAMPS_PER_PAGE as usize);
        self.pages[lane as usize]
            .iter()
            .zip(firsts.map(move |first| STAMPS_PER_PAGE.min(count - first)))
    }

    pub fn resolves(&self, lane: Lane) -> impl Iterator<Item = Command> {
        self.pages(lane).map(|(page, count)| Command::Resolve(page.clone(), count))
    }
}

/// A timed copy of a sequence, as it is being made.
struct Stopwatch {
    times_passes: bool,
    items: Vec<Item>,
    table: Timetable,
    pages: Pages,
    counts: [u32; 2],
    /// The open wave's time and lane.
    wave: (Time, Lane),
}

/// The same commands with stamps among them, unless timing is off or the device has no timestamps.
pub(super) fn time(
    sequence: &Sequence,
    builder: &mut Builder,
) -> Result<Option<(Sequence, Timed)>> {
    let (gpu, pages) = (builder.gpu, &mut builder.caches.stamp_pages);
    if builder.timing == GpuTiming::Off
        || !gpu.caps.features.contains(wgpu::Features::TIMESTAMP_QUERY)
    {
        return Ok(None);
    }
    let times_passes = builder.timing == GpuTiming::Passes;
    for lane in [Lane::Raw, Lane::Tracked] {
        let waves = builder.lowered.plan.waves().filter(|wave| wave.lane == lane);
        let most = waves.map(|wave| 1 + if times_passes { wave.steps } else { 1 });
        let needed = most.sum::<usize>().div_ceil(STAMPS_PER_PAGE as usize);
        while pages[lane as usize].len() < needed {
            pages[lane as usize].push(Shared::new(gpu.create_stamp_page(lane, STAMPS_PER_PAGE)?));
        }
    }
    let (items, table, counts) = Default::default();
    let mut stopwatch = Stopwatch {
        times_passes,
        items,
        table,
        pages: pages.clone(),
        counts,
        wave: (Time::END, Lane::Raw),
    };
    let all: Vec<_> = sequence.items().collect();
    for wave in all.chunk_by(|a, b| a.time == b.time) {
        let (handover, own) = wave.split_at(wave.partition_point(|it| it.stage < Stage::Barrier));
        stopwatch.items.extend(handover.iter().copied().cloned());
        if !own.is_empty() {
            stopwatch.add_wave(own, builder);
        }
    }
    let Stopwatch { mut items, table, pages, counts, .. } = stopwatch;
    let timed = Timed { table: Arc::new(table), pages, counts };
    items
        .extend(timed.resolves(Lane::Raw).map(|resolve| unsorted((Time::END, Lane::Raw), resolve)));
    Ok(Some((Sequence::new(items), timed)))
}

fn unsorted((time, lane): (Time, Lane), command: Command) -> Item {
    Item { time, stage: Stage::Other, step: None, lane, command }
}

impl Stopwatch {
    fn add_wave(&mut self, items: &[&Item], builder: &Builder) {
        self.wave = (items[0].time, items[0].lane);
        // Within a run, a wave starts at the stamp that ended the one before.
        if self
            .items
            .last()
            .is_none_or(|last| last.lane != self.wave.1 || last.stage == Stage::Claim)
        {
            self.stamp();
        }
        let (start, first) = (self.latest(), self.table.steps.len());
        for &item in items {
            let step =
                item.step.map(|it| it.0).filter(|&it| !builder.lowered.step(it).op.does_nothing());
            // A stamp waits for earlier commands, but doesn't keep later ones from starting.
            if step.is_some()
                && self.times_passes
                && item.lane == Lane::Raw
                && self.table.steps.len() > first
            {
                let all = Usage::ALL.into_iter().collect();
                self.items.push(unsorted(
                    self.wave,
                    Command::Barrier(Barrier { before: all, after: all }),
                ));
            }
            self.items.push(item.clone());
            step.into_iter().for_each(|step| self.end_step(step, builder));
        }
        let steps = first..self.table.steps.len();
        let stamps = (!steps.is_empty()).then(|| match self.times_passes {
            true => Stamps { lane: self.wave.1, start, end: self.latest() },
            false => self.lap(start),
        });
        if let [only] = &mut self.table.steps[steps.clone()] {
            only.stamps = stamps;
        }
        self.table.waves.push(TimedWave { stamps, steps });
    }

    /// Follows the command of a step that has work to do.
    fn end_step(&mut self, step: StepHandle, builder: &Builder) {
        let (stamps, pass) =
            (self.times_passes.then(|| self.lap(self.latest())), builder.lowered.step(step).pass);
        self.table.steps.push(TimedStep { stamps, step, pass, name: builder.scene.title(pass) });
    }

    fn lap(&mut self, start: u32) -> Stamps {
        self.stamp();
        Stamps { lane: self.wave.1, start, end: self.latest() }
    }

    fn stamp(&mut self) {
        let lane = self.wave.1 as usize;
        let page = self.pages[lane][(self.counts[lane] / STAMPS_PER_PAGE) as usize].clone();
        self.items
            .push(unsorted(self.wave, Command::Stamp(page, self.counts[lane] % STAMPS_PER_PAGE)));
        self.counts[lane] += 1;
    }

    fn latest(&self) -> u32 {
        self.counts[self.wave.1 as usize] - 1
    }
}
