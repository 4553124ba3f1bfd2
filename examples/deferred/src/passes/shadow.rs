//! The sun's shadow map.

use super::{Builder, camera::Camera, draw_list::DrawList};
use crate::scene::Scene;
use heddle::wgpu::{DepthBiasState, TextureFormat};
use heddle::{Draw, Entity, RenderPass, Texture};

const SIDE: u32 = 2048;

pub fn spawn(builder: &mut Builder, scene: &Scene, camera: &Camera) -> Entity {
    let shader = shader!(
        "../scene/instance.wgsl", "../scene/sun.wgsl", "camera.wgsl", "draw_list.wgsl"
        => "shadow_cull.wgsl"
    );
    let shader = builder.engine.spawn(shader);
    let casters = DrawList::spawn(builder, scene, "shadow");
    let cull = casters.filled_by(scene, shader).bind("camera", camera.uniform);
    builder.pass("shadow cull", cull.bind("sun", scene.sun));

    let map = Texture::new(TextureFormat::Depth32Float, SIDE, SIDE).transient();
    let map = builder.named("shadow map", map);
    let shader = shader!("../scene/instance.wgsl", "../scene/sun.wgsl" => "shadow.wgsl");
    let shader = builder.engine.spawn(shader);
    let pass = builder.pass("shadows", RenderPass::new().clear_depth(map, 1.0));
    let bias = DepthBiasState { constant: 0, slope_scale: 2.0, clamp: 0.0 };
    let caster = Draw::new(shader).depth_only().bind("sun", scene.sun).depth_bias(bias);
    casters.draw(builder, scene, pass, |_| caster.clone());
    map
}
