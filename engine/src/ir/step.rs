//! A graph in flat form: resources by index, and steps that each become one command.

use crate::components::Start;
use crate::gpu::{Bound, Geometry, HostPass, Object, Pattern, Pipeline, Pitch, Targets};
use crate::scene::{ResourceDesc, Subrange};
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Lane, ResourceId, Usage};
use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Resource {
    /// For one of Heddle's own, the pass that needs it.
    pub entity: Entity,
    pub desc: ResourceDesc,
    pub source: Source,
    /// Whether its size rests on another's.
    pub is_relative: bool,
}

#[derive(Clone)]
pub(crate) enum Source {
    Transient(Start),
    Fixed(Object),
    /// Persistent, in an object that it trades with others between frames.
    Swapped,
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
    pub subrange: Subrange,
}

impl Region {
    pub fn overlaps(&self, other: &Region) -> bool {
        self.resource == other.resource && self.subrange.overlaps(&other.subrange)
    }
}

/// What goes in one of a kernel's slots.
pub(crate) enum Input {
    Region(Region, Usage, Effect),
    /// Something that no pass writes, so the planner needn't know of it.
    Fixed(Bound),
}

impl Input {
    pub fn written(&self) -> Option<&Region> {
        match self {
            Input::Region(region, Usage::ShaderWrite, _) => Some(region),
            _ => None,
        }
    }

    pub fn region(&self) -> Option<&Region> {
        match self {
            Input::Region(region, ..) => Some(region),
            Input::Fixed(_) => None,
        }
    }

    /// If the pass doesn't run, what was there before must show.
    pub fn may_not_happen(&mut self) {
        if let Input::Region(_, _, effect @ Effect::Overwrite) = self {
            *effect = Effect::Write;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.region().is_some_and(|region| region.subrange.is_empty())
    }
}

pub(crate) struct Step {
    /// An index into the lowered passes.
    pub pass: u32,
    pub lane: Lane,
    pub op: Op,
}

pub(crate) enum Op {
    Dispatch {
        pipeline: Shared<Pipeline>,
        inputs: Range<usize>,
        immediates: Box<[u32]>,
        size: DispatchSize,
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
    /// A render pass has no draws until they are gathered. A blit has its one from the start.
    Render(Box<Render>),
    Draw(Box<DrawCall>),
    Callback {
        pass: Shared<HostPass>,
        inputs: Range<usize>,
    },
    /// Gone once it has been carried out by renaming.
    Swap([ResourceId; 2]),
    /// Stands for a pass that can't run, with what it would have touched.
    Idle {
        inputs: Range<usize>,
    },
}

pub(crate) struct Render {
    pub targets: Targets<Region>,
    pub draws: Vec<DrawCall>,
}

pub(crate) struct DrawCall {
    pub pass: u32,
    pub pipeline: Shared<Pipeline>,
    /// One for each of the kernel's slots, then the buffers that `geometry` names by index.
    pub inputs: Range<usize>,
    pub immediates: Box<[u32]>,
    pub geometry: Geometry<usize>,
}

impl Targets<Region> {
    pub fn each_access(&self, mut visit: impl FnMut(&Region, Effect)) {
        for attachment in self.attachments() {
            let effect =
                if attachment.clear.is_some() { Effect::Overwrite } else { Effect::Update };
            visit(&attachment.target, effect);
            attachment.resolve.iter().for_each(|to| visit(to, Effect::Overwrite));
        }
    }
}

impl Step {
    /// Its pass, and those of its draws.
    pub fn passes(&self) -> impl Iterator<Item = usize> {
        let draws = if let Op::Render(render) = &self.op { &render.draws[..] } else { &[] };
        [self.pass].into_iter().chain(draws.iter().map(|draw| draw.pass)).map(|pass| pass as usize)
    }
}

pub(crate) enum DispatchSize {
    Direct([u32; 3]),
    Indirect(Region),
    /// One workgroup of the guard kernel, which leaves its verdict at this index.
    Guard(usize),
}

impl Op {
    pub fn does_nothing(&self) -> bool {
        match self {
            Op::Dispatch { size: DispatchSize::Direct(groups), .. } => groups.contains(&0),
            Op::Download(source) => source.subrange.is_empty(),
            other => matches!(other, Op::Idle { .. }),
        }
    }

    pub fn each_access(&self, all_inputs: &[Input], mut visit: impl FnMut(&Region, Usage, Effect)) {
        let mut visit = |region: &Region, usage, effect| {
            if !region.subrange.is_empty() {
                visit(region, usage, effect);
            }
        };
        fn each_input(inputs: &[Input], visit: &mut impl FnMut(&Region, Usage, Effect)) {
            for input in inputs {
                if let Input::Region(region, usage, effect) = input {
                    visit(region, *usage, *effect);
                }
            }
        }
        match self {
            Op::Draw(draw) => each_input(&all_inputs[draw.inputs.clone()], &mut visit),
            Op::Render(render) => {
                render
                    .targets
                    .each_access(|region, effect| visit(region, Usage::Attachment, effect));
                render
                    .draws
                    .iter()
                    .for_each(|draw| each_input(&all_inputs[draw.inputs.clone()], &mut visit));
            }
            Op::Swap(_) => {}
            Op::Dispatch { inputs, .. } | Op::Idle { inputs } | Op::Callback { inputs, .. } => {
                each_input(&all_inputs[inputs.clone()], &mut visit);
                if let Op::Dispatch { size: DispatchSize::Indirect(counts), .. } = self {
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

    /// Visits the regions that it holds itself, and returns where its others are among the inputs.
    pub fn visit_own_regions(&mut self, mut visit: impl FnMut(&mut Region)) -> Range<usize> {
        match self {
            Op::Dispatch { inputs, size: DispatchSize::Indirect(counts), .. } => {
                visit(counts);
                return inputs.clone();
            }
            Op::Dispatch { inputs, .. } | Op::Idle { inputs } | Op::Callback { inputs, .. } => {
                return inputs.clone();
            }
            Op::Draw(draw) => return draw.inputs.clone(),
            Op::Render(render) => {
                for attachment in render.targets.attachments_mut() {
                    [&mut attachment.target]
                        .into_iter()
                        .chain(&mut attachment.resolve)
                        .for_each(&mut visit);
                }
                return render.draws.first().map_or(0..0, |blit| blit.inputs.clone());
            }
            Op::Copy { from, to, .. } => [from, to].into_iter().for_each(visit),
            Op::Fill { target: region, .. } | Op::Download(region) => visit(region),
            Op::Swap(_) => {}
        }
        0..0
    }

    /// The shader variable through which it reaches a resource.
    pub fn binding_of(&self, all_inputs: &[Input], resource: ResourceId) -> Option<&str> {
        let (pipeline, inputs) = match self {
            Op::Dispatch {
                pipeline,
                inputs,
                size: DispatchSize::Direct(_) | DispatchSize::Indirect(_),
                ..
            } => (pipeline, inputs),
            Op::Draw(draw) => (&draw.pipeline, &draw.inputs),
            _ => return None,
        };
        let is_it =
            |input: &Input| input.region().is_some_and(|region| region.resource == resource);
        Some(
            &pipeline.interface.slots.get(all_inputs[inputs.clone()].iter().position(is_it)?)?.name,
        )
    }
}
