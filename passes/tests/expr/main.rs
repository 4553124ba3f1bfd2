//! Pixel expressions, against values worked out by hand and against an interpreter on the CPU.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate heddle_testing;

mod errors;
mod functions;
mod fusion;
mod generator;
mod infix;
mod interpreter;
mod language;
mod passes;
mod planes;
mod random;
mod support;
