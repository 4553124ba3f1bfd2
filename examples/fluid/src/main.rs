//! The `heddle-fluid` command.

use clap::{Parser, value_parser};
use heddle_fluid::{Fluid, Grid};
use heddle_host::{HostArguments, parse_size};

/// A fluid to stir with the mouse.
#[derive(Parser)]
#[command(name = "heddle-fluid", version)]
struct Arguments {
    #[command(flatten)]
    host: HostArguments,
    /// The cells of velocity and pressure
    #[arg(long, value_name = "WxH", default_value = "320x180", value_parser = parse_size::<2048>)]
    grid: [u32; 2],
    /// How many times finer the dye is
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=8))]
    detail: u32,
    /// The most pressure iterations a step
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(40..=200))]
    iterations: u32,
}

fn main() -> std::process::ExitCode {
    let Arguments { host, grid, detail, iterations } = Arguments::parse();
    let grid = Grid { cells: grid, detail };
    heddle_host::run(&host, move |engine, stage| Fluid::spawn(engine, stage, grid, iterations))
}
