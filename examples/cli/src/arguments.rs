//! The command line.

use anyhow::{Context, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use heddle::{Engine, Executor, Options, ShaderCache};
use std::{path::PathBuf, time::Duration};

const MAX_CACHE_BYTES: u64 = 256 << 20;

/// Runs and plans Heddle graph files.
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
        gpu: GpuArguments,
    },
    /// List the adapters, and the executor that each would get
    Devices {
        #[command(flatten)]
        gpu: GpuArguments,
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
    pub video: crate::video::StreamArguments,
    #[command(flatten)]
    pub graph: GraphArguments,
}

#[derive(Args)]
pub struct GraphArguments {
    #[arg(value_name = "GRAPH.toml")]
    pub path: PathBuf,
    /// Load a buffer (.bin, .npy) or a texture (.png, .jpg, .hdr, .exr, .npy), or feed either with video (.y4m, -)
    #[arg(long = "in", value_name = "NAME=FILE", value_parser = named_file)]
    pub inputs: Vec<NamedFile>,
    /// Save a buffer or a texture, in the same formats
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = named_file)]
    pub outputs: Vec<NamedFile>,
    /// How video's colours convert to and from a texture's
    #[arg(long, default_value = "bt601")]
    pub matrix: crate::video::Matrix,
    #[command(flatten)]
    pub gpu: GpuArguments,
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

#[derive(Clone, Copy, ValueEnum)]
enum ExecutorChoice {
    Auto,
    Vulkan,
    Portable,
}

#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct GpuArguments {
    /// Part of an adapter's name, or its place in `heddle devices` from 0 [default: the fastest]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// What records the plan
    #[arg(long, default_value = "auto")]
    executor: ExecutorChoice,
    /// The most memory that transients may take
    #[arg(long, value_name = "BYTES")]
    budget: Option<u64>,
    /// Keep compiled pipelines in this folder, for later commands
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Give each transient memory of its own
    #[arg(long)]
    no_aliasing: bool,
    /// Run passes one by one, as written
    #[arg(long)]
    no_reordering: bool,
    /// Record on one thread
    #[arg(long)]
    no_threads: bool,
    /// Record every frame afresh
    #[arg(long)]
    no_replay: bool,
    /// Fill transients with NaN before their first use
    #[arg(long)]
    poison: bool,
}

impl GpuArguments {
    pub fn executor(&self) -> Option<Executor> {
        match self.executor {
            ExecutorChoice::Auto => None,
            ExecutorChoice::Vulkan => Some(Executor::Vulkan),
            ExecutorChoice::Portable => Some(Executor::Portable),
        }
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let mut options =
            Options::default().aliasing(!self.no_aliasing).reordering(!self.no_reordering);
        options = options.replay(!self.no_replay).poison(self.poison);
        options = self.executor().into_iter().fold(options, Options::executor);
        options = self.budget.into_iter().fold(options, Options::budget);
        if self.no_threads {
            options = options.threads(1);
        }
        if let Some(folder) = &self.cache {
            let cache = ShaderCache::default().on_disk(folder, MAX_CACHE_BYTES);
            let unusable = || format!("can't keep a cache in {}", folder.display());
            options = options.shader_cache(cache.with_context(unusable)?);
        }
        Ok(options)
    }

    pub fn device(&self) -> anyhow::Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
        if self.device.is_none() {
            return Ok(heddle::headless_device()?);
        }
        let adapter = self.adapters()?.swap_remove(0);
        let (device, queue) = heddle::open_device(&adapter)?;
        Ok((adapter, device, queue))
    }

    /// Those that `--device` allows, of which there is at least one.
    pub fn adapters(&self) -> anyhow::Result<Vec<wgpu::Adapter>> {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let all = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        ensure!(!all.is_empty(), "no adapter was found; install a Vulkan driver");
        let Some(wanted) = &self.device else { return Ok(all) };
        let names: Vec<_> = all.iter().map(|adapter| adapter.get_info().name).collect();
        // A number that is no place in the list may be a model's.
        let place = wanted.parse().ok().filter(|&place: &usize| place < all.len());
        let is_wanted = |index: usize| match place {
            Some(place) => index == place,
            None => {
                wanted.len() > 1 && names[index].to_lowercase().contains(&wanted.to_lowercase())
            }
        };
        let found: Vec<_> =
            (0..all.len()).filter(|&it| is_wanted(it)).map(|it| all[it].clone()).collect();
        ensure!(!found.is_empty(), "there is no device {wanted:?}; from 0, they are {names:?}");
        Ok(found)
    }

    pub fn engine(&self) -> anyhow::Result<Engine> {
        let (adapter, device, queue) = self.device()?;
        Ok(Engine::new(&adapter, &device, &queue, self.options()?)?)
    }
}
