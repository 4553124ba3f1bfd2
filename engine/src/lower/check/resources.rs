//! Gives each resource that a graph uses an index, and each view a region.

use super::Checker;
use crate::Result;
use crate::components::{Aspect, Definition, Lifetime, Start, TextureShape, View};
use crate::error::fault;
use crate::gpu::Object;
use crate::ir::{Region, Resource, Source};
use crate::scene::{Node, ResourceDesc, Subrange};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, ResourceId, Usage};
use wgpu::{BufferUsages, TextureUsages};

impl Checker<'_> {
    pub(super) fn region(&mut self, view: View) -> Result<Region> {
        let located = self.scene.locate(view, self.watcher)?;
        let known = self.resources.find(located.node.entity, located.previous);
        let resource = match known.filter(|&id| self.resources[id].can_be_named()) {
            Some(id) => id,
            None => {
                let new = self.describe(located.node, located.previous)?;
                let same =
                    self.resources.find(new.entity, false).filter(|_| new.source == Source::Empty);
                same.unwrap_or_else(|| self.resources.add(new))
            }
        };
        self.resources[resource].bases.iter().for_each(|&base| self.watcher.note(base));
        self.retain(resource);
        self.tie_to_tables(resource);
        let subrange = self.resources[resource].desc.subrange(&located)?;
        self.require_flag(
            subrange.cast().srgb.is_some(),
            wgpu::DownlevelFlags::VIEW_FORMATS,
            "views in another format",
        )?;
        Ok(Region { resource, subrange })
    }

    /// Narrows a region to one aspect, if it has both.
    pub(super) fn with_aspect(&self, mut region: Region, aspect: Aspect) -> Region {
        let has_both = self.format(&region).is_combined_depth_stencil_format();
        if let (Subrange::Texels { cast, .. }, true) = (&mut region.subrange, has_both) {
            cast.aspect = Some(aspect);
        }
        region
    }

    /// A region for an upload or a readback.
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
        let (for_buffer, for_texture) = usages_for(usage, storage);
        let lacking = match resource.desc {
            ResourceDesc::Buffer { usage, .. } => {
                (for_buffer - usage).iter_names().next().map(|(name, _)| name)
            }
            ResourceDesc::Texture { mut usage, .. } => {
                // A view in another format is never a storage texture.
                usage.set(
                    TextureUsages::STORAGE_BINDING,
                    usage.contains(TextureUsages::STORAGE_BINDING)
                        && region.subrange.cast().srgb.is_none(),
                );
                (for_texture - usage).iter_names().next().map(|(name, _)| name)
            }
        };
        let Some(lacking) = lacking else { return Ok(()) };
        let name = self.label(region);
        Err(match resource.source {
            _ if storage && region.subrange.cast().srgb.is_some() => {
                fault!(Unsupported, "a view of {name} in another format can't be a storage texture")
            }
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

    /// A transient texture for a pass's own use.
    pub(super) fn scratch_texture(&mut self, pass: Entity, shape: TextureShape) -> Region {
        let desc = ResourceDesc::Texture { shape, usage: self.caps.texture_usage(&shape) };
        self.private(pass, desc, Source::Transient(Start::Uninitialized))
    }

    pub(super) fn private_buffer(&mut self, pass: Entity, bytes: u64, source: Source) -> Region {
        let desc =
            ResourceDesc::Buffer { bytes, element_bytes: 1, usage: self.caps.buffer_usage() };
        self.private(pass, desc, source)
    }

    /// All of a new resource that only this pass uses.
    pub(super) fn private(&mut self, pass: Entity, desc: ResourceDesc, source: Source) -> Region {
        let resource = self.resources.add(Resource::private(pass, desc, source));
        self.retain(resource);
        self.out.has_scratch |= self.resources[resource].is_transient();
        Region { resource, subrange: desc.whole() }
    }

    /// The buffer that stands for an entity which is no resource itself. It is added if this is its first use.
    pub(super) fn buffer_for(&mut self, entity: Entity, bytes: u64, source: Source) -> Region {
        self.watcher.note(entity);
        let desc =
            ResourceDesc::Buffer { bytes, element_bytes: 1, usage: self.caps.buffer_usage() };
        let new = || Resource { is_private: false, ..Resource::private(entity, desc, source) };
        let resource =
            self.resources.find(entity, false).unwrap_or_else(|| self.resources.add(new()));
        self.retain(resource);
        Region { resource, subrange: desc.whole() }
    }

    pub(super) fn resource(&self, region: &Region) -> &Resource {
        &self.resources[region.resource]
    }

    pub(super) fn label(&self, region: &Region) -> String {
        self.scene.label(self.resource(region).entity)
    }

    pub(super) fn retain(&mut self, resource: ResourceId) {
        // Most passes have too few for a set to be worth making.
        const FEW: usize = 32;
        let first = &self.out.resources[..self.out.resources.len().min(FEW)];
        if !first.contains(&resource)
            && (first.len() < FEW || self.later_resources.insert(resource))
        {
            self.out.resources.push(resource);
            self.resources.retain(resource);
        }
    }

    fn describe(&self, node: &Node, previous: bool) -> Result<Resource> {
        let reads_before = self.watcher.count();
        let (desc, lifetime, viewport) = match node.definition {
            Definition::Import(_) => {
                self.import(node).map(|it| (ResourceDesc::of_import(it), None, it.viewport()))?
            }
            _ => ResourceDesc::declared(node, self.scene, self.watcher, self.caps)
                .map(|(desc, lifetime)| (desc, Some(lifetime), None))?,
        };
        if previous && lifetime != Some(Lifetime::History) {
            let error = fault!(WrongEntity, "{node} doesn't keep its previous frame");
            return Err(error.help("declare it with `history`"));
        }
        let source = match lifetime {
            // The previous frame's copy of nothing is the same nothing.
            _ if desc.bytes() == 0 => Source::Empty,
            None => Source::Import,
            Some(Lifetime::Transient(start)) => Source::Transient(start),
            Some(Lifetime::History) => Source::History { previous },
            Some(Lifetime::Exported) => Source::Exported,
            Some(Lifetime::Persistent) => Source::Persistent,
        };
        let bases = self.watcher.since(reads_before);
        let is_import = |&base: &Entity| {
            self.scene.get(base).is_some_and(|it| matches!(it.definition, Definition::Import(_)))
        };
        Ok(Resource {
            entity: node.entity,
            desc,
            viewport,
            source,
            is_private: false,
            is_gate: false,
            is_dedicated: self.setting.dedicated.contains(&node.entity),
            is_per_camera: matches!(source, Source::History { .. })
                || source == Source::Persistent && bases.iter().any(is_import),
            is_volatile: false,
            bases,
            object: None,
            mirror: None,
            tables: Vec::new(),
            zeroing: None,
        })
    }

    fn import(&self, node: &Node) -> Result<&Object> {
        let object = self.setting.imports.get(node.entity);
        self.watcher.note_import(node.entity);
        if matches!(object, Some(Object::Buffer(buffer)) if buffer.bytes().end % 4 != 0) {
            return Err(fault!(Import, "the size of {node} is not a multiple of 4"));
        }
        object.ok_or_else(|| {
            fault!(Import, "the import {node} was not supplied")
                .help("pass its buffer or texture to `record`")
        })
    }
}

/// What a buffer, or else a texture, must have been created with. `storage` tells a storage texture from a sampled one.
pub(in crate::lower) fn usages_for(usage: Usage, storage: bool) -> (BufferUsages, TextureUsages) {
    match usage {
        Usage::Uniform => (BufferUsages::UNIFORM, TextureUsages::empty()),
        Usage::Indirect => (BufferUsages::INDIRECT, TextureUsages::empty()),
        Usage::ShaderRead if !storage => (BufferUsages::STORAGE, TextureUsages::TEXTURE_BINDING),
        Usage::ShaderRead | Usage::ShaderWrite => {
            (BufferUsages::STORAGE, TextureUsages::STORAGE_BINDING)
        }
        Usage::Vertex => (BufferUsages::VERTEX, TextureUsages::empty()),
        Usage::Index => (BufferUsages::INDEX, TextureUsages::empty()),
        Usage::Attachment => (BufferUsages::empty(), TextureUsages::RENDER_ATTACHMENT),
        Usage::CopySource => (BufferUsages::COPY_SRC, TextureUsages::COPY_SRC),
        Usage::CopyTarget => (BufferUsages::COPY_DST, TextureUsages::COPY_DST),
    }
}
