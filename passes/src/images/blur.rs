//! Separable blurs.

use super::settings::require_within;
use crate::members::{Members, Recipe, dismiss, rebuild};
use bevy_ecs::component::Component;
use heddle::{Dispatch, Params, Texture, View, wgpu::TextureFormat::Rgba32Float};

const MAX_RADIUS: u32 = 3072;
const MAX_SIGMA: f32 = 1024.0;

/// As in blur.wgsl: the most that `both_axes` can reach sideways, and each entry point's tile.
const APRON: u32 = 16;
const BOTH_AXES_TILE: [u32; 2] = [96, 8];
const ONE_AXIS_TILES: [[u32; 2]; 2] = [[8, 64], [64, 8]];

/// Blurs all four channels by a Gaussian, cut off at `ceil(3 * sigma)` texels. Edges clamp.
///
/// ```
/// # use heddle_passes::GaussianBlur;
/// # let [photo, blurred] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = GaussianBlur::new(photo, blurred, 4.0);
/// let streaks = GaussianBlur::new(photo, blurred, 20.0).vertical(0.0);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss)]
#[must_use]
pub struct GaussianBlur {
    src: View,
    dst: View,
    sigma: [f32; 2],
    radius: Option<u32>,
}

/// Averages all four channels over a square of `2 * radius + 1` texels a side. Edges clamp.
///
/// ```
/// # use heddle_passes::BoxBlur;
/// # let [photo, blurred] = [heddle::Entity::PLACEHOLDER; 2];
/// let pass = BoxBlur::new(photo, blurred, 3);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss)]
#[must_use]
pub struct BoxBlur {
    src: View,
    dst: View,
    radius: [u32; 2],
}

impl GaussianBlur {
    /// Sigma is in texels, from 0 to 1024.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, sigma: f32) -> Self {
        GaussianBlur { src: src.into(), dst: dst.into(), sigma: [sigma; 2], radius: None }
    }

    /// Gives the vertical axis a sigma of its own.
    pub fn vertical(self, sigma: f32) -> Self {
        GaussianBlur { sigma: [self.sigma[0], sigma], ..self }
    }

    /// Cuts the Gaussian off at this many texels instead, up to 3072.
    pub fn radius(self, radius: u32) -> Self {
        GaussianBlur { radius: Some(radius), ..self }
    }
}

impl BoxBlur {
    /// The radius is up to 3072.
    pub fn new(src: impl Into<View>, dst: impl Into<View>, radius: u32) -> Self {
        BoxBlur { src: src.into(), dst: dst.into(), radius: [radius; 2] }
    }

    /// Gives the vertical axis a radius of its own.
    pub fn vertical(self, radius: u32) -> Self {
        BoxBlur { radius: [self.radius[0], radius], ..self }
    }
}

impl Recipe for GaussianBlur {
    fn describe(&self, members: &mut Members) {
        require_within(members, "radius", self.radius.unwrap_or(0), 0..=MAX_RADIUS);
        let kernels = self.sigma.map(|sigma| {
            require_within(members, "sigma", sigma, 0.0..=MAX_SIGMA);
            Kernel::new(self.radius.unwrap_or((3.0 * sigma).ceil() as u32), sigma.into())
        });
        convolve(members, self.src, self.dst, kernels);
    }
}

impl Recipe for BoxBlur {
    fn describe(&self, members: &mut Members) {
        let kernels = self.radius.map(|radius| {
            require_within(members, "radius", radius, 0..=MAX_RADIUS);
            Kernel::new(radius, f64::INFINITY)
        });
        convolve(members, self.src, self.dst, kernels);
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
}

fn convolve(members: &mut Members, src: View, dst: View, kernels: [Kernel; 2]) {
    let shader = members.own("shader", shader!("blur", "load"));
    let params = Params::new()
        .with("radius", kernels.map(|kernel| kernel.radius))
        .with("falloff", kernels.map(|kernel| kernel.falloff))
        .with("peak", kernels.map(|kernel| kernel.peak));
    let blur = |entry: &'static str, src: View, dst: View, tile| {
        let dispatch = Dispatch::new(shader).entry(entry).bind("src", src).overwrite("dst", dst);
        (dispatch.group_per_tile("dst", tile), params.clone())
    };
    if kernels[0].radius <= APRON {
        members.pass("blur", blur("both_axes", src, dst, BOTH_AXES_TILE));
        return;
    }
    let [source, target] = [("src", src), ("dst", dst)].map(|(name, view)| members.own(name, view));
    let between = Texture::spanning(Rgba32Float, target, source).transient();
    let between = members.own("blurred rows", between).into();
    members.pass("blur rows", blur("rows", src, between, ONE_AXIS_TILES[0]));
    members.pass("blur columns", blur("columns", between, dst, ONE_AXIS_TILES[1]));
}
