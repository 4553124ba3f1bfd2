//! Screen-space ambient occlusion, and the blur that smooths its noise.

use super::{Builder, camera::Camera, gbuffer::GBuffer};
use heddle::{Dispatch, Entity, Params, wgpu::TextureFormat::R32Float};

/// Returns the share of the sky's light that reaches each pixel.
pub fn spawn(builder: &mut Builder, camera: &Camera, gbuffer: &GBuffer) -> Entity {
    let shader = builder.engine.spawn(shader!("camera.wgsl" => "ambient_occlusion.wgsl"));
    let writing = |entry: &'static str, target| {
        (Dispatch::new(shader).entry(entry))
            .bind("camera", camera.uniform)
            .bind("depth", gbuffer.depth)
            .bind("normals", gbuffer.normals)
            .overwrite("openness", target)
            .thread_per("openness")
    };
    let mut latest = builder.image("noisy occlusion", R32Float, 1.0);
    builder.pass("ambient occlusion", writing("estimate", latest));
    for (axis, step) in [("x", [1, 0]), ("y", [0, 1])] {
        let blurred = builder.image(format!("occlusion blurred in {axis}"), R32Float, 1.0);
        let blur = writing("blur", blurred).bind("noisy", latest);
        builder.pass(format!("blur occlusion {axis}"), (blur, Params::new().with("step", step)));
        latest = blurred;
    }
    latest
}
