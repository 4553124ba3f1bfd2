//! The names of despawned resources and shaders, for errors about the passes that still use them.

use bevy_ecs::entity::{Entity, EntityHashMap};
use bevy_ecs::name::Name;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How many names are kept that no error has needed, besides those of the latest changes.
const SPARE_NAMES: usize = 1024;

/// Keeps each name until many more have come, and for as long as errors keep needing it.
#[derive(Default)]
pub(crate) struct DespawnedNames {
    /// Each with whether it has come, or been needed, since the last eviction.
    names: EntityHashMap<(Name, AtomicBool)>,
    added_since_eviction: usize,
}

impl DespawnedNames {
    pub fn extend(&mut self, names: Vec<(Entity, Name)>) {
        if self.added_since_eviction > SPARE_NAMES && !names.is_empty() {
            self.names.retain(|_, (_, is_recent)| std::mem::take(is_recent.get_mut()));
            self.added_since_eviction = 0;
        }
        self.added_since_eviction += names.len();
        self.names.extend(names.into_iter().map(|(entity, name)| (entity, (name, true.into()))));
    }

    pub fn get(&self, entity: Entity) -> Option<&Name> {
        let (name, is_recent) = self.names.get(&entity)?;
        is_recent.store(true, Relaxed);
        Some(name)
    }
}
