//! Checks a host's callback.

use super::{Checker, Inputs};
use crate::gpu::HostPass;
use crate::ir::{Input, Op, Region, Source};
use crate::scene::{Node, Subrange};
use crate::util::Shared;
use crate::{Callback, Result};
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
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
            let nothing = self.private_buffer(node.entity, 0, Source::Zeros);
            *input = Input::Region(nothing, Usage::ShaderRead, Effect::Read);
        }
        let pass = Shared::new(HostPass {
            callback: callback.clone(),
            entity: node.entity,
            label: node.to_string(),
        });
        self.push(Op::Callback(pass, inputs.into_boxed_slice()));
        Ok(())
    }
}
