//! Heddle's benchmarks, with its peers beside it. Every result is checked.

mod allocations;
mod allocator;
mod chains;
mod churn;
mod conditions;
mod copies;
mod deferred;
mod device;
mod draws;
mod fluid;
mod fusion;
mod images;
mod launch;
mod measure;
mod packing;
mod planning;
mod primitives;
mod profile;
mod results;
mod shaders;
mod tables;
mod threads;
mod video;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// Unchanged frames of seven shapes, against plain wgpu, vk-graph and hand-written Vulkan.
    Shapes,
    /// Small frames while a long graph runs on a second queue, against hand-written Vulkan.
    Background,
    /// Frames in which every parameter changes.
    Parameters,
    /// Frames in which groups of passes are replaced, switched or resized.
    Churn,
    /// 10,000 draws, unchanged and edited, against hand-written wgpu.
    Draws,
    /// The deferred renderer at 4K: memory, and both executors' frame times.
    Deferred,
    /// Starting with 200 pipelines, cold and warm.
    Start,
    /// Frames while 50 shaders compile or reload.
    Reload,
    /// A repeated small launch, upload and readback included, against hand-written wgpu.
    Launch,
    /// The image passes at 4K, against a copy.
    Images,
    /// Six image passes at 4K, fused, unfused and fused by hand.
    Fusion,
    /// Copies and clears at 4K, on both executors.
    Copies,
    /// Replacing a texture in a small table and in a large one.
    Tables,
    /// A solver, small rounds and a bloom under `While` and `If`.
    Conditions,
    /// Reduce, scan and sort, against a copy kernel, lampshade and CUB.
    Primitives,
    /// A fluid step, against a hand-written wgpu loop.
    Fluid,
    /// Pixel expressions on 1080p video, from host memory to host memory.
    Video,
    /// The planner alone.
    Planning,
    /// The region allocator, against the offset-allocator crate.
    Allocator,
    /// The interval packer alone, against placing the largest first.
    Packing,
}

/// Times Heddle and its peers on this machine's GPU.
#[derive(Parser)]
struct Arguments {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// Timed frames for each contender
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Run only the shape, edit, primitive or image pass with this name, such as 4x16 or "sort keys"
    #[arg(long)]
    shape: Option<String>,
    /// Pack the id,lower,upper,size CSV files in this folder [default: generated problems]
    #[arg(long, value_name = "DIR")]
    instances: Option<PathBuf>,
    /// Write the figures, targets and puffin totals as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the profiled frames for puffin_viewer
    #[arg(long, value_name = "FILE")]
    puffin: Option<PathBuf>,
    /// Print where Heddle's time goes
    #[arg(long)]
    scopes: bool,
    /// How the `start` suite times a start in a process of its own
    #[arg(long, hide = true, num_args = 3)]
    start: Vec<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let device = device::Device::open()?;
    if !arguments.start.is_empty() {
        return shaders::start(&device, &arguments.start);
    }
    let results = results::Results::new(&device.adapter.get_info(), arguments.scopes);
    let mut bench = measure::Bench {
        frames: arguments.frames as usize,
        profiler: profile::Profiler::new(),
        results,
    };

    let wanted = |suite| arguments.suites.is_empty() || arguments.suites.contains(&suite);
    if wanted(Suite::Shapes) {
        chains::unchanged(&mut bench, &device, arguments.shape.as_deref())?;
    }
    if wanted(Suite::Background) {
        chains::background::run(&mut bench, &device)?;
    }
    if wanted(Suite::Parameters) {
        chains::new_parameters(&mut bench, &device)?;
    }
    if wanted(Suite::Churn) {
        churn::run(&mut bench, &device, arguments.shape.as_deref())?;
    }
    if wanted(Suite::Draws) {
        draws::run(&mut bench, &device, arguments.shape.as_deref())?;
    }
    if wanted(Suite::Deferred) {
        deferred::run(&mut bench, &device)?;
    }
    if wanted(Suite::Start) {
        shaders::starting(&mut bench)?;
    }
    if wanted(Suite::Reload) {
        shaders::while_compiling(&mut bench, &device)?;
    }
    if wanted(Suite::Launch) {
        launch::run(&mut bench, &device)?;
    }
    if wanted(Suite::Images) {
        images::run(&mut bench, &device, arguments.shape.as_deref())?;
    }
    if wanted(Suite::Fusion) {
        fusion::run(&mut bench, &device)?;
    }
    if wanted(Suite::Copies) {
        copies::run(&mut bench, &device)?;
    }
    if wanted(Suite::Tables) {
        tables::run(&mut bench, &device)?;
    }
    if wanted(Suite::Conditions) {
        conditions::run(&mut bench, &device)?;
    }
    if wanted(Suite::Primitives) {
        primitives::run(&mut bench, &device, arguments.shape.as_deref())?;
    }
    if wanted(Suite::Fluid) {
        fluid::run(&mut bench, &device)?;
    }
    if wanted(Suite::Video) {
        video::run(&mut bench, &device)?;
    }
    if wanted(Suite::Planning) {
        planning::run(&mut bench)?;
    }
    if wanted(Suite::Allocator) {
        allocator::run(&mut bench)?;
    }
    if wanted(Suite::Packing) {
        packing::run(&mut bench, arguments.instances.as_deref())?;
    }

    bench.results.print_targets();
    if let Some(path) = arguments.json {
        std::fs::write(path, serde_json::to_string_pretty(&bench.results)?)?;
    }
    if let Some(path) = arguments.puffin {
        bench.profiler.save(&path)?;
    }
    Ok(())
}
