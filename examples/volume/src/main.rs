//! The `heddle-volume` command.

use clap::{Parser, value_parser};
use heddle_host::HostArguments;
use heddle_volume::{DataSet, Viewer};

/// Cuts open a generated geode, and streams the bricks that rays need through a pool.
#[derive(Parser)]
#[command(name = "heddle-volume", version)]
struct Arguments {
    #[command(flatten)]
    host: HostArguments,
    /// The data set's side, in bricks of 32³ voxels; 26 make 2.1 GB
    #[arg(long, value_name = "N", default_value_t = 26, value_parser = value_parser!(u32).range(1..=64))]
    bricks: u32,
    /// The pool's size
    #[arg(long, value_name = "MiB", default_value_t = 512, value_parser = value_parser!(u64).range(1..=2048))]
    pool: u64,
    /// The camera's turns a minute
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(..=60))]
    spin: u8,
}

fn main() -> std::process::ExitCode {
    let Arguments { host, bricks, pool, spin } = Arguments::parse();
    heddle_host::run(&host, |engine, stage| {
        Viewer::spawn(engine, stage, DataSet::new(bricks), pool << 20, spin.into())
    })
}
