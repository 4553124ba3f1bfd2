//! Lowering: from a graph's entities to checked steps, and the accesses that the planner needs.
//!
//! Every rule that wgpu or Vulkan has for a command is checked here, since nothing checks a raw
//! command later.

mod adapt;
mod assumed;
mod binding;
mod blit;
mod by_name;
mod callback;
mod coverage;
mod declare;
mod dispatch;
mod draw;
mod empty;
mod flatten;
mod gather;
mod geometry;
mod guard;
mod hold_back;
mod render_pass;
mod resources;
mod reuse;
mod shaders;
mod swap;
mod transfer;
mod zeroing;

use crate::ir::{Input, Lowered, Op, Region, Source, Step};
pub(crate) use dispatch::direct_groups;
pub(crate) use guard::over_limit;
pub(crate) use reuse::Salvage;
pub(crate) use shaders::{Versions, shaders_of};

use crate::Result;
use crate::components::Definition;
use crate::error::fault;
use crate::gpu::Object;

use crate::pipelines::Entry;
use crate::scene::{Node, ResourceDesc, Scene, Watcher};
use crate::shader::EntryKey;
use crate::store::Store;
use bevy_ecs::entity::{Entity, EntityHashMap};
use heddle_graph::{Lane, ResourceId, Usage};
use std::{ops::Range, sync::Arc};

type Inputs = smallvec::SmallVec<[Input; 6]>;

pub(crate) struct Lowerer<'a> {
    scene: &'a Scene,
    caps: &'a crate::capabilities::Capabilities,
    compiler: &'a mut crate::pipelines::Compiler,
    store: &'a mut Store,
    watcher: Watcher,
    imports: &'a [(Entity, Object)],
    pinned: &'a Versions,
    /// Passes of one kind mostly come one after another.
    last_entry: Option<(Entity, EntryKey, Arc<Entry>)>,
    out: Lowered,
    /// For each entity: itself, and the previous frame's copy of it.
    ids: [EntityHashMap<ResourceId>; 2],
    /// The index of the pass being lowered.
    pass: u32,
    guards: usize,
    /// The bindings that the text of each shader that hasn't been compiled shows to be read-only.
    read_only: EntityHashMap<Arc<[String]>>,
    /// That of the last render pass, unless it is at fault.
    canvas: Option<render_pass::Canvas>,
}

impl<'a> Lowerer<'a> {
    pub fn new(
        scene: &'a Scene,
        caps: &'a crate::capabilities::Capabilities,
        compiler: &'a mut crate::pipelines::Compiler,
        store: &'a mut Store,
        watcher: Watcher,
        imports: &'a [(Entity, Object)],
        pinned: &'a Versions,
    ) -> Self {
        let (out, ids) = Default::default();
        Lowerer {
            scene,
            caps,
            compiler,
            store,
            watcher,
            imports,
            pinned,
            last_entry: None,
            out,
            ids,
            pass: 0,
            guards: 0,
            read_only: EntityHashMap::default(),
            canvas: None,
        }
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
        self.flatten(root, 0, None, &mut nodes)?;
        self.find_lent(&nodes);
        self.out.has_old_shaders = !self.pinned.is_empty();
        if !self.out.lent.is_empty() || self.out.has_old_shaders {
            salvage = Salvage::default();
        }

        (0..).zip(nodes).for_each(|(index, node)| self.pass(index, node, &mut salvage));
        hold_back::decide(self.scene, &mut self.out);
        let frame = self.declare(poison)?;
        Ok((self.out, frame))
    }

    fn pass(&mut self, index: u32, node: &'a Node, salvage: &mut Salvage) {
        self.pass = index;
        let first_step = self.out.steps.len();
        let fault = self.keep_waiting(node.entity, salvage).or_else(|| {
            let error = self.steps_of(node, salvage).err()?;
            self.out.steps.truncate(first_step);
            self.stand_in_for(node);
            Some(self.excuse(&node.definition, error).in_pass(node.entity, node))
        });
        let pass = &mut self.out.passes[index as usize];
        (pass.steps, pass.fault) = (first_step..self.out.steps.len(), fault);
        if let Definition::Dispatch(dispatch) = &node.definition {
            pass.shader = Some(dispatch.shader);
        }
    }

    fn steps_of(&mut self, node: &'a Node, salvage: &mut Salvage) -> Result<()> {
        let is_leaf = !matches!(
            node.definition,
            Definition::RenderPass(_)
                | Definition::Graph(_)
                | Definition::Bare
                | Definition::Loading(_)
                | Definition::Invalid(_)
                | Definition::Ambiguous(_)
        );
        match &node.definition {
            definition if is_leaf && !node.passes.is_empty() => {
                let error = fault!(
                    WrongEntity,
                    "it is {}, so the passes under it would never run",
                    definition.noun()
                );
                Err(error.help("put it and them in a `Group`"))
            }
            _ if self.out.passes[self.pass as usize].within.is_some() => self.member(node),
            _ if self.carry_over(node.entity, salvage) => Ok(()),
            Definition::Dispatch(dispatch) => self.dispatch(node, dispatch),
            Definition::RenderPass(pass) => {
                self.canvas = None;
                self.render_pass(pass).map(|canvas| self.canvas = Some(canvas))
            }
            Definition::Draw(_) => {
                Err(fault!(WrongEntity, "a draw must be one of the passes of a render pass"))
            }
            Definition::Callback(callback) => self.callback(node, callback),
            Definition::Invalid(invalid) => Err(invalid.0.clone()),
            Definition::Swap(swap) => self.swap(swap),
            Definition::CopyPass(copy) => self.copy(node, copy),
            Definition::Clear(clear) => self.clear(clear),
            Definition::Upload(upload) => self.upload(node, upload),
            Definition::Readback(readback) => self.readback(readback.0),
            Definition::Check(check) => self.check(check),
            _ => Err(node.is_not("a pass")),
        }
    }

    /// Lowers what is in a render pass.
    fn member(&mut self, node: &Node) -> Result<()> {
        let Definition::Draw(draw) = &node.definition else {
            return Err(node.is_not("a draw").help("only draws can be in a render pass"));
        };
        let within = self.out.passes[self.pass as usize].within;
        if let Some(render_pass) =
            within.filter(|_| draw.0.depth_test != wgpu::CompareFunction::Always)
        {
            self.out.passes[render_pass as usize].tests_depth = true;
        }
        let is_sound = |render_pass: u32| self.out.passes[render_pass as usize].fault.is_none();
        let is_sound = within.is_some_and(is_sound);
        let Some(canvas) = self.canvas.take_if(|_| is_sound) else {
            self.stand_in_for(node);
            return Ok(());
        };
        let lowered = self.draw(node, &draw.0, &canvas);
        self.canvas = Some(canvas);
        lowered
    }

    /// Adds a step to the pass being lowered.
    fn push(&mut self, op: Op) {
        self.push_in(self.lane_of(&op), op);
    }

    fn push_in(&mut self, lane: Lane, op: Op) {
        self.out.steps.push(Step { pass: self.pass, lane, op });
    }

    /// Adds an idle step to a pass that has work to do, and can't do it since something is empty.
    fn skip(&mut self, inputs: Inputs) {
        self.out.passes[self.pass as usize].is_skipped = true;
        self.idle(inputs);
    }

    /// Adds a step that does nothing, with the accesses that the pass would have had.
    fn idle(&mut self, mut inputs: Inputs) {
        inputs.iter_mut().for_each(Input::may_not_happen);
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
        let mut tracked = self.caps.lane == Lane::Tracked
            || matches!(op, Op::Download(_) | Op::Render(_) | Op::Draw(_) | Op::Callback { .. });
        op.each_access(&self.out.inputs, |region, usage, _| {
            tracked |= self.needs_wgpu(region, usage)
        });
        if tracked { Lane::Tracked } else { Lane::Raw }
    }

    fn needs_wgpu(&self, region: &Region, usage: Usage) -> bool {
        let resource = self.resource(region);
        match (&resource.source, &resource.desc) {
            (Source::Import, _) => true,
            (_, ResourceDesc::Buffer { .. }) => false,
            (Source::Fixed(crate::gpu::Object::Texture(it)), _) if it.lane() == Lane::Tracked => {
                true
            }
            (Source::Transient(_), _) if self.out.lent.contains(&resource.entity) => true,
            (_, ResourceDesc::Texture { shape, .. }) => {
                !shape.is_copyable() && usage != Usage::ShaderRead
            }
        }
    }
}
