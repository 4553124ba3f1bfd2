//! The image passes, against references on the CPU.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate heddle_testing;

mod alpha;
mod blur;
mod cloning;
mod colour;
mod edits;
mod fusion;
mod host;
mod light;
mod mips;
mod picture;
mod point;
mod scale;
mod sizes;
mod support;
mod video;
mod yuv;
