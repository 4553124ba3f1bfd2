//! `heddle plan`.

use crate::arguments::GraphArguments;
use crate::commands::{open, summary};
use crate::graph_file::ShaderFile;
use anyhow::Result;
use std::io::{Write, stdout};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    graph: GraphArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut engine, loaded) = open(&arguments.graph, &ShaderFile::read)?;
    let frame = engine.record(loaded.graph, &[])?;
    let report = loaded.account_for(frame.report())?;
    Ok(write!(stdout(), "{}\n{}", frame.outline(), summary(&report))?)
}
