//! Gathers the draws that will run into their render passes.
//!
//! Nothing orders the storage accesses of two draws in one render pass, so a pass is cut in two
//! before a draw that shares a writable resource with an earlier one.

use crate::ir::{Lowered, Op, Render, Step};
use crate::shader::SlotKind;
use heddle_graph::ResourceId;
use rustc_hash::FxHashMap;

pub(super) fn draws(lowered: &mut Lowered) {
    let mut steps = std::mem::take(&mut lowered.steps).into_iter().peekable();
    while let Some(Step { pass, lane, op }) = steps.next() {
        let Op::Render(mut open) = op else {
            lowered.steps.push(Step { pass, lane, op });
            continue;
        };
        // Whether each resource that the open pass's draws use is used exclusively.
        let mut used = FxHashMap::<ResourceId, bool>::default();
        while let Some(first) =
            steps.next_if(|step| lowered.passes[step.pass as usize].within == Some(pass))
        {
            let draw = first.pass;
            let its_steps: smallvec::SmallVec<[_; 2]> = [first]
                .into_iter()
                .chain(std::iter::from_fn(|| steps.next_if(|step| step.pass == draw)))
                .collect();
            if its_steps.iter().any(|step| conflicts(lowered, &step.op, &used)) {
                used.clear();
                lowered.steps.push(Step { pass, lane, op: Op::Render(cut(&mut open)) });
            }
            for step in its_steps {
                if let Op::Draw(_) = step.op {
                    each_use(lowered, &step.op, |resource, is_exclusive| {
                        *used.entry(resource).or_default() |= is_exclusive
                    });
                }
                match step.op {
                    Op::Draw(call) => open.draws.push(*call),
                    // What prepares a draw goes in front of the open pass.
                    _ => lowered.steps.push(step),
                }
            }
        }
        lowered.steps.push(Step { pass, lane, op: Op::Render(open) });
    }
}

fn conflicts(lowered: &Lowered, op: &Op, used: &FxHashMap<ResourceId, bool>) -> bool {
    let mut conflicts = false;
    each_use(lowered, op, |resource, is_exclusive| {
        conflicts |= used.get(&resource).is_some_and(|&was| was || is_exclusive)
    });
    conflicts
}

/// A storage texture is exclusive even to be read, since it has another layout than a sampled one.
fn each_use(lowered: &Lowered, op: &Op, mut visit: impl FnMut(ResourceId, bool)) {
    op.each_access(&lowered.inputs, |region, usage, _| {
        visit(region.resource, usage.is_exclusive())
    });
    let Op::Draw(draw) = op else { return };
    let bound = draw.pipeline.interface.slots.iter().zip(&lowered.inputs[draw.inputs.clone()]);
    let storage = bound.filter(|(slot, _)| matches!(slot.kind, SlotKind::Storage { .. }));
    storage.filter_map(|(_, input)| input.region()).for_each(|region| visit(region.resource, true));
}

/// Takes the draws so far, with the clears. The resolves stay with the rest.
fn cut(open: &mut Render) -> Box<Render> {
    let mut targets = open.targets.clone();
    targets.attachments_mut().for_each(|attachment| attachment.resolve = None);
    open.targets.attachments_mut().for_each(|attachment| attachment.clear = None);
    Box::new(Render { targets, draws: std::mem::take(&mut open.draws) })
}
