//! Pixel expressions, against values worked out by hand and against an interpreter on the CPU.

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
