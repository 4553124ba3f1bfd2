//! A frame's plan by name, for people: as text, as a Graphviz graph, or as a page.

mod absent;
mod describe;
mod dot;
mod html;
mod json;
mod text;

pub(crate) use describe::Subject;

use bevy_ecs::entity::Entity;
use heddle_graph::{Dependency, Effect, Plan, StepId, Usage, Workload};
use std::{ops::Range, sync::Arc, time::Duration};

/// A description of a frame for people to read: its passes, waves, barriers and memory, under your
/// entities' names. Get one from [`Frame::outline`](crate::Frame::outline).
///
/// Print it as text, or ask for a [Graphviz graph](Self::dot) or an [HTML page](Self::html). The
/// wording of all three may change between releases.
///
/// It includes the [GPU times](crate::GpuTimes) of the latest finished frame, if that frame ran
/// the same passes.
///
/// Heddle carries out a [`Swap`](crate::Swap) by renaming its resources before it plans the frame.
/// After a swap, a resource therefore appears under the name of the resource whose memory it now
/// has.
#[derive(Clone, Debug)]
pub struct Outline {
    graph: String,
    device: String,
    /// Step *n* is pass *n* of `accesses`.
    steps: Vec<Step>,
    resources: Vec<Resource>,
    accesses: Workload,
    plan: Arc<Plan>,
    passes: usize,
    culled: Vec<Absent>,
    held_back: Vec<Absent>,
    off: Vec<Absent>,
    /// One for each wave.
    wave_times: Vec<Option<Duration>>,
}

/// An entity, as errors and as pictures call it.
#[derive(Clone, Debug)]
struct Named {
    entity: Entity,
    label: String,
    title: String,
}

#[derive(Clone, Debug)]
struct Step {
    pass: Named,
    /// The named groups that its pass is in, outermost first.
    groups: Vec<String>,
    /// When it runs, if it is in conditional groups.
    conditions: String,
    /// Its pass's position in program order.
    order: usize,
    kind: Kind,
    work: String,
    draws: Vec<String>,
    /// The passes that run inside it, in program order.
    fused: Vec<Named>,
    /// The dispatches whose results it reads and that don't, each with the reason.
    apart: Vec<(Named, String)>,
    uses: Vec<Use>,
    time: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Dispatch,
    /// Heddle's own look at the counts of an indirect dispatch or draw, or at a group's condition.
    Check,
    Render,
    Transfer,
    Host,
    Idle,
}

#[derive(Clone, Debug)]
struct Use {
    resource: usize,
    part: String,
    usage: Usage,
    effect: Effect,
}

/// A pass that doesn't run.
#[derive(Clone, Debug)]
struct Absent {
    pass: Named,
    /// These two are as in a [`Step`].
    groups: Vec<String>,
    order: usize,
    reason: String,
    /// Each resource that it would use, how, and whether it is known to use all of it.
    uses: Vec<(usize, Effect, bool)>,
}

#[derive(Clone, Debug)]
struct Resource {
    name: Named,
    lifetime: &'static str,
    bytes: u64,
    texture: Option<crate::components::TextureShape>,
}

impl Outline {
    pub(crate) fn empty() -> Self {
        Outline {
            graph: String::new(),
            device: String::new(),
            steps: Vec::new(),
            resources: Vec::new(),
            accesses: Workload::default(),
            plan: Arc::new(Plan {
                order: Vec::new(),
                waves: Vec::new(),
                memory: Default::default(),
            }),
            passes: 0,
            culled: Vec::new(),
            held_back: Vec::new(),
            off: Vec::new(),
            wave_times: Vec::new(),
        }
    }
}

impl Outline {
    fn dependencies(&self) -> Vec<Dependency> {
        heddle_graph::explain(&self.accesses, &self.plan)
    }

    fn step(&self, step: StepId) -> &Step {
        &self.steps[step.index()]
    }
}

impl Step {
    /// What it does, when, and how long that took.
    fn summary(&self) -> String {
        let space = if self.conditions.is_empty() { "" } else { " " };
        format!("{}{space}{}{}", self.work, self.conditions, text::took(self.time))
    }
}

impl Resource {
    /// A range in the planner's numbering, in words. Empty for all of the resource.
    fn part(&self, range: &Range<u64>) -> String {
        let Some(shape) = self.texture else {
            return if *range == (0..self.bytes) {
                String::new()
            } else {
                format!("bytes {range:?}")
            };
        };
        let (mips, layers) = (u64::from(shape.mips), u64::from(shape.layers()));
        let [first, last] = [range.start, range.end - 1].map(|it| (it / layers, it % layers));
        match (first, last) {
            _ if first.0 == last.0 || (first.1, last.1) == (0, layers - 1) => {
                subresources(first.0..last.0 + 1, mips, first.1..last.1 + 1, layers)
            }
            _ => format!("mip {}, layer {} to mip {}, layer {}", first.0, first.1, last.0, last.1),
        }
    }
}

fn subresources(mips: Range<u64>, all_mips: u64, layers: Range<u64>, all_layers: u64) -> String {
    let words = |noun, range: Range<u64>, all| match range.end - range.start {
        len if len == all => None,
        1 => Some(format!("{noun} {}", range.start)),
        _ => Some(format!("{noun}s {range:?}")),
    };
    let parts = [words("mip", mips, all_mips), words("layer", layers, all_layers)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
