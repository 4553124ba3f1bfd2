//! Passes' parameters, and uniform memory for them. A pass's slot never moves, so new values change
//! no descriptor and no recording; each frame uploads the part of each page that has changed.

use super::Store;
use crate::error::fault;
use crate::gpu::{GpuBuffer, Slice};
use crate::shader::{ParamLayout, ParamMap};
use crate::util::{EntityMap, Shared};
use crate::{Params, Result};
use bevy_ecs::entity::Entity;
use std::{num::NonZero, ops::Range, sync::Arc};

const PAGE_BYTES: usize = 256 << 10;

/// Packed into one word, since changing many passes' parameters is bound by memory.
#[derive(Clone, Copy)]
struct Slot(NonZero<u32>);

impl Slot {
    /// Slots start at multiples of this, and the arena holds up to 2 GiB of them.
    const UNIT: usize = 16;
    const ORDER_BITS: u32 = 5;

    fn new(page: usize, offset: usize, order: usize) -> Option<Slot> {
        let packed =
            ((page * PAGE_BYTES + offset) / Slot::UNIT).checked_mul(1 << Slot::ORDER_BITS)? | order;
        NonZero::new(packed.try_into().ok()?).map(Slot)
    }

    fn position(self) -> usize {
        (self.0.get() >> Slot::ORDER_BITS) as usize * Slot::UNIT
    }

    fn page(self) -> usize {
        self.position() / PAGE_BYTES
    }

    fn offset(self) -> usize {
        self.position() % PAGE_BYTES
    }

    /// Its size is two to this power.
    fn order(self) -> usize {
        self.0.get() as usize % (1 << Slot::ORDER_BITS)
    }
}

#[derive(Default)]
struct Uniforms {
    params: Params,
    /// The layout that the params are written in, if they are valid in it.
    layout: Option<Arc<ParamLayout>>,
    for_params: Option<Slot>,
    /// Heddle's own: a folded grid, or a request to the guard kernel.
    for_launch: Option<Slot>,
}

pub(super) struct Page {
    pub buffer: Shared<GpuBuffer>,
    pub shadow: Vec<u8>,
    pub dirty: Option<Range<usize>>,
}

#[derive(Default)]
pub(crate) struct Arena {
    pub(super) pages: Vec<Page>,
    passes: EntityMap<Uniforms>,
    /// By order.
    free: [Vec<Slot>; 17],
    maps: Maps,
}

/// The maps used lately. Passes of one kind mostly come one after another.
#[derive(Default)]
struct Maps(Vec<(Arc<ParamLayout>, ParamMap)>);

impl Maps {
    fn write(
        &mut self,
        layout: &Arc<ParamLayout>,
        params: &Params,
        bytes: &mut [u8],
    ) -> Result<()> {
        const KEPT: usize = 32;
        let is_it = |(known, map): &&(_, ParamMap)| {
            Arc::ptr_eq(known, layout) && std::ptr::eq(map.shape, params.shape)
        };
        if let Some((_, map)) = self.0.iter().find(is_it) {
            return map.write(params, bytes);
        }
        self.0.truncate(KEPT - 1);
        self.0.insert(0, (layout.clone(), layout.map(params.shape)?));
        self.0[0].1.write(params, bytes)
    }
}

impl Arena {
    pub fn params(&self, pass: Entity) -> Option<&Params> {
        Some(&self.passes.get(pass)?.params)
    }

    /// Writes new values in place. Returns false if only lowering the pass again can deal with them.
    pub fn update(&mut self, pass: Entity, params: Option<Params>) -> bool {
        if params.is_none() && self.passes.get(pass).is_none() {
            return true;
        }
        let uniforms = self.passes.get_or_default(pass);
        let old = std::mem::replace(&mut uniforms.params, params.unwrap_or_default());
        let (Some(slot), Some(layout)) = (uniforms.for_params, &uniforms.layout) else {
            return old == uniforms.params;
        };
        let bytes = self.pages[slot.page()].dirty(slot, layout.bytes);
        if self.maps.write(layout, &uniforms.params, bytes).is_err() {
            uniforms.layout = None;
        }
        uniforms.layout.is_some()
    }

    pub fn inherit_params(&mut self, old: &Arena) {
        for (pass, uniforms) in old.passes.iter() {
            self.passes.get_or_default(pass).params = uniforms.params.clone();
        }
    }

    /// The pass's shader takes no params now, so new ones can't be written in place.
    pub fn forget_layout(&mut self, pass: Entity) {
        if let Some(uniforms) = self.passes.get_mut(pass) {
            uniforms.layout = None;
        }
    }

    pub fn remove(&mut self, pass: Entity) {
        let slots =
            self.passes.remove(pass).into_iter().flat_map(|it| [it.for_params, it.for_launch]);
        slots.flatten().for_each(|slot| self.free[slot.order()].push(slot));
    }
}

impl Page {
    fn dirty(&mut self, slot: Slot, bytes: u32) -> &mut [u8] {
        let range = slot.offset()..slot.offset() + bytes.next_multiple_of(4) as usize;
        let dirty = self.dirty.get_or_insert(range.clone());
        *dirty = dirty.start.min(range.start)..dirty.end.max(range.end);
        &mut self.shadow[range]
    }
}

impl Store {
    /// The uniform that holds a pass's parameters.
    pub fn params(&mut self, pass: Entity, layout: &Arc<ParamLayout>) -> Result<Slice> {
        layout.check_size(self.gpu.caps.limits.max_uniform_buffer_binding_size)?;
        let slot = self.slot(pass, layout.bytes, |uniforms| &mut uniforms.for_params)?;
        let (page, uniforms) =
            (&mut self.arena.pages[slot.page()], self.arena.passes.get_or_default(pass));
        if uniforms.layout.as_ref().is_none_or(|known| !Arc::ptr_eq(known, layout)) {
            uniforms.layout = None;
            self.arena.maps.write(layout, &uniforms.params, page.dirty(slot, layout.bytes))?;
            uniforms.layout = Some(layout.clone());
        }
        Ok(Slice::new(&page.buffer, slot.offset() as u64, layout.bytes.into()))
    }

    /// A uniform that holds these words for a pass.
    pub fn launch_words(&mut self, pass: Entity, words: [u32; 4]) -> Result<Slice> {
        let slot = self.slot(pass, 16, |uniforms| &mut uniforms.for_launch)?;
        let page = &mut self.arena.pages[slot.page()];
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        if !page.shadow[slot.offset()..].starts_with(bytes) {
            page.dirty(slot, 16).copy_from_slice(bytes);
        }
        Ok(Slice::new(&page.buffer, slot.offset() as u64, 16))
    }

    fn slot(
        &mut self,
        pass: Entity,
        bytes: u32,
        which: fn(&mut Uniforms) -> &mut Option<Slot>,
    ) -> Result<Slot> {
        let order = bytes
            .max(self.gpu.caps.limits.min_uniform_buffer_offset_alignment)
            .next_power_of_two()
            .max(Slot::UNIT as u32)
            .ilog2() as usize;
        if let Some(slot) =
            which(self.arena.passes.get_or_default(pass)).filter(|slot| slot.order() == order)
        {
            return Ok(slot);
        }
        let slot = match self.arena.free[order].pop() {
            Some(slot) => slot,
            None => self.extend_arena(order)?,
        };
        if let Some(old) = which(self.arena.passes.get_or_default(pass)).replace(slot) {
            self.arena.free[old.order()].push(old);
        }
        Ok(slot)
    }

    fn extend_arena(&mut self, order: usize) -> Result<Slot> {
        if self.arena.pages.last().is_none_or(|page| page.shadow.len() + (1 << order) > PAGE_BYTES)
        {
            let buffer = self.zeroed_buffer(PAGE_BYTES as u64, "parameters")?;
            self.arena.pages.push(Page { buffer, shadow: Vec::new(), dirty: None });
        }
        let page = self.arena.pages.len() - 1;
        let shadow = &mut self.arena.pages[page].shadow;
        let offset = shadow.len();
        shadow.resize(offset + (1 << order), 0);
        Slot::new(page, offset, order)
            .ok_or_else(|| fault!(Limit, "all passes' parameters come to over 2 GiB"))
    }
}
