//! Keeps each table's members, by index. A change costs the same in a table of any size.

use super::member::Member;
use super::{Change, Reads, Scene, Subrange};
use crate::Error;
use crate::capabilities::Capabilities;
use crate::components::InTable;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The entities that have `InTable`, and what follows from them.
#[derive(Default)]
pub(crate) struct Tables {
    members: EntityHashMap<Entry>,
    /// By table. An entity that is no table has some too, if members name it.
    contents: EntityHashMap<Contents>,
    /// The other members that rest on each entity.
    dependents: EntityHashMap<EntityHashSet>,
    /// For each resource, the tables that have parts of it, each with how many.
    holders: EntityHashMap<SmallVec<[(Entity, u32); 1]>>,
    wanted_bytes: AtomicU64,
}

struct Entry {
    at: InTable,
    member: Option<Member>,
    /// The other entities that it rests on.
    reads: SmallVec<[Entity; 2]>,
}

/// One table's members.
#[derive(Default)]
pub(crate) struct Contents {
    by_index: FxHashMap<u32, SmallVec<[Entity; 1]>>,
    pub faults: BTreeMap<Entity, Error>,
    /// How many of its buffers have each size.
    sizes: BTreeMap<u64, u32>,
}

impl Contents {
    pub fn indices(&self) -> impl Iterator<Item = u32> {
        self.by_index.keys().copied()
    }
}

impl Tables {
    pub fn contents(&self, table: Entity) -> Option<&Contents> {
        self.contents.get(&table)
    }

    /// The size of a table's smallest buffer, if that is under the most bytes that any shader has wanted of one,
    /// with these `bytes` counted. The table's readers are checked again when this changes.
    pub fn too_few_bytes(&self, table: Entity, bytes: u64) -> Option<u64> {
        let wanted = self.wanted_bytes.fetch_max(bytes, Relaxed).max(bytes);
        self.contents(table)?.sizes.keys().next().copied().filter(|&least| least < wanted)
    }

    /// One of a table's buffers that has this size. It looks through them all.
    pub fn member_of_size(&self, table: Entity, bytes: u64) -> Option<Entity> {
        let has_size = |it: &Member| matches!(&it.subrange, Subrange::Bytes(range) if (range.end - range.start).next_multiple_of(4) == bytes);
        let members = self.contents(table)?.by_index.values().flatten().copied();
        members.filter(|it| self.members[it].member.as_ref().is_some_and(has_size)).min()
    }

    /// What a table shows at an index.
    pub fn member(&self, table: Entity, index: u32) -> Option<&Member> {
        let all = self.contents.get(&table)?.by_index.get(&index)?;
        let entries =
            all.iter().map(|entity| &self.members[entity]).filter(|it| it.member.is_some());
        entries.max_by_key(|it| it.at.serial)?.member.as_ref()
    }

    /// The tables that have some of a resource.
    pub fn holders(&self, resource: Entity) -> impl Iterator<Item = Entity> {
        let holders = (!self.holders.is_empty()).then(|| self.holders.get(&resource)).flatten();
        holders.into_iter().flatten().map(|it| it.0)
    }

    /// Counts an entry in (1) or out (-1). Returns the resource if that has joined its table, or left it.
    fn count(&mut self, entity: Entity, entry: &Entry, count: i32) -> Option<Entity> {
        for &read in &entry.reads {
            let dependents = self.dependents.entry(read).or_default();
            _ = if count > 0 { dependents.insert(entity) } else { dependents.remove(&entity) };
            dependents.is_empty().then(|| self.dependents.remove(&read));
        }
        let (Member { resource, subrange, .. }, table) = (entry.member.as_ref()?, entry.at.table);
        if let Subrange::Bytes(range) = subrange {
            let (sizes, bytes) = (
                &mut self.contents.entry(table).or_default().sizes,
                (range.end - range.start).next_multiple_of(4),
            );
            let total = sizes.entry(bytes).or_default();
            *total = total.strict_add_signed(count);
            (*total == 0).then(|| sizes.remove(&bytes));
        }
        let holders = self.holders.entry(*resource).or_default();
        let known = holders.iter().position(|it| it.0 == table);
        let total = known.map_or(0, |it| holders.swap_remove(it).1).strict_add_signed(count);
        holders.extend((total > 0).then_some((table, total)));
        holders.is_empty().then(|| self.holders.remove(resource));
        (known.is_none() || total == 0).then_some(*resource)
    }
}

impl Scene {
    /// Follows the changes since a place in the log. `changed` gets each index that may show something else.
    pub fn follow_tables(&mut self, since: u64, caps: &Capabilities, changed: impl FnMut(InTable)) {
        let Tables { members, dependents, .. } = &self.tables;
        let mut due = Vec::new();
        for change in self.log.since(since) {
            let &Change::Defined(entity) = change else { continue };
            let is_member = self.get(entity).is_some_and(|it| it.in_table.is_some());
            if is_member || !members.is_empty() {
                due.extend((is_member || members.contains_key(&entity)).then_some(entity));
                due.extend(dependents.get(&entity).into_iter().flatten());
            }
        }
        let mut seen = EntityHashSet::new();
        due.retain(|&entity| seen.insert(entity));
        self.update_members(due, caps, changed);
    }

    /// For another device.
    pub fn update_all_members(&mut self, caps: &Capabilities) {
        self.update_members(self.tables.members.keys().copied().collect(), caps, drop);
    }

    fn update_members(
        &mut self,
        due: Vec<Entity>,
        caps: &Capabilities,
        mut changed: impl FnMut(InTable),
    ) {
        let (mut reads, mut outdated) = (Reads::default(), Vec::new());
        for entity in due {
            let node = self.get(entity).and_then(|node| Some((node, node.in_table?)));
            let found = node.map(|(node, at)| (at, self.member(node, at, reads.watcher(), caps)));
            let fault = found
                .as_ref()
                .and_then(|(at, found)| Some((at.table, found.as_ref().err()?.clone())));
            let new = found.map(|(at, member)| {
                let mut reads: SmallVec<_> =
                    reads.take().into_iter().filter(|&it| it != entity).collect();
                reads.sort_unstable();
                reads.dedup();
                Entry { at, member: member.ok().flatten(), reads }
            });
            reads.take_imports();
            let old = self.tables.members.remove(&entity);
            let places = [&old, &new].map(|it| it.as_ref().map(|it| it.at));
            let tables = places.iter().flatten().map(|it| it.table);
            let before = Vec::from_iter(tables.clone().map(|it| self.verdict_on(it, entity)));

            let gone = old.and_then(|old| self.tables.count(entity, &old, -1));
            let come = new.as_ref().and_then(|new| self.tables.count(entity, new, 1));
            if gone != come || places[0].map(|it| it.table) != places[1].map(|it| it.table) {
                outdated.extend(gone.into_iter().chain(come));
            }
            self.tables.members.extend(new.map(|new| (entity, new)));
            self.move_member(entity, places, fault);
            places.into_iter().flatten().for_each(&mut changed);
            outdated.extend(
                tables
                    .zip(before)
                    .filter(|(it, before)| self.verdict_on(*it, entity) != *before)
                    .map(|it| it.0),
            );
        }
        outdated.sort_unstable();
        outdated.dedup();
        outdated.into_iter().for_each(|entity| self.touch(entity));
    }

    /// All about a table that a change to one member could change for the table's readers.
    fn verdict_on(&self, table: Entity, member: Entity) -> (Option<Error>, Option<u64>) {
        let fault = self.tables.contents(table).and_then(|it| it.faults.get(&member).cloned());
        (fault, self.tables.too_few_bytes(table, 0))
    }

    fn move_member(
        &mut self,
        member: Entity,
        [from, to]: [Option<InTable>; 2],
        fault: Option<(Entity, Error)>,
    ) {
        let all = &mut self.tables.contents;
        if let Some((InTable { table, index, .. }, contents)) =
            from.and_then(|it| Some((it, all.get_mut(&it.table)?)))
        {
            contents.faults.remove(&member);
            if let Some(sharers) = contents.by_index.get_mut(&index).filter(|_| from != to) {
                sharers.retain(|it| *it != member);
                sharers.is_empty().then(|| contents.by_index.remove(&index));
            }
            contents.by_index.is_empty().then(|| all.remove(&table));
        }
        if let Some(InTable { table, index, .. }) = to.filter(|_| from != to) {
            all.entry(table).or_default().by_index.entry(index).or_default().push(member);
        }
        fault.into_iter().for_each(|(table, fault)| {
            _ = all.entry(table).or_default().faults.insert(member, fault)
        });
    }
}
