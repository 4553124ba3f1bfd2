//! The planner's input: resources, and passes in program order with what each touches.

use crate::{ALIGNMENT, Usage};
use std::ops::Range;

/// A resource's position in its [`Workload`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(pub u32);

/// A step's position in program order. The planner calls a step a pass, whatever it was lowered from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub u32);

impl ResourceId {
    /// The id as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl StepId {
    /// The id as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a transient shares memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// A range of a larger buffer.
    Buffer,
    /// An object of its own, which others use before and after it.
    Pooled {
        /// Objects of one class are interchangeable, and have the same size.
        class: u32,
    },
    /// A texture at any offset of a block, where buffers and other textures may be at other times.
    Placed {
        /// What its offset must be a multiple of: a power of two.
        alignment: u64,
    },
}

/// A buffer or a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    /// Its size in memory.
    pub bytes: u64,
    /// How it shares memory, if it is transient.
    pub shape: Sharing,
    /// Whether it lives only within the frame. Writes to anything else leave the frame.
    pub transient: bool,
}

impl Resource {
    /// A buffer, or anything that outlives the frame.
    pub fn buffer(bytes: u64) -> Self {
        Resource { bytes, shape: Sharing::Buffer, transient: false }
    }

    /// A transient that is [`Sharing::Pooled`].
    pub fn pooled(class: u32, bytes: u64) -> Self {
        Resource { bytes, shape: Sharing::Pooled { class }, transient: true }
    }

    /// A transient that is [`Sharing::Placed`].
    pub fn placed(bytes: u64, alignment: u64) -> Self {
        Resource { bytes, shape: Sharing::Placed { alignment }, transient: true }
    }

    /// The same resource, living only within the frame.
    pub fn transient(self) -> Self {
        Resource { transient: true, ..self }
    }

    /// The transient memory that it takes while it is live.
    pub(crate) fn footprint(&self) -> u64 {
        if self.transient { self.bytes.next_multiple_of(ALIGNMENT) } else { 0 }
    }
}

/// What an access does to the contents of its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Leaves them as they are.
    Read,
    /// May change any part without reading it, so earlier writes still matter.
    Write,
    /// May read them and may change any part.
    Update,
    /// Replaces all of them without reading, so earlier writes no longer matter.
    Overwrite,
}

impl Effect {
    /// The effect of code that may do these two things.
    pub fn of(reads: bool, writes: bool) -> Self {
        match (reads, writes) {
            (_, false) => Effect::Read,
            (false, true) => Effect::Write,
            (true, true) => Effect::Update,
        }
    }

    /// Whether the pass's result may depend on the old contents.
    pub fn reads(self) -> bool {
        matches!(self, Effect::Read | Effect::Update)
    }

    /// Whether the contents may change.
    pub fn writes(self) -> bool {
        self != Effect::Read
    }

    /// The effect of doing both.
    pub fn and(self, other: Effect) -> Self {
        Effect::of(self.reads() || other.reads(), self.writes() || other.writes())
    }
}

/// One pass's use of one range of a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The resource.
    pub resource: ResourceId,
    /// Bytes of a buffer, or subresources of a texture in any numbering that the caller keeps to.
    pub range: Range<u64>,
    /// How the GPU reaches it.
    pub usage: Usage,
    /// What happens to its contents.
    pub effect: Effect,
}

impl Access {
    /// An access with these fields.
    pub fn new(resource: ResourceId, range: Range<u64>, usage: Usage, effect: Effect) -> Self {
        Access { resource, range, usage, effect }
    }
}

/// Who records a pass. Each wave keeps to one lane, and changing lanes has a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// Recorded with exactly the plan's barriers.
    Raw,
    /// Recorded through wgpu, which tracks whole buffers and places its own barriers.
    Tracked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Pass {
    accesses: Range<u32>,
    lane: Lane,
    kept: bool,
}

/// Everything that a plan depends on: equal frames have equal plans.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    passes: Vec<Pass>,
    resources: Vec<Resource>,
    accesses: Vec<Access>,
}

impl Workload {
    /// An empty frame with room for about this many passes and resources.
    pub fn with_capacity(passes: usize, resources: usize) -> Self {
        let accesses = Vec::with_capacity(passes * 2);
        Workload {
            passes: Vec::with_capacity(passes),
            resources: Vec::with_capacity(resources),
            accesses,
        }
    }

    /// Declares a resource.
    pub fn add_resource(&mut self, resource: Resource) -> ResourceId {
        self.resources.push(resource);
        ResourceId(self.resources.len() as u32 - 1)
    }

    /// Appends a pass to the program. Accesses of empty ranges are dropped.
    pub fn add_pass(&mut self, lane: Lane, accesses: impl IntoIterator<Item = Access>) -> StepId {
        let first = self.accesses.len() as u32;
        self.accesses.extend(accesses.into_iter().filter(|access| !access.range.is_empty()));
        self.passes.push(Pass { accesses: first..self.accesses.len() as u32, lane, kept: false });
        StepId(self.passes.len() as u32 - 1)
    }

    /// Exempts a pass from culling, because it has an effect that its accesses don't show.
    pub fn keep(&mut self, pass: StepId) {
        self.passes[pass.index()].kept = true;
    }

    /// The passes in program order.
    pub fn passes(
        &self,
    ) -> impl DoubleEndedIterator<Item = StepId> + ExactSizeIterator + Clone + use<> {
        (0..self.passes.len() as u32).map(StepId)
    }

    /// The resources, indexed by [`ResourceId`].
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// One resource.
    pub fn resource(&self, id: ResourceId) -> &Resource {
        &self.resources[id.index()]
    }

    /// What a pass touches.
    pub fn accesses(&self, pass: StepId) -> &[Access] {
        let range = &self.passes[pass.index()].accesses;
        &self.accesses[range.start as usize..range.end as usize]
    }

    /// Who records a pass.
    pub fn lane(&self, pass: StepId) -> Lane {
        self.passes[pass.index()].lane
    }

    /// Whether a pass is exempt from culling.
    pub fn is_kept(&self, pass: StepId) -> bool {
        self.passes[pass.index()].kept
    }
}
