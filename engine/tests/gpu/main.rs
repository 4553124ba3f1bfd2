//! Tests that need a GPU. Each runs on both executors, and fails if there is no Vulkan device.

mod changes;
mod faults;
mod fusion;
mod host;
mod memory;
mod once;
mod order;
mod params;
mod random;
mod sizes;
mod support;
mod textures;
