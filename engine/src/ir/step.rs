//! Steps, which each become one command, and the regions of resources that they touch.

use super::{DrawCall, Render, Resource};
use crate::Sampler;
use crate::components::Window;
use crate::gpu::{Bound, BuildPlan, GpuBuild, HostPass, Pipeline, Pitch, RenderState, Variant};
use crate::pipelines::{Entry, Linked};
use crate::scene::Subrange;
use crate::shader::{Interface, ParamLayout};
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Lane, ResourceId, Usage};
use std::sync::Arc;

/// A part of a resource.
#[derive(Clone, PartialEq)]
pub(crate) struct Region {
    pub resource: ResourceId,
    pub subrange: Subrange,
}

impl Region {
    pub fn overlaps(&self, other: &Region) -> bool {
        self.resource == other.resource && self.subrange.overlaps(&other.subrange)
    }

    pub fn of_all_aspects(mut self) -> Region {
        if let Subrange::Texels { cast, .. } = &mut self.subrange {
            cast.aspect = None;
        }
        self
    }

    /// What writing every texel that it sees does. The planner doesn't tell depth from stencil.
    fn overwriting(&self) -> Effect {
        if self.subrange.cast().aspect.is_some() { Effect::Update } else { Effect::Overwrite }
    }
}

/// What goes in one of a shader's slots.
#[derive(Clone)]
pub(crate) enum Input {
    Region(Region, Usage, Effect),
    /// Something that no pass writes, so the planner needn't know of it. Acquiring makes it `Fixed`.
    Wanted(Want),
    Fixed(Bound),
}

/// A binding that the store provides.
#[derive(Clone)]
pub(crate) enum Want {
    /// A uniform that holds the pass's params, and any others that it inherits from this render pass.
    Params(Arc<ParamLayout>, Option<Entity>),
    /// A uniform that holds only params of this render pass, and that its draws share.
    Inherited(Arc<ParamLayout>, Entity),
    /// A uniform that holds these words.
    Words([u32; 4]),
    /// This many bytes of zeros.
    Zeros(u64),
    /// Where a guard leaves its verdict.
    Verdict,
    Sampler(Sampler),
}

impl Input {
    pub fn written(&self) -> Option<&Region> {
        match self {
            Input::Region(region, Usage::ShaderWrite, _) => Some(region),
            _ => None,
        }
    }

    pub fn region(&self) -> Option<&Region> {
        if let Input::Region(region, ..) = self { Some(region) } else { None }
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

/// One command's worth of a pass's work.
#[derive(Clone)]
pub(crate) struct Step {
    pub pass: Entity,
    pub lane: Lane,
    pub op: Op,
}

/// What a step does.
#[derive(Clone)]
pub(crate) enum Op {
    Dispatch(Call, DispatchSize),
    Copy {
        from: Region,
        to: Region,
        pitch: Pitch,
        /// The boxes that narrow the source and the target, if either has one.
        windows: Option<Box<[Option<Window>; 2]>>,
        /// It counts as updating a source that it only sets aside, so that it finds zeros where nothing has written.
        source_effect: Effect,
    },
    Fill {
        target: Region,
        word: u32,
    },
    Download(Region),
    /// A render pass has no draws until they are gathered. A blit has its own from the start.
    Render(Box<Render>),
    Draw(Arc<DrawCall>),
    Callback(Shared<HostPass>, Box<[Input]>),
    /// Its inputs are the structure, and the corners of each tree that it builds.
    Build(BuildRef, Box<[Input]>),
    /// It is carried out by renaming, and never planned.
    Swap([ResourceId; 2]),
    /// Stands for a pass that can't run, with what it would have touched.
    Idle(Box<[Input]>),
}

/// A pipeline, with what is bound to it.
#[derive(Clone)]
pub(crate) struct Call {
    pub pipeline: PipelineRef,
    /// One for each of the shader's slots. A draw's geometry follows those.
    pub inputs: Box<[Input]>,
    pub immediates: Box<[u32]>,
    /// One for each of the last inputs, which the shader reaches by address: the word of the immediates that gets that, if any does.
    pub addresses: Box<[Option<usize>]>,
}

impl Call {
    pub fn new(pipeline: PipelineRef, inputs: Box<[Input]>, immediates: Box<[u32]>) -> Self {
        Call { pipeline, inputs, immediates, addresses: Box::default() }
    }
}

/// The build that a check asks for, of this structure. Acquiring makes it `Ready`.
#[derive(Clone)]
pub(crate) enum BuildRef {
    Wanted(Entity, Arc<BuildPlan>),
    Ready(Shared<GpuBuild>),
}

/// The pipeline that a check asks for. Acquiring makes it `Ready`.
#[derive(Clone)]
pub(crate) enum PipelineRef {
    Compute(Arc<Entry>, Variant),
    /// With the slots that are [empty](Variant::empty).
    Render(Arc<Linked>, Box<RenderState>, u64),
    Ready(Shared<Pipeline>),
}

/// How many workgroups a dispatch runs.
#[derive(Clone)]
pub(crate) enum DispatchSize {
    Direct([u32; 3]),
    Indirect(Region),
    /// One workgroup of the guard kernel. Acquiring gives it the index of its verdict.
    Guard(usize),
}

impl PipelineRef {
    pub fn interface(&self) -> &Interface {
        match self {
            PipelineRef::Compute(entry, _) => &entry.interface,
            PipelineRef::Render(linked, ..) => &linked.link.interface,
            PipelineRef::Ready(pipeline) => &pipeline.interface,
        }
    }

    pub fn ready(&self) -> &Shared<Pipeline> {
        let PipelineRef::Ready(pipeline) = self else { unreachable!("it has been acquired") };
        pipeline
    }
}

impl Op {
    /// A copy of all of one region to another.
    pub fn copy(from: Region, to: Region, pitch: Pitch) -> Op {
        Op::Copy { from, to, pitch, windows: None, source_effect: Effect::Read }
    }

    pub fn does_nothing(&self) -> bool {
        match self {
            Op::Dispatch(_, DispatchSize::Direct(groups)) => groups.contains(&0),
            Op::Download(source) => source.subrange.is_empty(),
            other => matches!(other, Op::Idle(_)),
        }
    }

    /// Its dispatch, or its draws.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let (own, render) = match self {
            Op::Dispatch(call, _) => (Some(call), None),
            Op::Draw(draw) => (Some(&draw.call), None),
            Op::Render(render) => (None, Some(render)),
            _ => (None, None),
        };
        own.into_iter().chain(render.into_iter().flat_map(|it| it.draws()).map(|draw| &draw.call))
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        let (own, bundles) = match self {
            Op::Dispatch(call, _) => (Some(call), &mut [][..]),
            Op::Draw(draw) => (Some(&mut Arc::make_mut(draw).call), &mut [][..]),
            Op::Render(render) => (None, &mut render.bundles[..]),
            _ => (None, &mut [][..]),
        };
        let draws = bundles.iter_mut().flat_map(|it| &mut it.bundle.make_mut().draws);
        own.into_iter().chain(draws.map(|draw| &mut Arc::make_mut(draw).call))
    }

    /// Visits the regions that are not empty.
    pub fn each_access(&self, mut visit: impl FnMut(&Region, Usage, Effect)) {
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
            Op::Dispatch(call, size) => {
                each_input(&call.inputs, &mut visit);
                if let DispatchSize::Indirect(counts) = size {
                    visit(counts, Usage::Indirect, Effect::Read);
                }
            }
            Op::Draw(draw) => each_input(&draw.call.inputs, &mut visit),
            Op::Render(render) => {
                render
                    .targets
                    .each_access(|region, effect| visit(region, Usage::Attachment, effect));
                render.draws().for_each(|draw| each_input(&draw.call.inputs, &mut visit));
            }
            Op::Idle(inputs) | Op::Callback(_, inputs) | Op::Build(_, inputs) => {
                each_input(inputs, &mut visit)
            }
            Op::Copy { from, to, pitch, windows, source_effect } => {
                let has_gaps =
                    matches!((pitch, &to.subrange), (Pitch::Given(_), Subrange::Bytes(_)));
                let is_part = has_gaps || windows.as_ref().is_some_and(|it| it[1].is_some());
                visit(from, Usage::CopySource, *source_effect);
                visit(
                    to,
                    Usage::CopyTarget,
                    if is_part { Effect::Update } else { to.overwriting() },
                );
            }
            Op::Fill { target, .. } => visit(target, Usage::CopyTarget, target.overwriting()),
            Op::Download(source) => visit(source, Usage::CopySource, Effect::Read),
            Op::Swap(_) => {}
        }
    }

    /// Visits those, and a write to each table that has something which it writes. `resources` are by id.
    pub fn each_access_with_tables(
        &self,
        resources: &[Resource],
        mut visit: impl FnMut(&Region, Usage, Effect),
    ) {
        self.each_access(|region, usage, effect| {
            visit(region, usage, effect);
            let tables =
                resources[region.resource.index()].tables.iter().take_while(|_| effect.writes());
            tables.for_each(|word| visit(word, usage, Effect::Write));
        });
    }

    /// Makes it name other resources.
    pub fn rename(&mut self, new_id: impl Fn(ResourceId) -> ResourceId) {
        let rename = |region: &mut Region| region.resource = new_id(region.resource);
        let rename_inputs = |inputs: &mut [Input]| {
            for input in inputs {
                if let Input::Region(region, ..) = input {
                    rename(region);
                }
            }
        };
        self.calls_mut().for_each(|call| rename_inputs(&mut call.inputs));
        match self {
            Op::Idle(inputs) | Op::Callback(_, inputs) | Op::Build(_, inputs) => {
                rename_inputs(inputs)
            }
            Op::Render(render) => {
                let movable =
                    render.bundles.iter_mut().flat_map(|it| &mut it.bundle.make_mut().movable);
                movable.for_each(|(id, _)| *id = new_id(*id));
                for attachment in render.targets.attachments_mut() {
                    [&mut attachment.target]
                        .into_iter()
                        .chain(&mut attachment.resolve)
                        .for_each(rename);
                }
            }
            Op::Copy { from, to, .. } => [from, to].into_iter().for_each(rename),
            Op::Dispatch(_, DispatchSize::Indirect(region))
            | Op::Fill { target: region, .. }
            | Op::Download(region) => rename(region),
            Op::Dispatch(..) | Op::Draw(_) | Op::Swap(_) => {}
        }
    }

    /// The shader variable through which it reaches a resource.
    pub fn binding_of(&self, resource: ResourceId) -> Option<&str> {
        let call = match self {
            Op::Dispatch(call, DispatchSize::Direct(_) | DispatchSize::Indirect(_)) => call,
            Op::Draw(draw) => &draw.call,
            _ => return None,
        };
        let is_it = |input: &Input| input.region().is_some_and(|it| it.resource == resource);
        Some(&call.pipeline.interface().slots.get(call.inputs.iter().position(is_it)?)?.name)
    }
}
