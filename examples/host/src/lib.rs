//! A small host for Heddle's example apps, on plain wgpu, winit and egui.
//!
//! The host owns the device and the screen, and an [`App`] adds passes to its graph.
//! [`Session::frame`] is where the two meet.

mod app;
mod arguments;
mod gpu;
#[cfg(not(target_family = "wasm"))]
mod headless;
mod series;
mod session;
#[cfg(feature = "window")]
mod window;

pub use app::{App, HostBuffer, Pointer, Stage, Tick};
pub use arguments::{HostArguments, parse_size};
#[cfg(feature = "window")]
pub use egui;
pub use gpu::Gpu;
#[cfg(not(target_family = "wasm"))]
pub use headless::Headless;
pub use series::Series;
pub use session::Session;

#[cfg(target_family = "wasm")]
pub use window::page::run;

/// Runs an app in a window or headless, as the command line says, and prints any error.
#[cfg(not(target_family = "wasm"))]
pub fn run<A: App>(
    arguments: &HostArguments,
    spawn: impl Fn(&mut heddle::Engine, &Stage) -> A,
) -> std::process::ExitCode {
    let outcome = match &arguments.headless {
        Some(path) => headless::run(arguments, path, spawn),
        #[cfg(feature = "window")]
        None => window::desktop::run(arguments, spawn),
        #[cfg(not(feature = "window"))]
        None => Err(anyhow::anyhow!("this build has no `window` feature, so it needs --headless")),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct EmbeddingPage;
