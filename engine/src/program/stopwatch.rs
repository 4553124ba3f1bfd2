//! Puts timestamps among a program's commands as it is built.

use super::Builder;
use crate::gpu::{Command, STAMPS_PER_PAGE, StampPage};
use crate::report::{Stamps, TimedStep, TimedWave, Timetable};
use crate::util::Shared;
use crate::{GpuTiming, Result};
use heddle_graph::{Barrier, Lane, StepId, Plan, Usage};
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

pub(super) struct Stopwatch {
    times_passes: bool,
    table: Timetable,
    pages: Pages,
    counts: [u32; 2],
    /// The open wave's lane, its first stamp and its first step.
    lane: Lane,
    wave_start: u32,
    first_step: usize,
}

impl Stopwatch {
    /// None if timing is off, or the device has no timestamps.
    pub fn new(timing: GpuTiming, plan: &Plan, builder: &mut Builder) -> Result<Option<Self>> {
        let (gpu, pages) = (builder.gpu, &mut builder.caches.stamp_pages);
        if timing == GpuTiming::Off || !gpu.caps.features.contains(wgpu::Features::TIMESTAMP_QUERY)
        {
            return Ok(None);
        }
        let times_passes = timing == GpuTiming::Passes;
        for lane in [Lane::Raw, Lane::Tracked] {
            let waves = plan.waves.iter().filter(|wave| wave.lane == lane);
            let most = waves.map(|wave| 1 + if times_passes { wave.passes.len() } else { 1 });
            let needed = most.sum::<usize>().div_ceil(STAMPS_PER_PAGE as usize);
            while pages[lane as usize].len() < needed {
                pages[lane as usize]
                    .push(Shared::new(gpu.create_stamp_page(lane, STAMPS_PER_PAGE)?));
            }
        }
        Ok(Some(Stopwatch {
            times_passes,
            table: Timetable::default(),
            pages: pages.clone(),
            counts: [0; 2],
            lane: Lane::Raw,
            wave_start: 0,
            first_step: 0,
        }))
    }

    /// Within a run, a wave starts at the stamp that ended the one before.
    pub fn begin_wave(&mut self, lane: Lane, starts_run: bool, commands: &mut Vec<Command>) {
        self.lane = lane;
        if starts_run {
            self.stamp(commands);
        }
        (self.wave_start, self.first_step) = (self.latest(), self.table.steps.len());
    }

    /// Follows the command of a step that has work to do.
    pub fn end_step(&mut self, builder: &Builder, step: StepId, commands: &mut Vec<Command>) {
        let stamps = self.times_passes.then(|| self.lap(self.latest(), commands));
        let pass = builder.lowered.passes[builder.lowered.steps[step.index()].pass as usize].entity;
        self.table.steps.push(TimedStep { stamps, step, pass, name: builder.scene.title(pass) });
    }

    /// A stamp waits for earlier commands, but doesn't keep later ones from starting.
    pub fn separator(&self) -> Option<Command> {
        let follows_another = self.table.steps.len() > self.first_step;
        (self.times_passes && self.lane == Lane::Raw && follows_another).then(|| {
            let all = Usage::ALL.into_iter().collect();
            Command::Barrier(Barrier { before: all, after: all })
        })
    }

    pub fn end_wave(&mut self, commands: &mut Vec<Command>) {
        let steps = self.first_step..self.table.steps.len();
        let stamps = (!steps.is_empty()).then(|| match self.times_passes {
            true => Stamps { lane: self.lane, start: self.wave_start, end: self.latest() },
            false => self.lap(self.wave_start, commands),
        });
        if let [only] = &mut self.table.steps[steps.clone()] {
            only.stamps = stamps;
        }
        self.table.waves.push(TimedWave { stamps, steps });
    }

    pub fn finish(self) -> Timed {
        Timed { table: Arc::new(self.table), pages: self.pages, counts: self.counts }
    }

    fn lap(&mut self, start: u32, commands: &mut Vec<Command>) -> Stamps {
        self.stamp(commands);
        Stamps { lane: self.lane, start, end: self.latest() }
    }

    fn stamp(&mut self, commands: &mut Vec<Command>) {
        let count = &mut self.counts[self.lane as usize];
        let page = &self.pages[self.lane as usize][(*count / STAMPS_PER_PAGE) as usize];
        commands.push(Command::Stamp(page.clone(), *count % STAMPS_PER_PAGE));
        *count += 1;
    }

    fn latest(&self) -> u32 {
        self.counts[self.lane as usize] - 1
    }
}
