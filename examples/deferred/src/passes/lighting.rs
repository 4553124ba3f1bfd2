//! Lights the G-buffer, and fills in the sky.

use super::{Builder, HDR, camera::Camera, gbuffer::GBuffer};
use crate::scene::Scene;
use heddle::{Dispatch, Entity, Sampler, wgpu::CompareFunction};

pub fn spawn(
    builder: &mut Builder,
    scene: &Scene,
    camera: &Camera,
    gbuffer: &GBuffer,
    shadow_map: Entity,
    openness: Entity,
) -> Entity {
    let shader =
        shader!("../scene/sun.wgsl", "camera.wgsl", "sky.wgsl", "brdf.wgsl" => "lighting.wgsl");
    let shader = builder.engine.spawn(shader);
    let comparison = Sampler::linear().compare(CompareFunction::LessEqual);
    let comparison = builder.named("shadow comparison", comparison);
    let lit = builder.image("lit", HDR, 1.0);
    let light = Dispatch::new(shader)
        .bind("camera", camera.uniform)
        .bind("sun", scene.sun)
        .bind("lamps", scene.lamps)
        .bind("albedo", gbuffer.albedo)
        .bind("normals", gbuffer.normals)
        .bind("finish", gbuffer.finish)
        .bind("depth", gbuffer.depth)
        .bind("openness", openness)
        .bind("shadow_map", shadow_map)
        .bind("comparison", comparison)
        .overwrite("lit", lit);
    builder.pass("lighting", light.thread_per("lit"));
    lit
}
