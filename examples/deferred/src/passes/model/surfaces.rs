//! Draws a model's opaque and masked surfaces into the G-buffer, lights that, and blends the rest over it.

use super::{cull::Visible, scene::ModelScene, shadows};
use crate::Shadows;
use crate::model::{Coverage, Model};
use crate::passes::{Builder, HDR, ambient_occlusion, camera::Camera, gbuffer::GBuffer, lighting};
use heddle::wgpu::{BlendState, CompareFunction};
use heddle::{Buffer, Entity, PassOf, RenderPass};

/// A shader that lights surfaces of a model, with either kind of shadows.
macro_rules! lit_shader {
    ($shadows:expr; $($snippet:literal),* => $file:literal) => {{
        let (name, shader) = match $shadows {
            Shadows::Rays => shader!($($snippet,)* "object.wgsl", "material.wgsl", "../../scene/sun.wgsl", "../camera.wgsl", "../sky.wgsl", "../brdf.wgsl", "../shade.wgsl", "shadow_rays.wgsl" => $file),
            Shadows::Map => shader!($($snippet,)* "object.wgsl", "material.wgsl", "../../scene/sun.wgsl", "../camera.wgsl", "../sky.wgsl", "../brdf.wgsl", "../shade.wgsl", "../shadow_map.wgsl" => $file),
        };
        (name, shader.define("IS_MODEL", true).define("TRACES_RAYS", $shadows == Shadows::Rays))
    }};
}

/// Returns the light that reaches each pixel.
pub fn spawn(
    builder: &mut Builder,
    (model, scene): (&Model, &ModelScene),
    camera: &Camera,
    gbuffer: &GBuffer,
    visible: &Visible,
    shadows: Shadows,
) -> Entity {
    let mut light = match shadows {
        Shadows::Rays => shadows::by_rays(builder, scene, model),
        Shadows::Map => shadows::by_map(builder, scene),
    };
    light.push(("sun".to_owned(), scene.sun));
    let draws = |builder: &mut Builder,
                 pass,
                 shader,
                 wanted: &[Coverage],
                 light: &[(String, Entity)]| {
        for (index, batch) in
            scene.batches.iter().enumerate().filter(|it| wanted.contains(&it.1.kind.coverage))
        {
            let draw = scene
                .draw(shader, batch.kind)
                .bind("camera", camera.uniform)
                .depth_test(CompareFunction::GreaterEqual);
            let draw = match batch.kind.coverage {
                Coverage::Opaque => draw.fragment_entry("opaque"),
                Coverage::Masked => draw.fragment_entry("masked"),
                Coverage::Blended => draw.blend(0, BlendState::ALPHA_BLENDING).depth_write(false),
            };
            let draw = light.iter().fold(draw, |draw, (name, it)| draw.bind(name.clone(), *it));
            builder.named(batch.kind.name(), (visible.counted(scene, index, draw), PassOf(pass)));
        }
    };

    // Its alpha is the occlusion that materials have baked in.
    let emitted = builder.image("emitted", HDR, 1.0);
    let shader = builder.engine.spawn(
        shader!("object.wgsl", "material.wgsl", "surface.wgsl", "../camera.wgsl" => "gbuffer.wgsl"),
    );
    let pass = builder.pass("G-buffer", gbuffer.cleared().clear_color(emitted, [0.0; 4]));
    draws(builder, pass, shader, &[Coverage::Opaque, Coverage::Masked], &[]);

    let openness = ambient_occlusion::spawn(builder, camera, gbuffer);
    let own = [
        ("emitted".to_owned(), emitted),
        ("lamps".to_owned(), builder.named("lamps", Buffer::new(0))),
    ];
    let shader = builder.engine.spawn(lit_shader!(shadows; => "../lighting.wgsl"));
    let lit = lighting::spawn(
        builder,
        shader,
        camera,
        gbuffer,
        openness,
        [&light[..], &scene.bindings, &own].concat(),
    );

    if scene.batches.iter().any(|it| it.kind.coverage == Coverage::Blended) {
        let shader = builder.engine.spawn(lit_shader!(shadows; "surface.wgsl" => "blend.wgsl"));
        let pass =
            builder.pass("blended surfaces", RenderPass::new().color(lit).depth(gbuffer.depth));
        draws(builder, pass, shader, &[Coverage::Blended], &light);
    }
    lit
}
