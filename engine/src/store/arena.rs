//! Passes' parameters, and uniform memory for them. A pass's slot never moves, so new values change
//! no descriptor and no recording; each frame uploads the part of each page that has changed.

use super::Store;
use crate::error::fault;
use crate::gpu::{GpuBuffer, Slice};
use crate::shader::{ParamLayout, ParamMap, Values};
use crate::util::{EntityMap, Lease, Lessor, Shared};
use crate::{Params, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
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
    /// One for each layout that a check of the pass has asked for.
    slots: SmallVec<[Uniform; 1]>,
    /// Whether a check has rested on their values.
    is_read_by_check: bool,
    /// For a draw whose slots or check have some of a render pass's values, that pass.
    parent: Option<Entity>,
    inheritance: Option<Box<Inheritance>>,
}

/// A slot that follows some params.
#[derive(Clone)]
struct Uniform {
    layout: Arc<ParamLayout>,
    slot: Slot,
    lease: Lease,
}

/// What a render pass's params go to.
#[derive(Default)]
struct Inheritance {
    /// The slots that its draws share.
    slots: Vec<Uniform>,
    /// The draws that have it as their `parent`, each with whether its check rests on the values.
    heirs: EntityHashMap<bool>,
}

/// What has to be checked again, since writing new params in place wasn't enough.
#[derive(Default)]
pub(crate) struct Outdated {
    pub pass: bool,
    pub all_draws: bool,
    pub draws: Vec<Entity>,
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
    fn write(&mut self, pages: &mut [Page], uniform: &Uniform, values: Values) -> Result<()> {
        const KEPT: usize = 32;
        let Uniform { layout, slot, .. } = uniform;
        let bytes = pages[slot.page()].dirty(*slot, layout.bytes);
        if let Some((_, map)) =
            self.0.iter().find(|(known, map)| Arc::ptr_eq(known, layout) && map.suits(values))
        {
            return map.write(values, bytes);
        }
        self.0.truncate(KEPT - 1);
        self.0.insert(0, (layout.clone(), layout.map(values)?));
        self.0[0].1.write(values, bytes)
    }
}

impl Arena {
    pub fn params(&self, pass: Entity) -> Option<&Params> {
        Some(&self.passes.get(pass)?.params)
    }

    /// Writes new values in place, and says which passes that isn't enough for.
    pub fn update(&mut self, pass: Entity, params: Option<Params>) -> Outdated {
        if params.is_none() && self.passes.get(pass).is_none() {
            return Outdated::default();
        }
        let uniforms = self.passes.get_or_default(pass);
        let old = std::mem::replace(&mut uniforms.params, params.unwrap_or_default());
        let is_taken = !uniforms.slots.is_empty() || uniforms.inheritance.is_some();
        // With other names, other uniforms may be the ones to take a draw's own params.
        let is_reshaped = !std::ptr::eq(old.shape, uniforms.params.shape);
        let (is_read, is_inherited) = (uniforms.is_read_by_check, uniforms.inheritance.is_some());
        let is_written = self.rewrite(pass) && is_taken && !is_read && !is_reshaped;
        if is_written && !is_inherited {
            return Outdated::default();
        }
        let uniforms = self.passes.get_or_default(pass);
        if old == uniforms.params {
            return Outdated::default();
        }
        uniforms.is_read_by_check = false;
        let mut outdated = self.pass_on(pass);
        outdated.pass = !is_written;
        outdated.all_draws |= is_inherited && is_reshaped;
        outdated
    }

    /// Writes a pass's own slots again. Returns false if the values don't fit one, which it then gives up.
    fn rewrite(&mut self, pass: Entity) -> bool {
        let Some(uniforms) = self.passes.get(pass) else { return true };
        let inherited = uniforms.parent.and_then(|parent| self.passes.get(parent));
        let values = Values::new(Some(&uniforms.params), inherited.map(|it| &it.params));
        let fit =
            uniforms.slots.iter().all(|it| self.maps.write(&mut self.pages, it, values).is_ok());
        if !fit {
            self.freeze(pass);
        }
        fit
    }

    /// Writes a render pass's params wherever its draws have them.
    fn pass_on(&mut self, pass: Entity) -> Outdated {
        let Uniforms { params, inheritance, .. } = self.passes.get_or_default(pass);
        let Some(Inheritance { slots, heirs }) = inheritance.as_deref_mut() else {
            return Outdated::default();
        };
        let (count, values) = (slots.len(), Values::new(None, Some(params)));
        slots.retain(|it| self.maps.write(&mut self.pages, it, values).is_ok());
        let (all_draws, mut heirs) = (slots.len() < count, std::mem::take(heirs));
        let mut draws = Vec::new();
        heirs.retain(|&draw, is_read| {
            let is_heir = self.passes.get(draw).is_some_and(|it| it.parent == Some(pass));
            draws.extend(
                (is_heir && (!self.rewrite(draw) | std::mem::take(is_read))).then_some(draw),
            );
            is_heir
        });
        self.inheritance(pass).heirs = heirs;
        Outdated { pass: false, all_draws, draws }
    }

    fn inheritance(&mut self, render_pass: Entity) -> &mut Inheritance {
        self.passes.get_or_default(render_pass).inheritance.get_or_insert_default()
    }

    /// Notes a render pass, whose draws may take its params.
    pub fn note_inherited(&mut self, render_pass: Entity) {
        self.inheritance(render_pass);
    }

    /// Notes a draw that has some of its render pass's values: in its slots, or in its check if `is_read`.
    pub fn note_heir(&mut self, draw: Entity, render_pass: Entity, is_read: bool) {
        self.passes.get_or_default(draw).parent = Some(render_pass);
        *self.inheritance(render_pass).heirs.entry(draw).or_default() |= is_read;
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
        let parent = self.passes.remove(pass).and_then(|it| it.parent);
        let inheritance = parent.and_then(|it| self.passes.get_mut(it)?.inheritance.as_mut());
        inheritance.into_iter().for_each(|it| _ = it.heirs.remove(&pass));
    }

    fn slice(&self, slot: Slot, bytes: u32) -> Slice {
        Slice::new(&self.pages[slot.page()].buffer, slot.offset() as u64, bytes.into())
    }
}

impl Page {
    fn dirty(&mut self, slot: Slot, bytes: u32) -> &mut [u8] {
        let range = slot.offset()..slot.offset() + bytes.next_multiple_of(4) as usize;
        self.mark(range.clone());
        &mut self.shadow[range]
    }

    /// Has the next frame upload these bytes.
    pub fn mark(&mut self, range: Range<usize>) {
        let dirty = self.dirty.get_or_insert(range.clone());
        *dirty = dirty.start.min(range.start)..dirty.end.max(range.end);
    }
}

impl Store {
    /// The uniform that holds a pass's parameters, with those that it takes from a `parent`.
    pub fn params(
        &mut self,
        pass: Entity,
        layout: &Arc<ParamLayout>,
        parent: Option<Entity>,
    ) -> Result<(Slice, Lease)> {
        let uniforms = self.arena.passes.get_or_default(pass);
        let known = uniforms.slots.iter().find(|it| Arc::ptr_eq(&it.layout, layout)).cloned();
        let (is_known, was_heir) =
            (known.is_some(), std::mem::replace(&mut uniforms.parent, parent).is_some());
        uniforms.slots.retain(|it| !it.lease.is_only_holder());
        let uniform = known.map_or_else(|| self.uniform(layout), Ok)?;
        let arena = &mut self.arena;
        parent.into_iter().for_each(|parent| arena.note_heir(pass, parent, false));
        if !is_known || was_heir || parent.is_some() {
            let params = |pass| Some(&arena.passes.get(pass)?.params);
            arena.maps.write(
                &mut arena.pages,
                &uniform,
                Values::new(params(pass), parent.and_then(params)),
            )?;
        }
        arena.passes.get_or_default(pass).slots.extend((!is_known).then(|| uniform.clone()));
        Ok((arena.slice(uniform.slot, layout.bytes), uniform.lease))
    }

    /// The uniform that holds a render pass's parameters for all of its draws.
    pub fn inherited_params(
        &mut self,
        render_pass: Entity,
        layout: &Arc<ParamLayout>,
    ) -> Result<(Slice, Lease)> {
        let slots = &mut self.arena.inheritance(render_pass).slots;
        let uniform = match slots.iter().find(|it| it.layout == *layout) {
            Some(known) => known.clone(),
            None => {
                slots.retain(|it| !it.lease.is_only_holder());
                let (uniform, arena) = (self.uniform(layout)?, &mut self.arena);
                let values = Values::new(None, arena.passes.get(render_pass).map(|it| &it.params));
                arena.maps.write(&mut arena.pages, &uniform, values)?;
                arena.inheritance(render_pass).slots.push(uniform.clone());
                uniform
            }
        };
        Ok((self.arena.slice(uniform.slot, layout.bytes), uniform.lease))
    }

    fn uniform(&mut self, layout: &Arc<ParamLayout>) -> Result<Uniform> {
        layout.check_size(self.gpu.caps.limits.max_uniform_buffer_binding_size)?;
        self.slot(layout.bytes).map(|(slot, lease)| Uniform { layout: layout.clone(), slot, lease })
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
