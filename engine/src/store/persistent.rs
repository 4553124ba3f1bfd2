//! The objects behind persistent, history and exported resources.

use super::Store;
use crate::capabilities::CopyTo;
use crate::components::Lifetime;
use crate::gpu::{Object, Pitch, Transfer};
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::{Event, Result};
use bevy_ecs::entity::Entity;
use heddle_graph::Lane;

/// The objects of one resource, or of one camera's copy of it.
pub(super) struct Storage {
    /// What the entity was when these objects were made for it.
    pub desc: ResourceDesc,
    pub lifetime: Lifetime,
    pub latest: Object,
    /// A history resource's other copy, which the next frame writes.
    spare: Option<Object>,
    /// Whether it has ever traded its object with another resource.
    is_swapped: bool,
    /// The camera whose own copy it is.
    owner: Option<u64>,
}

/// A resource whose newest contents a frame leaves in another object.
pub(crate) struct Replaced {
    pub resource: Entity,
    before: Object,
    after: Object,
}

impl Store {
    /// The object with the newest contents of a resource that is neither transient nor empty.
    pub fn persistent(
        &mut self,
        node: &Node,
        desc: ResourceDesc,
        lifetime: Lifetime,
    ) -> Result<Object> {
        let stored = self.persistent.get(node.entity);
        if let Some(stored) = stored.filter(|old| (old.desc, old.lifetime) == (desc, lifetime)) {
            return Ok(stored.latest.clone());
        }
        if stored.is_some_and(|old| old.desc == desc) {
            self.gpu.caps.check_copy_source(node, desc.shape(), CopyTo::Texture)?;
        }
        let latest = self.create(node, desc, lifetime)?;
        let spare = (lifetime == Lifetime::History)
            .then(|| self.create(node, desc, lifetime))
            .transpose()?;
        if let Some(old) = self.persistent.get(node.entity)
            && let Some(kept) = common_subrange(old.desc, desc)
        {
            let (from, to) = (kept.place(&old.latest, 0), kept.place(&latest, 0));
            self.transfers.push(Transfer::Copy { from, to, pitch: Pitch::Tight });
        }
        let owner = self.persistent.get(node.entity).and_then(|old| old.owner);
        self.release_storage(node.entity);
        self.persistent.insert(
            node.entity,
            Storage { desc, lifetime, latest: latest.clone(), spare, is_swapped: false, owner },
        );
        if lifetime == Lifetime::Exported && !self.holds_copies {
            self.exports.insert(node.entity);
            self.transfers.new_exports.push(latest.clone());
            self.events.send(Event::Exported { resource: node.entity });
        }
        Ok(latest)
    }

    /// Like [`persistent`](Self::persistent). With an `owner`, it is that camera's own copy.
    pub fn persistent_for(
        &mut self,
        owner: Option<u64>,
        node: &Node,
        desc: ResourceDesc,
        lifetime: Lifetime,
    ) -> Result<Object> {
        let theirs = self.persistent.get(node.entity).and_then(|it| it.owner);
        if theirs.zip(owner).is_some_and(|(theirs, ours)| theirs != ours) {
            self.parked.entry(node.entity).or_default().extend(self.persistent.remove(node.entity));
        }
        let object = self.persistent(node, desc, lifetime)?;
        self.persistent
            .get_mut(node.entity)
            .into_iter()
            .for_each(|it| it.owner = owner.or(it.owner));
        Ok(object)
    }

    /// If the camera has its own copy of a resource, makes that the one which all else here means.
    pub fn switch_to(&mut self, entity: Entity, camera: u64) {
        let Some(parked) = self.parked.get_mut(&entity) else { return };
        if let Some(index) = parked.iter().position(|it| it.owner == Some(camera)) {
            let own = parked.swap_remove(index);
            parked.extend(self.persistent.remove(entity).filter(|it| it.owner.is_some()));
            self.persistent.insert(entity, own);
        }
    }

    /// Frees a camera's own copies.
    pub fn forget_camera(&mut self, camera: u64) {
        self.parked.values_mut().for_each(|parked| parked.retain(|it| it.owner != Some(camera)));
        let own = self.persistent.iter().filter(|(_, it)| it.owner == Some(camera));
        for entity in Vec::from_iter(own.map(|(entity, _)| entity)) {
            self.persistent.remove(entity);
            let other = self.parked.get_mut(&entity).and_then(Vec::pop);
            other.into_iter().for_each(|other| _ = self.persistent.insert(entity, other));
        }
    }

    /// Whether a resource's objects were made for another size or format.
    pub fn differs(&self, entity: Entity, desc: ResourceDesc) -> bool {
        self.persistent.get(entity).is_some_and(|stored| stored.desc != desc)
    }

    pub fn has_storage(&self, entity: Entity) -> bool {
        self.persistent.get(entity).is_some()
    }

    pub fn stored(&self) -> impl Iterator<Item = Entity> {
        self.persistent.iter().map(|(entity, _)| entity).chain(self.structures.keys().copied())
    }

    pub fn is_swapped(&self, entity: Entity) -> bool {
        self.persistent.get(entity).is_some_and(|stored| stored.is_swapped)
    }

    /// Gives the first of each pair the object that the second had.
    pub fn trade(&mut self, moves: impl Iterator<Item = [Entity; 2]>) -> Vec<Replaced> {
        let replaced = |[to, from]: [Entity; 2]| Replaced {
            resource: to,
            before: self.copy_of(to, false).clone(),
            after: self.copy_of(from, false).clone(),
        };
        let replaced: Vec<_> = moves.map(replaced).collect();
        for it in &replaced {
            self.persistent.get_mut(it.resource).expect("lowering made it").latest =
                it.after.clone();
        }
        replaced
    }

    /// Notes that a resource has traded its object. Returns whether that was the first time.
    pub fn note_swapped(&mut self, entity: Entity) -> bool {
        self.persistent
            .get_mut(entity)
            .is_some_and(|it| !std::mem::replace(&mut it.is_swapped, true))
    }

    /// Undoes what one frame did. A resource that has been resized since takes its contents from the earlier object.
    pub fn restore(&mut self, all: &[Replaced]) {
        let mut resized = Vec::new();
        for it in all {
            let Some(stored) = self.storage_after(it) else {
                resized.push([&it.after, &it.before]);
                continue;
            };
            stored.latest = it.before.clone();
            stored
                .spare
                .iter_mut()
                .filter(|spare| **spare == it.before)
                .for_each(|spare| *spare = it.after.clone());
        }
        self.transfers.change_sources(&resized);
    }

    /// Another camera's copy may have come forward in the meantime.
    fn storage_after(&mut self, replaced: &Replaced) -> Option<&mut Storage> {
        let parked = self.parked.get_mut(&replaced.resource).into_iter().flatten();
        self.persistent
            .get_mut(replaced.resource)
            .into_iter()
            .chain(parked)
            .find(|it| it.latest == replaced.after)
    }

    /// The object of a resource that has been made, or a history resource's other one.
    pub fn copy_of(&self, entity: Entity, spare: bool) -> &Object {
        let stored = self.persistent.get(entity).expect("lowering made it");
        stored.spare.as_ref().filter(|_| spare).unwrap_or(&stored.latest)
    }

    pub fn advance_history(&mut self, resource: Entity) -> Option<Replaced> {
        let Storage { latest, spare: Some(spare), .. } = self.persistent.get_mut(resource)? else {
            return None;
        };
        std::mem::swap(latest, spare);
        Some(Replaced { resource, before: spare.clone(), after: latest.clone() })
    }

    pub fn export(&self, resource: Entity) -> Option<&Object> {
        let stored = self.persistent.get(resource).filter(|it| it.lifetime == Lifetime::Exported);
        stored.map(|it| &it.latest)
    }

    pub fn exports(&self) -> impl Iterator<Item = (Entity, &Object)> {
        self.exports.iter().filter_map(|&entity| Some((entity, self.export(entity)?)))
    }

    pub(super) fn release_storage(&mut self, entity: Entity) {
        let Some(stored) = self.persistent.remove(entity) else { return };
        self.exports.remove(&entity);
        // The host may still hold an export, and cancelling a submission may bring back a history or a swapped one.
        if let (Object::Buffer(buffer), Lifetime::Persistent, false) =
            (stored.latest, stored.lifetime, stored.is_swapped)
        {
            self.recycled.put(buffer);
        }
    }

    fn create(&mut self, node: &Node, desc: ResourceDesc, lifetime: Lifetime) -> Result<Object> {
        let (contents, lifetime) = match self.holds_copies {
            true => (None, Lifetime::Persistent),
            false => (desc.first_contents(node, &self.gpu.caps)?, lifetime),
        };
        let object = match desc {
            ResourceDesc::Texture { shape, .. } => {
                // The host may clear or discard an export, which wgpu does only to its own textures.
                let lane = if lifetime == Lifetime::Exported { Lane::Tracked } else { Lane::Raw };
                Object::Texture(self.zeroed_texture(shape, lane, node.name())?)
            }
            ResourceDesc::Buffer { bytes, .. } if lifetime == Lifetime::Exported => {
                Object::Buffer(self.zeroed_buffer(bytes.next_multiple_of(4), node.name())?)
            }
            ResourceDesc::Buffer { bytes, .. } => {
                Object::Buffer(self.pooled_buffer(bytes, node.name())?)
            }
        };
        if let Some((contents, subrange)) = contents.filter(|(_, subrange)| !subrange.is_empty()) {
            self.transfers.write(subrange.place(&object, 0), contents, None);
        }
        Ok(object)
    }
}

/// What a resource keeps when it is redefined.
pub(super) fn common_subrange(old: ResourceDesc, new: ResourceDesc) -> Option<Subrange> {
    match (old, new) {
        (ResourceDesc::Buffer { .. }, ResourceDesc::Buffer { .. }) => {
            Some(Subrange::Bytes(0..old.bytes().min(new.bytes())))
        }
        _ => (old == new).then(|| new.whole()),
    }
}
