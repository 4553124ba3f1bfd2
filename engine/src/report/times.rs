//! How long a frame's waves and passes took on the GPU.

use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::StepHandle;
use std::{ops::Range, sync::Arc, time::Duration};

/// What a renderer times on the GPU. See
/// [`Renderer::set_gpu_timing`](crate::Renderer::set_gpu_timing).
///
/// A *wave* is a set of passes that don't depend on each other, so that the GPU can run them
/// together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GpuTiming {
    /// Times nothing. The commands have no timestamps, so this costs nothing.
    #[default]
    Off,
    /// Times each wave. A pass that is alone in its wave gets that wave's time.
    ///
    /// This adds a timestamp for each wave, and one readback. Passes are still replayed, fused and
    /// batched as usual.
    Waves,
    /// Times each wave and each pass. Passes are not fused or batched, so a wave of many passes
    /// gets slower.
    ///
    /// Passes that the Vulkan executor records directly run one at a time. Passes that are
    /// recorded through wgpu may still overlap, so each of those is timed from the end of the one
    /// before.
    Passes,
}

/// The GPU times of one finished frame, from [`Renderer::gpu_times`](crate::Renderer::gpu_times).
///
/// A pass that was off, culled, held back or skipped has a time of `None`, never zero. So does a
/// pass that the [`GpuTiming`] didn't measure.
#[derive(Clone, Debug)]
pub struct GpuTimes {
    frame: u64,
    pub(crate) table: Arc<Timetable>,
    /// In the order of the table's.
    waves: Vec<Option<Duration>>,
    steps: Vec<Option<Duration>>,
    passes: EntityHashMap<Option<Duration>>,
}

/// Which timestamps a program puts around what.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Timetable {
    pub waves: Vec<TimedWave>,
    /// The steps that have work to do, in the order that they run.
    pub steps: Vec<TimedStep>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct TimedWave {
    pub stamps: Option<Stamps>,
    pub steps: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct TimedStep {
    pub stamps: Option<Stamps>,
    pub step: StepHandle,
    pub pass: Entity,
    pub name: String,
}

/// A start and an end. Each lane numbers its own, and may count other ticks than the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamps {
    pub lane: heddle_graph::Lane,
    pub start: u32,
    pub end: u32,
}

impl GpuTimes {
    pub(crate) fn new(
        frame: u64,
        table: Arc<Timetable>,
        between: impl Fn(Stamps) -> Option<Duration>,
    ) -> Self {
        let waves = table.waves.iter().map(|wave| between(wave.stamps?)).collect();
        let steps: Vec<_> = table.steps.iter().map(|step| between(step.stamps?)).collect();
        let mut passes = EntityHashMap::new();
        for (step, &time) in table.steps.iter().zip(&steps) {
            let sum = passes.entry(step.pass).or_insert(Some(Duration::ZERO));
            *sum = sum.zip(time).map(|(sum, time)| sum + time);
        }
        GpuTimes { frame, table, waves, steps, passes }
    }

    /// The [number](crate::Frame::number) of the frame.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Each wave's time, including the barrier in front of the wave.
    pub fn waves(&self) -> &[Option<Duration>] {
        &self.waves
    }

    /// The sum of the waves' times. It leaves out queued writes, and the gaps between commands
    /// that Heddle records directly on Vulkan and those that go through wgpu.
    pub fn total(&self) -> Option<Duration> {
        self.waves.iter().flatten().copied().reduce(|sum, time| sum + time)
    }

    /// A pass's time. For a repeated pass, it is the sum of all its rounds. Draws count towards
    /// their render pass.
    pub fn pass(&self, pass: Entity) -> Option<Duration> {
        *self.passes.get(&pass)?
    }

    /// The steps of a wave that have a time.
    pub(crate) fn steps_of(&self, wave: usize) -> impl Iterator<Item = (&TimedStep, Duration)> {
        let range = self.table.waves[wave].steps.clone();
        range.filter_map(|index| Some((&self.table.steps[index], self.steps[index]?)))
    }
}
