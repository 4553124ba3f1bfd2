//! A plan that is repaired as steps come and go, so that an edit costs what it touches.
//!
//! Each resource lists its readers and its writers in program order. From those, an update redoes
//! culling backwards from each change, gives new steps a wave between their neighbours, and finds
//! memory for the transients whose lifetimes have moved. The [full planner](crate::plan) takes over
//! where that would cost more or give a poor plan.

mod cull;
mod free_space;
mod memory;
mod reads;
mod replan;
mod schedule;
mod sorted;
mod waves;

pub use replan::{Draft, Snapshot};
pub use waves::{LiveWave, Time};

use crate::{Access, Block, Effect, Lane, Options, Order, OverBudget, Position};
use crate::{Resource, ResourceId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use sorted::Sorted;
use std::ops::Range;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// What a step touches.
pub type Accesses = SmallVec<[Access; 3]>;

/// A step in a [`LivePlan`]. It may be given out again once the step has been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepHandle(u32);

impl StepHandle {
    /// A small number, for use as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One command's worth of work, as the planner sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Where it is in program order.
    pub position: Position,
    /// Its place among the steps at that position.
    pub rank: u32,
    /// What it is known by if it is removed and comes back. It then returns to its wave if it can.
    pub name: u64,
    /// Who records it.
    pub lane: Lane,
    /// Whether it is exempt from culling.
    pub is_kept: bool,
    /// None may have an empty range.
    pub accesses: Accesses,
}

/// What an [update](LivePlan::update) has changed.
#[derive(Debug, Default)]
pub struct Repairs {
    /// Whether the plan is a new one. The other fields then say nothing.
    pub is_new: bool,
    /// The steps that have got a wave, lost it or changed it. Some may be listed twice.
    pub steps: Vec<StepHandle>,
    /// The transients that have got a place, lost it or changed it.
    pub resources: Vec<ResourceId>,
    /// The transients whose uses have changed.
    pub used: Vec<ResourceId>,
    /// Whether any wave has come or gone, or its barrier or its textures may differ.
    pub waves: bool,
    /// Whether a block of memory has come or grown.
    pub blocks: bool,
    /// Whether the set of culled steps has changed.
    pub culled: bool,
}

/// A frame's steps and their plan, which follows them as they are edited.
///
/// Every call must be given the same [`Order`], and a step's position must stay in that until the
/// step is removed. What the plan says of itself holds as of the last update.
pub struct LivePlan {
    options: Options,
    steps: Vec<Entry>,
    vacant: Vec<StepHandle>,
    resources: Vec<Tracked>,
    waves: waves::Waves,
    memory: memory::Heaps,
    culled: FxHashSet<StepHandle>,
    /// The wave that each step had when it was removed, by name.
    last_waves: FxHashMap<u64, Time>,

    /// The steps whose culling may have changed, and the live ones that have no wave.
    undecided: Vec<StepHandle>,
    unplaced: Vec<StepHandle>,
    /// The transients whose uses have changed.
    unsettled: Vec<ResourceId>,
    /// How many steps since the last update have names that the plan has not seen.
    new_steps: usize,
    is_edited: bool,
    /// How many more uses the repair under way may look at.
    work_left: AtomicIsize,
    repairs: Repairs,

    /// The last full plan, unless there is none that holds.
    baseline: Option<replan::Baseline>,
    /// Tells a step or a resource from the earlier ones that had its index.
    stamps: u64,
    plans: u64,
    steps_planned: u64,
}

struct Entry {
    step: Step,
    /// Zero while the entry is vacant.
    stamp: u64,
    is_live: bool,
    is_undecided: bool,
    /// Whether wgpu sees it write a transient, which must then not share a block with its others.
    separates: bool,
    wave: Option<Time>,
}

/// A resource, and the steps that use it.
struct Tracked {
    resource: Resource,
    stamp: u64,
    reads: Sorted<Use>,
    writes: Sorted<Use>,
    /// How many of the uses overwrite it, and how many are by steps that separate their transients.
    overwrites: u32,
    separated: u32,
    tenant: memory::Tenant,
}

/// One access of one step.
#[derive(Clone, Copy)]
struct Use {
    step: StepHandle,
    access: u32,
}

/// A repair has met something that only the full planner deals with well.
struct GaveUp;

impl LivePlan {
    /// A plan of no steps.
    pub fn new(options: Options) -> Self {
        LivePlan {
            options,
            steps: Vec::new(),
            vacant: Vec::new(),
            resources: Vec::new(),
            waves: Default::default(),
            memory: Default::default(),
            culled: FxHashSet::default(),
            last_waves: FxHashMap::default(),
            undecided: Vec::new(),
            unplaced: Vec::new(),
            unsettled: Vec::new(),
            new_steps: 0,
            is_edited: true,
            work_left: 0.into(),
            repairs: Repairs::default(),
            baseline: None,
            stamps: 0,
            plans: 0,
            steps_planned: 0,
        }
    }

    /// Says what a resource is. No step may be using the one that had its id.
    pub fn set_resource(&mut self, id: ResourceId, resource: Resource) {
        if self.resources.len() <= id.index() {
            self.resources.resize_with(id.index() + 1, || Tracked::new(Resource::buffer(0), 0));
        }
        let old = &self.resources[id.index()];
        debug_assert!(old.reads.is_empty() && old.writes.is_empty());
        self.evict(id);
        self.stamps += 1;
        self.resources[id.index()] = Tracked::new(resource, self.stamps);
    }

    /// Adds a step. No other may have both its position and its rank.
    pub fn insert(&mut self, order: &Order, step: Step) -> StepHandle {
        let is_transient = |it: &Access| self.resources[it.resource.index()].resource.transient;
        let separates = step.lane == Lane::Tracked
            && step.accesses.iter().any(|it| it.usage.is_exclusive() && is_transient(it));
        self.new_steps += usize::from(!self.last_waves.contains_key(&step.name));
        (self.stamps, self.is_edited) = (self.stamps + 1, true);
        let (stamp, is_live, is_undecided) = (self.stamps, false, true);
        let entry = Entry { step, stamp, is_live, is_undecided, separates, wave: None };
        let handle = self.vacant.pop().unwrap_or(StepHandle(self.steps.len() as u32));
        match self.steps.get_mut(handle.index()) {
            Some(vacant) => *vacant = entry,
            None => self.steps.push(entry),
        }
        self.undecided.push(handle);
        self.list_uses(order, handle, self.all_accesses(handle), 1);
        handle
    }

    /// Takes a step out.
    pub fn remove(&mut self, order: &Order, handle: StepHandle) {
        let Entry { step: Step { name, .. }, is_live, wave, .. } = self.steps[handle.index()];
        if self.last_waves.len() > 2 * self.steps.len() + 1024 {
            self.last_waves.clear();
        }
        self.last_waves.insert(name, wave.unwrap_or_default());
        self.leave_wave(handle);
        if is_live {
            self.doubt_writers_before(order, handle, self.all_accesses(handle));
        } else {
            self.repairs.culled |= self.culled.remove(&handle);
        }
        self.list_uses(order, handle, self.all_accesses(handle), -1);
        let entry = &mut self.steps[handle.index()];
        (entry.stamp, entry.is_live, entry.is_undecided) = (0, false, false);
        self.vacant.push(handle);
        self.is_edited = true;
    }

    /// Brings the plan up to date with the edits so far.
    ///
    /// # Errors
    /// As for [`plan`](crate::plan). There is then no plan until an update succeeds.
    pub fn update(&mut self, order: &Order) -> Result<Repairs, OverBudget> {
        if self.is_edited {
            puffin::profile_function!();
            if self.repair(order).is_err() {
                self.plan_afresh(order)?;
            }
            (self.is_edited, self.new_steps) = (false, 0);
            #[cfg(debug_assertions)]
            {
                let Snapshot { workload, plan, .. } = self.snapshot(order);
                assert_eq!(crate::check(&workload, &plan), Ok(()));
            }
        }
        self.allow_work();
        Ok(std::mem::take(&mut self.repairs))
    }

    /// A step that has not been removed.
    pub fn step(&self, handle: StepHandle) -> &Step {
        &self.steps[handle.index()].step
    }

    /// The wave of a step, unless it is culled or has been removed.
    pub fn wave_of(&self, handle: StepHandle) -> Option<Time> {
        self.steps[handle.index()].wave
    }

    /// The steps that are not culled, in no particular order.
    pub fn live_steps(&self) -> impl Iterator<Item = StepHandle> {
        (0..self.steps.len() as u32).map(StepHandle).filter(|&it| self.wave_of(it).is_some())
    }

    /// The steps whose results nothing needs, in no particular order.
    pub fn culled(&self) -> impl Iterator<Item = StepHandle> {
        self.culled.iter().copied()
    }

    /// The live steps that may write a resource, once for each access.
    pub fn writers(&self, id: ResourceId) -> impl Iterator<Item = StepHandle> {
        self.live_among(self.resources.get(id.index()).map(|it| &it.writes))
    }

    /// The live steps that use a resource in any way, once for each access.
    pub fn users(&self, id: ResourceId) -> impl Iterator<Item = StepHandle> {
        self.live_among(self.resources.get(id.index()).map(|it| &it.reads)).chain(self.writers(id))
    }

    /// The live step that uses a resource last in program order.
    pub fn last_user(&self, order: &Order, id: ResourceId) -> Option<StepHandle> {
        let tracked = self.resources.get(id.index())?;
        let last = [&tracked.reads, &tracked.writes].map(|uses| {
            uses.before(|_| true).map(|it| it.step).find(|it| self.steps[it.index()].is_live)
        });
        last.into_iter().flatten().max_by_key(|&step| self.key(order, step))
    }

    /// The memory that transients are in. Between full plans, blocks are only added and enlarged.
    pub fn blocks(&self) -> &[Block] {
        &self.memory.blocks
    }

    /// How many full plans have been made, and how many steps have been given a wave in any way.
    pub fn totals(&self) -> (u64, u64) {
        (self.plans, self.steps_planned)
    }

    fn live_among(&self, uses: Option<&Sorted<Use>>) -> impl Iterator<Item = StepHandle> {
        let steps = uses.into_iter().flat_map(Sorted::iter).map(|it| it.step);
        steps.filter(|step| self.steps[step.index()].is_live)
    }

    fn len(&self) -> usize {
        self.steps.len() - self.vacant.len()
    }

    /// Beyond this, planning afresh costs less.
    fn allow_work(&mut self) {
        self.work_left = (64 * self.len() as isize + 4096).into();
    }

    /// Counts a use that a repair has looked at.
    fn spend(&self) {
        self.work_left.store(self.work_left.load(Relaxed) - 1, Relaxed);
    }

    fn has_work_left(&self) -> Result<(), GaveUp> {
        if self.work_left.load(Relaxed) > 0 { Ok(()) } else { Err(GaveUp) }
    }

    fn access(&self, it: Use) -> &Access {
        &self.steps[it.step.index()].step.accesses[it.access as usize]
    }

    /// A step's place in program order.
    fn key(&self, order: &Order, step: StepHandle) -> (u64, u32) {
        let step = self.step(step);
        (order.label(step.position), step.rank)
    }

    fn all_accesses(&self, step: StepHandle) -> Range<usize> {
        0..self.step(step).accesses.len()
    }

    /// Adds some of a step's accesses to their resources' lists (1), or takes them out (-1).
    fn list_uses(&mut self, order: &Order, handle: StepHandle, indices: Range<usize>, count: i32) {
        let steps = &self.steps;
        // A step's overwrites come after its other uses, which see what was there before it.
        let key = |it: &Use| {
            let step = &steps[it.step.index()].step;
            let overwrites = step.accesses[it.access as usize].effect == Effect::Overwrite;
            (order.label(step.position), step.rank, overwrites, it.access)
        };
        let entry = &steps[handle.index()];
        for (index, access) in (indices.start as u32..).zip(&entry.step.accesses[indices]) {
            let tracked = &mut self.resources[access.resource.index()];
            let (it, overwrites) =
                (Use { step: handle, access: index }, access.effect == Effect::Overwrite);
            tracked.overwrites =
                tracked.overwrites.strict_add_signed(count * i32::from(overwrites));
            tracked.separated =
                tracked.separated.strict_add_signed(count * i32::from(entry.separates));
            let list =
                if access.effect.writes() { &mut tracked.writes } else { &mut tracked.reads };
            let own = key(&it);
            match count {
                1 => list.insert(it, |other| key(other) < own),
                _ => list.remove(|other| key(other) < own),
            }
        }
    }
}

impl Tracked {
    fn new(resource: Resource, stamp: u64) -> Self {
        let (reads, writes, tenant) = Default::default();
        Tracked { resource, stamp, reads, writes, overwrites: 0, separated: 0, tenant }
    }
}

fn overlaps(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
