use super::TextureShape;
use bevy_ecs::{component::Component, entity::Entity};
use std::ops::{Bound, Range, RangeBounds};

/// Part of a buffer or texture. An `Entity` converts to a view of the whole resource.
///
/// You can pass a view straight to a pass, or spawn it as an entity and bind that entity. If you
/// then insert a new `View` on the entity, every pass that binds it uses the new one.
///
/// A texture view has no dimension of its own. It gets the one that the shader declares.
///
/// ```
/// # use heddle::{View, Entity};
/// # let [particles, pyramid, colour] = [Entity::PLACEHOLDER; 3];
/// let second_half = View::of(particles).bytes(4096..);
/// let quarter_size = View::of(pyramid).mip(2);
/// let last_frame = View::of(colour).previous();
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct View {
    pub(crate) entity: Entity,
    pub(crate) part: Part,
    pub(crate) previous: bool,
    pub(crate) cast: Cast,
}

/// How a view sees a texture's texels, where that is not as its format has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cast {
    pub aspect: Option<Aspect>,
    pub srgb: Option<bool>,
    /// Whether it sees their plain bits. Only Heddle's kernels do, and only of a texture that was made for it.
    pub is_bits: bool,
}

/// One half of a format that has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Aspect {
    Depth,
    Stencil,
}

impl Cast {
    pub fn wgpu_aspect(self) -> wgpu::TextureAspect {
        match self.aspect {
            None => wgpu::TextureAspect::All,
            Some(Aspect::Depth) => wgpu::TextureAspect::DepthOnly,
            Some(Aspect::Stencil) => wgpu::TextureAspect::StencilOnly,
        }
    }

    pub fn has_other_format(self) -> bool {
        self.srgb.is_some() || self.is_bits
    }

    /// The shape that a texture has to such a view. What its format can't do is left undone.
    pub fn apply(self, shape: TextureShape) -> TextureShape {
        let format = match self.srgb {
            _ if self.is_bits => shape.bit_format(),
            None => shape.format,
            Some(true) => shape.format.add_srgb_suffix(),
            Some(false) => shape.format.remove_srgb_suffix(),
        };
        TextureShape {
            format: format.aspect_specific_format(self.wgpu_aspect()).unwrap_or(format),
            ..shape
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Whole,
    Bytes(Span<u64>),
    Texels { mips: Span<u32>, layers: Span<u32> },
}

/// A range that may run to an end not yet known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span<T> {
    start: T,
    end: Option<T>,
}

macro_rules! spans {
    ($($integer:ty),*) => {$(
        impl Span<$integer> {
            pub fn new(range: impl RangeBounds<$integer>) -> Self {
                let start = match range.start_bound() {
                    Bound::Included(&start) => start,
                    Bound::Excluded(&start) => start.saturating_add(1),
                    Bound::Unbounded => 0,
                };
                let end = match range.end_bound() {
                    Bound::Included(&end) => Some(end.saturating_add(1)),
                    Bound::Excluded(&end) => Some(end),
                    Bound::Unbounded => None,
                };
                Span { start, end }
            }
        }
    )*};
}
spans!(u32, u64);

impl<T: Copy + Into<u64>> Span<T> {
    /// The span counted from the start of `outer`, or the range asked for if it doesn't fit.
    pub fn within(self, outer: Range<u64>) -> Result<Range<u64>, Range<u64>> {
        let len = outer.end - outer.start;
        let (start, end) = (self.start.into(), self.end.map_or(len, Into::into));
        if start > end || end > len {
            return Err(start..end);
        }
        Ok(outer.start + start..outer.start + end)
    }
}

impl View {
    /// All of a buffer, a texture, an import or another view.
    pub fn of(entity: Entity) -> Self {
        View { entity, part: Part::Whole, previous: false, cast: Cast::default() }
    }

    /// A range of a buffer's bytes, which must be cut at multiples of 4. A range that is bound to
    /// a shader must start at a multiple of the device's binding alignment. 256 works on every
    /// device.
    pub fn bytes(self, range: impl RangeBounds<u64>) -> Self {
        View { part: Part::Bytes(Span::<u64>::new(range)), ..self }
    }

    /// One mip level of a texture.
    pub fn mip(self, level: u32) -> Self {
        self.mips(level..=level)
    }

    /// A range of a texture's mip levels.
    pub fn mips(self, range: impl RangeBounds<u32>) -> Self {
        View {
            part: Part::Texels { mips: Span::<u32>::new(range), layers: self.texels().1 },
            ..self
        }
    }

    /// One layer of a texture.
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..=layer)
    }

    /// A range of a texture's layers.
    pub fn layers(self, range: impl RangeBounds<u32>) -> Self {
        View {
            part: Part::Texels { mips: self.texels().0, layers: Span::<u32>::new(range) },
            ..self
        }
    }

    /// The depth values of a texture that has both depth and stencil. You don't need this to bind
    /// the texture: a shader variable with depth or float texels gets the depth automatically.
    pub fn depth(self) -> Self {
        View { cast: Cast { aspect: Some(Aspect::Depth), ..self.cast }, ..self }
    }

    /// The stencil values of a texture that has both depth and stencil, as bytes. You don't need
    /// this to bind the texture: a shader variable with `u32` texels gets the stencil
    /// automatically.
    pub fn stencil(self) -> Self {
        View { cast: Cast { aspect: Some(Aspect::Stencil), ..self.cast }, ..self }
    }

    /// The same bytes, in the sRGB or the non-sRGB form of the texture's format. wgpu allows no
    /// other change of format. An import must have been created with the other form among its
    /// `view_formats`.
    pub fn srgb(self, is_srgb: bool) -> Self {
        View { cast: Cast { srgb: Some(is_srgb), ..self.cast }, ..self }
    }

    /// What a history resource held when the last frame that wrote it ended.
    pub fn previous(self) -> Self {
        View { previous: true, ..self }
    }

    /// A box of texels in the view's first mip level. The third axis is the depth of a 3D texture,
    /// or else counts the view's layers.
    ///
    /// You can use a box in a [`CopyPass`](crate::CopyPass), or with
    /// [`Renderer::write`](crate::Renderer::write) and [`Renderer::read`](crate::Renderer::read).
    /// You can't bind it to a shader.
    pub fn boxed(self, origin: [u32; 3], size: [u32; 3]) -> Portion {
        Portion { view: self, window: Some(Window { origin, size }) }
    }

    fn texels(self) -> (Span<u32>, Span<u32>) {
        match self.part {
            Part::Texels { mips, layers } => (mips, layers),
            _ => Default::default(),
        }
    }
}

impl From<Entity> for View {
    fn from(entity: Entity) -> Self {
        View::of(entity)
    }
}

/// The part of a resource that a copy, a write or a read applies to. An entity and a [`View`] both
/// convert to one, and [`View::boxed`] makes one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Portion {
    pub(crate) view: View,
    pub(crate) window: Option<Window>,
}

impl<T: Into<View>> From<T> for Portion {
    fn from(view: T) -> Self {
        Portion { view: view.into(), window: None }
    }
}

/// A box of texels. The last axis is a 3D texture's depth, or else counts layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Window {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}
