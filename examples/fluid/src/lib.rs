//! A fluid to stir with the mouse. [`Solver`] is the simulation, and [`Fluid`] the app around it.

mod app;
mod solver;
mod stirring;

pub use app::Fluid;
pub use solver::{Grid, SOLVER_WGSL, Settings, Solver, Splat, Splats};
pub use stirring::jets;
