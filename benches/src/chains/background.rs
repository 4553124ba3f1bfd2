//! Small frames while a long graph runs on a second queue, against the same by hand.

use super::raw_vulkan::Replay;
use super::shape::{SHAPES, Shape};
use super::with_heddle::WithHeddle;
use crate::device::Device;
use crate::measure::{Bench, Contender, median};
use crate::results::Bound::AtMost;
use anyhow::Result;
use heddle::Options;
use std::time::Instant;

/// About 400 ms on an H200.
const LONG: Shape =
    Shape { name: "long", chains: 8, steps: 1200, words: 63 << 18, target: 1.0, is_mixed: false };
const JOBS: usize = 5;

/// In µs: a job's length, and the median and the slowest of the frames beside it.
type Times = [f64; 3];

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    if !Replay::has_second_queue(device) {
        println!("\nbackground: this device has one queue");
        return Ok(());
    }
    let (long, unfused) = (LONG, Options::default().fusion(false));
    let mut ours = (
        WithHeddle::new(device, long, unfused.clone(), false)?,
        WithHeddle::new(device, SHAPES[1], unfused, false)?,
    );
    let mut theirs = (Replay::new(device, long)?, Replay::new(device, SHAPES[1])?);
    let (mut with_heddle, mut by_hand, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..JOBS {
        warm_up(&mut ours.1)?;
        let start = Instant::now();
        let job = ours.0.start()?;
        starts.push(start.elapsed().as_secs_f64() * 1e6);
        with_heddle.push(beside(&mut ours.1, || job.is_done())?);
        ours.0.finish(job)?;

        warm_up(&mut theirs.1)?;
        by_hand.push(theirs.0.in_background(|is_done| beside(&mut theirs.1, is_done))?);
    }
    ours.1.check()?;
    theirs.1.check()?;

    let medians =
        |all: &[Times]| [0, 1, 2].map(|it| median(all.iter().map(|times| times[it]).collect()));
    for (name, times) in [("heddle", &with_heddle), ("by hand", &by_hand)] {
        for (what, us) in
            ["the job", "the median frame", "the slowest frame"].into_iter().zip(medians(times))
        {
            bench.results.note(format!("background, {name}: µs for {what}"), us);
        }
    }
    bench.results.note("background, heddle: CPU µs to start a job of 9,600 passes", median(starts));
    let ratio = medians(&with_heddle)[2] / medians(&by_hand)[2];
    bench.results.target(
        "background: the slowest frame over hand-written Vulkan's",
        ratio,
        AtMost(1.5),
    );
    Ok(())
}

fn warm_up(frames: &mut dyn Contender) -> Result<()> {
    (0..20).try_for_each(|_| frames.frame().and_then(|()| frames.wait()))
}

fn beside(frames: &mut dyn Contender, is_done: impl Fn() -> bool) -> Result<Times> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || !is_done() {
        let start = Instant::now();
        frames.frame().and_then(|()| frames.wait())?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    let slowest = times.iter().copied().fold(0.0, f64::max);
    Ok([begun.elapsed().as_secs_f64() * 1e6, median(times), slowest])
}
