//! A geode as a function of position: a rough crust, bands of agate, and a hollow lined with amethyst.

use fastrand::Rng;
use glam::{IVec3, Mat3, Quat, Vec3};

/// Where the layers meet, as shares of the way from the centre to the surface.
const HOLLOW: f32 = 0.53;
const AGATE: f32 = 0.62;
const CRUST: f32 = 0.95;

const BAND_STEPS: usize = 1024;
/// Surfaces fade from air to stone over this many voxels, so that they can be found between voxels.
const RAMP_VOXELS: f32 = 4.0;

pub struct Geode {
    bands: Vec<Vec3>,
    crystals: Vec<Crystal>,
}

/// An octahedron in one cell of a lattice.
struct Crystal {
    centre: Vec3,
    axes: Mat3,
    shade: f32,
}

impl Geode {
    pub fn new() -> Self {
        let rng = &mut Rng::with_seed(7);
        Geode { bands: bands(rng), crystals: (0..256).map(|_| Crystal::random(rng)).collect() }
    }

    /// The sRGB colour at a point from -1 to 1, and how solid it is: 128 on a surface. Air is all zero.
    pub fn voxel(&self, point: Vec3, spacing: f32) -> [u8; 4] {
        let (radius, ramp) = (point.length().max(1e-6), RAMP_VOXELS * spacing);
        let outline = 0.88 + 0.085 * noise(point * 1.7);
        if radius > outline + 0.035 + ramp || radius < 0.2 - ramp {
            return [0; 4];
        }
        // Folding the noise makes the rounded lobes and sharp creases that agate has.
        let lobes = 0.07 * noise(point * 3.1).abs() + 0.028 * noise(point * 8.3).abs();
        let layer = radius / outline + lobes - 0.03;

        let (colour, depth) = if layer < AGATE {
            let (height, shade) = self.crystal(point / radius * 6.0);
            let tip = HOLLOW - 0.17 * height;
            let purple = Vec3::new(0.45, 0.22, 0.70) * (0.6 + 0.6 * shade);
            let milk = smooth((layer + 0.04 * shade - HOLLOW) / (AGATE - HOLLOW + 0.02));
            (purple.lerp(Vec3::new(0.88, 0.82, 0.95), milk), 0.6 * (layer - tip))
        } else {
            let grain = noise(point * 70.0);
            let rough = 0.022 * noise(point * 6.0) + 0.01 * noise(point * 21.0) + 0.003 * grain;
            let depth = outline + rough - radius;
            let along = (layer - AGATE) / (CRUST - AGATE) * BAND_STEPS as f32;
            let band = self.bands[(along as usize).min(BAND_STEPS - 1)];
            let crust = Vec3::new(0.36, 0.33, 0.31) * (1.0 + 0.18 * grain + 9.0 * rough);
            let weathered = smooth((layer - CRUST) * 90.0 + grain).max(smooth(2.0 - 70.0 * depth));
            (band.lerp(crust, weathered), depth)
        };
        match (0.5 + depth / ramp).clamp(0.0, 1.0) {
            0.0 => [0; 4],
            solid => colour.extend(solid).to_array().map(|it| (it * 255.0 + 0.5) as u8),
        }
    }

    /// How deep a point is in the crystal that holds it best, from 0 to 1, and that crystal's shade.
    fn crystal(&self, point: Vec3) -> (f32, f32) {
        let (home, mut best) = (cell_of(point), (0.0, 0.5));
        for offset in (0..27).map(|it| IVec3::new(it % 3, it / 3 % 3, it / 9) - 1) {
            let cell = home + offset;
            let crystal = &self.crystals[(hash(cell) >> 24) as usize];
            let away = point - cell.as_vec3() - crystal.centre;
            let height = 1.0 - (crystal.axes * away).abs().element_sum() / 1.25;
            if height > best.0 {
                best = (height, crystal.shade);
            }
        }
        best
    }
}

impl Crystal {
    fn random(rng: &mut Rng) -> Self {
        let [x, y, z, w] = [(); 4].map(|()| rng.f32() - 0.5);
        let axes = Mat3::from_quat(Quat::from_xyzw(x, y, z, w).normalize());
        let centre = Vec3::from_array([(); 3].map(|()| 0.25 + 0.5 * rng.f32()));
        Crystal { centre, axes, shade: rng.f32() }
    }
}

/// The agate's colours from the inside out: a gradient, cut by pale and dark bands of many widths.
fn bands(rng: &mut Rng) -> Vec<Vec3> {
    let tints = [
        [0.30, 0.55, 0.88],
        [0.05, 0.27, 0.62],
        [0.03, 0.52, 0.66],
        [0.30, 0.74, 0.76],
        [0.85, 0.60, 0.28],
        [0.60, 0.27, 0.13],
    ]
    .map(Vec3::from);
    let mut bands = Vec::new();
    while bands.len() < BAND_STEPS {
        let tint = tints[bands.len() * tints.len() / BAND_STEPS];
        let (width, pale) = (14 + (70.0 * rng.f32().powi(2)) as usize, rng.f32().powi(2));
        let [inner, outer] = [tint * (0.55 + 0.45 * rng.f32()), tint.lerp(Vec3::splat(0.96), pale)];
        bands.extend((0..width).map(|step| inner.lerp(outer, smooth(step as f32 / width as f32))));
    }
    // Soften the edges to about a voxel of the full-sized data set.
    let mean =
        |at: usize| bands[at.saturating_sub(5)..=at].iter().sum::<Vec3>() / (at.min(5) + 1) as f32;
    (0..BAND_STEPS).map(mean).collect()
}

/// Value noise, from -1 to 1.
fn noise(point: Vec3) -> f32 {
    // Turned, so that the lattice doesn't line up with the cuts.
    const TURN: Mat3 =
        Mat3::from_cols_array(&[0.0, 0.8, 0.6, -0.8, 0.36, -0.48, -0.6, -0.48, 0.64]);
    let point = TURN * point + 0.37;
    let cell = cell_of(point);
    let [u, v, w] = (point - cell.as_vec3()).to_array().map(smooth);
    let mix = |from: f32, to: f32, share: f32| from + (to - from) * share;
    let corner = |x, y, z| hash(cell + IVec3::new(x, y, z)).cast_signed() as f32 / i32::MAX as f32;
    let row = |y, z| mix(corner(0, y, z), corner(1, y, z), u);
    mix(mix(row(0, 0), row(1, 0), v), mix(row(0, 1), row(1, 1), v), w)
}

/// Rounds down by truncating, which is several times quicker than `floor` on baseline x86-64.
fn cell_of(point: Vec3) -> IVec3 {
    (point + 256.0).as_ivec3() - 256
}

fn hash(cell: IVec3) -> u32 {
    let [x, y, z] = cell.to_array().map(i32::cast_unsigned);
    let mixed =
        x.wrapping_mul(0x8DA6_B343) ^ y.wrapping_mul(0xD816_3841) ^ z.wrapping_mul(0xCB1A_B31F);
    (mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D)
}

fn smooth(share: f32) -> f32 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
