//! Each primitive against the CPU, on both executors, with and without subgroups.

mod compact;
mod composing;
mod histogram;
mod reduce;
mod scan;
mod sort;
mod subgroup_sizes;
mod support;
