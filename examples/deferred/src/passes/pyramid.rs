//! The depth pyramid: each texel holds the farthest depth of the pixels under it.

use super::Builder;
use heddle::{Dispatch, Engine, Entity, Off, Texture, View, wgpu::TextureFormat::R32Float};

/// Enough for a picture of 65,536 pixels a side.
const MOST_LEVELS: u32 = 16;

pub struct Pyramid {
    /// Its first level is half the picture's size.
    pub texture: Entity,
    /// The pass that writes each level.
    reductions: Vec<Entity>,
}

impl Pyramid {
    pub fn spawn(builder: &mut Builder) -> Self {
        let texture = Texture::relative(R32Float, builder.picture, 0.5).mips(Texture::ALL_MIPS);
        Pyramid { texture: builder.named("depth pyramid", texture.history()), reductions: vec![] }
    }

    pub fn build_from(&mut self, builder: &mut Builder, depth: Entity) {
        let shader = builder.engine.spawn(shader!(=> "pyramid.wgsl"));
        let mut finer = View::of(depth);
        for level in 0..MOST_LEVELS {
            let coarser = View::of(self.texture).mip(level);
            let reduce = Dispatch::new(shader).bind("finer", finer).overwrite("coarser", coarser);
            let name = format!("reduce depth {level}");
            self.reductions.push(builder.pass(name, reduce.thread_per("coarser")));
            finer = coarser;
        }
    }

    /// Switches off the passes whose levels don't exist for a picture of this size.
    pub fn fit(&self, engine: &mut Engine, width: u32, height: u32) {
        let levels = width.max(height).max(2).ilog2();
        for (level, &pass) in (0..).zip(&self.reductions) {
            let mut pass = engine.world().entity_mut(pass);
            match (level < levels, pass.contains::<Off>()) {
                (true, true) => pass.remove::<Off>(),
                (false, false) => pass.insert(Off),
                _ => continue,
            };
        }
    }
}
