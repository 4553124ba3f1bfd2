//! Keeps a shader's last good version running while its newest isn't ready, or is at fault.
//!
//! All of a graph's passes change version in the same frame, since they may share a layout of data.

use super::Lowering;
use super::check::shaders_of;
use crate::Error;
use crate::pipelines::ModuleJob;
use crate::scene::Scene;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};

/// Which version of each shader entity a graph uses.
#[derive(Default)]
pub(super) struct Fallback {
    /// The last version that some pass was sound with.
    good: EntityHashMap<ModuleJob>,
    /// Those that checks must use in place of the newest, each with the passes that the newest fails.
    pinned: EntityHashMap<(ModuleJob, Vec<(Entity, Error)>)>,
    /// The shaders whose old versions have turned out to be no better in this update.
    given_up: EntityHashSet,
    /// The versions that this update's checks have used.
    used: EntityHashMap<ModuleJob>,
    /// The passes that it has checked, and the faults of their newest checks.
    checked: Vec<Entity>,
    faults: EntityHashMap<Error>,
}

impl Fallback {
    pub fn is_pinning(&self) -> bool {
        !self.pinned.is_empty()
    }

    pub fn has(&self, shader: Entity) -> bool {
        self.good.contains_key(&shader)
    }

    /// Lets go of the old version of an entity, if that is gone.
    pub fn forget_if_gone(&mut self, scene: &Scene, entity: Entity) {
        if self.has(entity) && scene.get(entity).is_none() {
            self.good.remove(&entity);
        }
    }

    /// The version that a check should use.
    pub fn version(&mut self, shader: Entity, newest: ModuleJob) -> ModuleJob {
        let version = self.pinned.get(&shader).map_or(newest, |(pinned, _)| pinned.clone());
        self.used.insert(shader, version.clone());
        version
    }

    pub fn note_check(&mut self, pass: Entity, fault: Option<Error>) {
        self.checked.push(pass);
        match fault {
            Some(fault) => _ = self.faults.insert(pass, fault),
            None if !self.faults.is_empty() => _ = self.faults.remove(&pass),
            None => {}
        }
    }
}

impl Lowering {
    /// Has the newest version of each shader tried again.
    pub fn unpin_shaders(&mut self) {
        self.fallback.given_up.clear();
        std::mem::take(&mut self.fallback.pinned)
            .into_keys()
            .for_each(|shader| self.change_version(shader));
    }

    fn change_version(&mut self, shader: Entity) {
        self.outdate(shader);
        self.passes.note_new_shader(shader);
    }

    /// Returns false if it has pinned or unpinned a shader, whose passes are then due.
    pub(super) fn review_shaders(&mut self, scene: &Scene) -> bool {
        let Fallback { good, pinned, given_up, used, checked, faults } = &mut self.fallback;
        let shaders =
            |pass: Entity| scene.get(pass).into_iter().flat_map(|it| shaders_of(&it.definition));
        let mut faults = faults.clone();
        for (position, fault) in &self.occurrences.faults {
            faults.insert(self.flattened.slot(*position).entity, fault.clone());
        }
        let mut changed = Vec::new();
        pinned.retain(|&shader, (_, failures)| {
            // A pass that the old version fails too is no reason to keep it.
            failures.retain(|(pass, _)| faults.get(pass).is_none_or(Error::is_pending));
            changed.extend((failures.is_empty() && given_up.insert(shader)).then_some(shader));
            !failures.is_empty()
        });
        for (&pass, fault) in &faults {
            for shader in shaders(pass).filter(|it| !given_up.contains(it)) {
                if let Some((good, _)) =
                    good.get(&shader).zip(used.get(&shader)).filter(|it| !it.0.is(it.1))
                {
                    pinned
                        .entry(shader)
                        .or_insert_with(|| (good.clone(), Vec::new()))
                        .1
                        .push((pass, fault.clone()));
                    changed.push(shader);
                }
            }
        }
        if !changed.is_empty() {
            changed.sort_unstable();
            changed.dedup();
            changed.into_iter().for_each(|shader| self.change_version(shader));
            return false;
        }
        for pass in checked.drain(..).filter(|pass| !faults.contains_key(pass)) {
            if used.is_empty() {
                break;
            }
            good.extend(shaders(pass).filter_map(|shader| used.remove_entry(&shader)));
        }
        self.fallback.used.clear();
        self.fallback.faults.clear();
        true
    }

    /// One for each pinned shader whose newest version is at fault, in program order.
    pub(super) fn faults_of_reloads(&self) -> Vec<Error> {
        let label = |pass: Entity| Some(self.out.order.label(self.passes.get(pass)?.positions[0]));
        let first = self.fallback.pinned.values().filter_map(|(_, failures)| {
            failures
                .iter()
                .filter(|(_, fault)| !fault.is_pending())
                .min_by_key(|(pass, _)| label(*pass))
        });
        let mut first: Vec<_> = first.collect();
        first.sort_by_key(|(pass, _)| label(*pass));
        let note = "the shader's last good version is still running";
        first.into_iter().map(|(_, fault)| fault.clone().noting(note)).collect()
    }
}
