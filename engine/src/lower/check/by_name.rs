//! Fills a shader's slots from a pass's named bindings and its parameters.

use super::{Checker, Inputs};
use crate::Result;
use crate::components::NamedBinding;
use crate::error::{fault, suggest};
use crate::gpu::Pitch;
use crate::ir::{Input, Op, Region, Want};
use crate::scene::{Node, Subrange};
use crate::shader::{BufferSlot, Interface, ParamLayout, Slot, SlotKind, Values};
use heddle_graph::{Effect, Lane, Usage};

impl Checker<'_> {
    pub(super) fn bind_all(
        &mut self,
        bindings: &[NamedBinding],
        interface: &Interface,
        layer: Option<u32>,
    ) -> Result<Inputs> {
        let (mut inputs, mut takes_params, mut used) = (Inputs::new(), None::<&Slot>, 0);
        for slot in &interface.slots {
            let binding = bindings.iter().find(|binding| slot.is_called(&binding.name));
            used += usize::from(binding.is_some());
            if binding.is_none() {
                check_names(bindings, interface)?;
                takes_params =
                    takes_params.or_else(|| self.uniform_for_params(bindings, interface));
            }
            let input = match (binding, &slot.kind, takes_params) {
                (Some(binding), ..) => self.input(slot, binding, layer),
                (None, ..) if let Some(inherited) = self.inherited(slot) => {
                    Ok(Input::Wanted(inherited))
                }
                (None, SlotKind::Buffer(BufferSlot { params: Some(layout), .. }), Some(taken))
                    if std::ptr::eq(slot, taken) =>
                {
                    self.params_layout = Some(layout.clone());
                    let parent = self.setting.inherited.filter(|_| layout.inherits(self.values()));
                    Ok(Input::Wanted(Want::Params(layout.clone(), parent.map(|it| it.0))))
                }
                (None, _, Some(taken)) if slot.usage == Usage::Uniform => {
                    let error = fault!(
                        Binding,
                        "nothing is bound to it, and `{}` takes the params",
                        taken.name
                    );
                    Err(error.help("bind a buffer to all uniforms but one"))
                }
                (None, ..) => {
                    Err(fault!(Binding, "the shader uses it, and nothing is bound to it"))
                }
            };
            inputs.push(input.map_err(|error| error.at_binding(&slot.name))?);
        }
        if used < bindings.len() {
            check_names(bindings, interface)?;
        }
        if takes_params.is_none() {
            // A uniform that this entry point doesn't use is no mistake, and nor are its values.
            let is_unused = |name: &String| interface.slot(name).is_none();
            if let Some((name, _)) = self.setting.params.and_then(|params| params.shape.0.first())
                && interface.immediates.is_none()
                && !interface.declared.names.iter().any(is_unused)
            {
                return Err(fault!(
                    Params,
                    "`{name}` has nowhere to go: the shader has no unbound uniform"
                ));
            }
        }
        Ok(inputs)
    }

    fn values(&self) -> Values<'_> {
        Values::new(self.setting.params, self.setting.inherited.map(|it| it.1))
    }

    /// What an unbound uniform gets, if the render pass has values for it and the draw has none.
    fn inherited(&self, slot: &Slot) -> Option<Want> {
        let (render_pass, values) = (self.setting.inherited?.0, self.values());
        let SlotKind::Buffer(BufferSlot { params: Some(layout), .. }) = &slot.kind else {
            return None;
        };
        let is_inherited = slot.element.is_none()
            && layout.inherits(values)
            && layout.fields_among(values.own.shape) == 0;
        is_inherited.then(|| Want::Inherited(layout.clone(), render_pass))
    }

    /// The unbound uniform that takes the pass's parameters. If there are several, which is a fault,
    /// it is the one that they suit best, so that the fault is laid on the others.
    fn uniform_for_params<'i>(
        &self,
        bindings: &[NamedBinding],
        interface: &'i Interface,
    ) -> Option<&'i Slot> {
        let is_unbound = |slot: &Slot| !bindings.iter().any(|it| slot.is_called(&it.name));
        let candidates = interface.slots.iter().filter_map(|slot| match &slot.kind {
            SlotKind::Buffer(BufferSlot { params: Some(layout), .. })
                if interface.immediates.is_none()
                    && slot.element.is_none()
                    && is_unbound(slot)
                    && self.inherited(slot).is_none() =>
            {
                Some((slot, layout))
            }
            _ => None,
        });
        let suits = |layout: &ParamLayout| {
            self.setting.params.map_or(0, |it| layout.fields_among(it.shape))
        };
        candidates.min_by(|a, b| suits(b.1).cmp(&suits(a.1))).map(|(slot, _)| slot)
    }

    /// Params are tested as they are written, after the check. Theirs is still the earlier fault.
    pub(super) fn first_fault(&self, found: crate::Error) -> crate::Error {
        let of_params = self.params_layout.as_ref().and_then(|layout| {
            let bytes = &mut vec![0; layout.bytes.next_multiple_of(4).min(1 << 16) as usize];
            let limit = self.caps.limits.max_uniform_buffer_binding_size;
            let written =
                layout.check_size(limit).and_then(|()| layout.write(self.values(), bytes));
            Some(written.err()?.at_binding(&layout.variable))
        });
        of_params.unwrap_or(found)
    }

    /// The pass's parameters, if its shader takes them as immediates.
    pub(super) fn immediates(&mut self, interface: &Interface) -> Result<Box<[u32]>> {
        let Some(layout) = &interface.immediates else { return Ok(Box::default()) };
        let mut words = vec![0; interface.immediate_bytes() as usize / 4];
        self.out.reads_inherited |= layout.inherits(self.values());
        layout.write(self.values(), bytemuck::cast_slice_mut(&mut words))?;
        Ok(words.into())
    }

    /// wgpu refuses to read one range of a buffer while writing another, so read from a copy.
    pub(super) fn separate_reads(&mut self, node: &Node, inputs: &mut [Input]) -> Result<()> {
        for index in (0..inputs.len()).take_while(|_| self.caps.lane == Lane::Tracked) {
            let Input::Region(from @ Region { subrange: Subrange::Bytes(range), .. }, usage, _) =
                &inputs[index]
            else {
                continue;
            };
            let writes_it =
                |input: &Input| input.written().is_some_and(|it| it.resource == from.resource);
            if !usage.is_exclusive() && inputs.iter().any(writes_it) {
                self.permit(from, Usage::CopySource, Effect::Read, false)?;
                let to = self.scratch(node.entity, range.end - range.start);
                self.push(Op::copy(from.clone(), to.clone(), Pitch::Tight));
                inputs[index] = Input::Region(to, *usage, Effect::Read);
            }
        }
        Ok(())
    }
}

/// A misspelt name explains a missing binding, so it is the fault to report.
fn check_names(bindings: &[NamedBinding], interface: &Interface) -> Result<()> {
    let Some(unknown) = bindings.iter().find(|binding| !interface.declared.contains(&binding.name))
    else {
        return Ok(());
    };
    if unknown.name.starts_with('#') {
        return Err(fault!(
            Binding,
            "the shader has only {} bindings",
            interface.declared.arguments.len()
        )
        .at_binding(&unknown.name));
    }
    let error =
        fault!(Binding, "the shader has no variable of that name").at_binding(&unknown.name);
    Err(error.help(suggest(&unknown.name, interface.declared.names.iter())))
}
