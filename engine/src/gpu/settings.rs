//! How a device is to be used: by which executor, and with what limits on its memory.

use super::DiskCache;
use heddle_graph::regions::Config;
use std::{fmt, sync::Arc};

/// The part of the options that concerns the device.
pub(crate) struct Settings {
    pub executor: Option<Executor>,
    pub pool: PoolConfig,
    pub labels: bool,
    pub max_resource_bytes: u64,
    pub disk_cache: Option<Arc<DiskCache>>,
}

/// What records a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Executor {
    /// Raw Vulkan commands on wgpu's device, with the plan's own barriers, recorded once and
    /// replayed. Only callbacks, and transfers of imports, exported textures and depth, go through wgpu.
    Vulkan,
    /// Safe wgpu alone, on any back end.
    Portable,
}

impl Executor {
    /// The executor that an adapter gets by default.
    pub fn best_for(adapter: &wgpu::Adapter) -> Executor {
        let is_vulkan = cfg!(vulkan) && adapter.get_info().backend == wgpu::Backend::Vulkan;
        if is_vulkan { Executor::Vulkan } else { Executor::Portable }
    }
}

impl fmt::Display for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Executor::Vulkan => "vulkan",
            Executor::Portable => "portable",
        })
    }
}

/// The limits and block sizes for [`Options::pool`](crate::Options::pool). Each type of device memory
/// has its own pool, and a second type is used only once the first is full.
///
/// ```
/// let modest = heddle::PoolConfig::default().max_bytes(512 << 20).block_bytes(1 << 20, 64 << 20);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct PoolConfig(pub(crate) Config);

impl PoolConfig {
    /// The most bytes in all blocks together. Unlimited by default.
    pub fn max_bytes(self, bytes: u64) -> Self {
        PoolConfig(Config { pool_limit: bytes, ..self.0 })
    }

    /// The most blocks. The default is 4,096.
    pub fn max_blocks(self, blocks: u32) -> Self {
        PoolConfig(Config { max_blocks: blocks, ..self.0 })
    }

    /// The sizes of the first block, and of the largest that resources share. Each new block doubles the
    /// pool, and a larger resource gets its own. The defaults are 4 MiB and 256 MiB.
    pub fn block_bytes(self, first: u64, largest: u64) -> Self {
        PoolConfig(Config { min_block: first, max_block: largest, ..self.0 })
    }

    /// Rounds each resource's memory up to a multiple of this, which need not be a power of two.
    pub fn multiple(self, bytes: u64) -> Self {
        PoolConfig(Config { multiple: bytes, ..self.0 })
    }

    /// How many frames an empty block is kept for. The default is 60.
    pub fn idle_frames(self, frames: u32) -> Self {
        PoolConfig(Config { idle_frames: frames, ..self.0 })
    }
}
