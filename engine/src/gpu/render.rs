//! What describes a render pass and its draws. `T` is however the stage at hand names a buffer or a texture.

use smallvec::SmallVec;
use std::ops::Range;

/// The textures that a render pass draws into.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Targets<T> {
    pub colors: Vec<Attachment<T>>,
    /// It has depth, stencil or both.
    pub depth: Option<Attachment<T>>,
}

/// One target, with what happens to it at the start and the end of the pass.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Attachment<T> {
    pub target: T,
    /// The bits of four `f64`. A depth is the first. A format with only stencil has some if that is cleared.
    pub clear: Option<[u64; 4]>,
    pub stencil: Stencil,
    pub stored: Stored,
    pub resolve: Option<T>,
}

/// What a target's stencil values start as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stencil {
    Absent,
    Loaded,
    Cleared(u32),
}

/// What becomes of a target's contents.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stored {
    Kept,
    /// No later pass uses them.
    Discarded,
    /// The pass only tests against them, so its draws may sample them.
    ReadOnly,
}

/// Where a draw's vertices come from, and where its fragments go.
#[derive(Clone)]
pub(crate) struct Geometry<T> {
    pub vertices: SmallVec<[T; 1]>,
    pub indices: Option<(T, wgpu::IndexFormat)>,
    pub counts: Counts<T>,
    pub state: DynamicState,
    /// What gets the result of its occlusion query.
    pub query: Option<T>,
}

/// The raster state that is set between draws, and is no part of a pipeline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct DynamicState {
    /// Each rectangle is a corner, then a size.
    pub viewport: [u32; 4],
    pub scissor: [u32; 4],
    pub depth_range: [f32; 2],
    /// There is none unless the pipeline uses one.
    pub stencil_reference: Option<u32>,
    pub blend_constant: [f32; 4],
}

/// How many vertices and instances a draw has.
#[derive(Clone)]
pub(crate) enum Counts<T> {
    Direct {
        range: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    },
    /// If it `is_counted`, the last word of `arguments` says how many of the draws to make.
    Indirect {
        arguments: T,
        draws: u32,
        is_counted: bool,
    },
    /// The workgroups of a task or mesh shader.
    Meshes([u32; 3]),
    IndirectMeshes(T),
}

impl<T> Attachment<T> {
    /// One with no stencil and no resolve, which is kept.
    pub fn new(target: T, clear: Option<[u64; 4]>) -> Self {
        Attachment { target, clear, stencil: Stencil::Absent, stored: Stored::Kept, resolve: None }
    }

    /// Whether nothing that it held shows through.
    pub fn is_cleared(&self) -> bool {
        self.clear.is_some() && self.stencil != Stencil::Loaded
    }

    /// Clears to zero whatever it would have loaded.
    pub fn clear_the_rest(&mut self) {
        self.clear.get_or_insert([0f64.to_bits(); 4]);
        if self.stencil == Stencil::Loaded {
            self.stencil = Stencil::Cleared(0);
        }
    }

    /// Loads whatever it would have cleared.
    pub fn load(&mut self) {
        self.clear = None;
        if self.stencil != Stencil::Absent {
            self.stencil = Stencil::Loaded;
        }
    }
}

impl<T> Targets<T> {
    pub fn attachments(&self) -> impl Iterator<Item = &Attachment<T>> {
        self.colors.iter().chain(&self.depth)
    }

    pub fn attachments_mut(&mut self) -> impl Iterator<Item = &mut Attachment<T>> {
        self.colors.iter_mut().chain(&mut self.depth)
    }

    /// Each target, followed by what it is resolved into.
    pub fn textures(&self) -> impl Iterator<Item = &T> {
        self.attachments().flat_map(|it| [&it.target].into_iter().chain(&it.resolve))
    }

    pub fn map<U>(&self, mut map: impl FnMut(&T) -> U) -> Targets<U> {
        let mut attachment =
            |&Attachment { ref target, clear, stencil, stored, ref resolve }: &_| {
                let (target, resolve) = (map(target), resolve.as_ref().map(&mut map));
                Attachment { target, clear, stencil, stored, resolve }
            };
        let colors = self.colors.iter().map(&mut attachment).collect();
        Targets { colors, depth: self.depth.as_ref().map(attachment) }
    }
}

impl<T> Geometry<T> {
    pub fn map<U>(&self, map: impl Fn(&T) -> U) -> Geometry<U> {
        Geometry {
            vertices: self.vertices.iter().map(&map).collect(),
            indices: self.indices.as_ref().map(|(indices, format)| (map(indices), *format)),
            counts: match self.counts {
                Counts::Direct { ref range, base_vertex, ref instances } => Counts::Direct {
                    range: range.clone(),
                    base_vertex,
                    instances: instances.clone(),
                },
                Counts::Indirect { ref arguments, draws, is_counted } => {
                    Counts::Indirect { arguments: map(arguments), draws, is_counted }
                }
                Counts::Meshes(groups) => Counts::Meshes(groups),
                Counts::IndirectMeshes(ref counts) => Counts::IndirectMeshes(map(counts)),
            },
            state: self.state,
            query: self.query.as_ref().map(map),
        }
    }
}

impl DynamicState {
    /// The default state for drawing into a rectangle.
    pub fn covering(viewport: [u32; 4]) -> Self {
        let (stencil_reference, blend_constant) = Default::default();
        DynamicState {
            viewport,
            scissor: viewport,
            depth_range: [0.0, 1.0],
            stencil_reference,
            blend_constant,
        }
    }
}

/// What, besides the shaders, decides a draw's pipeline.
#[derive(Clone, PartialEq, Hash)]
pub(crate) struct RenderState {
    pub buffers: Vec<VertexLayout>,
    pub primitive: wgpu::PrimitiveState,
    pub colors: Vec<wgpu::ColorTargetState>,
    pub depth: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
    /// How many layers it draws at once.
    pub views: u32,
    /// These two are as in [`Variant`](crate::gpu::Variant).
    pub lane: heddle_graph::Lane,
    pub unfiltered: u64,
    pub is_gated: bool,
    pub tables: Vec<crate::capabilities::TableLayout>,
}

/// How the attributes lie in one buffer of vertices.
#[derive(Clone, PartialEq, Hash)]
pub(crate) struct VertexLayout {
    pub stride: u64,
    pub step: wgpu::VertexStepMode,
    pub attributes: Vec<wgpu::VertexAttribute>,
}

/// A bit for each view, if there are several.
pub(super) fn view_mask(views: u32) -> Option<std::num::NonZeroU32> {
    std::num::NonZeroU32::new(u32::MAX >> (32 - views)).filter(|_| views > 1)
}

/// The bits of a clear value's four channels, as the kind of number that a format holds.
pub(crate) fn clear_words(format: wgpu::TextureFormat, clear: [u64; 4]) -> [u32; 4] {
    clear.map(f64::from_bits).map(|value| match format.sample_type(None, None) {
        Some(wgpu::TextureSampleType::Uint) => value as u32,
        Some(wgpu::TextureSampleType::Sint) => value as i32 as u32,
        _ => (value as f32).to_bits(),
    })
}
