//! Blend modes.

use super::each_texel::{bind_aligned, each_texel};
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Combines two pictures texel by texel: `mix(bottom, mode(top, bottom), opacity)`.
///
/// Alpha is always blended as [`BlendMode::Normal`]. To composite by alpha, use
/// [`Overlay`](crate::Overlay).
///
/// ```
/// # use heddle_passes::{Blend, BlendMode};
/// # let [grime, wall, dirty_wall] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Blend::new(grime, wall, dirty_wall).mode(BlendMode::Multiply).opacity(0.5);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Blend {
    #[entities]
    top: View,
    #[entities]
    bottom: View,
    #[entities]
    dst: View,
    mode: BlendMode,
    opacity: f32,
}

/// How a [`Blend`] combines a channel `t` of the top picture with `b` of the bottom. Nothing is clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlendMode {
    /// `t`
    #[default]
    Normal = 0,
    /// `b + t`
    Add = 1,
    /// `b - t`
    Subtract = 2,
    /// `b * t`
    Multiply = 3,
    /// `1 - (1 - b) * (1 - t)`
    Screen = 4,
    /// `2 * b * t` where `b < 0.5`, and `1 - 2 * (1 - b) * (1 - t)` elsewhere.
    Overlay = 5,
    /// `min(b, t)`
    Darken = 6,
    /// `max(b, t)`
    Lighten = 7,
    /// `abs(b - t)`
    Difference = 8,
}

impl Blend {
    /// Blends `top` into `bottom`, and writes `dst`.
    pub fn new(top: impl Into<View>, bottom: impl Into<View>, dst: impl Into<View>) -> Self {
        let (top, bottom, dst) = (top.into(), bottom.into(), dst.into());
        Blend { top, bottom, dst, mode: BlendMode::Normal, opacity: 1.0 }
    }

    /// Sets the mode.
    pub fn mode(self, mode: BlendMode) -> Self {
        Blend { mode, ..self }
    }

    /// From 0, which leaves the bottom picture as it is, to the default of 1.
    pub fn opacity(self, opacity: f32) -> Self {
        Blend { opacity, ..self }
    }
}

impl Recipe for Blend {
    fn describe(&self, members: &mut Members) {
        require_within(members, "opacity", self.opacity, 0.0..=1.0);
        let shader = each_texel_shader!("blend", "load");
        let blend = bind_aligned(
            each_texel(members, shader, self.dst),
            self.dst,
            [("top", self.top), ("bottom", self.bottom)],
        );
        let blend = blend.adapt([self.dst, self.top, self.bottom], sources_cover);
        let params = Params::new().with("opacity", self.opacity);
        members.pass("blend", (blend.constant("mode", self.mode as u32), params));
    }
}
