//! What is kept of a graph between frames, and how little of it each kind of change redoes.

use super::compiled::{Compiled, Workshop};
use super::fallback::Fallback;
use crate::components::Size;
use crate::error::fault;
use crate::ir::Lowered;
use crate::lower::{Lowerer, Salvage};
use crate::scene::{Scene, Watcher};
use crate::{Error, ErrorKind, Result};
use bevy_ecs::entity::Entity;
use heddle_graph::{Frame, OverBudget, Plan};
use std::{collections::VecDeque, sync::Arc};

/// How many of a graph's plans are remembered through edits.
const PLANS_KEPT: usize = 8;
/// How many settings of a graph's switches are remembered, and how many passes in all.
const STATES_KEPT: usize = 64;
const PASSES_KEPT: usize = 500_000;

pub(super) struct GraphState {
    watcher: Watcher,
    /// Most recently used first.
    plans: VecDeque<(Frame, Arc<Plan>)>,
    pub compiled: Option<Compiled>,
    /// The same graph with other groups repeated or off, most recently used first.
    shelved: VecDeque<Compiled>,
    seen_switch_changes: u64,
    fallback: Fallback,
    pub times: super::timing::Newest,
}

impl GraphState {
    pub fn new(watcher: Watcher) -> Self {
        GraphState {
            watcher,
            plans: VecDeque::new(),
            compiled: None,
            shelved: VecDeque::new(),
            seen_switch_changes: 0,
            fallback: Fallback::default(),
            times: Default::default(),
        }
    }

    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut Compiled> {
        self.compiled.iter_mut().chain(&mut self.shelved)
    }

    pub fn drop_if_stale(&mut self, scene: &Scene) {
        let epoch = scene.epoch(self.watcher);
        self.compiled.take_if(|compiled| compiled.epoch != epoch);
        self.fallback.forget_despawned(scene);
        self.shelved.retain(|compiled| compiled.epoch == epoch);
    }

    /// Gives a dispatch a new size in place. Returns false if it isn't here, or needs lowering.
    pub fn resize(&mut self, scene: &Scene, pass: Entity, size: &Size, limit: u32) -> bool {
        let current = self.compiled.as_mut().filter(|it| it.epoch == scene.epoch(self.watcher));
        let is_resized = current.is_some_and(|compiled| compiled.resize(pass, size, limit));
        if is_resized {
            self.shelved
                .retain_mut(|compiled| compiled.resize(pass, size, limit) || !compiled.names(pass));
        }
        is_resized
    }

    /// Brings the compiled graph up to date. Returns whether that changed anything.
    pub fn refresh(&mut self, graph: Entity, shop: &mut Workshop) -> Result<bool> {
        shop.collect_shaders(shop.waits);
        let epoch = shop.scene.epoch(self.watcher);
        self.shelved.retain(|compiled| compiled.epoch == epoch);
        if self.compiled.take_if(|compiled| compiled.is_starved).is_some() {
            shop.compiler.forget_refusals();
        }
        self.follow_switches(shop.scene);
        // It stays out until it is whole again, so that an error leaves nothing half changed.
        let (compiled, changed) = match self.compiled.take().filter(|it| it.suits(shop.imports)) {
            Some(mut compiled)
                if compiled.epoch == epoch
                    && compiled.awaits.is_none_or(|then| then == shop.compiler.progress) =>
            {
                let changed = compiled.patch(shop)?;
                (compiled, changed)
            }
            old => (self.compile(graph, old, shop)?, true),
        };
        self.compiled = Some(compiled);
        Ok(changed)
    }

    fn follow_switches(&mut self, scene: &Scene) {
        if std::mem::replace(&mut self.seen_switch_changes, scene.switch_changes)
            == scene.switch_changes
        {
            return;
        }
        let (epoch, switches) = (scene.epoch(self.watcher), scene.switches(self.watcher));
        if let Some(left) = self.compiled.take_if(|it| it.epoch == epoch && it.switches != switches)
            && left.awaits.is_none()
        {
            self.shelved.push_front(left);
        }
        if let Some(index) = self.shelved.iter().position(|it| it.switches == switches) {
            self.compiled = self.shelved.remove(index);
        }
        let mut passes = 0;
        let kept = self.shelved.iter().take(STATES_KEPT).take_while(|it| {
            let has_room = passes <= PASSES_KEPT;
            passes += it.report.passes;
            has_room
        });
        self.shelved.truncate(kept.count());
    }

    fn compile(
        &mut self,
        graph: Entity,
        old: Option<Compiled>,
        shop: &mut Workshop,
    ) -> Result<Compiled> {
        puffin::profile_function!();
        let changed = shop.scene.take_changes(self.watcher, old.as_ref().map(|old| old.epoch));
        // Lowering writes the sizes of imports where the other states would read them too.
        self.shelved.retain(|it| it.suits(shop.imports));
        let mut salvage = old
            .zip(changed)
            .map(|(old, changed)| Salvage::new(old.lowered, &changed))
            .unwrap_or_default();
        let passes = self.plans.front().map_or(0, |(frame, _)| frame.passes().len());
        self.fallback.start();
        let (lowered, frame) = loop {
            let lowerer = Lowerer::new(
                shop.scene,
                &shop.gpu.caps,
                shop.compiler,
                shop.store,
                self.watcher,
                shop.imports,
                &self.fallback.pinned,
            );
            let (lowered, frame) = lowerer.expecting(passes).lower(
                graph,
                std::mem::take(&mut salvage),
                shop.options.poison,
            )?;
            if shop.waits && shop.compiler.is_busy() {
                shop.collect_shaders(true);
                shop.scene.take_changes(self.watcher, None);
            } else if !self.fallback.review(shop.scene, &lowered) {
                break (lowered, frame);
            }
        };
        let mut faults = lowered.passes.iter().filter_map(|pass| pass.fault.as_ref());
        if let Some(lost) = faults.find(|fault| fault.kind() == ErrorKind::DeviceLost) {
            return Err(lost.clone());
        }
        // Parameters are written in the layout of the version that was lowered last.
        if lowered.has_old_shaders {
            self.shelved.clear();
        }
        let plan = self
            .plan(frame, shop)
            .map_err(|refusal| over_budget(&refusal, &lowered, shop.scene))?;
        Compiled::new(lowered, plan, self.fallback.faults(), self.watcher, shop)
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
                    max_block_bytes: shop.gpu.caps.max_heap_bytes(),
                    search: shop.options.packing_time,
                };
                *shop.plans += 1;
                let plan = heddle_graph::plan(&frame, &options)?;
                debug_assert_eq!(heddle_graph::check(&frame, &plan), Ok(()));
                #[cfg(all(test, vulkan))]
                let plan = crate::renderer::sabotage::maybe(plan);
                Arc::new(plan)
            }
        };
        self.plans.truncate(PLANS_KEPT - 1);
        self.plans.push_front((frame, plan.clone()));
        Ok(plan)
    }
}

fn over_budget(refusal: &OverBudget, lowered: &Lowered, scene: &Scene) -> Error {
    const LISTED: usize = 12;
    let mut live: Vec<_> =
        refusal.live_at_peak.iter().map(|id| &lowered.resources[id.index()]).collect();
    live.sort_by_key(|resource| std::cmp::Reverse(resource.desc.bytes()));
    let mut lines: String = (live.iter().take(LISTED))
        .map(|resource| {
            format!("\n    {}: {} bytes", scene.label(resource.entity), resource.desc.bytes())
        })
        .collect();
    if live.len() > LISTED {
        lines += &format!("\n    and {} smaller ones", live.len() - LISTED);
    }
    fault!(Limit, "{refusal}\n  live at the peak:{lines}")
        .help("raise the budget, or shorten these lifetimes")
        .met_by_budget(refusal.least)
}
