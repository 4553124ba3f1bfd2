//! A source that keeps its own books, and runs out on demand.

use heddle_graph::regions::{Config, Pool, Source};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub fn pool(config: Config) -> Pool<Driver> {
    Pool::new(Driver::default(), config)
}

#[derive(Clone)]
pub struct Driver {
    /// Each live block's size, by id.
    pub live: Arc<Mutex<BTreeMap<u64, u64>>>,
    pub capacity: Arc<AtomicU64>,
    pub calls: Arc<AtomicU64>,
    pub peak_bytes: Arc<AtomicU64>,
}

impl Default for Driver {
    fn default() -> Self {
        let (live, calls, peak_bytes) = Default::default();
        Driver { live, capacity: Arc::new(u64::MAX.into()), calls, peak_bytes }
    }
}

impl Driver {
    /// The sizes of the live blocks, smallest first.
    pub fn blocks(&self) -> Vec<u64> {
        let mut sizes: Vec<_> = self.live.lock().unwrap().values().copied().collect();
        sizes.sort();
        sizes
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("out of memory")]
pub struct Refused;

pub struct Memory {
    pub id: u64,
    pub bytes: u64,
    live: Arc<Mutex<BTreeMap<u64, u64>>>,
}

impl Source for Driver {
    type Block = Memory;
    type Error = Refused;

    fn allocate(&self, bytes: u64) -> Result<Memory, Refused> {
        assert!(bytes > 0);
        let id = self.calls.fetch_add(1, Relaxed);
        let mut live = self.live.lock().unwrap();
        let total = live.values().sum::<u64>() + bytes;
        if total > self.capacity.load(Relaxed) {
            return Err(Refused);
        }
        self.peak_bytes.fetch_max(total, Relaxed);
        live.insert(id, bytes);
        Ok(Memory { id, bytes, live: self.live.clone() })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.live.lock().unwrap().remove(&self.id);
    }
}
