//! The command line.

use clap::{Parser, ValueEnum, value_parser};
use heddle::{Executor, Options};
use heddle_deferred::Shadows;
use std::{num::NonZeroU32, path::Path, path::PathBuf};

/// Renders a glTF file, or else a procedural garden, with a deferred renderer, and writes the last frame.
#[derive(Parser)]
#[command(name = "heddle-deferred", version)]
pub struct Arguments {
    /// The scene (.glb or .gltf), and where the picture goes (.png) [default: heddle-deferred.png]
    #[arg(value_name = "SCENE.glb | OUT.png", num_args = 0..=2, value_parser = known_path)]
    files: Vec<PathBuf>,
    /// How a file's shadows are found [default: rays, where the device has ray queries]
    #[arg(long)]
    pub shadows: Option<Shadows>,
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
    /// The scene if there is one, and the picture.
    pub fn paths(&self) -> anyhow::Result<(Option<&Path>, &Path)> {
        let (pictures, scenes): (Vec<_>, Vec<_>) =
            self.files.iter().map(PathBuf::as_path).partition(|it| has_extension(it, "png"));
        anyhow::ensure!(
            pictures.len() < 2 && scenes.len() < 2,
            "name at most one scene and one picture"
        );
        Ok((scenes.first().copied(), pictures.first().unwrap_or(&Path::new("heddle-deferred.png"))))
    }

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

fn known_path(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| ["png", "glb", "gltf"].iter().any(|it| has_extension(path, it)))
        .ok_or("a scene's name must end in .glb or .gltf, and the picture's in .png")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}
