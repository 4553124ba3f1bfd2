//! Memory in blocks, cut into regions.
//!
//! - [`Allocator`] does the arithmetic, on one thread, with `Copy` handles.
//! - [`Pool`] gets blocks from a [`Source`] and hands out [`Region`]s, which release themselves.
//! - [`Ring`] hands out a fixed capacity in order, for staging memory.
//!
//! ```
//! use heddle_graph::regions::*;
//!
//! struct Host;
//!
//! impl Source for Host {
//!     type Block = Vec<u8>;
//!     type Error = std::convert::Infallible;
//!
//!     fn allocate(&self, bytes: u64) -> Result<Vec<u8>, Self::Error> {
//!         Ok(vec![0; bytes as usize])
//!     }
//! }
//!
//! let pool = Pool::new(Host, Config::default());
//! let region = pool.reserve(Request { bytes: 1000, alignment: 256, dedicated: false })?;
//! let header = region.crop(0..16).unwrap();
//! drop(region);
//! assert_eq!(pool.stats().used_bytes, 1024);
//!
//! drop(header);
//! pool.collect();
//! assert_eq!(pool.stats(), Stats::default());
//! # Ok::<(), ReserveError<std::convert::Infallible>>(())
//! ```

mod allocator;
mod blocks;
mod config;
mod pool;
mod region;
mod ring;
pub(crate) mod spans;

pub use allocator::{Allocator, BlockId, Slot};
pub use blocks::Stats;
pub use config::{Config, Request};
pub use pool::{Pool, ReserveError, Source};
pub use region::Region;
pub use ring::{Ring, RingSlice};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Handles lock as they drop, where a poisoned lock would turn a source's panic into an abort.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
