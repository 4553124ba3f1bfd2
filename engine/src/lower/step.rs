//! A graph in flat form: resources by index, and steps that each become one command.

use crate::components::Start;
use crate::form::{Extent, Form};
use crate::gpu::{Bound, Kernel, Object, Pattern, Pitch, Shared};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Lane, ResourceId, Usage};
use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Resource {
    /// For one of Heddle's own, the pass that needs it.
    pub entity: Entity,
    pub form: Form,
    pub source: Source,
}

#[derive(Clone)]
pub(crate) enum Source {
    Transient(Start),
    Fixed(Object),
    History {
        previous: bool,
    },
    Import,
    /// It has no bytes, so it needs no memory.
    Empty,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Region {
    pub resource: ResourceId,
    pub extent: Extent,
}

impl Region {
    pub fn overlaps(&self, other: &Region) -> bool {
        self.resource == other.resource && self.extent.overlaps(&other.extent)
    }
}

/// What goes in one of a kernel's slots.
pub(crate) enum Input {
    Region(Region, Usage, Effect),
    /// Something that no pass writes, so the planner needn't know of it.
    Fixed(Bound),
}

pub(crate) struct Step {
    /// An index into the lowered passes.
    pub pass: u32,
    pub lane: Lane,
    pub op: Op,
}

pub(crate) enum Op {
    Dispatch {
        kernel: Shared<Kernel>,
        inputs: Range<usize>,
        launch: Launch,
    },
    Copy {
        from: Region,
        to: Region,
        pitch: Pitch,
    },
    Fill {
        target: Region,
        pattern: Pattern,
    },
    Download(Region),
    /// Stands for a pass that can't run, with what it would have touched.
    Idle {
        inputs: Range<usize>,
    },
}

pub(crate) enum Launch {
    Direct([u32; 3]),
    Indirect(Region),
    /// One workgroup of the guard kernel, which leaves its verdict at this index.
    Guard(usize),
}

impl Op {
    pub fn does_nothing(&self) -> bool {
        match self {
            Op::Dispatch { launch: Launch::Direct(groups), .. } => groups.contains(&0),
            Op::Download(source) => source.extent.is_empty(),
            other => matches!(other, Op::Idle { .. }),
        }
    }

    pub fn each_access(&self, all_inputs: &[Input], mut visit: impl FnMut(&Region, Usage, Effect)) {
        let mut visit = |region: &Region, usage, effect| {
            if !region.extent.is_empty() {
                visit(region, usage, effect);
            }
        };
        match self {
            Op::Dispatch { inputs, .. } | Op::Idle { inputs } => {
                for input in &all_inputs[inputs.clone()] {
                    if let Input::Region(region, usage, effect) = input {
                        visit(region, *usage, *effect);
                    }
                }
                if let Op::Dispatch { launch: Launch::Indirect(counts), .. } = self {
                    visit(counts, Usage::Indirect, Effect::Read);
                }
            }
            Op::Copy { from, to, .. } => {
                visit(from, Usage::CopySource, Effect::Read);
                visit(to, Usage::CopyTarget, Effect::Overwrite);
            }
            Op::Fill { target, .. } => visit(target, Usage::CopyTarget, Effect::Overwrite),
            Op::Download(source) => visit(source, Usage::CopySource, Effect::Read),
        }
    }

    /// The shader variable through which it reaches a resource.
    pub fn binding_of(&self, all_inputs: &[Input], resource: ResourceId) -> Option<&str> {
        let Op::Dispatch { kernel, inputs, launch: Launch::Direct(_) | Launch::Indirect(_) } = self
        else {
            return None;
        };
        let is_it = |input: &Input| matches!(input, Input::Region(region, ..) if region.resource == resource);
        Some(&kernel.interface.slots[all_inputs[inputs.clone()].iter().position(is_it)?].name)
    }
}
