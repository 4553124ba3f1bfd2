//! What checking a pass gives: its steps or its fault, and what that rests on.

use super::{Op, Region, Step};
use crate::Error;
use crate::gpu::{Layout, Targets, Variant};
use crate::pipelines::Entry;
use crate::shader::{Interface, Slot};
use crate::util::Lease;
use bevy_ecs::entity::Entity;
use heddle_graph::ResourceId;
use smallvec::SmallVec;
use std::sync::Arc;

/// A pass or a draw as it was last checked. It holds until one of the entities that it read changes.
pub(crate) struct Checked {
    pub entity: Entity,
    /// One that waits or is at fault has one idle step, with the accesses that it might have had.
    pub steps: SmallVec<[Arc<Step>; 1]>,
    pub fault: Option<Error>,
    pub writes: Writes,
    /// Whether it can't do its work, since something that it binds is empty.
    pub is_skipped: bool,
    /// Whether all that it does is to zero something.
    pub is_clear: bool,
    /// Whether it is a draw that tests depth.
    pub tests_depth: bool,
    /// Whether it is a draw that must be checked again for each new value of its render pass's params.
    pub reads_inherited: bool,
    /// The targets of a render pass that has work to do, as it names them. Its steps may use stand-ins.
    pub targets: Option<Box<Targets<Region>>>,
    /// What the draws of a sound render pass go into.
    pub canvas: Option<Box<Canvas>>,
    /// The resources that it counts as a user of.
    pub resources: SmallVec<[ResourceId; 4]>,
    /// Whether some of those are transients of its own, which each round needs for itself.
    pub has_scratch: bool,
    /// For an upload, the shape of its data.
    pub upload: Option<Box<Layout>>,
    /// For a conditional group, how many of its steps are tests before a round. Each [`Phase`] takes some of the steps.
    pub tests: Option<u8>,
    /// For a dispatch that binds a transient, what fusing it would take.
    pub kernel: Option<Box<Kernel>>,
    /// The uniforms and verdicts that its steps are bound to.
    pub leases: SmallVec<[Lease; 1]>,
}

/// A dispatch's shader, as fusion sees it.
pub(crate) struct Kernel {
    pub entry: Arc<Entry>,
    pub variant: Variant,
    /// What it runs as a producer: its own entry point, or the one that it names for that.
    pub by_element: Arc<Interface>,
    /// How many threads that has.
    pub threads: [u32; 3],
    /// A bit for each slot whose elements it reads about once each.
    pub read_once: u64,
}

impl Kernel {
    /// The index among its own slots of one of [`by_element`](Self::by_element)'s.
    pub fn slot_of(&self, other: &Slot) -> Option<usize> {
        self.entry.interface.slots.iter().position(|it| it.at == other.at && it.kind == other.kind)
    }
}

/// Where a conditional group does work of its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// The test before its first round.
    First,
    /// The test before each other round of a loop.
    Next,
    /// After its last round.
    Last,
}

/// All that checking a draw needs to know of its render pass.
#[derive(Clone, PartialEq)]
pub(crate) struct Canvas {
    /// Without their clears.
    pub targets: Targets<Region>,
    /// That of the imports among them, if they have one.
    pub viewport: Option<[u32; 4]>,
    /// The rectangle that draws cover.
    pub origin: [u32; 2],
    pub size: [u32; 2],
    pub samples: u32,
    /// How many layers each draw goes into.
    pub views: u32,
}

/// How much is known of what a pass writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Writes {
    Known,
    /// Its shader hasn't been read, so every binding that could be written counts as written.
    Guessed,
    /// It isn't even known what it binds.
    Unknown,
}

impl Canvas {
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }
}

impl Checked {
    /// One with no steps.
    pub fn new(entity: Entity) -> Self {
        let (steps, fault, is_skipped, is_clear, tests_depth, reads_inherited) = Default::default();
        let (targets, canvas, resources, has_scratch, upload, tests, leases) = Default::default();
        let writes = Writes::Known;
        Checked {
            entity,
            steps,
            fault,
            writes,
            is_skipped,
            is_clear,
            tests_depth,
            reads_inherited,
            targets,
            canvas,
            resources,
            has_scratch,
            upload,
            tests,
            kernel: None,
            leases,
        }
    }

    /// For a sound conditional group, a check with the steps of each phase. They rest on this one's leases, and
    /// are not yet counted as users of their resources.
    pub fn phases(&self) -> Option<[Checked; 3]> {
        let tests = usize::from(self.tests.filter(|_| self.fault.is_none())?);
        Some([0..1, 1..tests, tests..self.steps.len()].map(|steps| Checked {
            steps: self.steps[steps].into(),
            resources: self.resources.clone(),
            has_scratch: self.has_scratch,
            ..Checked::new(self.entity)
        }))
    }

    pub fn is_pending(&self) -> bool {
        self.fault.as_ref().is_some_and(Error::is_pending)
    }

    /// Its work, if that is one step.
    pub fn only_op(&self) -> Option<&Op> {
        if let [step] = &self.steps[..] { Some(&step.op) } else { None }
    }

    pub fn swapped(&self) -> Option<[ResourceId; 2]> {
        if let Some(&Op::Swap(pair)) = self.only_op() { Some(pair) } else { None }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.only_op(), Some(Op::Idle(_)))
    }
}
