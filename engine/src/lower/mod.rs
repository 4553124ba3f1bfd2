//! Lowering: from a graph's entities to checked steps, and the accesses that the planner needs.
//!
//! Every rule that wgpu or Vulkan has for a command is checked here, since nothing checks a raw
//! command later.

mod binding;
mod declare;
mod dispatch;
mod guard;
mod hold_back;
mod resources;
mod reuse;
mod step;
mod transfer;

pub(crate) use dispatch::direct_groups;
pub(crate) use guard::{VERDICT_BYTES, VERDICTS_PER_PAGE, over_limit};
pub(crate) use reuse::Salvage;
pub(crate) use step::{Input, Launch, Op, Region, Resource, Source, Step};

use crate::components::TextureShape;
use crate::gpu::Object;
use crate::scene::{MAX_DEPTH, Node, Runs, Scene, Watcher};
use crate::{Error, Result, error::fault, store::Store, sync::Definition};
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Lane, ResourceId};
use std::ops::Range;

type Inputs = smallvec::SmallVec<[Input; 6]>;

#[derive(Default)]
pub(crate) struct Lowered {
    pub passes: Vec<Pass>,
    /// The graph and its groups.
    groups: Vec<Entity>,
    pub resources: Vec<Resource>,
    pub inputs: Vec<Input>,
    /// Step *n* is pass *n* of the planner's frame.
    pub steps: Vec<Step>,
    /// The shape of each of the planner's texture classes.
    pub classes: Vec<TextureShape>,
    /// Every import that a pass names, supplied or not, and the form that it had.
    pub imports: Vec<(Entity, Option<crate::form::Form>)>,
    /// The run-once passes and groups, each with the passes in it.
    once: Vec<(Entity, Range<usize>)>,
}

impl Lowered {
    /// The run-once passes and groups that this plan is the one run of.
    pub fn finished_once(&self, plan: &heddle_graph::Plan) -> Vec<Entity> {
        if self.once.is_empty() {
            return Vec::new();
        }
        let (mut works, mut lacks_input) =
            (vec![false; self.passes.len()], vec![false; self.passes.len()]);
        let is_idle = |step: &&Step| matches!(step.op, Op::Idle { .. });
        self.steps.iter().filter(is_idle).for_each(|step| lacks_input[step.pass as usize] = true);
        let live = plan.order.iter().map(|step| &self.steps[step.index()]);
        live.filter(|step| !is_idle(step)).for_each(|step| works[step.pass as usize] = true);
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

    /// The passes that have steps, all of which the plan leaves out.
    pub fn culled(&self, plan: &heddle_graph::Plan) -> impl Iterator<Item = Entity> {
        let mut is_culled = vec![false; self.passes.len()];
        self.steps.iter().for_each(|step| is_culled[step.pass as usize] = true);
        plan.order
            .iter()
            .for_each(|step| is_culled[self.steps[step.index()].pass as usize] = false);
        self.passes.iter().zip(is_culled).filter(|(_, culled)| *culled).map(|(pass, _)| pass.entity)
    }
}

pub(crate) struct Pass {
    pub entity: Entity,
    /// The passes that a fault in this one holds back: those of its group, or itself alone.
    scope: Range<usize>,
    grouped: bool,
    steps: Range<usize>,
    pub fault: Option<Error>,
    pub held: bool,
}

pub(crate) struct Lowerer<'a> {
    scene: &'a Scene,
    store: &'a mut Store,
    watcher: Watcher,
    imports: &'a [(Entity, Object)],
    out: Lowered,
    /// For each entity: itself, and the previous frame's copy of it.
    ids: [EntityHashMap<ResourceId>; 2],
    /// The index of the pass being lowered.
    pass: u32,
    guards: usize,
}

impl<'a> Lowerer<'a> {
    pub fn new(
        scene: &'a Scene,
        store: &'a mut Store,
        watcher: Watcher,
        imports: &'a [(Entity, Object)],
    ) -> Self {
        let (out, ids) = Default::default();
        Lowerer { scene, store, watcher, imports, out, ids, pass: 0, guards: 0 }
    }

    /// Makes room for about this many passes.
    pub fn expecting(mut self, passes: usize) -> Self {
        let room = passes + passes / 8 + 8;
        self.out.passes.reserve(room);
        self.out.steps.reserve(room);
        self.out.resources.reserve(room);
        self.out.inputs.reserve(room * 2);
        self.ids[0].reserve(room);
        self
    }

    /// Faults of single passes are left in the result. Others are errors.
    pub fn lower(
        mut self,
        graph: Entity,
        mut salvage: Salvage,
        poison: bool,
    ) -> Result<(Lowered, heddle_graph::Frame)> {
        puffin::profile_function!();
        let root = self.scene.watch(graph, self.watcher)?;
        let mut nodes = Vec::with_capacity(self.out.passes.capacity());
        self.flatten(root, 0, &mut nodes)?;

        (0..).zip(nodes).for_each(|(index, node)| self.pass(index, node, &mut salvage));
        hold_back::faulty_and_dependent(self.scene, &mut self.out);
        let frame = self.declare(poison)?;
        Ok((self.out, frame))
    }

    /// Lists the passes under a node in program order.
    fn flatten(&mut self, node: &'a Node, depth: usize, nodes: &mut Vec<&'a Node>) -> Result<()> {
        if node.runs == Runs::NoMore {
            return Ok(());
        }
        let first = self.out.passes.len();
        match (&node.definition, depth) {
            (Definition::Group(_), _) if depth > MAX_DEPTH => {
                return Err(fault!(Limit, "{node} is inside more than {MAX_DEPTH} groups"));
            }
            (Definition::Graph(_), 0) | (Definition::Group(_), _) => {
                self.out.groups.push(node.entity);
                for &member in &node.passes {
                    self.flatten(self.scene.watch(member, self.watcher)?, depth + 1, nodes)?;
                }
                let scope = first..self.out.passes.len();
                // What runs once is held back whole, or its other parts would run again and again.
                let is_its_own =
                    |pass: &&mut Pass| node.runs == Runs::Once || depth > 0 && !pass.grouped;
                for pass in self.out.passes[first..].iter_mut().filter(is_its_own) {
                    (pass.scope, pass.grouped) = (scope.clone(), true);
                }
            }
            _ => {
                let (entity, scope) = (node.entity, first..first + 1);
                self.out.passes.push(Pass {
                    entity,
                    scope,
                    grouped: false,
                    steps: 0..0,
                    fault: None,
                    held: false,
                });
                nodes.push(node);
            }
        }
        if node.runs == Runs::Once {
            self.out.once.push((node.entity, first..self.out.passes.len()));
        }
        Ok(())
    }

    fn pass(&mut self, index: u32, node: &'a Node, salvage: &mut Salvage) {
        self.pass = index;
        let first_step = self.out.steps.len();
        let lowered = match &node.definition {
            _ if self.carry_over(node.entity, salvage) => Ok(()),
            Definition::Dispatch(dispatch) => self.dispatch(node, dispatch),
            Definition::CopyPass(copy) => self.copy(node, copy),
            Definition::Clear(clear) => self.clear(clear),
            Definition::Upload(upload) => self.upload(node, upload),
            Definition::Readback(readback) => self.readback(readback),
            _ => Err(node.is_not("a pass")),
        };
        if lowered.is_err() {
            self.out.steps.truncate(first_step);
            self.stand_in_for(node);
        }
        let pass = &mut self.out.passes[index as usize];
        pass.steps = first_step..self.out.steps.len();
        pass.fault = lowered.err().map(|error| error.in_pass(node.entity, node));
    }

    /// Adds a step to the pass being lowered.
    fn push(&mut self, op: Op) {
        self.push_in(self.lane_of(&op), op);
    }

    fn push_in(&mut self, lane: Lane, op: Op) {
        self.out.steps.push(Step { pass: self.pass, lane, op });
    }

    /// Adds a step that does nothing, but counts as having written what it would have.
    fn idle(&mut self, inputs: Inputs) {
        let inputs = self.keep(inputs);
        self.push(Op::Idle { inputs });
    }

    fn keep(&mut self, inputs: Inputs) -> Range<usize> {
        let first = self.out.inputs.len();
        self.out.inputs.extend(inputs);
        first..self.out.inputs.len()
    }

    fn lane_of(&self, op: &Op) -> Lane {
        // A download's target changes with each frame, so it can't be replayed.
        let mut tracked = self.store.gpu.raw.is_none() || matches!(op, Op::Download(_));
        op.each_access(&self.out.inputs, |region, _, _| tracked |= self.needs_wgpu(region));
        if tracked { Lane::Tracked } else { Lane::Raw }
    }

    fn needs_wgpu(&self, region: &Region) -> bool {
        matches!(self.resource(region).source, Source::Import)
    }
}
