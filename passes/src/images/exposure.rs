//! Metering.

use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::{require, require_not_negative, require_within};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Params, View};

/// As in exposure.wgsl.
const BINS: usize = 256;
const TILE: [u32; 2] = [64, 64];

/// Works out the factor that brings a picture's average luminance to a key, for
/// [`ToneMap::exposure_from`](crate::ToneMap::exposure_from).
///
/// The average is geometric, from a histogram of Rec. 709 luminance with eight bins to a stop
/// between 2⁻¹⁶ and 2¹⁶. Darker texels are black, and are not metered. If all are, the factor stays as
/// it was, or starts at 1.
///
/// ```
/// # use heddle_passes::AutoExposure;
/// # let mut world = heddle::bevy_ecs::world::World::new();
/// # let (light, seconds) = (world.spawn(()).id(), 1.0f32 / 60.0);
/// let exposure = world.spawn(heddle::Buffer::of::<f32>(1)).id();
/// let pass = AutoExposure::new(light, exposure).adaptation(1.0 - (-seconds / 0.5).exp());
/// ```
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
    /// Meters the linear light in `src`, and writes one `f32` to the buffer `dst`.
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

    /// The luminance that the average is brought to. The default is 0.18.
    pub fn key(self, key: f32) -> Self {
        AutoExposure { key, ..self }
    }

    /// Leaves these shares of the metered texels out of the average. The defaults are 0.1 and 0.05.
    pub fn ignore(self, darkest: f32, brightest: f32) -> Self {
        AutoExposure { ignore: [darkest, brightest], ..self }
    }

    /// Keeps the factor between these. The defaults are 2⁻¹⁶ and 2¹⁶.
    pub fn limits(self, least: f32, most: f32) -> Self {
        AutoExposure { limits: [least, most], ..self }
    }

    /// Goes only this share of the way, in stops, from the factor that the buffer holds, which must
    /// then be persistent. From zero it goes all the way. The default is 1.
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
