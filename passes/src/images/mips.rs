//! Chains of ever smaller levels.

use super::alpha::{Weighting, premultiplied_method};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::{component::Component, entity::Entity};
use heddle::{Dispatch, Sampler, Texture, View, wgpu::TextureFormat::R32Float};

/// The levels of a texture of 65,536 texels a side.
const MOST_LEVELS: u32 = 17;

/// As in mips.wgsl: the tile of a dispatch's first level, where that is large and where it is small.
const LARGE_TILE: [u32; 2] = [32, 16];
const SMALL_TILE: [u32; 2] = [8, 8];

/// The flag and the binding of each level of a dispatch. Every device can bind four storage textures.
const LEVELS: [(&str, &str); 4] =
    [("ONE", "dst"), ("TWO", "dst_1"), ("THREE", "dst_2"), ("FOUR", "dst_3")];

/// Fills all of a texture's mip levels from its first level, in every layer or cube face.
///
/// ```
/// # use heddle_passes::MipChain;
/// # let [albedo, sky] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = (MipChain::new(albedo), heddle::Once);
/// let one_face = MipChain::new(heddle::View::of(sky).layer(3));
/// ```
///
/// Each texel is the mean of the area under it in the level before. Along a side of odd length,
/// that is a weighted mean of three texels, so the picture neither shifts nor loses its last row.
/// An sRGB texture is averaged in linear light.
///
/// If the pass is [`premultiplied`](Self::premultiplied), the device has `FLOAT32_FILTERABLE` and
/// the first level's sides are even, a sampler averages that level. This is faster but less
/// precise: on a picture thousands of texels wide, the sampler's weights can be off by 1/256.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct MipChain {
    #[entities]
    texture: View,
    is_premultiplied: bool,
}

/// Builds a depth pyramid for occlusion culling or ray marching. In every mip level, each texel
/// gets the least or the greatest depth under it.
///
/// ```
/// # use heddle_passes::DepthPyramid;
/// # let mut world = heddle::bevy_ecs::world::World::new();
/// # let depth = world.spawn(()).id();
/// let pyramid = world.spawn(DepthPyramid::texture_for(depth).transient()).id();
/// let farthest = DepthPyramid::max(depth, pyramid);
/// ```
///
/// A texel includes every texel that its area touches, so the bound holds at any size. The
/// pyramid's first level is made from the depth texture. It may have any size, but half the depth
/// texture's size is fastest.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct DepthPyramid {
    #[entities]
    depth: View,
    #[entities]
    pyramid: View,
    reduction: Reduction,
}

/// How texels are combined into one of the next level.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reduction {
    Mean,
    MeanByAlpha,
    Min,
    Max,
}

impl Reduction {
    /// As in mips_reduce.wgsl.
    fn code(self) -> u32 {
        match self {
            Reduction::Mean | Reduction::MeanByAlpha => 0,
            Reduction::Min => 1,
            Reduction::Max => 2,
        }
    }
}

impl MipChain {
    /// Fills this texture, or this view of some of its levels and layers.
    pub fn new(texture: impl Into<View>) -> Self {
        MipChain { texture: texture.into(), is_premultiplied: false }
    }

    premultiplied_method!();
}

impl DepthPyramid {
    /// Keeps the least depth: the nearest, or with reversed depth the farthest.
    pub fn min(depth: impl Into<View>, pyramid: impl Into<View>) -> Self {
        DepthPyramid { depth: depth.into(), pyramid: pyramid.into(), reduction: Reduction::Min }
    }

    /// Keeps the greatest depth.
    pub fn max(depth: impl Into<View>, pyramid: impl Into<View>) -> Self {
        DepthPyramid { reduction: Reduction::Max, ..DepthPyramid::min(depth, pyramid) }
    }

    /// The usual pyramid for a depth picture: `R32Float`, half its size, with all mip levels.
    pub fn texture_for(depth: Entity) -> Texture {
        Texture::relative(R32Float, depth, 0.5).mips(Texture::ALL_MIPS)
    }
}

impl Recipe for MipChain {
    fn describe(&self, members: &mut Members) {
        let levels = members.own("levels", self.texture);
        let mean = if self.is_premultiplied { Reduction::Mean } else { Reduction::MeanByAlpha };
        reduce(members, View::of(levels).mip(0), levels, 1, mean);
    }
}

impl Recipe for DepthPyramid {
    fn describe(&self, members: &mut Members) {
        let levels = members.own("levels", self.pyramid);
        reduce(members, self.depth, levels, 0, self.reduction);
    }
}

/// Makes the levels from `start` on, four in a dispatch, since a barrier takes longer than a small level
/// does. There is a dispatch for each level that could be the last, and those run that suit the texture.
///
/// The last dispatch makes some levels again rather than fewer than four, so that a resize needs no
/// other pipeline.
fn reduce(members: &mut Members, source: View, levels: Entity, start: u32, reduction: Reduction) {
    let bilinear = members.own("sampler", Sampler::linear());
    let alpha = Weighting::new(reduction != Reduction::MeanByAlpha);
    let level = |index| View::of(levels).mip(index);
    let plain = shader!("mips", "mips_reduce", "halving", "alpha")
        .define("PLAIN_MEAN", reduction == Reduction::Mean);
    let with_flags = |count: usize, is_large: bool| {
        let flags = LEVELS[..count].iter().map(|(flag, _)| *flag);
        flags
            .fold(plain.clone().define("LARGE", is_large), |shader, flag| shader.define(flag, true))
    };
    let small = members.own("shader of later levels", with_flags(LEVELS.len(), false));
    for last in start..MOST_LEVELS {
        let first = start.max(last.saturating_sub(3));
        let name = format!("levels {first} to {last}");
        let (shader, src, tile) = match first == start {
            true => {
                let shader = with_flags((first..=last).count(), true);
                (members.own(&format!("shader of {name}"), shader), source, LARGE_TILE)
            }
            false => (small, level(first - 1), SMALL_TILE),
        };
        let most = if (last - start) % 4 == 3 { u32::MAX } else { last + 1 };
        let dispatch = alpha
            .apply(Dispatch::new(shader))
            .constant("reduction", reduction.code())
            .bind("src", src)
            .bind("bilinear", bilinear)
            .group_per_tile("dst", tile)
            .for_each_layer("dst")
            .if_mips(levels, last + 1..=most);
        let write = |it: Dispatch, (index, (_, binding))| it.overwrite(binding, level(index));
        members.pass(&name, (first..=last).zip(LEVELS).fold(dispatch, write));
    }
}
