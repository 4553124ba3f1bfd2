//! Chooses between a repair and a full plan, and takes full plans in.
//!
//! Repairs never undo a choice, so waste builds up. A [`Draft`] lets the full planner work on another
//! thread, and the edits made meanwhile are repaired into its result.

use super::free_space::{Area, Class};
use super::{GaveUp, LivePlan, Repairs, StepHandle, Time, memory::Heaps};
use crate::{Claim, Lane, Memory, Options, Order, OverBudget, Placement, Plan};
use crate::{ResourceId, Sharing, StepId, Wave, Workload};
use std::cmp::Reverse;

/// Up to this many steps, a full plan costs too little to be worth another thread.
const FEW_STEPS: usize = 256;
/// Where most steps are new, and at least this many, a full plan is quicker than a repair.
const MANY_NEW_STEPS: usize = 16;
/// Memory beyond what a full plan would need is waste once it is an eighth of that, and this much.
const WASTE_BYTES: u64 = 256 << 10;
/// New steps never add more waste than half of what is needed, or this much.
const MAX_WASTE_BYTES: u64 = 16 << 20;

/// New transients are live side by side where a full plan would have them take turns. So a full plan is due
/// once the bytes that are live at one time have grown by an eighth and this much, and can't wait once they
/// have grown by half and four times this much.
const GROWTH_BYTES: u64 = 16 << 20;

/// How good the last full plan was, and how far repairs have strayed from it.
#[derive(Clone, Copy)]
pub(super) struct Baseline {
    waves: usize,
    packed_bytes: u64,
    lower_bound_bytes: u64,
    /// The waves and the claims between tracked waves that were added for new steps.
    detours: usize,
    new_steps: usize,
}

/// A live plan's steps and its plan at one moment, in the form that the checker takes.
pub struct Snapshot {
    /// Resources keep their ids.
    pub workload: Workload,
    /// The plan of that workload.
    pub plan: Plan,
    /// By [`StepId`].
    pub handles: Vec<StepHandle>,
}

/// A copy of a live plan's steps, to plan in full on any thread.
pub struct Draft {
    workload: Workload,
    options: Options,
    /// By [`StepId`], each with its stamp.
    steps: Vec<(StepHandle, u64)>,
    resource_stamps: Vec<u64>,
    /// The waves, the claims between tracked waves, and the bytes that a plan has to beat.
    to_beat: (usize, usize, u64),
    plan: Option<Plan>,
}

impl Draft {
    /// Whether it costs less to plan at once than to hand to another thread.
    pub fn is_small(&self) -> bool {
        self.steps.len() <= FEW_STEPS
    }

    /// Plans it, and keeps the plan if that is clearly better than the one that was running.
    pub fn plan(&mut self) {
        let (waves, cuts, bytes) = self.to_beat;
        self.plan = crate::plan(&self.workload, &self.options).ok().filter(|plan| {
            let lanes: Vec<_> = plan.waves.iter().map(|wave| wave.lane).collect();
            let its_cuts = count_cuts(&lanes, plan.memory.claims.iter().map(|it| it.wave as usize));
            plan.waves.len() + waves / 20 < waves
                || its_cuts < cuts
                || plan.memory.packed_bytes() + bytes / 16 < bytes
        });
    }
}

/// How many times the lane changes, counting a claim as raw.
fn count_cuts(lanes: &[Lane], claims: impl Iterator<Item = usize>) -> usize {
    let mut is_claimed = vec![false; lanes.len()];
    claims.for_each(|wave| is_claimed[wave] = true);
    let cuts = |(pair, &is_claimed): (&[Lane], &bool)| match pair {
        [Lane::Tracked, Lane::Tracked] => 2 * usize::from(is_claimed),
        _ => usize::from(pair[0] != pair[1]),
    };
    lanes.windows(2).zip(is_claimed.iter().skip(1)).map(cuts).sum()
}

impl LivePlan {
    /// Whether a full plan is likely to be better than this one.
    pub fn is_wasteful(&self) -> bool {
        self.baseline.is_some_and(|baseline| {
            let (needed, waste) = self.waste();
            waste > WASTE_BYTES.max(needed / 8)
                || self.has_grown(8, GROWTH_BYTES)
                || baseline.detours > baseline.waves / 10
                || baseline.new_steps > 2 * self.len() + 1024
                || self.waves.all.len() > 2 * self.waves.len + 1024
        })
    }

    /// Has the next update plan in full.
    pub fn forget_repairs(&mut self) {
        (self.baseline, self.is_edited) = (None, true);
    }

    /// Starts a full plan. The present one counts as good until it has strayed again.
    pub fn draft(&mut self, order: &Order) -> Draft {
        puffin::profile_function!();
        let (times, lanes): (Vec<_>, Vec<_>) = self.waves().map(|it| (it.time, it.lane)).unzip();
        let claims = self.claims().map(|(time, ..)| times.partition_point(|&it| it < time));
        let to_beat = (lanes.len(), count_cuts(&lanes, claims), self.memory.packed_bytes);
        self.set_baseline();
        Draft { to_beat, ..self.copy_steps(order) }
    }

    /// Takes in a draft's plan, if it has one. Call it between an update and any further edit, and
    /// then update again.
    pub fn accept(&mut self, order: &Order, mut draft: Draft) {
        let Some(plan) = draft.plan.take().filter(|_| !self.is_edited) else { return };
        puffin::profile_function!();
        self.adopt(&draft, &plan);
        let live = (0..self.steps.len() as u32).map(StepHandle);
        self.unplaced = live.filter(|it| self.steps[it.index()].is_live).collect();
        self.unplaced.retain(|step| self.steps[step.index()].wave.is_none());
        self.allow_work();
        let is_repaired = self.schedule(order).and_then(|_| self.settle_memory()).is_ok();
        self.waves.publish();
        self.set_baseline();
        self.baseline.take_if(|_| !is_repaired);
        self.is_edited = true;
    }

    /// The steps and the plan as of the last update.
    pub fn snapshot(&self, order: &Order) -> Snapshot {
        let Draft { workload, steps, .. } = self.copy_steps(order);
        let handles: Vec<_> = steps.into_iter().map(|(handle, _)| handle).collect();
        let mut live: Vec<_> = (0..).map(StepId).zip(&handles).collect();
        live.retain(|(_, handle)| self.wave_of(**handle).is_some());
        live.sort_by_key(|(_, handle)| self.wave_of(**handle));
        let (mut times, mut waves, mut end) = (Vec::new(), Vec::new(), 0);
        for wave in self.waves() {
            times.push(wave.time);
            waves.push(Wave {
                passes: end..end + wave.steps,
                lane: wave.lane,
                barrier: wave.barrier,
            });
            end += wave.steps;
        }
        let index = |time: Time| times.partition_point(|&it| it < time) as u32;
        let placements = self.resources.iter().map(|tracked| {
            let (Area { block, offset, .. }, (born, dead)) = tracked.tenant.home?;
            let (bytes, waves) = (tracked.resource.footprint(), index(born)..=index(dead));
            Some(Placement { block, offset, bytes, waves })
        });
        let claims = self.claims().map(|(time, resource)| Claim { wave: index(time), resource });
        let memory = Memory {
            blocks: self.memory.blocks.clone(),
            placements: placements.collect(),
            claims: claims.collect(),
        };
        let order = live.into_iter().map(|(step, _)| step).collect();
        Snapshot { workload, plan: Plan { order, waves, memory }, handles }
    }

    pub(super) fn repair(&mut self, order: &Order) -> Result<(), GaveUp> {
        let (new_steps, len) = (self.new_steps, self.len());
        let is_large = 2 * new_steps > len;
        let can_repair = self.options.reorder && self.options.alias && self.baseline.is_some();
        if !can_repair || is_large && new_steps >= MANY_NEW_STEPS {
            return Err(GaveUp);
        }
        self.cull(order)?;
        let detours = self.schedule(order)? + self.settle_memory()?;
        self.repairs.waves |= self.waves.publish();
        if self.options.budget.is_some_and(|budget| self.memory.packed_bytes > budget)
            || self.has_grown(2, 4 * GROWTH_BYTES)
        {
            return Err(GaveUp);
        }
        // Steps that come back have been provided for once, and will come and go again.
        let Some(baseline) = self.baseline.as_mut().filter(|_| new_steps > 0) else {
            return Ok(());
        };
        baseline.detours += detours;
        baseline.new_steps += if is_large { 0 } else { new_steps };
        let (needed, waste) = self.waste();
        let is_poor = match len <= FEW_STEPS {
            true => detours > 0 || self.repairs.blocks || waste > WASTE_BYTES.max(needed / 8),
            false => waste > MAX_WASTE_BYTES.max(needed / 2),
        };
        if is_poor { Err(GaveUp) } else { Ok(()) }
    }

    pub(super) fn plan_afresh(&mut self, order: &Order) -> Result<(), OverBudget> {
        self.baseline = None;
        let draft = self.copy_steps(order);
        let plan = crate::plan(&draft.workload, &self.options)?;
        self.steps.iter_mut().for_each(|it| (it.is_live, it.is_undecided) = (false, false));
        for step in &plan.order {
            self.steps[draft.steps[step.index()].0.index()].is_live = true;
        }
        let handles = draft.steps.iter().map(|&(handle, _)| handle);
        self.culled = handles.filter(|it| !self.steps[it.index()].is_live).collect();
        self.adopt(&draft, &plan);
        for id in std::mem::take(&mut self.unsettled) {
            self.resources[id.index()].tenant.settle();
        }
        self.memory.lower_bound_bytes = plan.memory.lower_bound_bytes();
        self.waves.publish();
        self.set_baseline();
        Ok(())
    }

    /// The bytes that a full plan would need if it packed as well as the last, and those beyond.
    fn waste(&self) -> (u64, u64) {
        let Heaps { packed_bytes, lower_bound_bytes: bound, .. } = self.memory;
        let needed = self.baseline.map_or(bound, |then| {
            // A plan with room to spare is not expected to gain more of it as it fills up.
            let spare = then.packed_bytes - then.lower_bound_bytes;
            let share =
                bound.min(then.lower_bound_bytes) as f64 / then.lower_bound_bytes.max(1) as f64;
            bound + (spare as f64 * share) as u64
        });
        (needed, packed_bytes.saturating_sub(needed))
    }

    /// Whether the peak of live bytes has risen by more than one part in `parts`, and by more than `bytes`.
    fn has_grown(&self, parts: u64, bytes: u64) -> bool {
        let then = self.baseline.map_or(0, |it| it.lower_bound_bytes);
        self.memory.lower_bound_bytes > then + bytes.max(then / parts)
    }

    fn set_baseline(&mut self) {
        let Heaps { packed_bytes, lower_bound_bytes, .. } = self.memory;
        let waves = self.waves.len;
        self.baseline =
            Some(Baseline { waves, packed_bytes, lower_bound_bytes, detours: 0, new_steps: 0 });
    }

    fn copy_steps(&self, order: &Order) -> Draft {
        let stamped = (0..).map(StepHandle).zip(self.steps.iter().map(|entry| entry.stamp));
        let mut steps: Vec<_> = stamped.filter(|&(_, stamp)| stamp != 0).collect();
        steps.sort_by_cached_key(|&(handle, _)| self.key(order, handle));
        let mut workload = Workload::with_capacity(steps.len(), self.resources.len());
        self.resources.iter().for_each(|it| _ = workload.add_resource(it.resource));
        for step in steps.iter().map(|&(handle, _)| self.step(handle)) {
            let id = workload.add_pass(step.lane, step.accesses.iter().cloned());
            if step.is_kept {
                workload.keep(id);
            }
        }
        let resource_stamps = self.resources.iter().map(|it| it.stamp).collect();
        Draft {
            workload,
            options: self.options,
            steps,
            resource_stamps,
            to_beat: (0, 0, 0),
            plan: None,
        }
    }

    /// Gives the live steps and the transients that are still those of the draft its waves and places.
    fn adopt(&mut self, draft: &Draft, plan: &Plan) {
        self.plans += 1;
        self.steps_planned += plan.order.len() as u64;
        (self.waves, self.memory) = Default::default();
        self.undecided.clear();
        self.unplaced.clear();
        self.unsettled.clear();
        self.steps.iter_mut().for_each(|entry| entry.wave = None);
        self.resources.iter_mut().for_each(|it| it.tenant = Default::default());
        self.last_waves.values_mut().for_each(|time| *time = Time::default());
        for (time, wave) in (0..).map(Time::nth).zip(&plan.waves) {
            self.waves.add(time, wave.lane);
            for &(handle, stamp) in plan.passes(wave).iter().map(|it| &draft.steps[it.index()]) {
                if self.steps[handle.index()].stamp == stamp && self.steps[handle.index()].is_live {
                    self.join_wave(handle, time);
                }
            }
        }
        self.adopt_memory(draft, &plan.memory);
        self.repairs = Repairs { is_new: true, ..Repairs::default() };
    }

    fn adopt_memory(&mut self, draft: &Draft, memory: &Memory) {
        // Graphs share their first blocks, their second and so on, so the largest comes first.
        let mut by_size: Vec<_> = (0..memory.blocks.len()).collect();
        by_size.sort_by_key(|&block| Reverse(memory.blocks[block].bytes));
        let mut ranks = vec![0; by_size.len()];
        (0..).zip(&by_size).for_each(|(rank, &block)| ranks[block] = rank);
        self.memory.blocks = by_size.iter().map(|&block| memory.blocks[block]).collect();
        self.memory.classes = Vec::from_iter(self.memory.blocks.iter().map(|it| match it.shape {
            Sharing::Buffer => Class::Buffers,
            Sharing::Placed { .. } => Class::Mixed,
            Sharing::Pooled { class } => Class::Pooled(class),
        }));
        self.memory.packed_bytes = memory.packed_bytes();

        let placed = (0..).map(ResourceId).zip(&memory.placements);
        let placed = placed.filter_map(|(id, at)| Some((id, at.as_ref()?)));
        for (id, at) in placed.clone() {
            let class = &mut self.memory.classes[ranks[at.block as usize] as usize];
            if *class == Class::Buffers && !self.resources[id.index()].tenant.can_share() {
                *class = Class::Tracked;
            }
        }
        let claims: rustc_hash::FxHashMap<_, _> =
            memory.claims.iter().map(|claim| (claim.resource, claim.wave)).collect();
        for (id, at) in placed {
            let first = Time::nth(claims.get(&id).copied().unwrap_or(*at.waves.start()));
            let (block, last) = (ranks[at.block as usize], Time::nth(*at.waves.end()));
            let area = Area { block, offset: at.offset, bytes: at.bytes, first, last };
            let tracked = &self.resources[id.index()];
            let is_same = tracked.stamp == draft.resource_stamps[id.index()];
            match tracked.tenant.lifetime().filter(|_| is_same) {
                Some(lifetime) => self.move_in(id, area, lifetime),
                None => self.memory.free.put(self.memory.classes[block as usize], area),
            }
        }
    }
}
