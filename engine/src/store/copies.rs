//! A background graph's own store, which has copies of what the graph uses, and the way back for its results.

use super::Store;
use super::persistent::common_subrange;
use crate::Result;
use crate::capabilities::CopyTo;
use crate::gpu::{Object, Pitch, Transfer};
use crate::scene::{ResourceDesc, Scene, Subrange, Watcher};
use bevy_ecs::entity::Entity;

impl Store {
    /// An empty store with this one's params, whose resources have no first contents and are never exported.
    pub fn for_copies(&self) -> Store {
        let mut copies = Store::new(self.gpu.clone(), self.queue.clone(), self.events.clone());
        copies.arena.inherit_params(&self.arena);
        Store { holds_copies: true, ..copies }
    }

    /// Queues a copy of each resource that it has from the originals, which are made if need be.
    pub fn copy_in(&mut self, scene: &Scene, originals: &mut Store) -> Result<()> {
        for (entity, stored) in self.persistent.iter() {
            let node = scene.watch(entity, Watcher::NOBODY)?;
            self.gpu.caps.check_copy_source(node, stored.desc.shape(), CopyTo::Texture)?;
            let original = originals.persistent(node, stored.desc, stored.lifetime)?;
            self.transfers.push(copy(&stored.desc.whole(), &original, &stored.latest));
        }
        Ok(())
    }

    /// The copy of a part of a resource to the original. What that has lost by a change of size is left out.
    pub fn copy_out(
        &self,
        entity: Entity,
        part: &Subrange,
        scene: &Scene,
        originals: &mut Store,
    ) -> Result<Option<Transfer>> {
        let stored = self.persistent.get(entity).expect("its graph wrote it");
        let Some(node) = scene.get(entity).filter(|_| originals.has_storage(entity)) else {
            return Ok(None);
        };
        let Ok((desc, lifetime)) =
            ResourceDesc::declared(node, scene, Watcher::NOBODY, &self.gpu.caps)
        else {
            return Ok(None);
        };
        let kept = match (common_subrange(stored.desc, desc), part) {
            (Some(Subrange::Bytes(all)), Subrange::Bytes(part)) => {
                Subrange::Bytes(part.start..part.end.min(all.end))
            }
            (Some(_), _) => part.clone(),
            (None, _) => return Ok(None),
        };
        if kept.is_empty() {
            return Ok(None);
        }
        Ok(Some(copy(&kept, &stored.latest, &originals.persistent(node, desc, lifetime)?)))
    }
}

fn copy(part: &Subrange, from: &Object, to: &Object) -> Transfer {
    Transfer::Copy { from: part.place(from, 0), to: part.place(to, 0), pitch: Pitch::Tight }
}
