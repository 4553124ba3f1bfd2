//! The part of the command line that all apps share.

use clap::{Args, ValueEnum, value_parser};
use heddle::{Executor, Options};
use std::path::PathBuf;

/// The most that wgpu's default limits allow for a texture's side.
const MAX_SIDE: u32 = 8192;

/// The host's options.
#[derive(Args)]
pub struct HostArguments {
    /// Open no window, and write the last frame here
    #[arg(long, value_name = "OUT.png", value_parser = png_path)]
    pub headless: Option<PathBuf>,
    /// The size of the window or the picture
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = parse_size::<MAX_SIDE>)]
    pub size: [u32; 2],
    /// How many frames to run headless, each a sixtieth of a second of the app's time
    #[arg(long, value_name = "N", default_value_t = 240, requires = "headless")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub frames: u32,
    /// Draw every headless frame, and at most 60 a second, as a window would
    #[arg(long, requires = "headless")]
    pub paced: bool,
    /// What records the plan [default: the best for the adapter]
    #[arg(long)]
    executor: Option<ExecutorChoice>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExecutorChoice {
    Vulkan,
    Portable,
}

impl HostArguments {
    pub(crate) fn options(&self) -> Options {
        match self.executor {
            Some(ExecutorChoice::Vulkan) => Options::default().executor(Executor::Vulkan),
            Some(ExecutorChoice::Portable) => Options::default().executor(Executor::Portable),
            None => Options::default(),
        }
    }
}

/// Reads a size such as `640x360`.
///
/// # Errors
/// Unless both sides are from 1 to `MAX`.
pub fn parse_size<const MAX: u32>(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=MAX).contains(side));
    text.split_once('x')
        .and_then(|(width, height)| Some([side(width)?, side(height)?]))
        .ok_or_else(|| format!("expected a width and a height from 1 to {MAX}, as in 320x180"))
}

fn png_path(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("png")))
        .ok_or("the picture is a PNG, so its name must end in .png")
}
