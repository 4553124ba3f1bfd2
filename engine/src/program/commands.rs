//! Turns a step into a command, given where each resource is.

use super::{Builder, Program};
use crate::Result;
use crate::gpu::*;
use crate::ir::{DispatchSize, Input, Lowered, Op, Region, Render};
use crate::scene::Subrange;
use crate::util::Shared;
use heddle_graph::StepHandle;
use smallvec::SmallVec;

impl Builder<'_> {
    pub(super) fn command(&mut self, program: &Program, handle: StepHandle) -> Result<Command> {
        let (step, results) = (self.lowered.step(handle), &program.results);
        let program = Places { lowered: self.lowered, allocations: &program.allocations };
        let place = |region| program.place(region);
        let transfer = |transfer| Command::Transfer(Box::new(transfer));
        let command = match &step.op {
            op if op.does_nothing() => Command::Nothing,
            Op::Idle(_) => Command::Nothing,
            Op::Draw(_) | Op::Swap(_) => {
                unreachable!("draws are gathered and swaps are carried out before planning")
            }
            Op::Render(render) => Command::Render(Box::new(self.render(program, render)?)),
            Op::Callback(pass, inputs) => {
                let places = inputs.iter().filter_map(Input::region).map(place).collect();
                Command::Callback(Box::new(CallbackCommand {
                    pass: pass.clone(),
                    places,
                    label: None,
                }))
            }
            Op::Download(source) => {
                Command::Download(Box::new(place(source)), results.download_index(handle))
            }
            Op::Copy { from, to, pitch } => {
                transfer(Transfer::Copy { from: place(from), to: place(to), pitch: *pitch })
            }
            Op::Fill { target, word } => transfer(Transfer::Fill {
                target: place(target),
                pattern: self.store.pattern(*word)?,
            }),
            Op::Dispatch(call, size) => {
                let (descriptors, mut offsets) =
                    self.descriptors(program, call.pipeline.ready(), &call.inputs)?;
                offsets.extend_from_slice(&call.immediates);
                let workgroups = match size {
                    DispatchSize::Direct(groups) => Workgroups::Direct(*groups),
                    DispatchSize::Guard(_) => Workgroups::Direct([1; 3]),
                    DispatchSize::Indirect(counts) => {
                        Workgroups::Indirect(Box::new(program.slice(counts)))
                    }
                };
                Command::Dispatch(descriptors, offsets, workgroups)
            }
        };
        if self.gpu.labels {
            return Ok(self.labelled(step, command));
        }
        Ok(command)
    }

    fn render(&mut self, program: Places, render: &Render) -> Result<RenderCommand> {
        let device = &self.gpu.device;
        let targets = render.targets.try_map(|region| {
            let Place::Texture(texels) = program.place(region) else {
                unreachable!("targets are textures")
            };
            self.caches.targets.get_or_try(texels, |texels| guarded(device, || texels.view(None)))
        })?;
        let mut draws = Vec::with_capacity(render.draws.len());
        for draw in &render.draws {
            let (pipeline, inputs) = (draw.call.pipeline.ready(), &draw.call.inputs);
            let (descriptors, _) =
                self.descriptors(program, pipeline, &inputs[..pipeline.interface.slots.len()])?;
            let slice = |&index: &usize| {
                program.slice(inputs[index].region().expect("geometry is in resources"))
            };
            draws.push(DrawCommand {
                descriptors,
                immediates: draw.call.immediates.clone(),
                geometry: draw.geometry.map(slice),
                label: self.gpu.labels.then(|| self.label(draw.pass).into()),
            });
        }
        Ok(RenderCommand { targets, draws: draws.into(), label: None })
    }

    fn descriptors(
        &mut self,
        program: Places,
        pipeline: &Shared<Pipeline>,
        inputs: &[Input],
    ) -> Result<(Shared<Descriptors>, Offsets)> {
        let (mut key, mut offsets) = (SmallVec::<[u64; 16]>::new(), Offsets::new());
        // A dynamic offset has 32 bits, so a descriptor keeps the rest.
        let dynamic_part =
            |slot: usize, offset: u64| (pipeline.dynamic >> slot & 1 == 1).then_some(offset as u32);
        key.push(pipeline.address());
        for (slot, input) in inputs.iter().enumerate() {
            let mut words = program.identify(input);
            if let Some(dynamic) = dynamic_part(slot, words[1]) {
                offsets.push(dynamic);
                words[1] -= u64::from(dynamic);
            }
            key.extend_from_slice(&words);
        }
        if let Some(descriptors) = self.caches.descriptors.get(&key[..]) {
            return Ok((descriptors, offsets));
        }

        let bound = inputs.iter().enumerate().map(|(slot, input)| {
            let mut bound = match input {
                Input::Region(region, ..) => Bound::Place(program.place(region)),
                Input::Fixed(bound) => bound.clone(),
                Input::Wanted(_) => unreachable!("it has been acquired"),
            };
            if let Bound::Place(Place::Buffer(slice)) = &mut bound {
                slice.offset -= dynamic_part(slot, slice.offset).map_or(0, u64::from);
            }
            bound
        });
        let make = |_: &_| Descriptors::new(self.gpu, pipeline, bound.collect());
        Ok((self.caches.descriptors.get_or_try(SmallVec::from_slice(&key), make)?, offsets))
    }
}

/// Where each resource is.
#[derive(Clone, Copy)]
struct Places<'a> {
    lowered: &'a Lowered,
    allocations: &'a [super::Allocation],
}

impl Places<'_> {
    fn allocation(&self, region: &Region) -> (&Object, u64) {
        let lasting =
            self.lowered.resources[region.resource].object.as_ref().map(|object| (object, 0));
        let transient = || {
            self.allocations[region.resource.index()].as_ref().map(|(object, base)| (object, *base))
        };
        lasting.or_else(transient).expect("whatever a live step touches has memory")
    }

    fn place(&self, region: &Region) -> Place {
        let (object, base) = self.allocation(region);
        region.subrange.place(object, base)
    }

    fn slice(&self, region: &Region) -> Slice {
        match self.place(region) {
            Place::Buffer(slice) => slice,
            Place::Texture(_) => unreachable!("lowering checked that it is a buffer"),
        }
    }

    /// An object's address, and for a buffer its offset and size.
    fn identify(&self, input: &Input) -> [u64; 3] {
        let pair =
            |range: &std::ops::Range<u32>| u64::from(range.start) << 32 | u64::from(range.end);
        match input {
            Input::Region(region, ..) => match (self.allocation(region), &region.subrange) {
                ((object, base), Subrange::Bytes(range)) => {
                    [object.address(), base + range.start, range.end - range.start]
                }
                ((object, _), Subrange::Texels { mips, layers }) => {
                    [object.address(), pair(mips), pair(layers)]
                }
            },
            Input::Fixed(Bound::Place(Place::Buffer(slice))) => {
                [slice.buffer.address(), slice.offset, slice.bytes]
            }
            Input::Fixed(Bound::Place(Place::Texture(it))) => {
                [it.texture.address(), pair(&it.mips), pair(&it.layers)]
            }
            Input::Fixed(Bound::Sampler(sampler)) => [sampler.address(), 0, 0],
            Input::Wanted(_) => unreachable!("it has been acquired"),
        }
    }
}
