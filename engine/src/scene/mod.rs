//! The renderer's copy of the world, which remembers who has looked at what.

mod declared;
mod despawned;
mod resource;
mod sync;

pub(crate) use resource::{ResourceDesc, Subrange};
pub use sync::{Changes, sync};

use crate::components::MAX_DEPTH;
use crate::components::{Definition, Part, PassList, View};
use crate::error::fault;
use crate::util::EntityMap;
use crate::{Error, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use bevy_ecs::name::Name;
use despawned::DespawnedNames;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub(crate) struct Node {
    pub entity: Entity,
    pub definition: Definition,
    pub name: Option<Name>,

    pub passes: PassList,
    pub runs: Runs,
    /// How many times it runs in a frame.
    pub rounds: u32,
    pub is_optional: bool,
    /// Whether another's size has ever rested on its own.
    is_base: AtomicBool,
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
    /// By watcher.
    logs: [Log; 64],
    /// The rounds that aren't 1. They advance no epoch, so that graphs can return to an earlier set.
    switches: BTreeMap<Entity, u32>,
    pub switch_changes: u64,
    /// What each import was when it was last supplied.
    supplied: EntityHashMap<ResourceDesc>,
    pub despawned: DespawnedNames,
}

#[derive(Default)]
struct Log {
    /// Counts the changes to what the watcher has looked at.
    epoch: u64,
    /// The entities that have changed since the epoch was `since`. Each is watched no longer.
    changed: Vec<Entity>,
    since: u64,
}

impl Default for Scene {
    fn default() -> Self {
        Scene {
            nodes: EntityMap::default(),
            waiting: AtomicU64::new(0),
            logs: std::array::from_fn(|_| Log::default()),
            switches: BTreeMap::new(),
            switch_changes: 0,
            supplied: EntityHashMap::default(),
            despawned: DespawnedNames::default(),
        }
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
            if let Some(name) = self.despawned.get(entity) {
                return fault!(WrongEntity, "\"{name}\" was despawned, or has lost its component");
            }
            fault!(WrongEntity, "entity {entity} was despawned, or has none of Heddle's components")
                .help("a renderer knows only what `sync` and `apply` have brought it")
        })
    }

    /// Like [`watch`](Self::watch), for a resource that another's size rests on.
    pub fn watch_base(&self, entity: Entity, watcher: Watcher) -> Result<&Node> {
        self.watch(entity, watcher).inspect(|node| node.is_base.store(true, Relaxed))
    }

    pub fn supplied_desc(&self, import: Entity) -> Option<ResourceDesc> {
        self.supplied.get(&import).copied()
    }

    pub fn supply(&mut self, import: Entity, desc: ResourceDesc) {
        let is_new = self.supplied.insert(import, desc) != Some(desc);
        if is_new && self.get(import).is_some_and(|node| node.is_base.load(Relaxed)) {
            self.touch(import);
        }
    }

    /// Makes the run-once passes that have run due again. No graph is told.
    pub fn rearm_all(&mut self) {
        let spent = self.nodes.values_mut().filter(|node| node.runs == Runs::NoMore);
        spent.for_each(|node| node.runs = Runs::Once);
    }

    pub fn set_rounds(&mut self, entity: Entity, rounds: u32) {
        let Some(node) = self.get_mut(entity).filter(|node| node.rounds != rounds) else { return };
        node.rounds = rounds;
        self.switch_changes += 1;
        match rounds {
            1 => self.switches.remove(&entity),
            _ => self.switches.insert(entity, rounds),
        };
    }

    /// The rounds that aren't 1, among the entities that the watcher has looked at.
    pub fn switches(&self, watcher: Watcher) -> Vec<(Entity, u32)> {
        let is_watched = |node: &Node| node.watchers.load(Relaxed) & watcher.0 != 0;
        let all = self.switches.iter().map(|(&entity, &rounds)| (entity, rounds));
        all.filter(|&(entity, _)| self.get(entity).is_some_and(is_watched)).collect()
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
        self.logs[watcher.0.trailing_zeros() as usize].epoch
    }

    /// Starts the watcher's log afresh. Returns the old one, if it began at this epoch.
    pub fn take_changes(&mut self, watcher: Watcher, epoch: Option<u64>) -> Option<Vec<Entity>> {
        let log = &mut self.logs[watcher.0.trailing_zeros() as usize];
        let (since, changed) =
            (std::mem::replace(&mut log.since, log.epoch), std::mem::take(&mut log.changed));
        (epoch == Some(since)).then_some(changed)
    }

    pub fn touch(&mut self, entity: Entity) {
        let watchers =
            self.get_mut(entity).map_or(0, |node| std::mem::take(node.watchers.get_mut()));
        self.advance(watchers, entity);
    }

    /// The entity that has this one's index, in any generation.
    pub fn occupant(&self, entity: Entity) -> Option<Entity> {
        self.nodes.occupant(entity)
    }

    pub fn insert(&mut self, entity: Entity, definition: Definition) {
        let (name, passes, is_base, watchers) = Default::default();
        self.nodes.insert(
            entity,
            Node {
                entity,
                definition,
                name,
                passes,
                runs: Runs::Always,
                rounds: 1,
                is_optional: false,
                is_base,
                watchers,
            },
        );
        let waiting = std::mem::take(self.waiting.get_mut());
        self.advance(waiting, entity);
    }

    pub fn remove(&mut self, entity: Entity) {
        self.touch(entity);
        self.set_rounds(entity, 1);
        if self
            .nodes
            .remove(entity)
            .is_some_and(|node| matches!(node.definition, Definition::Import(_)))
        {
            self.supplied.remove(&entity);
        }
    }

    pub fn label(&self, entity: Entity) -> String {
        self.get(entity).map_or_else(|| entity.to_string(), Node::to_string)
    }

    /// Like [`label`](Self::label), without quotes.
    pub fn title(&self, entity: Entity) -> String {
        let name = self.get(entity).map(Node::name).filter(|name| !name.is_empty());
        name.map_or_else(|| entity.to_string(), str::to_owned)
    }

    fn advance(&mut self, mut watchers: u64, entity: Entity) {
        while watchers != 0 {
            let log = &mut self.logs[watchers.trailing_zeros() as usize];
            log.epoch += 1;
            log.changed.push(entity);
            watchers &= watchers - 1;
        }
    }
}

impl Node {
    pub fn name(&self) -> &str {
        self.name.as_ref().map_or("", Name::as_str)
    }

    pub fn is_not(&self, wanted: &str) -> Error {
        match &self.definition {
            Definition::Invalid(invalid) => invalid.0.clone(),
            Definition::Loading(_) => fault!(WrongEntity, "{self} is still loading").awaited(),
            Definition::Ambiguous([first, second]) => {
                fault!(WrongEntity, "{self} has two roles: it is both {first} and {second}")
                    .help("give each an entity of its own, as `passes![first, second]` does")
            }
            Definition::Bare => {
                fault!(WrongEntity, "{self} has no component that makes it {wanted}")
                    .help("if it holds other passes, add `Group`")
            }
            other => fault!(WrongEntity, "{self} is {}, not {wanted}", other.noun()),
        }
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
