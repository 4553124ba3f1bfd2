//! Compositing by alpha.

use super::each_texel::{bind_aligned, each_texel};
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Lays one picture over another according to its alpha, with Porter and Duff's "over" operator.
///
/// ```
/// # use heddle_passes::Overlay;
/// # let [logo, video, branded] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Overlay::new(logo, video, branded).at(16, -4).opacity(0.8);
/// ```
///
/// `top` may have any size. If it is empty, the result is `bottom`. To pad a picture, lay it over
/// a `bottom` that is one transparent texel.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Overlay {
    #[entities]
    top: View,
    #[entities]
    bottom: View,
    #[entities]
    dst: View,
    position: [i32; 2],
    opacity: f32,
    is_premultiplied: bool,
}

impl Overlay {
    /// Writes `bottom`, with `top` over its top left corner, to `dst`.
    pub fn new(top: impl Into<View>, bottom: impl Into<View>, dst: impl Into<View>) -> Self {
        let (top, bottom, dst) = (top.into(), bottom.into(), dst.into());
        Overlay { top, bottom, dst, position: [0; 2], opacity: 1.0, is_premultiplied: false }
    }

    /// Places the top left corner of `top` at this texel of `bottom`. Any part that falls outside
    /// is cut off.
    pub fn at(self, x: i32, y: i32) -> Self {
        Overlay { position: [x, y], ..self }
    }

    /// Multiplies the top picture's alpha by this factor, from 0 to 1. The default is 1.
    pub fn opacity(self, opacity: f32) -> Self {
        Overlay { opacity, ..self }
    }

    /// Says whether the colours of all three pictures are multiplied by their alpha. By default
    /// they are not.
    pub fn premultiplied(self, is_premultiplied: bool) -> Self {
        Overlay { is_premultiplied, ..self }
    }
}

impl Recipe for Overlay {
    fn describe(&self, members: &mut Members) {
        require_within(members, "opacity", self.opacity, 0.0..=1.0);
        let shader = each_texel_shader!("overlay", "load");
        let overlay = bind_aligned(
            each_texel(members, shader, self.dst),
            self.dst,
            [("bottom", self.bottom)],
        );
        let overlay = overlay.adapt([self.dst, self.bottom], sources_cover);
        let params = Params::new()
            .with("position", self.position)
            .with("opacity", self.opacity)
            .with("is_premultiplied", self.is_premultiplied);
        let lay = overlay.clone().bind("top", self.top).if_mips(self.top, 1..=u32::MAX);
        members.pass("overlay", (lay, params.clone()));
        // An empty picture can't be bound, and the bottom one must still show.
        let copy = overlay.bind("top", self.bottom).if_mips(self.top, 0..=0);
        members.pass("copy", (copy, params.with("position", [i32::MAX; 2])));
    }
}
