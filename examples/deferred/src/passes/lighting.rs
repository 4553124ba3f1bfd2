//! Lights the G-buffer, and fills in the sky.

use super::{Builder, HDR, camera::Camera, gbuffer::GBuffer};
use heddle::{Dispatch, Entity, Name, Shader};

pub fn garden_shader() -> (Name, Shader) {
    let (name, shader) = shader!("../scene/sun.wgsl", "camera.wgsl", "sky.wgsl", "brdf.wgsl", "shade.wgsl", "shadow_map.wgsl" => "lighting.wgsl");
    (name, shader.define("IS_MODEL", false).define("TRACES_RAYS", false))
}

/// `shader` is a form of `lighting.wgsl`, and `lights` are its bindings for the lights and their shadows.
pub fn spawn(
    builder: &mut Builder,
    shader: Entity,
    camera: &Camera,
    gbuffer: &GBuffer,
    openness: Entity,
    lights: Vec<(String, Entity)>,
) -> Entity {
    let lit = builder.image("lit", HDR, 1.0);
    let light = Dispatch::new(shader)
        .bind("camera", camera.uniform)
        .bind("albedo", gbuffer.albedo)
        .bind("normals", gbuffer.normals)
        .bind("finish", gbuffer.finish)
        .bind("depth", gbuffer.depth)
        .bind("openness", openness)
        .overwrite("lit", lit);
    let light = lights.into_iter().fold(light, |light, (name, it)| light.bind(name, it));
    builder.pass("lighting", light.thread_per("lit"));
    lit
}
