//! The objects that the host and Heddle both hold: imports and exports.

use super::{Frame, Renderer};
use crate::components::{Definition, Lifetime};
use crate::error::fault;
use crate::gpu::{Encoder, Gpu, GpuBuffer, GpuTexture, Object, Place, Staged};
use crate::ir::Imports;
use crate::scene::{Node, ResourceDesc, Watcher};
use crate::util::{Cache, Sweep};
use crate::{Error, ErrorKind, Result};
use bevy_ecs::entity::{Entity, EntityHashSet};
use smallvec::SmallVec;
use std::ops::Range;

/// A wgpu buffer or texture that both Heddle and the host, which is your application, can use.
///
/// You supply one for each [`Import`](crate::Import) whenever you [record](Renderer::record) a
/// frame, and it may be a different object each time. You get one back from [`Renderer::export`].
///
/// # Usages
///
/// An imported object needs the usage flags for what the passes do with it. If a flag is missing,
/// or the import wasn't supplied, the pass doesn't run and the frame's report says why.
///
/// | Use | A buffer needs | A texture needs |
/// | --- | --- | --- |
/// | In a shader | `STORAGE` or `UNIFORM` | `TEXTURE_BINDING` or `STORAGE_BINDING` |
/// | A draw's vertices or indices | `VERTEX` or `INDEX` | |
/// | A render pass's target | | `RENDER_ATTACHMENT` |
/// | Indirect arguments | `STORAGE` | |
/// | The source of a `CopyPass` or `Readback` | `COPY_SRC` | `COPY_SRC` |
/// | The target of a `CopyPass`, `Upload` or `Clear` | `COPY_DST` | `COPY_DST` |
/// | A `Clear` of a depth or multisampled texture | | `RENDER_ATTACHMENT` |
///
/// Indirect arguments need `STORAGE` because Heddle checks them with a shader.
///
/// # Rules for imports
///
/// - Supply each object for only one import, and bind its parts with [`View`](crate::View)s. If
///   the parts of a buffer move between frames, make each part an import, and supply it as a
///   [`Range`](Self::Range).
/// - If you destroy an object that a frame uses, the frame is refused with an error.
/// - A texture that you have discarded reads as zero. So does anything that you have never
///   written.
///
/// # Cost
///
/// The Vulkan executor replays dispatches and draws that use an import, like any others. Copies,
/// clears, uploads and readbacks of an import are recorded through wgpu in every frame, and each
/// one splits the replayed commands in two.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostObject {
    /// A buffer.
    Buffer(wgpu::Buffer),
    /// A range of a buffer, such as one mesh in an allocator's large buffer. Other imports may be
    /// other ranges of the same buffer, but the ranges must not overlap. The buffer needs the
    /// usages `COPY_SRC` and `COPY_DST`.
    ///
    /// Passes use the range in place where they can. In the following cases, the frame copies the
    /// range to a buffer of its own first, and copies it back afterwards if a pass may write it:
    ///
    /// - The range starts at an offset that the device doesn't allow for that use.
    /// - The buffer lacks a usage that a pass needs.
    /// - A [`Callback`](crate::Callback) uses the range.
    /// - A pass that is recorded through wgpu writes the range, and is either a draw or also uses
    ///   another range. The reason is that wgpu can't tell two ranges of a buffer apart. Transfers
    ///   of imports are always recorded through wgpu, and so is every pass on the portable
    ///   executor.
    #[non_exhaustive]
    Range {
        /// The whole buffer.
        buffer: wgpu::Buffer,
        /// The range in bytes. It must start and end at multiples of 4.
        range: Range<u64>,
    },
    /// A texture, which may be a surface's.
    Texture(wgpu::Texture),
    /// A rectangle of a texture, such as one camera's part of a split screen. Relative sizes
    /// follow the rectangle, and [`Draw::viewport`](crate::Draw::viewport) is measured from its
    /// corner.
    ///
    /// What a pass sees depends on how it uses the import:
    ///
    /// - Draws, clears and resolves stay inside the rectangle. A fragment's position is still
    ///   measured from the corner of the whole texture.
    /// - A draw may bind this import while it draws into the same rectangle of another import. It
    ///   then gets the whole texture, so that a fragment's position finds the matching texel.
    /// - Any other shader sees a copy of the rectangle, as a texture of that size. A copy between
    ///   textures also sees only the rectangle.
    /// - Uploads, readbacks, copies to or from a buffer, and callbacks get the whole texture.
    ///
    /// Heddle copies the rectangle by drawing it. For that, the texture needs the usage
    /// `TEXTURE_BINDING` to be read, and `RENDER_ATTACHMENT` to be written.
    ///
    /// A render pass that draws into the rectangle may also have targets of the rectangle's size,
    /// such as a relative depth texture. Each of those is copied into and out of a transient that
    /// has the size of the whole texture.
    #[non_exhaustive]
    Viewport {
        /// The whole texture.
        texture: wgpu::Texture,
        /// The rectangle's top left texel.
        origin: [u32; 2],
        /// The rectangle's width and height.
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

    /// A [`Range`](Self::Range) of a buffer, in bytes.
    pub fn range(buffer: &wgpu::Buffer, range: Range<u64>) -> Self {
        HostObject::Range { buffer: buffer.clone(), range }
    }

    fn of(object: &Object) -> Self {
        match object {
            Object::Buffer(buffer) => HostObject::from(&buffer.wgpu),
            Object::Texture(texture) => HostObject::from(&texture.wgpu),
        }
    }
}

/// An object as wgpu knows it, whatever its viewport, and the bytes of it that are meant. A texture has one.
fn extent(object: &Object) -> ((Option<&wgpu::Buffer>, Option<&wgpu::Texture>), [u64; 2]) {
    match object {
        Object::Buffer(it) => ((Some(&it.wgpu), None), [it.bytes().start, it.bytes().end]),
        Object::Texture(it) => ((None, Some(&it.wgpu)), [0, 1]),
    }
}

/// Gives a host's object the same identity each time that it comes, so that caches know it.
#[derive(Default)]
pub(super) struct ImportCache {
    buffers: Cache<(wgpu::Buffer, Option<Range<u64>>), GpuBuffer>,
    textures: Cache<(wgpu::Texture, Option<[u32; 4]>), GpuTexture>,
}

impl ImportCache {
    pub fn len(&self) -> usize {
        self.buffers.len() + self.textures.len()
    }

    fn buffer(&mut self, gpu: &Gpu, buffer: &wgpu::Buffer, range: Option<Range<u64>>) -> Object {
        Object::Buffer(
            self.buffers
                .get_or((buffer.clone(), range), |it| gpu.import_buffer(buffer, it.1.clone())),
        )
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

    /// The imports that the frame may write. They are a subset of
    /// [`imports_used`](Self::imports_used).
    pub fn imports_written(&self) -> EntityHashSet {
        self.renderer.state(self.instance).map(|it| it.lowering.imports(true)).unwrap_or_default()
    }

    /// The wgpu object that this frame uses for an exported resource.
    ///
    /// Use this for an export whose size is relative to an import. Such an export only takes its
    /// new size when a frame is recorded, so calling [`Renderer::export`] before recording could
    /// give you the old object.
    ///
    /// # Errors
    /// If the entity is not an export that this frame's graph uses.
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
    /// The wgpu object of a resource that was declared `exported`. You can bind it, draw from it
    /// or into it, write to it, clear it or discard it.
    ///
    /// The object already has its first contents, so you can use it at once, and what you write to
    /// it is kept. The first contents are those that were declared, those that it kept through a
    /// resize, or zeros. Heddle sends them in a submission of their own, along with any writes and
    /// reads that were queued for the resource.
    ///
    /// # Resizing
    ///
    /// When the resource changes size, it gets a new object and Heddle sends
    /// [`Event::Exported`](crate::Event::Exported). Ask for the object again, and remake your bind
    /// groups. Write only to the new object, because the old one has already been copied.
    ///
    /// If the size is relative to an import, call [`Frame::export`] between recording and
    /// submitting.
    ///
    /// # Restrictions
    ///
    /// An export can't be swapped or have history.
    ///
    /// The Vulkan executor replays passes that use an export, like any others. The exception is a
    /// copy, clear, upload or readback of an exported texture, which is recorded through wgpu, as
    /// it is for an [import](HostObject).
    ///
    /// # Errors
    /// If the entity is not an exported resource, the resource is empty or too large, or the
    /// device fails.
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
        self.gpu.guarded(|| self.queue.submit(buffers))?;
        self.store.commit_first(count, staged, &self.queue);
        Ok(())
    }

    /// After wgpu has refused a frame, drops the queued work on exports that the host has destroyed.
    pub(super) fn drop_refused(&mut self) {
        let (gpu, device, queue) = (&self.gpu, &self.gpu.device, &self.queue);
        let probe = |place: &Place| match place {
            Place::Texture(texels) => drop(texels.texture.wgpu.create_view(&Default::default())),
            Place::Buffer(slice) => {
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.clear_buffer(&slice.buffer.wgpu, 0, Some(0));
                queue.submit([encoder.finish()]);
            }
        };
        let is_refused = |error: Error| error.kind() == ErrorKind::Device;
        self.store.transfers.abandon(|it| gpu.guarded(|| probe(it)).is_err_and(is_refused));
    }

    pub(super) fn adopt(&mut self, imports: &[(Entity, HostObject)]) -> Result<Imports> {
        let mut adopted = Vec::with_capacity(imports.len());
        for (entity, host) in imports {
            let node = self.scene.watch(*entity, Watcher::NOBODY)?;
            if !matches!(node.definition, Definition::Import(_)) {
                return Err(node.is_not("an import"));
            }
            let known = self.imports.len();
            let object = match host {
                HostObject::Buffer(it) => self.imports.buffer(&self.gpu, it, None),
                HostObject::Range { buffer, range } => {
                    check_range(node, buffer, range)?;
                    self.imports.buffer(&self.gpu, buffer, Some(range.clone()))
                }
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
            adopted.push((*entity, object));
        }
        let adopted = Imports::new(adopted);
        if let Some([first, second]) = self.twins(&adopted) {
            let [first, second] = [first, second].map(|it| self.scene.label(it));
            let error =
                fault!(Import, "{second} is supplied twice, or is the same object as {first}");
            return Err(error.help("use one entity for it, with views for its parts"));
        }
        for (entity, object) in adopted.all() {
            self.scene.supply(*entity, ResourceDesc::of_import(object).within(object.viewport()));
        }
        Ok(adopted)
    }

    /// Two names for the same memory, or one name twice. Hazards are found by entity, so those would race.
    fn twins(&self, imports: &Imports) -> Option<[Entity; 2]> {
        let imports = Some(imports.all()).filter(|it| !it.is_empty())?;
        let all =
            self.store.exports().chain(imports.iter().map(|(entity, object)| (*entity, object)));
        let mut all: SmallVec<[_; 8]> =
            all.map(|(entity, object)| (extent(object), entity)).collect();
        all.retain(|((_, [start, end]), _)| start < end);
        all.sort_by_key(|&(extent, entity)| (extent, entity.index()));
        let overlapping = all
            .array_windows()
            .filter(|[(first, _), (second, _)]| first.0 == second.0 && first.1[1] > second.1[0]);
        let repeated = imports
            .array_windows()
            .map(|[first, second]| [first.0, second.0])
            .filter(|it| it[0] == it[1]);
        repeated.chain(overlapping.map(|[first, second]| [first.1, second.1])).next()
    }
}

fn check_range(import: &Node, buffer: &wgpu::Buffer, range: &Range<u64>) -> Result<()> {
    let size = buffer.size();
    if range.start > range.end || range.end > size || !(range.start | range.end).is_multiple_of(4) {
        let error = fault!(Size, "{import} is bytes {range:?} of a buffer of {size}");
        return Err(
            error.help("a range lies within its buffer, and starts and ends at multiples of 4")
        );
    }
    if !buffer.usage().contains(wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST) {
        return Err(fault!(
            Import,
            "{import} is a range, so its buffer needs the usages COPY_SRC and COPY_DST"
        ));
    }
    Ok(())
}
