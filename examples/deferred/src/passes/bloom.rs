//! Bloom: halves the picture again and again, then sums the levels on the way back up.

use super::{Builder, HDR};
use heddle::{Dispatch, Entity, Sampler};

const LEVELS: i32 = 6;

/// Returns the spread light, at half the picture's size.
pub fn spawn(builder: &mut Builder, light: Entity) -> Entity {
    let shader = builder.engine.spawn(shader!(=> "bloom.wgsl"));
    let bilinear = builder.named("bloom sampler", Sampler::linear());
    let resample = |entry: &'static str, source, result| {
        (Dispatch::new(shader).entry(entry))
            .bind("source", source)
            .bind("bilinear", bilinear)
            .overwrite("result", result)
            .thread_per("result")
    };

    let mut latest = light;
    let mut shrunk = Vec::new();
    for level in 1..=LEVELS {
        let smaller = builder.image(format!("bloom down {level}"), HDR, 0.5f64.powi(level));
        builder.pass(format!("shrink bloom {level}"), resample("shrink", latest, smaller));
        shrunk.push(smaller);
        latest = smaller;
    }
    for (level, &detail) in (1..LEVELS).zip(&shrunk).rev() {
        let larger = builder.image(format!("bloom up {level}"), HDR, 0.5f64.powi(level));
        let grow = resample("grow", latest, larger).bind("detail", detail);
        builder.pass(format!("grow bloom {level}"), grow);
        latest = larger;
    }
    latest
}
