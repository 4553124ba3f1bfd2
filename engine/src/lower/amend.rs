//! Works out what a pass's steps need because of the passes before it.
//!
//! A swap is carried out by renaming: after one, each step names the other resource's memory. A transient
//! gets zeros wherever a pass would otherwise read what other transients left there, and poison if that
//! is asked for. Both follow from the users of one resource, or of a few that are swapped with each other.

use super::Lowering;
use super::coverage::Coverage;
use super::skippable::Skippable;
use crate::POISON;
use crate::components::Start;
use crate::gpu::Stored;
use crate::ir::{Checked, Lowered, Op, Region, Resource, Source};
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Position, ResourceId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// A change to one occurrence's steps, with the resource that it names and that the change is for.
pub(super) type Amendment = (ResourceId, Amend);

#[derive(Clone, PartialEq)]
pub(super) enum Amend {
    /// The resource is in this one's memory.
    Rename(ResourceId),
    /// A fill with this word goes before the step of this index.
    Fill(usize, Region, u32),
    /// The step of this index clears its attachment of that index, for less than a fill costs.
    Clear(usize, usize),
    /// A history starts as a copy of this, its previous frame, before the first step.
    CarryOver(ResourceId),
}

impl Amend {
    pub fn adds_work(&self) -> bool {
        !matches!(self, Amend::Rename(_))
    }
}

/// What is known of each resource's users.
#[derive(Default)]
pub(super) struct Amender {
    /// By id.
    facts: Vec<Facts>,
    due: Vec<ResourceId>,
    /// The transients that a pass may read before any has written them.
    suspects: FxHashSet<ResourceId>,
    /// Whether one of them has had a change of users since this was last reset.
    pub has_edited_suspect: bool,
    /// Whether the graph has ever had a conditional group.
    pub has_conditions: bool,
    /// When a frame ends, each of these persistent resources takes the object that the other had.
    moves: FxHashMap<ResourceId, [Entity; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// How many swaps name it.
    swaps: u32,
    /// The pass after which a transient needs nothing more, whatever comes to use it.
    started_at: Option<Position>,
    is_due: bool,
}

/// What the passes so far have done to one resource's memory.
struct Memory<'a> {
    id: ResourceId,
    resource: &'a Resource,
    is_zeroed: bool,
    is_started: bool,
    written: Coverage<bool>,
    /// Whether any pass would have written some of it, even one that doesn't run.
    has_writer: bool,
}

impl Amender {
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Takes note of a check that has come (1), gone (-1), or been held back or let go (0).
    pub fn note(
        &mut self,
        lowered: &Lowered,
        position: Position,
        checked: &Checked,
        is_held: bool,
        count: i32,
    ) {
        self.facts.resize(lowered.resources.all().len(), Facts::default());
        for id in checked.swapped().into_iter().flatten() {
            self.facts[id.index()].swaps = self.facts[id.index()].swaps.strict_add_signed(count);
            self.mark(id);
        }
        for step in &checked.steps {
            let is_absent = is_held || step.op.does_nothing();
            step.op.each_access(|&Region { resource: id, .. }, _, effect| {
                let (facts, resource) = (self.facts[id.index()], &lowered.resources[id]);
                let label = |it| lowered.order.label(it);
                let is_late =
                    || facts.started_at.is_some_and(|start| label(start) < label(position));
                let matters = || !is_late() || is_absent && effect.writes();
                let is_history = || resource.source == Source::History { previous: false };
                if facts.swaps > 0
                    || self.has_conditions && is_history()
                    || resource.is_transient() && !resource.is_private && matters()
                {
                    self.mark(id);
                }
            });
        }
    }

    fn mark(&mut self, id: ResourceId) {
        let facts = &mut self.facts[id.index()];
        facts.started_at = None;
        if !std::mem::replace(&mut facts.is_due, true) {
            self.due.push(id);
        }
    }
}

impl Lowering {
    /// When a frame ends, the first of each pair takes the object that the second had.
    pub fn moves(&self) -> impl Iterator<Item = [Entity; 2]> + Clone {
        self.amender.moves.values().copied()
    }

    pub(super) fn amend(&mut self, poison: bool) {
        while let Some(id) = self.amender.due.pop() {
            if self.amender.facts[id.index()].is_due {
                let (members, users) = self.swapped_with(id);
                self.amend_users(&members, &users, poison);
            }
        }
    }

    /// The resources that swaps join to this one, sorted, and their users in program order.
    fn swapped_with(
        &mut self,
        first: ResourceId,
    ) -> (SmallVec<[ResourceId; 2]>, SmallVec<[Position; 8]>) {
        let (mut members, mut users): (SmallVec<[_; 2]>, SmallVec<[_; 8]>) =
            (smallvec![first], smallvec![]);
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(&id) = members.get(next) {
            next += 1;
            let (start, facts) = (users.len(), &mut self.amender.facts[id.index()]);
            facts.is_due = false;
            users.extend(self.passes.positions_of_readers(self.out.resources[id].entity));
            let swaps = users[start..].iter().take_while(|_| facts.swaps > 0);
            let pairs = swaps.filter_map(|&user| self.occurrences.checked(user)?.swapped());
            let others = pairs.filter(|pair| pair.contains(&id)).flatten();
            members.extend(others.filter(|&other| other != first && seen.insert(other)));
        }
        members.sort_unstable();
        users.sort_unstable_by_key(|&user| self.out.order.label(user));
        users.dedup();
        (members, users)
    }

    fn amend_users(&mut self, members: &[ResourceId], users: &[Position], poison: bool) {
        let resources = &self.out.resources;
        let member = |id: ResourceId| members.binary_search(&id).ok();
        // Another pass may count as writing all of it, and leave the share of an absent one alone.
        let mut has_absent_writer = false;
        for occurrence in users.iter().filter_map(|&user| self.occurrences.get(user)) {
            let steps = occurrence.checked.iter().flat_map(|checked| &checked.steps);
            for step in steps.filter(|step| occurrence.is_held || step.op.does_nothing()) {
                step.op.each_access(|region, _, effect| {
                    has_absent_writer |= effect.writes() && member(region.resource).is_some()
                });
            }
        }
        let skippable = if self.amender.has_conditions {
            self.skippable_writes(members, users)
        } else {
            Skippable::default()
        };
        has_absent_writer |= skippable.may_show;
        let mut carried = resources.find(resources[members[0]].entity, true).filter(|_| {
            skippable.is_first
                && resources[members[0]].source == Source::History { previous: false }
        });
        // By the resource that names each for now.
        let memory = members.iter().map(|&id| Memory::new(id, &resources[id], has_absent_writer));
        let mut memory: SmallVec<[_; 2]> = memory.collect();
        let (mut is_suspect, mut started_at, mut new) = (false, None, Vec::<Amendment>::new());

        for &user in users {
            let Some(occurrence) = self.occurrences.get_mut(user) else { continue };
            let Some(checked) = occurrence.checked.as_deref() else { continue };
            is_suspect |= reads_too_early(checked, |id| member(id).map(|it| &memory[it]));
            if let Some([Some(first), Some(second)]) =
                checked.swapped().map(|pair| pair.map(member))
            {
                if !occurrence.is_held {
                    memory.swap(first, second);
                }
                continue;
            }
            for (index, step) in checked.steps.iter().enumerate() {
                let runs = !occurrence.is_held && !step.op.does_nothing();
                let mut cleared = SmallVec::<[&Region; 2]>::new();
                if let (Op::Render(render), true) = (&step.op, runs) {
                    for (attachment, it) in render.targets.attachments().enumerate() {
                        let id = it.target.resource;
                        if !it.is_cleared()
                            && it.stored != Stored::ReadOnly
                            && member(id).is_some_and(|at| memory[at].is_blank(&it.target))
                        {
                            new.push((id, Amend::Clear(index, attachment)));
                            cleared.push(&it.target);
                        }
                    }
                }
                step.op.each_access(|region, _, effect| {
                    let Some(memory) = member(region.resource).map(|it| &mut memory[it]) else {
                        return;
                    };
                    memory.has_writer |= effect.writes();
                    if runs {
                        new.extend(
                            carried.take().map(|it| (region.resource, Amend::CarryOver(it))),
                        );
                        let effect =
                            if cleared.contains(&region) { Effect::Overwrite } else { effect };
                        memory.access(region, effect, poison, |target, word| {
                            new.push((region.resource, Amend::Fill(index, target, word)))
                        });
                    }
                });
            }
            let renamed =
                checked.resources.iter().filter_map(|&id| Some((id, memory[member(id)?].id)));
            new.extend(renamed.filter(|(id, to)| id != to).map(|(id, to)| (id, Amend::Rename(to))));
            // A later reader may come to need zeros in front of a write that can be skipped.
            let is_settled = has_absent_writer || !skippable.exists;
            if started_at.is_none()
                && is_settled
                && matches!(&memory[..], [only] if only.needs_no_more())
            {
                started_at = Some(user);
            }
            let is_own = |it: &Amendment| member(it.0).is_some();
            if !occurrence.amendments.iter().filter(|it| is_own(it)).eq(&new) {
                occurrence.amendments.retain(|it| !is_own(it));
                occurrence.amendments.append(&mut new);
                self.fusion.touch(&self.out, user, checked);
                self.occurrences.needs_emitting(user);
            }
            new.clear();
        }

        self.amender.has_edited_suspect |= is_suspect;
        let Amender { facts, suspects, moves, .. } = &mut self.amender;
        for (&id, memory) in members.iter().zip(&memory) {
            facts[id.index()].started_at = started_at;
            _ = if is_suspect {
                suspects.insert(id)
            } else {
                !suspects.is_empty() && suspects.remove(&id)
            };
            if memory.id != id && !memory.resource.is_transient() {
                moves.insert(id, [resources[id].entity, memory.resource.entity]);
            } else if !moves.is_empty() {
                moves.remove(&id);
            }
        }
    }
}

/// Whether the rule for passes that don't run may find a fault here. It need not be sure.
fn reads_too_early<'a>(
    checked: &Checked,
    memory: impl Fn(ResourceId) -> Option<&'a Memory<'a>>,
) -> bool {
    let plain = |region: &Region| memory(region.resource).filter(|it| it.is_plain());
    let mut found = false;
    for step in &checked.steps {
        step.op.each_access(|region, _, effect| {
            found |= effect == Effect::Read && plain(region).is_some_and(|it| !it.has_writer)
        });
        if let Op::Render(render) = &step.op
            && let Some(depth) = render.targets.depth.as_ref().filter(|it| it.clear.is_none())
        {
            let has_gap =
                |it: &Memory| it.written.any(&it.resource.desc, &depth.target.subrange, |it| !it);
            found |= plain(&depth.target).is_some_and(has_gap);
        }
    }
    found
}

impl<'a> Memory<'a> {
    fn new(id: ResourceId, resource: &'a Resource, has_absent_writer: bool) -> Self {
        let is_zeroed = match resource.source {
            Source::Transient(Start::Unwritten) => has_absent_writer,
            source => source == Source::Transient(Start::Zeroed),
        };
        let written = Coverage::new(&resource.desc, false);
        Memory { id, resource, is_zeroed, is_started: false, written, has_writer: false }
    }

    /// Whether it is a transient that its passes are meant to write before they read it.
    fn is_plain(&self) -> bool {
        self.resource.source == Source::Transient(Start::Unwritten)
    }

    fn is_blank(&self, region: &Region) -> bool {
        self.is_plain()
            && !self.is_zeroed
            && !self.written.any(&self.resource.desc, &region.subrange, |it| it)
    }

    fn needs_no_more(&self) -> bool {
        let is_written =
            || !self.written.any(&self.resource.desc, &self.resource.desc.whole(), |it| !it);
        self.is_started && (!self.is_plain() || self.has_writer && is_written())
    }

    /// Calls `fill` with each region that must be filled before this access, and the word for it.
    fn access(
        &mut self,
        region: &Region,
        effect: Effect,
        poison: bool,
        mut fill: impl FnMut(Region, u32),
    ) {
        let (resource, desc) = (self.id, &self.resource.desc);
        if !self.resource.is_transient() {
            return;
        }
        if !std::mem::replace(&mut self.is_started, true) && (self.is_zeroed || poison) {
            fill(
                Region { resource, subrange: desc.whole() },
                if self.is_zeroed { 0 } else { POISON },
            );
        }
        // To only read bytes that nothing wrote is likely a mistake, which poison is there to show.
        let shows_poison = poison && effect == Effect::Read;
        if shows_poison || !self.is_plain() || !self.written.any(desc, &region.subrange, |it| !it) {
            return;
        }
        let needs_zeros = effect.reads() && !self.is_zeroed;
        desc.each_span(&region.subrange, |span| {
            for (gap, _) in self.written.pieces(&span).filter(|it| needs_zeros && !it.1) {
                desc.each_subrange(gap, |subrange| fill(Region { resource, subrange }, 0));
            }
            self.written.set(span, true);
        });
    }
}
