//! Containers, locks, threads and numbers that know nothing of graphs or GPUs.

mod cache;
mod entity_map;
mod float;
mod lease;
mod lock;
mod threads;

pub(crate) use cache::{Cache, Shared, Sweep, Unowned};
pub(crate) use entity_map::EntityMap;
pub use float::nearest_f16;
pub(crate) use lease::{Lease, Lessor};
pub(crate) use lock::lock;
pub(crate) use threads::{ThreadPool, on_deep_stack};
