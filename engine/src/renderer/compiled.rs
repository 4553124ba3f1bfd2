//! A graph in one state, ready to record, and the changes that it can take in place.

use crate::components::Size;
use crate::gpu::Object;
use crate::ir::{DispatchSize, Lowered, Op, Source};
use crate::lower::direct_groups;
use crate::program::{Allocation, Builder, Caches, Program};
use crate::scene::{ResourceDesc, Scene, Watcher};
use crate::store::Store;
use crate::util::ThreadPool;
use crate::{Error, ErrorKind, GpuTiming, Options, Report, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Effect, StepId, Plan};
use smallvec::SmallVec;
use std::sync::Arc;

/// What compiling works with.
pub(super) struct Workshop<'a> {
    pub scene: &'a mut Scene,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    pub workers: &'a ThreadPool,
    pub gpu: &'a crate::gpu::Gpu,
    pub compiler: &'a mut crate::pipelines::Compiler,
    pub plans: &'a mut u64,
    pub options: &'a Options,
    pub imports: &'a [(Entity, Object)],
    /// Whether to wait for shaders.
    pub waits: bool,
}

impl Workshop<'_> {
    pub fn collect_shaders(&mut self, waits: bool) {
        self.compiler.collect(waits).into_iter().for_each(|shader| self.scene.touch(shader));
    }
}

pub(super) struct Compiled {
    pub epoch: u64,
    /// If it may change once another job is done, how many the compiler had done.
    pub awaits: Option<u64>,
    /// Whether a pass failed for want of memory, which the next frame may find.
    pub is_starved: bool,
    /// The rounds that it was lowered with, where they aren't 1.
    pub switches: Vec<(Entity, u32)>,
    pub lowered: Lowered,
    pub plan: Arc<Plan>,
    pub program: Program,
    /// The generation of the heaps that the program is in.
    heaps: u64,
    /// What the program was built to time.
    timing: GpuTiming,
    pub report: Report,
    /// The guards that survive culling, by verdict index, each with its pass and its label.
    pub guards: Arc<[(usize, Entity, String)]>,
    /// The passes and groups to retire when a frame is submitted.
    pub once: Vec<Entity>,
    pub written_history: Vec<Entity>,
    /// The resources whose objects may change between frames, each with the steps that touch it.
    volatile: Vec<(usize, Vec<StepId>)>,
    /// Each pass's direct dispatches, one a round. Filled in when a size first changes.
    direct: Option<EntityHashMap<SmallVec<[StepId; 1]>>>,
    outdated: Vec<StepId>,
}

impl Compiled {
    pub fn new(
        lowered: Lowered,
        plan: Arc<Plan>,
        stale: impl Iterator<Item = Error>,
        watcher: Watcher,
        shop: &mut Workshop,
    ) -> Result<Self> {
        let report = Report::new(&lowered, &plan, stale);
        let mut compiled = Compiled {
            epoch: shop.scene.epoch(watcher),
            switches: shop.scene.switches(watcher),
            awaits: (lowered.has_old_shaders
                || lowered.passes.iter().any(|pass| pass.is_pending()))
            .then_some(shop.compiler.progress),
            is_starved: report.faults.iter().any(|fault| fault.kind() == ErrorKind::OutOfMemory),
            report,
            once: lowered.finished_once(&plan),
            guards: live_guards(&lowered, &plan, shop.scene),
            written_history: Vec::new(),
            volatile: Vec::new(),
            direct: None,
            outdated: Vec::new(),
            program: Program::default(),
            heaps: 0,
            timing: GpuTiming::Off,
            lowered,
            plan,
        };
        compiled.find_volatile();
        compiled.build(shop)?;
        Ok(compiled)
    }

    /// Whether the imports have the forms that it was lowered for.
    pub fn suits(&self, imports: &[(Entity, Object)]) -> bool {
        self.lowered
            .imports
            .iter()
            .all(|&(entity, desc)| import(imports, entity).map(ResourceDesc::of_import) == desc)
    }

    fn build(&mut self, shop: &mut Workshop) -> Result<()> {
        let mut allocations = vec![None; self.lowered.resources.len()];
        for &(resource, _) in &self.volatile {
            allocations[resource] = self.volatile_allocation(resource, shop);
        }
        let is_large = crate::gpu::raw_threads(self.plan.order.len(), shop.workers) > 1;
        let helpers = (is_large && shop.options.replay).then_some(shop.workers);
        let mut builder = Builder {
            scene: shop.scene,
            lowered: &self.lowered,
            gpu: shop.gpu,
            store: shop.store,
            caches: shop.caches,
            helpers,
        };
        self.program = builder.build(
            &self.plan,
            allocations,
            shop.options.gpu_timing,
            shop.options.budget.is_none(),
        )?;
        self.timing = shop.options.gpu_timing;
        self.heaps = shop.store.transients.generation;
        self.outdated.clear();
        Ok(())
    }

    pub fn leave_heaps_before(&mut self, generation: u64) {
        if self.heaps != generation {
            self.program = Program::default();
        }
    }

    /// Whether a frame makes what it writes to a history resource the newest.
    pub fn advances(&self, history: Entity) -> bool {
        self.written_history.binary_search(&history).is_ok()
            && !self.lowered.unfinished_history.contains(&history)
    }

    pub fn names(&self, pass: Entity) -> bool {
        self.lowered.passes.iter().any(|it| it.entity == pass)
    }

    /// Gives a dispatch a new size in place. Returns false if it isn't here, or needs lowering.
    pub fn resize(&mut self, pass: Entity, size: &Size, limit: u32) -> bool {
        let Lowered { steps, passes, .. } = &mut self.lowered;
        let is_plain = |op: &Op| {
            let Op::Dispatch { pipeline, size: DispatchSize::Direct(_), .. } = op else {
                return false;
            };
            !pipeline.interface.is_folded() && !op.does_nothing()
        };
        let direct = self.direct.get_or_insert_with(|| {
            let mut direct = EntityHashMap::<SmallVec<_>>::default();
            for (id, step) in (0..).map(StepId).zip(&*steps).filter(|(_, step)| is_plain(&step.op))
            {
                direct.entry(passes[step.pass as usize].entity).or_default().push(id);
            }
            direct
        });
        let Some(rounds) = direct.get(&pass) else { return false };
        let Op::Dispatch { pipeline, .. } = &steps[rounds[0].index()].op else { return false };
        // A dispatch of nothing writes nothing, which matters to culling and to history.
        let within_limit =
            |groups: &[u32; 3]| groups.iter().all(|count| (1..=limit).contains(count));
        let Some(groups) = direct_groups(size, pipeline.interface.workgroup).filter(within_limit)
        else {
            return false;
        };
        for step in rounds {
            if let Op::Dispatch { size, .. } = &mut steps[step.index()].op {
                *size = DispatchSize::Direct(groups);
            }
        }
        self.outdated.extend(rounds);
        // A graph that is resized but never run must not collect steps without end.
        self.outdated.len() <= 2 * steps.len()
    }

    /// Returns whether anything changed.
    pub fn patch(&mut self, shop: &mut Workshop) -> Result<bool> {
        if self.heaps != shop.store.transients.generation || self.timing != shop.options.gpu_timing
        {
            return self.build(shop).map(|()| true);
        }
        for (resource, steps) in &self.volatile {
            let allocation = self.volatile_allocation(*resource, shop);
            if self.program.allocations[*resource] != allocation {
                self.program.allocations[*resource] = allocation;
                self.outdated.extend(steps);
            }
        }
        if self.outdated.is_empty() {
            return Ok(false);
        }
        let mut builder = Builder {
            scene: shop.scene,
            lowered: &self.lowered,
            gpu: shop.gpu,
            store: shop.store,
            caches: shop.caches,
            helpers: None,
        };
        builder.patch(&mut self.program, &self.outdated)?;
        self.outdated.clear();
        Ok(true)
    }

    fn find_volatile(&mut self) {
        let resources = &self.lowered.resources;
        let is_volatile = |&index: &usize| {
            matches!(
                resources[index].source,
                Source::Import | Source::History { .. } | Source::Swapped
            )
        };
        self.volatile =
            (0..resources.len()).filter(is_volatile).map(|index| (index, Vec::new())).collect();
        if self.volatile.is_empty() {
            return;
        }
        for &step in &self.plan.order {
            let op = &self.lowered.steps[step.index()].op;
            op.each_access(&self.lowered.inputs, |region, _, effect| {
                let index = region.resource.index();
                let Ok(found) = self.volatile.binary_search_by_key(&index, |(index, _)| *index)
                else {
                    return;
                };
                self.volatile[found].1.push(step);
                if effect != Effect::Read
                    && !op.does_nothing()
                    && matches!(resources[index].source, Source::History { .. })
                {
                    self.written_history.push(resources[index].entity);
                }
            });
        }
        self.written_history.sort_unstable();
        self.written_history.dedup();
    }

    fn volatile_allocation(&self, resource: usize, shop: &Workshop) -> Allocation {
        let resource = &self.lowered.resources[resource];
        let object = match resource.source {
            // A frame that doesn't write it sees the newest contents under both names.
            Source::History { previous } => {
                let is_written = self.written_history.binary_search(&resource.entity).is_ok();
                shop.store.copy_of(resource.entity, is_written && !previous)
            }
            Source::Swapped => shop.store.copy_of(resource.entity, false),
            _ => import(shop.imports, resource.entity)?,
        };
        Some((object.clone(), 0))
    }
}

fn import(imports: &[(Entity, Object)], entity: Entity) -> Option<&Object> {
    imports.iter().find(|(supplied, _)| *supplied == entity).map(|(_, object)| object)
}

fn live_guards(lowered: &Lowered, plan: &Plan, scene: &Scene) -> Arc<[(usize, Entity, String)]> {
    let guard = |step: &StepId| {
        let step = &lowered.steps[step.index()];
        let Op::Dispatch { size: DispatchSize::Guard(index), .. } = step.op else { return None };
        let pass = lowered.passes[step.pass as usize].entity;
        Some((index, pass, scene.label(pass)))
    };
    let mut guards: Vec<_> = plan.order.iter().filter_map(guard).collect();
    guards.sort_unstable();
    guards.into()
}
