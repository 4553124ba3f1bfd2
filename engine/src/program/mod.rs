//! A plan turned into commands, which follow its repairs one by one.
//!
//! Chunks and descriptors are looked up by content. So a command that comes back, as when a pass is
//! switched on again or a swapchain comes round, finds its old recording.

mod batches;
mod commands;
mod labels;
mod memory;
mod prologues;
mod recent;
mod render;
mod results;
#[cfg(all(test, vulkan))]
mod sabotage;
mod sequence;
mod stopwatch;

use crate::components::TextureShape;
use crate::gpu::*;
use crate::ir::{Loops, Lowered, Op};
use crate::scene::Scene;
use crate::store::Store;
use crate::util::{Cache, Shared, Sweep, ThreadPool, Unowned};
use crate::{GpuTiming, Result};
use heddle_graph::{Lane, Repairs, ResourceId, StepHandle};
use sequence::{Item, Sequence, Stage};
use smallvec::SmallVec;
use std::{collections::BTreeSet, sync::Arc};
use stopwatch::{Pages, Timed};

/// What all of a renderer's programs share.
#[derive(Default)]
pub(crate) struct Caches {
    chunks: ChunkCache,
    /// Keyed by addresses and ranges, so that a lookup touches no reference count.
    descriptors: Cache<SmallVec<[u64; 10]>, Descriptors>,
    framebuffers: Cache<Targets<Texels>, Framebuffer>,
    draws: Cache<render::ChunkKey, DrawChunk>,
    /// Whether that has grown since the chunks of replaced bundles were last taken out of it.
    has_new_draws: bool,
    /// Placed textures while labels are on, by heap, offset, shape and name.
    named_textures: Cache<(Shared<GpuBuffer>, u64, TextureShape, String), GpuTexture>,
    pub stamp_pages: Pages,
}

impl Caches {
    pub fn len(&self) -> usize {
        self.chunks.len()
            + self.descriptors.len()
            + self.framebuffers.len()
            + self.draws.len()
            + self.named_textures.len()
    }

    pub fn age(&mut self) {
        self.chunks.age();
        self.draws.age();
        self.descriptors.age();
        self.framebuffers.age();
        self.named_textures.age();
    }

    /// As [`Cache::sweep`].
    pub fn sweep(&mut self, sweep: Sweep, has_changed: bool) -> bool {
        self.chunks.sweep(sweep, has_changed)
            | self.draws.sweep(sweep, has_changed)
            | self.descriptors.sweep(sweep, has_changed)
            | self.framebuffers.sweep(sweep, has_changed)
            | self.named_textures.sweep(sweep, has_changed)
    }
}

/// Where a transient is: an object, and its first byte there.
type Allocation = Option<(Object, u64)>;

/// The commands of one graph for one camera. The default one has none, and builds all when it is updated.
#[derive(Default)]
pub(crate) struct Program {
    pub runs: Arc<[Shared<Chunk>]>,
    pub results: results::Results,
    pub timed: Option<Timed>,
    /// By resource.
    allocations: Vec<Allocation>,
    /// By resource. A render pass that is the last to use a transient doesn't store it.
    last_users: Vec<Option<StepHandle>>,
    /// The object of each of the plan's blocks.
    blocks: Vec<Object>,
    sequence: Sequence,
    prologues: Vec<Item>,
    recent: recent::RecentRuns,
    /// The resources that have had other objects since the sequence last followed them.
    moved: BTreeSet<ResourceId>,
    /// The generation of the heaps that it is in, and what it times, once it has been built.
    built_for: Option<(u64, GpuTiming)>,
    /// Whether its runs were cut for long loops.
    has_batches: bool,
}

/// What building a program works with.
pub(crate) struct Builder<'a> {
    pub scene: &'a Scene,
    pub lowered: &'a Lowered,
    pub gpu: &'a Gpu,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    /// If there are some, they record a large new program's raw chunks while the rest are being built.
    pub helpers: Option<&'a ThreadPool>,
    pub timing: GpuTiming,
    /// The long loops, if it has some and the frame may wait to see where they end.
    pub loops: Option<&'a Loops>,
    /// Whether a heap may be made larger than its block.
    pub headroom: bool,
}

impl Program {
    /// Drops its commands if they would keep alive heaps that have been replaced.
    pub fn leave_heaps_before(&mut self, generation: u64) {
        if self.built_for.is_some_and(|(heaps, _)| heaps != generation) {
            *self = Program::default();
        }
    }

    /// Follows the plan's repairs, and the steps that have been removed and changed.
    ///
    /// # Errors
    /// If the device fails. The program is then empty.
    pub fn update(&mut self, builder: &mut Builder, repairs: &Repairs) -> Result<()> {
        let lowered = builder.lowered;
        let is_built =
            self.built_for == Some((builder.store.transients.generation, builder.timing));
        let is_edited = !is_built
            || self.has_batches != builder.loops.is_some()
            || repairs.is_new
            || !(repairs.steps.is_empty()
                && repairs.used.is_empty()
                && repairs.resources.is_empty())
            || !(lowered.removed.is_empty() && lowered.changed.is_empty());
        // The sequence may be the last to hold the objects that have expired.
        let has_expired = self.recent.begin_frame(is_edited || self.timed.is_some());
        if !is_edited && lowered.moved.is_empty() && (!has_expired || self.moved.is_empty()) {
            return Ok(());
        }
        self.moved.extend(&lowered.moved);
        if let Some(runs) = self.recent.find(&lowered.objects) {
            self.runs = runs;
            return Ok(());
        }
        let updated = if is_built && !repairs.is_new {
            self.repair(builder, repairs)
        } else {
            self.build(builder)
        };
        if !lowered.moved.is_empty() {
            self.recent.add(&lowered.objects, &self.runs);
        }
        self.built_for = Some((builder.store.transients.generation, builder.timing));
        updated.inspect_err(|_| *self = Program::default())
    }

    fn build(&mut self, builder: &mut Builder) -> Result<()> {
        puffin::profile_function!();
        *self = Program::default();
        let Lowered { plan, order, .. } = builder.lowered;
        self.allocate(builder, None)?;
        self.find_last_users(builder.lowered, (0..self.allocations.len() as u32).map(ResourceId));
        let mut items: Vec<_> = plan.live_steps().map(|step| item(builder.lowered, step)).collect();
        items.iter().flat_map(|it| it.step).for_each(|(step, ..)| self.results.add(builder, step));
        self.results.sort_downloads(builder.lowered);
        self.prologues = prologues::prologues(plan, &self.allocations);
        items.extend(self.prologues.iter().cloned());
        items.sort_by_cached_key(|it| {
            (it.time, it.stage, it.step.map(|(_, at, rank)| (order.label(at), rank)))
        });
        for item in &mut items {
            if let Some((step, ..)) = item.step {
                item.command = builder.command(self, step)?;
            }
        }
        let helpers = builder.helpers.filter(|helpers| raw_threads(items.len(), helpers) > 1);
        self.sequence = Sequence::new(items);
        self.finish(builder, helpers)
    }

    fn repair(&mut self, builder: &mut Builder, repairs: &Repairs) -> Result<()> {
        puffin::profile_function!();
        let lowered @ Lowered { plan, order, .. } = builder.lowered;
        let mut has_new_prologues = repairs.waves;
        for &step in lowered.removed.iter().chain(&repairs.steps) {
            if let Some(item) = self.sequence.remove_step(step) {
                self.results.remove(step);
                has_new_prologues |= item.lane == Lane::Tracked;
            }
        }
        let mut outdated = lowered.changed.clone();
        outdated.extend(
            std::mem::take(&mut self.moved).into_iter().flat_map(|resource| plan.users(resource)),
        );
        for resource in self.allocate(builder, Some(repairs))? {
            outdated.extend(plan.users(resource));
            has_new_prologues |= lowered.resources[resource].desc.shape().is_some();
        }
        outdated.extend(self.find_last_users(lowered, repairs.used.iter().copied()));
        outdated.sort_unstable();
        outdated.dedup();
        outdated.retain(|&step| self.sequence.has(step));
        let mut placed = repairs.steps.clone();
        placed.sort_unstable();
        placed.dedup();
        placed.retain(|&step| plan.wave_of(step).is_some());
        placed.iter().chain(&outdated).for_each(|&step| self.results.add(builder, step));
        if self.results.sort_downloads(lowered) {
            outdated.extend(self.results.downloads.iter().filter(|&&step| self.sequence.has(step)));
        }
        for step in outdated {
            let command = builder.command(self, step)?;
            self.sequence.set_command(step, command);
        }
        for step in placed {
            let item = Item { command: builder.command(self, step)?, ..item(lowered, step) };
            has_new_prologues |= item.lane == Lane::Tracked;
            self.sequence.insert(item, order);
        }
        if has_new_prologues {
            let old = std::mem::replace(
                &mut self.prologues,
                prologues::prologues(plan, &self.allocations),
            );
            let lacks = |items: &[Item], item: &Item| {
                !items
                    .binary_search_by(|it| it.compare(item, order))
                    .is_ok_and(|at| items[at] == *item)
            };
            old.iter()
                .filter(|it| lacks(&self.prologues, it))
                .for_each(|it| self.sequence.remove(it, order));
            let new = self.prologues.iter().filter(|it| lacks(&old, it));
            new.for_each(|it| self.sequence.insert(it.clone(), order));
        }
        self.finish(builder, None)
    }

    /// Returns the render passes that have become the last user of one of these textures, or have ceased to be.
    fn find_last_users(
        &mut self,
        lowered: &Lowered,
        ids: impl Iterator<Item = ResourceId>,
    ) -> Vec<StepHandle> {
        self.last_users.resize(self.allocations.len(), None);
        let mut changed = Vec::new();
        for id in ids.filter(|&id| lowered.resources[id].desc.shape().is_some()) {
            let last = lowered.plan.last_user(&lowered.order, id);
            let last = last.filter(|&it| matches!(lowered.step(it).op, Op::Render(_)));
            let old = std::mem::replace(&mut self.last_users[id.index()], last);
            changed.extend([old, last].into_iter().flatten().filter(|_| old != last));
        }
        changed
    }

    fn finish(&mut self, builder: &mut Builder, helpers: Option<&ThreadPool>) -> Result<()> {
        if std::mem::take(&mut builder.caches.has_new_draws) {
            builder.caches.draws.evict_where(|(bundle, _, hidden)| {
                bundle.is_gone() || hidden.as_ref().is_some_and(Unowned::is_gone)
            });
        }
        // Stamps are numbered through the frame, so a timed one is cut into chunks afresh.
        let mut timed = stopwatch::time(&self.sequence, builder)?;
        self.runs = match (&mut timed, builder.loops) {
            (None, Some(loops)) => self.batches(loops, builder),
            (timed, _) => {
                let sequence = timed.as_mut().map_or(&mut self.sequence, |(sequence, _)| sequence);
                sequence.finish(builder.gpu, &mut builder.caches.chunks, helpers)
            }
        };
        self.has_batches = builder.loops.is_some();
        self.timed = timed.map(|(_, timed)| timed);
        Ok(())
    }
}

/// A live step's place among the commands, with no command yet.
fn item(lowered: &Lowered, handle: StepHandle) -> Item {
    let (step, time) =
        (lowered.plan.step(handle), lowered.plan.wave_of(handle).expect("it is live"));
    let stage = if matches!(lowered.step(handle).op, Op::Dispatch(..)) {
        Stage::Dispatch
    } else {
        Stage::Other
    };
    Item {
        time,
        stage,
        step: Some((handle, step.position, step.rank)),
        lane: step.lane,
        command: Command::Nothing,
    }
}
