//! Finds the objects that a plan's transients are in.

use super::{Builder, Program};
use crate::Result;
use crate::gpu::Object;
use crate::scene::ResourceDesc;
use heddle_graph::{Repairs, ResourceId};

impl Program {
    /// Looks at the transients that repairs have moved, or else at all. Returns those that are now elsewhere.
    pub(super) fn allocate(
        &mut self,
        builder: &mut Builder,
        repairs: Option<&Repairs>,
    ) -> Result<Vec<ResourceId>> {
        let (plan, resources) = (&builder.lowered.plan, &builder.lowered.resources);
        let mut listed = repairs.map(|repairs| repairs.resources.clone());
        if repairs.is_none_or(|repairs| repairs.blocks) {
            let blocks =
                builder.store.allocate(plan.blocks(), &resources.classes, builder.headroom)?;
            listed.take_if(|_| !blocks.starts_with(&self.blocks));
            self.blocks = blocks;
        }
        self.allocations.resize(resources.all().len(), None);
        let listed =
            listed.unwrap_or_else(|| (0..self.allocations.len() as u32).map(ResourceId).collect());
        let mut moved = Vec::new();
        for id in listed {
            let place = |(block, offset): (u32, u64)| match (
                &self.blocks[block as usize],
                resources[id].desc,
            ) {
                (Object::Buffer(heap), ResourceDesc::Texture { shape, .. }) => {
                    let texture = match builder.gpu.labels {
                        true => builder.named_texture(resources[id].entity, heap, offset, shape),
                        false => builder.store.placed(heap, offset, shape),
                    };
                    texture.map(|texture| (Object::Texture(texture), 0))
                }
                (block, _) => Ok((block.clone(), offset)),
            };
            let allocation = plan.place_of(id).map(place).transpose()?;
            if self.allocations[id.index()] != allocation {
                self.allocations[id.index()] = allocation;
                moved.push(id);
            }
        }
        Ok(moved)
    }
}
