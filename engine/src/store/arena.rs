//! Passes' parameters, and uniform memory for them. A pass's slot never moves, so new values change
//! no descriptor and no recording; each frame uploads the part of each page that has changed.

use super::Store;
use crate::error::fault;
use crate::gpu::{GpuBuffer, Slice};
use crate::shader::{ParamLayout, ParamMap};
use crate::util::{EntityMap, Lease, Lessor, Shared};
use crate::{Params, Result};
use bevy_ecs::entity::Entity;
use smallvec::SmallVec;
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

/// A pass's params, and where they are written.
#[derive(Default)]
struct Uniforms {
    params: Params,
    /// The slots that follow them, one for each layout that a check of the pass has asked for.
    slots: SmallVec<[(Arc<ParamLayout>, Slot, Lease); 1]>,
    /// Whether a check has rested on their values.
    is_read_by_check: bool,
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
    lessor: Lessor,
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

    /// Writes new values in place. Returns false if only checking the pass again can deal with them.
    pub fn update(&mut self, pass: Entity, params: Option<Params>) -> bool {
        if params.is_none() && self.passes.get(pass).is_none() {
            return true;
        }
        let uniforms = self.passes.get_or_default(pass);
        let old = std::mem::replace(&mut uniforms.params, params.unwrap_or_default());
        let mut is_written = !uniforms.slots.is_empty() && !uniforms.is_read_by_check;
        uniforms.slots.retain(|&mut (ref layout, slot, _)| {
            let bytes = self.pages[slot.page()].dirty(slot, layout.bytes);
            let fits = self.maps.write(layout, &uniforms.params, bytes).is_ok();
            is_written &= fits;
            fits
        });
        let is_dealt_with = is_written || old == uniforms.params;
        uniforms.is_read_by_check &= is_dealt_with;
        is_dealt_with
    }

    pub fn inherit_params(&mut self, old: &Arena) {
        for (pass, uniforms) in old.passes.iter() {
            self.passes.get_or_default(pass).params = uniforms.params.clone();
        }
    }

    /// New params must have the pass checked again.
    pub fn note_read_by_check(&mut self, pass: Entity) {
        self.passes.get_mut(pass).into_iter().for_each(|it| it.is_read_by_check = true);
    }

    /// Leaves the pass's slots as they are, for as long as its old version needs them.
    pub fn freeze(&mut self, pass: Entity) {
        self.passes.get_mut(pass).into_iter().for_each(|it| it.slots.clear());
    }

    pub fn remove(&mut self, pass: Entity) {
        self.passes.remove(pass);
    }

    fn slice(&self, slot: Slot, bytes: u32) -> Slice {
        Slice::new(&self.pages[slot.page()].buffer, slot.offset() as u64, bytes.into())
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
    pub fn params(&mut self, pass: Entity, layout: &Arc<ParamLayout>) -> Result<(Slice, Lease)> {
        layout.check_size(self.gpu.caps.limits.max_uniform_buffer_binding_size)?;
        let slots = &mut self.arena.passes.get_or_default(pass).slots;
        if let Some((_, slot, lease)) = slots.iter().find(|it| Arc::ptr_eq(&it.0, layout)).cloned()
        {
            return Ok((self.arena.slice(slot, layout.bytes), lease));
        }
        slots.retain(|(.., lease)| !lease.is_only_holder());
        let (slot, lease) = self.slot(layout.bytes)?;
        let (page, uniforms) =
            (&mut self.arena.pages[slot.page()], self.arena.passes.get_or_default(pass));
        self.arena.maps.write(layout, &uniforms.params, page.dirty(slot, layout.bytes))?;
        uniforms.slots.push((layout.clone(), slot, lease.clone()));
        Ok((self.arena.slice(slot, layout.bytes), lease))
    }

    /// A uniform that holds some words of Heddle's own: a folded grid, or a request to a guard.
    pub fn words(&mut self, words: [u32; 4]) -> Result<(Slice, Lease)> {
        let (slot, lease) = self.slot(16)?;
        self.arena.pages[slot.page()].dirty(slot, 16).copy_from_slice(bytemuck::cast_slice(&words));
        Ok((self.arena.slice(slot, 16), lease))
    }

    fn slot(&mut self, bytes: u32) -> Result<(Slot, Lease)> {
        let alignment = self.gpu.caps.limits.min_uniform_buffer_offset_alignment;
        let order =
            bytes.max(alignment).next_power_of_two().max(Slot::UNIT as u32).ilog2() as usize;
        while let Some(slot) = self.arena.lessor.take_returned().and_then(NonZero::new).map(Slot) {
            self.arena.free[slot.order()].push(slot);
        }
        let slot = match self.arena.free[order].pop() {
            Some(slot) => slot,
            None => self.extend_arena(order)?,
        };
        Ok((slot, self.arena.lessor.lease(slot.0.get())))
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
