//! Keeps a shader's last good version running while its newest isn't ready, or is at fault.
//!
//! All of a graph's passes change version in the same frame, since they may share a layout of data.

use crate::Error;
use crate::ir::Lowered;
use crate::lower::{Versions, shaders_of};
use crate::scene::Scene;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};

#[derive(Default)]
pub(super) struct Fallback {
    /// The last version of each shader that some pass was sound with.
    good: Versions,
    /// Those that the lowering under way must use in place of the newest.
    pub pinned: Versions,
    /// For each of those, the passes that the newest fails, by index.
    failures: EntityHashMap<Vec<(usize, Error)>>,
    /// The shaders whose old versions turned out to be no better.
    given_up: EntityHashSet,
}

impl Fallback {
    pub fn start(&mut self) {
        self.pinned.clear();
        self.failures.clear();
        self.given_up.clear();
    }

    /// Returns whether the graph must be lowered again, with the versions now pinned.
    pub fn review(&mut self, scene: &Scene, lowered: &Lowered) -> bool {
        let shaders = |index: usize| {
            scene
                .get(lowered.passes[index].entity)
                .into_iter()
                .flat_map(|it| shaders_of(&it.definition))
        };
        let mut again = false;
        let is_faulty = |index: usize| {
            lowered.passes[index].fault.is_some() && !lowered.passes[index].is_pending()
        };
        self.failures.retain(|shader, failures| {
            // A pass that the old version fails too is no reason to keep it.
            failures.retain(|&(index, _)| !is_faulty(index));
            if failures.is_empty() {
                self.pinned.remove(shader);
                again |= self.given_up.insert(*shader);
            }
            !failures.is_empty()
        });
        let mut troubled = EntityHashSet::new();
        for (index, fault) in lowered
            .passes
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.fault.as_ref()?)))
        {
            for shader in shaders(index) {
                troubled.insert(shader);
                if let Some((good, used)) = self.good.get(&shader).zip(lowered.shaders.get(&shader))
                    && !good.is(used)
                    && !self.given_up.contains(&shader)
                {
                    self.failures.entry(shader).or_default().push((index, fault.clone()));
                    self.pinned.insert(shader, good.clone());
                    again = true;
                }
            }
        }
        if again {
            return true;
        }
        for index in (0..lowered.passes.len())
            .filter(|&index| !troubled.is_empty() && lowered.passes[index].fault.is_none())
            .collect::<Vec<_>>()
        {
            shaders(index).for_each(|shader| _ = troubled.remove(&shader));
        }
        let sound = lowered.shaders.iter().filter(|(shader, _)| !troubled.contains(*shader));
        self.good.extend(sound.map(|(&shader, version)| (shader, version.clone())));
        self.forget_despawned(scene);
        false
    }

    /// One for each pinned shader whose newest version is at fault.
    pub fn faults(&self) -> impl Iterator<Item = Error> {
        let first = self
            .failures
            .values()
            .filter_map(|failures| failures.iter().find(|(_, fault)| !fault.is_pending()));
        let mut first: Vec<_> = first.collect();
        first.sort_by_key(|(index, _)| *index);
        first.into_iter().map(|(_, fault)| {
            fault.clone().noting("the shader's last good version is still running")
        })
    }

    pub fn forget_despawned(&mut self, scene: &Scene) {
        self.good.retain(|&shader, _| scene.get(shader).is_some());
    }
}
