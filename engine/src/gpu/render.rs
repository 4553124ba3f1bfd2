//! The parts of a render pass. `T` is however the stage at hand names a buffer or a texture.

use super::{Descriptors, Slice, TexelsView};
use crate::util::Shared;
use smallvec::SmallVec;
use std::{ops::Range, sync::Arc};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Targets<T> {
    pub colors: Vec<Attachment<T>>,
    pub depth: Option<Attachment<T>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Attachment<T> {
    pub target: T,
    /// The bits of four `f64`. A depth is the first.
    pub clear: Option<[u64; 4]>,
    pub resolve: Option<T>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Geometry<T> {
    pub vertices: SmallVec<[T; 1]>,
    pub indices: Option<(T, wgpu::IndexFormat)>,
    pub counts: Counts<T>,
    /// Its corner, then its size.
    pub viewport: [u32; 4],
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Counts<T> {
    Direct { range: Range<u32>, instances: Range<u32> },
    Indirect { arguments: T, draws: u32 },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RenderCommand {
    pub targets: Targets<Shared<TexelsView>>,
    pub draws: Arc<[DrawCommand]>,
    pub label: Option<Box<str>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct DrawCommand {
    pub descriptors: Shared<Descriptors>,
    pub immediates: Box<[u32]>,
    pub geometry: Geometry<Slice>,
    pub label: Option<Box<str>>,
}

impl<T> Targets<T> {
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment<T>> {
        self.colors.iter().chain(&self.depth)
    }

    pub fn attachments_mut(&mut self) -> impl Iterator<Item = &mut Attachment<T>> {
        self.colors.iter_mut().chain(&mut self.depth)
    }

    pub fn try_map<U, E>(&self, mut map: impl FnMut(&T) -> Result<U, E>) -> Result<Targets<U>, E> {
        let mut attachment = |it: &Attachment<T>| {
            let resolve = it.resolve.as_ref().map(&mut map).transpose()?;
            Ok(Attachment { target: map(&it.target)?, clear: it.clear, resolve })
        };
        Ok(Targets {
            colors: self.colors.iter().map(&mut attachment).collect::<Result<_, E>>()?,
            depth: self.depth.as_ref().map(attachment).transpose()?,
        })
    }
}

impl<T> Geometry<T> {
    pub fn map<U>(&self, map: impl Fn(&T) -> U) -> Geometry<U> {
        Geometry {
            vertices: self.vertices.iter().map(&map).collect(),
            indices: self.indices.as_ref().map(|(indices, format)| (map(indices), *format)),
            counts: match &self.counts {
                Counts::Direct { range, instances } => {
                    Counts::Direct { range: range.clone(), instances: instances.clone() }
                }
                Counts::Indirect { arguments, draws } => {
                    Counts::Indirect { arguments: map(arguments), draws: *draws }
                }
            },
            viewport: self.viewport,
        }
    }
}

/// What, besides the shaders, decides a draw's pipeline.
#[derive(Clone, PartialEq, Hash)]
pub(crate) struct RenderState {
    pub buffers: Vec<VertexLayout>,
    pub primitive: wgpu::PrimitiveState,
    pub colors: Vec<Option<wgpu::ColorTargetState>>,
    pub depth: Option<wgpu::DepthStencilState>,
    pub samples: u32,
    /// As in [`Variant`](crate::gpu::Variant).
    pub unfiltered: u64,
}

/// How the attributes lie in one buffer of vertices.
#[derive(Clone, PartialEq, Hash)]
pub(crate) struct VertexLayout {
    pub stride: u64,
    pub step: wgpu::VertexStepMode,
    pub attributes: Vec<wgpu::VertexAttribute>,
}
