//! What the GPU tests of the engine and of the passes share: the platform that they run on, and its devices.
//!
//! The same tests run in a browser. There, a test crate takes this crate's `#[test]` with `#[macro_use]`, and
//! gets the blocking calls that the engine leaves out from the traits in [`platform`].

pub mod platform;

#[cfg(target_family = "wasm")]
pub use heddle_testing_macro::test;
