//! A volume viewer that streams a [`DataSet`] through a much smaller pool of bricks.
//!
//! Rays note each brick that they enter, and a readback brings the notes to the CPU. There the
//! least recently needed bricks give up their slots, and worker threads make the missing ones and
//! write them through a [`heddle::Stream`]. Until a brick arrives, rays use a coarse overview.

mod app;
mod camera;
mod data_set;
mod geode;
mod pool;
mod streamer;

pub use app::Viewer;
pub use data_set::{BRICK_BYTES, BRICK_SIDE, DataSet};
pub use streamer::{Entry, Streamer, Totals};
