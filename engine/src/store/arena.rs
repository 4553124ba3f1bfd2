//! Uniform memory for passes' parameters. A pass's slot never moves, so new values change no
//! descriptor and no recording; each frame uploads the part of each page that has changed.

use super::Store;
use crate::gpu::{GpuBuffer, Shared, Slice};
use crate::shader::ParamLayout;
use crate::{Params, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use std::{ops::Range, sync::Arc};

const PAGE_BYTES: usize = 256 << 10;

/// A pass has at most one slot for each.
#[derive(Clone, Copy)]
enum Purpose {
    Params,
    /// Heddle's own: a folded grid, or a request to the guard kernel.
    Launch,
}

#[derive(Clone, Copy)]
struct Slot {
    page: u32,
    offset: u32,
    /// The slot's size is two to this power.
    order: u32,
}

pub(super) struct Page {
    pub buffer: Shared<GpuBuffer>,
    pub shadow: Vec<u8>,
    pub dirty: Option<Range<usize>>,
}

pub(crate) struct Arena {
    pub(super) pages: Vec<Page>,
    /// By purpose. A slot's layout is that of the values that it holds, if those were valid.
    slots: [EntityHashMap<(Slot, Option<Arc<ParamLayout>>)>; 2],
    /// By order.
    free: [Vec<Slot>; 17],
    alignment: u32,
}

impl Arena {
    pub fn new(alignment: u32) -> Self {
        Arena { pages: Vec::new(), slots: Default::default(), free: Default::default(), alignment }
    }

    /// Writes new values in place. Returns false if only lowering the pass again can deal with them.
    pub fn update(&mut self, pass: Entity, params: Option<&Params>) -> bool {
        let Some((slot, known)) = self.slots[Purpose::Params as usize].get_mut(&pass) else {
            return false;
        };
        let page = &mut self.pages[slot.page as usize];
        known.take_if(|layout| layout.write(params, page.dirty(*slot, layout.bytes)).is_err());
        known.is_some()
    }

    pub fn release(&mut self, pass: Entity) {
        self.vacate(pass, Purpose::Params);
        self.vacate(pass, Purpose::Launch);
    }

    pub fn release_params(&mut self, pass: Entity) {
        self.vacate(pass, Purpose::Params);
    }

    fn vacate(&mut self, pass: Entity, purpose: Purpose) {
        if let Some((slot, _)) = self.slots[purpose as usize].remove(&pass) {
            self.free[slot.order as usize].push(slot);
        }
    }
}

impl Page {
    fn dirty(&mut self, slot: Slot, bytes: u32) -> &mut [u8] {
        let range = slot.offset as usize..(slot.offset + bytes.next_multiple_of(4)) as usize;
        let before = self.dirty.take().unwrap_or(range.clone());
        self.dirty = Some(before.start.min(range.start)..before.end.max(range.end));
        &mut self.shadow[range]
    }
}

impl Store {
    /// The uniform that holds a pass's parameters.
    pub fn params(
        &mut self,
        pass: Entity,
        layout: &Arc<ParamLayout>,
        params: Option<&Params>,
    ) -> Result<Slice> {
        layout.check_size(self.gpu.limits.max_uniform_buffer_binding_size)?;
        let slot = self.slot(pass, Purpose::Params, layout.bytes)?;
        let page = &mut self.arena.pages[slot.page as usize];
        let (_, known) =
            self.arena.slots[Purpose::Params as usize].entry(pass).or_insert((slot, None));
        if known.as_ref().is_none_or(|known| !Arc::ptr_eq(known, layout)) {
            *known = None;
            layout.write(params, page.dirty(slot, layout.bytes))?;
            *known = Some(layout.clone());
        }
        Ok(Slice::new(&page.buffer, slot.offset.into(), layout.bytes.into()))
    }

    /// A uniform that holds these words for a pass.
    pub fn launch_words(&mut self, pass: Entity, words: [u32; 4]) -> Result<Slice> {
        let slot = self.slot(pass, Purpose::Launch, 16)?;
        let page = &mut self.arena.pages[slot.page as usize];
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        if !page.shadow[slot.offset as usize..].starts_with(bytes) {
            page.dirty(slot, 16).copy_from_slice(bytes);
        }
        Ok(Slice::new(&page.buffer, slot.offset.into(), 16))
    }

    fn slot(&mut self, pass: Entity, purpose: Purpose, bytes: u32) -> Result<Slot> {
        let order = bytes.max(self.arena.alignment).next_power_of_two().ilog2();
        if let Some(&(slot, _)) = self.arena.slots[purpose as usize].get(&pass) {
            if slot.order == order {
                return Ok(slot);
            }
            self.arena.vacate(pass, purpose);
        }
        let slot = match self.arena.free[order as usize].pop() {
            Some(slot) => slot,
            None => self.extend_arena(order)?,
        };
        self.arena.slots[purpose as usize].insert(pass, (slot, None));
        Ok(slot)
    }

    fn extend_arena(&mut self, order: u32) -> Result<Slot> {
        if self.arena.pages.last().is_none_or(|page| page.shadow.len() + (1 << order) > PAGE_BYTES)
        {
            let buffer = self.zeroed_buffer(PAGE_BYTES as u64, "parameters")?;
            self.arena.pages.push(Page { buffer, shadow: Vec::new(), dirty: None });
        }
        let page = self.arena.pages.len() - 1;
        let shadow = &mut self.arena.pages[page].shadow;
        let offset = shadow.len();
        shadow.resize(offset + (1 << order), 0);
        Ok(Slot { page: page as u32, offset: offset as u32, order })
    }
}
