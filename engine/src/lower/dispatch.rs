//! Lowers a dispatch: binds by name, works out its size, and picks its kernel.

use super::{Input, Inputs, Launch, Lowerer, Op, Region};
use crate::Result;
use crate::components::{Dispatch, Size};
use crate::error::{fault, suggest};
use crate::form::{Extent, Form};
use crate::gpu::{Bound, Pitch, Place, Variant};
use crate::scene::Node;
use crate::shader::{BufferSlot, Entry, Interface, Slot, SlotKind, physical_grid};
use heddle_graph::{Effect, Lane, Usage};

/// The workgroups of a size that needs nothing else to work out.
pub(crate) fn direct_groups(size: &Size, workgroup: [u32; 3]) -> Option<[u32; 3]> {
    match *size {
        Size::Groups(groups) => Some(groups),
        Size::Threads(threads) => {
            Some([0, 1, 2].map(|axis| threads[axis].div_ceil(workgroup[axis])))
        }
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn dispatch(&mut self, node: &Node, dispatch: &Dispatch) -> Result<()> {
        let module = self.store.module(self.scene.watch(dispatch.shader, self.watcher)?)?;
        let entry = module.entry(&self.store.gpu, dispatch.entry.as_deref(), false)?;
        let interface = &entry.interface;
        let mut inputs = self.bind_all(node, dispatch, interface)?;
        self.check_aliases(&interface.slots, &inputs)?;

        let is_empty =
            |input: &Input| matches!(input, Input::Region(region, ..) if region.extent.is_empty());
        let sized = match &dispatch.size {
            _ if inputs.iter().any(is_empty) => None,
            Size::IndirectGroups(counts) => self.guard(node, *counts, None, interface, &inputs)?,
            Size::IndirectThreads(count) => {
                self.guard(node, *count, Some(interface.workgroup[0]), interface, &inputs)?
            }
            Size::ThreadPer(name) => {
                let threads = self
                    .items_of(name, interface, &inputs)
                    .map_err(|error| error.at_binding(name))?;
                Some(self.direct(node, &Size::Threads(threads), interface)?)
            }
            size => Some(self.direct(node, size, interface)?),
        };
        if !matches!(&sized, Some((Launch::Direct(groups), _)) if !groups.contains(&0)) {
            // It may not run, and then what was there before must show.
            for input in &mut inputs {
                if let Input::Region(_, _, effect @ Effect::Overwrite) = input {
                    *effect = Effect::Write;
                }
            }
        }
        match sized {
            None => self.idle(inputs),
            Some((launch, None)) => self.launch(node, entry, inputs, launch)?,
            Some((launch, Some(grid))) => {
                inputs.push(grid);
                let folded = module.entry(&self.store.gpu, dispatch.entry.as_deref(), true)?;
                self.launch(node, folded, inputs, launch)?;
            }
        }
        Ok(())
    }

    pub(super) fn launch(
        &mut self,
        node: &Node,
        entry: &Entry,
        mut inputs: Inputs,
        launch: Launch,
    ) -> Result<()> {
        let unfiltered = self.unfiltered(&entry.interface, &inputs)?;
        let needs_wgpu =
            |input: &Input| matches!(input, Input::Region(region, ..) if self.needs_wgpu(region));
        let variant = if self.store.gpu.raw.is_none() || inputs.iter().any(needs_wgpu) {
            self.separate_reads(node, &mut inputs)?;
            Variant { lane: Lane::Tracked, unfiltered }
        } else {
            Variant { lane: Lane::Raw, unfiltered: 0 }
        };
        let kernel = entry.kernel(&mut self.store.gpu, variant)?;
        let inputs = self.keep(inputs);
        self.push_in(variant.lane, Op::Dispatch { kernel, inputs, launch });
        Ok(())
    }

    fn bind_all(
        &mut self,
        node: &Node,
        dispatch: &Dispatch,
        interface: &Interface,
    ) -> Result<Inputs> {
        let (mut inputs, mut takes_params, mut used) = (Inputs::new(), None::<&Slot>, 0);
        for slot in &interface.slots {
            let binding = dispatch.bindings.iter().find(|binding| binding.name == slot.name);
            used += usize::from(binding.is_some());
            if binding.is_none() {
                check_names(dispatch, interface)?;
            }
            let input = match (binding, &slot.kind, takes_params) {
                (Some(binding), ..) => self.input(slot, binding.view, binding.overwrites),
                (None, SlotKind::Buffer(BufferSlot { params: Some(layout), .. }), None) => {
                    takes_params = Some(slot);
                    let uniform = self.store.params(node.entity, layout);
                    uniform.map(|slice| Input::Fixed(Bound::Place(Place::Buffer(slice))))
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
        if used < dispatch.bindings.len() {
            check_names(dispatch, interface)?;
        }
        if takes_params.is_none() {
            self.store.arena.forget_layout(node.entity);
            // A uniform that this entry point doesn't use is no mistake, and nor are its values.
            let is_unused = |name: &String| interface.slot(name).is_none();
            if let Some((name, _)) =
                self.store.arena.params(node.entity).and_then(|params| params.shape.0.first())
                && !interface.declared.iter().any(is_unused)
            {
                return Err(fault!(
                    Params,
                    "`{name}` has nowhere to go: the shader has no unbound uniform"
                ));
            }
        }
        Ok(inputs)
    }

    /// A launch of a known size, and its grid if it has to be folded.
    fn direct(
        &mut self,
        node: &Node,
        size: &Size,
        interface: &Interface,
    ) -> Result<(Launch, Option<Input>)> {
        let groups = direct_groups(size, interface.workgroup).unwrap_or_default();
        let limit = self.store.gpu.max_groups();
        let total: u128 = groups.map(u128::from).iter().product();
        if total == 0 || groups.iter().all(|&count| count <= limit) {
            return Ok((Launch::Direct(groups), None));
        }
        let most = limit * limit;
        let total = u32::try_from(total).ok().filter(|&total| total <= most);
        let total = total
            .ok_or_else(|| fault!(Limit, "{groups:?} workgroups are more than {most} in all"))?;
        let grid =
            self.store.launch_words(node.entity, [groups[0], groups[1], groups[2], total])?;
        let grid = Input::Fixed(Bound::Place(Place::Buffer(grid)));
        Ok((Launch::Direct(physical_grid(total, limit)), Some(grid)))
    }

    /// How many texels or array elements a binding has.
    fn items_of(&self, name: &str, interface: &Interface, inputs: &[Input]) -> Result<[u32; 3]> {
        let bound = interface.slots.iter().zip(inputs).find(|(slot, _)| slot.name == name);
        let uncountable =
            || fault!(Binding, "threads are counted by it, but it is no texture or array in use");
        let Some((slot, Input::Region(region, ..))) = bound else { return Err(uncountable()) };
        match (&slot.kind, self.resource(region).form, &region.extent) {
            (_, Form::Texture { shape, .. }, Extent::Texels { mips, layers }) => {
                let size = shape.extent(mips.start, layers.len() as u32);
                Ok([size.width, size.height, size.depth_or_array_layers])
            }
            (SlotKind::Buffer(BufferSlot { array: Some(array), .. }), _, Extent::Bytes(range)) => {
                let fitting =
                    ((range.end - range.start).saturating_sub(array.offset)).div_ceil(array.stride);
                Ok([array.len.unwrap_or(u32::try_from(fitting).unwrap_or(u32::MAX)), 1, 1])
            }
            _ => Err(uncountable()),
        }
    }

    /// wgpu refuses to read one range of a buffer while writing another, so read from a copy.
    fn separate_reads(&mut self, node: &Node, inputs: &mut [Input]) -> Result<()> {
        for index in 0..inputs.len() {
            let Input::Region(from @ Region { extent: Extent::Bytes(range), .. }, usage, _) =
                &inputs[index]
            else {
                continue;
            };
            let writes_it = |input: &Input| matches!(input, Input::Region(other, Usage::ShaderWrite, _) if other.resource == from.resource);
            if !usage.is_exclusive() && inputs.iter().any(writes_it) {
                self.permit(from, Usage::CopySource, Effect::Read, false)?;
                let to = self.scratch(node.entity, range.end - range.start);
                self.push(Op::Copy { from: from.clone(), to: to.clone(), pitch: Pitch::Tight });
                inputs[index] = Input::Region(to, *usage, Effect::Read);
            }
        }
        Ok(())
    }
}

/// A misspelt name explains a missing binding, so it is the fault to report.
fn check_names(dispatch: &Dispatch, interface: &Interface) -> Result<()> {
    let is_declared = |name: &str| interface.declared.iter().any(|declared| declared == name);
    let Some(unknown) = dispatch.bindings.iter().find(|binding| !is_declared(&binding.name)) else {
        return Ok(());
    };
    let error =
        fault!(Binding, "the shader has no variable of that name").at_binding(&unknown.name);
    Err(error.help(suggest(&unknown.name, interface.declared.iter())))
}
