//! The `heddle` command: runs and plans graph files, on Heddle's public API.

mod arguments;
mod commands;
mod data;
mod graph_file;
mod launch;
mod output;
mod pack;
mod plan;
mod watch;

use arguments::{Arguments, Command};
use clap::Parser;
use graph_file::ShaderFile;
use std::{io::ErrorKind::BrokenPipe, process::ExitCode};

fn main() -> ExitCode {
    // wgpu logs errors for back ends that it then does without. `RUST_LOG` shows them.
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("off"));
    let result = match Arguments::parse().command {
        Command::Run { graph, frames, stats, watch: false } => {
            commands::run(&graph, frames, stats.as_deref(), &ShaderFile::read)
        }
        Command::Run { graph, frames, stats, watch: true } => {
            watch::run(&graph, frames, stats.as_deref())
        }
        Command::Plan(arguments) => plan::run(&arguments),
        Command::Pack { file, seconds } => pack::run(&file, seconds),
        Command::Launch(arguments) => launch::run(&arguments),
        Command::Demo { picture, gpu } => commands::demo(picture.as_deref(), &gpu),
        Command::Devices { gpu } => commands::devices(&gpu),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
