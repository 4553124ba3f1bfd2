//! Y4M video, from files and pipes through a graph and back.

mod convert;
mod header;
mod progress;
mod pump;
mod reader;

pub use convert::{Conversion, Matrix};
pub use header::{Chroma, Format, Header, Tags};
pub use pump::{Feed, Filter, Intake, Pump, Sink};
pub use reader::{Input, Reader};

use std::path::Path;

#[derive(clap::Args)]
pub struct VideoArguments {
    /// How many frames of video may be under way at once
    #[arg(long, default_value_t = 4, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    pub slots: u8,
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether an output of this name is Y4M.
pub fn is_named(path: &Path) -> bool {
    is_standard_stream(path) || crate::data::extension(path) == "y4m"
}

pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "standard input".to_owned() } else { path.display().to_string() }
}
