//! Blend modes.

use super::each_texel::{bind_aligned, each_texel};
use super::formats::greatest_code;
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

/// How a [`Blend`] combines a channel `t` of the top picture with `b` of the bottom.
///
/// Nothing is clamped, except that a quotient is at most 1, and is 1 if its divisor is 0. `m` is a half, or in a normalized
/// destination the code just above that, such as 128 of 255.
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
    /// `(b + t) / 2`
    Average = 9,
    /// `sqrt(b * t)`
    Geometric = 10,
    /// `2 * b * t / (b + t)`, or 0.
    Harmonic = 11,
    /// `(2 - cos(π * b) - cos(π * t)) / 4`
    Interpolate = 12,
    /// `b + t - m`
    GrainMerge = 13,
    /// `b - t + m`
    GrainExtract = 14,
    /// `4 * (b - m) * t / m + m`
    Multiply128 = 15,
    /// `b / t`
    Divide = 16,
    /// `t / (1 - b)`
    Dodge = 17,
    /// `1 - (1 - t) / b`
    Burn = 18,
    /// `b² / (1 - t)`
    Reflect = 19,
    /// `t² / (1 - b)`
    Glow = 20,
    /// `1 - (1 - b)² / t`
    Freeze = 21,
    /// `1 - (1 - t)² / b`
    Heat = 22,
    /// `Overlay`, with the pictures exchanged.
    HardLight = 23,
    /// `b² + 2 * t * b * (1 - b)`
    SoftLight = 24,
    /// `Burn` of `2 * b` where `b < 0.5`, and `Dodge` of `2 * (b - m)` elsewhere.
    VividLight = 25,
    /// `t + 2 * b - 1`
    LinearLight = 26,
    /// `min(b, 2 * t)` where `t < 0.5`, and `max(b, 2 * (t - m))` elsewhere.
    PinLight = 27,
    /// `2 * b * t` where `b <= 0.5`, and `t / (2 - 2 * b)` elsewhere.
    HardOverlay = 28,
    /// 1 where `b + t >= 1`, and 0 elsewhere.
    HardMix = 29,
    /// `b + t - 2 * b * t`
    Exclusion = 30,
    /// `1 - abs(1 - b - t)`
    Negation = 31,
    /// `abs(1 - b - t)`
    Extremity = 32,
    /// `1 - abs(b - t)`
    Phoenix = 33,
    /// `(b - t) / (1 - t)` where `b > t`, and `(t - b) / t` where `b < t`.
    SoftDifference = 34,
    /// `1 - b - t`
    Bleach = 35,
    /// `2 - b - t`
    Stain = 36,
    /// The bits that both codes have. Floats count as codes of 16 bits.
    And = 37,
    /// The bits that either has.
    Or = 38,
    /// The bits that just one has.
    Xor = 39,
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
        let blend = blend
            .adapt([self.dst, self.top, self.bottom], sources_cover)
            .adapt([self.dst], |pass, views| {
                Ok(pass.constant("greatest_code", greatest_code(&views[0]).unwrap_or(0)))
            });
        let params = Params::new().with("opacity", self.opacity);
        members.pass("blend", (blend.constant("mode", self.mode as u32), params));
    }
}
