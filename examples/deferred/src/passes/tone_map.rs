//! Turns light into the picture's sRGB values.

use super::Builder;
use heddle::{Dispatch, Entity, Params, Sampler};

pub fn spawn(builder: &mut Builder, light: Entity, bloom: Entity) {
    let shader = builder.engine.spawn(shader!(=> "tone_map.wgsl"));
    let bilinear = builder.named("tone map sampler", Sampler::linear());
    let map = Dispatch::new(shader)
        .bind("light", light)
        .bind("bloom", bloom)
        .bind("bilinear", bilinear)
        .overwrite("picture", builder.picture)
        .thread_per("picture");
    let look = Params::new().with("exposure", 0.64).with("bloom_share", 0.13).with("vignette", 0.6);
    builder.pass("tone map", (map, look));
}
