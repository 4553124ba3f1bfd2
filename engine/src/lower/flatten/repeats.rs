//! Writes out repeats, and loops up to their bounds. What is inside either is written out as a whole.

use super::member::{Item, Kind, Member, Place, Role, Span};
use super::{Flattened, check_count};
use crate::Result;
use crate::ir::Phase;
use crate::scene::{Node, Scene};
use bevy_ecs::entity::Entity;
use heddle_graph::Order;

/// One round of a repeat.
#[derive(Default)]
pub(super) struct Round {
    /// Its only marks are the ends of render passes.
    items: Vec<(Entity, Item)>,
    /// The passes and groups under the repeated one, whether they are on or not.
    pub members: Vec<Entity>,
    pub listed: u64,
}

impl Flattened {
    /// Appends one round of a member of the repeat `outermost`.
    pub(super) fn list_round(
        &mut self,
        scene: &Scene,
        (key, node, role): (Entity, &Node, Role),
        place: Place,
        outermost: Entity,
        round: &mut Round,
    ) -> Result<()> {
        let [start, end] = role.kind.ends();
        round.items.extend((start != Item::Mark).then_some((node.entity, start)));
        let (body, listed_before) = (round.items.len(), round.listed);
        round.listed += 1;
        for &member in node.passes.iter().take_while(|_| role.kind.has_members()) {
            let (node, role, place) = self.look_up(scene, member, place.inside(key, role, None))?;
            self.members.insert(member, Member { place, role, span: Span::Inside(outermost) });
            round.members.push(member);
            if role.rounds > 0 {
                let before = (round.items.len(), round.listed);
                self.list_round(scene, (member, node, role), place, outermost, round)?;
                self.multiply(node, round, before, role.rounds, None)?;
            }
        }
        if let Kind::While(bound) = role.kind {
            if let [(first, Item::Other), rest @ ..] = &round.items[body..] {
                let starts_rounds = !place.is_conditional && rest.iter().all(|it| it.0 != *first);
                self.members.entry(*first).and_modify(|it| it.place.starts_rounds = starts_rounds);
            }
            self.multiply(
                node,
                round,
                (body, listed_before),
                bound,
                Some(Item::Test(Phase::Next)),
            )?;
        }
        round
            .items
            .extend((role.kind.has_members() && start != Item::Mark).then_some((node.entity, end)));
        Ok(())
    }

    /// Has all that was listed after some point come this many times, with an item `between` each two.
    fn multiply(
        &self,
        node: &Node,
        round: &mut Round,
        (first, listed_before): (usize, u64),
        times: u32,
        between: Option<Item>,
    ) -> Result<()> {
        // Every round is like the first, so too many are refused before they are written out.
        round.listed = listed_before + (round.listed - listed_before) * u64::from(times.max(1));
        check_count(node, self.listed + round.listed)?;
        let once = first..round.items.len();
        for _ in 1..times {
            round.items.extend(between.map(|it| (node.entity, it)));
            round.items.extend_from_within(once.clone());
        }
        if times == 0 {
            round.items.truncate(first);
        }
        Ok(())
    }

    /// Adds rounds to the end of a repeat, or takes them away.
    pub(super) fn repeat(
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

        // Each span that is open, with what was around its start.
        let (mut after, mut around, mut open) =
            (order.previous(*last), member.place.around, Vec::new());
        for &(entity, item) in (old..new).flat_map(|_| &round.items) {
            let closed = open.pop_if(|_| matches!(item, Item::Mark | Item::Test(Phase::Last)));
            around = closed.map_or(around, |(_, outer)| outer);
            after = self.insert(order, after, (entity, item), around);
            if let (Some((render_pass, _)), Item::Mark) = (closed, item) {
                self.end_render_pass(render_pass, after);
            }
            if matches!(item, Item::RenderPass | Item::Test(Phase::First)) {
                open.push((after, around));
                around = around.after(item, Some(after));
            }
        }
        member.role.rounds = new;
        self.members.insert(key, member);
        Ok(())
    }
}
