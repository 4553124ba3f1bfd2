//! A table's descriptors on the device.

use super::{Gpu, GpuBuffer, Place, portable, vulkan};
use crate::Result;
use crate::capabilities::TableLayout;
use crate::util::{Shared, lock};
use std::sync::{Arc, Mutex};

/// An array of descriptors, which owns what they name.
pub(crate) struct GpuTable {
    raw: Option<vulkan::Table>,
    layout: TableLayout,
    held: Mutex<Vec<Option<Held>>>,
}

/// What one descriptor names. It must outlive the frames that use the descriptor.
pub(crate) struct Held {
    _raw: Option<vulkan::TableView>,
    tracked: Option<wgpu::TextureView>,
    place: Place,
}

/// What a directory's buffer brings along when it is bound.
pub(super) struct TableBinding {
    table: Arc<GpuTable>,
    /// wgpu's is of the members as they were when it was made.
    pub group: Option<wgpu::BindGroup>,
    _directory: Shared<GpuBuffer>,
}

impl TableBinding {
    pub fn raw(&self) -> Option<&vulkan::Table> {
        self.table.raw.as_ref()
    }
}

impl GpuTable {
    pub fn new(gpu: &Gpu, layout: TableLayout) -> Result<Arc<Self>> {
        let raw = gpu.raw.as_ref().map(|raw| raw.create_table(layout)).transpose()?;
        Ok(Arc::new(GpuTable { raw, layout, held: Mutex::default() }))
    }

    pub fn holds(&self, descriptor: u32, place: &Place) -> bool {
        lock(&self.held)[descriptor as usize].as_ref().is_some_and(|it| it.place == *place)
    }

    /// For a descriptor that is free, and a place that suits the table.
    pub fn set(&self, gpu: &Gpu, descriptor: u32, place: Place) -> Result<()> {
        let dimension = self.layout.textures.map(|it| it.0);
        let (raw, tracked) = match (&self.raw, &place) {
            (Some(raw), _) => (raw.set(descriptor, &place, dimension)?, None),
            (None, Place::Texture(texels)) => (None, Some(gpu.guarded(|| texels.view(dimension))?)),
            (None, Place::Buffer(_)) => (None, None),
        };
        let (mut held, at) = (lock(&self.held), descriptor as usize);
        let len = held.len().max(at + 1);
        held.resize_with(len, || None);
        held[at] = Some(Held { _raw: raw, tracked, place });
        Ok(())
    }

    /// The descriptor is free once the frames that have been submitted have finished.
    pub fn take(&self, descriptor: u32) -> Option<Held> {
        lock(&self.held)[descriptor as usize].take()
    }

    /// Whether the same binding sees each change. Otherwise it takes another.
    pub fn changes_in_place(&self) -> bool {
        self.raw.is_some()
    }

    /// What a pass binds: the directory, with the table attached. The first descriptor must have been set.
    pub fn binding(
        self: &Arc<Self>,
        gpu: &Gpu,
        directory: &Shared<GpuBuffer>,
    ) -> Result<Shared<GpuBuffer>> {
        let held = lock(&self.held);
        let members = held
            .iter()
            .filter_map(|it| it.as_ref().or(held[0].as_ref()))
            .map(|it| (&it.place, it.tracked.as_ref()));
        let group = self
            .raw
            .is_none()
            .then(|| gpu.guarded(|| portable::table_group(&gpu.device, self.layout, members)));
        let table = TableBinding {
            table: self.clone(),
            group: group.transpose()?,
            _directory: directory.clone(),
        };
        Ok(Shared::new(GpuBuffer { table: Some(Box::new(table)), ..directory.alias() }))
    }
}
