//! Notes which entities a piece of work has read, so that it can be redone when one changes.

use bevy_ecs::entity::Entity;
use smallvec::SmallVec;
use std::cell::RefCell;

/// The entities read so far, in order, and some more than once.
#[derive(Default)]
pub(crate) struct Reads {
    entities: RefCell<Vec<Entity>>,
    /// The imports whose size or format was asked for.
    imports: RefCell<Vec<Entity>>,
}

/// Where a look at the scene is noted, if anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Watcher<'a>(Option<&'a Reads>);

impl Reads {
    pub fn watcher(&self) -> Watcher<'_> {
        Watcher(Some(self))
    }

    pub fn take(&mut self) -> SmallVec<[Entity; 5]> {
        self.entities.get_mut().drain(..).collect()
    }

    pub fn take_imports(&mut self) -> Vec<Entity> {
        self.imports.take()
    }
}

impl Watcher<'_> {
    pub const NOBODY: Watcher<'static> = Watcher(None);

    pub fn note(self, entity: Entity) {
        self.0.iter().for_each(|reads| reads.entities.borrow_mut().push(entity));
    }

    pub fn note_import(self, import: Entity) {
        self.0.iter().for_each(|reads| reads.imports.borrow_mut().push(import));
    }

    /// A point to list the reads [since](Self::since).
    pub fn count(self) -> usize {
        self.0.map_or(0, |reads| reads.entities.borrow().len())
    }

    pub fn since(self, count: usize) -> Box<[Entity]> {
        self.0.map_or_else(Box::default, |reads| reads.entities.borrow()[count..].into())
    }
}
