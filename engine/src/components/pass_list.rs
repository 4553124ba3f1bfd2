//! A linked list of entities, since removing from a `Vec` takes time in proportion to its length.

use bevy_ecs::entity::{Entity, EntityHashMap, EntityMapper, MapEntities};
use bevy_ecs::relationship::RelationshipSourceCollection;

/// The collection inside [`Passes`](crate::Passes), and the renderer's copy of one.
#[derive(Clone, Debug, Default)]
pub struct PassList {
    links: EntityHashMap<Links>,
    /// The sentinel that closes the ring: `next` is the first pass and `previous` the last.
    ends: Links,
    /// The edits since they were last taken. There is none before that, or after too many.
    log: Option<Vec<ListEdit>>,
}

/// One change to a list of passes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ListEdit {
    /// Puts a pass after another, or else first.
    Insert {
        pass: Entity,
        after: Option<Entity>,
    },
    Remove(Entity),
}

/// What brings a copy of a list up to date.
pub(crate) enum ListChange {
    Edits(Vec<ListEdit>),
    Whole(Vec<Entity>),
}

impl ListChange {
    /// The passes that its edits name.
    pub fn edited(&self) -> impl Iterator<Item = Entity> {
        let edits = if let ListChange::Edits(edits) = self { &edits[..] } else { &[] };
        edits.iter().map(|&(ListEdit::Insert { pass, .. } | ListEdit::Remove(pass))| pass)
    }

    /// The passes that the copy may not have had.
    pub fn arrivals(&self) -> impl Iterator<Item = Entity> {
        let (edits, whole) = match self {
            ListChange::Edits(edits) => (&edits[..], &[][..]),
            ListChange::Whole(whole) => (&[][..], &whole[..]),
        };
        let inserted = edits.iter().filter_map(|edit| match *edit {
            ListEdit::Insert { pass, .. } => Some(pass),
            ListEdit::Remove(_) => None,
        });
        inserted.chain(whole.iter().copied())
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Links {
    previous: Option<Entity>,
    next: Option<Entity>,
}

impl PassList {
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Entity> {
        Iter { list: self, front: &self.ends, back: &self.ends, left: self.links.len() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// Takes the edits since the last call, or the whole list if the copy `is_new` or that is shorter.
    pub(crate) fn take_change(&mut self, is_new: bool) -> ListChange {
        match self.log.replace(Vec::new()).filter(|_| !is_new) {
            Some(edits) => ListChange::Edits(edits),
            None => ListChange::Whole(PassList::iter(self).copied().collect()),
        }
    }

    /// Brings a copy up to date. Returns whether it may have changed.
    pub(crate) fn apply(&mut self, change: ListChange) -> bool {
        match change {
            ListChange::Whole(passes) if PassList::iter(self).eq(&passes) => {
                return false;
            }
            ListChange::Whole(passes) => {
                *self = PassList::with_capacity(passes.len());
                self.extend_from_iter(passes);
            }
            ListChange::Edits(edits) if edits.is_empty() => return false,
            ListChange::Edits(edits) => edits.into_iter().for_each(|edit| match edit {
                ListEdit::Insert { pass, after } => self.link_after(pass, after),
                ListEdit::Remove(pass) => _ = self.remove(pass),
            }),
        }
        true
    }

    fn note(&mut self, edit: ListEdit) {
        self.log.take_if(|log| log.len() > self.links.len());
        self.log.iter_mut().for_each(|log| log.push(edit));
    }

    /// The passes that follow this one.
    pub(super) fn after(&self, pass: Entity) -> impl Iterator<Item = Entity> {
        let next = |pass: &Entity| self.links.get(pass)?.next;
        std::iter::successors(next(&pass), next)
    }

    /// The passes that precede this one, nearest first.
    pub(crate) fn before(&self, pass: Entity) -> impl Iterator<Item = Entity> {
        let previous = |pass: &Entity| self.links.get(pass)?.previous;
        std::iter::successors(previous(&pass), previous)
    }

    pub(crate) fn contains(&self, pass: Entity) -> bool {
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
        self.note(ListEdit::Insert { pass, after: previous });
    }
}

/// Walks a list from either end.
struct Iter<'a> {
    list: &'a PassList,
    front: &'a Links,
    back: &'a Links,
    left: usize,
}

impl<'a> Iterator for Iter<'a> {
    type Item = &'a Entity;

    fn next(&mut self) -> Option<&'a Entity> {
        self.left = self.left.checked_sub(1)?;
        self.front.next.as_ref().inspect(|&pass| self.front = &self.list.links[pass])
    }
}

impl DoubleEndedIterator for Iter<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        self.back.previous.as_ref().inspect(|&pass| self.back = &self.list.links[pass])
    }
}

impl RelationshipSourceCollection for PassList {
    type SourceIter<'a> = Box<dyn Iterator<Item = Entity> + 'a>;

    fn new() -> Self {
        PassList::default()
    }

    fn with_capacity(capacity: usize) -> Self {
        PassList { links: EntityHashMap::with_capacity(capacity), ..PassList::default() }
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
        self.note(ListEdit::Remove(pass));
        true
    }

    fn iter(&self) -> Self::SourceIter<'_> {
        Box::new(PassList::iter(self).copied())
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
        self.extend_from_iter(unmapped.iter().map(|&pass| mapper.get_mapped(pass)));
    }
}
