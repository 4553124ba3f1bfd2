//! Tests that need a GPU. Each runs on both executors, and fails if there is no Vulkan device.

mod aliasing;
mod builder;
mod caching;
mod callbacks;
mod changes;
mod compiling;
mod control;
mod draws;
mod faults;
mod foreign;
mod fusion;
mod growth;
mod host;
mod languages;
mod launch;
mod loading;
mod memory;
mod once;
mod order;
mod params;
mod random;
mod relative;
mod sizes;
mod specialization;
mod stand_ins;
mod streams;
mod support;
mod textures;
#[cfg(feature = "watch")]
mod watching;
