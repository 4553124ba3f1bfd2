//! Blend modes.

use super::each_texel::{bind_aligned, each_texel};
use super::formats::greatest_code;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Combines two pictures texel by texel, with a [`BlendMode`] such as multiply or screen.
///
/// ```
/// # use heddle_passes::{Blend, BlendMode};
/// # let [grime, wall, dirty_wall] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = Blend::new(grime, wall, dirty_wall).mode(BlendMode::Multiply).opacity(0.5);
/// ```
///
/// The result is `mix(bottom, mode(top, bottom), opacity)`. The alpha channel is always blended as
/// [`BlendMode::Normal`]. To composite a picture according to its alpha, use
/// [`Overlay`](crate::Overlay).
///
/// See also the [rules that all image passes share](crate#image-passes).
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

/// How a [`Blend`] combines each colour channel of two pictures.
///
/// In the formulas, `t` is the top picture's value and `b` is the bottom one's. `m` is the
/// midpoint, 0.5. For a normalized destination it is the stored value just above 0.5, such as
/// 128/255.
///
/// Results are not clamped, with one exception: a quotient is at most 1, and is 1 if its divisor
/// is 0.
///
/// The modes are those of FFmpeg's `blend` filter, whose first input is the bottom picture here.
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
    /// `2 * b * t / (b + t)`, or 0 if both are 0.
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
    /// The bitwise AND of the two values, as the integers that the destination stores. For a float
    /// destination they count as 16-bit integers.
    And = 37,
    /// The bitwise OR of the same integers.
    Or = 38,
    /// The bitwise XOR of the same integers.
    Xor = 39,
}

impl Blend {
    /// Blends `top` into `bottom`, and writes `dst`.
    pub fn new(top: impl Into<View>, bottom: impl Into<View>, dst: impl Into<View>) -> Self {
        let (top, bottom, dst) = (top.into(), bottom.into(), dst.into());
        Blend { top, bottom, dst, mode: BlendMode::Normal, opacity: 1.0 }
    }

    /// Sets the mode. The default is [`BlendMode::Normal`].
    pub fn mode(self, mode: BlendMode) -> Self {
        Blend { mode, ..self }
    }

    /// Sets the strength of the blend, from 0 to 1. At 0 the result is the bottom picture. The
    /// default is 1.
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
