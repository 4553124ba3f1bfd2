//! What a frame runs, and what it holds back.

use crate::Error;
use bevy_ecs::entity::Entity;
use std::sync::Arc;

/// A summary of one frame: its errors, the passes that didn't run, and what its plan costs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The errors of individual passes, in the order that the passes are written, followed by the
    /// errors of shader reloads that failed.
    pub faults: Arc<[Error]>,
    /// The passes that need a shader that is compiling, or something that is [`Loading`](crate::Loading).
    pub waiting: Arc<[Entity]>,
    /// The edited passes whose previous version still runs, while the new version waits for its
    /// shader.
    pub outdated: Arc<[Entity]>,
    /// Every pass that doesn't run because it has a fault, is waiting, or depends on another pass
    /// that doesn't run. [`Optional`](crate::Optional) has the rules.
    pub held_back: Arc<[Entity]>,
    /// The number of passes and draws in the graph, whether they run or not. A repeated pass
    /// counts once for each round. A [`Once`](crate::Once) pass counts until it has run.
    pub passes: usize,
    /// The number of passes that were dropped because nothing needs their results.
    pub culled: usize,
    /// The number of passes that were [fused](crate::Options::fusion) into the dispatch that reads
    /// their result.
    pub fused: usize,
    /// The number of waves. A wave is a set of independent passes that can run at the same time,
    /// and waves run one after another.
    pub waves: usize,
    /// The number of barriers in the plan. For commands that are recorded through wgpu, wgpu
    /// places its own barriers instead.
    pub barriers: usize,
    /// The memory that the transients need when they share it, before rounding up to whole
    /// allocations.
    pub transient_bytes: u64,
    /// The memory that the transients would need if none of them shared it.
    pub unaliased_bytes: u64,
    /// The most bytes of transients that are in use during any one wave. No way of sharing memory
    /// could need less than this for these waves.
    pub lower_bound_bytes: u64,
}

impl Report {
    /// Whether no pass is [`waiting`](Self::waiting).
    pub fn is_ready(&self) -> bool {
        self.waiting.is_empty()
    }
}
