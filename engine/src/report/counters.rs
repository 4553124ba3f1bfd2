//! What a renderer has done and what it holds, in numbers.

use bevy_ecs::resource::Resource;
use heddle_graph::regions::Stats;

/// Running totals of a renderer's work since it got its device, and the memory that it holds.
/// While a graph doesn't change, only `frames` grows.
///
/// An [`Engine`](crate::Engine) also keeps a copy in its world as an ECS resource, with the values
/// from the last time that the renderer was used.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames submitted, including those on devices that have since been replaced.
    pub frames: u64,
    /// Passes that were checked for errors and translated for the planner. An edit checks the
    /// passes that it changes, and the passes that use an entity that it changes.
    pub passes_checked: u64,
    /// Steps that were placed in a plan, whether by a repair or by a full plan. A step is one GPU
    /// command's worth of work, and most passes are one step.
    pub steps_planned: u64,
    /// Plans made from scratch. Most edits only repair the existing plan.
    pub plans: u64,
    /// Pipelines compiled.
    pub pipelines: u64,
    /// How many of those pipelines were found in the disk cache.
    pub pipelines_from_disk: u64,
    /// Bind groups or descriptor sets written.
    pub bind_groups: u64,
    /// Chunks of Vulkan commands that had to be recorded, because no earlier recording could be
    /// replayed. A chunk has a few dozen commands, or a few hundred draws.
    pub recordings: u64,
    /// Batches of commands that [`Engine::run`](crate::Engine::run) didn't submit, because their
    /// [`While`](crate::While) loop had already ended. A batch has a few hundred commands.
    pub runs_left_out: u64,
    /// Small, independent dispatches of one shader that were merged into a single dispatch. The
    /// Vulkan executor does this once the commands around them have stopped changing.
    pub batched_dispatches: u64,
    /// Jobs and transfers that were submitted to a queue other than wgpu's.
    pub second_queue_submissions: u64,
    /// Buffers and textures created, staging included.
    pub allocations: u64,
    /// The total size of the buffers and textures that exist now.
    pub gpu_bytes: u64,
    /// The part of `gpu_bytes` that transients use, for all graphs together.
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
    /// The part of `reserved_bytes` that is in use.
    pub used_bytes: u64,
    /// The number of blocks. Each is one allocation from the driver.
    pub blocks: u32,
    /// The number of ranges within those blocks that are in use.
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
