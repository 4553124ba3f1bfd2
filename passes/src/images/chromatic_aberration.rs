//! A lens's colour fringes.

use super::each_texel::each_texel;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Params, Sampler, View};

/// Imitates the colour fringes of a lens, by magnifying red and shrinking blue about the picture's
/// centre.
///
/// ```
/// # use heddle_passes::ChromaticAberration;
/// # let [scene, fringed] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = ChromaticAberration::new(scene, fringed, 0.004);
/// ```
///
/// A texel at a distance `d` from the centre takes its red from the distance `d * (1 - amount)`
/// and its blue from `d * (1 + amount)`, with bilinear interpolation. Green and alpha are
/// unchanged.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct ChromaticAberration {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    amount: [f32; 2],
}

impl ChromaticAberration {
    /// Writes `src`, with fringes, to `dst`. `amount` is from −1 to 1.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, amount: f32) -> Self {
        ChromaticAberration { src: src.into(), dst: dst.into(), amount: [amount; 2] }
    }

    /// Gives the vertical axis an amount of its own.
    pub fn vertical(self, amount: f32) -> Self {
        ChromaticAberration { amount: [self.amount[0], amount], ..self }
    }
}

impl Recipe for ChromaticAberration {
    fn describe(&self, members: &mut Members) {
        for amount in self.amount {
            require_within(members, "amount", amount, -1.0..=1.0);
        }
        let shader = each_texel_shader!("chromatic_aberration", "load", "bilinear");
        let split = each_texel(members, shader, self.dst)
            .adapt([self.dst, self.src], sources_cover)
            .bind("src", self.src)
            .bind("nearest", members.own("sampler", Sampler::nearest()));
        members.pass("split", (split, Params::new().with("amount", self.amount)));
    }
}
