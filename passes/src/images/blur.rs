//! Separable blurs.

use super::alpha::{Weighting, premultiplied_method};
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use heddle::{Dispatch, Params, Texture, View, wgpu::TextureFormat::Rgba32Float};

const MAX_RADIUS: u32 = 3072;
const MAX_SIGMA: f32 = 1024.0;

/// As in blur_narrow.wgsl: the greatest radius, and the tile.
const APRON: u32 = 16;
const NARROW_TILE: [u32; 2] = [96, 8];

/// Blurs a picture with a Gaussian filter.
///
/// ```
/// # use heddle_passes::GaussianBlur;
/// # let [photo, blurred] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = GaussianBlur::new(photo, blurred, 4.0);
/// let streaks = GaussianBlur::new(photo, blurred, 20.0).vertical(0.0);
/// ```
///
/// The Gaussian is sampled at each texel, cut off at a [`radius`](Self::radius) of
/// `ceil(3 * sigma)` texels, and normalized. A radius above 16 needs a transient `Rgba32Float`
/// texture. The blur is slower near a NaN or an infinity.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct GaussianBlur {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    sigma: [f32; 2],
    radius: Option<u32>,
    is_premultiplied: bool,
}

/// Blurs a picture by averaging a square of `2 * radius + 1` texels a side.
///
/// ```
/// # use heddle_passes::BoxBlur;
/// # let [photo, blurred] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = BoxBlur::new(photo, blurred, 3);
/// ```
///
/// A radius above 16 needs a transient `Rgba32Float` texture. The blur is slower near a NaN or an
/// infinity. Changing the radius may compile a pipeline, as [`GaussianBlur::radius`] describes.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct BoxBlur {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    radius: [u32; 2],
    is_premultiplied: bool,
}

impl GaussianBlur {
    /// Blurs `src` into `dst`. `sigma` is the standard deviation in texels, from 0 to 1024.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, sigma: f32) -> Self {
        let (src, dst) = (src.into(), dst.into());
        GaussianBlur { src, dst, sigma: [sigma; 2], radius: None, is_premultiplied: false }
    }

    /// Gives the vertical axis a sigma of its own.
    pub fn vertical(self, sigma: f32) -> Self {
        GaussianBlur { sigma: [self.sigma[0], sigma], ..self }
    }

    /// Cuts the Gaussian off at this many texels, in place of `ceil(3 * sigma)`. The limit
    /// is 3072.
    ///
    /// Up to a radius of 16, each step of 4 has its own pipeline. While a new pipeline compiles,
    /// the blur keeps running with its old settings. To animate sigma without that delay, set a
    /// fixed radius.
    pub fn radius(self, radius: u32) -> Self {
        GaussianBlur { radius: Some(radius), ..self }
    }

    premultiplied_method!();
}

impl BoxBlur {
    /// Blurs `src` into `dst`. `radius` is in texels, and at most 3072.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, radius: u32) -> Self {
        BoxBlur { src: src.into(), dst: dst.into(), radius: [radius; 2], is_premultiplied: false }
    }

    /// Gives the vertical axis a radius of its own.
    pub fn vertical(self, radius: u32) -> Self {
        BoxBlur { radius: [self.radius[0], radius], ..self }
    }

    premultiplied_method!();
}

impl Recipe for GaussianBlur {
    fn describe(&self, members: &mut Members) {
        require_within(members, "radius", self.radius.unwrap_or(0), 0..=MAX_RADIUS);
        let kernels = self.sigma.map(|sigma| {
            require_within(members, "sigma", sigma, 0.0..=MAX_SIGMA);
            Kernel::new(self.radius.unwrap_or((3.0 * sigma).ceil() as u32), sigma.into())
        });
        convolve(members, self.src, self.dst, kernels, Weighting::new(self.is_premultiplied));
    }
}

impl Recipe for BoxBlur {
    fn describe(&self, members: &mut Members) {
        let kernels = self.radius.map(|radius| {
            require_within(members, "radius", radius, 0..=MAX_RADIUS);
            Kernel::new(radius, f64::INFINITY)
        });
        convolve(members, self.src, self.dst, kernels, Weighting::new(self.is_premultiplied));
    }
}

/// The weight at a distance `d` within the radius is `peak * exp2(falloff * d * d)`.
#[derive(Clone, Copy)]
struct Kernel {
    radius: u32,
    falloff: f64,
    peak: f64,
}

impl Kernel {
    fn new(radius: u32, sigma: f64) -> Self {
        let radius = radius.min(MAX_RADIUS);
        // Kept finite for a sigma of 0, and still so steep that only the centre has any weight.
        let falloff = (-std::f64::consts::LOG2_E / (2.0 * sigma * sigma)).max(-200.0);
        let one_side: f64 = (1..=radius).map(|d| (falloff * f64::from(d * d)).exp2()).sum();
        Kernel { radius, falloff, peak: 1.0 / (1.0 + 2.0 * one_side) }
    }

    /// As blur_narrow.wgsl takes them.
    fn weights(&self) -> [f64; 40] {
        std::array::from_fn(|index| match APRON.abs_diff(index as u32) {
            d if d <= self.radius => self.peak * (self.falloff * f64::from(d * d)).exp2(),
            _ => 0.0,
        })
    }
}

fn convolve(members: &mut Members, src: View, dst: View, kernels: [Kernel; 2], alpha: Weighting) {
    match kernels.iter().all(|kernel| kernel.radius <= APRON) {
        true => in_one_pass(members, src, dst, kernels, alpha),
        false => in_two_passes(members, src, dst, kernels, alpha),
    }
}

fn in_one_pass(
    members: &mut Members,
    src: View,
    dst: View,
    [across, down]: [Kernel; 2],
    alpha: Weighting,
) {
    let blur =
        Dispatch::new(members.own("shader", shader!("blur_narrow", "blur_run", "load", "alpha")))
            .constant("reach_across", across.radius.next_multiple_of(4))
            .constant("reach_down", down.radius.next_multiple_of(4))
            .bind("src", src)
            .overwrite("dst", dst)
            .adapt([dst, src], sources_cover)
            .group_per_tile("dst", NARROW_TILE);
    let params = Params::new().with("across", across.weights()).with("down", down.weights());
    members.pass("blur", (alpha.apply(blur), params));
}

fn in_two_passes(
    members: &mut Members,
    src: View,
    dst: View,
    [across, down]: [Kernel; 2],
    alpha: Weighting,
) {
    let shader = members.own("wide shader", shader!("blur_wide", "blur_run", "load", "alpha"));
    let (source, target) = (members.own("src", src), members.own("dst", dst));
    let between = Texture::spanning(Rgba32Float, target, source).transient();
    let between = members.own("blurred rows", between);
    let [rows, columns] = alpha.split().map(|alpha| alpha.apply(Dispatch::new(shader)));
    let rows = rows.adapt([dst, src], sources_cover);
    for (name, blur, src, dst, kernel, next, tile) in [
        ("blur rows", rows, source, between, across, [1, 0], [8, 64]),
        ("blur columns", columns, between, target, down, [0, 1], [64, 8]),
    ] {
        let blur = blur.bind("src", src).overwrite("dst", dst);
        let params = Params::new()
            .with("next", next)
            .with("radius", kernel.radius)
            .with("falloff", kernel.falloff)
            .with("peak", kernel.peak);
        members.pass(name, (blur.group_per_tile("dst", tile), params));
    }
}
