//! Metering.

use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::{require, require_not_negative, require_within};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Params, View};

/// As in exposure.wgsl.
const BINS: usize = 256;
const TILE: [u32; 2] = [64, 64];

/// Measures how bright a picture is, and computes an exposure factor for
/// [`ToneMap::exposure_from`](crate::ToneMap::exposure_from).
///
/// ```
/// # use heddle_passes::AutoExposure;
/// # let mut world = heddle::bevy_ecs::world::World::new();
/// # let (light, seconds) = (world.spawn(()).id(), 1.0f32 / 60.0);
/// let exposure = world.spawn(heddle::Buffer::of::<f32>(1)).id();
/// let pass = AutoExposure::new(light, exposure).adaptation(1.0 - (-seconds / 0.5).exp());
/// ```
///
/// The factor is the [`key`](Self::key) divided by the picture's average luminance. The average is
/// the geometric mean of Rec. 709 luminance, without the darkest and brightest texels (see
/// [`ignore`](Self::ignore)). It comes from a histogram that covers 2⁻¹⁶ to 2¹⁶, with eight bins
/// for each stop. A *stop* is a doubling of the light.
///
/// Texels darker than 2⁻¹⁶ count as black, and are not measured. If every texel is black, the
/// factor keeps its previous value, or is 1 if there is none yet.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct AutoExposure {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    key: f32,
    ignore: [f32; 2],
    limits: [f32; 2],
    adaptation: f32,
}

impl AutoExposure {
    /// Measures the linear light in `src`, and writes the factor to the buffer `dst` as one `f32`.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        AutoExposure {
            src: src.into(),
            dst: dst.into(),
            key: 0.18,
            ignore: [0.1, 0.05],
            limits: [1.0 / 65536.0, 65536.0],
            adaptation: 1.0,
        }
    }

    /// Sets the average luminance that the picture should have once it is exposed. The default is
    /// 0.18.
    pub fn key(self, key: f32) -> Self {
        AutoExposure { key, ..self }
    }

    /// Sets the fractions of the darkest and of the brightest texels to leave out of the average.
    /// The defaults are 0.1 and 0.05.
    pub fn ignore(self, darkest: f32, brightest: f32) -> Self {
        AutoExposure { ignore: [darkest, brightest], ..self }
    }

    /// Clamps the factor to this range. The default is 2⁻¹⁶ to 2¹⁶.
    pub fn limits(self, least: f32, most: f32) -> Self {
        AutoExposure { limits: [least, most], ..self }
    }

    /// Makes the exposure change gradually. Each frame moves the factor in `dst` by this fraction
    /// of the way to the new factor, measured in stops. The default is 1, which goes all the way
    /// at once.
    ///
    /// For a value below 1, `dst` must be persistent. If it holds zero, as a new buffer does, the
    /// factor goes all the way.
    pub fn adaptation(self, adaptation: f32) -> Self {
        AutoExposure { adaptation, ..self }
    }

    fn check(&self, members: &mut Members) {
        let AutoExposure { ignore: [darkest, brightest], limits: [least, most], .. } = *self;
        require_not_negative(members, "key", self.key);
        require_within(members, "adaptation", self.adaptation, 0.0..=1.0);
        require(members, darkest >= 0.0 && brightest >= 0.0 && darkest + brightest < 1.0, || {
            format!("`ignore` is {:?}, and must be two shares that add up to under 1", self.ignore)
        });
        require(members, 0.0 < least && least <= most && most.is_finite(), || {
            format!("`limits` is {:?}, and must be positive, finite and in order", self.limits)
        });
    }
}

impl Recipe for AutoExposure {
    fn describe(&self, members: &mut Members) {
        self.check(members);
        let shader = members.own("shader", shader!("exposure"));
        let histogram = members.own("histogram", Buffer::of::<u32>(BINS).transient_zeroed());
        let dispatch = Dispatch::new(shader).bind("histogram", histogram);
        let count = dispatch.clone().entry("count").bind("src", self.src).reads_once("src");
        members.pass("count", count.group_per_tile("src", TILE));
        let params = Params::new()
            .with("key", self.key)
            .with("adaptation", self.adaptation)
            .with("ignore", self.ignore)
            .with("limits", self.limits);
        members.pass("expose", (dispatch.entry("expose").bind("dst", self.dst), params));
    }
}
