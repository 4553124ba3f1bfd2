//! What a renderer has done and what it holds, in numbers.

use bevy_ecs::resource::Resource;
use heddle_graph::regions::Stats;

/// Running totals since the renderer got its device. In a steady graph only `frames` grows.
///
/// It is also a resource of an [`Engine`](crate::Engine)'s world, as of the renderer's last use.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames submitted, on earlier devices too.
    pub frames: u64,
    /// Passes checked. An edit checks the passes that it changes, and those that name what it changes.
    pub passes_checked: u64,
    /// Steps that were given a wave, by a repair or by a full plan. Most passes are one step.
    pub steps_planned: u64,
    /// Full plans made. Most edits only repair the plan.
    pub plans: u64,
    /// Pipelines compiled.
    pub pipelines: u64,
    /// Those of them that the disk cache had.
    pub pipelines_from_disk: u64,
    /// Sets of bindings written.
    pub bind_groups: u64,
    /// Chunks of raw commands, of a few dozen each, that could not be replayed.
    pub recordings: u64,
    /// Runs of a few hundred commands that [`Engine::run`](crate::Engine::run) never submitted, since their loop had ended.
    pub runs_left_out: u64,
    /// Dispatches that were batched with others when their run settled.
    pub batched_dispatches: u64,
    /// Jobs and transfers that went to another queue than wgpu's.
    pub second_queue_submissions: u64,
    /// Buffers and textures created, staging included.
    pub allocations: u64,
    /// The size of those that are alive now.
    pub gpu_bytes: u64,
    /// The part of that which transients use, for all graphs together.
    pub transient_bytes: u64,
    /// The Vulkan executor's device memory, as the driver sees it. All zero on the portable one.
    pub pool: PoolStats,
    /// The recordings, sets of bindings, views and imports that caches hold now.
    pub cached_objects: u64,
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
