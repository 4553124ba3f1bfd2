//! Pixel expressions on 1080p 4:2:0 video, from host memory to host memory.

mod akarin;
mod bare;
mod cases;
mod traffic;
mod with_heddle;

use crate::device::Device;
use crate::measure::Bench;
use crate::results::Bound::{AtLeast, AtMost};
use anyhow::{Context, Result};
use cases::{Case, Clip};
use heddle::Executor;
use std::time::Duration;
use traffic::{Line, Rate, Until};
use with_heddle::WithHeddle;

const ROUNDS: usize = 2;
const WARM_UP: Until = Until::Frames(traffic::SLOTS + 4);
const ROUND: Until = Until::Elapsed(Duration::from_millis(120));

pub fn run(bench: &mut Bench, device: &Device) -> Result<()> {
    for case in [Case::Average8, Case::AverageF32] {
        let clip = Clip::new(case);
        let lines: [(_, &dyn Line); 3] = [
            ("heddle", &WithHeddle::new(device, &clip, Executor::Vulkan)?),
            ("heddle portable", &WithHeddle::new(device, &clip, Executor::Portable)?),
            ("bare upload and download", &bare::Bare::new(device, &clip)),
        ];
        let [ours, _, bare] = compare(bench, &clip, lines)?;
        let least = if matches!(case, Case::Average8) { 1.3 } else { 0.8 };
        bench.results.target(
            format!("{case}: rate over the bare one on one queue"),
            ours / bare,
            AtLeast(least),
        );
    }

    for case in [Case::Median, Case::Warp] {
        let clip = Clip::new(case);
        let lines: [(_, &dyn Line); 2] = [
            ("heddle", &WithHeddle::new(device, &clip, Executor::Vulkan)?),
            ("heddle portable", &WithHeddle::new(device, &clip, Executor::Portable)?),
        ];
        let [ours, _] = compare(bench, &clip, lines)?;
        let (peer, theirs) = match akarin::rate(case, &clip)? {
            Some(rate) => ("akarin", rate),
            None => ("plain Rust, for want of akarin,", cases::plain_rate(case, &clip)),
        };
        bench.results.note(format!("{case}: {peer} on all cores, frames a second"), theirs);
        let what = format!("{case}: times {peer} on all cores");
        bench.results.target(what, ours / theirs, AtLeast(3.0));
    }
    memory(bench, device)
}

/// Each line's frames a second, with the number of copying threads that suits it best.
fn compare<const N: usize>(
    bench: &mut Bench,
    clip: &Clip,
    lines: [(&str, &dyn Line); N],
) -> Result<[f64; N]> {
    let case = clip.case;
    println!("\n{:<50} {:>8}  µs a frame to {}", case.to_string(), "frames/s", Rate::PHASES);
    let mut best = [0.0f64; N];
    for threads in traffic::thread_counts() {
        let mut rates = [Rate::default(); N];
        for round in 0..ROUNDS {
            for ((name, line), rate) in lines.iter().zip(&mut rates) {
                let drive = |until| traffic::drive(*line, clip, threads, until);
                if round == 0 {
                    drive(WARM_UP).with_context(|| format!("{case}, {name}"))?;
                }
                *rate += drive(ROUND).with_context(|| format!("{case}, {name}"))?;
            }
        }
        for (((name, _), rate), best) in lines.iter().zip(rates).zip(&mut best) {
            println!("  {:<48} {rate}", format!("{name}, {threads} copying each way"));
            *best = best.max(rate.per_second());
        }
    }
    for ((name, _), best) in lines.iter().zip(best) {
        bench.results.note(format!("{case}: {name}, frames a second"), best);
    }
    Ok(best)
}

fn memory(bench: &mut Bench, device: &Device) -> Result<()> {
    let is_software = device.adapter.get_info().device_type == wgpu::DeviceType::Cpu;
    let frames = if is_software { 100 } else { 10_000 };
    let clip = Clip::new(Case::Average8);
    let line = WithHeddle::new(device, &clip, Executor::Vulkan)?;
    let threads = traffic::thread_counts().last().unwrap_or(1);
    let after = |frames| -> Result<_> {
        traffic::drive(&line, &clip, threads, Until::Frames(frames))?;
        Ok((line.counters(), resident_bytes()))
    };
    let ((start, resident), (end, resident_at_end)) = (after(frames / 10 + 30)?, after(frames)?);

    println!();
    let over = |what| format!("video: {what} over {frames} frames");
    let growth = |start: u64, end: u64| end as f64 - start as f64;
    let results = &mut bench.results;
    results.note("video: GPU memory, MiB", end.gpu_bytes as f64 / MIB);
    results.target(over("GPU bytes gained"), growth(start.gpu_bytes, end.gpu_bytes), AtMost(0.0));
    results.target(over("plans"), growth(start.plans, end.plans), AtMost(0.0));
    if let Some((start, end)) = resident.zip(resident_at_end) {
        // Less than one frame.
        results.target(over("resident MiB gained"), growth(start, end) / MIB, AtMost(2.0));
    }
    Ok(())
}

const MIB: f64 = (1 << 20) as f64;

/// Only Linux tells.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok().map(|kib: u64| kib << 10)
}
