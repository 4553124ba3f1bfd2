//! Times contenders in alternating rounds, so that a drifting clock affects them alike.

use crate::results::{Figure, Results};
use crate::{allocations, profile::Profiler};
use anyhow::{Context, Result};
use std::time::Instant;

const ROUNDS: usize = 10;

/// Untimed frames before each round.
const SETTLE: usize = 2;

pub trait Contender {
    /// Does all of a frame's work on the CPU, and submits it.
    fn frame(&mut self) -> Result<()>;
    fn wait(&mut self) -> Result<()>;
    /// Runs one more frame, into outputs that held something else, and compares them with the CPU's.
    fn check(&mut self) -> Result<()>;
    /// How many buffers it has created, if it counts them.
    fn gpu_allocations(&mut self) -> u64 {
        0
    }
}

pub type Entry = (String, Box<dyn Contender>);

pub fn entry(name: impl Into<String>, contender: impl Contender + 'static) -> Entry {
    (name.into(), Box::new(contender))
}

pub struct Bench {
    pub frames: usize,
    pub profiler: Profiler,
    pub results: Results,
}

impl Bench {
    /// Returns each contender's medians, in order. `warm_up` frames come first.
    pub fn compare(
        &mut self,
        case: &str,
        warm_up: usize,
        mut entries: Vec<Entry>,
    ) -> Result<Vec<Figure>> {
        let mut samples = vec![(Vec::new(), Vec::new(), 0); entries.len()];
        for round in 0..ROUNDS.min(self.frames) {
            for ((_, contender), (cpu, total, allocated)) in entries.iter_mut().zip(&mut samples) {
                (0..if round == 0 { warm_up } else { SETTLE })
                    .try_for_each(|_| contender.frame().and_then(|()| contender.wait()))?;
                let before = contender.gpu_allocations();
                for _ in 0..self.frames.div_ceil(ROUNDS) {
                    let start = Instant::now();
                    contender.frame()?;
                    cpu.push(start.elapsed().as_secs_f64() * 1e6);
                    contender.wait()?;
                    total.push(start.elapsed().as_secs_f64() * 1e6);
                }
                *allocated += contender.gpu_allocations() - before;
            }
        }

        let mut figures = Vec::new();
        for ((name, mut contender), (cpu, total, gpu_allocations)) in
            entries.into_iter().zip(samples)
        {
            let (submitted, heap_allocations) = allocations::during(|| contender.frame());
            submitted.and_then(|()| contender.wait())?;
            let scopes = match name.starts_with("heddle") {
                true => {
                    self.profiler.totals(|| contender.frame().and_then(|()| contender.wait()))?
                }
                false => Vec::new(),
            };
            contender.check().with_context(|| format!("{case}, {name}"))?;
            let (cpu_us, total_us) = (median(cpu), median(total));
            figures.push(Figure {
                contender: name,
                total_us,
                cpu_us,
                heap_allocations,
                gpu_allocations,
                scopes,
            });
        }
        self.results.add_case(case, &figures);
        Ok(figures)
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
