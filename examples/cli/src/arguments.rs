//! The command line.

use crate::gpu::{DeviceArguments, EngineArguments};
use clap::{Args, Parser, Subcommand, value_parser};
use std::{path::PathBuf, time::Duration};

/// Runs shaders and graph files on pictures, arrays and video.
#[derive(Parser)]
#[command(name = "heddle", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a graph, then write its outputs
    Run(RunArguments),
    /// Print a graph's waves, barriers and memory, and run nothing
    Plan(crate::plan::Arguments),
    /// Give memory offsets to buffers with known lifetimes
    Pack {
        /// Rows of id,lower,upper,size, with half-open lifetimes
        #[arg(value_name = "FILE.csv")]
        file: PathBuf,
        /// Search this long for a smaller packing [default: don't search]
        #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
        seconds: Option<Duration>,
    },
    /// Run one SPIR-V or Halide kernel on files, and print its timings
    Launch(crate::launch::Arguments),
    /// Apply a pixel expression to pictures or Y4M video
    Expr(crate::expr::Arguments),
    /// Give a photograph bloom, auto-exposure and tone mapping, and write heddle-demo.png
    Demo {
        /// The photograph [default: a built-in one]
        picture: Option<PathBuf>,
        #[command(flatten)]
        gpu: EngineArguments,
    },
    /// List the adapters, and the executor that each would get
    Devices {
        #[command(flatten)]
        gpu: DeviceArguments,
    },
}

#[derive(Args)]
pub struct RunArguments {
    /// How many times to run it [default: once for each frame of a video input, or else 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub frames: Option<u64>,
    /// Write the plan's figures as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// Run again whenever the graph file, a shader, an include or an input changes
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub video: crate::video::VideoArguments,
    #[command(flatten)]
    pub graph: GraphArguments,
}

#[derive(Args)]
pub struct GraphArguments {
    /// The graph file
    #[arg(value_name = "GRAPH.toml")]
    pub path: PathBuf,
    /// Load a buffer (.bin, .npy) or a texture (.png, .jpg, .hdr, .exr, .npy), or feed either with video (.y4m, -)
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = named_file)]
    pub inputs: Vec<NamedFile>,
    /// Save a buffer or a texture, in the same formats
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = named_file)]
    pub outputs: Vec<NamedFile>,
    /// The matrix of Y4M video, and of YUV ops that name none [default: bt601, or bt709 with no video]
    #[arg(long)]
    pub matrix: Option<crate::video::Matrix>,
    #[command(flatten)]
    pub gpu: EngineArguments,
}

#[derive(Clone)]
pub struct NamedFile {
    pub name: String,
    pub path: PathBuf,
}

fn named_file(text: &str) -> Result<NamedFile, &'static str> {
    let (name, path) = text
        .split_once('=')
        .filter(|(name, path)| !name.is_empty() && !path.is_empty())
        .ok_or("expected NAME=FILE")?;
    Ok(NamedFile { name: name.into(), path: path.into() })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..f64::INFINITY).contains(seconds));
    let seconds = seconds.ok_or("expected a number of seconds, 0 or more")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
