//! The glow around bright things.

use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::{require_not_negative, require_within};
use bevy_ecs::{component::Component, entity::Entity};
use heddle::{Dispatch, Params, Sampler, Texture, View, wgpu::TextureFormat::Rgba16Float};

const MOST_LEVELS: u32 = 16;

/// Adds a glow around the bright parts of a picture. Alpha is unchanged.
///
/// ```
/// # use heddle_passes::Bloom;
/// # let [light, glowing] = [heddle::Entity::PLACEHOLDER; 2];
/// let lens = Bloom::new(light, glowing).intensity(0.05);
/// let neon = Bloom::new(light, glowing).threshold(1.0).intensity(2.0).additive(true);
/// ```
///
/// The pass takes the light above a [`threshold`](Self::threshold) and halves its resolution
/// several times. It then scales those levels back up and mixes them, which gives the glow. By
/// default the glow replaces the light that it came from, so the picture as a whole gets no
/// brighter.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct Bloom {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    intensity: f32,
    threshold: f32,
    spread: f32,
    levels: u32,
    is_additive: bool,
}

impl Bloom {
    /// Writes `src`, with its glow, to `dst`. Both hold linear light.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        let (src, dst) = (src.into(), dst.into());
        Bloom {
            src,
            dst,
            intensity: 0.1,
            threshold: 0.0,
            spread: 0.6,
            levels: 6,
            is_additive: false,
        }
    }

    /// Sets the fraction of the light above the threshold that becomes glow. It can't exceed 1
    /// unless the pass is [`additive`](Self::additive). The default is 0.1.
    pub fn intensity(self, intensity: f32) -> Self {
        Bloom { intensity, ..self }
    }

    /// Sets how bright a colour must be to glow. Only the amount by which its brightest channel
    /// exceeds the threshold is spread. The default is 0.
    pub fn threshold(self, threshold: f32) -> Self {
        Bloom { threshold, ..self }
    }

    /// Sets the fraction of each level's glow that comes from the coarser levels. A higher value
    /// gives a wider glow. The default is 0.6.
    pub fn spread(self, spread: f32) -> Self {
        Bloom { spread, ..self }
    }

    /// Sets how many times the resolution is halved, from 1 to 16. Each level doubles the glow's
    /// reach. The default is 6.
    pub fn levels(self, levels: u32) -> Self {
        Bloom { levels, ..self }
    }

    /// If true, the glow is added on top of the picture, and the bright parts lose no light. The
    /// default is false.
    pub fn additive(self, is_additive: bool) -> Self {
        Bloom { is_additive, ..self }
    }

    fn check(&self, members: &mut Members) {
        match self.is_additive {
            true => require_not_negative(members, "intensity", self.intensity),
            false => require_within(members, "intensity", self.intensity, 0.0..=1.0),
        }
        require_not_negative(members, "threshold", self.threshold);
        require_within(members, "spread", self.spread, 0.0..=1.0);
        require_within(members, "levels", self.levels, 1..=MOST_LEVELS);
    }
}

impl Recipe for Bloom {
    fn describe(&self, members: &mut Members) {
        self.check(members);
        let params = Params::new()
            .with("threshold", self.threshold)
            .with("spread", self.spread)
            .with("added", self.intensity)
            .with("taken", if self.is_additive { 0.0 } else { self.intensity });
        let shader = shader!("bloom", "load", "halving");
        let shader = members.own("shader", shader);
        let bilinear = members.own("sampler", Sampler::linear());
        let source = members.own("src", self.src);
        let step = |entry: &'static str, src: Entity, dst: View| {
            let dispatch = Dispatch::new(shader).entry(entry).bind("src", src);
            dispatch.bind("bilinear", bilinear).overwrite("dst", dst).thread_per("dst")
        };
        let scratch = |base, scale| Texture::relative(Rgba16Float, base, scale).transient();

        let (mut latest, mut shrunk) = (source, Vec::new());
        for level in 1..=self.levels.clamp(1, MOST_LEVELS) {
            let smaller = members.own(&format!("shrunk {level}"), scratch(latest, 0.5));
            let shrink =
                step(if level == 1 { "extract" } else { "shrink" }, latest, smaller.into());
            members.pass(&format!("shrink {level}"), (shrink, params.clone()));
            shrunk.push((level, smaller));
            latest = smaller;
        }
        for &(level, detail) in shrunk.iter().rev().skip(1) {
            let larger = members.own(&format!("glow {level}"), scratch(detail, 1.0));
            let grow = step("grow", detail, larger.into()).bind("glow", latest);
            members.pass(&format!("grow {level}"), (grow, params.clone()));
            latest = larger;
        }
        let combine = step("combine", source, self.dst).bind("glow", latest);
        members.pass("combine", (combine.adapt([self.dst, self.src], sources_cover), params));
    }
}
