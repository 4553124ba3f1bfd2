//! Descriptor sets. Each pipeline recycles its own, so pools never fragment.

use super::{Pipeline, failed, lock};
use crate::Result;
use crate::gpu::{Bound, HostUses, Place, Texels};
use crate::shader::{Slot, SlotKind};
use ash::vk;
use heddle_graph::Usage;
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct SetPool {
    pub pools: Vec<vk::DescriptorPool>,
    free: Vec<vk::DescriptorSet>,
}

/// Its owner must also own what it names.
pub(crate) struct DescriptorSet {
    /// Null where the shader binds nothing.
    pub(super) handle: vk::DescriptorSet,
    /// The sets of the tables whose directories it has.
    pub(super) tables: Vec<vk::DescriptorSet>,
    pub(super) pipeline: Arc<Pipeline>,
    views: Vec<vk::ImageView>,
}

pub(super) fn descriptor_type(slot: &Slot, dynamic: bool) -> vk::DescriptorType {
    match slot.kind {
        SlotKind::Buffer(_) => match (slot.usage, dynamic) {
            (Usage::Uniform, false) => vk::DescriptorType::UNIFORM_BUFFER,
            (Usage::Uniform, true) => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            (_, false) => vk::DescriptorType::STORAGE_BUFFER,
            (_, true) => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        },
        SlotKind::Sampled { .. } => vk::DescriptorType::SAMPLED_IMAGE,
        SlotKind::Storage { .. } => vk::DescriptorType::STORAGE_IMAGE,
        SlotKind::Sampler { .. } => vk::DescriptorType::SAMPLER,
        SlotKind::Structure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
    }
}

enum Info {
    Buffer([vk::DescriptorBufferInfo; 1]),
    Image([vk::DescriptorImageInfo; 1]),
    Structure,
}

impl Pipeline {
    /// `uses` must have all of the bindings that are of wgpu's own objects.
    pub(in crate::gpu) fn bind(
        self: &Arc<Self>,
        slots: &[Slot],
        bound: &[Bound],
        uses: &HostUses,
    ) -> Result<DescriptorSet> {
        self.context.pinned(uses, || self.write_set(slots, bound))?
    }

    fn write_set(self: &Arc<Self>, slots: &[Slot], bound: &[Bound]) -> Result<DescriptorSet> {
        let handle = if slots.is_empty() { vk::DescriptorSet::null() } else { self.take_set()? };
        let tables = bound.iter().filter_map(|it| Some(it.table()?.raw()?.handle)).collect();
        let mut set = DescriptorSet { handle, tables, pipeline: self.clone(), views: Vec::new() };
        let mut infos = SmallVec::<[Info; 8]>::new();
        for (slot, bound) in slots.iter().zip(bound) {
            let image = vk::DescriptorImageInfo::default();
            infos.push(match bound {
                _ if let Some(structure) = bound.structure().and_then(|it| it.raw.as_ref()) => {
                    let handles = [structure.handle];
                    let mut named = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                        .acceleration_structures(&handles);
                    let write = self
                        .write(&set, infos.len() as u32)
                        .descriptor_count(1)
                        .push_next(&mut named);
                    // SAFETY: no recording uses a free set, and the slot is for a structure.
                    unsafe { self.context.device.update_descriptor_sets(&[write], &[]) };
                    Info::Structure
                }
                Bound::Place(Place::Buffer(slice)) => Info::Buffer([vk::DescriptorBufferInfo {
                    buffer: slice.buffer.handle(),
                    offset: slice.offset,
                    range: slice.padded_bytes(),
                }]),
                Bound::Place(Place::Texture(texels)) => Info::Image([image
                    .image_layout(texels.texture.resting_layout())
                    .image_view(set.add_view(slot, texels)?)]),
                Bound::Sampler(sampler) => {
                    let raw = sampler.raw.as_ref().expect("this executor's samplers are raw");
                    Info::Image([image.sampler(raw.handle)])
                }
            });
        }
        let writes = self.writes(&set, &infos);
        // SAFETY: no recording uses a free set. Lowering matched each binding to its slot, and
        // checked its range and alignment. wgpu's own objects are pinned.
        unsafe { self.context.device.update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }

    /// For a batched pipeline: an array of its width for each slot.
    pub(super) fn bind_arrays(
        self: &Arc<Self>,
        arrays: &[Vec<vk::DescriptorBufferInfo>],
    ) -> Result<DescriptorSet> {
        let set = DescriptorSet {
            handle: self.take_set()?,
            tables: Vec::new(),
            pipeline: self.clone(),
            views: Vec::new(),
        };
        let writes: Vec<_> = (0..)
            .zip(arrays)
            .map(|(binding, array)| self.write(&set, binding).buffer_info(array))
            .collect();
        // SAFETY: no recording uses a free set, and each element is a binding of a lowered pass.
        unsafe { self.context.device.update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }

    fn writes<'a>(
        &self,
        set: &DescriptorSet,
        infos: &'a [Info],
    ) -> SmallVec<[vk::WriteDescriptorSet<'a>; 8]> {
        let write = |(slot, info): (u32, &'a Info)| match info {
            Info::Buffer(info) => Some(self.write(set, slot).buffer_info(info)),
            Info::Image(info) => Some(self.write(set, slot).image_info(info)),
            Info::Structure => None,
        };
        (0..).zip(infos).filter_map(write).collect()
    }

    fn write<'a>(&self, set: &DescriptorSet, slot: u32) -> vk::WriteDescriptorSet<'a> {
        let (ty, binding, element) = self.descriptors[slot as usize];
        vk::WriteDescriptorSet::default()
            .dst_set(set.handle)
            .dst_binding(binding)
            .dst_array_element(element)
            .descriptor_type(ty)
    }

    fn take_set(&self) -> Result<vk::DescriptorSet> {
        let mut sets = lock(&self.sets);
        if sets.free.is_empty() {
            self.refill(&mut sets)?;
        }
        Ok(sets.free.pop().expect("it was just refilled"))
    }

    pub(super) fn refill(&self, sets: &mut SetPool) -> Result<()> {
        let count = 8u32 << sets.pools.len().min(if self.width == 1 { 7 } else { 3 });
        let sizes: Vec<_> = self
            .descriptors
            .iter()
            .map(|&(ty, ..)| vk::DescriptorPoolSize { ty, descriptor_count: count * self.width })
            .collect();
        let layouts = vec![self.set_layout; count as usize];
        let (device, failure) = (&self.context.device, failed("allocate descriptors"));
        // SAFETY: the pool is new and has room for exactly these sets.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None).map_err(&failure)?;
            sets.pools.push(pool);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            sets.free = device.allocate_descriptor_sets(&info).map_err(&failure)?;
        }
        Ok(())
    }
}

impl DescriptorSet {
    fn add_view(&mut self, slot: &Slot, texels: &Texels) -> Result<vk::ImageView> {
        let view = self.pipeline.context.create_view(texels, slot.view_dimension())?;
        self.views.push(view);
        Ok(view)
    }
}

impl Drop for DescriptorSet {
    fn drop(&mut self) {
        for &view in &self.views {
            // SAFETY: only this set names the view, and unfinished frames own their sets.
            unsafe { self.pipeline.context.device.destroy_image_view(view, None) };
        }
        if self.handle != vk::DescriptorSet::null() {
            lock(&self.pipeline.sets).free.push(self.handle);
        }
    }
}
