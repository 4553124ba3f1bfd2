//! Buffers, textures and samplers as both executors see them, and parts of them.

use super::Shared;
use crate::{components::TextureShape, vulkan};
use std::ops::Range;
use std::sync::{Arc, atomic::AtomicU64, atomic::Ordering};

// In these three, `raw` comes first so that it drops while `wgpu` still holds the device.

pub(crate) struct GpuBuffer {
    pub raw: Option<Arc<vulkan::Buffer>>,
    pub wgpu: wgpu::Buffer,
    pub(super) _footprint: Option<Footprint>,
}

pub(crate) struct GpuTexture {
    pub raw: Option<Arc<vulkan::Image>>,
    pub wgpu: wgpu::Texture,
    pub shape: TextureShape,
    pub(super) _footprint: Option<Footprint>,
}

pub(crate) struct GpuSampler {
    pub raw: Option<vulkan::Sampler>,
    pub wgpu: wgpu::Sampler,
    pub linear: bool,
}

impl GpuBuffer {
    pub fn imported(buffer: &wgpu::Buffer) -> Self {
        GpuBuffer { raw: None, wgpu: buffer.clone(), _footprint: None }
    }
}

impl GpuTexture {
    pub fn imported(texture: &wgpu::Texture) -> Self {
        let shape = TextureShape::of(texture);
        GpuTexture { raw: None, wgpu: texture.clone(), shape, _footprint: None }
    }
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

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Object {
    Buffer(Shared<GpuBuffer>),
    Texture(Shared<GpuTexture>),
}

impl Object {
    pub fn address(&self) -> u64 {
        match self {
            Object::Buffer(buffer) => buffer.address(),
            Object::Texture(texture) => texture.address(),
        }
    }

    pub fn whole(&self) -> Place {
        match self {
            Object::Buffer(buffer) => Place::Buffer(Slice::new(buffer, 0, buffer.wgpu.size())),
            Object::Texture(texture) => Place::Texture(Texels {
                texture: texture.clone(),
                mips: 0..texture.shape.mips,
                layers: 0..texture.shape.layers(),
            }),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Buffer(Slice),
    Texture(Texels),
}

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

    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(4)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Texels {
    pub texture: Shared<GpuTexture>,
    pub mips: Range<u32>,
    pub layers: Range<u32>,
}
