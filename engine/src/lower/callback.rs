//! Lowers a host's callback.
//!
//! A callback gets whole wgpu objects, and nothing stops it from keeping them. So a transient that
//! one declares is *lent*: it has an object to itself, which shares memory with no other.

use super::{Inputs, Lowerer};
use crate::components::Definition;
use crate::gpu::{HostPass, Object};
use crate::ir::{Input, Op, Region, Source};
use crate::scene::{Node, Subrange};
use crate::util::Shared;
use crate::{Callback, Result};
use heddle_graph::{Effect, Usage};

impl Lowerer<'_> {
    pub(super) fn callback(&mut self, node: &Node, callback: &Callback) -> Result<()> {
        let mut inputs = Inputs::new();
        for &(ref name, view, effect) in &callback.uses {
            let region = self
                .region(view)
                .and_then(|region| self.check_effect(&region, effect).map(|()| region));
            let usage = if effect == Effect::Read { Usage::ShaderRead } else { Usage::ShaderWrite };
            inputs.push(Input::Region(
                region.map_err(|error| error.at_binding(name))?,
                usage,
                effect,
            ));
        }
        // It gets an empty slice for an empty list that it only reads.
        let is_list = |it: &Input| {
            matches!(
                it,
                Input::Region(Region { subrange: Subrange::Bytes(_), .. }, _, Effect::Read)
            )
        };
        if inputs.iter().any(|it| it.is_empty() && !is_list(it)) {
            self.skip(inputs);
            return Ok(());
        }
        if inputs.iter().any(Input::is_empty) {
            // With nothing to work on, it may well return early.
            for input in &mut inputs {
                if let Input::Region(_, _, effect @ Effect::Overwrite) = input {
                    *effect = Effect::Update;
                }
            }
        }
        for input in inputs.iter_mut().filter(|it| it.is_empty()) {
            let any_buffer = Source::Fixed(Object::Buffer(self.store.pattern(0)?.source));
            let nothing = self.private_buffer(node.entity, 0, any_buffer);
            *input = Input::Region(nothing, Usage::ShaderRead, Effect::Read);
        }
        let pass = Shared::new(HostPass {
            callback: callback.clone(),
            entity: node.entity,
            label: node.to_string(),
        });
        let inputs = self.keep(inputs);
        self.push(Op::Callback { pass, inputs });
        Ok(())
    }

    /// Must come before any pass is lowered, since it decides which of them go through wgpu.
    pub(super) fn find_lent(&mut self, nodes: &[&Node]) {
        for node in nodes {
            let (uses, indices) = match &node.definition {
                Definition::Callback(callback) => (&callback.uses[..], None),
                Definition::Draw(draw) => (&[][..], self.indices_that_must_start_a_buffer(&draw.0)),
                _ => continue,
            };
            let views = uses.iter().map(|&(_, view, _)| view).chain(indices);
            let located = views.flat_map(|view| self.scene.locate(view, self.watcher));
            self.out.lent.extend(located.map(|it| it.node.entity));
        }
        // After a swap, the callback gets the other one's object.
        let mut known = 0;
        while self.out.lent.len() > known {
            known = self.out.lent.len();
            for node in nodes {
                if let Definition::Swap(swap) = &node.definition
                    && swap.0.iter().any(|entity| self.out.lent.contains(entity))
                {
                    self.out.lent.extend(swap.0);
                }
            }
        }
    }
}
