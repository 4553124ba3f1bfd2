//! Tests that need a GPU. Each runs on both executors, and fails if there is no Vulkan device; or
//! with `WGPU_BACKEND=gl`, on the portable executor alone.

mod adapting;
mod aliasing;
mod builder;
mod caching;
mod callbacks;
mod cameras;
mod capture;
mod changes;
mod compiling;
mod control;
mod conveyor;
mod draws;
mod edits;
mod empty;
mod events;
mod faults;
mod foreign;
mod fusion;
mod gl;
mod growth;
mod holding_back;
mod host;
mod languages;
mod launch;
mod leftovers;
mod limits;
mod loading;
mod memory;
mod once;
mod order;
mod outlines;
mod params;
mod random;
mod relative;
mod sizes;
mod specialization;
mod stand_ins;
mod streams;
mod support;
mod textures;
mod timing;
mod viewports;
#[cfg(feature = "watch")]
mod watching;
mod world;
