//! Finds memory for the transients whose lifetimes have outgrown their places.
//!
//! Each transient holds an [`Area`]: a range of a block, for a span of waves. One that leaves gives its
//! area to the free space, and one that finds no room there enlarges a block or adds one.

use super::free_space::{Area, Class, FreeSpace};
use super::{GaveUp, LivePlan, Time};
use crate::{ALIGNMENT, Access, Block, Lane, ResourceId, Sharing};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A block is never enlarged past this, since that replaces it and moves all that it holds.
const MAX_ENLARGED_BYTES: u64 = 4 << 20;

/// The blocks of a plan, and what is free in them.
#[derive(Default)]
pub(super) struct Heaps {
    pub blocks: Vec<Block>,
    pub classes: Vec<Class>,
    pub free: FreeSpace,
    /// The placed textures, each with the time of its claim.
    pub claims: BTreeSet<(Time, ResourceId)>,
    pub packed_bytes: u64,
    pub unaliased_bytes: u64,
    pub lower_bound_bytes: u64,
}

/// When a transient is used, and where it is.
#[derive(Default)]
pub(super) struct Tenant {
    /// The waves that use it, in order.
    visits: SmallVec<[Visit; 2]>,
    /// How many of its accesses wgpu sees as exclusive.
    exclusive: u32,
    is_unsettled: bool,
    /// Its area, and the first and last wave that its size is counted in.
    pub home: Option<(Area, (Time, Time))>,
}

#[derive(Clone, Copy)]
struct Visit {
    time: Time,
    lane: Lane,
    accesses: u32,
}

impl Tenant {
    /// Adds an access or takes one away. Returns whether that is the first change since it was settled.
    pub fn count(&mut self, time: Time, lane: Lane, access: &Access, count: i32) -> bool {
        let index = self.visits.binary_search_by_key(&time, |it| it.time).unwrap_or_else(|index| {
            self.visits.insert(index, Visit { time, lane, accesses: 0 });
            index
        });
        self.visits[index].accesses = self.visits[index].accesses.strict_add_signed(count);
        if self.visits[index].accesses == 0 {
            self.visits.remove(index);
        }
        if lane == Lane::Tracked && access.usage.is_exclusive() {
            self.exclusive = self.exclusive.strict_add_signed(count);
        }
        !std::mem::replace(&mut self.is_unsettled, true)
    }

    /// Says that its home suits its uses.
    pub fn settle(&mut self) {
        self.is_unsettled = false;
    }

    pub fn lifetime(&self) -> Option<(Time, Time)> {
        Some((self.visits.first()?.time, self.visits.last()?.time))
    }

    /// Whether a buffer that is used in this way may follow a texture in its memory.
    pub fn can_share(&self) -> bool {
        self.exclusive == 0 && self.visits.first().is_none_or(|it| it.lane == Lane::Raw)
    }
}

impl LivePlan {
    /// The block and the offset of a transient that a live step uses.
    pub fn place_of(&self, id: ResourceId) -> Option<(u32, u64)> {
        self.resources.get(id.index())?.tenant.home.map(|(area, _)| (area.block, area.offset))
    }

    /// Each placed texture in order of its claim, with the time at or after which that comes.
    pub fn claims(&self) -> impl Iterator<Item = (Time, ResourceId)> {
        self.memory.claims.iter().copied()
    }

    /// The size of all blocks, what the transients would take if none shared memory, and the most
    /// that is live in any wave.
    pub fn bytes(&self) -> [u64; 3] {
        [self.memory.packed_bytes, self.memory.unaliased_bytes, self.memory.lower_bound_bytes]
    }

    /// Returns how many claims it had to put between two tracked waves.
    pub(super) fn settle_memory(&mut self) -> Result<usize, GaveUp> {
        let mut homeless = Vec::new();
        let has_changed = !self.unsettled.is_empty();
        while let Some(id) = self.unsettled.pop() {
            self.has_work_left()?;
            let tracked = &mut self.resources[id.index()];
            if !std::mem::take(&mut tracked.tenant.is_unsettled) {
                continue;
            }
            self.repairs.used.push(id);
            let (lifetime, bytes) = (tracked.tenant.lifetime(), tracked.resource.footprint());
            let home = tracked.tenant.home.filter(|(area, _)| self.still_suits(id, area));
            match (home, lifetime) {
                (Some((area, _)), Some(lifetime)) => {
                    self.move_out(id);
                    self.move_in(id, area, lifetime);
                }
                _ => {
                    self.evict(id);
                    homeless.extend(lifetime.map(|lifetime| (lifetime, Reverse(bytes), id)));
                }
            }
        }
        if self.memory.unaliased_bytes == 0 && !homeless.is_empty() {
            self.free_all_blocks();
        }
        // Small ones fit in the gaps that large ones leave.
        homeless.sort_unstable_by_key(|&((born, _), bytes, id)| (born, bytes, id));
        let mut cuts = 0;
        for (lifetime, _, id) in homeless {
            self.has_work_left()?;
            let (area, is_cut) = self.find_area(id, lifetime);
            self.move_in(id, area, lifetime);
            self.repairs.resources.push(id);
            cuts += usize::from(is_cut);
        }
        if has_changed {
            let mut live = 0;
            let peaks = self.waves.all.values().map(|wave| {
                live = live + wave.born - wave.dead;
                live + wave.dead
            });
            self.memory.lower_bound_bytes = peaks.max().unwrap_or(0);
        }
        Ok(cuts)
    }

    /// Gives a transient's area, if it has one, to the free space.
    pub(super) fn evict(&mut self, id: ResourceId) {
        if let Some(area) = self.move_out(id) {
            self.memory.free.put(self.memory.classes[area.block as usize], area);
            self.repairs.resources.push(id);
        }
    }

    pub(super) fn move_in(&mut self, id: ResourceId, area: Area, (born, dead): (Time, Time)) {
        let tracked = &mut self.resources[id.index()];
        let bytes = tracked.resource.footprint();
        tracked.tenant.home = Some((area, (born, dead)));
        self.waves.get_mut(born).born += bytes;
        self.waves.get_mut(dead).dead += bytes;
        self.memory.unaliased_bytes += bytes;
        if let Sharing::Placed { .. } = tracked.resource.shape {
            self.repairs.waves |= self.memory.claims.insert((area.first, id));
        }
    }

    fn move_out(&mut self, id: ResourceId) -> Option<Area> {
        let tracked = &mut self.resources[id.index()];
        let ((area, (born, dead)), bytes) =
            (tracked.tenant.home.take()?, tracked.resource.footprint());
        self.waves.get_mut(born).born -= bytes;
        self.waves.get_mut(dead).dead -= bytes;
        self.memory.unaliased_bytes -= bytes;
        if let Sharing::Placed { .. } = tracked.resource.shape {
            self.repairs.waves |= self.memory.claims.remove(&(area.first, id));
        }
        Some(area)
    }

    fn still_suits(&self, id: ResourceId, area: &Area) -> bool {
        let tracked = &self.resources[id.index()];
        let is_beside_textures = tracked.resource.shape == Sharing::Buffer
            && self.memory.classes[area.block as usize] == Class::Mixed;
        tracked
            .tenant
            .lifetime()
            .is_some_and(|(born, dead)| area.first <= born && dead <= area.last)
            && (!is_beside_textures || tracked.tenant.can_share())
            && !self.forbidden_blocks(id).contains(&area.block)
    }

    /// wgpu refuses a step that writes one range of a block and uses another.
    fn forbidden_blocks(&self, id: ResourceId) -> SmallVec<[u32; 4]> {
        let (tracked, mut blocks) = (&self.resources[id.index()], SmallVec::new());
        if tracked.separated == 0 || tracked.resource.shape != Sharing::Buffer {
            return blocks;
        }
        for it in tracked.reads.iter().chain(tracked.writes.iter()) {
            let entry = &self.steps[it.step.index()];
            let others =
                entry.step.accesses.iter().take_while(|_| entry.separates && entry.is_live);
            self.spend();
            for other in others.filter(|other| other.resource != id).inspect(|_| self.spend()) {
                if (other.usage.is_exclusive() || self.access(it).usage.is_exclusive())
                    && self.resources[other.resource.index()].resource.shape == Sharing::Buffer
                {
                    blocks.extend(self.place_of(other.resource).map(|(block, _)| block));
                }
            }
        }
        blocks
    }

    /// Undoes the splits of the free space, once nothing lives there.
    fn free_all_blocks(&mut self) {
        self.memory.free = FreeSpace::default();
        for (block, (it, &class)) in (0..).zip(self.memory.blocks.iter().zip(&self.memory.classes))
        {
            let area =
                Area { block, offset: 0, bytes: it.bytes, first: Time::default(), last: Time::END };
            self.memory.free.put(class, area);
        }
    }

    /// An area for a transient, and whether its claim needs a raw command buffer to itself.
    fn find_area(&mut self, id: ResourceId, (born, dead): (Time, Time)) -> (Area, bool) {
        let tracked = &self.resources[id.index()];
        let (shape, bytes) = (tracked.resource.shape, tracked.resource.footprint());
        let (classes, alignment, start): (&[_], _, _) = match shape {
            Sharing::Buffer if tracked.tenant.can_share() => {
                (&[Class::Buffers, Class::Mixed], 1, born)
            }
            Sharing::Buffer => (&[Class::Tracked], 1, born),
            Sharing::Placed { alignment } => (&[Class::Mixed], alignment, self.last_cut(born)),
            Sharing::Pooled { class } => (&[Class::Pooled(class)], 1, born),
        };
        let (alignment, forbidden) = (alignment.max(ALIGNMENT), self.forbidden_blocks(id));
        let suits = |area: &Area| {
            !forbidden.contains(&area.block)
                && area.offset.next_multiple_of(alignment) + bytes <= area.offset + area.bytes
        };
        let starts = [start, born].into_iter().take(1 + usize::from(start != born));
        let mut tries = starts.flat_map(|first| classes.iter().map(move |&class| (class, first)));
        let found = tries.find_map(|(class, first)| {
            Some((self.memory.free.take(class, bytes, (first, dead), suits)?, first))
        });
        let (whole, first) = found.unwrap_or_else(|| {
            (self.add_memory(classes[0], shape, bytes, alignment, &forbidden), start)
        });

        let (block, class) = (whole.block as usize, self.memory.classes[whole.block as usize]);
        if let (Sharing::Placed { .. }, Sharing::Placed { alignment: strictest }) =
            (shape, &mut self.memory.blocks[block].shape)
        {
            *strictest = alignment.max(*strictest);
        }
        let offset = whole.offset.next_multiple_of(alignment);
        let is_split = matches!(class, Class::Buffers | Class::Mixed);
        let end = if is_split { offset + bytes } else { whole.offset + whole.bytes };
        let area = Area { offset, bytes: end - offset, first, last: dead, ..whole };
        let (free, waves) = (&mut self.memory.free, &self.waves);
        free.put(class, Area { bytes: offset - whole.offset, ..whole });
        free.put(class, Area { offset: end, bytes: whole.offset + whole.bytes - end, ..whole });
        for (from, to) in [(whole.first, Time(first.0 - 1)), (dead.next(), whole.last)] {
            if let Some((first, last)) = waves.within(from, to) {
                free.put(class, Area { first, last, ..area });
            }
        }
        (area, first != start)
    }

    /// The latest time up to this one at which raw commands run anyway, so that a claim costs little.
    fn last_cut(&self, born: Time) -> Time {
        let claimed = self.memory.claims.range(..(born.next(), ResourceId(0))).next_back();
        let earliest = claimed.map_or(Time::default(), |&(time, _)| time);
        let mut cut = born;
        for (&time, wave) in self.waves.all.range(earliest..=born).rev() {
            self.spend();
            if wave.lane == Lane::Raw && wave.steps > 0 {
                break;
            }
            cut = time;
        }
        cut
    }

    /// New memory, which is free in every wave.
    fn add_memory(
        &mut self,
        class: Class,
        shape: Sharing,
        bytes: u64,
        alignment: u64,
        forbidden: &[u32],
    ) -> Area {
        let Heaps { blocks, classes, .. } = &mut self.memory;
        let can_grow = |&index: &usize| {
            let end = blocks[index].bytes.next_multiple_of(alignment) + bytes;
            classes[index] == class
                && end <= MAX_ENLARGED_BYTES
                && end <= self.options.max_block_bytes
                && !forbidden.contains(&(index as u32))
        };
        let is_shared = matches!(class, Class::Buffers | Class::Mixed);
        let index = (0..blocks.len()).rev().take_while(|_| is_shared).find(can_grow);
        let index = index.unwrap_or_else(|| {
            blocks.push(Block { bytes: 0, shape });
            classes.push(class);
            blocks.len() - 1
        });
        let offset = blocks[index].bytes;
        blocks[index].bytes = offset.next_multiple_of(alignment) + bytes;
        let bytes = blocks[index].bytes - offset;
        self.memory.packed_bytes += bytes;
        self.repairs.blocks = true;
        Area { block: index as u32, offset, bytes, first: Time::default(), last: Time::END }
    }
}
