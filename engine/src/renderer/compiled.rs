//! What is kept of a graph between frames, and how little of it each kind of change redoes.

use super::program::{Builder, Caches, Home, Program};
use crate::components::Size;
use crate::form::Form;
use crate::gpu::Object;
use crate::lower::{Launch, Lowered, Lowerer, Op, Salvage, Source, direct_groups};
use crate::scene::{Scene, Watcher};
use crate::{Error, Options, Report, Result, error::fault, store::Store, workers::Workers};
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Effect, Frame, OverBudget, PassId, Plan};
use std::{collections::VecDeque, sync::Arc};

/// How many of a graph's plans are remembered.
const PLANS_KEPT: usize = 8;

/// What compiling works with.
pub(super) struct Workshop<'a> {
    pub scene: &'a mut Scene,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    pub workers: &'a mut Workers,
    pub options: &'a Options,
    pub imports: &'a [(Entity, Object)],
}

pub(super) struct GraphState {
    watcher: Watcher,
    /// Most recently used first.
    plans: VecDeque<(Frame, Arc<Plan>)>,
    pub compiled: Option<Compiled>,
}

pub(super) struct Compiled {
    epoch: u64,
    pub lowered: Lowered,
    pub plan: Arc<Plan>,
    pub program: Program,
    pub report: Report,
    /// The guards that survive culling, by verdict index, each with its pass and its label.
    pub guards: Arc<[(usize, Entity, String)]>,
    /// The passes and groups to retire when a frame is submitted.
    pub once: Vec<Entity>,
    pub written_history: Vec<Entity>,
    /// The resources whose objects may change between frames, each with the steps that touch it.
    volatile: Vec<(usize, Vec<PassId>)>,
    /// Each pass's direct dispatch. Filled in when a size first changes.
    direct: Option<EntityHashMap<PassId>>,
    outdated: Vec<PassId>,
}

impl GraphState {
    pub fn new(watcher: Watcher) -> Self {
        GraphState { watcher, plans: VecDeque::new(), compiled: None }
    }

    pub fn is_current(&self, scene: &Scene) -> bool {
        self.compiled.as_ref().is_some_and(|compiled| compiled.epoch == scene.epoch(self.watcher))
    }

    pub fn drop_if_stale(&mut self, scene: &Scene) {
        if !self.is_current(scene) {
            self.compiled = None;
        }
    }

    /// Brings the compiled graph up to date. Returns whether that changed anything.
    pub fn refresh(&mut self, graph: Entity, shop: &mut Workshop) -> Result<bool> {
        let is_current = self.is_current(shop.scene);
        let supplied = |entity| import(shop.imports, entity).map(Form::of_import);
        let fits = |compiled: &Compiled| {
            compiled.lowered.imports.iter().all(|&(entity, form)| supplied(entity) == form)
        };
        // It stays out until it is whole again, so that an error leaves nothing half changed.
        let (compiled, changed) = match self.compiled.take().filter(fits) {
            Some(mut compiled) if is_current => {
                let changed = compiled.patch(shop)?;
                (compiled, changed)
            }
            old => (self.compile(graph, old, shop)?, true),
        };
        self.compiled = Some(compiled);
        Ok(changed)
    }

    fn compile(
        &mut self,
        graph: Entity,
        old: Option<Compiled>,
        shop: &mut Workshop,
    ) -> Result<Compiled> {
        puffin::profile_function!();
        let changed = shop.scene.take_changes(self.watcher, old.as_ref().map(|old| old.epoch));
        let salvage = old
            .zip(changed)
            .map(|(old, changed)| Salvage::new(old.lowered, &changed))
            .unwrap_or_default();
        let passes = self.plans.front().map_or(0, |(frame, _)| frame.passes().len());
        let lowerer =
            Lowerer::new(shop.scene, shop.store, self.watcher, shop.imports).expecting(passes);
        let (lowered, frame) = lowerer.lower(graph, salvage, shop.options.poison)?;
        let plan = self
            .plan(frame, shop)
            .map_err(|refusal| over_budget(&refusal, &lowered, shop.scene))?;

        let mut compiled = Compiled {
            epoch: shop.scene.epoch(self.watcher),
            report: Report::new(&lowered, &plan),
            once: lowered.finished_once(&plan),
            guards: live_guards(&lowered, &plan, shop.scene),
            written_history: Vec::new(),
            volatile: Vec::new(),
            direct: None,
            outdated: Vec::new(),
            program: Program::default(),
            lowered,
            plan,
        };
        compiled.find_volatile();
        let mut homes = vec![None; compiled.lowered.resources.len()];
        for &(resource, _) in &compiled.volatile {
            homes[resource] = compiled.volatile_home(resource, shop);
        }
        let is_large = super::encode::raw_threads(compiled.plan.order.len(), shop.workers) > 1;
        let helpers = (is_large && shop.options.replay).then_some(&mut *shop.workers);
        let mut builder =
            Builder { lowered: &compiled.lowered, store: shop.store, caches: shop.caches, helpers };
        compiled.program = builder.build(&compiled.plan, homes)?;
        Ok(compiled)
    }

    fn plan(&mut self, frame: Frame, shop: &mut Workshop) -> Result<Arc<Plan>, OverBudget> {
        let known = self.plans.iter().position(|(known, _)| *known == frame);
        let plan = match known.and_then(|index| self.plans.remove(index)) {
            Some((_, plan)) => plan,
            None => {
                let options = heddle_graph::Options {
                    reorder: shop.options.reordering,
                    alias: shop.options.aliasing,
                    budget: shop.options.budget,
                    max_block_bytes: shop.store.gpu.max_buffer_bytes().min(1 << 30),
                };
                shop.store.gpu.counters.plans += 1;
                let plan = heddle_graph::plan(&frame, &options)?;
                debug_assert_eq!(heddle_graph::check(&frame, &plan), Ok(()));
                #[cfg(all(test, vulkan))]
                let plan = crate::sabotage::maybe(plan);
                Arc::new(plan)
            }
        };
        self.plans.truncate(PLANS_KEPT - 1);
        self.plans.push_front((frame, plan.clone()));
        Ok(plan)
    }
}

impl Compiled {
    /// Gives a dispatch a new size in place. Returns false if it isn't here, or needs lowering.
    pub fn resize(&mut self, pass: Entity, size: &Size, limit: u32) -> bool {
        let Lowered { steps, passes, .. } = &mut self.lowered;
        let direct = self.direct.get_or_insert_with(|| {
            let is_plain = |op: &Op| {
                matches!(op, Op::Dispatch { kernel, launch: Launch::Direct(_), .. } if !kernel.interface.is_folded()) && !op.does_nothing()
            };
            let plain = (0..).map(PassId).zip(steps.iter()).filter(|(_, step)| is_plain(&step.op));
            plain.map(|(id, step)| (passes[step.pass as usize].entity, id)).collect()
        });
        let Some(&step) = direct.get(&pass) else { return false };
        let Op::Dispatch { kernel, launch, .. } = &mut steps[step.index()].op else { return false };
        // A dispatch of nothing writes nothing, which matters to culling and to history.
        let within_limit =
            |groups: &[u32; 3]| groups.iter().all(|count| (1..=limit).contains(count));
        let Some(groups) = direct_groups(size, kernel.interface.workgroup).filter(within_limit)
        else {
            return false;
        };
        *launch = Launch::Direct(groups);
        self.outdated.push(step);
        // A graph that is resized but never run must not collect steps without end.
        self.outdated.len() <= 2 * steps.len()
    }

    fn patch(&mut self, shop: &mut Workshop) -> Result<bool> {
        for (resource, steps) in &self.volatile {
            let home = self.volatile_home(*resource, shop);
            if self.program.homes[*resource] != home {
                self.program.homes[*resource] = home;
                self.outdated.extend(steps);
            }
        }
        if self.outdated.is_empty() {
            return Ok(false);
        }
        let mut builder = Builder {
            lowered: &self.lowered,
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
            matches!(resources[index].source, Source::Import | Source::History { .. })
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

    fn volatile_home(&self, resource: usize, shop: &Workshop) -> Home {
        let resource = &self.lowered.resources[resource];
        let object = match resource.source {
            // A frame that doesn't write it sees the newest contents under both names.
            Source::History { previous } => {
                let is_written = self.written_history.binary_search(&resource.entity).is_ok();
                shop.store.history(resource.entity, is_written && !previous)
            }
            _ => import(shop.imports, resource.entity)?,
        };
        Some((object.clone(), 0))
    }
}

fn import(imports: &[(Entity, Object)], entity: Entity) -> Option<&Object> {
    imports.iter().find(|(supplied, _)| *supplied == entity).map(|(_, object)| object)
}

fn live_guards(lowered: &Lowered, plan: &Plan, scene: &Scene) -> Arc<[(usize, Entity, String)]> {
    let guard = |step: &PassId| {
        let step = &lowered.steps[step.index()];
        let Op::Dispatch { launch: Launch::Guard(index), .. } = step.op else { return None };
        let pass = lowered.passes[step.pass as usize].entity;
        Some((index, pass, scene.label(pass)))
    };
    let mut guards: Vec<_> = plan.order.iter().filter_map(guard).collect();
    guards.sort_unstable();
    guards.into()
}

fn over_budget(refusal: &OverBudget, lowered: &Lowered, scene: &Scene) -> Error {
    const LISTED: usize = 12;
    let mut live: Vec<_> =
        refusal.live_at_peak.iter().map(|id| &lowered.resources[id.index()]).collect();
    live.sort_by_key(|resource| std::cmp::Reverse(resource.form.bytes()));
    let mut lines: String = (live.iter().take(LISTED))
        .map(|resource| {
            format!("\n    {}: {} bytes", scene.label(resource.entity), resource.form.bytes())
        })
        .collect();
    if live.len() > LISTED {
        lines += &format!("\n    and {} smaller ones", live.len() - LISTED);
    }
    fault!(Limit, "{refusal}\n  live at the peak:{lines}")
        .help("raise the budget, or shorten these lifetimes")
}
