//! Checks the buffers that a shader reaches through their addresses.

use super::Checker;
use crate::Result;
use crate::components::{NamedBinding, View};
use crate::error::fault;
use crate::ir::{Call, Input, Source};
use crate::scene::Subrange;
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
    /// Adds to a call the buffers that are bound to its pointers, and those others that its pass declares.
    pub(super) fn reach(
        &mut self,
        call: &mut Call,
        bindings: &[NamedBinding],
        declared: &[(View, Effect)],
    ) -> Result<()> {
        let pointers = call.pipeline.interface().pointers.clone();
        if pointers.is_empty() && declared.is_empty() {
            return Ok(());
        }
        let mut reached = Vec::new();
        for pointer in pointers {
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
        call.addresses = reached.iter().map(|it| it.1).collect();
        call.inputs = std::mem::take(&mut call.inputs)
            .into_iter()
            .chain(reached.into_iter().map(|it| it.0))
            .collect();
        Ok(())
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
