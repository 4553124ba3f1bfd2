//! What tables need of a device, and how they lie on it.

use super::Capabilities;
use crate::components::Table;
use crate::{Result, error::fault};
use heddle_graph::Lane;
use wgpu::{Features, TextureSampleType, TextureViewDimension};

/// All about a table that a pipeline rests on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TableLayout {
    /// As in a [`Table`].
    pub textures: Option<(TextureViewDimension, TextureSampleType)>,
    /// The first is for every index with no member.
    pub descriptors: u32,
}

impl Capabilities {
    pub fn check_table_features(&self, is_of_buffers: bool) -> Result<()> {
        let mut needed = Features::TEXTURE_BINDING_ARRAY
            | Features::PARTIALLY_BOUND_BINDING_ARRAY
            | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING;
        needed.set(
            Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY,
            is_of_buffers,
        );
        // wgpu's own checks would use one thread's buffer for its neighbours too.
        let is_checked =
            self.lane == Lane::Raw || self.spirv.as_ref().is_some_and(|it| it.checks_buffers);
        match (needed - self.features).iter_names().next() {
            Some((name, _)) => Err(fault!(Unsupported, "a table needs the device feature {name}")),
            None if is_of_buffers && !is_checked => Err(fault!(
                Unsupported,
                "through wgpu, a table of buffers needs Vulkan's robustBufferAccess2"
            )
            .help("use the Vulkan executor")),
            None => Ok(()),
        }
    }

    pub fn table_layout(&self, table: &Table) -> Result<TableLayout> {
        self.check_table_features(table.textures.is_none())?;
        let (capacity, limit) =
            (table.capacity, self.limits.max_binding_array_elements_per_shader_stage);
        if capacity >= limit {
            let error = fault!(
                Limit,
                "a table has a capacity of {capacity}, and the device's limit is {}",
                limit.saturating_sub(1)
            );
            return Err(error
                .help("the limit is one less than `max_binding_array_elements_per_shader_stage`"));
        }
        // Raw frames in flight still use the descriptors of the members that have been replaced.
        let spare = if self.lane == Lane::Raw { capacity / 8 + 64 } else { 0 };
        Ok(TableLayout {
            textures: table.textures,
            descriptors: (capacity + 1).saturating_add(spare).min(limit),
        })
    }
}
