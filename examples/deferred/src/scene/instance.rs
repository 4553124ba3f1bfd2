//! What the scene is made of, laid out as the shaders read it.

use super::Shape;
use bytemuck::{Pod, Zeroable};
use glam::Vec3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    pub centre: Vec3,
    pub shape: u32,
    pub half_size: Vec3,
    pub yaw: f32,
    pub material: Material,
}

impl Instance {
    /// An instance with the middle of its base at `foot`.
    pub fn standing(shape: Shape, foot: Vec3, size: Vec3, yaw: f32, material: Material) -> Self {
        let half_size = size / 2.0;
        let centre = foot + Vec3::Y * half_size.y;
        Instance { centre, shape: shape as u32, half_size, yaw, material }
    }

    /// How far a point is from the rectangle under it, along the ground.
    pub fn distance_to(&self, point: Vec3) -> f32 {
        let local = (point - self.centre).rotate_y(-self.yaw);
        (local.abs() - self.half_size).max(Vec3::ZERO).with_y(0.0).length()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Material {
    colour: Vec3,
    roughness: f32,
    metallic: f32,
    /// From 0 to 1, the brightest that the G-buffer holds.
    glow: f32,
    _padding: [f32; 2],
}

impl Material {
    pub const fn plain(colour: Vec3, roughness: f32) -> Self {
        Material { colour, roughness, metallic: 0.0, glow: 0.0, _padding: [0.0; 2] }
    }

    pub const fn metal(colour: Vec3, roughness: f32) -> Self {
        Material { metallic: 1.0, ..Material::plain(colour, roughness) }
    }

    pub const fn glowing(colour: Vec3, glow: f32) -> Self {
        Material { glow, ..Material::plain(colour, 0.4) }
    }
}

/// A point light.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Lamp {
    pub position: Vec3,
    pub reach: f32,
    pub colour: Vec3,
    pub intensity: f32,
}
