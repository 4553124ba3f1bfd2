//! Turns a step into a command, given where each resource is.

use super::{Builder, Program};
use crate::Result;
use crate::gpu::*;
use crate::ir::{BuildRef, Call, DispatchSize, Input, Lowered, Op, Region, Source};
use crate::scene::Subrange;
use crate::util::Shared;
use heddle_graph::{ResourceId, StepHandle};
use smallvec::SmallVec;

impl Builder<'_> {
    pub(super) fn command(&mut self, program: &Program, handle: StepHandle) -> Result<Command> {
        let (step, results) = (self.lowered.step(handle), &program.results);
        let places = program.places(self.lowered);
        let place = |region| places.place(region);
        let transfer = |transfer| Command::Transfer(Box::new(transfer));
        let command = match &step.op {
            op if op.does_nothing() => Command::Nothing,
            Op::Idle(_) => Command::Nothing,
            Op::Draw(_) | Op::Swap(_) => {
                unreachable!("draws are gathered and swaps are carried out before planning")
            }
            Op::Render(render) => {
                return self.render(program, handle, render).map(Shared::new).map(Command::Render);
            }
            Op::Callback(pass, inputs) => {
                let places: Vec<_> = inputs.iter().filter_map(Input::region).map(place).collect();
                for place in &places {
                    if let Place::Texture(texels) = place {
                        self.gpu.note_lent(&texels.texture);
                    }
                }
                Command::Callback(Box::new(CallbackCommand {
                    pass: pass.clone(),
                    places,
                    label: None,
                }))
            }
            Op::Build(build, inputs) => {
                let BuildRef::Ready(build) = build else { unreachable!("it has been acquired") };
                let corners =
                    inputs[1..].iter().filter_map(Input::region).map(|it| places.slice(it));
                Command::Build(Box::new(BuildCommand {
                    build: build.clone(),
                    corners: corners.collect(),
                }))
            }
            Op::Download(source) => {
                Command::Download(Box::new(place(source)), results.download_index(handle))
            }
            Op::Copy { from, to, pitch, windows, .. } => {
                let [source, target] = windows.as_deref().copied().unwrap_or_default();
                transfer(Transfer::Copy {
                    from: place(from).within(source),
                    to: place(to).within(target),
                    pitch: *pitch,
                })
            }
            Op::Fill { target, word } => transfer(Transfer::Fill {
                target: place(target),
                pattern: self.store.pattern(*word)?,
            }),
            Op::Dispatch(call, size) => {
                let (descriptors, offsets) = self.bindings(places, call)?;
                let workgroups = match size {
                    DispatchSize::Direct(groups) => Workgroups::Direct(*groups),
                    DispatchSize::Guard(_) => Workgroups::Direct([1; 3]),
                    DispatchSize::Indirect(counts) => {
                        Workgroups::Indirect(Box::new(places.slice(counts)))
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

    /// A call's descriptors, with its dynamic offsets and its immediates.
    pub(super) fn bindings(
        &mut self,
        places: Places,
        call: &Call,
    ) -> Result<(Shared<Descriptors>, Offsets)> {
        let pipeline = call.pipeline.ready();
        let (bound, addressed) = (
            &call.inputs[..pipeline.interface.slots.len()],
            &call.inputs[call.inputs.len() - call.addresses.len()..],
        );
        // The descriptors keep alive what the shader reaches by address, too.
        let owned = (!addressed.is_empty()).then(|| [bound, addressed].concat());
        let (descriptors, mut words) =
            self.descriptors(places, pipeline, owned.as_deref().unwrap_or(bound))?;
        let start = words.len();
        words.extend_from_slice(&call.immediates);
        for (region, word) in addressed
            .iter()
            .zip(&call.addresses)
            .filter_map(|(input, word)| input.region().zip(*word))
        {
            let address = places.slice(region).device_address();
            words[start + word..][..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
        }
        Ok((descriptors, words))
    }

    fn descriptors(
        &mut self,
        places: Places,
        pipeline: &Shared<Pipeline>,
        inputs: &[Input],
    ) -> Result<(Shared<Descriptors>, Offsets)> {
        let (mut key, mut offsets) = (SmallVec::<[u64; 16]>::new(), Offsets::new());
        // A dynamic offset has 32 bits, so a descriptor keeps the rest. It keeps all of an import's, since
        // wgpu is shown the range that it names.
        let dynamic_part = |slot: usize, offset: u64| {
            let is_import = || {
                inputs[slot].region().is_some_and(|it| {
                    places.lowered.resources[it.resource].source == Source::Import
                })
            };
            (pipeline.dynamic.unbounded_shr(slot as u32) & 1 == 1)
                .then(|| if is_import() { 0 } else { offset as u32 })
        };
        key.push(pipeline.address());
        for (slot, input) in inputs.iter().enumerate() {
            let mut words = places.identify(input);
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
                Input::Region(region, ..) => Bound::Place(places.place(region)),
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
pub(super) struct Places<'a> {
    lowered: &'a Lowered,
    allocations: &'a [super::Allocation],
}

impl Program {
    pub(super) fn places<'a>(&'a self, lowered: &'a Lowered) -> Places<'a> {
        Places { lowered, allocations: &self.allocations }
    }
}

impl Places<'_> {
    fn allocation(&self, id: ResourceId) -> (&Object, u64) {
        let lasting = self.lowered.resources[id].object.as_ref().map(|object| (object, 0));
        let transient =
            || self.allocations[id.index()].as_ref().map(|(object, base)| (object, *base));
        lasting.or_else(transient).expect("whatever a live step touches has memory")
    }

    pub fn whereabouts(&self, id: ResourceId) -> [u64; 2] {
        let (object, base) = self.allocation(id);
        [object.address(), base]
    }

    pub fn place(&self, region: &Region) -> Place {
        let (object, base) = self.allocation(region.resource);
        region.subrange.place(object, base)
    }

    pub fn slice(&self, region: &Region) -> Slice {
        match self.place(region) {
            Place::Buffer(slice) => slice,
            Place::Texture(_) => unreachable!("lowering checked that it is a buffer"),
        }
    }

    /// As [`Place::key`], without touching a reference count.
    fn identify(&self, input: &Input) -> [u64; 3] {
        match input {
            Input::Region(region, ..) => {
                match (self.whereabouts(region.resource), &region.subrange) {
                    ([address, base], Subrange::Bytes(range)) => {
                        [address, base + range.start, range.end - range.start]
                    }
                    ([address, _], Subrange::Texels { mips, layers, cast }) => {
                        texels_key(address, mips, layers, *cast)
                    }
                }
            }
            Input::Fixed(Bound::Place(place)) => place.key(),
            Input::Fixed(Bound::Sampler(sampler)) => [sampler.address(), 0, 0],
            Input::Wanted(_) => unreachable!("it has been acquired"),
        }
    }
}
