//! Carries plain dispatches over from a graph's last lowering, where nothing that they name has
//! changed. An edit to a large graph then checks only the passes that it affects.

use super::{Input, Launch, Lowered, Lowerer, Op, Region, Source};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::ResourceId;

#[derive(Default)]
pub(crate) struct Salvage {
    old: Lowered,
    /// The step of each pass that can be carried over.
    steps: EntityHashMap<usize>,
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
        let changed: EntityHashSet = changed.iter().copied().collect();
        let mut unexplained = changed.clone();
        let mut has_changed = |entity: &Entity| {
            let has_changed = changed.contains(entity);
            if has_changed {
                unexplained.remove(entity);
            }
            has_changed
        };
        let is_usable: Vec<_> = old
            .resources
            .iter()
            .map(|it| {
                !has_changed(&it.entity) && !it.is_relative && !matches!(it.source, Source::Import)
            })
            .collect();
        let is_plain: Vec<_> =
            old.passes.iter().map(|it| !has_changed(&it.entity) && it.steps.len() == 1).collect();
        old.groups.iter().for_each(|group| _ = has_changed(group));
        // Steps don't say which shaders, views and samplers they came from.
        if !unexplained.is_empty() || old.passes.iter().any(|pass| pass.held) {
            return Salvage::default();
        }

        let mut steps = EntityHashMap::with_capacity(old.steps.len());
        for (index, step) in old.steps.iter().enumerate() {
            let mut is_reusable = is_plain[step.pass as usize]
                && matches!(step.op, Op::Dispatch { launch: Launch::Direct(_), .. });
            step.op.each_access(&old.inputs, |region, _, _| {
                is_reusable &= is_usable[region.resource.index()]
            });
            if is_reusable {
                steps.insert(old.passes[step.pass as usize].entity, index);
            }
        }
        Salvage { new_ids: vec![None; old.resources.len()], old, steps }
    }
}

impl Lowerer<'_> {
    /// Returns false if the pass has to be lowered afresh.
    pub(super) fn carry_over(&mut self, pass: Entity, salvage: &mut Salvage) -> bool {
        let Some(&index) = salvage.steps.get(&pass) else { return false };
        let step = &mut salvage.old.steps[index];
        let (lane, op) = (step.lane, std::mem::replace(&mut step.op, Op::Idle { inputs: 0..0 }));
        let Op::Dispatch { kernel, inputs, immediates, launch } = op else { return false };

        let first = self.out.inputs.len();
        for input in &salvage.old.inputs[inputs] {
            let input = match input {
                Input::Fixed(bound) => Input::Fixed(bound.clone()),
                Input::Region(Region { resource, extent }, usage, effect) => {
                    let resource = *salvage.new_ids[resource.index()].get_or_insert_with(|| {
                        let old = &salvage.old.resources[resource.index()];
                        let previous = matches!(old.source, Source::History { previous: true });
                        self.id_of(old.entity, previous)
                            .unwrap_or_else(|| self.add_named(old.clone(), previous))
                    });
                    Input::Region(Region { resource, extent: extent.clone() }, *usage, *effect)
                }
            };
            self.out.inputs.push(input);
        }
        self.push_in(
            lane,
            Op::Dispatch { kernel, inputs: first..self.out.inputs.len(), immediates, launch },
        );
        true
    }
}
