//! Keeps each table's descriptors and its directory in step with its members.
//!
//! A new member gets a descriptor that no frame uses, and a queued write puts that in the directory. The old one is
//! free again once the frames before that write have finished. So a change records nothing, and disturbs no frame.

use super::Store;
use crate::Result;
use crate::components::{InTable, Lifetime, Table, TextureShape};
use crate::gpu::{GpuBuffer, GpuTable, Object, Place, Slice, device_lost, poll};
use crate::ir::PATTERN_BYTES;
use crate::scene::{Member, Scene, Watcher};
use crate::util::Shared;
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, Sender, unbounded};
use heddle_graph::Lane;
use std::sync::Arc;
use wgpu::{TextureFormat, TextureSampleType, TextureViewDimension};

/// Changes that are no further apart than this share one write.
const LONGEST_GAP: usize = 64;

/// A table that some graph has used.
pub(super) struct Stored {
    table: Arc<GpuTable>,
    directory: Shared<GpuBuffer>,
    /// What passes bind.
    object: Object,
    /// A copy of the directory, without its last entry: a descriptor and a buffer's bytes. The first descriptor stands for no member.
    entries: Vec<[u32; 2]>,
    /// The indices that may show something else.
    changed: Vec<u32>,
    /// The descriptors that have never been used, and those that are free again.
    unused: std::ops::Range<u32>,
    free: Vec<u32>,
    /// Those that frames have finished with come back this way.
    returns: (Sender<Vec<u32>>, Receiver<Vec<u32>>),
}

impl Store {
    pub fn note_member(&mut self, InTable { table, index, .. }: InTable) {
        // A host that records nothing must not make the list grow without bound.
        let Some(stored) =
            self.tables.get_mut(&table).filter(|it| (index as usize) < it.entries.len())
        else {
            return;
        };
        stored.changed.push(index);
        if stored.changed.len() > 2 * stored.entries.len() {
            stored.changed.sort_unstable();
            stored.changed.dedup();
        }
    }

    /// What passes bind for a table, which is made if this is its first use.
    pub fn table(&mut self, scene: &Scene, entity: Entity, table: &Table) -> Result<Object> {
        if !self.tables.contains_key(&entity) {
            let layout = self.gpu.caps.table_layout(table)?;
            let (descriptors, blank) = (GpuTable::new(&self.gpu, layout)?, self.blank(table)?);
            descriptors.set(&self.gpu, 0, blank)?;
            let directory = self.zeroed_buffer(table.directory_bytes(), "table")?;
            let indices = scene.tables.contents(entity).into_iter().flat_map(|it| it.indices());
            let mut stored = Stored {
                object: Object::Buffer(descriptors.binding(&self.gpu, &directory)?),
                table: descriptors,
                directory,
                entries: vec![[0; 2]; table.capacity as usize],
                changed: indices.filter(|&it| it < table.capacity).collect(),
                unused: 1..layout.descriptors,
                free: Vec::new(),
                returns: unbounded(),
            };
            self.update_table(scene, entity, &mut stored, None)?;
            self.tables.insert(entity, stored);
        }
        Ok(self.tables[&entity].object.clone())
    }

    /// What passes now bind for a table or an acceleration structure that has been made.
    pub fn stored_binding(&self, entity: Entity) -> Option<&Object> {
        self.tables
            .get(&entity)
            .map(|it| &it.object)
            .or_else(|| Some(&self.structures.get(&entity)?.object))
    }

    /// Follows the members that have changed. No frame may be recorded and not yet submitted.
    ///
    /// # Errors
    /// If the device fails. The next call tries again.
    pub fn update_tables(&mut self, scene: &Scene, queue: &wgpu::Queue) -> Result<()> {
        let due = Vec::from_iter(
            self.tables.iter().filter(|it| !it.1.changed.is_empty()).map(|it| *it.0),
        );
        due.into_iter().try_for_each(|entity| {
            let mut stored = self.tables.remove(&entity).expect("it was just listed");
            let updated = self.update_table(scene, entity, &mut stored, Some(queue));
            self.tables.insert(entity, stored);
            updated
        })
    }

    /// A table that no frame has used needs no queue.
    fn update_table(
        &mut self,
        scene: &Scene,
        entity: Entity,
        stored: &mut Stored,
        queue: Option<&wgpu::Queue>,
    ) -> Result<()> {
        puffin::profile_function!();
        stored.changed.sort_unstable();
        stored.changed.dedup();
        let mut new = Vec::new();
        for &index in &stored.changed {
            let place = scene
                .tables
                .member(entity, index)
                .map(|it| self.place_of(scene, it))
                .transpose()?;
            let [old, _] = stored.entries[index as usize];
            if place.as_ref().map_or(old != 0, |place| old == 0 || !stored.table.holds(old, place))
            {
                new.push((index, place));
            }
        }
        let old = new.iter().map(|it| std::mem::take(&mut stored.entries[it.0 as usize])[0]);
        let old = Vec::from_iter(old.filter(|&it| it != 0));
        stored.retire(old, queue);
        let indices = Vec::from_iter(new.iter().map(|it| it.0 as usize));
        let mut members = new.into_iter().filter_map(|(index, place)| Some((index, place?)));
        let outcome = members.try_for_each(|(index, place)| {
            let descriptor = stored.free_descriptor(&self.gpu.device)?;
            let bytes = if let Place::Buffer(slice) = &place { slice.padded_bytes() } else { 0 };
            stored
                .table
                .set(&self.gpu, descriptor, place)
                .inspect_err(|_| stored.free.push(descriptor))?;
            stored.entries[index as usize] = [descriptor, bytes.try_into().unwrap_or(u32::MAX)];
            Ok(())
        });
        // Even after a failure, the directory must not name a descriptor that has been retired.
        for group in indices.chunk_by(|a, b| b - a <= LONGEST_GAP) {
            let entries = &stored.entries[group[0]..=group[group.len() - 1]];
            let target =
                Slice::new(&stored.directory, 8 * group[0] as u64, size_of_val(entries) as u64);
            self.transfers.write(Place::Buffer(target), bytemuck::cast_slice(entries).into(), None);
        }
        if !stored.table.changes_in_place() {
            stored.object = Object::Buffer(stored.table.binding(&self.gpu, &stored.directory)?);
        }
        outcome.map(|()| stored.changed.clear())
    }

    fn place_of(&mut self, scene: &Scene, member: &Member) -> Result<Place> {
        let node = scene.watch(member.resource, Watcher::NOBODY)?;
        Ok(member.subrange.place(&self.persistent(node, member.desc, Lifetime::Persistent)?, 0))
    }

    /// The zeros that an index with no member reads.
    fn blank(&mut self, table: &Table) -> Result<Place> {
        let Some((view, numbers)) = table.textures else {
            return Ok(Place::Buffer(Slice::new(&self.pattern(0)?.source, 0, PATTERN_BYTES)));
        };
        let format = match numbers {
            TextureSampleType::Float { .. } => TextureFormat::Rgba8Unorm,
            TextureSampleType::Depth => TextureFormat::Depth32Float,
            TextureSampleType::Sint => TextureFormat::Rgba8Sint,
            TextureSampleType::Uint => TextureFormat::Rgba8Uint,
        };
        let is_cube = matches!(view, TextureViewDimension::Cube | TextureViewDimension::CubeArray);
        let size = wgpu::Extent3d {
            width: 1,
            height: 1,
            depth_or_array_layers: if is_cube { 6 } else { 1 },
        };
        let shape = TextureShape {
            format,
            size,
            dimension: view.compatible_texture_dimension(),
            mips: 1,
            samples: 1,
        };
        Ok(Object::Texture(self.zeroed_texture(shape, Lane::Raw, "no member")?).whole())
    }
}

impl Stored {
    fn retire(&mut self, descriptors: Vec<u32>, queue: Option<&wgpu::Queue>) {
        let held = Vec::from_iter(descriptors.iter().map(|&it| self.table.take(it)));
        match queue.filter(|_| self.table.changes_in_place() && !descriptors.is_empty()) {
            Some(queue) => {
                let returns = self.returns.0.clone();
                queue.on_submitted_work_done(move || {
                    drop(held);
                    let _ = returns.send(descriptors);
                });
            }
            None => self.free.extend(descriptors),
        }
    }

    /// If frames in flight have all of the spare ones, it waits for those frames.
    fn free_descriptor(&mut self, device: &wgpu::Device) -> Result<u32> {
        self.free.extend(self.returns.1.try_iter().flatten());
        if let Some(descriptor) = self.free.pop().or_else(|| self.unused.next()) {
            return Ok(descriptor);
        }
        poll(device, wgpu::PollType::wait_indefinitely())?;
        // Another thread that polls the device may have taken the callback, and still be running it.
        self.free.extend(self.returns.1.recv().into_iter().flatten());
        self.free.pop().ok_or_else(|| device_lost("a table's frames didn't finish"))
    }
}
