//! The settings and figures of the Vulkan executor's device memory.

use heddle_graph::regions::{Config, Stats};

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

/// What the pools of device memory hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The bytes in all blocks.
    pub reserved_bytes: u64,
    /// The part of that which is in use.
    pub used_bytes: u64,
    /// The driver's allocations.
    pub blocks: u32,
    /// The parts of blocks that are in use.
    pub regions: u64,
    /// The size of the largest free range.
    pub largest_free: u64,
}

impl PoolStats {
    pub(crate) fn including(self, pool: Stats) -> Self {
        PoolStats {
            reserved_bytes: self.reserved_bytes + pool.reserved_bytes,
            used_bytes: self.used_bytes + pool.used_bytes,
            blocks: self.blocks + pool.blocks,
            regions: self.regions + pool.regions,
            largest_free: self.largest_free.max(pool.largest_free),
        }
    }
}
