//! The objects that the host and Heddle both hold: imports and exports.

use super::Renderer;
use crate::components::Lifetime;
use crate::form::Form;
use crate::gpu::{Cache, GpuBuffer, GpuTexture, Object, Place, Sweep, guarded};
use crate::scene::Watcher;
use crate::{Result, error::fault, sync::Definition};
use bevy_ecs::entity::Entity;

/// A buffer or texture that the host and Heddle both hold: an import, or an export.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostObject {
    /// A buffer.
    Buffer(wgpu::Buffer),
    /// A texture, which may be a surface's.
    Texture(wgpu::Texture),
}

impl From<&wgpu::Buffer> for HostObject {
    fn from(buffer: &wgpu::Buffer) -> Self {
        HostObject::Buffer(buffer.clone())
    }
}

impl From<&wgpu::Texture> for HostObject {
    fn from(texture: &wgpu::Texture) -> Self {
        HostObject::Texture(texture.clone())
    }
}

impl HostObject {
    fn of(object: &Object) -> Self {
        match object {
            Object::Buffer(buffer) => HostObject::from(&buffer.wgpu),
            Object::Texture(texture) => HostObject::from(&texture.wgpu),
        }
    }
}

/// Gives a host's object the same identity each time that it comes, so that caches know it.
#[derive(Default)]
pub(super) struct ImportCache {
    buffers: Cache<wgpu::Buffer, GpuBuffer>,
    textures: Cache<wgpu::Texture, GpuTexture>,
}

impl ImportCache {
    pub fn len(&self) -> usize {
        self.buffers.len() + self.textures.len()
    }

    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.buffers.sweep(sweep) | self.textures.sweep(sweep)
    }
}

impl Renderer {
    /// The wgpu object of an exported resource. It gets its first contents with the next submitted
    /// frame, and an [`Event::Exported`](crate::Event::Exported) says when another replaces it.
    ///
    /// # Errors
    /// If the entity is not an exported resource, or is empty or too large.
    pub fn export(&mut self, resource: Entity) -> Result<HostObject> {
        self.handed_out = None;
        let node = self.scene.watch(resource, Watcher::NOBODY)?;
        match Form::declared(node, &self.scene, Watcher::NOBODY, &self.store.gpu)? {
            (form, _) if form.bytes() == 0 => {
                Err(fault!(Size, "{node} is empty, so it has no object"))
            }
            (form, Lifetime::Exported) => {
                Ok(HostObject::of(&self.store.persistent(node, form, Lifetime::Exported)?))
            }
            _ => {
                Err(fault!(WrongEntity, "{node} is not exported")
                    .help("declare it with `exported`"))
            }
        }
    }

    /// After wgpu has refused a frame, drops the queued work on exports that the host has destroyed.
    pub(super) fn drop_refused(&mut self) {
        let (device, queue) = (&self.store.gpu.device, &self.queue);
        let probe = |place: &Place| match place {
            Place::Texture(texels) => drop(texels.texture.wgpu.create_view(&Default::default())),
            Place::Buffer(slice) => {
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.clear_buffer(&slice.buffer.wgpu, 0, Some(0));
                queue.submit([encoder.finish()]);
            }
        };
        self.store.transfers.abandon(|place| guarded(device, || probe(place)).is_err());
    }

    pub(super) fn adopt(
        &mut self,
        imports: &[(Entity, HostObject)],
    ) -> Result<Vec<(Entity, Object)>> {
        let mut adopted = Vec::with_capacity(imports.len());
        for (entity, host) in imports {
            let node = self.scene.watch(*entity, Watcher::NOBODY)?;
            if !matches!(node.definition, Definition::Import(_)) {
                return Err(node.is_not("an import"));
            }
            let known = self.imports.len();
            let object = match host {
                HostObject::Buffer(it) => {
                    Object::Buffer(self.imports.buffers.get_or(it.clone(), GpuBuffer::imported))
                }
                HostObject::Texture(it) => {
                    Object::Texture(self.imports.textures.get_or(it.clone(), GpuTexture::imported))
                }
            };
            if self.imports.len() > known {
                self.upkeep.unsettle();
            }
            // Hazards are found per entity, so one object under two names would race with itself.
            let twin = adopted
                .iter()
                .find(|(other, its)| other == entity || *its == object)
                .map(|(other, _)| *other);
            if let Some(twin) =
                twin.or_else(|| self.store.export_matching(|it| HostObject::of(it) == *host))
            {
                let error = fault!(
                    Import,
                    "{node} is supplied twice, or is the same object as {}",
                    self.scene.label(twin)
                );
                return Err(error.help("use one entity for it, with views for its parts"));
            }
            self.scene.supply(*entity, Form::of_import(&object));
            adopted.push((*entity, object));
        }
        Ok(adopted)
    }
}
