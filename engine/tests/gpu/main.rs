//! Tests that need a GPU. Each runs on both executors, and fails if there is no Vulkan device; or
//! with `WGPU_BACKEND=gl` or in a browser, on the portable executor alone.

// Tests of threads, files, GLSL and Vulkan are left out there, but not their helpers.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

#[cfg(target_family = "wasm")]
#[macro_use]
extern crate heddle_testing;

mod adapting;
mod aliasing;
mod asynchronous;
mod batching;
mod browser;
mod builder;
mod caching;
mod callbacks;
mod cameras;
mod capture;
mod changes;
mod compiling;
mod conditions;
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
mod jobs;
mod languages;
#[cfg(not(target_family = "wasm"))]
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
mod rays;
mod relative;
mod sizes;
mod specialization;
mod stand_ins;
mod streams;
mod support;
mod tables;
mod textures;
mod timing;
mod viewports;
#[cfg(feature = "watch")]
mod watching;
mod world;
