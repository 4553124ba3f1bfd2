//! One graph as one camera runs it: what is kept between frames, and how a frame brings that up to date.

use super::Options;
use crate::error::fault;
use crate::gpu::Gpu;
use crate::ir::{Imports, Loops, Lowered};
use crate::lower::{Context, Lowering};
use crate::pipelines::Compiler;
use crate::program::{Builder, Caches, Program};
use crate::scene::{Change, Scene};
use crate::store::Store;
use crate::util::ThreadPool;
use crate::{Error, Report, Result};
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, TryRecvError, bounded};
use heddle_graph::{Draft, OverBudget, Repairs};

/// A plan that has been wasteful for this many frames is made afresh.
const FRAMES_OF_WASTE: u32 = 4;
/// The same, where passes have only been switched, since they are likely to be switched back.
const FRAMES_OF_WASTE_BY_SWITCHES: u32 = 256;

/// A graph together with the camera that it runs for. Record an instance in place of a graph to
/// run one graph for several cameras. A plain graph entity converts to an instance with no camera.
///
/// ```
/// # use heddle::*;
/// # let mut engine = Engine::headless()?;
/// # let graph = engine.spawn(Graph);
/// # let [left, right] = [[], []];
/// for (camera, imports) in [(0, &left), (1, &right)] {
///     engine.renderer().record(Instance::new(graph, camera), imports)?.submit()?;
/// }
/// # Ok::<(), Error>(())
/// ```
///
/// Each instance has its own relative sizes, plan and recorded commands, so switching between
/// cameras of different sizes costs nothing.
///
/// - A camera has its own copy of each history resource that it writes, and of each persistent
///   resource whose size is relative to an import. Cameras share all other resources.
/// - When you read or write such a resource from the CPU, you reach the copy of the camera that
///   was recorded last.
/// - A [`Once`](crate::Once) pass runs once for the graph, not once for each camera.
/// - When a camera is gone, call [`Renderer::forget_camera`](crate::Renderer::forget_camera) to
///   free what was kept for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub(super) graph: Entity,
    pub(super) camera: Option<u64>,
}

impl Instance {
    /// The instance of this graph for a camera. `camera` is any number that you choose to identify
    /// it. If several graphs should share a camera's history resources, give them the same number.
    pub fn new(graph: Entity, camera: u64) -> Self {
        Instance { graph, camera: Some(camera) }
    }
}

impl From<Entity> for Instance {
    fn from(graph: Entity) -> Self {
        Instance { graph, camera: None }
    }
}

/// The parts of a renderer that bringing an instance up to date works with.
pub(super) struct Parts<'a> {
    pub scene: &'a mut Scene,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    pub workers: &'a ThreadPool,
    pub gpu: &'a Gpu,
    pub compiler: &'a mut Compiler,
    pub options: &'a Options,
    pub totals: &'a mut Totals,
    pub imports: &'a Imports,
    pub camera: Option<u64>,
    pub waits: Waits,
}

/// What recording a frame may wait for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Waits {
    Never,
    /// For nothing, but where it would wait for shaders it stops before it plans, so that the caller can await them.
    UntilBlocked,
    ForShaders,
    /// For those, and for the GPU to tell where long loops end. Such a frame can't be cancelled.
    ForLoops,
}

/// The work that all instances have done, as in [`Counters`](crate::Counters).
#[derive(Default)]
pub(super) struct Totals {
    pub passes_checked: u64,
    pub steps_planned: u64,
    pub plans: u64,
}

/// What is kept of an [`Instance`].
pub(super) struct InstanceState {
    pub lowering: Lowering,
    pub program: Program,
    pub report: Report,
    /// The passes and groups to retire when a frame is submitted.
    pub once: Vec<Entity>,
    /// Its place in the scene's log, and the frame in which it was last recorded.
    pub seen: u64,
    pub last_frame: u64,
    /// Whether its steps have changed since it last had a plan and a report.
    is_stale: bool,
    optimizer: Optimizer,
    /// Those of its present plan, once a frame has asked for them.
    loops: Option<Loops>,
}

/// Has the full planner run in the background, once repairs have wasted enough.
#[derive(Default)]
struct Optimizer {
    frames_of_waste: u32,
    /// Whether anything but switches has changed since the last full plan.
    has_edits: bool,
    planning: Option<Receiver<Draft>>,
}

impl Parts<'_> {
    fn collect_shaders(&mut self, waits: bool) {
        self.compiler.collect(waits).into_iter().for_each(|shader| self.scene.touch(shader));
    }

    fn context(&mut self) -> Context<'_> {
        let Parts { scene, gpu, compiler, store, imports, camera, .. } = self;
        Context { scene, gpu, compiler, store, imports, camera: *camera }
    }
}

impl InstanceState {
    pub fn new(graph: Entity, parts: &Parts) -> Self {
        let options = heddle_graph::Options {
            reorder: parts.options.reordering,
            alias: parts.options.aliasing,
            budget: parts.options.budget,
            max_block_bytes: parts.gpu.caps.max_heap_bytes(),
            search: parts.options.packing_time,
        };
        let (program, report, once, last_frame, optimizer) = Default::default();
        let (lowering, seen) = (Lowering::new(graph, options), parts.scene.log.end());
        InstanceState {
            lowering,
            program,
            report,
            once,
            seen,
            last_frame,
            is_stale: true,
            optimizer,
            loops: None,
        }
    }

    /// Redoes what the scene's changes affect, as far as the steps. Returns whether any change was
    /// more than a switch.
    ///
    /// # Errors
    /// If the graph can't be listed, or the device is lost. The state is then of no more use.
    pub fn lower(&mut self, parts: &mut Parts) -> Result<bool> {
        let waits = parts.waits >= Waits::ForShaders;
        let stops = parts.waits == Waits::UntilBlocked;
        parts.compiler.awaits_verdicts = stops || !waits && parts.options.threads > 1;
        parts.collect_shaders(waits);
        let (lowering, mut has_edits) = (&mut self.lowering, false);
        lowering.set_fusion(parts.options.fuses());
        let has_changes =
            parts.scene.log.since(self.seen).iter().any(|change| lowering.minds(change));
        if !(lowering.look_again(&mut parts.context()) || has_changes || self.is_stale) {
            self.seen = parts.scene.log.end();
            return Ok(false);
        }
        puffin::profile_function!();
        self.is_stale = true;
        lowering.unpin_shaders();
        has_edits |= lowering.has_due();
        loop {
            let changes =
                parts.scene.log.since(std::mem::replace(&mut self.seen, parts.scene.log.end()));
            has_edits |= changes.iter().any(|it| !matches!(it, Change::Switched(_)));
            lowering.take_in(parts.scene, changes)?;
            lowering.check(&mut parts.context())?;
            let is_blocked = |parts: &Parts| (waits || stops) && parts.compiler.is_busy();
            if !is_blocked(parts) && lowering.settle(parts.scene, parts.options.poison) {
                lowering.fuse(&mut parts.context())?;
                if !is_blocked(parts) {
                    break;
                }
            }
            if is_blocked(parts) && stops {
                self.optimizer.has_edits |= has_edits;
                return Ok(true);
            }
            if is_blocked(parts) {
                parts.collect_shaders(true);
                lowering.look_again(&mut parts.context());
            }
        }
        lowering.emit(parts.gpu, parts.options.poison);
        // Other cameras' checks hold the uploads that this one has replaced.
        parts.store.take_replaced_uploads().into_iter().for_each(|pass| parts.scene.touch(pass));
        self.seen = parts.scene.log.end();
        parts.totals.passes_checked += std::mem::take(&mut lowering.passes_checked);
        self.optimizer.has_edits |= has_edits;
        Ok(has_edits)
    }

    /// Brings the plan, the report and the program up to date with the steps. Returns whether
    /// the plan is new or an import is another, either of which may leave cached objects unused.
    ///
    /// # Errors
    /// If the transients are over the budget, or the device fails. The next frame tries again.
    pub fn plan(&mut self, parts: &mut Parts) -> Result<bool> {
        let out = &mut self.lowering.out;
        let (plans, steps) = out.plan.totals();
        let updated =
            out.plan.update(&out.order).and_then(|it| self.optimizer.step(out, it, parts.workers));
        parts.totals.plans += out.plan.totals().0 - plans;
        parts.totals.steps_planned += out.plan.totals().1 - steps;
        let built = updated.map_err(|refusal| over_budget(&refusal, out, parts.scene));
        let built = built.and_then(|repairs| self.follow(&repairs, parts));
        self.lowering.out.removed.clear();
        self.lowering.out.changed.clear();
        self.lowering.out.moved.clear();
        built.inspect_err(|_| self.program = Program::default())
    }

    fn follow(&mut self, repairs: &Repairs, parts: &mut Parts) -> Result<bool> {
        if std::mem::take(&mut self.is_stale) || repairs.is_new {
            self.loops = None;
            self.lowering.find_written_history();
            (self.report, self.once) =
                (self.lowering.report(parts.scene), self.lowering.finished_once(parts.scene));
        }
        let has_other_import = self.lowering.find_objects(&parts.context());
        let loops = (parts.waits == Waits::ForLoops)
            .then(|| &*self.loops.get_or_insert_with(|| self.lowering.long_loops(parts.scene)));
        let mut builder = Builder {
            loops: loops.filter(|it| !it.all.is_empty()),
            scene: parts.scene,
            lowered: &self.lowering.out,
            gpu: parts.gpu,
            store: parts.store,
            caches: parts.caches,
            helpers: parts.options.replay.then_some(parts.workers),
            timing: parts.options.gpu_timing,
            headroom: parts.options.budget.is_none(),
        };
        self.program.update(&mut builder, repairs).map(|()| repairs.is_new || has_other_import)
    }
}

impl Optimizer {
    /// Takes a frame's repairs, and returns them or those of a better plan.
    fn step(
        &mut self,
        out: &mut Lowered,
        repairs: Repairs,
        workers: &ThreadPool,
    ) -> Result<Repairs, OverBudget> {
        if repairs.is_new {
            *self = Optimizer::default();
        }
        self.frames_of_waste = if out.plan.is_wasteful() { self.frames_of_waste + 1 } else { 0 };
        let patience = if self.has_edits { FRAMES_OF_WASTE } else { FRAMES_OF_WASTE_BY_SWITCHES };
        if self.frames_of_waste >= patience && self.planning.is_none() {
            let (mut draft, (done, planning)) = (out.plan.draft(&out.order), bounded(1));
            let is_small = draft.is_small();
            let plan = move || {
                draft.plan();
                let _ = done.send(draft);
            };
            if is_small {
                plan()
            } else {
                workers.spawn(plan)
            }
            *self = Optimizer { planning: Some(planning), ..Optimizer::default() };
        }
        let draft = match self.planning.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => return Ok(repairs),
            Some(draft) => draft.ok(),
        };
        self.planning = None;
        draft.into_iter().for_each(|draft| out.plan.accept(&out.order, draft));
        out.plan.update(&out.order).map(|new| if new.is_new { new } else { repairs })
    }
}

fn over_budget(refusal: &OverBudget, lowered: &Lowered, scene: &Scene) -> Error {
    const LISTED: usize = 12;
    let mut live: Vec<_> = refusal.live_at_peak.iter().map(|&id| &lowered.resources[id]).collect();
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
