//! Tables of textures or buffers, which shaders index at run time.

use bevy_ecs::{component::Component, entity::Entity};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use wgpu::{TextureSampleType, TextureViewDimension};

/// Many textures or buffers in one binding, for a shader to index. The shader declares it as a
/// binding array with no length.
///
/// The table's *members* are the entities that have an [`InTable`] for it.
///
/// ```
/// # use heddle::{*, wgpu::TextureFormat::Rgba8UnormSrgb};
/// # let mut world = bevy_ecs::world::World::new();
/// let materials = world.spawn(Table::textures(10_000)).id();
/// let brick = Texture::new(Rgba8UnormSrgb, 1, 1).with_contents(&[180u8, 70, 50, 255]);
/// world.spawn((brick, InTable::new(materials, 7)));
/// ```
///
/// # Rules
///
/// - An index that has no member, or is past the capacity, reads as zeros. In a table of buffers,
///   the array at such an index has a length of 0.
/// - Shaders can only read a table. To write a member, or any other part of the member's resource,
///   bind it directly in a pass that doesn't bind the table. Heddle orders that pass with the
///   table's readers, as it does for any resource.
/// - Each buffer must be large enough for the struct or block that the shader declares. If that
///   ends in a runtime-sized array, the buffer must have room for one element. Otherwise the pass
///   has a fault. The struct or block may take up to 1 MiB.
///
/// # What the device needs
///
/// A table of textures needs the features `TEXTURE_BINDING_ARRAY`, `PARTIALLY_BOUND_BINDING_ARRAY`
/// and `SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING`. A table of buffers also
/// needs `BUFFER_BINDING_ARRAY` and `STORAGE_RESOURCE_BINDING_ARRAY`. On the portable executor, a
/// table of buffers needs a driver with `robustBufferAccess2` as well.
///
/// All of a shader's tables together must fit in the limit
/// `max_binding_array_elements_per_shader_stage`. On Vulkan, each table takes an eighth more than
/// its capacity. The extra room holds old members that unfinished frames still use.
///
/// # Cost
///
/// On the Vulkan executor, changing a member records no commands, and costs the same in a table of
/// any size. The portable executor rebuilds the table's bind group in each frame where a member
/// changed.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
pub struct Table {
    pub(crate) capacity: u32,
    /// How shaders see its members, unless those are buffers.
    pub(crate) textures: Option<(TextureViewDimension, TextureSampleType)>,
}

impl Table {
    /// A table of filterable 2D textures, with indices below `capacity`. The textures may differ
    /// in size and format.
    pub fn textures(capacity: u32) -> Self {
        Table::textures_of(
            capacity,
            TextureViewDimension::D2,
            TextureSampleType::Float { filterable: true },
        )
    }

    /// A table of another kind of texture, such as cubes or integer textures.
    pub fn textures_of(
        capacity: u32,
        dimension: TextureViewDimension,
        numbers: TextureSampleType,
    ) -> Self {
        Table { capacity, textures: Some((dimension, numbers)) }
    }

    /// A table of storage buffers, which may differ in size.
    pub fn buffers(capacity: u32) -> Self {
        Table { capacity, textures: None }
    }

    /// The size of the buffer that says where each index's descriptor is. Its last entry is for all indices past the end.
    pub(crate) fn directory_bytes(&self) -> u64 {
        8 * (u64::from(self.capacity) + 1)
    }
}

/// Makes this entity a member of a [`Table`]. The entity must be a persistent
/// [`Texture`](crate::Texture) or [`Buffer`](crate::Buffer), or a [`View`](crate::View) of one.
///
/// - To put a resource in several tables, or at several indices, spawn a view for each.
/// - You can spawn, replace or despawn members in any frame. Frames that are already submitted
///   keep the members that they had.
/// - If several members have the same index, the table uses the one whose `InTable` was created
///   last. So a detailed texture can take over from a rough one, and the rough one comes back when
///   you despawn the detailed one.
/// - A member that is [`Loading`](crate::Loading) counts as absent.
/// - A member that doesn't suit its table is reported as a fault by each frame that reads the
///   table. Its index counts as vacant, and the passes still run.
/// - Imports, transients and history resources can't be members, and a member can't be in a
///   [`Swap`](crate::Swap). The reason is that the GPU object behind each of those changes from
///   frame to frame. Copy such a resource into a member, or bind it separately.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::annotated, on_remove = crate::components::hooks::annotated)]
pub struct InTable {
    #[entities]
    pub(crate) table: Entity,
    pub(crate) index: u32,
    /// Greater for each that is made.
    pub(crate) serial: u64,
}

impl InTable {
    /// Puts the entity at this index of this table.
    pub fn new(table: Entity, index: u32) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        InTable { table, index, serial: MADE.fetch_add(1, Relaxed) }
    }

    /// Its index.
    pub fn index(&self) -> u32 {
        self.index
    }
}
