//! Checks the buffers that a shader reaches through their addresses.

use super::{Checker, Inputs};
use crate::Result;
use crate::components::{NamedBinding, View};
use crate::error::fault;
use crate::ir::{Call, Input, Source};
use crate::scene::Subrange;
use crate::shader::Interface;
use heddle_graph::{Effect, Usage};

/// What a pass reaches by address. Each has the word of the immediates that gets its address, if any does.
pub(super) struct Reached(Vec<(Input, Option<usize>)>);

impl Reached {
    /// For a pass that doesn't run.
    pub fn after(self, mut inputs: Inputs) -> Inputs {
        inputs.extend(self.0.into_iter().map(|it| it.0));
        inputs
    }

    pub fn add_to(self, call: &mut Call) {
        if !self.0.is_empty() {
            call.addresses = self.0.iter().map(|it| it.1).collect();
            call.inputs = self.after(call.inputs.iter().cloned().collect()).into_boxed_slice();
        }
    }
}

impl Checker<'_> {
    /// The buffers that are bound to a shader's pointers, and those others that its pass declares.
    pub(super) fn reached(
        &mut self,
        interface: &Interface,
        bindings: &[NamedBinding],
        declared: &[(View, Effect)],
    ) -> Result<Reached> {
        let mut reached = Vec::new();
        for pointer in &interface.pointers {
            let binding = bindings.iter().find(|it| it.name == pointer.name);
            let view = binding.map(|it| it.view).ok_or_else(|| {
                fault!(Binding, "the shader has this pointer, and nothing is bound to it")
            });
            let input = view
                .and_then(|view| self.addressed(view, pointer.effect))
                .map_err(|error| error.at_binding(&pointer.name))?;
            reached.push((input, Some(pointer.offset as usize / 4)));
        }
        for &(view, effect) in declared {
            reached.push((self.addressed(view, effect)?, None));
        }
        // The pointer to an empty buffer stays null.
        reached.retain(|it| !it.0.is_empty());
        Ok(Reached(reached))
    }

    fn addressed(&mut self, view: View, effect: Effect) -> Result<Input> {
        self.caps.check_addresses()?;
        let region = self.region(view)?;
        self.check_effect(&region, effect)?;
        match (&region.subrange, self.resource(&region).source) {
            (Subrange::Texels { .. }, _) => {
                Err(fault!(Binding, "{} is a texture, so it has no address", self.label(&region)))
            }
            (_, Source::Import) => {
                Err(fault!(Import, "{} is an import, so it has no address", self.label(&region))
                    .help("copy it to a transient"))
            }
            _ => Ok(Input::Region(
                region,
                if effect.writes() { Usage::ShaderWrite } else { Usage::ShaderRead },
                effect,
            )),
        }
    }
}
