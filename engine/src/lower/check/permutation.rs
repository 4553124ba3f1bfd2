//! Works out what the swaps in a group come to.

use crate::components::{Definition, MAX_DEPTH};
use crate::scene::{Node, Runs, Scene, Watcher};
use bevy_ecs::entity::Entity;
use std::collections::BTreeMap;

/// For each resource that a swap names, the one whose contents it ends up with.
#[derive(Default)]
pub(super) struct Permutation(BTreeMap<Entity, Entity>);

impl Permutation {
    /// That of one round of a group, if every conditional group inside it runs up to its bound. Only swaps are watched.
    pub fn of_round(scene: &Scene, group: &Node, watcher: Watcher) -> Self {
        Permutation::of_members(scene, group, watcher, 0)
    }

    pub fn names(&self, resource: Entity) -> bool {
        self.0.contains_key(&resource)
    }

    /// Those of two or more. In each, a resource ends up with the contents of the next, and the last with the first's.
    pub fn cycles(mut self) -> Vec<Vec<Entity>> {
        let mut cycles = Vec::new();
        while let Some((first, mut next)) = self.0.pop_first() {
            let mut cycle = vec![first];
            while let Some(after) = self.0.remove(&next) {
                cycle.push(std::mem::replace(&mut next, after));
            }
            cycles.extend(Some(cycle).filter(|it| it.len() > 1));
        }
        cycles
    }

    fn of_members(scene: &Scene, group: &Node, watcher: Watcher, depth: usize) -> Self {
        let mut whole = Permutation::default();
        let members = group.passes.iter().filter_map(|&member| scene.get(member));
        for member in
            members.filter(|it| it.rounds > 0 && it.runs != Runs::NoMore && depth < MAX_DEPTH)
        {
            let round = match &member.definition {
                Definition::Swap(swap) => {
                    watcher.note(member.entity);
                    let [first, second] = swap.0;
                    Permutation([(first, second), (second, first)].into())
                }
                Definition::Group(_) => Permutation::of_members(scene, member, watcher, depth + 1),
                _ => continue,
            };
            let times = u64::from(member.rounds)
                * u64::from(member.condition.as_ref().map_or(1, |it| it.rounds()));
            whole.follow_with(round, times);
        }
        whole
    }

    fn follow_with(&mut self, round: Permutation, times: u64) {
        round.0.keys().for_each(|&named| _ = self.0.entry(named).or_insert(named));
        for cycle in round.cycles() {
            let mut origins: Vec<_> = cycle.iter().map(|it| self.0[it]).collect();
            origins.rotate_left((times % cycle.len() as u64) as usize);
            self.0.extend(cycle.into_iter().zip(origins));
        }
    }
}
