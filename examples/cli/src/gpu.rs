//! The flags that choose a device, and how work runs on it.

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use heddle::{Engine, Executor, Launcher, Options, ShaderCache};
use std::path::PathBuf;

const MAX_CACHE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, ValueEnum)]
enum ExecutorChoice {
    Auto,
    Vulkan,
    Portable,
}

#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct DeviceArguments {
    /// Part of an adapter's name, or its place in `heddle devices` from 0 [default: the fastest]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// What records the plan
    #[arg(long, default_value = "auto")]
    executor: ExecutorChoice,
}

/// For commands that compile shaders.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct GpuArguments {
    #[command(flatten)]
    device: DeviceArguments,
    /// Keep compiled pipelines in this folder, for later commands
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

/// For commands that plan a graph.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct EngineArguments {
    #[command(flatten)]
    gpu: GpuArguments,
    /// The most memory that transients may take
    #[arg(long, value_name = "BYTES")]
    budget: Option<u64>,
    /// Give each transient memory of its own
    #[arg(long)]
    no_aliasing: bool,
    /// Run passes one by one, as written
    #[arg(long)]
    no_reordering: bool,
    /// Give each pass a dispatch of its own
    #[arg(long)]
    no_fusion: bool,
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

impl DeviceArguments {
    pub fn executor(&self) -> Option<Executor> {
        match self.executor {
            ExecutorChoice::Auto => None,
            ExecutorChoice::Vulkan => Some(Executor::Vulkan),
            ExecutorChoice::Portable => Some(Executor::Portable),
        }
    }

    fn open(&self) -> Result<(wgpu::Adapter, wgpu::Device, wgpu::Queue)> {
        if self.device.is_none() {
            return Ok(heddle::headless_device()?);
        }
        let adapter = self.adapters()?.swap_remove(0);
        let (device, queue) = heddle::open_device(&adapter)?;
        Ok((adapter, device, queue))
    }

    /// Those that `--device` allows, of which there is at least one.
    pub fn adapters(&self) -> Result<Vec<wgpu::Adapter>> {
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
}

impl GpuArguments {
    /// Also returns what `ask` finds out from an engine on the same device.
    pub fn launcher<T>(&self, ask: impl FnOnce(&mut Engine) -> T) -> Result<(Launcher, T)> {
        let ((adapter, device, queue), options) = (self.device.open()?, self.options()?);
        let answer = ask(&mut Engine::new(&adapter, &device, &queue, options.clone())?);
        Ok((Launcher::new(&adapter, &device, &queue, options)?, answer))
    }

    fn options(&self) -> Result<Options> {
        let options =
            self.device.executor().into_iter().fold(Options::default(), Options::executor);
        let Some(folder) = &self.cache else { return Ok(options) };
        // SAFETY: the user names the folder, and the manual says to trust it as they do a program.
        let cache = unsafe { ShaderCache::default().on_disk(folder, MAX_CACHE_BYTES) };
        let unusable = || format!("can't keep a cache in {}", folder.display());
        Ok(options.shader_cache(cache.with_context(unusable)?))
    }
}

impl EngineArguments {
    pub fn engine(&self) -> Result<Engine> {
        let (adapter, device, queue) = self.gpu.device.open()?;
        let mut options = self.gpu.options()?.replay(!self.no_replay).poison(self.poison);
        options = options.aliasing(!self.no_aliasing).reordering(!self.no_reordering);
        options = self.budget.into_iter().fold(options.fusion(!self.no_fusion), Options::budget);
        if self.no_threads {
            options = options.threads(1);
        }
        Ok(Engine::new(&adapter, &device, &queue, options)?)
    }
}
