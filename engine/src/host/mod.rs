//! What hosts use besides the renderer: an engine with a world of its own, captures, conveyors and launches.

mod capture;
mod conveyor;
mod engine;
#[cfg(not(target_family = "wasm"))]
mod launch;

pub use conveyor::{Conveyor, Deliveries, Inputs, Outputs};
pub use engine::Engine;
#[cfg(not(target_family = "wasm"))]
pub use launch::{Array, Launch, LaunchTimes, Launcher};
