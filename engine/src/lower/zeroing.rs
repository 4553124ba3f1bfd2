//! Adds the fills that start transients: zeros wherever a pass would otherwise read what other
//! transients left in their memory, and poison if that is asked for.

use super::Lowerer;
use super::coverage::Coverage;
use crate::components::Start;
use crate::ir::{Lowered, Op, Region, Resource, Source, Step};
use crate::{POISON, Result};
use heddle_graph::Effect;

/// What the steps so far have done to each resource.
struct Progress<'a> {
    resources: &'a [Resource],
    poison: bool,
    is_zeroed: Vec<bool>,
    is_started: Vec<bool>,
    is_written: Vec<Coverage<bool>>,
}

/// By resource: whether it is a transient that must start at zero. That includes one that a pass would
/// have written and doesn't, since another may count as writing all of it, and leave that share alone.
pub(super) fn zeroed_transients(lowered: &Lowered) -> Vec<bool> {
    let Lowered { steps, passes, inputs, resources, .. } = lowered;
    let is_absent = |step: &&Step| passes[step.pass as usize].held || step.op.does_nothing();
    let mut due = Vec::new();
    for step in steps.iter().filter(is_absent) {
        step.op.each_access(inputs, |region, _, effect| {
            due.extend(effect.writes().then_some(region.resource))
        });
    }
    let is_plain = |it: &Resource| matches!(it.source, Source::Transient(Start::Unwritten));
    let is_declared = |it: &Resource| matches!(it.source, Source::Transient(Start::Zeroed));
    let mut is_zeroed: Vec<_> = resources.iter().map(is_declared).collect();
    if due.iter().any(|it| is_plain(&resources[it.index()])) {
        // Swaps may have given it the memory of any other.
        let swapped = passes.iter().filter_map(|pass| lowered.swapped_by(pass)).flatten();
        for resource in due.into_iter().chain(swapped) {
            is_zeroed[resource.index()] |= is_plain(&resources[resource.index()]);
        }
    }
    is_zeroed
}

impl Lowerer<'_> {
    /// Swaps must have been carried out, so that each resource stands for one piece of memory.
    pub(super) fn add_fills(&mut self, is_zeroed: Vec<bool>, poison: bool) -> Result<()> {
        let resources = &self.out.resources;
        let mut progress = Progress {
            resources,
            poison,
            is_zeroed,
            is_started: vec![false; resources.len()],
            is_written: resources.iter().map(|it| Coverage::new(&it.desc, false)).collect(),
        };
        // Each with the index of the step that it goes before.
        let mut fills = Vec::new();
        for (index, step) in self.out.steps.iter_mut().enumerate() {
            progress.clear_unwritten_targets(&mut step.op);
            let does_nothing = step.op.does_nothing();
            step.op.each_access(&self.out.inputs, |region, _, effect| {
                if !does_nothing {
                    progress
                        .access(region, effect, |target, word| fills.push((index, target, word)));
                }
            });
        }
        if fills.is_empty() {
            return Ok(());
        }

        let mut fills = fills.into_iter().peekable();
        for (index, step) in std::mem::take(&mut self.out.steps).into_iter().enumerate() {
            while let Some((_, target, word)) = fills.next_if(|fill| fill.0 == index) {
                let op = Op::Fill { target, pattern: self.store.pattern(word)? };
                self.out.steps.push(Step { pass: step.pass, lane: self.lane_of(&op), op });
            }
            self.out.steps.push(step);
        }
        Ok(())
    }
}

impl Progress<'_> {
    /// A render pass can zero its own targets, for less than a fill costs.
    fn clear_unwritten_targets(&self, op: &mut Op) {
        let Op::Render(render) = op else { return };
        for attachment in render.targets.attachments_mut() {
            let Region { resource, subrange } = &attachment.target;
            let (Resource { source, desc, .. }, is_written) =
                (&self.resources[resource.index()], &self.is_written[resource.index()]);
            if matches!(source, Source::Transient(Start::Unwritten))
                && !self.is_zeroed[resource.index()]
                && !is_written.any(desc, subrange, |it| it)
            {
                attachment.clear.get_or_insert([0f64.to_bits(); 4]);
            }
        }
    }

    /// Calls `fill` with each region that must be filled before this access, and the word for it.
    fn access(&mut self, region: &Region, effect: Effect, mut fill: impl FnMut(Region, u32)) {
        let (resource, index) = (region.resource, region.resource.index());
        let Resource { source: Source::Transient(start), desc, .. } = &self.resources[index] else {
            return;
        };
        let is_first = !std::mem::replace(&mut self.is_started[index], true);
        let is_zeroed = self.is_zeroed[index];
        if is_first && (is_zeroed || self.poison) {
            let word = if is_zeroed { 0 } else { POISON };
            fill(Region { resource, subrange: desc.whole() }, word);
        }
        // To only read bytes that nothing wrote is likely a mistake, which poison is there to show.
        if self.poison && effect == Effect::Read {
            return;
        }
        let is_written = &mut self.is_written[index];
        if is_zeroed
            || *start != Start::Unwritten
            || !is_written.any(desc, &region.subrange, |it| !it)
        {
            return;
        }
        desc.each_span(&region.subrange, |span| {
            for (gap, _) in is_written.pieces(&span).filter(|it| effect.reads() && !it.1) {
                desc.each_subrange(gap, |subrange| fill(Region { resource, subrange }, 0));
            }
            is_written.set(span, true);
        });
    }
}
