//! An orbiting camera, and the wedge that is cut away in front of it.

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec3};
use heddle_host::Tick;
use std::f32::consts::{FRAC_PI_2, TAU};

/// The tangent of half the field of view, across the screen's shorter side.
const HALF_VIEW: f32 = 0.3;

pub struct Camera {
    yaw: f32,
    pitch: f32,
    distance: f32,
    /// Turns a minute.
    pub spin: f32,
    /// The wedge's angle, in degrees.
    pub opening: f32,
    /// How far light gets into the clear minerals, in radii of the geode.
    pub clarity: f32,
}

/// As `Scene` in `march.wgsl`.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Scene {
    eye: [f32; 3],
    clarity: f32,
    forward: [f32; 4],
    right: [f32; 4],
    up: [f32; 4],
    sun: [f32; 4],
    cuts: [[f32; 4]; 3],
}

impl Camera {
    pub fn new(spin: f32) -> Self {
        Camera { yaw: 0.0, pitch: 0.36, distance: 3.5, spin, opening: 125.0, clarity: 0.02 }
    }

    pub fn advance(&mut self, Tick { seconds, pointer, .. }: &Tick) {
        let spin = if pointer.held_at.is_some() { 0.0 } else { self.spin };
        self.yaw = (self.yaw + spin / 60.0 * TAU * seconds - 3.0 * pointer.dragged[0]) % TAU;
        // Rays start in the wedge, so the eye stays above its floor.
        self.pitch = (self.pitch + 3.0 * pointer.dragged[1]).clamp(0.0, 1.4);
        self.distance = (self.distance * (-2.0 * pointer.scrolled).exp()).clamp(0.5, 6.0);
    }

    pub fn scene(&self, aspect: f32) -> Scene {
        let half_height = HALF_VIEW / aspect.min(1.0);
        let around = |angle| Quat::from_rotation_y(self.yaw + angle);
        let orbit = around(0.0) * Quat::from_rotation_x(-self.pitch);
        let half = self.opening.to_radians() / 2.0;
        let [left, right] =
            [1.0, -1.0].map(|side| around(0.22 * half + side * (FRAC_PI_2 - half)) * Vec3::Z);
        let padded = |vector: Vec3| vector.extend(0.0).into();
        Scene {
            eye: (orbit * Vec3::Z * self.distance).into(),
            clarity: self.clarity,
            forward: padded(orbit * Vec3::NEG_Z),
            right: padded(orbit * Vec3::X * half_height * aspect),
            up: padded(orbit * Vec3::Y * half_height),
            sun: padded(around(0.0) * Vec3::new(-0.45, 0.65, 0.7).normalize()),
            cuts: [padded(left), padded(right), [0.0, 1.0, 0.0, 0.2]],
        }
    }
}
