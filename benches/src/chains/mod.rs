//! Graphs that keep their structure from frame to frame.

pub mod background;
mod graph_crate;
mod plain_wgpu;
mod raw_vulkan;
pub mod shape;
mod with_heddle;

use crate::device::Device;
use crate::measure::{Bench, entry};
use crate::results::Bound::{AtLeast, AtMost};
use crate::threads::THREADS;
use anyhow::Result;
use heddle::{Executor, Options};
use shape::{LARGEST, MIXED, SHAPES, Shape};
use with_heddle::WithHeddle;

pub fn unchanged(bench: &mut Bench, device: &Device, only: Option<&str>) -> Result<()> {
    let second_device = graph_crate::open(device)?;
    for shape in SHAPES.into_iter().filter(|shape| only.is_none_or(|name| name == shape.name)) {
        let heddle = |name, options| {
            Ok::<_, anyhow::Error>(entry(name, WithHeddle::new(device, shape, options, false)?))
        };
        // The other options are timed with no fusion, which would leave them little to record.
        let threaded = || Options::default().threads(THREADS).fusion(false);
        let portable = || threaded().executor(Executor::Portable);
        let mut entries = vec![
            heddle("heddle", threaded().fusion(true))?,
            heddle("heddle portable", portable().fusion(true))?,
            heddle("heddle, no fusion", threaded())?,
            heddle("heddle, no replay", threaded().replay(false))?,
            heddle("heddle, no replay, 1 thread", threaded().replay(false).threads(1))?,
            heddle("heddle portable, no fusion", portable())?,
            heddle("heddle portable, 1 thread", portable().threads(1))?,
            entry("hand-written Vulkan replay", raw_vulkan::Replay::new(device, shape)?),
        ];
        entries
            .extend(plain_wgpu::VARIANTS.map(|(name, variant)| {
                entry(name, plain_wgpu::Plain::new(device, shape, variant))
            }));
        entries.push(entry(
            "wgpu, batched by hand",
            plain_wgpu::Plain::new(device, shape.batched(), plain_wgpu::VARIANTS[0].1),
        ));
        judge(bench, shape, entries)?;

        // Apart from the others, since the GPU takes a while to switch between devices.
        let peer = entry(
            "vk-graph, built each frame",
            graph_crate::VkGraph::new(&second_device, device, shape)?,
        );
        bench.compare(&format!("{}, on its own device", shape.name), 2, vec![peer])?;
    }
    if only.is_none_or(|name| name == MIXED.name) {
        let mut entries = vec![entry(
            "heddle",
            WithHeddle::new(device, MIXED, Options::default().threads(THREADS), false)?,
        )];
        entries.extend(
            plain_wgpu::VARIANTS
                .map(|(name, it)| entry(name, plain_wgpu::Plain::new(device, MIXED, it))),
        );
        let figures = bench.compare(MIXED.name, 8, entries)?;
        let best = figures[1..].iter().map(|it| it.total_us).fold(f64::INFINITY, f64::min);
        bench.results.note(
            format!("{}: times faster than the best plain wgpu", MIXED.name),
            best / figures[0].total_us,
        );
    }
    Ok(())
}

fn judge(bench: &mut Bench, shape: Shape, entries: Vec<crate::measure::Entry>) -> Result<()> {
    let figures = bench.compare(shape.name, 8, entries)?;
    let [
        heddle,
        _,
        unfused,
        afresh,
        afresh_alone,
        portable,
        portable_alone,
        replay,
        plain @ ..,
        batched,
    ] = &figures[..]
    else {
        unreachable!("there is a figure for each entry")
    };
    let best = plain.iter().map(|figure| figure.total_us).fold(f64::INFINITY, f64::min);
    let mut target = |what: &str, measured, bound| {
        bench.results.target(format!("{}: {what}", shape.name), measured, bound)
    };
    target("times faster than the best plain wgpu", best / heddle.total_us, AtLeast(shape.target));
    target(
        "times faster than wgpu batched by hand",
        batched.total_us / heddle.total_us,
        AtLeast(1.0),
    );
    target(
        "µs with no fusion, against hand-written replay",
        unfused.total_us,
        AtMost(replay.total_us * 1.15 + 30.0),
    );
    if ["1x1024", "16x64-1MiB"].contains(&shape.name) {
        target(
            "times faster than hand-written replay",
            replay.total_us / heddle.total_us,
            AtLeast(5.0),
        );
    }
    target(
        "portable µs with no fusion, against the best plain wgpu",
        portable.total_us,
        AtMost(best * 1.1 + 30.0),
    );
    // Where the default is to use one thread, the two run the same code and differ only by noise.
    target(
        "no replay, time with threads over without",
        afresh.total_us / afresh_alone.total_us,
        AtMost(1.0),
    );
    target(
        "portable, time with threads over without",
        portable.total_us / portable_alone.total_us,
        AtMost(1.0),
    );
    if shape.name == LARGEST.name {
        target("CPU µs for an unchanged frame", heddle.cpu_us, AtMost(100.0));
        target(
            "heap allocations in an unchanged frame",
            heddle.heap_allocations as f64,
            AtMost(shape.steps as f64 - 1.0),
        );
        target(
            "recording afresh, speed-up on 8 threads",
            afresh_alone.cpu_us / afresh.cpu_us,
            AtLeast(2.5),
        );
    }
    Ok(())
}

pub fn new_parameters(bench: &mut Bench, device: &Device) -> Result<()> {
    let heddle = entry("heddle", WithHeddle::new(device, LARGEST, Options::default(), true)?);
    let figures = bench.compare("100x100, every parameter changed", 8, vec![heddle])?;
    bench.results.target(
        "CPU µs with 10,000 passes' parameters changed",
        figures[0].cpu_us,
        AtMost(1000.0),
    );
    Ok(())
}
