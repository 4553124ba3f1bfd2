//! The sun's shadow map.

use super::{Builder, camera::Camera, draw_list::DrawList};
use crate::scene::Scene;
use heddle::wgpu::{CompareFunction, DepthBiasState, TextureFormat};
use heddle::{Draw, Entity, RenderPass, Sampler, Texture};

const SIDE: u32 = 2048;
pub const BIAS: DepthBiasState = DepthBiasState { constant: 0, slope_scale: 2.0, clamp: 0.0 };

/// Draws the garden's, and returns the bindings of `shadow_map.wgsl`.
pub fn spawn(builder: &mut Builder, scene: &Scene, camera: &Camera) -> Vec<(String, Entity)> {
    let shader = shader!(
        "../scene/instance.wgsl", "../scene/sun.wgsl", "camera.wgsl", "draw_list.wgsl"
        => "shadow_cull.wgsl"
    );
    let shader = builder.engine.spawn(shader);
    let casters = DrawList::spawn(builder, scene, "shadow");
    let cull = casters.filled_by(scene, shader).bind("camera", camera.uniform);
    builder.pass("shadow cull", cull.bind("sun", scene.sun));

    let shader = shader!("../scene/instance.wgsl", "../scene/sun.wgsl" => "shadow.wgsl");
    let (shader, (map, pass)) = (builder.engine.spawn(shader), map_and_pass(builder));
    let caster = Draw::new(shader).depth_only().bind("sun", scene.sun).depth_bias(BIAS);
    casters.draw(builder, scene, pass, |_| caster.clone());
    bindings(builder, map)
}

/// A map, and the render pass that fills it.
pub fn map_and_pass(builder: &mut Builder) -> (Entity, Entity) {
    let map = builder
        .named("shadow map", Texture::new(TextureFormat::Depth32Float, SIDE, SIDE).transient());
    (map, builder.pass("shadows", RenderPass::new().clear_depth(map, 1.0)))
}

pub fn bindings(builder: &mut Builder, map: Entity) -> Vec<(String, Entity)> {
    let comparison =
        builder.named("shadow comparison", Sampler::linear().compare(CompareFunction::LessEqual));
    vec![("shadow_map".to_owned(), map), ("comparison".to_owned(), comparison)]
}
