//! Keeps a shader's last good version running while its newest isn't ready, or is at fault.
//!
//! All of a graph's passes change version in the same frame, since they may share a layout of data.

use crate::lower::{Lowered, Versions, shaders_of};
use crate::{Error, scene::Scene};
use bevy_ecs::entity::Entity;

#[derive(Default)]
pub(super) struct Fallback {
    /// The last version of each shader that all of the graph's passes were sound with.
    good: Versions,
    /// Those that the lowering under way must use in place of the newest.
    pub pinned: Versions,
    /// Why each of those is pinned, where it is a fault.
    reasons: Vec<(Entity, Error)>,
}

impl Fallback {
    pub fn start(&mut self) {
        self.pinned.clear();
        self.reasons.clear();
    }

    /// Returns whether the graph must be lowered again, with the versions now pinned.
    pub fn review(&mut self, scene: &Scene, lowered: &Lowered) -> bool {
        let mut troubled = Vec::new();
        for pass in &lowered.passes {
            let (Some(fault), Some(node)) =
                (&pass.fault, scene.get(pass.entity).filter(|_| pass.fault.is_some()))
            else {
                continue;
            };
            troubled.extend(shaders_of(&node.definition).map(|shader| (shader, fault)));
        }
        let (was_pinned, mut again) = (self.pinned.clone(), false);
        for &(shader, fault) in &troubled {
            if was_pinned.contains_key(&shader) {
                // The old version is no better, so the fault isn't the new one's.
                if !fault.is_pending() && self.pinned.remove(&shader).is_some() {
                    self.good.remove(&shader);
                    self.reasons.retain(|(of, _)| *of != shader);
                    again = true;
                }
            } else if let Some((good, used)) =
                self.good.get(&shader).zip(lowered.shaders.get(&shader))
                && !good.is(used)
            {
                if !fault.is_pending() && self.reasons.iter().all(|(of, _)| *of != shader) {
                    self.reasons.push((shader, fault.clone()));
                }
                self.pinned.insert(shader, good.clone());
                again = true;
            }
        }
        if !again {
            troubled.sort_unstable_by_key(|(shader, _)| *shader);
            let is_sound = |shader: &Entity| {
                troubled.binary_search_by_key(shader, |(shader, _)| *shader).is_err()
            };
            self.good.extend(
                lowered
                    .shaders
                    .iter()
                    .filter(|(shader, _)| is_sound(shader))
                    .map(|(&shader, it)| (shader, it.clone())),
            );
            self.forget_despawned(scene);
        }
        again
    }

    pub fn faults(&self) -> impl Iterator<Item = Error> {
        self.reasons.iter().map(|(_, fault)| {
            fault.clone().noting("the shader's last good version is still running")
        })
    }

    pub fn forget_despawned(&mut self, scene: &Scene) {
        self.good.retain(|&shader, _| scene.get(shader).is_some());
    }
}
