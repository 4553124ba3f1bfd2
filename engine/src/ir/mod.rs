//! A graph in flat form: its checked passes, their steps, and the resources that those touch.

mod checked;
mod draw;
mod loops;
mod place;
mod resources;
mod snapshot;
mod step;

pub(crate) use checked::{Canvas, Checked, Kernel, Phase, Writes};
pub(crate) use draw::{Bundle, DrawCall, Render, Shown, Whereabouts};
pub(crate) use loops::{LongLoop, Loops};
pub(crate) use resources::{Class, Imports, Resource, ResourceTable, Source};
pub(crate) use snapshot::{Apart, PassSnapshot, Snapshot, StepSnapshot};
pub(crate) use step::{BuildRef, Call, DispatchSize, Input, Op, PipelineRef, Region, Step, Want};

use heddle_graph::{LivePlan, Order, ResourceId, StepHandle};
use std::sync::Arc;

/// Verdicts are bound one by one, so they lie at the strictest binding alignment.
pub(crate) const VERDICT_BYTES: u64 = 256;
pub(crate) const VERDICTS_PER_PAGE: usize = 256;

/// The size of a buffer that fills are copied from. It holds the longest row of any texture.
pub(crate) const PATTERN_BYTES: u64 = 1 << 20;

/// The steps that a frame is made of, with their plan. Lowering edits it, and a program follows it.
pub(crate) struct Lowered {
    pub order: Order,
    pub resources: ResourceTable,
    pub plan: LivePlan,
    /// By handle.
    pub steps: Vec<Option<Arc<Step>>>,
    /// The steps that have been taken out since the program last looked.
    pub removed: Vec<StepHandle>,
    /// Those that have kept their place in the plan, and need a new command.
    pub changed: Vec<StepHandle>,
    /// The address of each volatile resource's object in this frame, and the resources whose object is another than before.
    pub objects: Vec<(ResourceId, u64)>,
    pub moved: Vec<ResourceId>,
}

impl Lowered {
    pub fn new(options: heddle_graph::Options) -> Self {
        let (order, resources, steps, removed, changed, objects, moved) = Default::default();
        Lowered {
            order,
            resources,
            plan: LivePlan::new(options),
            steps,
            removed,
            changed,
            objects,
            moved,
        }
    }

    pub fn step(&self, handle: StepHandle) -> &Arc<Step> {
        self.steps[handle.index()].as_ref().expect("it is in the plan")
    }
}
