//! Seeded random graphs, edited between frames, against a model that runs one pass at a time.
//!
//! `HEDDLE_TEST_SEEDS` sets how many graphs each test runs; a real GPU has time for thousands.

mod chains;
mod generate;
mod holding;
mod interpret;
mod model;
mod routes;
mod scenario;
mod spawn;

use crate::support::*;
use heddle::{Engine, Executor, GpuTiming, Options};
use scenario::Recipe;

const WHOLE: Recipe = Recipe { rounds: 8, frames_between_edits: 1, has_gaps: false };

fn seeds() -> u64 {
    std::env::var("HEDDLE_TEST_SEEDS").map_or(8, |count| count.parse().unwrap())
}

/// One engine for all of them, so that each graph inherits the last one's caches and memory.
fn run_seeds(first: u64, engine: &mut Engine, recipe: Recipe) {
    let count = seeds();
    let (mut compared, mut frames) = (0, 0);
    for seed in first..first + count {
        eprintln!("seed {seed}");
        let outcome = scenario::run(engine, seed, recipe);
        (compared, frames) = (compared + outcome.0, frames + outcome.1);
    }
    assert!(compared > count as usize * 2000, "only {compared} words had a known value");
    assert!(frames > count * 4, "only {frames} frames ran");
}

macro_rules! on_each_executor {
    ($($name:ident: $first:literal, $options:expr, $recipe:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn vulkan() {
                if has_vulkan() {
                    run_seeds($first * 1_000_000, &mut engine($options.executor(Executor::Vulkan)), $recipe);
                }
            }

            #[test]
            fn portable() {
                run_seeds($first * 1_000_000, &mut engine($options.executor(Executor::Portable)), $recipe);
            }
        }
    )*};
}

on_each_executor! {
    by_default: 0, Options::default().threads(4), WHOLE;
    with_poison: 1, Options::default().poison(true), WHOLE;
    within_a_budget: 6, Options::default().budget(120_000), WHOLE;
    without_aliasing: 2, Options::default().aliasing(false), WHOLE;
    without_reordering: 3, Options::default().reordering(false), WHOLE;
    without_replay: 4, Options::default().replay(false).threads(4), WHOLE;
    with_labels: 7, Options::default().labels(true), WHOLE;
    without_threads: 5, Options::default().threads(1).frames_in_flight(1), WHOLE;
    with_gaps: 9, Options::default(), Recipe { rounds: 16, has_gaps: true, ..WHOLE };
}

/// Some routes of copies need features.
#[test]
fn with_every_feature() {
    on_both_featured(|engine| run_seeds(10_000_000, engine, WHOLE));
}

#[test]
fn with_every_pass_timed() {
    for executor in executors() {
        let options = Options::default().executor(executor);
        let engine = &mut engine_with(heddle::wgpu::Features::TIMESTAMP_QUERY, options);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        run_seeds(8_000_000, engine, WHOLE);
    }
}

/// Long graphs, left alone for long enough to be recorded whole and batched.
#[test]
fn settled_between_edits() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut crate::batching::batching_engine();
    for seed in (0..seeds().div_ceil(4)).map(|index| index * 8 + 7) {
        eprintln!("seed {seed}");
        let recipe = Recipe { rounds: 2, frames_between_edits: 16, ..WHOLE };
        assert!(scenario::run(engine, seed, recipe).0 > 2000);
    }
    assert_eq!(engine.counters().batched_dispatches > 0, crate::batching::can_batch(engine));
}
