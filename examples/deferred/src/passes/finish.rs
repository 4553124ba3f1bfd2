//! Turns light into the picture's sRGB values, with ready-made passes.

use super::{Builder, HDR};
use heddle::Entity;
use heddle_passes::{Bloom, ToneMap};

pub fn spawn(builder: &mut Builder, light: Entity) {
    let glowing = builder.image("glowing", HDR, 1.0);
    builder.pass("bloom", Bloom::new(light, glowing).intensity(0.13).spread(0.52));
    let map = ToneMap::new(glowing, builder.picture).exposure(0.64).vignette(0.3).dither(true);
    builder.pass("tone map", map);
}
