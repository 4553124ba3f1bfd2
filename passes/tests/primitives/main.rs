//! Each primitive against the CPU, on both executors, with and without subgroups.

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate heddle_testing;

mod cloning;
mod compact;
mod composing;
mod elements;
mod fills;
mod histogram;
mod reduce;
mod scan;
mod segments;
mod sizes;
mod sort;
#[cfg(not(target_family = "wasm"))]
mod subgroup_sizes;
mod support;
