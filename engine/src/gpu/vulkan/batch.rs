//! Batches a wave's small dispatches of one kernel and size into one dispatch.
//!
//! A GPU takes about as long to start a small dispatch as to run it, so this beats recording the
//! same commands by hand. It needs a pipeline of its own, so only settled runs get it.

use super::pipeline::compile;
use super::{Context, DescriptorSet, Pipeline, batch_spirv};
use crate::gpu::{Bound, Command, Descriptors, Place, Workgroups};
use crate::shader::{Interface, SlotKind};
use ash::vk;
use std::sync::{Arc, atomic::Ordering::Relaxed};
use wgpu::Features;

const MIN_MEMBERS: usize = 4;
const MAX_MEMBERS: u32 = 128;

/// Larger dispatches fill the GPU by themselves.
const MAX_WORKGROUPS: u64 = 256;

pub(super) enum Recorded<'a> {
    Plain(&'a Command),
    Batched(DescriptorSet, [u32; 3]),
}

struct Member<'a> {
    command: &'a Command,
    descriptors: &'a Descriptors,
    offsets: &'a [u32],
    groups: [u32; 3],
}

impl Context {
    /// The same work as `commands`. Whatever can't be batched, for any reason, stays as it is.
    pub(super) fn batch<'a>(
        self: &Arc<Self>,
        commands: impl Iterator<Item = &'a Command>,
    ) -> Vec<Recorded<'a>> {
        puffin::profile_function!();
        let (mut work, mut wave) = (Vec::new(), Vec::new());
        for command in commands {
            match command {
                &Command::Dispatch(
                    ref descriptors,
                    ref offsets,
                    Workgroups::Direct(groups @ [x, y, 1]),
                ) if u64::from(x) * u64::from(y) <= MAX_WORKGROUPS
                    && descriptors.host_uses.is_empty() =>
                {
                    wave.push(Member { command, descriptors, offsets, groups });
                }
                Command::Barrier(_) | Command::Claim(_) | Command::Stamp(..) => {
                    self.batch_wave(std::mem::take(&mut wave), &mut work);
                    work.push(Recorded::Plain(command));
                }
                _ => work.push(Recorded::Plain(command)),
            }
        }
        self.batch_wave(wave, &mut work);
        work
    }

    fn batch_wave<'a>(self: &Arc<Self>, mut wave: Vec<Member<'a>>, work: &mut Vec<Recorded<'a>>) {
        let likeness = |member: &Member| (member.descriptors.pipeline.address(), member.groups);
        wave.sort_by_key(likeness);
        for alike in wave.chunk_by(|a, b| likeness(a) == likeness(b)) {
            let descriptors = alike[0].descriptors;
            let pipeline =
                descriptors.raw.as_ref().filter(|_| alike.len() >= MIN_MEMBERS).and_then(|set| {
                    set.pipeline
                        .batched
                        .get_or_init(|| self.batched_pipeline(&descriptors.pipeline.interface))
                        .as_ref()
                });
            for members in alike.chunks(pipeline.map_or(1, |pipeline| pipeline.width as usize)) {
                match pipeline.and_then(|pipeline| bind(pipeline, &descriptors.pipeline, members)) {
                    Some(set) => {
                        let [x, y, _] = members[0].groups;
                        self.batched_dispatches.fetch_add(members.len() as u64, Relaxed);
                        work.push(Recorded::Batched(set, [x, y, members.len() as u32]));
                    }
                    None => {
                        work.extend(members.iter().map(|member| Recorded::Plain(member.command)))
                    }
                }
            }
        }
    }

    fn batched_pipeline(self: &Arc<Self>, interface: &Interface) -> Option<Arc<Pipeline>> {
        // wgpu enables dynamic indexing of both kinds of buffer array only with all three.
        let indexing = Features::BUFFER_BINDING_ARRAY
            | Features::TEXTURE_BINDING_ARRAY
            | Features::STORAGE_RESOURCE_BINDING_ARRAY;
        let binds_only_buffers = interface
            .slots
            .iter()
            .all(|slot| matches!(slot.kind, SlotKind::Buffer(_)) && slot.element.is_none());
        let is_plain =
            !interface.has_spirv() && interface.immediates.is_none() && interface.tables.is_empty();
        let is_modern = self.spirv.lang_version >= (1, 3);
        if !self.wgpu.features().contains(indexing)
            || !is_modern
            || !is_plain
            || !binds_only_buffers
            || interface.workgroup[2] != 1
        {
            return None;
        }
        let width = self.max_copies(&interface.slots)?.min(MAX_MEMBERS);
        if (width as usize) < MIN_MEMBERS {
            return None;
        }
        let code =
            batch_spirv::rewrite(&compile(self, interface, &interface.stages[0]).ok()?, width)?;
        Some(Pipeline::from_spirv(self, &code, interface, 0, width, None).ok()?.0)
    }
}

fn bind(
    pipeline: &Arc<Pipeline>,
    single: &crate::gpu::Pipeline,
    members: &[Member],
) -> Option<DescriptorSet> {
    let info = |slot: usize, member: &Member| {
        let Bound::Place(Place::Buffer(slice)) = &member.descriptors.bound[slot] else {
            return None;
        };
        let dynamic_before = (single.dynamic & !(u64::MAX << slot)).count_ones() as usize;
        let dynamic =
            if single.dynamic >> slot & 1 == 1 { member.offsets[dynamic_before] } else { 0 };
        let (buffer, offset) = (slice.buffer.handle(), slice.offset + u64::from(dynamic));
        Some(vk::DescriptorBufferInfo { buffer, offset, range: slice.padded_bytes() })
    };
    // Every element must be valid, even those that no workgroup reaches.
    let array = |slot| {
        members
            .iter()
            .cycle()
            .take(pipeline.width as usize)
            .map(|member| info(slot, member))
            .collect()
    };
    let arrays: Option<Vec<Vec<_>>> = (0..pipeline.descriptors.len()).map(array).collect();
    pipeline.bind_arrays(&arrays?).ok()
}
