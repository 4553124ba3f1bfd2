//! A table's descriptor set, which is written while recordings and frames use it.
//!
//! Vulkan allows that for the descriptors that no pending command reaches, in a binding that is partly bound and is
//! updated after binding (VUID-vkUpdateDescriptorSets-None-03047). A shader reaches only those that the table's directory names.

use super::{Context, failed};
use crate::Result;
use crate::capabilities::TableLayout;
use crate::gpu::Place;
use crate::util::lock;
use ash::vk;
use std::sync::{Arc, Mutex};

pub(crate) struct Table {
    pub(super) handle: vk::DescriptorSet,
    /// One thread at a time writes the set.
    writing: Mutex<()>,
    pool: vk::DescriptorPool,
    layout: vk::DescriptorSetLayout,
    ty: vk::DescriptorType,
    context: Arc<Context>,
}

/// Its owner must also own its texture.
pub(crate) struct TableView {
    handle: vk::ImageView,
    context: Arc<Context>,
}

fn descriptor_type(table: TableLayout) -> vk::DescriptorType {
    if table.textures.is_some() {
        vk::DescriptorType::SAMPLED_IMAGE
    } else {
        vk::DescriptorType::STORAGE_BUFFER
    }
}

impl Context {
    /// Its caller must destroy it. All for equal tables are compatible.
    pub(super) fn create_table_layout(
        &self,
        table: TableLayout,
    ) -> Result<vk::DescriptorSetLayout> {
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(descriptor_type(table))
            .descriptor_count(table.descriptors)
            .stage_flags(vk::ShaderStageFlags::ALL)];
        let flags = [vk::DescriptorBindingFlags::PARTIALLY_BOUND
            | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND];
        let mut flags =
            vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        // SAFETY: a table has a layout only within wgpu's limit for such sets, and with the features for which wgpu
        // enables both flags.
        unsafe { self.device.create_descriptor_set_layout(&info, None) }
            .map_err(failed("create a table"))
    }

    pub fn create_table(self: &Arc<Self>, table: TableLayout) -> Result<Table> {
        let (layout, ty, (handle, writing, pool)) =
            (self.create_table_layout(table)?, descriptor_type(table), Default::default());
        // Filled in step by step, so that dropping it cleans up after a failure.
        let mut new = Table { handle, writing, pool, layout, ty, context: self.clone() };
        let (sizes, layouts) =
            ([vk::DescriptorPoolSize { ty, descriptor_count: table.descriptors }], [layout]);
        let info = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the pool is new, and has room for exactly this set.
        unsafe {
            new.pool = self
                .device
                .create_descriptor_pool(&info, None)
                .map_err(failed("create a table"))?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(new.pool)
                .set_layouts(&layouts);
            new.handle =
                self.device.allocate_descriptor_sets(&info).map_err(failed("create a table"))?[0];
        }
        Ok(new)
    }
}

impl Table {
    /// For a descriptor that no unfinished frame's directory names, and a part of one of this executor's own objects.
    pub fn set(
        &self,
        descriptor: u32,
        place: &Place,
        dimension: Option<wgpu::TextureViewDimension>,
    ) -> Result<Option<TableView>> {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.handle)
            .dst_array_element(descriptor)
            .descriptor_type(self.ty);
        let (buffer, image, mut view) =
            (&mut [Default::default()], &mut [Default::default()], None);
        let write = match place {
            Place::Buffer(slice) => {
                buffer[0] = vk::DescriptorBufferInfo {
                    buffer: slice.buffer.handle(),
                    offset: slice.offset,
                    range: slice.padded_bytes(),
                };
                write.buffer_info(buffer)
            }
            Place::Texture(texels) => {
                let handle = self.context.create_view(texels, dimension)?;
                view = Some(TableView { handle, context: self.context.clone() });
                image[0] = vk::DescriptorImageInfo::default()
                    .image_view(handle)
                    .image_layout(texels.texture.resting_layout());
                write.image_info(image)
            }
        };
        let _writing = lock(&self.writing);
        // SAFETY: no pending command reaches the descriptor, and the scene has checked that the place suits the table.
        unsafe { self.context.device.update_descriptor_sets(&[write], &[]) };
        Ok(view)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: unfinished frames own their tables. A null handle is ignored.
        unsafe {
            self.context.device.destroy_descriptor_pool(self.pool, None);
            self.context.device.destroy_descriptor_set_layout(self.layout, None);
        }
    }
}

impl Drop for TableView {
    fn drop(&mut self) {
        // SAFETY: it is kept until the frames whose directories name it have finished.
        unsafe { self.context.device.destroy_image_view(self.handle, None) };
    }
}
