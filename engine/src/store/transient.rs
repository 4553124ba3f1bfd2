//! The buffers and textures that plans put transients in. All graphs share them.

use super::Store;
use crate::Result;
use crate::components::TextureShape;
use crate::gpu::{GpuBuffer, GpuTexture, Object, Shared, Sweep, size_class};
use heddle_graph::{Block, Lane, Shape};
use rustc_hash::FxHashMap;
use std::{cmp::Reverse, collections::BTreeMap};

/// What makes transients that need objects of their own interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Buffer(u64),
    /// In the tracked lane, raw commands can't use it.
    Texture(TextureShape, Lane),
}

/// Interchangeable objects, each with its flag for [`Sweep`].
struct Shelf<T> {
    objects: Vec<(Shared<T>, bool)>,
    /// How many the plan being housed has taken.
    taken: usize,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Shelf { objects: Vec::new(), taken: 0 }
    }
}

impl<T> Shelf<T> {
    fn take(&mut self) -> Option<Shared<T>> {
        let (object, idle) = self.objects.get_mut(self.taken)?;
        *idle = false;
        self.taken += 1;
        Some(object.clone())
    }

    fn add_taken(&mut self, object: &Shared<T>) {
        self.objects.push((object.clone(), false));
        self.taken += 1;
    }

    fn sweep(&mut self, sweep: Sweep) -> bool {
        self.objects.retain_mut(|(object, idle)| sweep.keeps(object.is_only_owner(), idle));
        !self.objects.is_empty()
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    buffers: BTreeMap<u64, Shelf<GpuBuffer>>,
    textures: FxHashMap<(TextureShape, Lane), Shelf<GpuTexture>>,
}

impl Blocks {
    pub fn sweep(&mut self, sweep: Sweep) {
        self.buffers.retain(|_, shelf| shelf.sweep(sweep));
        self.textures.retain(|_, shelf| shelf.sweep(sweep));
    }
}

impl Store {
    /// A distinct object for each of a plan's blocks. `classes` has the shape of each texture class.
    pub fn house(&mut self, blocks: &[Block], classes: &[Class]) -> Result<Vec<Object>> {
        self.blocks.buffers.values_mut().for_each(|shelf| shelf.taken = 0);
        self.blocks.textures.values_mut().for_each(|shelf| shelf.taken = 0);
        let mut largest_first: Vec<_> = blocks.iter().enumerate().collect();
        largest_first.sort_by_key(|(_, block)| Reverse(block.bytes));

        let mut objects = vec![None; blocks.len()];
        for (index, block) in largest_first {
            objects[index] = Some(match block.shape {
                Shape::Buffer => Object::Buffer(self.block_buffer(block.bytes)?),
                Shape::Texture { class } => match classes[class as usize] {
                    Class::Buffer(bytes) => Object::Buffer(self.block_buffer(bytes)?),
                    Class::Texture(shape, lane) => {
                        Object::Texture(self.block_texture(shape, lane)?)
                    }
                },
            });
        }
        Ok(objects.into_iter().flatten().collect())
    }

    fn block_buffer(&mut self, bytes: u64) -> Result<Shared<GpuBuffer>> {
        // A far larger buffer would do too, but using it would stop it from ever being freed.
        let roomy = bytes..=bytes.saturating_mul(4).max(4 << 20);
        if let Some(buffer) =
            self.blocks.buffers.range_mut(roomy).find_map(|(_, shelf)| shelf.take())
        {
            return Ok(buffer);
        }
        let size = size_class(bytes, self.gpu.max_buffer_bytes());
        let buffer = self.zeroed_buffer(size, "transients")?;
        self.blocks.buffers.entry(size).or_default().add_taken(&buffer);
        Ok(buffer)
    }

    fn block_texture(&mut self, shape: TextureShape, lane: Lane) -> Result<Shared<GpuTexture>> {
        if let Some(texture) = self.blocks.textures.get_mut(&(shape, lane)).and_then(Shelf::take) {
            return Ok(texture);
        }
        let texture = self.zeroed_texture(shape, lane, "transient")?;
        self.blocks.textures.entry((shape, lane)).or_default().add_taken(&texture);
        Ok(texture)
    }
}
