//! A graph in flat form: passes in program order, their steps, and the resources that those touch.

mod pass;
mod place;
mod step;

pub(crate) use pass::{Pass, Writes};
pub(crate) use step::{DispatchSize, DrawCall, Input, Op, Region, Render, Resource, Source, Step};

use crate::components::TextureShape;
use crate::pipelines::ModuleJob;
use crate::scene::ResourceDesc;
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::Lane;
use std::ops::Range;

/// Verdicts are bound one by one, so they lie at the strictest binding alignment.
pub(crate) const VERDICT_BYTES: u64 = 256;
pub(crate) const VERDICTS_PER_PAGE: usize = 256;

/// What makes transients that need objects of their own interchangeable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Buffer(u64),
    /// In the tracked lane, raw commands can't use it.
    Texture(TextureShape, Lane),
}

#[derive(Default)]
pub(crate) struct Lowered {
    pub passes: Vec<Pass>,
    /// The graph and its groups.
    pub groups: Vec<Entity>,
    pub resources: Vec<Resource>,
    pub inputs: Vec<Input>,
    /// Step *n* is pass *n* of the planner's frame.
    pub steps: Vec<Step>,
    /// What each of the planner's classes of pooled resources is.
    pub classes: Vec<Class>,
    pub has_textures: bool,
    /// The resources that need objects to themselves, such as those that callbacks get.
    pub lent: EntityHashSet,
    pub has_swaps: bool,
    /// The shaders of the passes that weren't carried over.
    pub shaders: EntityHashMap<ModuleJob>,
    /// Whether some are not their entities' newest.
    pub has_old_shaders: bool,
    /// When a frame ends, the first of each pair takes the object that the second had.
    pub moves: Vec<(Entity, Entity)>,
    /// Every import that a pass names, supplied or not, and the form that it had.
    pub imports: Vec<(Entity, Option<ResourceDesc>)>,
    /// The history resources that must not advance, since a pass that writes them doesn't run.
    pub unfinished_history: Vec<Entity>,
    /// The run-once passes and groups, each with the passes in it.
    pub once: Vec<(Entity, Range<usize>)>,
}

impl Lowered {
    /// The run-once passes and groups that this plan is the one run of.
    pub fn finished_once(&self, plan: &heddle_graph::Plan) -> Vec<Entity> {
        if self.once.is_empty() {
            return Vec::new();
        }
        let (mut works, mut lacks_input) = (
            self.passes.iter().map(|pass| pass.is_done_by_renaming).collect::<Vec<_>>(),
            vec![false; self.passes.len()],
        );
        let is_idle = |step: &&Step| matches!(step.op, Op::Idle { .. });
        self.steps.iter().filter(is_idle).for_each(|step| lacks_input[step.pass as usize] = true);
        let live = plan.order.iter().map(|step| &self.steps[step.index()]);
        live.filter(|step| !is_idle(step))
            .flat_map(Step::passes)
            .for_each(|pass| works[pass] = true);
        // Work that is culled may be wanted again by a pass that is held back for now.
        let any_held = self.passes.iter().any(|pass| pass.held);
        let is_finished = |members: &Range<usize>| {
            works[members.clone()].contains(&true)
                || !any_held && !lacks_input[members.clone()].contains(&true)
        };
        self.once
            .iter()
            .filter(|(_, members)| is_finished(members))
            .map(|(entity, _)| *entity)
            .collect()
    }

    /// The indices of the passes that have steps, all of which the plan leaves out.
    pub fn culled(&self, plan: &heddle_graph::Plan) -> impl Iterator<Item = usize> {
        let mut is_culled = vec![false; self.passes.len()];
        self.steps.iter().flat_map(Step::passes).for_each(|pass| is_culled[pass] = true);
        plan.order
            .iter()
            .flat_map(|step| self.steps[step.index()].passes())
            .for_each(|pass| is_culled[pass] = false);
        (0..self.passes.len()).filter(move |&pass| is_culled[pass])
    }
}
