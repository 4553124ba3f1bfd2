//! Makes a group's one step: the recipe of its kernel, and what is bound to that.

use super::grow::Tree;
use super::pair::Member;
use crate::Result;
use crate::gpu::Variant;
use crate::ir::{Call, Checked, DispatchSize, Input, Op, PipelineRef, Step, Want};
use crate::lower::acquire::acquire_calls;
use crate::lower::amend::Amend;
use crate::lower::{Context, Lowering};
use crate::scene::Subrange;
use crate::shader::{BufferSlot, Output, Part, Reach, Recipe, SlotKind, Source};
use std::sync::Arc;

impl Lowering {
    /// The extents of a producer's [`Output`], in the order of its fields.
    pub(super) fn extents(&self, producer: &Member) -> [Option<[u32; 3]>; 4] {
        let (output, threads) =
            (producer.elements.output.expect("it is a producer"), producer.kernel.threads);
        let (region, _) = producer.region(output).expect("it has a reader");
        let (size, covered) = match (&region.subrange, &producer.interface.slots[output].kind) {
            (Subrange::Bytes(range), &SlotKind::Buffer(BufferSlot { array: Some(array), .. })) => {
                let len = ((range.end - range.start).next_multiple_of(4) / array.stride) as u32;
                ([len, 1, 1], [array.len.unwrap_or(len).min(threads.iter().product()), 1, 1])
            }
            (Subrange::Texels { mips, .. }, _) => {
                let shape =
                    self.out.resources[region.resource].desc.shape().expect("it has texels");
                let wgpu::Extent3d { width, height, depth_or_array_layers } =
                    shape.extent(mips.start, 1);
                let size = [width, height, depth_or_array_layers];
                (size, [0, 1, 2].map(|axis| size[axis].min(threads[axis])))
            }
            _ => unreachable!("a producer writes an array or a texture"),
        };
        let groups =
            [0, 1, 2].map(|axis| threads[axis].div_ceil(producer.interface.workgroup[axis]));
        let has_rows = matches!(producer.elements.slots[output].reach, Ok(Reach::Element(_)))
            && threads[1..] != [1, 1];
        [
            Some(size),
            Some(covered),
            producer.elements.counts_groups.then_some(groups),
            has_rows.then_some(threads),
        ]
    }

    /// A check with that step, which rests on those of the members.
    pub(super) fn fused_step(&self, tree: &Tree, context: &mut Context) -> Result<Checked> {
        let root = self.member(tree.members[0].0, true).expect("it has just grown");
        let mut variant = Variant {
            is_gated: root.kernel.variant.is_gated,
            ..Variant::plain(context.gpu.caps.lane)
        };
        let (mut parts, mut inputs, mut extents) = (Vec::new(), Vec::new(), Vec::<[u32; 3]>::new());
        for (index, &(position, reader)) in tree.members.iter().enumerate().rev() {
            let member = self.member(position, reader.is_none()).expect("it has just grown");
            let own = &member.kernel.variant;
            let source = |slot| {
                if let Some(producer) =
                    tree.members[index..].iter().rev().position(|it| it.1 == Some((index, slot)))
                {
                    return Source::Part(producer);
                }
                if reader.is_some() && member.elements.output == Ok(slot) {
                    return Source::Output;
                }
                let (old, new) = (member.input_of(slot), inputs.len());
                let format = |all: &[(usize, wgpu::TextureFormat)]| {
                    all.iter().find(|it| it.0 == old).map(|it| it.1)
                };
                variant.unfiltered |= (own.unfiltered >> old & 1) << new;
                variant.empty |= (own.empty >> old & 1) << new;
                variant.formats.extend(format(&own.formats).map(|it| (new, it)));
                inputs.push(self.renamed(&member, old));
                Source::Bound(format(&own.rounded))
            };
            let sources = (0..member.interface.slots.len()).map(source).collect();
            let output = reader.map(|_| {
                let mut index_of = |extent| {
                    extents.iter().position(|it| *it == extent).unwrap_or_else(|| {
                        extents.push(extent);
                        extents.len() - 1
                    })
                };
                let [size, covered, groups, threads] =
                    self.extents(&member).map(|it| it.map(&mut index_of));
                let written = member.elements.output.ok().and_then(|it| member.region(it));
                let format = written
                    .and_then(|it| self.out.resources[it.0.resource].desc.shape())
                    .map(|it| it.format);
                Output {
                    format,
                    size: size.unwrap_or(0),
                    covered: covered.unwrap_or(0),
                    groups,
                    threads,
                }
            });
            parts.push(Part { interface: member.interface.clone(), sources, output });
        }
        let entry = context
            .compiler
            .fused(&root.kernel.entry, &Recipe { parts, extents: extents.len() })?;
        inputs
            .extend(extents.into_iter().map(|[x, y, z]| Input::Wanted(Want::Words([x, y, z, 0]))));
        inputs.extend(variant.is_gated.then(|| self.renamed(&root, root.interface.slots.len())));

        let (pass, lane) = (self.flattened.slot(root.position).entity, variant.lane);
        let call = Call::new(
            PipelineRef::Compute(entry, variant),
            inputs.into(),
            root.call.immediates.clone(),
        );
        let mut checked = Checked::new(pass);
        checked.steps.push(Arc::new(Step {
            pass,
            lane,
            op: Op::Dispatch(call, DispatchSize::Direct(root.groups)),
        }));
        acquire_calls(&mut checked, context).map(|_| checked)
    }

    /// One of a member's inputs, with the swaps before it carried out.
    fn renamed(&self, member: &Member, index: usize) -> Input {
        let mut input = member.call.inputs[index].clone();
        if let Input::Region(region, ..) = &mut input {
            let amendments =
                self.occurrences.get(member.position).into_iter().flat_map(|it| &it.amendments);
            let mut own = amendments.filter(|it| it.0 == region.resource);
            let renamed =
                own.find_map(|it| if let Amend::Rename(to) = it.1 { Some(to) } else { None });
            region.resource = renamed.unwrap_or(region.resource);
        }
        input
    }
}
