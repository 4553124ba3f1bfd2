//! What a frame runs, and what it holds back.

use crate::Error;
use bevy_ecs::entity::Entity;
use std::sync::Arc;

/// What one frame runs, and what it holds back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The faults of single passes, in program order, and then those of reloads that failed.
    pub faults: Arc<[Error]>,
    /// The passes that need a shader that is compiling, or something that is [`Loading`](crate::Loading).
    pub waiting: Arc<[Entity]>,
    /// The passes that wait, and meanwhile run as they were before they were edited.
    pub outdated: Arc<[Entity]>,
    /// The passes that don't run: those that are at fault, the others that wait, and those that rest on a pass that
    /// doesn't run.
    pub held_back: Arc<[Entity]>,
    /// The graph's passes and draws, whether they run or not, once for each round. Run-once passes
    /// count until they have run.
    pub passes: usize,
    /// The passes left out because nothing needs their results.
    pub culled: usize,
    /// The passes that run inside the dispatch that reads their result, and so have none of their own.
    pub fused: usize,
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
}
