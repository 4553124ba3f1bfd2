//! The sun, and the box that its shadow map covers.

use super::garden::{HEIGHT, RADIUS};
use bytemuck::{Pod, Zeroable};
use glam::camera::rh::{proj::directx::orthographic, view::look_to_mat4};
use glam::{Mat4, Vec3, vec3};

/// Laid out as in `sun.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sun {
    shadow_from_world: Mat4,
    toward: Vec3,
    shadow_width: f32,
    colour: Vec3,
    intensity: f32,
}

impl Sun {
    pub fn evening() -> Self {
        let toward = vec3(-0.78, 0.52, 0.36).normalize();
        let view = look_to_mat4(Vec3::Y * HEIGHT / 2.0, -toward, Vec3::Y);
        // The garden is a squat cylinder, so a low sun sees it much wider than tall.
        let (up, deep) = (RADIUS * toward.y + HEIGHT / 2.0, RADIUS + HEIGHT);
        Sun {
            shadow_from_world: orthographic(-RADIUS, RADIUS, -up, up, -deep, deep) * view,
            toward,
            shadow_width: 2.0 * RADIUS,
            colour: vec3(1.0, 0.74, 0.5),
            intensity: 7.5,
        }
    }

    /// A whiter one, whose map covers a sphere.
    pub fn over(centre: Vec3, radius: f32) -> Self {
        let toward = vec3(-0.35, 0.72, 0.6).normalize();
        Sun {
            shadow_from_world: orthographic(-radius, radius, -radius, radius, -radius, radius)
                * look_to_mat4(centre, -toward, Vec3::Y),
            toward,
            shadow_width: 2.0 * radius,
            colour: vec3(1.0, 0.9, 0.72),
            intensity: 4.5,
        }
    }
}
