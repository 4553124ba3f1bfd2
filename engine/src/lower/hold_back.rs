//! Decides which passes a fault stops: its group, and whatever needs that group's transients.
//!
//! A transient belongs to the group that first writes it. One that is declared zeroed, or written
//! earlier from outside, is shared, so a broken group only leaves its own contribution out.

use super::{Input, Inputs, Lowered, Lowerer, Op, Pass, Region, Source, Step};
use crate::components::{NamedBinding, Start, View};
use crate::scene::{Node, Scene};
use crate::shader::Interface;
use crate::{Error, error::fault, sync::Definition};
use heddle_graph::{Effect, ResourceId, Usage};

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Unwritten,
    Written,
    /// A pass that is held back should have written it.
    Missing,
}

impl Lowerer<'_> {
    /// Records what a faulty pass may have been going to write.
    pub(super) fn stand_in_for(&mut self, node: &Node) {
        let targets: Vec<View> = match &node.definition {
            Definition::Dispatch(dispatch) => {
                let entry = self.entry(dispatch.shader, &dispatch.entry_key(false)).ok();
                maybe_written(&dispatch.bindings, entry.as_ref().map(|entry| &*entry.interface))
            }
            Definition::Draw(draw) => {
                let link = self.link(&draw.0).ok();
                maybe_written(&draw.0.bindings, link.as_ref().map(|it| &*it.link.interface))
            }
            Definition::RenderPass(pass) => {
                let depth = pass.depth.iter().map(|depth| depth.0);
                let colors = pass.colors.iter().map(|(view, _)| *view);
                colors.chain(pass.resolves.iter().map(|[_, to]| *to)).chain(depth).collect()
            }
            Definition::Callback(callback) => callback
                .uses
                .iter()
                .filter(|(.., effect)| *effect != Effect::Read)
                .map(|&(_, view, _)| view)
                .collect(),
            Definition::Swap(swap) => swap.0.map(View::of).into(),
            Definition::CopyPass(copy) => vec![copy.target],
            Definition::Clear(clear) => vec![clear.0],
            Definition::Upload(upload) => vec![upload.target],
            _ => Vec::new(),
        };
        let mut inputs = Inputs::new();
        for target in targets {
            // The view's own range may be the fault, so take its whole resource.
            let whole = self
                .scene
                .locate(target, self.watcher)
                .and_then(|it| self.region(View::of(it.node.entity)));
            inputs.extend(
                whole.map(|region| Input::Region(region, Usage::ShaderWrite, Effect::Write)),
            );
        }
        // A run-once pass must still find what it reads, when its shader is ready.
        let bindings = match &node.definition {
            Definition::Dispatch(dispatch) if self.out.passes[self.pass as usize].is_once => {
                &dispatch.bindings[..]
            }
            Definition::Draw(draw) if self.out.passes[self.pass as usize].is_once => {
                &draw.0.bindings
            }
            _ => &[],
        };
        for binding in bindings {
            inputs.extend(
                self.region(binding.view)
                    .map(|region| Input::Region(region, Usage::ShaderRead, Effect::Read)),
            );
        }
        let first = self.out.inputs.len();
        self.idle(inputs);
        self.out.passes[self.pass as usize].stand_in = first..self.out.inputs.len();
    }
}

fn maybe_written(bindings: &[NamedBinding], interface: Option<&Interface>) -> Vec<View> {
    let is_only_read = |name: &str| {
        interface.and_then(|it| it.slot(name)).is_some_and(|slot| slot.effect == Effect::Read)
    };
    bindings
        .iter()
        .filter(|binding| !is_only_read(&binding.name))
        .map(|binding| binding.view)
        .collect()
}

pub(super) fn faulty_and_dependent(scene: &Scene, lowered: &mut Lowered) {
    puffin::profile_function!();
    // Holding a group holds passes that a sweep has already gone by, so it starts over.
    while sweep(scene, lowered) || hold_idle_render_passes(lowered) {}
}

/// Returns whether it must be run again.
fn sweep(scene: &Scene, lowered: &mut Lowered) -> bool {
    let mut contents = vec![Contents::Unwritten; lowered.resources.len()];
    let mut debts = super::owed::Debts::new(lowered);
    let mut again = false;
    for index in 0..lowered.passes.len() {
        let pass = &lowered.passes[index];
        if !pass.held {
            let (is_starved, unwritten) = needs(scene, lowered, pass, &contents);
            let is_blocked = debts.block(lowered, pass);
            if pass.fault.is_some() || is_starved || unwritten.is_some() || is_blocked {
                let scope = pass.scope.clone();
                again |= scope.start < index;
                lowered.passes[scope].iter_mut().for_each(|pass| {
                    (pass.held, pass.is_blocked) = (true, pass.is_blocked || is_blocked)
                });
                let fault = &mut lowered.passes[index].fault;
                *fault = fault.take().or(unwritten);
            }
        }
        let pass = &lowered.passes[index];
        debts.note(lowered, pass);
        let mut write = |resource: ResourceId, start| {
            let contents = &mut contents[resource.index()];
            let is_its_own = *contents == Contents::Unwritten && start != Start::Zeroed;
            if !pass.held {
                *contents = Contents::Written;
            } else if is_its_own || !pass.grouped {
                *contents = Contents::Missing;
            }
        };
        each_transient(lowered, pass, |_, region, start, effect| {
            if effect != Effect::Read {
                write(region.resource, start);
            }
        });
        if let [Step { op: Op::Swap(pair), .. }] = lowered.steps[pass.steps.clone()] {
            match lowered.resources[pair[0].index()].source {
                Source::Transient(start) if pass.held => {
                    pair.into_iter().for_each(|resource| write(resource, start))
                }
                _ => contents.swap(pair[0].index(), pair[1].index()),
            }
        }
    }
    again
}

/// With all of its draws held back, a render pass would only wipe what lasting targets hold.
fn hold_idle_render_passes(lowered: &mut Lowered) -> bool {
    let mut again = false;
    for index in 0..lowered.passes.len() {
        let pass = &lowered.passes[index];
        let mut draws = lowered.passes[index + 1..]
            .iter()
            .take_while(|it| it.within == Some(index as u32))
            .peekable();
        let is_idle = !pass.held && draws.peek().is_some() && draws.all(|draw| draw.held);
        let mut has_lasting_target = false;
        each_access(lowered, pass, is_idle, |region, _| {
            has_lasting_target |= !matches!(
                lowered.resources[region.resource.index()].source,
                Source::Transient(_) | Source::Import
            );
        });
        if has_lasting_target {
            let scope = pass.scope.clone();
            lowered.passes[scope].iter_mut().for_each(|pass| pass.held = true);
            again = true;
        }
    }
    again
}

fn each_access(
    lowered: &Lowered,
    pass: &Pass,
    only_if: bool,
    mut visit: impl FnMut(&Region, Effect),
) {
    for step in lowered.steps[pass.steps.clone()].iter().take_while(|_| only_if) {
        step.op.each_access(&lowered.inputs, |region, _, effect| visit(region, effect));
    }
}

/// Whether the pass needs a missing transient, and the fault if it reads one that nothing writes.
fn needs(
    scene: &Scene,
    lowered: &Lowered,
    pass: &Pass,
    contents: &[Contents],
) -> (bool, Option<Error>) {
    let (mut is_starved, mut unwritten) = (false, None);
    each_transient(lowered, pass, |op, region, start, effect| {
        match contents[region.resource.index()] {
            Contents::Missing => {
                let whole = lowered.resources[region.resource.index()].form.whole();
                is_starved |= effect != Effect::Overwrite || region.extent != whole;
            }
            Contents::Unwritten if effect == Effect::Read && start == Start::MustBeWritten => {
                unwritten.get_or_insert_with(|| {
                    read_too_early(scene, lowered, pass, op, region.resource)
                });
            }
            _ => {}
        }
    });
    (is_starved, unwritten)
}

fn each_transient(
    lowered: &Lowered,
    pass: &Pass,
    mut visit: impl FnMut(&Op, &Region, Start, Effect),
) {
    for step in &lowered.steps[pass.steps.clone()] {
        step.op.each_access(&lowered.inputs, |region, _, effect| {
            if let Source::Transient(start) = lowered.resources[region.resource.index()].source {
                visit(&step.op, region, start, effect);
            }
        });
    }
}

fn read_too_early(
    scene: &Scene,
    lowered: &Lowered,
    pass: &Pass,
    op: &Op,
    resource: ResourceId,
) -> Error {
    let name = scene.label(lowered.resources[resource.index()].entity);
    let error = fault!(
        Uninitialized,
        "it reads {name}, but no earlier pass writes it\n  {name} is transient, so it starts each frame undefined"
    );
    let error = error.help("write it first, declare it zeroed, or make it persistent");
    let error = error.in_pass(pass.entity, scene.label(pass.entity));
    match op.binding_of(&lowered.inputs, resource) {
        Some(binding) => error.at_binding(binding),
        None => error,
    }
}
