//! Buffers, textures and samplers as both executors see them, and parts of them.

use super::{HostState, vulkan};
use crate::components::{Cast, TextureShape, Window};
use crate::util::Shared;
use std::ops::Range;
use std::sync::{Arc, atomic::AtomicU64, atomic::Ordering};
use wgpu::TextureUsages as Usages;

// In these two, `raw` comes first so that it drops while `wgpu` still holds the device.

/// A buffer on the device. Only one that the Vulkan executor made has a raw form.
pub(crate) struct GpuBuffer {
    pub(super) raw: Option<Arc<vulkan::Buffer>>,
    /// What raw commands need in place of that, if wgpu owns it.
    pub(super) host: Option<Box<HostState>>,
    pub wgpu: wgpu::Buffer,
    /// For an import that is a range of the host's buffer, that range.
    pub range: Option<Range<u64>>,
    /// For a table's directory as passes bind it, the table.
    pub(super) table: Option<Box<super::table::TableBinding>>,
    /// For what passes bind in place of an acceleration structure, that structure.
    pub(super) structure: Option<Arc<super::structure::GpuStructure>>,
    /// For staging memory that a second queue copies to or from, the buffer on the device that frames use in its place.
    pub(super) relay: Option<Shared<GpuBuffer>>,
    /// Whether a debugger knows it by a name that would be wrong for any other use.
    pub(super) is_named: bool,
    pub(super) _footprint: Option<Footprint>,
}

/// A texture on the device, with a raw form if the Vulkan executor made it.
pub(crate) struct GpuTexture {
    pub(super) raw: Option<Arc<vulkan::Image>>,
    /// What raw commands need in place of that, if wgpu owns it.
    pub(super) host: Option<Box<HostState>>,
    pub wgpu: wgpu::Texture,
    pub shape: TextureShape,
    /// The corner and the size of the part of an import that passes keep to, if that is not all of it.
    pub viewport: Option<[u32; 4]>,
    pub(super) _footprint: Option<Footprint>,
}

/// A sampler on the device, in the form of the executor in use.
pub(crate) struct GpuSampler {
    pub(super) raw: Option<vulkan::Sampler>,
    pub(super) tracked: Option<wgpu::Sampler>,
}

/// Counts bytes for as long as it lives.
pub(super) struct Footprint {
    total: Arc<AtomicU64>,
    bytes: u64,
}

impl Footprint {
    pub fn new(total: &Arc<AtomicU64>, bytes: u64) -> Self {
        total.fetch_add(bytes, Ordering::Relaxed);
        Footprint { total: total.clone(), bytes }
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A buffer or a texture on the device, compared by identity.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Object {
    Buffer(Shared<GpuBuffer>),
    Texture(Shared<GpuTexture>),
}

impl GpuBuffer {
    pub(super) fn new(raw: Option<Arc<vulkan::Buffer>>, wgpu: wgpu::Buffer) -> Self {
        let (host, range, table, structure, relay, is_named, _footprint) = Default::default();
        GpuBuffer { raw, host, wgpu, range, table, structure, relay, is_named, _footprint }
    }

    /// Another handle to the same memory, which something can be attached to.
    pub(super) fn alias(&self) -> GpuBuffer {
        GpuBuffer { is_named: true, ..GpuBuffer::new(self.raw.clone(), self.wgpu.clone()) }
    }

    /// Only a raw one has any, on a device with addresses.
    pub(super) fn device_address(&self) -> Option<u64> {
        self.raw.as_ref()?.address()
    }

    /// The bytes of the wgpu buffer that it stands for.
    pub fn bytes(&self) -> Range<u64> {
        self.range.clone().unwrap_or(0..self.wgpu.size())
    }
}

impl Object {
    pub fn viewport(&self) -> Option<[u32; 4]> {
        if let Object::Texture(texture) = self { texture.viewport } else { None }
    }

    pub fn is_range(&self) -> bool {
        matches!(self, Object::Buffer(buffer) if buffer.range.is_some())
    }

    pub fn address(&self) -> u64 {
        match self {
            Object::Buffer(buffer) => buffer.address(),
            Object::Texture(texture) => texture.address(),
        }
    }

    pub fn is_only_owner(&self) -> bool {
        match self {
            Object::Buffer(buffer) => buffer.is_only_owner(),
            Object::Texture(texture) => texture.is_only_owner(),
        }
    }

    pub fn whole(&self) -> Place {
        match self {
            Object::Buffer(buffer) => Place::Buffer(Slice::whole(buffer)),
            Object::Texture(texture) => Place::Texture(Texels::whole(texture)),
        }
    }
}

/// A part of a buffer or a texture on the device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Buffer(Slice),
    Texture(Texels),
}

impl Place {
    /// The address of its object.
    pub fn address(&self) -> u64 {
        match self {
            Place::Buffer(slice) => slice.buffer.address(),
            Place::Texture(texels) => texels.texture.address(),
        }
    }

    /// Narrows a part of a texture to a box, if there is one.
    pub fn within(mut self, window: Option<Window>) -> Place {
        if let Place::Texture(texels) = &mut self {
            texels.window = window.map(Box::new);
        }
        self
    }

    /// Tells it from any other place, for as long as its object lives.
    pub fn key(&self) -> [u64; 3] {
        match self {
            Place::Buffer(slice) => [slice.buffer.address(), slice.offset, slice.bytes],
            Place::Texture(it) => texels_key(it.texture.address(), &it.mips, &it.layers, it.cast),
        }
    }

    /// What raw commands need of its object, if wgpu owns that.
    pub(super) fn host(&self) -> Option<&HostState> {
        match self {
            Place::Buffer(slice) => slice.buffer.host.as_deref(),
            Place::Texture(texels) => texels.texture.host.as_deref(),
        }
    }
}

/// The [`Place::key`] of some texels of the texture at an address.
pub(crate) fn texels_key(
    address: u64,
    mips: &Range<u32>,
    layers: &Range<u32>,
    cast: Cast,
) -> [u64; 3] {
    let pair = |range: &Range<u32>| u64::from(range.start) << 32 | u64::from(range.end);
    let cast = (cast.wgpu_aspect() as u64) << 2
        | u64::from(cast.is_bits) << 1
        | u64::from(cast.srgb.is_some());
    // A texture has at most 32 mip levels.
    [address, pair(mips) | cast << 16, pair(layers)]
}

/// A range of bytes in a buffer on the device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Slice {
    pub buffer: Shared<GpuBuffer>,
    pub offset: u64,
    /// May end within a word, where a resource does. The rest of that word is padding.
    pub bytes: u64,
}

impl Slice {
    pub fn new(buffer: &Shared<GpuBuffer>, offset: u64, bytes: u64) -> Self {
        Slice { buffer: buffer.clone(), offset, bytes }
    }

    pub fn whole(buffer: &Shared<GpuBuffer>) -> Self {
        let Range { start, end } = buffer.bytes();
        Slice::new(buffer, start, end - start)
    }

    pub fn wgpu(&self) -> wgpu::BufferSlice<'_> {
        self.buffer.wgpu.slice(self.offset..self.offset + self.padded_bytes())
    }

    pub fn device_address(&self) -> u64 {
        self.buffer.device_address().expect("addresses were checked for") + self.offset
    }

    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(4)
    }
}

/// Some mip levels and layers of a texture on the device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Texels {
    pub texture: Shared<GpuTexture>,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
    pub cast: Cast,
    /// Narrows it to a box of its first mip level. Only for transfers.
    pub window: Option<Box<Window>>,
}

impl Texels {
    pub fn new(texture: &Shared<GpuTexture>, mips: Range<u32>, layers: Range<u32>) -> Self {
        Texels { texture: texture.clone(), mips, layers, cast: Cast::default(), window: None }
    }

    pub fn whole(texture: &Shared<GpuTexture>) -> Self {
        Texels::new(texture, 0..texture.shape.mips, 0..texture.shape.layers())
    }

    /// A view for a shader that wants this dimension, or else one to draw into.
    pub fn view(&self, dimension: Option<wgpu::TextureViewDimension>) -> wgpu::TextureView {
        self.texture.wgpu.create_view(&self.view_descriptor(dimension))
    }

    /// The width and the height of its first mip level.
    pub fn size(&self) -> [u32; 2] {
        let size = self.texture.shape.extent(self.mips.start, 1);
        [size.width, size.height]
    }

    /// The format that it is seen to have.
    pub fn format(&self) -> wgpu::TextureFormat {
        self.cast.apply(self.texture.shape).format
    }

    pub fn view_descriptor(
        &self,
        dimension: Option<wgpu::TextureViewDimension>,
    ) -> wgpu::TextureViewDescriptor<'static> {
        let shape = &self.texture.shape;
        let is_flat = shape.dimension == wgpu::TextureDimension::D2 && self.layers.len() == 1;
        wgpu::TextureViewDescriptor {
            dimension: dimension.or(is_flat.then_some(wgpu::TextureViewDimension::D2)),
            aspect: self.cast.wgpu_aspect(),
            format: self.cast.has_other_format().then(|| self.format()),
            // No sRGB format can be stored to, and only a texture's own format is sure to be.
            usage: self.cast.has_other_format().then(|| match self.cast.is_bits {
                true => Usages::TEXTURE_BINDING | Usages::STORAGE_BINDING,
                false => {
                    self.texture.wgpu.usage() - Usages::STORAGE_BINDING - Usages::STORAGE_ATOMIC
                }
            }),
            base_mip_level: self.mips.start,
            mip_level_count: Some(self.mips.len() as u32),
            base_array_layer: self.layers.start,
            array_layer_count: Some(self.layers.len() as u32),
            ..Default::default()
        }
    }
}

/// The state that wgpu believes a texture to be in while raw commands have it. For colour that
/// means the general layout. For depth, wgpu has no such state, so it is the one for reading.
pub(crate) fn resting_state(format: wgpu::TextureFormat) -> wgpu::TextureUses {
    if format.is_depth_stencil_format() {
        wgpu::TextureUses::RESOURCE
    } else {
        wgpu::TextureUses::STORAGE_READ_WRITE
    }
}
