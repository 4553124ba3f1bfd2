//! The depth pyramid: each texel holds the farthest depth of the pixels under it.

use super::Builder;
use heddle::Entity;
use heddle_passes::DepthPyramid;

pub struct Pyramid {
    /// Its first level is half the picture's size.
    pub texture: Entity,
}

impl Pyramid {
    pub fn spawn(builder: &mut Builder) -> Self {
        let texture = DepthPyramid::texture_for(builder.picture).history();
        Pyramid { texture: builder.named("depth pyramid", texture) }
    }

    pub fn build_from(&self, builder: &mut Builder, depth: Entity) {
        // Depth is reversed, so the farthest is the least.
        builder.pass("reduce depth", DepthPyramid::min(depth, self.texture));
    }
}
