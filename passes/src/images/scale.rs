//! Resampling.

use super::alpha::{Weighting, premultiplied_method};
use super::each_texel::each_texel;
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Dispatch, Params, Texture, View, wgpu::TextureFormat::Rgba32Float};

/// Stretches or shrinks a picture to the size of its destination. The edges of the two pictures
/// line up.
///
/// ```
/// # use heddle_passes::{Scale, ScaleFilter};
/// # let [photo, thumbnail] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = Scale::new(photo, thumbnail).filter(ScaleFilter::Lanczos);
/// ```
///
/// When the picture shrinks, the bilinear and Lanczos filters widen by the same ratio, so fine
/// detail averages out and does not alias. Those two filters need a transient `Rgba32Float`
/// texture.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Scale {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    filter: ScaleFilter,
    is_premultiplied: bool,
}

/// How a [`Scale`] weighs the texels around a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScaleFilter {
    /// Takes the one texel under the point, however much the picture shrinks.
    Nearest,
    /// Weights texels linearly by their distance, which is a tent filter.
    #[default]
    Bilinear,
    /// Lanczos's windowed sinc, with three lobes. It is sharper, and overshoots at edges.
    Lanczos,
}

impl Scale {
    /// Fills `dst` with all of `src`.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        let (src, dst) = (src.into(), dst.into());
        Scale { src, dst, filter: ScaleFilter::default(), is_premultiplied: false }
    }

    /// Sets the filter. The default is [`ScaleFilter::Bilinear`].
    pub fn filter(self, filter: ScaleFilter) -> Self {
        Scale { filter, ..self }
    }

    premultiplied_method!();

    fn pick_nearest(&self, members: &mut Members) {
        let shader = each_texel_shader!("scale_nearest", "load");
        let pick = each_texel(members, shader, self.dst).bind("src", self.src);
        members.pass("scale", pick);
    }

    fn resample(&self, members: &mut Members, lobes: u32) {
        let shader = members.own("shader", shader!("scale", "load", "alpha"));
        let (source, target) = (members.own("src", self.src), members.own("dst", self.dst));
        let between = Texture::spanning(Rgba32Float, target, source).transient();
        let between = members.own("scaled rows", between);
        let [first, second] = Weighting::new(self.is_premultiplied).split();
        for (name, entry, alpha, src, dst, tile) in [
            ("scale rows", "rows", first, source, between, [32, 16]),
            ("scale columns", "columns", second, between, target, [64, 8]),
        ] {
            let scale = Dispatch::new(shader).entry(entry).bind("src", src).overwrite("dst", dst);
            let params = Params::new().with("lobes", lobes);
            members.pass(name, (alpha.apply(scale).group_per_tile("dst", tile), params));
        }
    }
}

impl Recipe for Scale {
    fn describe(&self, members: &mut Members) {
        match self.filter {
            ScaleFilter::Nearest => self.pick_nearest(members),
            ScaleFilter::Bilinear => self.resample(members, 1),
            ScaleFilter::Lanczos => self.resample(members, 3),
        }
    }
}
