//! A linked list of entities, since removing from a `Vec` takes time in proportion to its length.

use bevy_ecs::entity::{Entity, EntityHashMap, EntityMapper, MapEntities};
use bevy_ecs::relationship::RelationshipSourceCollection;

/// The collection inside [`Passes`](crate::Passes).
#[derive(Debug, Default)]
pub struct PassList {
    links: EntityHashMap<Links>,
    /// The sentinel that closes the ring: `next` is the first pass and `previous` the last.
    ends: Links,
}

#[derive(Clone, Copy, Debug, Default)]
struct Links {
    previous: Option<Entity>,
    next: Option<Entity>,
}

impl PassList {
    pub(super) fn contains(&self, pass: Entity) -> bool {
        self.links.contains_key(&pass)
    }

    pub(super) fn move_before(&mut self, pass: Entity, anchor: Entity) {
        if self.links.contains_key(&anchor) && self.remove(pass) {
            self.link_after(pass, self.links[&anchor].previous);
        }
    }

    pub(super) fn move_after(&mut self, pass: Entity, anchor: Entity) {
        if self.links.contains_key(&anchor) && self.remove(pass) {
            self.link_after(pass, Some(anchor));
        }
    }

    fn links_of(&mut self, pass: Option<Entity>) -> &mut Links {
        pass.and_then(|pass| self.links.get_mut(&pass)).unwrap_or(&mut self.ends)
    }

    fn link_after(&mut self, pass: Entity, previous: Option<Entity>) {
        let next = self.links_of(previous).next.replace(pass);
        self.links_of(next).previous = Some(pass);
        self.links.insert(pass, Links { previous, next });
    }
}

impl RelationshipSourceCollection for PassList {
    type SourceIter<'a> = Box<dyn Iterator<Item = Entity> + 'a>;

    fn new() -> Self {
        PassList::default()
    }

    fn with_capacity(capacity: usize) -> Self {
        PassList { links: EntityHashMap::with_capacity(capacity), ends: Links::default() }
    }

    fn reserve(&mut self, additional: usize) {
        self.links.reserve(additional);
    }

    fn add(&mut self, pass: Entity) -> bool {
        let is_new = !self.links.contains_key(&pass);
        if is_new {
            self.link_after(pass, self.ends.previous);
        }
        is_new
    }

    fn remove(&mut self, pass: Entity) -> bool {
        let Some(Links { previous, next }) = self.links.remove(&pass) else {
            return false;
        };
        self.links_of(previous).next = next;
        self.links_of(next).previous = previous;
        true
    }

    fn iter(&self) -> Self::SourceIter<'_> {
        Box::new(std::iter::successors(self.ends.next, |pass| self.links[pass].next))
    }

    fn len(&self) -> usize {
        self.links.len()
    }

    fn clear(&mut self) {
        *self = PassList::default();
    }

    fn shrink_to_fit(&mut self) {
        self.links.shrink_to_fit();
    }

    fn extend_from_iter(&mut self, passes: impl IntoIterator<Item = Entity>) {
        for pass in passes {
            self.add(pass);
        }
    }
}

impl MapEntities for PassList {
    fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
        let unmapped = std::mem::take(self);
        self.extend_from_iter(unmapped.iter().map(|pass| mapper.get_mapped(pass)));
    }
}
