//! What a frame does, and what a renderer has done, in numbers.

use crate::{Error, lower::Lowered};
use bevy_ecs::entity::{Entity, EntityHashSet};
use bevy_ecs::resource::Resource;
use heddle_graph::Plan;
use std::sync::Arc;

/// What one frame runs, and what it holds back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The faults of single passes, in program order, and then those of reloads that failed.
    pub faults: Arc<[Error]>,
    /// The passes that need a shader that is compiling, or something that is [`Loading`](crate::Loading).
    pub waiting: Arc<[Entity]>,
    /// The passes that don't run: those that wait or are at fault, and those that rest on a pass that
    /// doesn't run.
    pub held_back: Arc<[Entity]>,
    /// The graph's passes and draws, whether they run or not, once for each round. Run-once passes
    /// count until they have run.
    pub passes: usize,
    /// The passes left out because nothing needs their results.
    pub culled: usize,
    /// The sets of independent work that run one after another.
    pub waves: usize,
    /// The planned barriers. Where wgpu records, it places its own instead.
    pub barriers: usize,
    /// What the transients pack into, before rounding up to whole allocations.
    pub transient_bytes: u64,
    /// What the transients would take if none shared memory.
    pub unaliased_bytes: u64,
    /// The most transient bytes live in any wave, which no packing could beat.
    pub lower_bound_bytes: u64,
}

impl Report {
    /// Whether no pass is [`waiting`](Self::waiting).
    pub fn is_ready(&self) -> bool {
        self.waiting.is_empty()
    }

    /// `stale` are the faults of shaders whose old versions run.
    pub(crate) fn new(lowered: &Lowered, plan: &Plan, stale: impl Iterator<Item = Error>) -> Self {
        // A repeated pass is listed once.
        let (mut faulty, mut held) = (EntityHashSet::new(), EntityHashSet::new());
        let passes = lowered.passes.iter();
        Report {
            faults: passes
                .clone()
                .filter_map(|pass| {
                    pass.fault.clone().filter(|it| !it.is_pending() && faulty.insert(pass.entity))
                })
                .chain(stale)
                .collect(),
            waiting: passes
                .clone()
                .filter(|pass| pass.is_pending())
                .map(|pass| pass.entity)
                .filter(|&pass| faulty.insert(pass))
                .collect(),
            held_back: passes
                .filter(|pass| pass.held)
                .map(|pass| pass.entity)
                .filter(|&pass| held.insert(pass))
                .collect(),
            passes: lowered.passes.len(),
            culled: lowered.culled(plan).count(),
            waves: plan.waves.len(),
            barriers: plan.waves.iter().filter(|wave| wave.barrier.is_some()).count(),
            transient_bytes: plan.memory.packed_bytes(),
            unaliased_bytes: plan.memory.unaliased_bytes(),
            lower_bound_bytes: plan.memory.lower_bound_bytes(),
        }
    }
}

/// Running totals since the renderer got its device. In a steady graph only `frames` grows.
///
/// It is also a resource of an [`Engine`](crate::Engine)'s world, as of the renderer's last use.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames submitted, on earlier devices too.
    pub frames: u64,
    /// Plans made.
    pub plans: u64,
    /// Pipelines compiled.
    pub pipelines: u64,
    /// Those of them that the disk cache had.
    pub pipelines_from_disk: u64,
    /// Sets of bindings written.
    pub bind_groups: u64,
    /// Chunks of raw commands, of a few dozen each, that could not be replayed.
    pub recordings: u64,
    /// Dispatches that were fused with others when their run settled.
    pub fused_dispatches: u64,
    /// Buffers and textures created, staging included.
    pub allocations: u64,
    /// The size of those that are alive now.
    pub gpu_bytes: u64,
    /// The part of that which transients use, for all graphs together.
    pub transient_bytes: u64,
    /// The Vulkan executor's device memory, as the driver sees it. All zero on the portable one.
    pub pool: crate::PoolStats,
    /// The recordings, sets of bindings, views and imports that caches hold now.
    pub cached_objects: u64,
}
