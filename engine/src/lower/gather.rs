//! Gathers the draws that will run into their render passes.
//!
//! Nothing orders the storage accesses of two draws in one render pass, so a pass is cut in two
//! before a draw that shares a writable resource with an earlier one. What prepares a draw has an
//! earlier position than the part that the draw is in.

use super::Lowering;
use crate::ir::{Op, Render, Step};
use crate::shader::SlotKind;
use heddle_graph::{Lane, Position, ResourceId};
use rustc_hash::FxHashMap;
use std::sync::Arc;

impl Lowering {
    pub(super) fn gather(&mut self, render_pass: Position) {
        puffin::profile_function!();
        let slot = *self.flattened.slot(render_pass);
        let Some((occurrence, end)) = self.occurrences.get_mut(render_pass).zip(slot.end) else {
            return;
        };
        occurrence.is_stale[1] = false;
        let Some(Op::Render(mut open)) = occurrence.ungathered.as_ref().map(|step| step.op.clone())
        else {
            return self.replace_steps(render_pass, |it| &mut it.parts, std::iter::empty());
        };
        let part = |at, render| {
            (
                at,
                0,
                Arc::new(Step { pass: slot.entity, lane: Lane::Tracked, op: Op::Render(render) }),
            )
        };
        // Whether each resource that the open part's draws use is used exclusively.
        let (mut parts, mut used) = (Vec::new(), FxHashMap::<ResourceId, bool>::default());
        for position in self.out.order.between(render_pass, end) {
            let Some(draw) = self.occurrences.get_mut(position) else { continue };
            let preparing = draw.planned.iter().map(|&step| self.out.step(step));
            if preparing.chain(&draw.ungathered).any(|step| conflicts(&step.op, &used)) {
                used.clear();
                parts.push(part(position, cut(&mut open)));
            }
            draw.part = parts.len() as u32;
            if let Some(op @ Op::Draw(call)) = draw.ungathered.as_ref().map(|step| &step.op) {
                each_use(op, |resource, is_exclusive| {
                    *used.entry(resource).or_default() |= is_exclusive
                });
                open.draws.push(call.clone());
            }
        }
        parts.push(part(end, open));
        self.replace_steps(render_pass, |it| &mut it.parts, parts.into_iter());
    }
}

fn conflicts(op: &Op, used: &FxHashMap<ResourceId, bool>) -> bool {
    let mut conflicts = false;
    each_use(op, |resource, is_exclusive| {
        conflicts |= used.get(&resource).is_some_and(|&was| was || is_exclusive)
    });
    conflicts
}

/// A storage texture is exclusive even to be read, since it has another layout than a sampled one.
fn each_use(op: &Op, mut visit: impl FnMut(ResourceId, bool)) {
    op.each_access(|region, usage, _| visit(region.resource, usage.is_exclusive()));
    let Op::Draw(draw) = op else { return };
    let bound = draw.call.pipeline.interface().slots.iter().zip(&draw.call.inputs);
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
