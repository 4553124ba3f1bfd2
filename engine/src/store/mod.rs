//! The GPU state that belongs to entities and outlasts any plan. It is made when first needed.

mod arena;
mod copies;
mod persistent;
mod stream;
mod structures;
mod tables;
mod transfers;
mod transient;

pub(crate) use persistent::Replaced;
pub use stream::Stream;
pub(crate) use stream::{Inbox, Permit, Request};
pub(crate) use transfers::Sent;

use crate::components::{Definition, TextureShape};
use crate::gpu::*;
use crate::ir::{PATTERN_BYTES, VERDICT_BYTES, VERDICTS_PER_PAGE};
use crate::report::EventSender;
use crate::util::{Cache, EntityMap, Lease, Lessor, Shared, Sweep};
use crate::{Result, Sampler};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::Lane;
use std::sync::Arc;

/// The objects behind entities, and the writes and reads that are queued for them.
pub(crate) struct Store {
    pub transfers: transfers::Transfers,
    staging: Staging,
    /// Each callback that delivers a submitted frame's results holds a clone until it has.
    pub undelivered: crossbeam::sync::WaitGroup,
    pub arena: arena::Arena,
    persistent: EntityMap<persistent::Storage>,
    /// The copies of resources that belong to other cameras than the one that had them last.
    parked: EntityHashMap<Vec<persistent::Storage>>,
    exports: EntityHashSet,
    tables: EntityHashMap<tables::Stored>,
    structures: EntityHashMap<structures::Stored>,
    /// Each upload pass's data, as it lies on the GPU.
    uploads: EntityHashMap<(Shared<GpuBuffer>, Layout)>,
    /// The newest data of each upload pass that has some to send.
    fresh_uploads: EntityHashMap<Arc<[u8]>>,
    /// The upload passes whose buffers a check has replaced.
    replaced_uploads: Vec<Entity>,
    recycled: Recycler,
    pub transients: transient::Transients,
    samplers: Cache<Sampler, GpuSampler>,
    patterns: Vec<Pattern>,
    /// Where guard kernels leave their verdicts.
    verdict_pages: Vec<Shared<GpuBuffer>>,
    /// How many places there have been given out, and those that have come back.
    verdicts: (u32, Lessor),
    /// Whether it is a background graph's.
    holds_copies: bool,
    events: EventSender,
    queue: wgpu::Queue,
    pub gpu: Arc<Gpu>,
}

impl Store {
    pub fn new(gpu: Arc<Gpu>, queue: wgpu::Queue, events: EventSender) -> Self {
        Store {
            transfers: Default::default(),
            staging: Default::default(),
            undelivered: Default::default(),
            arena: arena::Arena::default(),
            persistent: EntityMap::default(),
            parked: EntityHashMap::default(),
            exports: EntityHashSet::default(),
            tables: EntityHashMap::default(),
            structures: EntityHashMap::default(),
            queue,
            uploads: EntityHashMap::default(),
            fresh_uploads: EntityHashMap::default(),
            replaced_uploads: Vec::new(),
            recycled: Recycler::default(),
            transients: Default::default(),
            samplers: Cache::default(),
            patterns: Vec::new(),
            verdict_pages: Vec::new(),
            verdicts: Default::default(),
            holds_copies: false,
            events,
            gpu,
        }
    }

    /// Lets go of all that an entity with this definition can hold.
    pub fn release(&mut self, entity: Entity, definition: &Definition) {
        match definition {
            Definition::Buffer(_) | Definition::Texture(_) => {
                self.release_storage(entity);
                self.parked.remove(&entity);
            }
            Definition::Dispatch(_) | Definition::Draw(_) => self.arena.freeze(entity),
            Definition::Table(_) => _ = self.tables.remove(&entity),
            Definition::AccelerationStructure(_) => _ = self.structures.remove(&entity),
            Definition::Triangles(_) => {
                self.structures.values_mut().for_each(|it| _ = it.trees.remove(&entity))
            }
            Definition::Upload(_) => self.release_upload(entity),
            _ => {}
        }
    }

    /// A place for a guard's verdict, with its index.
    pub fn verdict(&mut self) -> Result<(usize, Slice, Lease)> {
        let (count, lessor) = &mut self.verdicts;
        let index = lessor.take_returned().unwrap_or_else(|| std::mem::replace(count, *count + 1));
        let (lease, index) = (lessor.lease(index), index as usize);
        while self.verdict_pages.len() <= index / VERDICTS_PER_PAGE {
            let page = self.zeroed_buffer(VERDICTS_PER_PAGE as u64 * VERDICT_BYTES, "verdicts")?;
            self.verdict_pages.push(page);
        }
        let offset = (index % VERDICTS_PER_PAGE) as u64 * VERDICT_BYTES;
        Ok((index, Slice::new(self.verdict_page(index / VERDICTS_PER_PAGE), offset, 16), lease))
    }

    pub fn verdict_page(&self, page: usize) -> &Shared<GpuBuffer> {
        &self.verdict_pages[page]
    }

    pub fn sampler(&mut self, sampler: Sampler) -> Result<Shared<GpuSampler>> {
        self.samplers.get_or_try(sampler, |&it| self.gpu.create_sampler(it))
    }

    pub fn pattern(&mut self, word: u32) -> Result<Pattern> {
        if let Some(pattern) = self.patterns.iter().find(|pattern| pattern.word == word) {
            return Ok(pattern.clone());
        }
        let pattern = Pattern { word, source: self.gpu.create_buffer(PATTERN_BYTES, "pattern")? };
        let target = Object::Buffer(pattern.source.clone()).whole();
        if word == 0 {
            self.transfers.push(Transfer::Fill { target, pattern: pattern.clone() });
        } else {
            let words = word.to_le_bytes().repeat(PATTERN_BYTES as usize / 4);
            self.transfers.write(target, words.into(), None);
        }
        self.patterns.push(pattern.clone());
        Ok(pattern)
    }

    /// The buffer that holds an upload pass's data.
    pub fn upload(
        &mut self,
        pass: Entity,
        layout: Layout,
        data: &Arc<[u8]>,
    ) -> Result<Shared<GpuBuffer>> {
        if self.uploads.get(&pass).is_none_or(|(_, staged)| *staged != layout) {
            self.replaced_uploads.extend(self.uploads.contains_key(&pass).then_some(pass));
            self.release_upload(pass);
            let buffer = self.pooled_buffer(layout.stageable(&self.gpu.caps)?, "upload")?;
            self.uploads.insert(pass, (buffer, layout));
            self.replace_upload(pass, data);
        }
        Ok(self.uploads[&pass].0.clone())
    }

    pub fn take_replaced_uploads(&mut self) -> Vec<Entity> {
        std::mem::take(&mut self.replaced_uploads)
    }

    /// Returns false unless the pass already has room for exactly this much data.
    pub fn replace_upload(&mut self, pass: Entity, data: &Arc<[u8]>) -> bool {
        if self
            .uploads
            .get(&pass)
            .is_none_or(|(_, layout)| layout.packed_bytes() != data.len() as u64)
        {
            return false;
        }
        self.fresh_uploads.insert(pass, data.clone());
        true
    }

    /// Frees what has gone unused.
    pub fn sweep(&mut self, sweep: Sweep) {
        self.recycled.sweep(sweep);
        self.samplers.age();
        self.samplers.sweep(sweep, true);
        self.staging.sweep(sweep);
    }

    fn release_upload(&mut self, pass: Entity) {
        self.fresh_uploads.remove(&pass);
        if let Some((buffer, _)) = self.uploads.remove(&pass) {
            self.recycled.put(buffer);
        }
    }

    /// At least this large, and zero by the time the next frame starts. A recycled buffer may
    /// still be in use by earlier frames, but those run first.
    fn pooled_buffer(&mut self, bytes: u64, label: &str) -> Result<Shared<GpuBuffer>> {
        let size = size_class(bytes, self.gpu.caps.max_buffer_bytes());
        let pattern = self.pattern(0)?;
        let Some(buffer) = self.recycled.take(size) else { return self.zeroed_buffer(size, label) };
        self.transfers
            .push(Transfer::Fill { target: Place::Buffer(Slice::new(&buffer, 0, bytes)), pattern });
        Ok(buffer)
    }

    fn zeroed_buffer(&mut self, size: u64, label: &str) -> Result<Shared<GpuBuffer>> {
        let buffer = self.gpu.create_buffer(size, label)?;
        self.zero(Object::Buffer(buffer.clone())).map(|()| buffer)
    }

    fn zeroed_texture(
        &mut self,
        shape: TextureShape,
        lane: Lane,
        label: &str,
    ) -> Result<Shared<GpuTexture>> {
        let texture = self.gpu.create_texture(shape, lane, label)?;
        self.zero(Object::Texture(texture.clone())).map(|()| texture)
    }

    fn zero(&mut self, object: Object) -> Result<()> {
        let pattern = self.pattern(0)?;
        self.transfers.push(Transfer::Fill { target: object.whole(), pattern });
        Ok(())
    }
}
