//! The renderer's copy of the world, which remembers who has looked at what.

use crate::components::{Part, View};
use crate::entity_map::EntityMap;
use crate::{Error, Result, error::fault, sync::Definition};
use bevy_ecs::{entity::Entity, name::Name};
use smallvec::SmallVec;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How deep groups may nest, and views refer to views. It also cuts cycles short.
pub(crate) const MAX_DEPTH: usize = 64;

pub(crate) struct Node {
    pub entity: Entity,
    pub definition: Definition,
    pub name: Option<Name>,

    pub passes: Vec<Entity>,
    pub runs: Runs,
    /// The bits of the [`Watcher`]s that have looked at it since it last changed.
    watchers: AtomicU64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Runs {
    Always,
    Once,
    NoMore,
}

/// Identifies a graph to the scene. Graphs may share one, which costs only needless lowering.
#[derive(Clone, Copy)]
pub(crate) struct Watcher(u64);

impl Watcher {
    pub const NOBODY: Watcher = Watcher(0);

    pub fn nth(index: usize) -> Self {
        Watcher(1 << (index % 64))
    }
}

pub(crate) struct Scene {
    nodes: EntityMap<Node>,
    /// Those who looked for an entity that wasn't there.
    waiting: AtomicU64,
    /// For each watcher, counts the changes to what it has looked at.
    epochs: [u64; 64],
}

impl Default for Scene {
    fn default() -> Self {
        Scene { nodes: EntityMap::default(), waiting: AtomicU64::new(0), epochs: [0; 64] }
    }
}

/// A view followed down to its resource.
pub(crate) struct Located<'a> {
    pub node: &'a Node,
    pub previous: bool,
    /// The last is relative to the resource, and each other to the one after it.
    pub parts: SmallVec<[Part; 1]>,
}

impl Scene {
    pub fn get(&self, entity: Entity) -> Option<&Node> {
        self.nodes.get(entity)
    }

    /// Follow a change that matters with [`touch`](Self::touch).
    pub fn get_mut(&mut self, entity: Entity) -> Option<&mut Node> {
        self.nodes.get_mut(entity)
    }

    /// Looks at an entity, so that its next change advances the watcher's epoch.
    pub fn watch(&self, entity: Entity, watcher: Watcher) -> Result<&Node> {
        let node = self.get(entity);
        let watchers = node.map_or(&self.waiting, |node| &node.watchers);
        watchers.store(watchers.load(Relaxed) | watcher.0, Relaxed);
        node.ok_or_else(|| {
            fault!(WrongEntity, "entity {entity} was despawned, or has none of Heddle's components")
        })
    }

    pub fn locate(&self, mut view: View, watcher: Watcher) -> Result<Located<'_>> {
        let (mut parts, mut previous) = (SmallVec::new(), false);
        for _ in 0..MAX_DEPTH {
            let node = self.watch(view.entity, watcher)?;
            previous |= view.previous;
            if view.part != Part::Whole {
                parts.push(view.part);
            }
            match node.definition {
                Definition::View(inner) => view = inner,
                _ => return Ok(Located { node, previous, parts }),
            }
        }
        Err(fault!(Limit, "views refer to each other in a cycle, or more than {MAX_DEPTH} deep"))
    }

    pub fn epoch(&self, watcher: Watcher) -> u64 {
        self.epochs[watcher.0.trailing_zeros() as usize]
    }

    pub fn touch(&mut self, entity: Entity) {
        let watchers =
            self.get_mut(entity).map_or(0, |node| std::mem::take(node.watchers.get_mut()));
        self.advance(watchers);
    }

    /// The entity that has this one's index, in any generation.
    pub fn occupant(&self, entity: Entity) -> Option<Entity> {
        self.nodes.occupant(entity)
    }

    pub fn insert(&mut self, entity: Entity, definition: Definition) {
        let (name, passes, watchers) = Default::default();
        self.nodes.insert(
            entity,
            Node { entity, definition, name, passes, runs: Runs::Always, watchers },
        );
        let waiting = std::mem::take(self.waiting.get_mut());
        self.advance(waiting);
    }

    pub fn remove(&mut self, entity: Entity) {
        self.touch(entity);
        self.nodes.remove(entity);
    }

    pub fn label(&self, entity: Entity) -> String {
        self.get(entity).map_or_else(|| entity.to_string(), Node::to_string)
    }

    fn advance(&mut self, mut watchers: u64) {
        while watchers != 0 {
            self.epochs[watchers.trailing_zeros() as usize] += 1;
            watchers &= watchers - 1;
        }
    }
}

impl Node {
    pub fn name(&self) -> &str {
        self.name.as_ref().map_or("", Name::as_str)
    }

    pub fn is_not(&self, wanted: &str) -> Error {
        fault!(WrongEntity, "{self} is {}, not {wanted}", self.definition.noun())
    }
}

/// Its quoted name, or else its id.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "\"{name}\""),
            None => write!(f, "{}", self.entity),
        }
    }
}
