//! Graphs whose passes and buffers come and go: each frame, one chain is replaced by a new one.

mod plain_wgpu;
mod with_heddle;

use crate::device::Device;
use crate::measure::{Bench, entry};
use crate::results::Bound::AtMost;
use anyhow::Result;
use heddle::{Executor, Options};

const MAX_WORDS: usize = 16_384;

/// Enough for the pools to have met every size.
const WARM_UP: usize = 200;

/// Gives every contender the same sequence of replacements.
struct Churn {
    chains: usize,
    steps: usize,
    rng: fastrand::Rng,
}

impl Churn {
    fn new(chains: usize, steps: usize) -> Self {
        Churn { chains, steps, rng: fastrand::Rng::with_seed(1) }
    }

    fn victim(&mut self) -> usize {
        self.rng.usize(0..self.chains)
    }

    /// The length of each step's output. None is longer than its input.
    fn lengths(&mut self) -> Vec<usize> {
        let mut words = self.rng.usize(4096..MAX_WORDS);
        (0..self.steps).map(|_| (words -= self.rng.usize(0..100), words).1).collect()
    }
}

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    for (case, chains, steps, allowance) in
        [("25 passes respawned", 1, 25, 1.2), ("1 of 200 groups replaced", 200, 3, 1.0)]
    {
        let heddle =
            |options| with_heddle::WithHeddle::new(device, Churn::new(chains, steps), options);
        let plain = |by_waves| plain_wgpu::Plain::new(device, Churn::new(chains, steps), by_waves);
        let entries = vec![
            entry("heddle", heddle(Options::default())?),
            entry("heddle portable", heddle(Options::default().executor(Executor::Portable))?),
            entry("wgpu with a buffer pool, one pass", plain(false)),
            entry("wgpu with a buffer pool, a pass per wave", plain(true)),
        ];
        let figures = bench.compare(case, WARM_UP.min(bench.frames * 4), entries)?;
        let ratio = figures[0].cpu_us / figures[2].cpu_us.min(figures[3].cpu_us);
        bench.results.target(
            format!("{case}: CPU time over hand-written wgpu's"),
            ratio,
            AtMost(allowance),
        );
        if chains == 1 {
            bench.results.target(
                format!("{case}: GPU allocations once warm"),
                figures[0].gpu_allocations as f64,
                AtMost(0.0),
            );
        }
    }
    Ok(())
}
