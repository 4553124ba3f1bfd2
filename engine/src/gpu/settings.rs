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

/// The part of Heddle that turns a planned frame into GPU commands.
/// [`Options::executor`](crate::Options::executor) overrides the default choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Executor {
    /// Records raw Vulkan commands on wgpu's device, with Heddle's own barriers, and replays them
    /// in later frames. It records through wgpu only for callbacks, and for transfers of imports,
    /// exported textures and depth textures.
    Vulkan,
    /// Records through wgpu's safe API only. It runs on any of wgpu's back ends that has compute
    /// shaders. SPIR-V needs a Vulkan device on either executor.
    ///
    /// # On GL
    ///
    /// wgpu gives wrong results for the uses on the left when it runs on GL, so Heddle refuses them
    /// with an [`Unsupported`](crate::ErrorKind::Unsupported) error. The right side is what to use
    /// in their place.
    ///
    /// | Refused on GL | Works |
    /// | --- | --- |
    /// | Sampling only some of a texture's mips or layers | Storing to, drawing into or copying one mip or layer |
    /// | Binding a single layer as an array, or a cube as anything else. A square texture with a multiple of 6 layers is a cube. | Storing to one of its faces |
    /// | A 3D storage texture | Sampling a 3D texture |
    /// | Copying or reading from a cube or a depth texture, and `textureLoad` of a `texture_depth_2d` | Sampling them |
    /// | Copying from a 3D texture, or reading a box that starts after its first slice | Reading all of it |
    /// | Binding or copying a multisampled texture | Drawing into it and resolving it |
    /// | An indirect draw whose indices are a view with an offset | Binding all of them, and setting each draw's first index |
    /// | A compressed texture of Heddle's own, and copying to or from one | Sampling one that is imported |
    /// | Binding a 1D texture | A 2D texture with one row |
    /// | Binding stencil values, or a read-only target that has some. A relative target with stencil beside a camera's viewport. | The stencil test, in a target that is a viewport itself if the others are |
    /// | Copying or writing bytes into depth or stencil | Clearing it, and drawing into it |
    /// | A view in the other sRGB form | A `CopyPass` to a texture of that form |
    /// | `Draw::sample_mask` | A `sample_mask` output of the fragment shader |
    /// | An indexed strip | A list, or a strip without indices |
    /// | A uniform over 4 KiB with a two-row matrix, or a gap in a storage struct that none of its own scalars or vectors fits | Other uses of `@align`, `@size` and two-row matrices |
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

/// How the Vulkan executor allocates GPU memory. Pass it to
/// [`Options::pool`](crate::Options::pool).
///
/// The executor gets memory from the driver in large *blocks*, and places resources within them.
/// The blocks of one memory type make up a *pool*. Exceeding a pool's limit on bytes or on blocks
/// is an error.
///
/// ```
/// let modest = heddle::PoolConfig::default().max_bytes(512 << 20).block_bytes(1 << 20, 64 << 20);
/// ```
///
/// When the GPU's own memory is full, the executor goes on to the next memory type that the driver
/// lists, and finally to system memory, which is slower. Each type has its own pool, with its own
/// limits. Exported textures are allocated by wgpu, and are in no pool.
///
/// A despawned resource is freed once the frames that use it have finished. An empty block goes
/// back to the driver after [`idle_frames`](Self::idle_frames). A few MiB of staging memory and
/// small heaps are kept for reuse.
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

    /// Sets the size of the first block, and the size of the largest block that resources share.
    /// The defaults are 4 MiB and 256 MiB.
    ///
    /// Between those sizes, each new block doubles the size of the pool. A resource that is larger
    /// than `largest` gets a block of its own.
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
