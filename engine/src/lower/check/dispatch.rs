//! Checks a dispatch: works out its size, and picks its pipeline.

use super::guard::Counted;
use super::{Checker, Inputs};
use crate::Result;
use crate::components::{Dispatch, Size};
use crate::error::fault;
use crate::gpu::Variant;
use crate::ir::{Call, DispatchSize, Input, Op, PipelineRef, Want};
use crate::pipelines::Entry;
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::shader::{BufferSlot, EntryKey, Interface, SlotKind, physical_grid};
use std::sync::Arc;

/// The workgroups of a size that needs nothing else to work out.
fn direct_groups(size: &Size, workgroup: [u32; 3]) -> Option<[u32; 3]> {
    match *size {
        Size::Groups(groups) => Some(groups),
        Size::Threads(threads) => {
            Some([0, 1, 2].map(|axis| threads[axis].div_ceil(workgroup[axis])))
        }
        _ => None,
    }
}

impl Dispatch {
    pub(super) fn entry_key(&self, folded: bool) -> EntryKey {
        EntryKey {
            stage: naga::ShaderStage::Compute,
            name: self.entry.clone(),
            special: self.special.clone(),
            folded,
        }
    }
}

impl Checker<'_> {
    pub(super) fn dispatch(&mut self, node: &Node, dispatch: &Dispatch) -> Result<()> {
        let only_if = dispatch.late.as_ref().and_then(|it| it.only_if.as_ref());
        if !self.is_needed(only_if)? {
            return Ok(());
        }
        if !self.has_its_mips(dispatch)? {
            self.idle(Inputs::new());
            return Ok(());
        }
        let dispatch = self.adapted(dispatch)?;
        match self.layers_of(&dispatch)? {
            Some(layers) => {
                (0..layers.max(1)).try_for_each(|it| self.dispatch_once(node, &dispatch, Some(it)))
            }
            None => self.dispatch_once(node, &dispatch, None),
        }
    }

    fn dispatch_once(
        &mut self,
        node: &Node,
        dispatch: &Dispatch,
        layer: Option<u32>,
    ) -> Result<()> {
        let (entry, by_element) =
            (self.entry(dispatch.shader, &dispatch.entry_key(false)), self.element_entry(dispatch));
        let (entry, by_element) = (entry?, by_element?);
        let interface = &entry.interface;
        let mut inputs = self.bind_all(&dispatch.bindings, interface, layer)?;
        self.check_aliases(&interface.slots, &inputs)?;

        let reached = self.reached(interface, &dispatch.bindings, dispatch.reached())?;
        let has_empty = inputs.iter().any(Input::is_empty);
        let has_output = |input: &Input| input.written().is_some() && !input.is_empty();
        let sized = match has_empty && !inputs.iter().any(has_output) && !interface.uses_addresses {
            true => None,
            false => self.size(node, &dispatch.size, interface, &inputs)?,
        };
        let is_drawn = (interface.slots.iter().zip(&inputs))
            .any(|(slot, input)| input.region().is_some_and(|it| self.needs_blit(slot, it)));
        // A dispatch of nothing is otherwise checked in full, so that its pipeline is ready for later.
        let has_work =
            |it: &(DispatchSize, _)| !matches!(it.0, DispatchSize::Direct(it) if it.contains(&0));
        let Some((launch, grid)) = sized.filter(|it| has_work(it) || !has_empty && !is_drawn)
        else {
            self.idle(reached.after(inputs));
            return Ok(());
        };
        let Some(empty) = self.replace_empty_lists(node, interface, &mut inputs)? else {
            self.skip(reached.after(inputs));
            return Ok(());
        };
        if !matches!(launch, DispatchSize::Direct(groups) if !groups.contains(&0)) {
            if is_drawn {
                let error = fault!(
                    Unsupported,
                    "a target can only be drawn into, so its size can't be indirect"
                );
                return Err(error.help("write a texture of another format, and draw that"));
            }
            inputs.iter_mut().for_each(Input::may_not_happen);
        }
        let written = self.stand_in_for_bindings(node, interface, &mut inputs, None)?;
        let entry = match grid {
            Some(grid) => {
                inputs.push(grid);
                self.entry(dispatch.shader, &dispatch.entry_key(true))?
            }
            None => entry.clone(),
        };
        let (mut call, launch) = self.call(node, entry, inputs, launch, empty)?;
        self.note_kernel(dispatch, by_element, &mut call, &launch)?;
        reached.add_to(&mut call);
        self.push(Op::Dispatch(call, launch));
        self.write_back(node, written)
    }

    /// The launch, and its grid if it has to be folded. Gives nothing if its counts are empty.
    fn size(
        &mut self,
        node: &Node,
        size: &Size,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<Option<(DispatchSize, Option<Input>)>> {
        let items_of =
            |name| self.items_of(name, interface, inputs).map_err(|it| it.at_binding(name));
        let size = match size {
            Size::IndirectGroups(counts) => {
                return self.guard(node, *counts, Counted::Groups, interface, inputs);
            }
            Size::IndirectThreads(count) => {
                return self.guard(
                    node,
                    *count,
                    Counted::Threads(interface.workgroup[0]),
                    interface,
                    inputs,
                );
            }
            Size::Unspecified => {
                self.check_one_group_is_enough(interface, inputs)?;
                Size::Groups([1; 3])
            }
            Size::ThreadPer(name) => Size::Threads(items_of(name)?),
            Size::GroupPerTile(_, [width @ 0, height] | [width, height @ 0]) => {
                return Err(fault!(Size, "its tiles are {width}×{height}, and cover nothing"));
            }
            Size::GroupPerTile(name, [width, height]) => {
                let [x, y, z] = items_of(name)?;
                Size::Groups([x.div_ceil(*width), y.div_ceil(*height), z])
            }
            Size::Groups(_) | Size::Threads(_) => size.clone(),
        };
        self.direct(&size, interface).map(Some)
    }

    /// A shader that uses its global position is meant for a grid. One workgroup will do only if it has
    /// a thread for each item of every binding, and the job is evidently as large as one of those.
    fn check_one_group_is_enough(&self, interface: &Interface, inputs: &[Input]) -> Result<()> {
        if !interface.has_global_position {
            return Ok(());
        }
        let (threads, mut bounds_the_job) = (interface.workgroup, false);
        let help = "give it one, such as `thread_per`, `threads` or `groups([1, 1, 1])`";
        // A sampler covers a texture of any size.
        let is_sampled = |index| interface.samplings.iter().any(|&(texture, _)| texture == index);
        for (_, slot) in interface.slots.iter().enumerate().filter(|it| !is_sampled(it.0)) {
            let Ok(items) = self.items_of(&slot.name, interface, inputs) else { continue };
            if (0..3).any(|axis| items[axis] > threads[axis]) {
                let [items, threads] =
                    [items, threads].map(|it| it.iter().map(|&n| u64::from(n)).product::<u64>());
                let error = fault!(
                    Size,
                    "the dispatch has no size, and one workgroup of {threads} threads doesn't cover these {items} items"
                );
                return Err(error.at_binding(&slot.name).help(help));
            }
            bounds_the_job |= slot.is_measured || items == threads;
        }
        if !bounds_the_job {
            let error = fault!(Size, "it has no size, and its shader uses its global position");
            return Err(error.help(help));
        }
        Ok(())
    }

    /// `empty` is as in a [`Variant`].
    pub(super) fn launch(
        &mut self,
        node: &Node,
        entry: Arc<Entry>,
        inputs: Inputs,
        launch: DispatchSize,
        empty: u64,
    ) -> Result<()> {
        self.call(node, entry, inputs, launch, empty)
            .map(|(call, launch)| self.push(Op::Dispatch(call, launch)))
    }

    fn call(
        &mut self,
        node: &Node,
        entry: Arc<Entry>,
        mut inputs: Inputs,
        mut launch: DispatchSize,
        empty: u64,
    ) -> Result<(Call, DispatchSize)> {
        let unfiltered = self.unfiltered(&entry.interface, &inputs)?;
        let formats = self.other_formats(&entry.interface, &inputs);
        let tables = self.table_layouts(&entry.interface, &inputs)?;
        let is_gated = self.gate_dispatch(node, &entry.interface, &mut inputs, &mut launch)?;
        self.separate_reads(node, &mut inputs)?;
        let (variant, immediates) = (
            Variant {
                unfiltered,
                formats,
                empty,
                is_gated,
                tables,
                ..Variant::plain(self.caps.lane)
            },
            self.immediates(&entry.interface)?,
        );
        let (pipeline, inputs) = (PipelineRef::Compute(entry, variant), inputs.into_boxed_slice());
        Ok((Call::new(pipeline, inputs, immediates), launch))
    }

    /// A launch of a known size, and its grid if it has to be folded.
    fn direct(&self, size: &Size, interface: &Interface) -> Result<(DispatchSize, Option<Input>)> {
        let groups = direct_groups(size, interface.workgroup).unwrap_or_default();
        let limit = self.caps.max_groups();
        let total: u128 = groups.map(u128::from).iter().product();
        if total == 0 || groups.iter().all(|&count| count <= limit) {
            return Ok((DispatchSize::Direct(groups), None));
        }
        let most = limit * limit;
        let total = u32::try_from(total).ok().filter(|&total| total <= most);
        let total = total
            .ok_or_else(|| fault!(Limit, "{groups:?} workgroups are more than {most} in all"))?;
        let grid = Input::Wanted(Want::Words([groups[0], groups[1], groups[2], total]));
        Ok((DispatchSize::Direct(physical_grid(total, limit)), Some(grid)))
    }

    /// How many texels or array elements a binding has.
    pub(super) fn items_of(
        &self,
        name: &str,
        interface: &Interface,
        inputs: &[Input],
    ) -> Result<[u32; 3]> {
        let bound = interface
            .slots
            .iter()
            .zip(inputs)
            .find(|(slot, _)| slot.is_called(name) && !slot.is_table);
        let uncountable =
            || fault!(Binding, "threads are counted by it, but it is no texture or array in use");
        let Some((slot, Input::Region(region, ..))) = bound else { return Err(uncountable()) };
        match (&slot.kind, self.resource(region).seen(), &region.subrange) {
            (_, _, subrange) if subrange.is_empty() => Ok([0; 3]),
            (_, ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers, .. }) => {
                let size = shape.extent(mips.start, layers.len() as u32);
                Ok([size.width, size.height, size.depth_or_array_layers])
            }
            (
                SlotKind::Buffer(BufferSlot { array: Some(array), .. }),
                _,
                Subrange::Bytes(range),
            ) => {
                let fitting =
                    ((range.end - range.start).saturating_sub(array.offset)).div_ceil(array.stride);
                Ok([array.len.unwrap_or(u32::try_from(fitting).unwrap_or(u32::MAX)), 1, 1])
            }
            _ => Err(uncountable()),
        }
    }
}
