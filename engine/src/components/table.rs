//! Tables of textures or buffers, which shaders index at run time.

use bevy_ecs::{component::Component, entity::Entity};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use wgpu::{TextureSampleType, TextureViewDimension};

/// Many textures or buffers as one binding, which a shader declares as an array of bindings with no fixed length.
///
/// Its members are the entities that have [`InTable`]. An index that is vacant, or past the capacity, reads zeros.
/// Shaders only read a table. A pass can write a member by binding that member itself.
///
/// ```
/// # use heddle::{*, wgpu::TextureFormat::Rgba8UnormSrgb};
/// # let mut world = bevy_ecs::world::World::new();
/// let materials = world.spawn(Table::textures(10_000)).id();
/// let brick = Texture::new(Rgba8UnormSrgb, 1, 1).with_contents(&[180u8, 70, 50, 255]);
/// world.spawn((brick, InTable::new(materials, 7)));
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
pub struct Table {
    pub(crate) capacity: u32,
    /// How shaders see its members, unless those are buffers.
    pub(crate) textures: Option<(TextureViewDimension, TextureSampleType)>,
}

impl Table {
    /// One for 2D textures that can be filtered, with indices below `capacity`. They may differ in size and format.
    pub fn textures(capacity: u32) -> Self {
        Table::textures_of(
            capacity,
            TextureViewDimension::D2,
            TextureSampleType::Float { filterable: true },
        )
    }

    /// One for textures of another kind, such as cubes or whole numbers.
    pub fn textures_of(
        capacity: u32,
        dimension: TextureViewDimension,
        numbers: TextureSampleType,
    ) -> Self {
        Table { capacity, textures: Some((dimension, numbers)) }
    }

    /// One for storage buffers of any sizes.
    pub fn buffers(capacity: u32) -> Self {
        Table { capacity, textures: None }
    }

    /// The size of the buffer that says where each index's descriptor is. Its last entry is for all indices past the end.
    pub(crate) fn directory_bytes(&self) -> u64 {
        8 * (u64::from(self.capacity) + 1)
    }
}

/// Puts a persistent [`Texture`](crate::Texture) or [`Buffer`](crate::Buffer), or a [`View`](crate::View) of one, in a [`Table`].
///
/// Of several members with one index, the table shows the one whose `InTable` was made last.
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
    /// At this index of this table.
    pub fn new(table: Entity, index: u32) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        InTable { table, index, serial: MADE.fetch_add(1, Relaxed) }
    }

    /// Its index.
    pub fn index(&self) -> u32 {
        self.index
    }
}
