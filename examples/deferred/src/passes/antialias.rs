//! Temporal antialiasing: blends each jittered frame into the ones before it.

use super::{Builder, HDR, camera::Camera};
use heddle::{Dispatch, Entity, Sampler, Texture, View};

pub fn spawn(builder: &mut Builder, camera: &Camera, lit: Entity, depth: Entity) -> Entity {
    let shader = builder.engine.spawn(shader!("camera.wgsl" => "antialias.wgsl"));
    let bilinear = builder.named("history sampler", Sampler::linear());
    let blended = Texture::relative(HDR, builder.picture, 1.0).history();
    let blended = builder.named("antialiased", blended);
    let blend = Dispatch::new(shader)
        .bind("camera", camera.uniform)
        .bind("last_camera", View::of(camera.uniform).previous())
        .bind("lit", lit)
        .bind("depth", depth)
        .bind("history", View::of(blended).previous())
        .bind("bilinear", bilinear)
        .overwrite("blended", blended);
    builder.pass("antialias", blend.thread_per("blended"));
    blended
}
