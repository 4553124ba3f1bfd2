//! The command line.

use clap::{Parser, ValueEnum, value_parser};
use heddle::{Executor, Options};
use std::{num::NonZeroU32, path::PathBuf};

/// Renders a procedural garden with a deferred renderer, and writes the last frame.
#[derive(Parser)]
#[command(name = "heddle-deferred", version)]
pub struct Arguments {
    /// Where the picture goes
    #[arg(value_name = "OUT.png", default_value = "heddle-deferred.png", value_parser = png_path)]
    pub output: PathBuf,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", default_value = "960x540", value_parser = size)]
    pub size: (u32, u32),
    /// How many frames to render; antialiasing takes about a dozen to settle
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u32).range(1..))]
    pub frames: u32,
    /// What records the plan [default: the best for the adapter]
    #[arg(long)]
    executor: Option<ExecutorChoice>,
    /// Give each transient memory of its own
    #[arg(long)]
    no_aliasing: bool,
    /// Fill transients with NaN before their first use
    #[arg(long)]
    poison: bool,
    /// The most memory that transients may take
    #[arg(long, value_name = "BYTES")]
    budget: Option<u64>,
    /// Print the waves, barriers and memory, and render nothing
    #[arg(long)]
    pub plan: bool,
    /// Also write the inspector's page, with the last frame's GPU times unless --plan is given
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write the frames' CPU and GPU times, for puffin_viewer
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    pub puffin: Option<PathBuf>,
    /// Send those times to puffin_viewer as they come, from this port of 127.0.0.1; its own is 8585
    #[arg(long, value_name = "PORT", conflicts_with = "plan")]
    pub serve: Option<u16>,
    /// Label passes and objects with their names, for RenderDoc
    #[arg(long)]
    labels: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExecutorChoice {
    Vulkan,
    Portable,
}

impl Arguments {
    pub fn options(&self) -> Options {
        let options =
            Options::default().aliasing(!self.no_aliasing).poison(self.poison).labels(self.labels);
        let options = self.budget.into_iter().fold(options, Options::budget);
        match self.executor {
            Some(ExecutorChoice::Vulkan) => options.executor(Executor::Vulkan),
            Some(ExecutorChoice::Portable) => options.executor(Executor::Portable),
            None => options,
        }
    }
}

fn size(text: &str) -> Result<(u32, u32), &'static str> {
    let side = |text: &str| text.parse().ok().map(NonZeroU32::get);
    text.split_once('x')
        .and_then(|(width, height)| side(width).zip(side(height)))
        .ok_or("expected a width and a height of at least 1, as in 960x540")
}

fn png_path(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("png")))
        .ok_or("the picture is a PNG, so its name must end in .png")
}
