//! Works out what a pass that waits or is at fault would have read and written.

use super::{Checker, Inputs, shaders_of};
use crate::components::{Definition, DepthTarget, NamedBinding, Size, View};
use crate::ir::Input;
use crate::ir::Writes;
use crate::scene::Node;
use crate::shader::Interface;
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
    /// Gives the pass being checked one idle step, with the accesses that it might have had.
    pub(super) fn assume_accesses(&mut self, node: &Node) {
        let (accesses, writes) = self.assumed_accesses(node);
        let mut inputs = Inputs::new();
        for (view, effect) in accesses {
            // Where the view's own range is the fault, all of its resource stands for it.
            let region = self.region(view).or_else(|_| {
                self.region(View::of(self.scene.locate(view, self.watcher)?.node.entity))
            });
            let Ok(region) = region
                .or_else(|error| self.whole_table(view.entity).ok_or(error))
                .or_else(|_| self.structure(view).map(|it| it.0))
            else {
                continue;
            };
            let is_storage = writes == Writes::Guessed;
            let can_write = match is_storage {
                true => {
                    self.resource(&region).can_be_named()
                        && self.permit(&region, Usage::ShaderWrite, effect, true).is_ok()
                }
                false => self.check_effect(&region, effect).is_ok(),
            };
            let effect = if can_write { effect } else { Effect::Read };
            let usage = if effect.writes() { Usage::ShaderWrite } else { Usage::ShaderRead };
            inputs.push(Input::Region(region, usage, effect));
        }
        self.idle(inputs);
        self.out.writes = writes;
    }

    fn assumed_accesses(&mut self, node: &Node) -> (Vec<(View, Effect)>, Writes) {
        let accesses = match &node.definition {
            _ if let (true, Some(it)) = (self.setting.is_group, &node.condition) => {
                [(it.value, Effect::Read)]
                    .into_iter()
                    .chain(it.tally.map(|it| (it, Effect::Write)))
                    .collect()
            }
            Definition::Dispatch(dispatch) => {
                let adapted =
                    self.adapted(dispatch).unwrap_or(std::borrow::Cow::Borrowed(dispatch));
                let entry = self.entry(adapted.shader, &adapted.entry_key(false)).ok();
                let (mut accesses, writes) = self.of_bindings(
                    node,
                    &adapted.bindings,
                    entry.as_ref().map(|it| &*it.interface),
                );
                accesses.extend(adapted.reached());
                return (accesses, writes);
            }
            Definition::Draw(draw) => {
                let link = self.link(&draw.0).ok();
                let interface = link.as_ref().map(|it| &*it.link.interface);
                let (mut accesses, writes) = self.of_bindings(node, &draw.0.bindings, interface);
                let vertices = draw.0.vertices.iter().map(|buffer| buffer.view);
                let geometry = vertices
                    .chain(draw.0.indices.map(|it| it.0))
                    .chain(draw.0.indirect)
                    .chain(draw.0.count)
                    .chain(draw.0.meshes.as_ref().and_then(|it| {
                        if let Size::IndirectGroups(counts) = it.size { Some(counts) } else { None }
                    }));
                accesses.extend(&draw.0.reached);
                accesses.extend(geometry.map(|view| (view, Effect::Read)));
                accesses.extend(draw.0.occlusion.map(|view| (view, Effect::Write)));
                return (accesses, writes);
            }
            Definition::RenderPass(pass) => {
                let colors = pass.colors.iter().map(|(view, _)| *view);
                let others = pass.resolves.iter().map(|[_, to]| *to);
                let effect = |depth: &DepthTarget| {
                    if depth.is_read_only { Effect::Read } else { Effect::Write }
                };
                let depth = pass.depth.iter().map(|depth| (depth.view, effect(depth)));
                colors.chain(others).map(|view| (view, Effect::Write)).chain(depth).collect()
            }
            Definition::Callback(it) => it.uses.iter().map(|it| (it.1, it.2)).collect(),
            Definition::Build(build) => {
                let meshes =
                    self.views_of_meshes(build).into_iter().map(|view| (view, Effect::Read));
                meshes.chain([(View::of(build.structure), Effect::Update)]).collect()
            }
            Definition::Swap(swap) => swap.0.map(|it| (View::of(it), Effect::Update)).into(),
            Definition::CopyPass(it) => {
                vec![(it.source.view, Effect::Read), (it.target.view, Effect::Write)]
            }
            Definition::Clear(clear) => vec![(clear.0, Effect::Write)],
            Definition::Upload(upload) => vec![(upload.target, Effect::Write)],
            Definition::Readback(readback) => vec![(readback.0, Effect::Read)],
            Definition::Check(check) => vec![(check.source, Effect::Read)],
            _ => return (Vec::new(), Writes::Unknown),
        };
        (accesses, Writes::Known)
    }

    fn of_bindings(
        &mut self,
        node: &Node,
        bindings: &[NamedBinding],
        interface: Option<&Interface>,
    ) -> (Vec<(View, Effect)>, Writes) {
        if let Some(interface) = interface {
            // A name that the shader doesn't have may be a slip for any of its own.
            let effect = |name: &str| match interface.slot(name) {
                None if let Some(pointer) =
                    interface.pointers.iter().find(|it| it.name == name) =>
                {
                    Some(pointer.effect)
                }
                None if interface.declared.contains(name) => None,
                slot => Some(slot.map_or(Effect::Update, |slot| slot.effect)),
            };
            let accesses = bindings.iter().filter_map(|it| Some((it.view, effect(&it.name)?)));
            return (accesses.collect(), Writes::Known);
        }
        let shaders = shaders_of(&node.definition).filter_map(|it| self.scene.get(it));
        let read_only: Vec<_> = shaders.map(|shader| self.shaders.read_only(shader)).collect();
        let effect = |name: &str| {
            let variable = name.split('[').next().unwrap_or(name);
            let is_read_only = read_only.iter().any(|names| names.iter().any(|it| it == variable));
            if is_read_only { Effect::Read } else { Effect::Update }
        };
        (bindings.iter().map(|it| (it.view, effect(&it.name))).collect(), Writes::Guessed)
    }
}
