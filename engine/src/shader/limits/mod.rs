//! What a shader may not exceed: the device's limits, and those that keep compilers within their
//! stack, memory and time.

mod cost;
mod device;
mod growth;
#[cfg(glslang)]
mod macros;
mod nesting;

pub(super) use cost::{Cost, check_module};
pub(crate) use device::MAX_BINDINGS;
pub(super) use device::{check, check_draw, check_need};
pub(super) use growth::check_growth;
#[cfg(glslang)]
pub(super) use macros::Macros;
pub(super) use nesting::check_nesting;

/// How deep expressions may nest, and how long a chain of declarations may be. Compilers recurse
/// over both, so the stack that they run on is sized for this. WebAssembly has a small one of a fixed size.
pub(super) const MAX_DEPTH: usize = if cfg!(target_family = "wasm") { 256 } else { 4096 };

/// How deep statements may nest, where each `else` is a level, and how deep calls may.
pub(super) const MAX_BRANCH_DEPTH: usize = if cfg!(target_family = "wasm") { 64 } else { 1024 };
