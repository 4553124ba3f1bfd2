//! Gives each resource that a graph uses an index, and each view a region.

use super::Lowerer;
use crate::Result;
use crate::components::{Definition, Lifetime, Start, View};
use crate::error::fault;
use crate::gpu::Object;
use crate::ir::{Region, Resource, Source};
use crate::scene::{Node, ResourceDesc};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId, Usage};
use wgpu::{BufferUsages, TextureUsages};

impl Lowerer<'_> {
    pub(super) fn region(&mut self, view: View) -> Result<Region> {
        let located = self.scene.locate(view, self.watcher)?;
        let resource = match self.id_of(located.node.entity, located.previous) {
            Some(id) => id,
            None => self
                .describe(located.node, located.previous)
                .map(|it| self.add_named(it, located.previous))?,
        };
        Ok(Region {
            resource,
            subrange: self.out.resources[resource.index()].desc.subrange(&located)?,
        })
    }

    /// A region for a copy, a clear or a readback.
    pub(super) fn transferable(&mut self, view: View, usage: Usage) -> Result<Region> {
        let region = self.region(view)?;
        let effect = if usage == Usage::CopySource { Effect::Read } else { Effect::Overwrite };
        self.permit(&region, usage, effect, false)?;
        Ok(region)
    }

    pub(super) fn check_effect(&self, region: &Region, effect: Effect) -> Result<()> {
        if effect != Effect::Read
            && matches!(self.resource(region).source, Source::History { previous: true })
        {
            return Err(fault!(
                Conflict,
                "the previous frame's {} can only be read",
                self.label(region)
            ));
        }
        Ok(())
    }

    /// Checks that the resource can be used this way. `storage` tells a storage texture from a
    /// sampled one.
    pub(super) fn permit(
        &self,
        region: &Region,
        usage: Usage,
        effect: Effect,
        storage: bool,
    ) -> Result<()> {
        self.check_effect(region, effect)?;
        let resource = self.resource(region);
        if matches!(resource.desc, ResourceDesc::Texture { usage, .. } if usage.contains(TextureUsages::TRANSIENT_ATTACHMENT))
        {
            return Err(fault!(
                Import,
                "{} has the usage TRANSIENT_ATTACHMENT, and Heddle stores every target",
                self.label(region)
            ));
        }
        let (for_buffer, for_texture) = match usage {
            Usage::Uniform => (BufferUsages::UNIFORM, TextureUsages::empty()),
            Usage::Indirect => (BufferUsages::INDIRECT, TextureUsages::empty()),
            Usage::ShaderRead if !storage => {
                (BufferUsages::STORAGE, TextureUsages::TEXTURE_BINDING)
            }
            Usage::ShaderRead | Usage::ShaderWrite => {
                (BufferUsages::STORAGE, TextureUsages::STORAGE_BINDING)
            }
            Usage::Vertex => (BufferUsages::VERTEX, TextureUsages::empty()),
            Usage::Index => (BufferUsages::INDEX, TextureUsages::empty()),
            Usage::Attachment => (BufferUsages::empty(), TextureUsages::RENDER_ATTACHMENT),
            Usage::CopySource => (BufferUsages::COPY_SRC, TextureUsages::COPY_SRC),
            Usage::CopyTarget => (BufferUsages::COPY_DST, TextureUsages::COPY_DST),
        };
        let lacking = match resource.desc {
            ResourceDesc::Buffer { usage, .. } => {
                (for_buffer - usage).iter_names().next().map(|(name, _)| name)
            }
            ResourceDesc::Texture { usage, .. } => {
                (for_texture - usage).iter_names().next().map(|(name, _)| name)
            }
        };
        let Some(lacking) = lacking else { return Ok(()) };
        let name = self.label(region);
        Err(match resource.source {
            Source::Import => fault!(Import, "{name} was created without the usage {lacking}"),
            _ => {
                fault!(Unsupported, "on this device, the format of {name} doesn't allow {lacking}")
            }
        })
    }

    /// A transient buffer for a pass's own use.
    pub(super) fn scratch(&mut self, pass: Entity, bytes: u64) -> Region {
        self.private_buffer(pass, bytes, Source::Transient(Start::Uninitialized))
    }

    pub(super) fn private_buffer(&mut self, pass: Entity, bytes: u64, source: Source) -> Region {
        let desc =
            ResourceDesc::Buffer { bytes, element_bytes: 1, usage: self.caps.buffer_usage() };
        self.private(pass, desc, source)
    }

    /// All of a new resource that only this pass uses.
    pub(super) fn private(&mut self, pass: Entity, desc: ResourceDesc, source: Source) -> Region {
        let resource = self.add(Resource { entity: pass, desc, source, is_relative: false });
        Region { resource, subrange: desc.whole() }
    }

    pub(super) fn resource(&self, region: &Region) -> &Resource {
        &self.out.resources[region.resource.index()]
    }

    pub(super) fn label(&self, region: &Region) -> String {
        self.scene.label(self.resource(region).entity)
    }

    pub(super) fn id_of(&self, entity: Entity, previous: bool) -> Option<ResourceId> {
        self.ids[usize::from(previous)].get(&entity).copied()
    }

    pub(super) fn add_named(&mut self, resource: Resource, previous: bool) -> ResourceId {
        let (entity, id) = (resource.entity, self.add(resource));
        self.ids[usize::from(previous)].insert(entity, id);
        id
    }

    fn add(&mut self, resource: Resource) -> ResourceId {
        self.out.resources.push(resource);
        ResourceId(self.out.resources.len() as u32 - 1)
    }

    fn describe(&mut self, node: &Node, previous: bool) -> Result<Resource> {
        let (desc, lifetime) = match node.definition {
            Definition::Import(_) => (self.import(node)?, None),
            _ => ResourceDesc::declared(node, self.scene, self.watcher, self.caps)
                .map(|(desc, lifetime)| (desc, Some(lifetime)))?,
        };
        if previous && lifetime != Some(Lifetime::History) {
            let error = fault!(WrongEntity, "{node} doesn't keep its previous frame");
            return Err(error.help("declare it with `history`"));
        }
        let source = match lifetime {
            _ if desc.bytes() == 0 => Source::Empty,
            None => Source::Import,
            Some(Lifetime::Transient(start)) => Source::Transient(start),
            Some(lifetime) => {
                let object = self.store.persistent(node, desc, lifetime)?;
                match lifetime {
                    Lifetime::History => Source::History { previous },
                    _ if self.store.is_swapped(node.entity) => Source::Swapped,
                    _ => Source::Fixed(object),
                }
            }
        };
        let is_relative = match &node.definition {
            Definition::Buffer(buffer) => buffer.relative.is_some(),
            Definition::Texture(texture) => texture.relative.is_some(),
            _ => false,
        };
        Ok(Resource { entity: node.entity, desc, source, is_relative })
    }

    fn import(&mut self, node: &Node) -> Result<ResourceDesc> {
        let object = self
            .imports
            .iter()
            .find(|(entity, _)| *entity == node.entity)
            .map(|(_, object)| object);
        let desc = object.map(ResourceDesc::of_import);
        self.out.imports.push((node.entity, desc));
        if matches!(object, Some(Object::Buffer(buffer)) if buffer.wgpu.size() % 4 != 0) {
            return Err(fault!(Import, "the size of {node} is not a multiple of 4"));
        }
        desc.ok_or_else(|| {
            fault!(Import, "the import {node} was not supplied")
                .help("pass its buffer or texture to `record`")
        })
    }
}
