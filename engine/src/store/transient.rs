//! The memory that plans put transients in. Frames don't overlap, so all graphs share it.
//!
//! A plan's first block, which is its largest, goes in the first heap, its next in the second, and so on. Each heap is
//! as large as the neediest graph wants it.

use super::Store;
use crate::Result;
use crate::components::TextureShape;
use crate::gpu::{GpuBuffer, GpuTexture, Object, size_class};
use crate::ir::Class;
use crate::util::{Cache, Shared, Sweep};
use heddle_graph::{Block, Sharing};
use rustc_hash::FxHashMap;

/// A heap of up to this size is never worth shrinking.
const SMALL_HEAP_BYTES: u64 = 4 << 20;

struct Heap {
    buffer: Shared<GpuBuffer>,
    holds_textures: bool,
    /// The most that a plan has asked of it since the last sweep.
    recent_bytes: u64,
    idle: bool,
}

#[derive(Default)]
pub(crate) struct Transients {
    heaps: Vec<Option<Heap>>,
    /// Counts the times that a heap was replaced or freed, which outdates every program.
    pub generation: u64,
    /// By heap and offset.
    placed: Cache<(Shared<GpuBuffer>, u64, TextureShape), GpuTexture>,
    /// Each with its flag for [`Sweep`].
    pooled: FxHashMap<Class, Vec<(Object, bool)>>,
}

/// The blocks that go in heaps, in the order of those heaps, each with its index in the plan.
fn by_heap(blocks: &[Block]) -> impl Iterator<Item = (usize, &Block)> {
    blocks.iter().enumerate().filter(|(_, it)| !matches!(it.shape, Sharing::Pooled { .. }))
}

impl Transients {
    pub fn bytes(&self) -> u64 {
        let heaps = self.heaps.iter().flatten().map(|heap| heap.buffer.wgpu.size());
        let pooled = self.pooled.iter().map(|(class, objects)| match class {
            Class::Buffer(bytes) => bytes * objects.len() as u64,
            Class::Texture(shape, _) => shape.bytes() * objects.len() as u64,
        });
        heaps.chain(pooled).sum()
    }

    /// Frees what none of these plans needs, or what they need under half of. Returns whether a later
    /// sweep could free more.
    pub fn sweep<'a>(&mut self, sweep: Sweep, plans: impl Iterator<Item = &'a [Block]>) -> bool {
        let mut needs = vec![0; self.heaps.len()];
        for blocks in plans {
            needs
                .iter_mut()
                .zip(by_heap(blocks))
                .for_each(|(need, (_, block))| *need = block.bytes.max(*need));
        }
        self.placed.age();
        let mut unsettled = self.placed.sweep(sweep, true);
        for (heap, need) in self.heaps.iter_mut().zip(needs) {
            let freed = heap.take_if(|heap| {
                let size = heap.buffer.wgpu.size();
                let is_spare = |need: u64| need == 0 || size > SMALL_HEAP_BYTES && size / 2 > need;
                unsettled |= is_spare(need);
                !sweep.keeps(
                    is_spare(need.max(std::mem::take(&mut heap.recent_bytes))),
                    &mut heap.idle,
                )
            });
            self.generation += u64::from(freed.is_some() && need > 0);
        }
        self.pooled.retain(|_, objects| {
            objects.retain_mut(|(object, idle)| {
                unsettled |= object.is_only_owner();
                sweep.keeps(object.is_only_owner(), idle)
            });
            !objects.is_empty()
        });
        unsettled
    }
}

impl Store {
    /// A distinct object for each of a plan's blocks. Without `headroom`, no heap is made larger
    /// than its block.
    pub fn allocate(
        &mut self,
        blocks: &[Block],
        classes: &[Class],
        headroom: bool,
    ) -> Result<Vec<Object>> {
        let mut objects = vec![None; blocks.len()];
        for (rank, (index, block)) in by_heap(blocks).enumerate() {
            objects[index] = Some(Object::Buffer(self.heap(rank, block, headroom)?));
        }
        let mut taken = vec![0; classes.len()];
        for (object, block) in objects.iter_mut().zip(blocks) {
            if let Sharing::Pooled { class } = block.shape {
                *object = Some(self.pooled(classes[class as usize], taken[class as usize])?);
                taken[class as usize] += 1;
            }
        }
        Ok(objects.into_iter().flatten().collect())
    }

    /// A texture in a heap's memory. Its contents and its layout are undefined until it is claimed.
    pub fn placed(
        &mut self,
        heap: &Shared<GpuBuffer>,
        offset: u64,
        shape: TextureShape,
    ) -> Result<Shared<GpuTexture>> {
        self.transients.placed.get_or_try((heap.clone(), offset, shape), |_| {
            self.gpu.place_texture(shape, heap, offset)
        })
    }

    fn heap(&mut self, rank: usize, block: &Block, headroom: bool) -> Result<Shared<GpuBuffer>> {
        let heaps = &mut self.transients.heaps;
        heaps.resize_with(heaps.len().max(rank + 1), || None);
        let mut holds_textures = block.shape != Sharing::Buffer;
        let mut size = block.bytes;
        if let Some(heap) = &mut heaps[rank] {
            if heap.buffer.wgpu.size() >= size && heap.holds_textures >= holds_textures {
                heap.recent_bytes = heap.recent_bytes.max(size);
                return Ok(heap.buffer.clone());
            }
            holds_textures |= heap.holds_textures;
        }
        let old = heaps[rank].take();
        // A large heap is exact, until it has had to grow and so may again.
        if headroom && (old.is_some() || size <= SMALL_HEAP_BYTES) {
            size = size_class(size, self.gpu.caps.max_heap_bytes());
        }
        if let Some(old) = old {
            size = size.max(old.buffer.wgpu.size());
            self.transients.generation += 1;
        }
        let buffer = self.gpu.create_heap(size, holds_textures)?;
        self.zero(Object::Buffer(buffer.clone()))?;
        self.transients.heaps[rank] = Some(Heap {
            buffer: buffer.clone(),
            holds_textures,
            recent_bytes: block.bytes,
            idle: false,
        });
        Ok(buffer)
    }

    fn pooled(&mut self, class: Class, index: usize) -> Result<Object> {
        if let Some((object, idle)) =
            self.transients.pooled.get_mut(&class).and_then(|it| it.get_mut(index))
        {
            *idle = false;
            return Ok(object.clone());
        }
        let object = match class {
            Class::Buffer(bytes) => Object::Buffer(self.zeroed_buffer(bytes, "transient")?),
            Class::Texture(shape, lane) => {
                Object::Texture(self.zeroed_texture(shape, lane, "transient")?)
            }
        };
        self.transients.pooled.entry(class).or_default().push((object.clone(), false));
        Ok(object)
    }
}
