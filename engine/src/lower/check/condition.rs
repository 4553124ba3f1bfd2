//! Checks a conditional group's own work: its tests, its tally, and the undoing of its skipped swaps.
//!
//! No API has a loop, so every round is written out. Each test leaves its outcome in a small transient, the
//! group's *gate*, and the group's passes [do nothing](super::gating) while that is closed.

use super::Checker;
use super::copy::End;
use super::permutation::Permutation;
use crate::Result;
use crate::components::{Condition, Start, View};
use crate::error::fault;
use crate::gpu::Pitch;
use crate::ir::{Input, Op, Region, Source, Want};
use crate::scene::{Node, Subrange};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Usage};
use std::ops::Range;
use std::sync::Arc;

const KERNELS: &str = include_str!("condition.wgsl");

/// As in those.
const GATE_BYTES: u64 = 16;
const TALLY: Range<u64> = 4..12;

impl Checker<'_> {
    /// The steps of all of its [phases](crate::ir::Phase).
    pub(super) fn conditional_group(&mut self, node: &Node, condition: &Condition) -> Result<()> {
        if condition.is_ambiguous {
            let error = fault!(WrongEntity, "it has both `If` and `While`");
            return Err(error.help("put one group inside another"));
        }
        let (gate, mut value) =
            (self.gate_of(node.entity), self.words(condition.value, 1, "its condition")?);
        self.permit(&value, Usage::ShaderRead, Effect::Read, false)?;
        let request = [self.align_for_binding(&mut value), condition.rounds(), 0, 0];
        let test = |this: &mut Self, entry, effect| {
            this.test(node, entry, request, &value, (&gate, effect))
        };
        test(self, "first", Effect::Overwrite)?;
        if condition.bound.is_some() {
            test(self, "next", Effect::Update)?;
        }
        let tests = self.out.steps.len();
        self.undo_skipped_swaps(node, condition, &gate)?;
        if let Some(tally) = condition.tally {
            test(self, "last", Effect::Update)?;
            let to = self.words(tally, 2, "its tally")?;
            self.permit(&to, Usage::CopyTarget, Effect::Overwrite, false)?;
            let from = Region { subrange: Subrange::Bytes(TALLY), ..gate };
            self.copy_ends(node, from.into(), to.into(), Pitch::Tight)?;
        }
        self.out.tests = Some(tests as u8);
        Ok(())
    }

    /// All of a group's gate. Its first word says whether it is open.
    pub(super) fn gate_of(&mut self, group: Entity) -> Region {
        let gate = self.buffer_for(group, GATE_BYTES, Source::Transient(Start::Uninitialized));
        self.resources[gate.resource].is_gate = true;
        gate
    }

    /// The first few words of a view.
    pub(super) fn words(&mut self, view: View, count: u64, what: &str) -> Result<Region> {
        let region = self.region(view)?;
        match region.subrange {
            Subrange::Bytes(Range { start, end }) if end - start >= 4 * count => {
                Ok(Region { subrange: Subrange::Bytes(start..start + 4 * count), ..region })
            }
            _ => Err(fault!(
                Size,
                "{what} takes {} bytes of a buffer, which {} lacks",
                4 * count,
                self.label(&region)
            )),
        }
    }

    /// Runs one of the kernels, whether or not the group around this one runs.
    fn test(
        &mut self,
        node: &Node,
        entry: &'static str,
        request: [u32; 4],
        values: &Region,
        (gate, effect): (&Region, Effect),
    ) -> Result<()> {
        let inputs = [
            Input::Wanted(Want::Words(request)),
            self.gate_input(),
            Input::Region(values.clone(), Usage::ShaderRead, Effect::Read),
            Input::Region(gate.clone(), Usage::ShaderWrite, effect),
        ];
        self.under(None, |this| {
            this.launch_kernel(node, (KERNELS, entry), &inputs.map(Some), [1; 3])
        })
    }

    /// Swaps are carried out by renaming, in every round. So afterwards, kernels turn each cycle of swapped
    /// resources back, once for each skipped round that wasn't cancelled by others.
    fn undo_skipped_swaps(
        &mut self,
        node: &Node,
        condition: &Condition,
        gate: &Region,
    ) -> Result<()> {
        let first = self.out.steps.len();
        for cycle in Permutation::of_round(self.scene, node, self.watcher).cycles() {
            // A swap that is at fault says so itself, and holds the group back.
            let regions: Result<Vec<_>> =
                cycle.iter().map(|&it| self.region(View::of(it))).collect();
            let Some(regions) = regions.ok().filter(|it| self.can_be_exchanged(it)) else {
                continue;
            };
            for turn in (0..cycle.len() as u32 - 1).take_while(|&turn| turn < condition.rounds()) {
                let (request, undo) = (
                    [0, condition.rounds(), cycle.len() as u32, turn],
                    self.scratch(node.entity, GATE_BYTES),
                );
                self.test(node, "is_undone", request, gate, (&undo, Effect::Overwrite))?;
                self.under(Some(undo), |this| this.turn_back(node, &regions))?;
            }
        }
        // A side that no pass has written is no mistake here.
        for step in &mut self.out.steps[first..] {
            Arc::make_mut(step).op.keep_what_it_reads(|it| {
                let resource = &self.resources[it];
                !resource.is_private && !resource.is_gate
            });
        }
        Ok(())
    }

    fn can_be_exchanged(&self, regions: &[Region]) -> bool {
        let layout = |it: &Region| self.resource(it).desc.layout(&it.subrange);
        let is_swappable = |it: &Region| {
            matches!(self.resource(it).source, Source::Transient(_) | Source::Persistent)
        };
        regions.iter().all(|it| is_swappable(it) && layout(it) == layout(&regions[0]))
    }

    /// Each gives its contents to the next, and the last to the first.
    fn turn_back(&mut self, node: &Node, cycle: &[Region]) -> Result<()> {
        let spare = self.private(
            node.entity,
            self.resource(&cycle[0]).desc,
            Source::Transient(Start::Uninitialized),
        );
        let targets = [&spare].into_iter().chain(cycle.iter().rev());
        for (from, to) in cycle.iter().rev().chain([&spare]).zip(targets) {
            self.copy_ends(node, End::from(from.clone()), End::from(to.clone()), Pitch::Tight)?;
        }
        Ok(())
    }
}

impl Op {
    /// Has its reads of some resources count as updates that change nothing, so that what is unwritten becomes zeros.
    fn keep_what_it_reads(&mut self, is_one: impl Fn(heddle_graph::ResourceId) -> bool) {
        if let Op::Copy { from, source_effect, .. } = self
            && is_one(from.resource)
        {
            *source_effect = Effect::Update;
        }
        for input in self.calls_mut().flat_map(|call| &mut call.inputs) {
            if let Input::Region(region, Usage::ShaderRead, effect) = input
                && is_one(region.resource)
            {
                *effect = Effect::Update;
            }
        }
    }
}
