//! Keeps a graph's passes in program order, with groups opened and repeats written out.
//!
//! Each pass or group holds a span of positions, so an edit removes and adds only its own. What is
//! inside a repeat is written out as a whole. A single pass that is switched off keeps its position.

use crate::Result;
use crate::components::{Definition, MAX_DEPTH};
use crate::error::fault;
use crate::scene::{Change, Node, Runs, Scene, Watcher};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::{Order, Position};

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

/// A pass, or else a mark: the start or the end of a span.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub entity: Entity,
    pub is_pass: bool,
    /// The render pass that it is in.
    pub within: Option<Position>,
    /// For a render pass, the mark after its draws.
    pub end: Option<Position>,
    pub is_off: bool,
    is_vacated: bool,
}

struct Member {
    place: Place,
    role: Role,
    span: Span,
}

/// What a pass or group takes from those around it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub parent: Entity,
    /// Whether it, or a group around it, runs once.
    pub is_once: bool,
    depth: usize,
    within: Option<Position>,
}

/// All about an entity that decides its positions.
#[derive(Clone, Copy, PartialEq)]
struct Role {
    kind: Kind,
    rounds: u32,
    is_once: bool,
    is_optional: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Group,
    RenderPass,
    Other,
}

enum Span {
    /// Its first and last position. One that is off has a mark, for its neighbours to find their place by.
    Own(Position, Position),
    Repeated(Position, Position, Box<Round>),
    /// It is part of the round of this one.
    Inside(Entity),
}

/// One round of a repeat.
#[derive(Default)]
struct Round {
    /// Each pass with its kind, and `None` for the end of a render pass.
    items: Vec<(Entity, Option<Kind>)>,
    /// The passes and groups under the repeated one, whether they are on or not.
    members: Vec<Entity>,
    listed: u64,
}

impl Role {
    fn of(node: &Node, depth: usize) -> Role {
        let kind = match node.definition {
            _ if depth == 0 => Kind::Group,
            Definition::Group(_) => Kind::Group,
            Definition::RenderPass(_) => Kind::RenderPass,
            _ => Kind::Other,
        };
        let rounds = if node.runs == Runs::NoMore { 0 } else { node.rounds };
        Role { kind, rounds, is_once: node.runs == Runs::Once, is_optional: node.is_optional }
    }

    /// Whether both are of a pass with no members, which runs in every frame as one and not at all as the other.
    fn is_switch_to(self, new: Role) -> bool {
        (self.kind, self.is_once) == (Kind::Other, false)
            && matches!((self.rounds, new.rounds), (0, 1) | (1, 0))
            && Role { rounds: self.rounds, ..new } == self
    }
}

impl Flattened {
    pub fn new(graph: Entity) -> Self {
        let (members, slots, listed, passes, once, added, removed, switched, vacated) =
            Default::default();
        Flattened { graph, members, slots, listed, passes, once, added, removed, switched, vacated }
    }

    pub fn slot(&self, position: Position) -> &Slot {
        &self.slots[position.index()]
    }

    /// That of a pass which has positions.
    pub fn place(&self, pass: Entity) -> Place {
        self.members[&pass].place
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
            let place = Place { parent: ROOT, is_once: false, depth: 0, within: None };
            return self.add(scene, order, ROOT, place, Position::START).map(drop);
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
        let has_members = old.kind != Kind::Other && old.rounds > 0;
        match (change, span, node.zip(new)) {
            (Change::Defined(_) | Change::Switched(_), ..) if new == Some(old) => {}
            (Change::Switched(_), Span::Repeated(..), Some((node, new)))
                if new.rounds > 1 && Role { rounds: old.rounds, ..new } == old =>
            {
                self.repeat(order, node, key, old.rounds, new.rounds)?
            }
            (Change::Switched(_), &Span::Own(position, _), Some((node, new)))
                if old.is_switch_to(new) && self.slot(position).is_pass =>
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
            let owner = self.slot(position).entity;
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
        self.passes -= usize::from(slot.is_pass && !slot.is_off);
        self.removed.extend(slot.is_pass.then_some(position));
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
        let has_members = role.kind != Kind::Other && role.rounds > 0;
        if !has_members || !list.contains(member) || self.members.contains_key(&member) {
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
        let is_pass = role.rounds == 1 && role.kind != Kind::Group;
        let first = self.insert(order, after, key, is_pass, place.within);
        let mut last = first;
        if role.rounds > 1 {
            let mut round = Box::<Round>::default();
            self.list_round(scene, (key, node, role), place, key, &mut round)?;
            last = self.insert(order, first, key, false, None);
            self.members
                .insert(key, Member { place, role, span: Span::Repeated(first, last, round) });
            return self.repeat(order, node, key, 0, role.rounds).map(|()| last);
        }
        self.listed += u64::from(role.rounds);
        check_count(node, self.listed)?;
        if role.rounds == 1 && role.kind != Kind::Other {
            let inner = place.inside(key, role, Some(first));
            for &member in node.passes.iter() {
                last = self.add(scene, order, member, inner, last)?;
            }
            last = self.insert(order, last, key, false, None);
            self.slots[first.index()].end = is_pass.then_some(last);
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
        if place.depth > MAX_DEPTH && role.kind != Kind::Other && role.rounds > 0 {
            return Err(fault!(Limit, "at {node}, groups nest more than {MAX_DEPTH} deep"));
        }
        if role.is_once && role.rounds > 0 {
            self.once.insert(node.entity);
        }
        Ok((node, role, Place { is_once: place.is_once || role.is_once, ..place }))
    }

    /// Appends one round of a member of the repeat `outermost`.
    fn list_round(
        &mut self,
        scene: &Scene,
        (key, node, role): (Entity, &Node, Role),
        place: Place,
        outermost: Entity,
        round: &mut Round,
    ) -> Result<()> {
        round.listed += 1;
        round.items.extend((role.kind != Kind::Group).then_some((key, Some(role.kind))));
        for &member in node.passes.iter().take_while(|_| role.kind != Kind::Other) {
            let (node, role, place) = self.look_up(scene, member, place.inside(key, role, None))?;
            self.members.insert(member, Member { place, role, span: Span::Inside(outermost) });
            round.members.push(member);
            if role.rounds == 0 {
                continue;
            }
            let (first, listed_before) = (round.items.len(), round.listed);
            self.list_round(scene, (member, node, role), place, outermost, round)?;
            // Every round is like the first, so too many are refused before they are written out.
            round.listed = listed_before + (round.listed - listed_before) * u64::from(role.rounds);
            check_count(node, self.listed + round.listed)?;
            let its_round = first..round.items.len();
            (1..role.rounds).for_each(|_| round.items.extend_from_within(its_round.clone()));
        }
        round.items.extend((role.kind == Kind::RenderPass).then_some((key, None)));
        Ok(())
    }

    /// Adds rounds to the end of a repeat, or takes them away.
    fn repeat(
        &mut self,
        order: &mut Order,
        node: &Node,
        key: Entity,
        old: u32,
        new: u32,
    ) -> Result<()> {
        let mut member = self.members.remove(&key).expect("it has a span");
        let Span::Repeated(_, last, round) = &member.span else { unreachable!("it is repeated") };
        self.listed = self.listed - round.listed * u64::from(old) + round.listed * u64::from(new);
        check_count(node, self.listed)?;
        let earlier =
            std::iter::successors(Some(order.previous(*last)), |&it| Some(order.previous(it)));
        let in_use = earlier.filter(|&it| !self.slot(it).is_vacated);
        let unwanted = in_use.take(old.saturating_sub(new) as usize * round.items.len());
        Vec::from_iter(unwanted).into_iter().for_each(|position| self.vacate(position));

        let (mut after, mut open) = (order.previous(*last), Vec::new());
        for &(entity, kind) in (old..new).flat_map(|_| &round.items) {
            let within = open.last().copied().or(member.place.within);
            after = self.insert(order, after, entity, kind.is_some(), within);
            match kind {
                Some(Kind::RenderPass) => open.push(after),
                None => {
                    open.pop().into_iter().for_each(|it| self.slots[it.index()].end = Some(after))
                }
                _ => {}
            }
        }
        member.role.rounds = new;
        self.members.insert(key, member);
        Ok(())
    }

    fn insert(
        &mut self,
        order: &mut Order,
        after: Position,
        entity: Entity,
        is_pass: bool,
        within: Option<Position>,
    ) -> Position {
        let position = order.insert_after(after);
        let slot = Slot { entity, is_pass, within, end: None, is_off: false, is_vacated: false };
        self.slots.resize(self.slots.len().max(position.index() + 1), slot);
        self.slots[position.index()] = slot;
        self.passes += usize::from(is_pass);
        self.added.extend(is_pass.then_some(position));
        position
    }
}

impl Slot {
    /// Whether it is a pass that is still in the graph.
    pub fn is_in_use(&self) -> bool {
        self.is_pass && !self.is_vacated
    }
}

impl Place {
    /// That of the members of the one that has this place.
    fn inside(self, parent: Entity, role: Role, first: Option<Position>) -> Place {
        let within = if role.kind == Kind::RenderPass { first } else { self.within };
        Place { parent, depth: self.depth + 1, within, ..self }
    }
}

fn check_count(node: &Node, listed: u64) -> Result<()> {
    if listed > MAX_PASSES {
        let error =
            fault!(Limit, "at {node}, the graph has more than {MAX_PASSES} passes and groups");
        return Err(error.help("each round of a `Repeat` counts"));
    }
    Ok(())
}
