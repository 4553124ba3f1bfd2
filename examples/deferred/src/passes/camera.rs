//! The camera's path, and the pass that fits it to the picture's size.

use super::Builder;
use glam::{Vec3, camera::rh::view::look_at_mat4, vec3};
use heddle::{Buffer, Dispatch, Engine, Entity, Params};
use std::f32::consts::TAU;

const FRAMES_PER_ORBIT: u32 = 7200;
const JITTER_PERIOD: u32 = 16;
const VERTICAL_FIELD_OF_VIEW: f32 = 0.85;
/// The size of `Camera` in `camera.wgsl`.
const UNIFORM_BYTES: u64 = 112;

pub struct Camera {
    /// It has history, so its previous view is the one that the history textures were made with.
    pub uniform: Entity,
    pass: Entity,
    orbit: Orbit,
}

/// Where the camera is and what it looks at, before both are turned about the y axis.
#[derive(Clone, Copy)]
pub struct Orbit {
    eye: Vec3,
    target: Vec3,
}

impl Orbit {
    pub const GARDEN: Orbit = Orbit { eye: vec3(0.0, 5.2, 18.0), target: vec3(-2.0, 1.9, 0.0) };

    /// One that keeps a sphere on the y axis in view.
    pub fn around(target: Vec3, radius: f32) -> Self {
        Orbit {
            eye: target
                + vec3(0.0, 0.3, 1.0).normalize() * radius / (VERTICAL_FIELD_OF_VIEW / 2.0).sin(),
            target,
        }
    }
}

impl Camera {
    pub fn spawn(builder: &mut Builder, orbit: Orbit) -> Self {
        let uniform = builder.named("camera", Buffer::new(UNIFORM_BYTES).history());
        let shader = builder.engine.spawn(shader!("camera.wgsl" => "fit_camera.wgsl"));
        let fit = Dispatch::new(shader).bind("picture", builder.picture).bind("camera", uniform);
        let mut params = Params::new().with("field_of_view", VERTICAL_FIELD_OF_VIEW);
        pose(&mut params, orbit, 0);
        Camera { uniform, orbit, pass: builder.pass("fit camera", (fit, params)) }
    }

    pub fn set_frame(&self, engine: &mut Engine, index: u32) {
        if let Some(mut params) = engine.world().get_mut::<Params>(self.pass) {
            pose(&mut params, self.orbit, index);
        }
    }
}

fn pose(params: &mut Params, orbit: Orbit, frame: u32) {
    let angle = 0.42 + TAU * (frame % FRAMES_PER_ORBIT) as f32 / FRAMES_PER_ORBIT as f32;
    let [eye, target] = [orbit.eye, orbit.target].map(|it| it.rotate_y(angle));
    let phase = frame % JITTER_PERIOD;
    params.set("view_from_world", look_at_mat4(eye, target, Vec3::Y).to_cols_array());
    params.set("eye", eye.to_array());
    params.set("phase", phase);
    params.set("jitter_pixels", [2, 3].map(|base| halton(phase + 1, base) - 0.5));
}

/// The digits of `index`, mirrored about the point.
fn halton(index: u32, base: u32) -> f32 {
    match index {
        0 => 0.0,
        _ => ((index % base) as f32 + halton(index / base, base)) / base as f32,
    }
}
