//! Mirror images and quarter turns.

use super::each_texel::each_texel;
use super::sizes::{sources_cover, transposed_source_covers};
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::{component::Component, entity::MapEntities};
use heddle::{Params, View};

/// Mirrors a picture.
///
/// ```
/// # use heddle_passes::Flip;
/// # let [camera, mirror] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = Flip::horizontal(camera, mirror);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Flip(#[entities] Orientation);

/// Turns a picture's rows into columns, by a quarter turn or by mirroring it in a diagonal.
///
/// ```
/// # use heddle_passes::Transpose;
/// # let [landscape, portrait] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = Transpose::clockwise(landscape, portrait);
/// ```
///
/// The destination's width should be the source's height, and its height the source's width.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Transpose(#[entities] Orientation);

/// What a flip and a transposition have in common.
#[derive(Clone, Copy, Debug, PartialEq, MapEntities)]
struct Orientation {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    /// Which of the source's axes are read backwards.
    reverses: [bool; 2],
}

impl Flip {
    /// Exchanges left and right.
    pub fn horizontal(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Flip(Orientation::new(src, dst, [true, false]))
    }

    /// Exchanges top and bottom.
    pub fn vertical(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Flip(Orientation::new(src, dst, [false, true]))
    }

    /// Exchanges left and right, and also top and bottom. This is a half turn.
    pub fn both(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Flip(Orientation::new(src, dst, [true, true]))
    }
}

impl Transpose {
    /// Mirrors in the diagonal through the top left corner.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Transpose(Orientation::new(src, dst, [false, false]))
    }

    /// Mirrors in the diagonal through the top right corner.
    pub fn antidiagonal(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Transpose(Orientation::new(src, dst, [true, true]))
    }

    /// Makes a quarter turn, which takes the top edge to the right.
    pub fn clockwise(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Transpose(Orientation::new(src, dst, [false, true]))
    }

    /// Makes a quarter turn, which takes the top edge to the left.
    pub fn counterclockwise(src: impl Into<View>, dst: impl Into<View>) -> Self {
        Transpose(Orientation::new(src, dst, [true, false]))
    }
}

impl Recipe for Flip {
    fn describe(&self, members: &mut Members) {
        self.0.describe(members, false);
    }
}

impl Recipe for Transpose {
    fn describe(&self, members: &mut Members) {
        self.0.describe(members, true);
    }
}

impl Orientation {
    fn new(src: impl Into<View>, dst: impl Into<View>, reverses: [bool; 2]) -> Self {
        Orientation { src: src.into(), dst: dst.into(), reverses }
    }

    fn describe(&self, members: &mut Members, transposes: bool) {
        let shader = each_texel_shader!("orient", "load");
        let orient = each_texel(members, shader, self.dst).bind("src", self.src).reads_once("src");
        let check = if transposes { transposed_source_covers } else { sources_cover };
        let orient = orient.adapt([self.dst, self.src], check);
        let params = Params::new().with("reverses", self.reverses).with("transposes", transposes);
        members.pass("orient", (orient, params));
    }
}
