//! `heddle plan`.

use crate::arguments::GraphArguments;
use crate::commands::{open, run_frames, summary};
use crate::graph_file::{Loaded, read_shader};
use crate::output::{self, Outputs};
use anyhow::Result;
use heddle::{Engine, GpuTiming};
use std::path::PathBuf;

/// Enough for the commands to have settled into the form that they keep.
const TIMED_FRAMES: u64 = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the inspector: one page with the graph, its edges' reasons and its memory
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the graph for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Run 8 frames first, and show the last one's GPU times
    #[arg(long, value_name = "EACH")]
    time: Option<Timed>,
    #[command(flatten)]
    graph: GraphArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Timed {
    Waves,
    Passes,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut engine, loaded) = open(&arguments.graph, &read_shader)?;
    if let Some(timed) = arguments.time {
        time(&mut engine, &loaded, timed)?;
    }
    let frame = engine.record_when_ready(loaded.graph, &[])?;
    let (report, outline) = (loaded.account_for(frame.report())?, frame.outline());
    loaded.warn_of_faults(&report);
    let mut outputs = Outputs::default();
    if let Some(path) = &arguments.html {
        outputs.add(path, outline.html().into_bytes())?;
    }
    if let Some(path) = &arguments.dot {
        outputs.add(path, outline.dot().into_bytes())?;
    }
    outputs.print(format!("{outline}\n{}", summary(&report)));
    outputs.commit()
}

fn time(engine: &mut Engine, loaded: &Loaded, timed: Timed) -> Result<()> {
    engine.renderer().set_gpu_timing(match timed {
        Timed::Waves => GpuTiming::Waves,
        Timed::Passes => GpuTiming::Passes,
    });
    run_frames(engine, loaded, TIMED_FRAMES)?;
    if !engine.renderer().device().features().contains(wgpu::Features::TIMESTAMP_QUERY) {
        output::warn("this device has no timestamps, so nothing has a time");
    }
    Ok(())
}
