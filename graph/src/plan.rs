//! The planner's options and its output.

use crate::{Lane, ResourceId, Sharing, StepId, Usages};
use std::ops::{Range, RangeInclusive};

/// Every transient starts at a multiple of this, the strictest binding alignment of any device.
pub const ALIGNMENT: u64 = 256;

/// What the planner may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Group independent passes into waves. Otherwise each pass is a wave, in the order written.
    pub reorder: bool,
    /// Let transients share memory when their lifetimes don't meet.
    pub alias: bool,
    /// The most transient bytes that a plan may pack into. Without it, waves widen until
    /// 128 MiB more are live than the written order needs.
    pub budget: Option<u64>,
    /// The size that a block of several transients never grows past.
    pub max_block_bytes: u64,
    /// How long each packing may search for. Without it no clock is read, so equal frames get equal
    /// plans: a search gets about a millisecond's steps, or fifty where the budget needs them.
    pub search: Option<std::time::Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            reorder: true,
            alias: true,
            budget: None,
            max_block_bytes: 256 << 20,
            search: None,
        }
    }
}

/// How to run a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The passes that survive culling, wave after wave.
    pub order: Vec<StepId>,
    /// The waves, in the order that they run.
    pub waves: Vec<Wave>,
    /// Where the transients live.
    pub memory: Memory,
}

impl Plan {
    /// The passes of one wave.
    pub fn passes(&self, wave: &Wave) -> &[StepId] {
        &self.order[wave.passes.clone()]
    }
}

/// Passes that may run at the same time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    /// A range of [`Plan::order`].
    pub passes: Range<usize>,
    /// Who records them.
    pub lane: Lane,
    /// The barrier in front of the wave. The first wave has none.
    pub barrier: Option<Barrier>,
}

/// Orders all earlier accesses of some usages before all later accesses of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// The usages that must finish.
    pub before: Usages,
    /// The usages that wait.
    pub after: Usages,
}

/// The frame's transient memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// The buffers and textures to allocate.
    pub blocks: Vec<Block>,
    /// By [`ResourceId`]. Only the transients that a live pass touches have a place.
    pub placements: Vec<Option<Placement>>,
    /// One for each placed texture, in order of their waves.
    pub claims: Vec<Claim>,
}

/// A placed texture takes over its memory: a raw barrier that waits for all earlier work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// The wave that it goes in front of, which is the texture's first or an earlier one.
    pub wave: u32,
    /// The texture.
    pub resource: ResourceId,
}

/// A backing buffer, or one object of a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its size.
    pub bytes: u64,
    /// That of its tenants. One for placed textures has their strictest alignment, and may also
    /// hold buffers.
    pub shape: Sharing,
}

/// Where and when a transient lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// An index into [`Memory::blocks`].
    pub block: u32,
    /// Its first byte in the block.
    pub offset: u64,
    /// Its size, rounded up to [`ALIGNMENT`].
    pub bytes: u64,
    /// The first and last waves that touch it.
    pub waves: RangeInclusive<u32>,
}

impl Memory {
    /// The size of all blocks.
    pub fn packed_bytes(&self) -> u64 {
        self.blocks.iter().map(|block| block.bytes).sum()
    }

    /// What the transients would take if none shared memory.
    pub fn unaliased_bytes(&self) -> u64 {
        self.placements.iter().flatten().map(|placement| placement.bytes).sum()
    }

    /// The most bytes live in any wave, which no packing of these waves can beat.
    pub fn lower_bound_bytes(&self) -> u64 {
        self.peak().1
    }

    pub(crate) fn live_at_peak(&self) -> Vec<ResourceId> {
        let wave = self.peak().0;
        let is_live = |id: &u32| {
            self.placements[*id as usize].as_ref().is_some_and(|at| at.waves.contains(&wave))
        };
        (0..self.placements.len() as u32).filter(is_live).map(ResourceId).collect()
    }

    fn peak(&self) -> (u32, u64) {
        let lifetimes = self.placements.iter().flatten();
        crate::lifetimes::peak(lifetimes.map(|at| (at.waves.clone(), at.bytes)))
    }
}

/// No order that the planner tried fits the budget.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the transients need {least} bytes, over the budget of {budget}")]
pub struct OverBudget {
    /// The budget.
    pub budget: u64,
    /// The smallest packing found in the narrowest waves. As a budget, it would be met.
    pub least: u64,
    /// The transients live in that packing's fullest wave.
    pub live_at_peak: Vec<ResourceId>,
}
