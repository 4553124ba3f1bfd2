//! The depth pyramid: each texel holds the farthest depth of the pixels under it.

use super::Builder;
use heddle::{Dispatch, Entity, Texture, View, wgpu::TextureFormat::R32Float};

/// Enough for a picture of 65,536 pixels a side. The passes of levels that it lacks are skipped.
const MOST_LEVELS: u32 = 16;

pub struct Pyramid {
    /// Its first level is half the picture's size.
    pub texture: Entity,
}

impl Pyramid {
    pub fn spawn(builder: &mut Builder) -> Self {
        let texture = Texture::relative(R32Float, builder.picture, 0.5).mips(Texture::ALL_MIPS);
        Pyramid { texture: builder.named("depth pyramid", texture.history()) }
    }

    pub fn build_from(&self, builder: &mut Builder, depth: Entity) {
        let shader = builder.engine.spawn(shader!(=> "pyramid.wgsl"));
        let mut finer = View::of(depth);
        for level in 0..MOST_LEVELS {
            let coarser = View::of(self.texture).mip(level);
            let reduce = Dispatch::new(shader).bind("finer", finer).overwrite("coarser", coarser);
            let name = format!("reduce depth {level}");
            builder.pass(name, reduce.thread_per("coarser"));
            finer = coarser;
        }
    }
}
