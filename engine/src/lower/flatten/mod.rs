//! Keeps a graph's passes in program order, with groups opened and repeats written out.
//!
//! Each pass or group holds a span of positions, so an edit removes and adds only its own. What is
//! inside a repeat is written out as a whole. A single pass that is switched off keeps its position. A
//! conditional group counts as a pass too, with a position for each of its tests and one at its end.

mod member;
mod repeats;

pub(super) use member::{Item, Place, Slot};

use crate::Result;
use crate::components::MAX_DEPTH;
use crate::error::fault;
use crate::ir::Phase;
use crate::scene::{Change, Node, Scene, Watcher};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::{Order, Position};
use member::{Around, Kind, Member, Role, Span};
use repeats::Round;

/// The most passes and groups in one frame, with each repetition counted.
const MAX_PASSES: u64 = 2_000_000;

/// What the graph is listed under, since its entity may also be listed, wrongly, as one of its own passes.
const ROOT: Entity = Entity::PLACEHOLDER;

/// Where a graph's passes and groups are in program order.
pub(super) struct Flattened {
    graph: Entity,
    members: EntityHashMap<Member>,
    /// By position.
    slots: Vec<Slot>,
    /// How many passes and groups there are, and how many passes.
    listed: u64,
    pub passes: usize,
    /// How many tests of loops there are after their first.
    pub loop_tests: usize,
    /// The passes and groups that are due to run once.
    pub once: EntityHashSet,
    /// The positions of the passes that have come, in order within each pass, and of those that have gone.
    pub added: Vec<Position>,
    pub removed: Vec<Position>,
    /// Those of the passes that have been switched on or off in place.
    pub switched: Vec<Position>,
    /// All that are no longer in use. They stay in the order until their steps have left the plan.
    vacated: Vec<Position>,
}

impl Flattened {
    pub fn new(graph: Entity) -> Self {
        let (members, slots, listed, passes, once, added, removed, switched, vacated) =
            Default::default();
        Flattened {
            graph,
            members,
            slots,
            listed,
            passes,
            loop_tests: 0,
            once,
            added,
            removed,
            switched,
            vacated,
        }
    }

    pub fn slot(&self, position: Position) -> &Slot {
        &self.slots[position.index()]
    }

    /// That of a pass which has positions.
    pub fn place(&self, pass: Entity) -> Place {
        self.members.get(&pass).unwrap_or_else(|| &self.members[&ROOT]).place
    }

    /// The first test of each conditional group around a position, from the innermost on.
    pub fn conditions(&self, position: Position) -> impl Iterator<Item = Position> {
        std::iter::successors(self.slot(position).condition, |&it| self.slot(it).condition)
    }

    /// Whether a change to this entity could matter to the order.
    pub fn has(&self, entity: Entity) -> bool {
        entity == self.graph || self.members.contains_key(&entity)
    }

    /// Follows the scene's changes. After an error it is of no more use.
    pub fn update(&mut self, scene: &Scene, order: &mut Order, changes: &[Change]) -> Result<()> {
        puffin::profile_function!();
        // Each with its parent.
        let mut wanted = Vec::new();
        for &change in changes {
            let entity = change.entity();
            for key in [entity].into_iter().chain((entity == self.graph).then_some(ROOT)) {
                self.follow(scene, order, key, change, &mut wanted)?;
            }
        }
        if !self.members.contains_key(&ROOT) {
            return self.add(scene, order, ROOT, Place::of_graph(ROOT), Position::START).map(drop);
        }
        wanted
            .into_iter()
            .try_for_each(|(parent, member)| self.add_to(scene, order, parent, member))
    }

    /// Takes the vacated positions out of the order.
    pub fn finish(&mut self, order: &mut Order) {
        self.vacated.drain(..).for_each(|position| order.remove(position));
    }

    fn entity(&self, key: Entity) -> Entity {
        if key == ROOT { self.graph } else { key }
    }

    fn follow(
        &mut self,
        scene: &Scene,
        order: &mut Order,
        key: Entity,
        change: Change,
        wanted: &mut Vec<(Entity, Entity)>,
    ) -> Result<()> {
        let Some(Member { place, role: old, span }) = self.members.get(&key) else { return Ok(()) };
        let node = scene.get(self.entity(key));
        let (old, new) = (*old, node.map(|node| Role::of(node, place.depth)));
        let has_members = old.has_members();
        match (change, span, node.zip(new)) {
            (Change::Defined(_) | Change::Switched(_), ..) if new == Some(old) => {}
            (Change::Switched(_), Span::Repeated(..), Some((node, new)))
                if new.rounds > 1 && Role { rounds: old.rounds, ..new } == old =>
            {
                self.repeat(order, node, key, old.rounds, new.rounds)?
            }
            (Change::Switched(_), &Span::Own(position, _), Some((node, new)))
                if old.is_switch_to(new) && self.slot(position).is_pass() =>
            {
                self.switch(node, position, new)?
            }
            (Change::Listed { .. } | Change::Relisted(_), ..) if !has_members => {}
            (Change::Listed { member, .. }, Span::Own(..), _) => {
                wanted.extend(self.remove(order, member));
                wanted.push((key, member));
            }
            _ => wanted.extend(self.remove(order, key)),
        }
        Ok(())
    }

    fn switch(&mut self, node: &Node, position: Position, role: Role) -> Result<()> {
        let slot = &mut self.slots[position.index()];
        slot.is_off = role.rounds == 0;
        let change = if slot.is_off { -1 } else { 1 };
        self.members.entry(slot.entity).and_modify(|member| member.role = role);
        self.passes = self.passes.strict_add_signed(change);
        self.listed = self.listed.strict_add_signed(change as i64);
        self.switched.push(position);
        check_count(node, self.listed)
    }

    /// Removes a member, or the repeat that it is in. Returns that one's parent, and that one.
    fn remove(&mut self, order: &Order, key: Entity) -> Option<(Entity, Entity)> {
        let Member { place, span, .. } = self.members.get(&key)?;
        let (parent, first, last) = match *span {
            Span::Inside(repeated) => return self.remove(order, repeated),
            Span::Own(first, last) | Span::Repeated(first, last, _) => (place.parent, first, last),
        };
        for position in [first].into_iter().chain(order.between(first, order.next(last))) {
            if self.slot(position).is_vacated {
                continue;
            }
            self.vacate(position);
            let owner = if position == first { key } else { self.slot(position).entity };
            match self.forget(owner) {
                Some(Member { role, span: Span::Own(..), .. }) => {
                    self.listed -= u64::from(role.rounds)
                }
                Some(Member { role, span: Span::Repeated(.., round), .. }) => {
                    self.listed -= round.listed * u64::from(role.rounds);
                    round.members.into_iter().for_each(|member| _ = self.forget(member));
                }
                _ => {}
            }
        }
        Some((parent, key))
    }

    fn forget(&mut self, key: Entity) -> Option<Member> {
        let member = self.members.remove(&key)?;
        if member.role.is_once {
            let entity = self.entity(key);
            self.once.remove(&entity);
        }
        Some(member)
    }

    fn vacate(&mut self, position: Position) {
        let slot = &mut self.slots[position.index()];
        slot.is_vacated = true;
        self.passes -= usize::from(slot.item.is_counted() && !slot.is_off);
        self.loop_tests -= usize::from(slot.item == Item::Test(Phase::Next));
        self.removed.extend(slot.is_pass().then_some(position));
        self.vacated.push(position);
    }

    /// Adds a member to its parent's span, with any others just before it that are still to be added.
    fn add_to(
        &mut self,
        scene: &Scene,
        order: &mut Order,
        parent: Entity,
        member: Entity,
    ) -> Result<()> {
        let Some(&Member { place, role, span: Span::Own(first, _) }) = self.members.get(&parent)
        else {
            return Ok(());
        };
        let list = &scene.watch(self.entity(parent), Watcher::NOBODY)?.passes;
        if !role.has_members() || !list.contains(member) || self.members.contains_key(&member) {
            return Ok(());
        }
        let (mut missing, mut after) = (smallvec::SmallVec::<[_; 1]>::from_elem(member, 1), first);
        for earlier in list.before(member) {
            match self.members.get(&earlier).map(|it| &it.span) {
                Some(&Span::Own(_, last) | &Span::Repeated(_, last, _)) => after = last,
                _ => {
                    missing.push(earlier);
                    continue;
                }
            }
            break;
        }
        let inner = place.inside(parent, role, Some(first));
        missing
            .into_iter()
            .rev()
            .try_fold(after, |after, it| self.add(scene, order, it, inner, after))?;
        Ok(())
    }

    /// Adds a member after a position. Returns its last.
    fn add(
        &mut self,
        scene: &Scene,
        order: &mut Order,
        key: Entity,
        place: Place,
        after: Position,
    ) -> Result<Position> {
        let (node, role, place) = self.look_up(scene, key, place)?;
        let [start, end] =
            if role.rounds == 0 || role.is_repeated() { [Item::Mark; 2] } else { role.kind.ends() };
        let first = self.insert(order, after, (node.entity, start), place.around);
        let mut last = first;
        if role.is_repeated() {
            let mut round = Box::<Round>::default();
            self.list_round(scene, (key, node, role), place, key, &mut round)?;
            last = self.insert(order, first, (node.entity, end), place.around);
            self.members
                .insert(key, Member { place, role, span: Span::Repeated(first, last, round) });
            return self.repeat(order, node, key, 0, role.rounds).map(|()| last);
        }
        self.listed += u64::from(role.rounds);
        check_count(node, self.listed)?;
        if role.has_members() {
            let inner = place.inside(key, role, Some(first));
            for &member in node.passes.iter() {
                last = self.add(scene, order, member, inner, last)?;
            }
            last = self.insert(order, last, (node.entity, end), place.around);
            if role.kind == Kind::RenderPass {
                self.end_render_pass(first, last);
            }
        }
        self.members.insert(key, Member { place, role, span: Span::Own(first, last) });
        Ok(last)
    }

    fn look_up<'a>(
        &mut self,
        scene: &'a Scene,
        key: Entity,
        place: Place,
    ) -> Result<(&'a Node, Role, Place)> {
        let node = scene.watch(self.entity(key), Watcher::NOBODY)?;
        let role = Role::of(node, place.depth);
        if place.depth > MAX_DEPTH && role.has_members() {
            return Err(fault!(Limit, "at {node}, groups nest more than {MAX_DEPTH} deep"));
        }
        if role.is_once && role.rounds > 0 {
            self.once.insert(node.entity);
        }
        let is_once_if = place.is_once_if || role.is_once && place.is_conditional;
        Ok((node, role, Place { is_once: place.is_once || role.is_once, is_once_if, ..place }))
    }

    fn insert(
        &mut self,
        order: &mut Order,
        after: Position,
        (entity, item): (Entity, Item),
        around: Around,
    ) -> Position {
        let (position, Around { within, condition }) = (order.insert_after(after), around);
        let slot =
            Slot { entity, item, within, condition, end: None, is_off: false, is_vacated: false };
        self.slots.resize(self.slots.len().max(position.index() + 1), slot);
        self.slots[position.index()] = slot;
        self.passes += usize::from(item.is_counted());
        self.loop_tests += usize::from(item == Item::Test(Phase::Next));
        self.added.extend(slot.is_pass().then_some(position));
        position
    }

    fn end_render_pass(&mut self, render_pass: Position, end: Position) {
        self.slots[render_pass.index()].end = Some(end);
    }
}

fn check_count(node: &Node, listed: u64) -> Result<()> {
    if listed > MAX_PASSES {
        let error =
            fault!(Limit, "at {node}, the graph has more than {MAX_PASSES} passes and groups");
        return Err(error
            .help("each round of a `Repeat` counts, and each that the bound of a `While` allows"));
    }
    Ok(())
}
