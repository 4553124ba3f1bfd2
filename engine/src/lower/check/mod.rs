//! Checking: from one pass's entity to its steps, or its fault.
//!
//! Every rule that wgpu or Vulkan has for a command is checked here, since nothing checks a raw
//! command later. A check touches no device. It describes the pipelines and objects that its steps
//! need, and notes each entity that it reads.

mod adapt;
mod address;
mod assumed;
mod binding;
mod blit;
mod by_name;
mod callback;
mod condition;
mod copy;
mod copy_kernel;
mod dispatch;
mod draw;
mod empty;
mod gating;
mod geometry;
mod guard;
mod kernel;
mod mesh;
mod permutation;
mod raster;
mod render_pass;
mod resources;
mod shaders;
mod stand_in;
mod structure;
mod swap;
mod table;
#[cfg(test)]
mod tests;
mod transfer;

pub(super) use geometry::indices_that_must_start_a_buffer;
pub(crate) use guard::over_limit;
pub(super) use shaders::{Shaders, shaders_of};

use crate::capabilities::Capabilities;
use crate::components::Definition;
use crate::error::fault;
use crate::gpu::Attachment;
use crate::ir::{
    Canvas, Checked, Imports, Input, Op, Region, Resource, ResourceTable, Source, Step,
};
use crate::scene::{Node, ResourceDesc, Scene, Watcher};
use crate::shader::ParamLayout;
use crate::{Error, Params, Result};
use bevy_ecs::entity::{Entity, EntityHashSet};
use heddle_graph::{Lane, ResourceId};
pub(super) use resources::usages_for;
use std::sync::Arc;

type Inputs = smallvec::SmallVec<[Input; 6]>;

/// What a pass is checked against.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub scene: &'a Scene,
    pub caps: &'a Capabilities,
    /// Notes what the check reads.
    pub watcher: Watcher<'a>,
    pub imports: &'a Imports,
    /// The transients that need objects to themselves.
    pub dedicated: &'a EntityHashSet,
    pub params: Option<&'a Params>,
    /// If it is in a render pass that has params, that pass and those.
    pub inherited: Option<(Entity, &'a Params)>,
    /// Whether it, or a group around it, runs once.
    pub is_once: bool,
    /// If it is in a render pass, that one's canvas, unless that one is at fault.
    pub within: Option<Option<&'a Canvas>>,
    pub conditional: Option<Conditional>,
    /// Whether it is a group or a graph, which is checked only if it has a condition.
    pub is_group: bool,
}

/// How a pass is in the innermost conditional group around it.
#[derive(Clone, Copy)]
pub(super) struct Conditional {
    pub group: Entity,
    /// Whether it comes only straight after each of a loop's tests, and no other condition is around that loop.
    pub starts_rounds: bool,
    /// Whether it runs once, or a group between the two does.
    pub is_once: bool,
}

/// The state of checking one pass.
struct Checker<'a> {
    scene: &'a Scene,
    caps: &'a Capabilities,
    watcher: Watcher<'a>,
    setting: Setting<'a>,
    shaders: &'a mut dyn Shaders,
    resources: &'a mut ResourceTable,
    /// That of the uniform that takes the params, once that is known.
    params_layout: Option<Arc<ParamLayout>>,
    /// The steps that are being added do nothing while the first word of this is zero.
    gate: Option<Region>,
    /// Those of its resources that came after the first few.
    later_resources: rustc_hash::FxHashSet<ResourceId>,
    out: Checked,
}

/// Checks a pass. With a `known` fault, such as a pipeline's, it only works out what the pass would
/// have touched. The result counts as a user of its resources.
pub(super) fn check(
    node: &Node,
    setting: Setting,
    known: Option<Error>,
    shaders: &mut dyn Shaders,
    resources: &mut ResourceTable,
) -> Checked {
    let mut checker = Checker::new(node, setting, shaders, resources);
    if let Some(error) =
        known.or_else(|| checker.gated_steps_of(node).err().map(|it| checker.first_fault(it)))
    {
        checker.out.steps.clear();
        checker.assume_accesses(node);
        let error = checker.defer_if_reloading(&node.definition, error);
        checker.out.fault = Some(error.in_pass(node.entity, node));
    }
    checker.out
}

/// The kernels that zero all of a transient, if there are any that beat a fill. They don't count as its users.
pub(super) fn zeroing(
    id: ResourceId,
    user: &Node,
    setting: Setting,
    shaders: &mut dyn Shaders,
    resources: &mut ResourceTable,
) -> Option<Checked> {
    let whole = Region { resource: id, subrange: resources[id].desc.whole() };
    let mut checker = Checker::new(user, setting, shaders, resources);
    let (whole, pitch) = (whole.into(), crate::gpu::Pitch::Tight);
    let is_done = checker.is_quicker_by_kernel(None, &whole)
        && checker.try_kernel(user, None, &whole, pitch).ok()?;
    is_done.then_some(checker.out)
}

/// The lane that can record a step.
pub(super) fn lane_of(op: &Op, caps: &Capabilities, resources: &ResourceTable) -> Lane {
    let mut tracked = matches!(op, Op::Callback(..));
    if let Op::Copy { .. } | Op::Fill { .. } | Op::Download(_) = op {
        op.each_access(|region, _, _| tracked |= needs_wgpu(&resources[region.resource]));
    }
    if tracked { Lane::Tracked } else { caps.lane }
}

/// Whether only wgpu can transfer to and from it. Only wgpu knows which parts of its own objects are
/// initialized, and raw transfers are for textures that rest in the general layout.
fn needs_wgpu(resource: &Resource) -> bool {
    match (resource.source, resource.desc) {
        (Source::Import, _) => true,
        (_, ResourceDesc::Buffer { .. }) => false,
        (source, ResourceDesc::Texture { shape, .. }) => {
            source == Source::Exported || resource.is_dedicated || !shape.is_copyable()
        }
    }
}

impl<'a> Checker<'a> {
    fn new(
        node: &Node,
        setting: Setting<'a>,
        shaders: &'a mut dyn Shaders,
        resources: &'a mut ResourceTable,
    ) -> Self {
        let tests_depth = matches!(&node.definition, Definition::Draw(draw) if draw.0.depth_test != wgpu::CompareFunction::Always);
        let out = Checked { tests_depth, ..Checked::new(node.entity) };
        let Setting { scene, caps, watcher, .. } = setting;
        Checker {
            scene,
            caps,
            watcher,
            setting,
            shaders,
            resources,
            params_layout: None,
            gate: None,
            later_resources: Default::default(),
            out,
        }
    }

    fn steps_of(&mut self, node: &Node) -> Result<()> {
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
            _ if let (true, Some(condition)) = (self.setting.is_group, &node.condition) => {
                self.conditional_group(node, condition)
            }
            definition
                if node.condition.is_some()
                    && (is_leaf || matches!(definition, Definition::RenderPass(_))) =>
            {
                let error = fault!(
                    WrongEntity,
                    "it is {}, and only a group can have `If` or `While`",
                    definition.noun()
                );
                Err(error.help("put it in a `Group` that has the condition"))
            }
            definition if is_leaf && !node.passes.is_empty() => {
                let error = fault!(
                    WrongEntity,
                    "it is {}, so the passes under it would never run",
                    definition.noun()
                );
                Err(error.help("put it and them in a `Group`"))
            }
            definition if let Some(canvas) = self.setting.within => match (definition, canvas) {
                (Definition::Draw(draw), Some(canvas)) => self.draw(node, &draw.0, canvas),
                (Definition::Draw(_), None) => {
                    self.assume_accesses(node);
                    Ok(())
                }
                _ => Err(node.is_not("a draw").help("only draws can be in a render pass")),
            },
            Definition::Dispatch(dispatch) => self.dispatch(node, dispatch),
            Definition::RenderPass(pass) => {
                let mut canvas = self.render_pass(node, pass)?;
                self.out.targets = (!canvas.is_empty()).then(|| Box::new(canvas.targets.clone()));
                canvas.targets.attachments_mut().for_each(Attachment::load);
                self.out.canvas = Some(Box::new(canvas));
                Ok(())
            }
            Definition::Draw(_) => {
                Err(fault!(WrongEntity, "a draw must be one of the passes of a render pass"))
            }
            Definition::Callback(_) if self.gate.is_some() => {
                let error = fault!(
                    Unsupported,
                    "a callback can't be in a conditional group, since it runs before the GPU decides"
                );
                Err(error.help("let it write a transient outside the group, and copy that inside"))
            }
            Definition::Callback(callback) => self.callback(node, callback),
            Definition::Invalid(invalid) => Err(invalid.0.clone()),
            Definition::Build(build) => self.build(node, build),
            Definition::Swap(swap) => self.swap(swap),
            Definition::CopyPass(copy) => self.copy(node, copy),
            Definition::Clear(clear) => self.clear(node, clear),
            Definition::Upload(upload) => self.upload(node, upload),
            Definition::Readback(readback) => self.readback(readback.0),
            Definition::Check(check) => self.check(check),
            _ => Err(node.is_not("a pass")),
        }
    }

    fn push(&mut self, op: Op) {
        let lane = lane_of(&op, self.caps, self.resources);
        self.out.steps.push(Arc::new(Step { pass: self.out.entity, lane, op }));
    }

    /// Adds an idle step to a pass that has work to do, and can't do it since something is empty.
    fn skip(&mut self, inputs: Inputs) {
        self.out.is_skipped = true;
        self.idle(inputs);
    }

    /// Adds a step that does nothing, with the accesses that the pass would have had.
    fn idle(&mut self, mut inputs: Inputs) {
        inputs.iter_mut().for_each(Input::may_not_happen);
        self.push(Op::Idle(inputs.into_boxed_slice()));
    }
}
