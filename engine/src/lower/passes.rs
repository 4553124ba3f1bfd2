//! The table of checked passes by entity, with what each read, and which are due to be checked again.

use super::flatten::{Flattened, Item};
use super::{Context, Lowering};
use crate::components::Definition;
use crate::ir::Checked;
use crate::pipelines::JobId;
use crate::{Error, ErrorKind, Result};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::Position;
use smallvec::SmallVec;
use std::sync::Arc;

/// The passes that have positions in a graph.
#[derive(Default)]
pub(super) struct PassTable {
    entries: EntityHashMap<PassEntry>,
    /// The passes that read each entity.
    readers: EntityHashMap<Readers>,
    due: Vec<Entity>,
    /// The passes whose newest check waits, each with the jobs that it waits for.
    pub waiting: EntityHashMap<Vec<JobId>>,
    /// Those of them that run their last good version meanwhile, and those that wait along with them.
    pub outdated: EntityHashSet,
    /// Those that failed for want of memory, which the next frame may find.
    starved: Vec<Entity>,
    /// How many jobs the compiler had finished when the waiting ones were last looked at.
    progress: u64,
}

/// What is kept of one pass.
#[derive(Default)]
pub(super) struct PassEntry {
    /// The version that runs. There is none until its first check.
    pub checked: Option<Arc<Checked>>,
    /// One for each round, in order.
    pub positions: SmallVec<[Position; 1]>,
    /// Sorted.
    reads: SmallVec<[Entity; 5]>,
    /// A pass that is due while it is off loses its check, and gets another once it is on.
    is_due: bool,
    is_off: bool,
    /// Whether it is a draw whose render pass has had other targets since its check.
    has_new_canvas: bool,
    /// Whether it, or a shader of its, has been redefined since the version that runs was checked.
    is_edited: bool,
}

/// The result of one check, before it takes the place of the last.
pub(super) struct Fresh {
    pub checked: Checked,
    pub reads: SmallVec<[Entity; 5]>,
    pub jobs: Vec<JobId>,
}

/// Most entities have a few readers, and a shader may have thousands.
enum Readers {
    Few(SmallVec<[Entity; 3]>),
    Many(EntityHashSet),
}

impl Readers {
    const MOST_LISTED: usize = 16;

    fn iter(&self) -> impl Iterator<Item = Entity> {
        let (few, many) = match self {
            Readers::Few(few) => (&few[..], None),
            Readers::Many(many) => (&[][..], Some(many)),
        };
        few.iter().chain(many.into_iter().flatten()).copied()
    }

    fn insert(&mut self, pass: Entity) {
        match self {
            Readers::Few(few) if few.len() < Readers::MOST_LISTED => few.push(pass),
            Readers::Few(few) => *self = Readers::Many(few.drain(..).chain([pass]).collect()),
            Readers::Many(many) => _ = many.insert(pass),
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, pass: Entity) -> bool {
        match self {
            Readers::Few(few) => {
                few.retain(|it| *it != pass);
                few.is_empty()
            }
            Readers::Many(many) => many.remove(&pass) && many.is_empty(),
        }
    }
}

impl PassEntry {
    /// Whether it was sound, and only its resources have changed. Its pipelines are then compiled at once,
    /// since nothing could run in its place, and a slow frame is better than one that lacks it.
    fn is_urgent(&self) -> bool {
        !self.is_edited && self.checked.as_ref().is_some_and(|it| it.fault.is_none())
    }

    /// The version that runs, unless that was made for other targets.
    pub fn last_good(&self) -> Option<&Checked> {
        self.checked.as_deref().filter(|_| !self.has_new_canvas)
    }

    /// Whether it is a render pass or a conditional group.
    pub fn may_have_members(&self, flattened: &Flattened) -> bool {
        let first = flattened.slot(self.positions[0]);
        first.end.is_some() && first.within.is_none() || matches!(first.item, Item::Test(_))
    }
}

impl PassTable {
    pub fn get(&self, pass: Entity) -> Option<&PassEntry> {
        self.entries.get(&pass)
    }

    pub fn is_read(&self, entity: Entity) -> bool {
        self.readers.contains_key(&entity)
    }

    /// Each round of each pass that read this entity.
    pub fn positions_of_readers(&self, entity: Entity) -> impl Iterator<Item = Position> {
        let readers = self.readers.get(&entity).into_iter().flat_map(Readers::iter);
        readers.flat_map(|pass| &self.entries[&pass].positions).copied()
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// The passes that are about to be checked.
    pub fn due(&self) -> impl Iterator<Item = Entity> {
        self.due.iter().copied().filter(|pass| self.entries.get(pass).is_some_and(|it| !it.is_off))
    }

    /// Returns the check that the pass has kept, or else makes it due.
    pub fn switch_on(&mut self, pass: Entity) -> Option<Arc<Checked>> {
        let entry = self.entries.get_mut(&pass)?;
        entry.is_off = false;
        let kept = entry.checked.clone().filter(|_| !entry.is_due);
        if kept.is_none() {
            self.mark(pass);
        }
        kept
    }

    pub fn switch_off(&mut self, pass: Entity, keeps_check: bool) {
        self.entries.entry(pass).and_modify(|entry| entry.is_off = true);
        if !keeps_check || !self.outdated.is_empty() && self.outdated.contains(&pass) {
            self.mark(pass);
        }
    }

    /// Makes a pass due.
    pub fn mark(&mut self, pass: Entity) {
        if self.entries.get_mut(&pass).is_some_and(|it| !std::mem::replace(&mut it.is_due, true)) {
            self.due.push(pass);
        }
    }

    /// Makes an entity due, if it is a pass, and those that read it. `visit` gets the readers' checks.
    pub fn mark_readers(&mut self, entity: Entity, mut visit: impl FnMut(&Checked)) {
        self.entries.get_mut(&entity).into_iter().for_each(|entry| entry.is_edited = true);
        self.mark(entity);
        for pass in self.readers.get(&entity).into_iter().flat_map(Readers::iter) {
            let entry = self.entries.get_mut(&pass).expect("a pass that has gone reads nothing");
            entry.checked.iter().for_each(|checked| visit(checked));
            if !std::mem::replace(&mut entry.is_due, true) {
                self.due.push(pass);
            }
        }
    }

    /// Notes that a shader is another, or that another version of it is to be used.
    pub fn note_new_shader(&mut self, shader: Entity) {
        for pass in self.readers.get(&shader).into_iter().flat_map(Readers::iter) {
            self.entries.get_mut(&pass).into_iter().for_each(|entry| entry.is_edited = true);
        }
    }

    /// Adds a round. Returns its number, and the check that it can share, or else makes the pass due.
    pub fn add_round(&mut self, pass: Entity, position: Position) -> (u32, Option<Arc<Checked>>) {
        let entry = self.entries.entry(pass).or_default();
        entry.positions.push(position);
        let (round, shared) = (entry.positions.len() as u32 - 1, entry.checked.clone());
        let shared = shared.filter(|checked| !checked.has_scratch && checked.tests.is_none());
        if shared.is_none() {
            self.mark(pass);
        }
        (round, shared)
    }

    /// Removes the last round. If that was the only one, it forgets the pass and returns its check.
    pub fn remove_round(&mut self, pass: Entity) -> Option<Option<Arc<Checked>>> {
        let entry = self.entries.get_mut(&pass)?;
        entry.positions.pop();
        if !entry.positions.is_empty() {
            return None;
        }
        self.forget_reads(pass);
        self.entries.remove(&pass).map(|entry| entry.checked)
    }

    /// Leaves a pass reading nothing and waiting for nothing.
    fn forget_reads(&mut self, pass: Entity) {
        self.set_reads(pass, SmallVec::new());
        if !self.waiting.is_empty() || !self.outdated.is_empty() {
            self.waiting.remove(&pass);
            // Others may have been waiting along with it.
            if self.outdated.remove(&pass) {
                self.mark_outdated();
            }
        }
    }

    fn mark_outdated(&mut self) {
        Vec::from_iter(self.outdated.iter().copied()).into_iter().for_each(|pass| self.mark(pass));
    }

    fn set_reads(&mut self, pass: Entity, mut reads: SmallVec<[Entity; 5]>) {
        reads.sort_unstable();
        reads.dedup();
        let old = &mut self.entries.get_mut(&pass).expect("it is in the table").reads;
        for entity in old.iter().filter(|it| reads.binary_search(it).is_err()) {
            if self.readers.get_mut(entity).is_some_and(|readers| readers.remove(pass)) {
                self.readers.remove(entity);
            }
        }
        for &entity in reads.iter().filter(|it| old.binary_search(it).is_err()) {
            self.readers
                .entry(entity)
                .or_insert_with(|| Readers::Few(SmallVec::new()))
                .insert(pass);
        }
        *old = reads;
    }
}

impl Lowering {
    /// Makes the passes due whose jobs have finished, or that may now find memory. Returns whether
    /// there is anything to check.
    pub fn look_again(&mut self, context: &mut Context) -> bool {
        let (passes, compiler) = (&mut self.passes, &mut *context.compiler);
        if !passes.starved.is_empty() {
            compiler.forget_refusals();
            std::mem::take(&mut passes.starved).into_iter().for_each(|pass| passes.mark(pass));
        }
        let has_progress =
            std::mem::replace(&mut passes.progress, compiler.progress) != compiler.progress;
        if has_progress {
            let has_news = |jobs: &[JobId]| jobs.iter().any(|&job| !compiler.awaits(job));
            let ready = passes.waiting.iter().filter(|(_, jobs)| has_news(jobs)).map(|it| *it.0);
            Vec::from_iter(ready).into_iter().for_each(|pass| passes.mark(pass));
            self.fusion.look_again(|job| compiler.awaits(job));
        }
        self.follow_imports(context);
        self.passes.has_due() || self.fusion.has_due() || has_progress && self.fallback.is_pinning()
    }

    /// Checks the passes that are due, and acquires what they need.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn check(&mut self, context: &mut Context) -> Result<()> {
        puffin::profile_function!();
        self.find_dedicated(context);
        if self.passes.outdated.iter().any(|pass| self.passes.entries[pass].is_due) {
            self.passes.mark_outdated();
        }
        let mut session = super::acquire::Session::default();
        // A draw is checked against its render pass, so those come first.
        for wants_draws in [false, true] {
            let mut due = self.take_due(wants_draws);
            // Resources and uniforms are then laid out in the order of their passes.
            due.sort_unstable_by_key(|&(position, _)| self.out.order.label(position));
            let mut waiting = Vec::new();
            for (position, pass) in due {
                self.drop_hidden(position);
                if self.passes.entries[&pass].is_off {
                    self.drop_check(pass);
                    continue;
                }
                context.compiler.is_urgent =
                    self.passes.entries[&pass].is_urgent() || names_no_shader(context, pass);
                let fresh = self.check_one(position, context, &mut session);
                context.compiler.is_urgent = false;
                let fresh = fresh?;
                match self.may_keep_last_good(&fresh.checked) {
                    true => waiting.push(fresh),
                    false => self.replace(pass, fresh, context, &mut session)?,
                }
            }
            for (fresh, is_kept) in self.keep_last_good(waiting) {
                match is_kept {
                    true => self.keep(fresh),
                    false => self.replace(fresh.checked.entity, fresh, context, &mut session)?,
                }
            }
        }
        // A render pass that is wrongly inside another may have made its own draws due.
        if self.passes.has_due() { self.check(context) } else { Ok(()) }
    }

    fn drop_check(&mut self, pass: Entity) {
        self.retired.extend(self.passes.entries.get_mut(&pass).and_then(|it| it.checked.take()));
        self.passes.forget_reads(pass);
    }

    /// Takes the due passes that are in render passes, or the others, each with its first position.
    fn take_due(&mut self, wants_draws: bool) -> Vec<(Position, Entity)> {
        let (PassTable { entries, due, .. }, mut taken) = (&mut self.passes, Vec::new());
        taken.reserve(due.len());
        due.retain(|&pass| {
            let Some(entry) = entries.get_mut(&pass).filter(|it| it.is_due) else { return false };
            let position = entry.positions[0];
            entry.is_due = self.flattened.slot(position).within.is_some() != wants_draws;
            taken.extend((!entry.is_due).then_some((position, pass)));
            entry.is_due
        });
        taken
    }

    /// The old version goes on, and the pass is checked again if what either version read changes.
    fn keep(&mut self, Fresh { checked, mut reads, jobs }: Fresh) {
        let pass = checked.entity;
        reads.extend_from_slice(&self.passes.entries[&pass].reads);
        self.note_check(&checked, reads, jobs);
        self.passes.outdated.insert(pass);
        self.retired.push(Arc::new(checked));
    }

    fn replace(
        &mut self,
        pass: Entity,
        Fresh { checked, reads, jobs }: Fresh,
        context: &mut Context,
        session: &mut super::acquire::Session,
    ) -> Result<()> {
        self.note_check(&checked, reads, jobs);
        if !self.passes.outdated.is_empty() {
            self.passes.outdated.remove(&pass);
        }
        let (checked, entry) =
            (Arc::new(checked), self.passes.entries.get_mut(&pass).expect("it was due"));
        let (old, positions) = (entry.checked.replace(checked.clone()), entry.positions.clone());
        (entry.has_new_canvas, entry.is_edited) = (false, false);
        let has_new_canvas = old.as_ref().is_some_and(|old| old.canvas != checked.canvas);
        self.retired.extend(old);
        let phases = checked.phases().map(|phases| phases.map(Arc::new));
        for phase in phases.iter().flatten() {
            phase.resources.iter().for_each(|&id| self.out.resources.retain(id));
            // One that gets no position must let go of them again.
            self.retired.push(phase.clone());
        }
        for (round, position) in positions.into_iter().enumerate() {
            let own = match (&phases, self.flattened.slot(position).item) {
                (Some(phases), Item::Test(phase)) => phases[phase as usize].clone(),
                _ if round > 0 && checked.has_scratch && checked.fault.is_none() => {
                    let again = self.check_one(position, context, session)?.checked;
                    self.passes.starved.extend(is_starved(&again).then_some(pass));
                    Arc::new(again)
                }
                _ => checked.clone(),
            };
            self.install(position, own);
            let end = self.flattened.slot(position).end.filter(|_| has_new_canvas && round == 0);
            for inner in end.into_iter().flat_map(|end| self.out.order.between(position, end)) {
                let slot = self.flattened.slot(inner);
                if let Some(entry) =
                    self.passes.entries.get_mut(&slot.entity).filter(|_| slot.is_in_use())
                {
                    entry.has_new_canvas = true;
                    self.passes.mark(slot.entity);
                }
            }
        }
        Ok(())
    }

    fn note_check(&mut self, checked: &Checked, reads: SmallVec<[Entity; 5]>, jobs: Vec<JobId>) {
        let (pass, passes) = (checked.entity, &mut self.passes);
        passes.set_reads(pass, reads);
        passes.starved.extend(is_starved(checked).then_some(pass));
        if checked.is_pending() {
            passes.waiting.insert(pass, jobs);
        } else if !passes.waiting.is_empty() {
            passes.waiting.remove(&pass);
        }
        self.fallback.note_check(pass, checked.fault.clone());
    }
}

fn is_starved(checked: &Checked) -> bool {
    checked.fault.as_ref().map(Error::kind) == Some(ErrorKind::OutOfMemory)
}

/// Such a pass never waits, even if it needs one of Heddle's kernels.
fn names_no_shader(context: &Context, pass: Entity) -> bool {
    let definition = context.scene.get(pass).map(|it| &it.definition);
    use Definition::{Clear, CopyPass, Graph, Group, Upload};
    matches!(definition, Some(CopyPass(_) | Clear(_) | Upload(_) | Group(_) | Graph(_)))
}
