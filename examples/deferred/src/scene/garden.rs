//! Lays out a walled garden: a shrine, lamps, and thousands of ornaments.
//!
//! No two instances touch, except that they stand on the ground, which is always drawn first. So no
//! depth tie depends on the order of a visible list, which differs from run to run.

use super::{Instance, Lamp, Material, Shape};
use fastrand::Rng;
use glam::{Vec3, vec3};
use std::f32::consts::TAU;

/// Everything but the ground is within this distance of the y axis.
pub const RADIUS: f32 = 42.0;
/// And below this height.
pub const HEIGHT: f32 = 10.0;

/// The space left between stacked instances.
const GAP: f32 = 0.004;
/// Each ornament keeps within a square of this side.
const PLOT: f32 = 1.05;

const SANDSTONE: Material = Material::plain(vec3(0.66, 0.47, 0.32), 0.85);
const MARBLE: Material = Material::plain(vec3(0.70, 0.67, 0.62), 0.45);
const GOLD: Material = Material::metal(vec3(1.0, 0.72, 0.30), 0.3);
const IRON: Material = Material::metal(vec3(0.14, 0.14, 0.16), 0.45);
const AMBER: Vec3 = vec3(1.0, 0.36, 0.07);
const AQUA: Vec3 = vec3(0.06, 0.62, 1.0);
const ROSE: Vec3 = vec3(1.0, 0.10, 0.32);
const GLAZES: [Vec3; 6] = [
    vec3(0.02, 0.12, 0.40),
    vec3(0.02, 0.38, 0.42),
    vec3(0.75, 0.70, 0.60),
    vec3(0.85, 0.48, 0.05),
    vec3(0.72, 0.13, 0.04),
    vec3(0.36, 0.03, 0.14),
];

#[derive(Default)]
pub struct Garden {
    pub instances: Vec<Instance>,
    pub lamps: Vec<Lamp>,
}

impl Garden {
    pub fn new() -> Self {
        let mut garden = Garden::default();
        garden.add_shrine();
        garden.add_walls();
        garden.add_lamp_posts();
        garden.add_ornaments();
        let paving = Material::plain(vec3(0.36, 0.32, 0.28), 0.8);
        garden.stack(Vec3::ZERO, 0.0, &[(Shape::Ground, vec3(1200.0, 0.0, 1200.0), paving)]);
        garden
    }

    /// Piles up parts of these sizes, and returns the point on top.
    fn stack(&mut self, mut foot: Vec3, yaw: f32, parts: &[(Shape, Vec3, Material)]) -> Vec3 {
        for &(shape, size, material) in parts {
            self.instances.push(Instance::standing(shape, foot, size, yaw, material));
            foot.y += size.y + GAP;
        }
        foot
    }

    fn add_lantern(&mut self, shape: Shape, foot: Vec3, size: Vec3, colour: Vec3, reach: f32) {
        let top = self.stack(foot, 0.3, &[(shape, size, Material::glowing(colour, 1.0))]);
        let intensity = reach * reach * 0.3;
        self.lamps.push(Lamp { position: foot.midpoint(top), reach, colour, intensity });
    }

    fn add_shrine(&mut self) {
        let step = |side| (Shape::Block, vec3(side, 0.35, side), MARBLE);
        let floor = self.stack(Vec3::ZERO, 0.0, &[step(7.6), step(6.6), step(5.6)]);
        let altar = self.stack(floor, 0.0, &[(Shape::Column, vec3(1.6, 0.5, 1.6), GOLD)]);
        self.add_lantern(Shape::Crystal, altar, vec3(1.1, 2.3, 1.1), AQUA, 7.0);

        let cap = (Shape::Block, vec3(0.8, 0.2, 0.8), MARBLE);
        let pillar = [cap, (Shape::Column, vec3(0.55, 3.3, 0.55), MARBLE), cap];
        let mut eaves = Vec3::ZERO;
        for (x, z) in [(-2.1, -2.1), (-2.1, 2.1), (2.1, -2.1), (2.1, 2.1)] {
            eaves.y = self.stack(floor + vec3(x, 0.0, z), 0.0, &pillar).y;
        }
        let orb = (Shape::Ball, Vec3::splat(1.1), GOLD);
        self.stack(eaves, 0.0, &[step(5.2), step(5.8), step(3.8), step(2.2), orb]);
    }

    fn add_walls(&mut self) {
        for (index, (foot, yaw)) in ring(12, 21.0, 0.0).enumerate() {
            let height = [6.5, 5.0, 7.5][index % 3];
            let wall = [
                (Shape::Block, vec3(8.8, 0.7, 1.8), MARBLE),
                (Shape::Block, vec3(8.4, height - 1.1, 1.2), SANDSTONE),
                (Shape::Block, vec3(8.9, 0.4, 1.9), MARBLE),
            ];
            let top = self.stack(foot, yaw, &wall);
            for along in [-3.3, -1.1, 1.1, 3.3] {
                let beside = |inward: f32| vec3(along, 0.0, -inward).rotate_y(yaw);
                let pillar = [
                    (Shape::Column, vec3(0.6, height - 2.2, 0.6), MARBLE),
                    (Shape::Ball, Vec3::splat(0.7), GOLD),
                ];
                self.stack(foot + beside(1.3), yaw, &pillar);
                let merlon = (Shape::Block, vec3(1.2, 0.7, 1.2), SANDSTONE);
                self.stack(top + beside(0.0), yaw, &[merlon]);
            }
        }
    }

    fn add_lamp_posts(&mut self) {
        let posts = ring(8, 8.0, 0.3).chain(ring(12, 16.5, 0.5));
        for (index, (foot, yaw)) in posts.enumerate() {
            let post = [
                (Shape::Block, vec3(0.5, 0.25, 0.5), MARBLE),
                (Shape::Column, vec3(0.12, 1.2, 0.12), IRON),
            ];
            let top = self.stack(foot, yaw, &post);
            let colour = [AMBER, AMBER, ROSE][index % 3];
            self.add_lantern(Shape::Ball, top, Vec3::splat(0.45), colour, 4.0);
        }
    }

    fn add_ornaments(&mut self) {
        let buildings = self.instances.clone();
        let mut rng = Rng::with_seed(7);
        let plots = (RADIUS / PLOT) as i32;
        for (x, z) in (-plots..=plots).flat_map(|x| (-plots..=plots).map(move |z| (x, z))) {
            let plot = vec3(x as f32, 0.0, z as f32) * PLOT;
            let is_path = x.abs() <= 1 || z.abs() <= 1 || plot.length() < 7.0;
            let is_taken = || buildings.iter().any(|it| it.distance_to(plot) < PLOT * 0.6);
            if plot.length() < RADIUS - PLOT && !is_path && rng.f32() < 0.85 && !is_taken() {
                self.add_ornament(plot, &mut rng);
            }
        }
    }

    fn add_ornament(&mut self, plot: Vec3, rng: &mut Rng) {
        let width = PLOT * (0.45 + 0.5 * rng.f32());
        let slack = (PLOT * 0.95 - width) / 2.0;
        let foot = plot + Vec3::X.rotate_y(rng.f32() * TAU) * slack;
        // Colours run in a spiral, with some strays.
        let spiral = plot.x.atan2(plot.z) / TAU * 2.0 + plot.length() * 0.06 + rng.f32() * 0.3;
        let glaze = GLAZES[(spiral.rem_euclid(1.0) * GLAZES.len() as f32) as usize % GLAZES.len()];
        let material = match rng.u32(0..10) {
            0 => GOLD,
            1 => Material::metal(glaze.lerp(Vec3::ONE, 0.5), 0.25),
            _ => Material::plain(glaze, 0.2 + 0.5 * rng.f32()),
        };
        let tall = |side: f32, height: f32| vec3(side, height, side) * width;
        let part = match rng.u32(0..40) {
            0..10 => (Shape::Ball, tall(1.0, 1.0), material),
            10..23 => (Shape::Block, tall(0.7, 0.5 + rng.f32()), material),
            23..31 => (Shape::Column, tall(0.9, 0.3 + rng.f32()), material),
            31..38 => (Shape::Crystal, tall(0.7, 1.1 + rng.f32()), material),
            _ => {
                let colour = [AMBER, AQUA, ROSE][rng.usize(0..3)];
                (Shape::Crystal, tall(0.45, 1.2), Material::glowing(colour, 0.4))
            }
        };
        self.stack(foot, rng.f32() * TAU, &[part]);
    }
}

/// Evenly spaced points on a circle, each with the yaw that turns z outward.
fn ring(count: u32, radius: f32, phase: f32) -> impl Iterator<Item = (Vec3, f32)> {
    let yaws = (0..count).map(move |index| TAU * (index as f32 + phase) / count as f32);
    yaws.map(move |yaw| (Vec3::Z.rotate_y(yaw) * radius, yaw))
}
