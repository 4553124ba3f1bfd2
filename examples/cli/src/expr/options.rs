//! The arguments of `heddle expr`.

use crate::gpu::EngineArguments;
use crate::video::VideoArguments;
use heddle_passes::{Boundary, Sample};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A postfix expression, such as "x y + 2 /"
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    pub expression: String,
    /// Take each expression as a script in the infix language, such as "RESULT = ($x + $y) / 2"
    #[arg(long)]
    pub infix: bool,
    /// x, y, z and so on: pictures, or Y4M video; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// A picture or Y4M video, like the first input; - is standard output
    #[arg(short, long = "out", value_name = "OUTPUT", required_unless_present = "print_shader")]
    pub output: Option<PathBuf>,
    /// The expression for the next plane; the last repeats, and "" copies the first input
    #[arg(long = "plane", value_name = "EXPR", allow_hyphen_values = true)]
    pub planes: Vec<String>,
    /// The output's samples: u8 to u16, f16 or f32 [default: the first input's]
    #[arg(long = "type", value_name = "TYPE", value_parser = depth)]
    pub depth: Option<Depth>,
    /// What neighbours beyond an edge read
    #[arg(long, default_value = "clamp")]
    pub boundary: BoundaryChoice,
    /// Set a frame property, of x unless another input is named: Gain=2 or y.Gain=2
    #[arg(long = "prop", value_name = "NAME=VALUE", value_parser = property)]
    pub properties: Vec<Property>,
    /// Stop after this many frames of video
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub frames: Option<u64>,
    /// Print the generated WGSL
    #[arg(long)]
    pub print_shader: bool,
    #[command(flatten)]
    pub video: VideoArguments,
    #[command(flatten)]
    pub gpu: EngineArguments,
}

/// A sample's type, and how many of its bits are used.
#[derive(Clone, Copy, PartialEq)]
pub struct Depth {
    pub sample: Sample,
    pub bits: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum BoundaryChoice {
    Clamp,
    Mirror,
}

#[derive(Clone)]
pub struct Property {
    pub input: usize,
    pub name: String,
    pub value: f32,
}

impl Depth {
    pub const F16: Depth = Depth { sample: Sample::F16, bits: 16 };
    pub const F32: Depth = Depth { sample: Sample::F32, bits: 32 };

    pub fn integer(bits: u32) -> Self {
        Depth { sample: if bits > 8 { Sample::U16 } else { Sample::U8 }, bits }
    }

    pub fn is_integer(self) -> bool {
        self.sample.is_integer()
    }

    pub fn white(self) -> f64 {
        if self.is_integer() { f64::from((1u32 << self.bits) - 1) } else { 1.0 }
    }
}

impl From<BoundaryChoice> for Boundary {
    fn from(choice: BoundaryChoice) -> Self {
        match choice {
            BoundaryChoice::Clamp => Boundary::Clamp,
            BoundaryChoice::Mirror => Boundary::Mirror,
        }
    }
}

fn depth(text: &str) -> Result<Depth, &'static str> {
    match (text, text.strip_prefix('u').map(str::parse)) {
        ("f16", _) => Ok(Depth::F16),
        ("f32", _) => Ok(Depth::F32),
        (_, Some(Ok(bits @ 8..=16))) => Ok(Depth::integer(bits)),
        _ => Err("expected u8, u9 and so on to u16, f16 or f32"),
    }
}

fn property(text: &str) -> Result<Property, &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let (input, name) = name.split_once('.').unwrap_or(("x", name));
    let input = crate::properties::input_number(input);
    Ok(Property {
        input: input.ok_or("expected an input before the dot, such as y or src3")?,
        name: Some(name).filter(|name| !name.is_empty()).ok_or("expected a name")?.to_owned(),
        value: value.parse().map_err(|_| "expected a number after =")?,
    })
}
