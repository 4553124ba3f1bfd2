//! The objects that the host and Heddle both hold: imports and exports.

use super::{Frame, Renderer};
use crate::components::{Definition, Lifetime};
use crate::error::fault;
use crate::gpu::{Encoder, Gpu, GpuBuffer, GpuTexture, Object, Place, Staged, guarded};
use crate::scene::{ResourceDesc, Watcher};
use crate::util::{Cache, Sweep};
use crate::{Error, ErrorKind, Result};
use bevy_ecs::entity::{Entity, EntityHashSet};

/// A buffer or texture that the host and Heddle both hold: an import, or an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostObject {
    /// A buffer.
    Buffer(wgpu::Buffer),
    /// A texture, which may be a surface's.
    Texture(wgpu::Texture),
    /// A rectangle of a texture, as a camera has in a split screen. Relative sizes follow the rectangle, and
    /// draws, dispatches, clears, resolves and copies between textures keep within it. Uploads, readbacks,
    /// copies with a buffer and callbacks get the whole texture.
    ///
    /// Draws go straight into the texture, so a fragment's position counts from the texture's corner, and
    /// they are bound to the whole of any other import with the same rectangle. Every other shader gets a
    /// copy of the rectangle. To be read that way, the texture needs the usage `TEXTURE_BINDING`, and to be
    /// written it needs `RENDER_ATTACHMENT`.
    #[non_exhaustive]
    Viewport {
        /// The whole.
        texture: wgpu::Texture,
        /// The part's top left texel.
        origin: [u32; 2],
        /// The part's width and height.
        size: [u32; 2],
    },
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
    /// A [`Viewport`](Self::Viewport) of a texture, by its top left texel and its size.
    pub fn viewport(texture: &wgpu::Texture, origin: [u32; 2], size: [u32; 2]) -> Self {
        HostObject::Viewport { texture: texture.clone(), origin, size }
    }

    fn of(object: &Object) -> Self {
        match object {
            Object::Buffer(buffer) => HostObject::from(&buffer.wgpu),
            Object::Texture(texture) => HostObject::from(&texture.wgpu),
        }
    }
}

/// Whether wgpu sees the two as one, whatever their viewports.
fn are_same(first: &Object, second: &Object) -> bool {
    match (first, second) {
        (Object::Buffer(first), Object::Buffer(second)) => first.wgpu == second.wgpu,
        (Object::Texture(first), Object::Texture(second)) => first.wgpu == second.wgpu,
        _ => false,
    }
}

/// Gives a host's object the same identity each time that it comes, so that caches know it.
#[derive(Default)]
pub(super) struct ImportCache {
    buffers: Cache<wgpu::Buffer, GpuBuffer>,
    textures: Cache<(wgpu::Texture, Option<[u32; 4]>), GpuTexture>,
}

impl ImportCache {
    pub fn len(&self) -> usize {
        self.buffers.len() + self.textures.len()
    }

    fn texture(
        &mut self,
        gpu: &Gpu,
        texture: &wgpu::Texture,
        viewport: Option<[u32; 4]>,
    ) -> Object {
        let key = (texture.clone(), viewport);
        Object::Texture(self.textures.get_or(key, |_| gpu.import_texture(texture, viewport)))
    }

    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.buffers.age();
        self.textures.age();
        self.buffers.sweep(sweep, true) | self.textures.sweep(sweep, true)
    }
}

impl Frame<'_> {
    /// The imports that the frame reads or writes. Passes that are culled or held back don't count.
    pub fn imports_used(&self) -> EntityHashSet {
        self.renderer.state(self.instance).map(|it| it.lowering.imports(false)).unwrap_or_default()
    }

    /// Those of them that it may write.
    pub fn imports_written(&self) -> EntityHashSet {
        self.renderer.state(self.instance).map(|it| it.lowering.imports(true)).unwrap_or_default()
    }

    /// The object of an export that the graph uses, as this frame will leave it. Unlike
    /// [`Renderer::export`] before recording, it has followed the sizes of this frame's imports.
    ///
    /// # Errors
    /// If the entity is not such an export.
    pub fn export(&self, resource: Entity) -> Result<HostObject> {
        let renderer = &*self.renderer;
        let is_used = self.instance.is_some_and(|instance| renderer.uses(instance, resource));
        renderer.store.export(resource).filter(|_| is_used).map(HostObject::of).ok_or_else(|| {
            let label = renderer.scene.label(resource);
            fault!(WrongEntity, "{label} is not an export that this frame's graph uses")
        })
    }
}

impl Renderer {
    /// The wgpu object of an exported resource. It already has its first contents, so the host may read
    /// or write it at once. An [`Event::Exported`](crate::Event::Exported) says when another replaces it.
    ///
    /// # Errors
    /// If the entity is not an exported resource, or is empty or too large, or the device fails.
    pub fn export(&mut self, resource: Entity) -> Result<HostObject> {
        let node = self.scene.watch(resource, Watcher::NOBODY)?;
        match ResourceDesc::declared(node, &self.scene, Watcher::NOBODY, &self.gpu.caps)? {
            (desc, _) if desc.bytes() == 0 => {
                Err(fault!(Size, "{node} is empty, so it has no object"))
            }
            (desc, Lifetime::Exported) => {
                let object = self.store.persistent(node, desc, Lifetime::Exported)?;
                self.initialize_exports().map(|()| HostObject::of(&object))
            }
            _ => {
                Err(fault!(WrongEntity, "{node} is not exported")
                    .help("declare it with `exported`"))
            }
        }
    }

    /// Gives new exports their first contents, in a submission that precedes whatever the host does
    /// with them. Other queued work waits for its frame.
    pub(super) fn initialize_exports(&mut self) -> Result<()> {
        if self.store.transfers.new_exports.is_empty() {
            return Ok(());
        }
        let count = self.store.transfers.promote_new_exports();
        let submitted = self.submit_first(count);
        self.check_device_lost(submitted).inspect_err(|_| self.drop_refused())?;
        self.store.transfers.new_exports.clear();
        Ok(())
    }

    /// Submits this much of the queued work by itself.
    fn submit_first(&mut self, count: usize) -> Result<()> {
        self.gpu.loss.check()?;
        let mut staged = Staged::default();
        let commands = self.store.stage_first(count, &self.queue, &mut staged)?;
        let (gpu, workers, runs) = (&self.gpu, &self.workers, &Default::default());
        let buffers = Encoder { gpu, workers, replay: false, runs }.encode(
            commands,
            Vec::new(),
            &mut staged,
        )?;
        guarded(&self.gpu.device, || self.queue.submit(buffers))?;
        self.store.commit_first(count, staged, &self.queue);
        Ok(())
    }

    /// After wgpu has refused a frame, drops the queued work on exports that the host has destroyed.
    pub(super) fn drop_refused(&mut self) {
        let (device, queue) = (&self.gpu.device, &self.queue);
        let probe = |place: &Place| match place {
            Place::Texture(texels) => drop(texels.texture.wgpu.create_view(&Default::default())),
            Place::Buffer(slice) => {
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.clear_buffer(&slice.buffer.wgpu, 0, Some(0));
                queue.submit([encoder.finish()]);
            }
        };
        let is_refused = |error: Error| error.kind() == ErrorKind::Device;
        self.store.transfers.abandon(|it| guarded(device, || probe(it)).is_err_and(is_refused));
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
                HostObject::Buffer(it) => Object::Buffer(
                    self.imports.buffers.get_or(it.clone(), |it| self.gpu.import_buffer(it)),
                ),
                HostObject::Texture(it) => self.imports.texture(&self.gpu, it, None),
                &HostObject::Viewport { ref texture, origin: [x, y], size: [across, down] } => {
                    let (width, height) = (texture.width(), texture.height());
                    let fits = |start: u32, len: u32, side: u32| {
                        len > 0 && start.saturating_add(len) <= side
                    };
                    if !fits(x, across, width) || !fits(y, down, height) {
                        return Err(fault!(
                            Size,
                            "a viewport of {across}×{down} at ({x}, {y}) is empty or outside {node}, which is {width}×{height}"
                        ));
                    }
                    let is_part = (across, down) != (width, height);
                    self.imports.texture(
                        &self.gpu,
                        texture,
                        is_part.then_some([x, y, across, down]),
                    )
                }
            };
            if self.imports.len() > known {
                self.eviction.request();
            }
            // Hazards are found per entity, so one object under two names would race with itself.
            let twin = adopted
                .iter()
                .find(|(other, its)| other == entity || are_same(its, &object))
                .map(|(other, _)| *other);
            if let Some(twin) =
                twin.or_else(|| self.store.export_matching(|it| are_same(it, &object)))
            {
                let error = fault!(
                    Import,
                    "{node} is supplied twice, or is the same object as {}",
                    self.scene.label(twin)
                );
                return Err(error.help("use one entity for it, with views for its parts"));
            }
            self.scene.supply(*entity, ResourceDesc::of_import(&object).within(object.viewport()));
            adopted.push((*entity, object));
        }
        Ok(adopted)
    }
}
