//! The resources that a graph's checked passes use, each under an id for as long as any does.

use crate::components::{Start, TextureShape};
use crate::gpu::Object;
use crate::scene::ResourceDesc;
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Lane, ResourceId};
use std::ops::{Index, IndexMut};

/// A buffer or a texture as a check found it. One that is redefined becomes another.
#[derive(Clone)]
pub(crate) struct Resource {
    /// For a private one, the pass that needs it.
    pub entity: Entity,
    pub desc: ResourceDesc,
    /// The corner and the size of the rectangle that passes keep to, if it is an import that has one.
    pub viewport: Option<[u32; 4]>,
    pub source: Source,
    /// Whether checking made it for one pass alone.
    pub is_private: bool,
    /// Whether it holds the outcome of a conditional group's tests.
    pub is_gate: bool,
    /// Whether it is a transient that needs an object to itself, as one that a callback gets does.
    pub is_dedicated: bool,
    /// Whether it is lasting, and each camera that writes it has its own.
    pub is_per_camera: bool,
    /// Whether its object can change without an edit. That is known once it has been acquired.
    pub is_volatile: bool,
    /// The other entities that its size rests on.
    pub bases: Box<[Entity]>,
    /// Where it is in this frame, once it has been acquired. A transient has none.
    pub object: Option<Object>,
    /// For an imported range that some pass can't use in place, the buffer that all passes use instead.
    pub mirror: Option<Object>,
    /// A word of the directory of each table that it is in. A write to it counts as a write to those.
    pub tables: Vec<super::Region>,
    /// For a large transient texture, the kernels that zero all of it more quickly than a fill.
    pub zeroing: Option<std::sync::Arc<super::Checked>>,
}

/// The objects that the host has supplied for one frame, sorted by entity.
#[derive(Default)]
pub(crate) struct Imports(Vec<(Entity, Object)>);

impl Imports {
    pub fn new(mut supplied: Vec<(Entity, Object)>) -> Self {
        supplied.sort_unstable_by_key(|it| it.0);
        Imports(supplied)
    }

    pub fn all(&self) -> &[(Entity, Object)] {
        &self.0
    }

    pub fn get(&self, import: Entity) -> Option<&Object> {
        self.0.binary_search_by_key(&import, |it| it.0).ok().map(|index| &self.0[index].1)
    }
}

/// Where a resource's memory comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Transient(Start),
    Persistent,
    Exported,
    History {
        previous: bool,
    },
    Import,
    /// The data of an upload pass, as it lies on the GPU.
    Upload,
    /// A buffer of zeros that nothing writes.
    Zeros,
    /// A table's directory, which stands for the table.
    Table(crate::Table),
    /// What stands for an acceleration structure of this capacity.
    Structure(u32),
    /// It has no bytes, so it needs no memory.
    Empty,
}

/// What makes transients that need objects of their own interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Buffer(u64),
    /// In the tracked lane, it is wgpu's own.
    Texture(TextureShape, Lane),
}

impl Resource {
    pub fn private(pass: Entity, desc: ResourceDesc, source: Source) -> Self {
        let (is_dedicated, is_per_camera, is_volatile, bases, object, mirror) = Default::default();
        Resource {
            entity: pass,
            desc,
            viewport: None,
            source,
            is_private: true,
            is_gate: false,
            is_dedicated,
            is_per_camera,
            is_volatile,
            bases,
            object,
            mirror,
            tables: Vec::new(),
            zeroing: None,
        }
    }

    /// Whether it is what a pass's own view names, and not what stands for a group, a table or an acceleration structure.
    pub fn can_be_named(&self) -> bool {
        !self.is_gate && !matches!(self.source, Source::Table(_) | Source::Structure(_))
    }

    /// What it is to a shader or a render pass.
    pub fn seen(&self) -> ResourceDesc {
        self.desc.within(self.viewport)
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.source, Source::Transient(_))
    }

    /// Whether it can be somewhere else in a later frame, while the steps that use it stay.
    pub fn can_move(&self) -> bool {
        self.is_volatile || self.is_transient()
    }

    /// Whether it is one of Heddle's that outlives the frame.
    pub fn is_lasting(&self) -> bool {
        !matches!(self.source, Source::Transient(_) | Source::Import | Source::Empty)
    }

    fn is_previous(&self) -> bool {
        self.source == Source::History { previous: true }
    }
}

/// Resources by id. An id that is not in use has an empty one.
#[derive(Default)]
pub(crate) struct ResourceTable {
    all: Vec<Resource>,
    /// How many checked passes use each.
    users: Vec<u32>,
    vacant: Vec<ResourceId>,
    /// For each entity: itself, and the previous frame's copy of it.
    named: EntityHashMap<[Option<ResourceId>; 2]>,
    /// Those that the plan has not been told of.
    pub added: Vec<ResourceId>,
    /// What each of the planner's classes of pooled resources is.
    pub classes: Vec<Class>,
}

impl ResourceTable {
    pub fn all(&self) -> &[Resource] {
        &self.all
    }

    /// What an entity is now, if a pass uses it.
    pub fn find(&self, entity: Entity, previous: bool) -> Option<ResourceId> {
        self.named.get(&entity)?[usize::from(previous)]
    }

    /// Whether nothing that it rests on has changed.
    pub fn is_current(&self, id: ResourceId) -> bool {
        self[id].is_private || self.find(self[id].entity, self[id].is_previous()) == Some(id)
    }

    /// Follow it with [`retain`](Self::retain).
    pub fn add(&mut self, resource: Resource) -> ResourceId {
        let id = self.vacant.pop().unwrap_or(ResourceId(self.all.len() as u32));
        if !resource.is_private {
            self.named.entry(resource.entity).or_default()[usize::from(resource.is_previous())] =
                Some(id);
        }
        match self.all.get_mut(id.index()) {
            Some(vacant) => *vacant = resource,
            None => self.all.push(resource),
        }
        self.users.resize(self.all.len(), 0);
        self.added.push(id);
        id
    }

    /// The next check that names this entity describes it afresh.
    pub fn forget(&mut self, entity: Entity) {
        self.named.remove(&entity);
    }

    pub fn retain(&mut self, id: ResourceId) {
        self.users[id.index()] += 1;
    }

    /// Returns whether that was its last user.
    pub fn release(&mut self, id: ResourceId) -> bool {
        self.users[id.index()] -= 1;
        if self.users[id.index()] > 0 {
            return false;
        }
        let (entity, previous) = (self[id].entity, usize::from(self[id].is_previous()));
        if let Some(ids) = self.named.get_mut(&entity).filter(|ids| ids[previous] == Some(id)) {
            ids[previous] = None;
            if *ids == [None; 2] {
                self.forget(entity);
            }
        }
        self[id] = Resource::private(entity, self[id].desc, Source::Empty);
        self.vacant.push(id);
        true
    }
}

impl Index<ResourceId> for ResourceTable {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.all[id.index()]
    }
}

impl IndexMut<ResourceId> for ResourceTable {
    fn index_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.all[id.index()]
    }
}
