//! Lowers a dispatch: works out its size, and picks its kernel.

use super::{Input, Inputs, Launch, Lowerer, Op};
use crate::Result;
use crate::compile::Entry;
use crate::components::{Dispatch, Size, View};
use crate::error::fault;
use crate::form::{Extent, Form};
use crate::gpu::{Bound, Place, Variant};
use crate::scene::Node;
use crate::shader::{BufferSlot, EntryKey, Interface, SlotKind, physical_grid};

use heddle_graph::Lane;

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

impl Lowerer<'_> {
    pub(super) fn dispatch(&mut self, node: &Node, dispatch: &Dispatch) -> Result<()> {
        if let Some((texture, levels)) = dispatch.if_mips.as_deref()
            && !levels.contains(&self.mips_of(*texture)?)
        {
            self.idle(Inputs::new());
            return Ok(());
        }
        let entry = self.entry(dispatch.shader, &dispatch.entry_key(false))?;
        let interface = &entry.interface;
        let mut inputs = self.bind_all(node, &dispatch.bindings, interface)?;
        self.check_aliases(&interface.slots, &inputs)?;

        let sized = match &dispatch.size {
            _ if inputs.iter().any(Input::is_empty) => None,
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
            Size::GroupPerTile(name, [width, height]) => {
                if *width == 0 || *height == 0 {
                    return Err(fault!(Size, "its tiles are {width}×{height}, and cover nothing"));
                }
                let [x, y, z] = self
                    .items_of(name, interface, &inputs)
                    .map_err(|error| error.at_binding(name))?;
                let groups = [x.div_ceil(*width), y.div_ceil(*height), z];
                Some(self.direct(node, &Size::Groups(groups), interface)?)
            }
            size => Some(self.direct(node, size, interface)?),
        };
        if !matches!(&sized, Some((Launch::Direct(groups), _)) if !groups.contains(&0)) {
            inputs.iter_mut().for_each(Input::may_not_happen);
        }
        match sized {
            None => self.idle(inputs),
            Some((launch, None)) => self.launch(node, &entry, inputs, launch)?,
            Some((launch, Some(grid))) => {
                inputs.push(grid);
                let folded = self.entry(dispatch.shader, &dispatch.entry_key(true))?;
                self.launch(node, &folded, inputs, launch)?;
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
        let needs_wgpu = |input: &Input| match input {
            Input::Region(region, usage, _) => self.needs_wgpu(region, *usage),
            Input::Fixed(_) => false,
        };
        let formats = self.other_formats(&entry.interface, &inputs);
        let variant = if self.store.gpu.raw.is_none() || inputs.iter().any(needs_wgpu) {
            self.separate_reads(node, &mut inputs)?;
            Variant { lane: Lane::Tracked, unfiltered, formats }
        } else {
            Variant { lane: Lane::Raw, unfiltered: 0, formats }
        };
        let (lane, immediates) = (variant.lane, self.immediates(node, &entry.interface)?);
        let kernel = self.store.compiler.kernel(entry, variant)?;
        let inputs = self.keep(inputs);
        self.push_in(lane, Op::Dispatch { kernel, inputs, immediates, launch });
        Ok(())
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

    fn mips_of(&mut self, texture: View) -> Result<u32> {
        let region = self.region(texture)?;
        match &region.extent {
            Extent::Texels { mips, .. } => Ok(mips.len() as u32),
            Extent::Bytes(_) => {
                Err(fault!(Size, "{} is a buffer, so it has no mips", self.label(&region)))
            }
        }
    }

    /// How many texels or array elements a binding has.
    fn items_of(&self, name: &str, interface: &Interface, inputs: &[Input]) -> Result<[u32; 3]> {
        let bound = interface.slots.iter().zip(inputs).find(|(slot, _)| slot.is_called(name));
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
}
