//! What is kept for each round of each pass, and whether it runs.

use super::Lowering;
use super::amend::Amendment;
use super::draw_list::DrawList;
use super::flatten::Item;
use super::hold_back::{self, Listing, Reach, is_plain};
use crate::Error;
use crate::ir::{Checked, Op, Region, Step};
use crate::scene::Scene;
use bevy_ecs::entity::Entity;
use heddle_graph::{Effect, Order, Position, StepHandle, Usage};
use smallvec::SmallVec;
use std::sync::Arc;

/// One round of one pass.
#[derive(Default)]
pub(super) struct Occurrence {
    /// There is none until the pass has been checked, or while it is switched off.
    pub checked: Option<Arc<Checked>>,
    pub round: u32,
    /// Whether it is held back or left out.
    pub is_held: bool,
    pub amendments: Vec<Amendment>,
    /// Its steps in the plan, other than those that are gathered.
    pub planned: SmallVec<[StepHandle; 2]>,
    /// Its draw, or its render pass with no draws yet.
    pub ungathered: Option<Arc<Step>>,
    /// For a render pass, the parts that its draws are gathered into. For a draw, the index of its part.
    pub parts: SmallVec<[StepHandle; 2]>,
    pub part: u32,
    /// For a render pass, its draws. For what is in one, whether it writes anything that a draw could use.
    pub draws: Option<Box<DrawList>>,
    pub is_exclusive: bool,
    /// Whether it is a draw that can be [hidden](super::hidden), and whether it is.
    pub is_plain_draw: bool,
    pub is_hidden: bool,
    /// Whether it is listed as needing to be emitted, and to be gathered.
    pub is_to_emit: bool,
    pub is_to_gather: bool,
}

/// The occurrences by position.
#[derive(Default)]
pub(super) struct Occurrences {
    all: Vec<Option<Occurrence>>,
    /// Those whose steps may have changed, and the render passes whose draws may have.
    pub to_emit: Vec<Position>,
    pub to_gather: Vec<Position>,
    /// How many wait, are at fault or are skipped; how many are idle; and how many swap.
    troubled: usize,
    idle: usize,
    swaps: usize,
    /// How many draws are hidden.
    pub hidden: usize,
    /// Whether any pass has come or gone since it was last decided which passes run.
    has_changed: bool,
    /// Whether some pass then might not have run.
    needed_deciding: bool,
    /// What that decision rests on. There is none if it wasn't needed, or an edit has reached into it.
    reach: Option<Reach>,
    /// Those that don't run, in program order.
    pub held: Vec<Position>,
    /// The faults of those that read what nothing writes, in program order.
    pub faults: Vec<(Position, Error)>,
    /// The history resources that must not advance, since a pass that writes them doesn't run.
    pub unfinished_history: Vec<Entity>,
}

impl Occurrences {
    pub fn get(&self, position: Position) -> Option<&Occurrence> {
        self.all.get(position.index())?.as_ref()
    }

    pub fn get_mut(&mut self, position: Position) -> Option<&mut Occurrence> {
        self.all.get_mut(position.index())?.as_mut()
    }

    pub fn checked(&self, position: Position) -> Option<&Arc<Checked>> {
        self.get(position)?.checked.as_ref()
    }

    /// Whether all passes ran when that was last decided, with no need to look.
    pub fn all_run(&self) -> bool {
        !self.needed_deciding
    }

    pub fn needs_emitting(&mut self, position: Position) {
        if self.get_mut(position).is_some_and(|it| !std::mem::replace(&mut it.is_to_emit, true)) {
            self.to_emit.push(position);
        }
    }

    pub fn needs_gathering(&mut self, render_pass: Position) {
        if self
            .get_mut(render_pass)
            .is_some_and(|it| !std::mem::replace(&mut it.is_to_gather, true))
        {
            self.to_gather.push(render_pass);
        }
    }

    fn count(&mut self, checked: &Checked, count: isize) {
        let add = |total: &mut usize, is_one: bool| {
            *total = total.strict_add_signed(count * isize::from(is_one))
        };
        add(&mut self.troubled, checked.fault.is_some() || checked.is_skipped);
        add(&mut self.idle, checked.is_idle());
        add(&mut self.swaps, checked.swapped().is_some());
        self.has_changed = true;
    }
}

impl Lowering {
    /// Follows the passes that have come, gone and been switched in program order.
    pub(super) fn follow_order(&mut self) {
        self.follow_conditional_swaps();
        // A position may have come and gone since the last call.
        let mut added = std::mem::take(&mut self.flattened.added);
        added.retain(|&position| self.flattened.slot(position).is_in_use());
        for position in std::mem::take(&mut self.flattened.removed) {
            let Some(old) = self.occurrences.all.get_mut(position.index()).and_then(Option::take)
            else {
                continue;
            };
            old.planned.iter().chain(&old.parts).for_each(|&step| self.remove_step(step));
            let slot = *self.flattened.slot(position);
            self.occurrences.hidden -= usize::from(old.is_hidden);
            self.unlist(position, old.draw().is_some(), old.is_exclusive);
            old.checked
                .into_iter()
                .for_each(|checked| self.uninstall(position, checked, old.is_held));
            if let Some(checked) = self.passes.remove_round(slot.entity) {
                self.dedicated.forget(slot.entity);
                self.retired.extend(checked);
            }
        }
        for position in added {
            let (round, shared) =
                self.passes.add_round(self.flattened.slot(position).entity, position);
            let all = &mut self.occurrences.all;
            all.resize_with(all.len().max(position.index() + 1), || None);
            all[position.index()] = Some(Occurrence { round, ..Occurrence::default() });
            shared.into_iter().for_each(|checked| self.install(position, checked));
        }
        for position in std::mem::take(&mut self.flattened.switched) {
            if !self.switch_in_place(position) {
                self.switch(position);
            }
        }
    }

    /// A conditional group undoes the swaps that it skips, so it is checked again when those change.
    fn follow_conditional_swaps(&mut self) {
        let flattened = &self.flattened;
        for &position in flattened.added.iter().chain(&flattened.removed).chain(&flattened.switched)
        {
            match flattened.slot(position).item {
                Item::Test(_) => self.amender.has_conditions = true,
                Item::Swap => flattened
                    .conditions(position)
                    .for_each(|it| self.passes.mark(flattened.slot(it).entity)),
                _ => {}
            }
        }
    }

    /// A dispatch or a draw that is off keeps its check, until something that the check read changes.
    pub(super) fn switch(&mut self, position: Position) {
        let slot = *self.flattened.slot(position);
        let Some(occurrence) = self.occurrences.get_mut(position) else { return };
        if !slot.is_off {
            return self
                .passes
                .switch_on(slot.entity)
                .into_iter()
                .for_each(|it| self.install(position, it));
        }
        let (old, was_held) = (occurrence.checked.take(), std::mem::take(&mut occurrence.is_held));
        occurrence.amendments.clear();
        let is_call = |step: &Arc<Step>| matches!(step.op, Op::Dispatch(..) | Op::Draw(_));
        let is_worth_keeping =
            old.as_ref().is_some_and(|it| it.fault.is_none() && it.steps.iter().any(is_call));
        self.passes
            .switch_off(slot.entity, is_worth_keeping && !self.dedicated.follows_from(slot.entity));
        self.dedicated.forget(slot.entity);
        self.occurrences.needs_emitting(position);
        old.into_iter().for_each(|old| self.uninstall(position, old, was_held));
    }

    /// Gives an occurrence a new check.
    pub(super) fn install(&mut self, position: Position, new: Arc<Checked>) {
        self.occurrences.needs_emitting(position);
        let occurrence = self.occurrences.get_mut(position).expect("it has a position");
        let (old, is_held) = (occurrence.checked.replace(new.clone()), occurrence.is_held);
        if old.as_ref().is_some_and(|old| !is_held && are_alike(old, &new)) {
            old.iter().chain([&new]).for_each(|it| self.fusion.touch(&self.out, position, it));
            return self.retired.extend(old);
        }
        occurrence.amendments.clear();
        old.into_iter().for_each(|old| self.uninstall(position, old, is_held));
        self.occurrences.count(&new, 1);
        self.note_for_hold_back(position, &new, is_held);
        self.amender.note(&self.out, position, &new, is_held, 1);
        self.fusion.note(&self.out, position, &new, true);
    }

    fn uninstall(&mut self, position: Position, old: Arc<Checked>, is_held: bool) {
        self.occurrences.count(&old, -1);
        self.note_for_hold_back(position, &old, is_held);
        self.amender.note(&self.out, position, &old, is_held, -1);
        self.fusion.note(&self.out, position, &old, false);
        self.retired.push(old);
    }

    /// Takes note of a check that comes or goes. Passes are held back by the span, and a render pass fares
    /// otherwise if none of its draws runs. So the last decision stands only if the pass's neighbours run too.
    fn note_for_hold_back(&mut self, position: Position, checked: &Checked, is_held: bool) {
        const FARTHEST: usize = 64;
        let Some(reach) = &self.occurrences.reach else { return };
        let (order, within) = (&self.out.order, |it| self.flattened.slot(it).within);
        let (mut is_clear, mut has_sibling) = (
            !is_held && !reach.includes(checked, self.out.resources.all()),
            within(position).is_none(),
        );
        for (step, end) in [
            (Order::previous as fn(&Order, Position) -> Position, Position::START),
            (Order::next, Position::END),
        ] {
            let mut others =
                std::iter::successors(Some(step(order, position)), |&it| Some(step(order, it)))
                    .take(FARTHEST);
            let neighbour = others.find(|&it| it == end || self.occurrences.checked(it).is_some());
            is_clear &= neighbour.is_some();
            if let Some((at, it)) = neighbour.and_then(|at| Some((at, self.occurrences.get(at)?))) {
                is_clear &= !it.is_held && it.checked.as_deref().is_some_and(is_plain);
                has_sibling |= within(at) == within(position);
            }
        }
        self.occurrences.reach.take_if(|_| !is_clear || !has_sibling);
    }

    /// Applies the rule for passes that don't run, unless every pass is sure to, or no edit could change the outcome.
    pub(super) fn hold_back(&mut self, scene: &Scene) {
        let Occurrences { troubled, idle, swaps, .. } = self.occurrences;
        let is_needed = troubled > 0
            || idle > 0 && swaps > 0
            || self.amender.has_suspects()
            || !self.occurrences.held.is_empty()
            || !self.occurrences.unfinished_history.is_empty();
        self.occurrences.needed_deciding = is_needed;
        if is_needed {
            self.drop_all_hidden();
        }
        let has_changed = std::mem::take(&mut self.occurrences.has_changed);
        self.occurrences
            .reach
            .take_if(|_| !is_needed || has_changed && self.amender.has_edited_suspect);
        self.amender.has_edited_suspect = false;
        let is_due = is_needed && has_changed && self.occurrences.reach.is_none();
        let Some(graph) = scene.get(self.graph).filter(|_| is_due) else { return };

        let positions = self.out.order.between(Position::START, Position::END);
        let (positions, checked): (Vec<_>, Vec<_>) =
            positions.filter_map(|it| Some((it, &**self.occurrences.checked(it)?))).unzip();
        let listing = Listing::new(scene, graph, &checked, self.out.resources.all());
        let mut outcome = hold_back::decide(scene, &listing);

        outcome.faults.sort_by_key(|&(index, _)| index);
        let occurrences = &mut self.occurrences;
        occurrences.faults =
            outcome.faults.into_iter().map(|(index, it)| (positions[index], it)).collect();
        occurrences.unfinished_history = outcome.unfinished_history;
        occurrences.reach = Some(outcome.reach);
        occurrences.held.clear();
        for (position, is_held) in positions.into_iter().zip(outcome.is_held) {
            occurrences.held.extend(is_held.then_some(position));
            let occurrence = occurrences.get_mut(position).expect("it was just listed");
            if std::mem::replace(&mut occurrence.is_held, is_held) != is_held {
                let checked = occurrence.checked.as_ref().expect("it was just listed");
                self.amender.note(&self.out, position, checked, true, 0);
                self.fusion.touch(&self.out, position, checked);
                occurrences.needs_emitting(position);
            }
        }
    }
}

/// Whether two checks differ in nothing that matters to other passes.
fn are_alike(old: &Checked, new: &Checked) -> bool {
    let accesses = |op: &Op| {
        let mut all = SmallVec::<[(Region, Usage, Effect); 6]>::new();
        op.each_access(|region, usage, effect| all.push((region.clone(), usage, effect)));
        all
    };
    let traits = |it: &Checked| {
        (it.is_skipped, it.is_clear, it.tests_depth, it.writes, it.swapped(), it.steps.len())
    };
    let kind = |op: &Op| (std::mem::discriminant(op), op.does_nothing());
    old.fault.is_none()
        && new.fault.is_none()
        && traits(old) == traits(new)
        && (old.has_scratch || old.resources == new.resources)
        && (old.steps.iter().zip(&new.steps)).all(|(old, new)| {
            kind(&old.op) == kind(&new.op) && accesses(&old.op) == accesses(&new.op)
        })
}
