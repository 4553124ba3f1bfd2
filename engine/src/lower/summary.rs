//! What a lowered and planned graph comes to: its report, its run-once passes, and a copy to show.

use super::Lowering;
use crate::ir::{Op, PassSnapshot, Snapshot, StepSnapshot};
use crate::scene::Scene;
use crate::{Error, Report};
use bevy_ecs::entity::{Entity, EntityHashSet};
use heddle_graph::{Position, ResourceId, StepHandle};
use rustc_hash::{FxHashMap, FxHashSet};

impl Lowering {
    pub fn report(&self, scene: &Scene) -> Report {
        let (entity, plan) =
            (|&position: &Position| self.flattened.slot(position).entity, &self.out.plan);
        let held = &self.occurrences.held;
        // A repeated pass is listed once.
        let [mut faulty, mut listed] = [(); 2].map(|()| EntityHashSet::new());
        let faults = held.iter().filter_map(|it| {
            self.fault(*it).filter(|fault| !fault.is_pending() && faulty.insert(entity(it)))
        });
        let tables = self
            .volatile
            .tables
            .iter()
            .filter_map(|&id| scene.tables.contents(self.out.resources[id].entity));
        let faults = faults.chain(tables.flat_map(|it| it.faults.values()));
        let faults: Vec<_> = faults.cloned().chain(self.faults_of_reloads()).collect();
        let held_back: Vec<_> =
            held.iter().map(entity).filter(|&pass| listed.insert(pass)).collect();
        let (waiting, outdated) = (self.passes.waiting.keys(), self.passes.outdated.iter());
        let [transient_bytes, unaliased_bytes, lower_bound_bytes] = plan.bytes();
        Report {
            faults: shared(faults),
            waiting: shared(self.in_program_order(waiting.chain(outdated.clone()))),
            outdated: shared(
                self.in_program_order(outdated.filter(|pass| !listed.contains(*pass))),
            ),
            held_back: shared(held_back),
            passes: self.flattened.passes,
            culled: self.culled().len(),
            fused: self.fusion.fused,
            waves: plan.wave_count(),
            barriers: plan.wave_count().saturating_sub(1),
            transient_bytes,
            unaliased_bytes,
            lower_bound_bytes,
        }
    }

    /// The run-once passes and groups that this plan is the one run of.
    pub fn finished_once(&self, scene: &Scene) -> Vec<Entity> {
        let is_finished = |&once: &Entity| {
            let (mut open, mut works, mut lacks_input) = (vec![once], false, false);
            while let Some(entity) = open.pop() {
                let members = scene.get(entity).into_iter().flat_map(|node| node.passes.iter());
                open.extend(members.filter(|&&member| member != self.graph));
                for &position in self.passes.get(entity).into_iter().flat_map(|it| &it.positions) {
                    let is_swap =
                        self.occurrences.checked(position).is_some_and(|it| it.swapped().is_some());
                    works |=
                        is_swap && self.occurrences.get(position).is_some_and(|it| !it.is_held);
                    for step in self.steps_at(position) {
                        let is_idle = matches!(self.out.step(step).op, Op::Idle(_));
                        works |= !is_idle && self.out.plan.wave_of(step).is_some();
                        lacks_input |= is_idle;
                    }
                }
            }
            // Work that is culled may be wanted again by a pass that is held back for now.
            works || self.occurrences.held.is_empty() && !lacks_input
        };
        self.flattened.once.iter().copied().filter(is_finished).collect()
    }

    /// Whether a pass that is on names this resource.
    pub fn uses(&self, resource: Entity) -> bool {
        let checks = self
            .passes
            .positions_of_readers(resource)
            .filter_map(|it| self.occurrences.get(it).filter(|it| !it.is_hidden)?.checked.as_ref());
        checks.flat_map(|it| &it.resources).any(|&id| self.out.resources[id].entity == resource)
    }

    pub fn snapshot(&self) -> Snapshot {
        let heddle_graph::Snapshot { mut plan, handles, .. } =
            self.out.plan.snapshot(&self.out.order);
        let (culled, mut ids, mut indices) =
            (self.culled(), FxHashMap::default(), FxHashMap::default());
        let (mut passes, mut resources, mut placements) = (Vec::new(), Vec::new(), Vec::new());
        let mut draws = FxHashMap::<StepHandle, Vec<usize>>::default();
        for position in self.out.order.between(Position::START, Position::END) {
            let Some(occurrence) =
                self.occurrences.get(position).filter(|it| it.checked.is_some() && !it.is_hidden)
            else {
                continue;
            };
            for &id in occurrence.checked.iter().flat_map(|checked| &checked.resources) {
                ids.entry(id).or_insert_with(|| {
                    resources.push(self.out.resources[id].clone());
                    placements.push(plan.memory.placements[id.index()].clone());
                    ResourceId(resources.len() as u32 - 1)
                });
            }
            self.part_of(position)
                .into_iter()
                .for_each(|part| draws.entry(part).or_default().push(passes.len()));
            indices.insert(position, passes.len());
            passes.push(PassSnapshot {
                entity: self.flattened.slot(position).entity,
                fault: self.fault(position).cloned(),
                is_held: occurrence.is_held,
                is_culled: culled.contains(&position),
            });
        }
        let words = resources.iter_mut().flat_map(|it: &mut crate::ir::Resource| &mut it.tables);
        words.for_each(|word| word.resource = ids[&word.resource]);
        plan.memory.placements = placements;
        plan.memory.claims.iter_mut().for_each(|claim| claim.resource = ids[&claim.resource]);
        let step = |handle: StepHandle| {
            let (step, owner) = (self.out.step(handle), self.owners[handle.index()]);
            let is_last =
                self.occurrences.get(owner).and_then(|it| it.planned.last()) == Some(&handle);
            let is_own = is_last && self.fusion.root_of(owner).is_none_or(|it| it == owner);
            let mut fused = Vec::from_iter(
                self.fusion.members(owner).filter(|_| is_own).map(|it| indices[&it]),
            );
            fused.sort_unstable();
            let mut op = match &step.op {
                Op::Render(render) => Op::Render(Box::new(render.without_hidden())),
                other => other.clone(),
            };
            op.rename(|id| ids[&id]);
            StepSnapshot {
                handle,
                pass: indices[&owner],
                fused,
                apart: if is_own { self.apart_from(owner) } else { Vec::new() },
                draws: draws.remove(&handle).unwrap_or_default(),
                lane: step.lane,
                op,
            }
        };
        Snapshot { steps: handles.into_iter().map(step).collect(), passes, resources, plan }
    }

    fn fault(&self, position: Position) -> Option<&Error> {
        let (faults, label) = (&self.occurrences.faults, |it| self.out.order.label(it));
        let found = faults.binary_search_by_key(&label(position), |it| label(it.0));
        found.ok().map(|index| &faults[index].1).or(self
            .occurrences
            .checked(position)?
            .fault
            .as_ref())
    }

    fn in_program_order<'a>(&self, passes: impl Iterator<Item = &'a Entity>) -> Vec<Entity> {
        let mut passes: Vec<_> = passes.copied().collect();
        passes.sort_by_cached_key(|&pass| {
            self.passes.get(pass).map(|it| self.out.order.label(it.positions[0]))
        });
        passes.dedup();
        passes
    }

    /// The step that a draw has been gathered into.
    fn part_of(&self, position: Position) -> Option<StepHandle> {
        let draw =
            self.occurrences.get(position).filter(|it| it.ungathered.is_some() && !it.is_hidden)?;
        self.occurrences
            .get(self.flattened.slot(position).within?)?
            .parts
            .get(draw.part as usize)
            .copied()
    }

    /// The steps of the plan that do an occurrence's work.
    fn steps_at(&self, position: Position) -> impl Iterator<Item = StepHandle> {
        let own = self
            .occurrences
            .get(position)
            .into_iter()
            .flat_map(|it| it.planned.iter().chain(&it.parts));
        let root = self.fusion.root_of(position).and_then(|it| self.occurrences.get(it));
        own.chain(root.and_then(|it| it.planned.last())).copied().chain(self.part_of(position))
    }

    /// The occurrences that have steps, all of which the plan leaves out.
    fn culled(&self) -> FxHashSet<Position> {
        let mut culled: FxHashSet<_> =
            self.out.plan.culled().map(|step| self.owners[step.index()]).collect();
        let render_passes =
            culled.iter().filter_map(|&it| Some((it, self.flattened.slot(it).end?)));
        let draws: Vec<_> =
            render_passes.flat_map(|(first, end)| self.out.order.between(first, end)).collect();
        let fused: Vec<_> = culled.iter().flat_map(|&it| self.fusion.members(it)).collect();
        culled.extend(draws.into_iter().chain(fused));
        culled.retain(|&position| {
            let mut steps = self.steps_at(position).peekable();
            steps.peek().is_some() && steps.all(|step| self.out.plan.wave_of(step).is_none())
        });
        culled
    }
}

/// An empty one needs no memory.
fn shared<T>(items: Vec<T>) -> std::sync::Arc<[T]> {
    if items.is_empty() { Default::default() } else { items.into() }
}
