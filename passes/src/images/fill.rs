//! A plain colour.

use super::each_texel::each_texel;
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Params, View};

/// Fills a texture with one colour.
///
/// ```
/// # use heddle_passes::Fill;
/// # let sky = heddle::Entity::PLACEHOLDER;
/// let pass = Fill::new(sky, [0.3, 0.5, 1.0, 1.0]);
/// ```
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Fill {
    #[entities]
    dst: View,
    colour: [f32; 4],
}

impl Fill {
    /// The colour is red, green, blue and alpha. A format with fewer channels takes the first ones.
    pub fn new(dst: impl Into<View>, colour: [f32; 4]) -> Self {
        Fill { dst: dst.into(), colour }
    }
}

impl Recipe for Fill {
    fn describe(&self, members: &mut Members) {
        let fill = each_texel(members, each_texel_shader!("fill"), self.dst);
        members.pass("fill", (fill, Params::new().with("colour", self.colour)));
    }
}
