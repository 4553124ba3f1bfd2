//! The renderer's copy of the world, and a log of its changes.

mod contents;
mod declared;
mod despawned;
mod log;
mod member;
mod reads;
mod resource;
mod sync;
mod tables;

pub(crate) use log::Change;
pub(crate) use member::Member;
pub(crate) use reads::{Reads, Watcher};
pub(crate) use resource::{ResourceDesc, Subrange};
pub use sync::{Changes, sync};

use crate::components::MAX_DEPTH;
use crate::components::{Cast, Condition, Definition, InTable, ListChange, Part, PassList, View};
use crate::error::fault;
use crate::util::EntityMap;
use crate::{Error, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use bevy_ecs::name::Name;
use despawned::DespawnedNames;
use smallvec::SmallVec;
use std::fmt;

/// An entity, with all that Heddle knows of it.
pub(crate) struct Node {
    pub entity: Entity,
    pub definition: Definition,
    pub name: Option<Name>,
    pub passes: PassList,
    pub runs: Runs,
    /// How many times it runs in a frame.
    pub rounds: u32,
    pub is_optional: bool,
    pub condition: Option<Box<Condition>>,
    pub in_table: Option<InTable>,
}

/// In which frames a pass or a group runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Runs {
    Always,
    Once,
    NoMore,
}

/// The entities that have any of Heddle's components.
#[derive(Default)]
pub(crate) struct Scene {
    nodes: EntityMap<Node>,
    pub log: log::Log,
    /// What each import was when it was last supplied.
    supplied: EntityHashMap<ResourceDesc>,
    pub despawned: DespawnedNames,
    pub tables: tables::Tables,
}

/// A view followed down to its resource.
pub(crate) struct Located<'a> {
    pub node: &'a Node,
    pub previous: bool,
    pub cast: Cast,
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

    /// Looks at an entity, and tells the watcher so, whether or not it is there.
    pub fn watch(&self, entity: Entity, watcher: Watcher) -> Result<&Node> {
        watcher.note(entity);
        self.get(entity).ok_or_else(|| {
            if let Some(name) = self.despawned.get(entity) {
                return fault!(WrongEntity, "\"{name}\" was despawned, or has lost its component");
            }
            fault!(WrongEntity, "entity {entity} was despawned, or has none of Heddle's components")
                .help("a renderer knows only what `sync` and `apply` have brought it")
        })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn last_supplied(&self, import: Entity) -> Option<ResourceDesc> {
        self.supplied.get(&import).copied()
    }

    pub fn supply(&mut self, import: Entity, desc: ResourceDesc) {
        self.supplied.insert(import, desc);
    }

    /// Makes the run-once passes that have run due again. No graph is told.
    pub fn rearm_all(&mut self) {
        let spent = self.nodes.values_mut().filter(|node| node.runs == Runs::NoMore);
        spent.for_each(|node| node.runs = Runs::Once);
    }

    /// Changes one of the things that say how a pass or a group runs.
    pub fn switch<T: PartialEq>(
        &mut self,
        entity: Entity,
        value: T,
        field: fn(&mut Node) -> &mut T,
    ) {
        if let Some(field) = self.nodes.get_mut(entity).map(field).filter(|old| **old != value) {
            *field = value;
            self.log.push(Change::Switched(entity));
        }
    }

    pub fn relist(&mut self, parent: Entity, change: ListChange) {
        let Some(node) = self.nodes.get_mut(parent) else { return };
        change.edited().for_each(|member| self.log.push(Change::Listed { parent, member }));
        let is_whole = matches!(change, ListChange::Whole(_));
        if node.passes.apply(change) && is_whole {
            self.log.push(Change::Relisted(parent));
        }
    }

    pub fn locate(&self, mut view: View, watcher: Watcher) -> Result<Located<'_>> {
        let (mut parts, mut previous, mut cast) = (SmallVec::new(), false, Cast::default());
        for _ in 0..MAX_DEPTH {
            let node = self.watch(view.entity, watcher)?;
            previous |= view.previous;
            cast = Cast {
                aspect: cast.aspect.or(view.cast.aspect),
                srgb: cast.srgb.or(view.cast.srgb),
                ..cast
            };
            if view.part != Part::Whole {
                parts.push(view.part);
            }
            match node.definition {
                Definition::View(inner) => view = inner,
                _ => return Ok(Located { node, previous, cast, parts }),
            }
        }
        Err(fault!(Limit, "views refer to each other in a cycle, or more than {MAX_DEPTH} deep"))
    }

    /// Has whatever read this entity look again.
    pub fn touch(&mut self, entity: Entity) {
        self.log.push(Change::Defined(entity));
    }

    /// The entity that has this one's index, in any generation.
    pub fn occupant(&self, entity: Entity) -> Option<Entity> {
        self.nodes.occupant(entity)
    }

    pub fn insert(&mut self, entity: Entity, definition: Definition) {
        let (name, passes, runs) = (None, PassList::default(), Runs::Always);
        self.nodes.insert(
            entity,
            Node {
                entity,
                definition,
                name,
                passes,
                runs,
                rounds: 1,
                is_optional: false,
                condition: None,
                in_table: None,
            },
        );
        self.touch(entity);
    }

    pub fn remove(&mut self, entity: Entity) {
        self.touch(entity);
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
