//! Carries out swaps by renaming: after one, each step names the other resource's memory.

use super::Lowerer;
use crate::Result;
use crate::components::{Lifetime, Swap, View};
use crate::error::fault;
use crate::ir::{Input, Lowered, Op, Region, Source};
use crate::scene::ResourceDesc;
use heddle_graph::ResourceId;

impl Lowerer<'_> {
    pub(super) fn swap(&mut self, swap: &Swap) -> Result<()> {
        let [first, second] = [
            self.scene.watch(swap.0[0], self.watcher)?,
            self.scene.watch(swap.0[1], self.watcher)?,
        ];
        let declared = |node| ResourceDesc::declared(node, self.scene, self.watcher, self.caps);
        let ((desc, lifetime), (other_desc, other_lifetime)) =
            (declared(first)?, declared(second)?);
        if lifetime != other_lifetime || matches!(lifetime, Lifetime::History | Lifetime::Exported)
        {
            let error = fault!(WrongEntity, "{first} and {second} can't be swapped");
            return Err(error.help("make both persistent, or both the same kind of transient"));
        }
        if desc.layout(&desc.whole()) != other_desc.layout(&other_desc.whole()) {
            return Err(fault!(
                Size,
                "{first} and {second} can't be swapped, since they differ in size or format"
            ));
        }
        let pair = [self.region(View::of(first.entity))?, self.region(View::of(second.entity))?];
        if desc.bytes() > 0 {
            self.out.has_swaps = true;
            self.push(Op::Swap(pair.map(|region| region.resource)));
        }
        Ok(())
    }
}

pub(super) fn rename(lowered: &mut Lowered) {
    let mut memory_of: Vec<_> = (0..lowered.resources.len() as u32).map(ResourceId).collect();
    let Lowered { steps, inputs, passes, resources, .. } = lowered;
    steps.retain_mut(|step| {
        let rename = |region: &mut Region| region.resource = memory_of[region.resource.index()];
        let range = match &mut step.op {
            &mut Op::Swap([first, second]) => {
                memory_of.swap(first.index(), second.index());
                passes[step.pass as usize].is_done_by_renaming = true;
                return false;
            }
            op => op.visit_own_regions(rename),
        };
        for input in &mut inputs[range] {
            if let Input::Region(region, ..) = input {
                rename(region);
            }
        }
        true
    });
    let moved = resources
        .iter()
        .zip(memory_of)
        .filter(|(it, _)| matches!(it.source, Source::Fixed(_) | Source::Swapped));
    let moves = moved.map(|(resource, memory)| (resource.entity, resources[memory.index()].entity));
    lowered.moves = moves.filter(|(to, from)| to != from).collect();
}
