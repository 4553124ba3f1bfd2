use super::{Lifetime, Relative, Start, lifetime_methods};
use bevy_ecs::{component::Component, entity::Entity};
use std::{ops::Range, sync::Arc};
use wgpu::{Extent3d, TextureDimension, TextureFormat};

/// A GPU texture. It gets every usage that its format allows, so there are no flags to set.
///
/// By default a texture is *persistent*: it starts as zeros and keeps its contents between frames.
/// [`transient`](Self::transient), [`history`](Self::history) and [`exported`](Self::exported)
/// choose other lifetimes.
///
/// ```
/// # use heddle::{Texture, wgpu::TextureFormat};
/// let pyramid = Texture::new(TextureFormat::Rgba16Float, 640, 360).mips(5).transient();
/// let sky = Texture::new(TextureFormat::Rgba8Unorm, 256, 256).layers(6);
/// ```
///
/// # Data layout
///
/// Texels go to and from the CPU as tightly packed rows. All layers of the first mip level come
/// first, one after another, then all layers of the next level, and so on.
///
/// # Formats
///
/// A texture can have any wgpu format that the device supports, with these restrictions:
///
/// - **Compressed formats** (BC, ETC2 and ASTC) need their device feature, and a width and height
///   that are whole numbers of blocks. Their data is rows of blocks. A mip level that is smaller
///   than a block still takes a whole block.
/// - **Depth and stencil** are copied to or from a buffer or the CPU separately: select one with
///   [`View::depth`](crate::View::depth) or [`View::stencil`](crate::View::stencil). Stencil and
///   `Depth16Unorm` can be read and written. As in WebGPU, the depth of `Depth32Float` can only be
///   read, and the depth of `Depth24Plus` can be neither read nor written in this way.
/// - **Multisampled textures** can be drawn into, bound, cleared and resolved. They can be copied
///   only to a matching multisampled texture.
/// - **Formats with several planes**, such as `NV12`, are not supported. They come from video
///   decoders, which own their textures. Use one texture for each plane.
#[derive(Component, Clone, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities, on_discard = crate::components::hooks::superseded::<Self>)]
#[must_use]
pub struct Texture {
    pub(crate) shape: TextureShape,
    pub(crate) relative: Option<Box<Relative>>,
    pub(crate) lifetime: Lifetime,
    pub(crate) contents: Option<Arc<[u8]>>,
}

impl Texture {
    /// Pass this to [`mips`](Self::mips) to get every level down to one texel, whatever the
    /// texture's size. A view of a level beyond the last is empty, so passes that use it are
    /// skipped.
    pub const ALL_MIPS: u32 = u32::MAX;

    /// A 2D texture with one mip level.
    pub fn new(format: TextureFormat, width: u32, height: u32) -> Self {
        let size = Extent3d { width, height, depth_or_array_layers: 1 };
        let shape =
            TextureShape { format, size, dimension: TextureDimension::D2, mips: 1, samples: 1 };
        Texture { shape, relative: None, lifetime: Lifetime::Persistent, contents: None }
    }

    /// A 1D texture. It has one mip level and one layer, and can't be drawn into.
    pub fn new_1d(format: TextureFormat, width: u32) -> Self {
        let mut texture = Texture::new(format, width, 1);
        texture.shape.dimension = TextureDimension::D1;
        texture
    }

    /// A 2D texture whose size follows that of `base`, which is a texture, an import or a view
    /// entity.
    ///
    /// Its width and height are `scale` times those of `base`, rounded down unless you call
    /// [`round_up`](Self::round_up). Each is at least 1, unless `base` is empty. When the texture
    /// gets a new size that isn't empty, its contents are reset to zeros.
    pub fn relative(format: TextureFormat, base: Entity, scale: f64) -> Self {
        let relative = Relative::new(base, scale);
        Texture { relative: Some(Box::new(relative)), ..Texture::new(format, 0, 0) }
    }

    /// Like [`relative`](Self::relative), with the width of one texture and the height of another,
    /// as a separable filter needs between its two passes.
    pub fn spanning(format: TextureFormat, width_of: Entity, height_of: Entity) -> Self {
        let relative = Relative { height_base: Some(height_of), ..Relative::new(width_of, 1.0) };
        Texture { relative: Some(Box::new(relative)), ..Texture::new(format, 0, 0) }
    }

    /// Rounds a [relative](Self::relative) size up instead of down. Use it when each texel stands
    /// for a tile of a picture, so that the tiles cover the whole picture.
    ///
    /// ```
    /// # use heddle::{wgpu::TextureFormat::R32Uint, *};
    /// # let (mut world, screen) = (bevy_ecs::world::World::new(), Entity::PLACEHOLDER);
    /// // At 1920×1080, that is 120×68 tiles, and a buffer with a list for each.
    /// let tiles = world.spawn(Texture::relative(R32Uint, screen, 1.0 / 16.0).round_up()).id();
    /// let lights = Buffer::relative::<[u32; 64]>(tiles, 1.0);
    /// ```
    pub fn round_up(mut self) -> Self {
        self.relative.iter_mut().for_each(|relative| relative.rounds_up = true);
        self
    }

    /// Makes it an array. A shader can bind six square layers as a cube.
    pub fn layers(mut self, layers: u32) -> Self {
        self.shape.size.depth_or_array_layers = layers;
        self.shape.dimension = TextureDimension::D2;
        self
    }

    /// Makes it 3D.
    pub fn depth(mut self, depth: u32) -> Self {
        self.shape.size.depth_or_array_layers = depth;
        self.shape.dimension = TextureDimension::D3;
        self
    }

    /// Sets the number of mip levels.
    pub fn mips(mut self, mips: u32) -> Self {
        self.shape.mips = mips;
        self
    }

    /// Makes it multisampled. Every device has 4 samples for the usual formats.
    pub fn samples(mut self, samples: u32) -> Self {
        self.shape.samples = samples;
        self
    }

    lifetime_methods!();

    /// Its format.
    pub fn format(&self) -> TextureFormat {
        self.shape.format
    }

    /// The size of its first mip level. Sides that are relative are zero.
    pub fn size(&self) -> Extent3d {
        self.shape.size
    }
}

/// What makes two textures interchangeable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextureShape {
    pub format: TextureFormat,
    pub size: Extent3d,
    pub dimension: TextureDimension,
    pub mips: u32,
    pub samples: u32,
}

impl TextureShape {
    pub fn of(texture: &wgpu::Texture) -> Self {
        TextureShape {
            format: texture.format(),
            size: texture.size(),
            dimension: texture.dimension(),
            mips: texture.mip_level_count(),
            samples: texture.sample_count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.size.width == 0 || self.size.height == 0 || self.size.depth_or_array_layers == 0
    }

    pub fn is_compressed(&self) -> bool {
        self.format.is_compressed()
    }

    /// Whether copies can move any box of its texels to and from buffers.
    pub fn is_copyable(&self) -> bool {
        self.format.has_color_aspect() && !self.format.is_multi_planar_format() && self.samples == 1
    }

    /// Whether whole subresources can be copied from a buffer.
    pub fn is_writable(&self) -> bool {
        use TextureFormat::{Depth16Unorm, Stencil8};
        self.is_copyable() || self.samples == 1 && matches!(self.format, Depth16Unorm | Stencil8)
    }

    /// Whether whole subresources can be copied to a buffer.
    pub fn is_readable(&self) -> bool {
        self.is_writable() || self.samples == 1 && self.format == TextureFormat::Depth32Float
    }

    /// Adds help to a refusal to transfer it, if a part of it would do.
    pub fn suggest_an_aspect(&self, error: crate::Error) -> crate::Error {
        match self.format.is_combined_depth_stencil_format() && self.samples == 1 {
            true => error.help("name its `depth()` or its `stencil()` in a view"),
            false => error,
        }
    }

    /// The sRGB form of its format, or the plain form of that.
    pub fn other_form(&self) -> Option<TextureFormat> {
        [self.format.add_srgb_suffix(), self.format.remove_srgb_suffix()]
            .into_iter()
            .find(|&it| it != self.format)
    }

    /// Whether a view of this many of its layers can have this dimension.
    pub fn suits_view(&self, view: wgpu::TextureViewDimension, layers: usize) -> bool {
        use wgpu::TextureViewDimension::{Cube, CubeArray, D2Array};
        let can_be_cube = self.size.width == self.size.height && self.layers().is_multiple_of(6);
        self.dimension == view.compatible_texture_dimension()
            && match view {
                D2Array => true,
                Cube => can_be_cube && layers == 6,
                CubeArray => can_be_cube && layers.is_multiple_of(6),
                _ => layers == 1,
            }
    }

    /// Whether it is large enough for kernels to copy, and plain enough for them to see its bits.
    pub fn is_worth_bit_views(&self) -> bool {
        self.is_copyable()
            && !self.is_compressed()
            && self.dimension == TextureDimension::D2
            && self.size.width.saturating_mul(self.size.height) >= 1 << 16
    }

    /// The format of whole numbers that has texels of the same size.
    pub fn bit_format(&self) -> TextureFormat {
        use TextureFormat::*;
        [R8Uint, R16Uint, R32Uint, Rg32Uint, Rgba32Uint][self.block_bytes().ilog2() as usize]
    }

    pub fn layers(&self) -> u32 {
        if self.dimension == TextureDimension::D3 { 1 } else { self.size.depth_or_array_layers }
    }

    /// The size of a texel, or of a compressed block.
    pub fn block_bytes(&self) -> u32 {
        self.format.block_copy_size(None).unwrap_or(4)
    }

    /// The size of `layers` layers of one mip level.
    pub fn extent(&self, mip: u32, layers: u32) -> Extent3d {
        if self.is_empty() {
            return Extent3d { width: 0, height: 0, depth_or_array_layers: 0 };
        }
        let size = self.size.mip_level_size(mip, self.dimension);
        match self.dimension {
            TextureDimension::D3 => size,
            _ => Extent3d { depth_or_array_layers: layers, ..size },
        }
    }

    /// The size of these subresources as tightly packed texels.
    pub fn packed_bytes(&self, mips: Range<u32>, layers: u32) -> u64 {
        let level = |mip| {
            let Extent3d { width, height, depth_or_array_layers } = self.extent(mip, layers);
            let (across, down) = self.format.block_dimensions();
            let factors = [
                width.div_ceil(across),
                height.div_ceil(down),
                depth_or_array_layers,
                self.block_bytes(),
                self.samples,
            ];
            factors.into_iter().map(u64::from).fold(1, u64::saturating_mul)
        };
        mips.map(level).fold(0, u64::saturating_add)
    }

    pub fn bytes(&self) -> u64 {
        self.packed_bytes(0..self.mips, self.layers())
    }
}
