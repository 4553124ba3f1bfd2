//! Gathers the draws that will run into their render passes.
//!
//! Nothing orders the storage accesses of two draws in one render pass, so a pass is cut in two
//! before a draw that shares a writable resource with an earlier one. What prepares a draw has an
//! earlier position than the part that the draw is in.

use super::Lowering;
use crate::ir::{DrawCall, Input, Op, Render, Step};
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
        occurrence.is_to_gather = false;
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
        // Whether each resource that the open part's first `noted` draws use is used exclusively. Most draws
        // only read, and need nothing noted until one comes that doesn't.
        let (mut parts, mut used) = (Vec::new(), FxHashMap::<ResourceId, bool>::default());
        let (mut noted, mut has_exclusive) = (0, false);
        for position in self.out.order.between(render_pass, end) {
            let Some(draw) = self.occurrences.get_mut(position) else { continue };
            let call = match draw.ungathered.as_ref().map(|step| &step.op) {
                Some(Op::Draw(call)) => Some(call),
                _ => None,
            };
            call.iter().for_each(|call| each_use(call, |_, it| has_exclusive |= it));
            if has_exclusive || !draw.planned.is_empty() {
                for call in &open.draws[std::mem::replace(&mut noted, open.draws.len())..] {
                    each_use(call, |resource, it| *used.entry(resource).or_default() |= it);
                }
                let mut conflicts = false;
                let mut test = |resource, is_exclusive| {
                    conflicts |= used.get(&resource).is_some_and(|&was| was || is_exclusive)
                };
                for &step in &draw.planned {
                    let op = &self.out.step(step).op;
                    op.each_access(|region, usage, _| test(region.resource, usage.is_exclusive()));
                }
                call.iter().for_each(|call| each_use(call, &mut test));
                if conflicts {
                    used.clear();
                    noted = 0;
                    parts.push(part(position, cut(&mut open)));
                }
            }
            draw.part = parts.len() as u32;
            open.draws.extend(call.cloned());
        }
        parts.push(part(end, open));
        self.replace_steps(render_pass, |it| &mut it.parts, parts.into_iter());
    }
}

/// A storage texture is exclusive even to be read, since it has another layout than a sampled one.
fn each_use(draw: &DrawCall, mut visit: impl FnMut(ResourceId, bool)) {
    let slots = &draw.call.pipeline.interface().slots;
    for (index, input) in draw.call.inputs.iter().enumerate() {
        if let Input::Region(region, usage, _) = input
            && !region.subrange.is_empty()
        {
            let is_storage =
                || slots.get(index).is_some_and(|it| matches!(it.kind, SlotKind::Storage { .. }));
            visit(region.resource, usage.is_exclusive() || is_storage());
        }
    }
}

/// Takes the draws so far, with the clears. The resolves stay with the rest.
fn cut(open: &mut Render) -> Box<Render> {
    let mut targets = open.targets.clone();
    targets.attachments_mut().for_each(|attachment| attachment.resolve = None);
    open.targets.attachments_mut().for_each(|attachment| attachment.clear = None);
    Box::new(Render { targets, draws: std::mem::take(&mut open.draws) })
}
