//! The scene's recent changes, which each graph catches up on when it is next recorded.

use bevy_ecs::entity::Entity;

/// One thing that has happened to the scene.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// It has come, gone, or changed in a way that whatever read it must look at.
    Defined(Entity),
    /// How often it runs has changed, or whether it is optional.
    Switched(Entity),
    /// A member has joined a list of passes, left it, or moved in it.
    Listed { parent: Entity, member: Entity },
    /// Its list of passes is another.
    Relisted(Entity),
}

impl Change {
    /// The entity that it happened to.
    pub fn entity(self) -> Entity {
        let (Change::Defined(entity)
        | Change::Switched(entity)
        | Change::Relisted(entity)
        | Change::Listed { parent: entity, .. }) = self;
        entity
    }
}

/// Changes in order. A reader's place in it is how many it has seen.
#[derive(Default)]
pub(crate) struct Log {
    changes: Vec<Change>,
    forgotten: u64,
}

impl Log {
    pub fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// The place of a reader that has seen everything.
    pub fn end(&self) -> u64 {
        self.forgotten + self.changes.len() as u64
    }

    pub fn since(&self, seen: u64) -> &[Change] {
        &self.changes[(seen - self.forgotten) as usize..]
    }

    /// Forgets what every reader has seen.
    pub fn forget_before(&mut self, seen: u64) {
        self.changes.drain(..(seen - self.forgotten) as usize);
        self.forgotten = seen;
    }
}
