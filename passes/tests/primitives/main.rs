//! Each primitive against the CPU, on both executors, with and without subgroups.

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
mod subgroup_sizes;
mod support;
