//! Carries plain dispatches over from a graph's last lowering, where nothing that they name has
//! changed. An edit to a large graph, or a shader that becomes ready, then checks only the passes
//! that it affects.

use super::Lowerer;
use crate::Error;
use crate::ir::{DispatchSize, Input, Lowered, Op, Pass, Region, Source};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::ResourceId;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Salvage {
    old: Lowered,
    /// The step of each pass that can be carried over.
    steps: EntityHashMap<usize>,
    /// The index of each pass that would only wait again, if its job is still unfinished.
    waiting: EntityHashMap<usize>,
    /// By old id.
    new_ids: Vec<Option<ResourceId>>,
}

impl Salvage {
    /// `changed` is every entity that `old` looked at and that has changed since.
    pub fn new(old: Lowered, changed: &[Entity]) -> Salvage {
        puffin::profile_function!();
        // Where most has changed, sorting it out costs more than it saves. Swaps, callbacks and old shaders
        // affect the steps of other passes.
        if changed.len() >= old.passes.len()
            || old.has_swaps
            || old.has_old_shaders
            || !old.lent.is_empty()
        {
            return Salvage::default();
        }
        let mut changes = Changes::new(changed);
        let is_usable: Vec<_> = (old.resources.iter())
            .map(|it| {
                !changes.include(it.entity)
                    && !it.is_relative
                    && !matches!(it.source, Source::Import)
            })
            .collect();
        let is_plain: Vec<_> = (old.passes.iter())
            .map(|it| {
                !changes.include(it.entity) && it.steps.len() == 1 && it.names_all_it_rests_on
            })
            .collect();
        old.groups.iter().for_each(|&group| _ = changes.include(group));
        old.shaders.keys().for_each(|&shader| _ = changes.include(shader));

        let mut steps = EntityHashMap::with_capacity(old.steps.len());
        for (index, step) in old.steps.iter().enumerate() {
            let Op::Dispatch { size: DispatchSize::Direct(_), .. } = step.op else { continue };
            let pass = &old.passes[step.pass as usize];
            let mut is_reusable = !pass.shader.is_some_and(|shader| changes.include(shader))
                && is_plain[step.pass as usize];
            step.op.each_access(&old.inputs, |region, _, _| {
                is_reusable &= is_usable[region.resource.index()]
            });
            if is_reusable {
                steps.insert(pass.entity, index);
            }
        }
        // Steps don't say which views and samplers they came from.
        if !changes.unexplained.is_empty() {
            return Salvage::default();
        }

        // A stand-in doesn't name all that its pass does, so any change may matter to it.
        let would_wait = |(_, pass): &(usize, &Pass)| {
            let mut written = old.inputs[pass.stand_in.clone()].iter().filter_map(Input::region);
            pass.is_pending()
                && pass.shader.is_some()
                && !pass.is_once
                && pass.names_all_it_rests_on
                && written.all(|region| is_usable[region.resource.index()])
        };
        let passes = old.passes.iter().enumerate().take_while(|_| changed.is_empty());
        let waiting = passes.filter(would_wait).map(|(index, pass)| (pass.entity, index)).collect();
        Salvage { new_ids: vec![None; old.resources.len()], old, steps, waiting }
    }
}

struct Changes {
    all: EntityHashSet,
    /// Those that haven't been asked about.
    unexplained: EntityHashSet,
}

impl Changes {
    fn new(changed: &[Entity]) -> Self {
        let all: EntityHashSet = changed.iter().copied().collect();
        Changes { unexplained: all.clone(), all }
    }

    fn include(&mut self, entity: Entity) -> bool {
        let has_changed = self.all.contains(&entity);
        if has_changed {
            self.unexplained.remove(&entity);
        }
        has_changed
    }
}

impl Lowerer<'_> {
    /// Returns false if the pass has to be lowered afresh.
    pub(super) fn carry_over(&mut self, pass: Entity, salvage: &mut Salvage) -> bool {
        let Some(&index) = salvage.steps.get(&pass) else { return false };
        let step = &mut salvage.old.steps[index];
        let (lane, op) = (step.lane, std::mem::replace(&mut step.op, Op::Idle { inputs: 0..0 }));
        let Op::Dispatch { pipeline, inputs, immediates, size: launch } = op else { return false };
        let inputs = self.carry_inputs(inputs, salvage);
        self.push_in(lane, Op::Dispatch { pipeline, inputs, immediates, size: launch });
        true
    }

    /// If the pass still waits for the job that it waited for, stands in for it and says so.
    pub(super) fn keep_waiting(&mut self, pass: Entity, salvage: &mut Salvage) -> Option<Error> {
        let old = &mut salvage.old.passes[*salvage.waiting.get(&pass)?];
        let is_unfinished =
            |it: &mut Error| it.awaited_job().is_some_and(|job| self.compiler.awaits(job));
        let (pending, stand_in) = (old.fault.take_if(is_unfinished)?, old.stand_in.clone());
        self.out.passes[self.pass as usize].writes = old.writes;
        let inputs = self.carry_inputs(stand_in, salvage);
        self.out.passes[self.pass as usize].stand_in = inputs.clone();
        self.push(Op::Idle { inputs });
        Some(pending)
    }

    fn carry_inputs(&mut self, inputs: Range<usize>, salvage: &mut Salvage) -> Range<usize> {
        let first = self.out.inputs.len();
        for input in &salvage.old.inputs[inputs] {
            let input = match input {
                Input::Fixed(bound) => Input::Fixed(bound.clone()),
                Input::Region(Region { resource, subrange }, usage, effect) => {
                    let resource = *salvage.new_ids[resource.index()].get_or_insert_with(|| {
                        let old = &salvage.old.resources[resource.index()];
                        let previous = matches!(old.source, Source::History { previous: true });
                        self.id_of(old.entity, previous)
                            .unwrap_or_else(|| self.add_named(old.clone(), previous))
                    });
                    Input::Region(Region { resource, subrange: subrange.clone() }, *usage, *effect)
                }
            };
            self.out.inputs.push(input);
        }
        first..self.out.inputs.len()
    }
}
