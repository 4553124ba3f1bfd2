//! The `heddle` command: runs and plans graph files, on Heddle's public API.

mod allocator;
mod arguments;
mod commands;
mod data;
mod expr;
mod gpu;
mod graph_file;
mod launch;
mod output;
mod pack;
mod plan;
mod properties;
mod suggest;
mod video;
mod watch;

use arguments::{Arguments, Command};
use clap::Parser;
use graph_file::read_shader;
use std::process::ExitCode;

fn main() -> ExitCode {
    // wgpu logs errors for back ends that it then does without. `RUST_LOG` shows them.
    env_logger::init_from_env(env_logger::Env::default().default_filter_or("off"));
    let result = match Arguments::parse().command {
        Command::Run(arguments) if arguments.watch => watch::run(&arguments),
        Command::Run(arguments) => commands::run(&arguments, &read_shader),
        Command::Plan(arguments) => plan::run(&arguments),
        Command::Pack { file, seconds } => pack::run(&file, seconds),
        Command::Launch(arguments) => launch::run(&arguments),
        Command::Expr(arguments) => expr::run(&arguments),
        Command::Demo { picture, gpu } => commands::demo(picture.as_deref(), &gpu),
        Command::Devices { gpu } => commands::devices(&gpu),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of the only output has all that it wants, as with `| head`.
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
