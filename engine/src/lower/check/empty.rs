//! Binds empty buffers, which no API does, as arrays with no elements.

use super::Checker;
use crate::Result;
use crate::components::Start;
use crate::gpu::Pitch;
use crate::ir::{Input, Op, PATTERN_BYTES, Region, Source, Want};
use crate::scene::{Node, Subrange};
use crate::shader::{Array, BufferSlot, Interface, Slot, SlotKind};
use heddle_graph::{Effect, Usage};

impl Slot {
    /// Whether this many bytes are an array with no elements to it: none at all, or for reading, just
    /// the fields that come before the array.
    pub(super) fn sees_an_empty_list(&self, bytes: u64) -> bool {
        let SlotKind::Buffer(BufferSlot { array: Some(Array { len: None, offset, .. }), .. }) =
            self.kind
        else {
            return false;
        };
        // One element of an array of bindings can't be measured apart from the others.
        (bytes == 0 || bytes == offset && !self.effect.writes())
            && !(self.is_measured && self.element.is_some())
            && !self.is_table
    }
}

impl Checker<'_> {
    /// Gives each empty list one element of zeros to stand for it, and returns a bit for each of
    /// those that the shader measures. Gives nothing if something else is empty, so that the pass can't run.
    pub(super) fn replace_empty_lists(
        &mut self,
        node: &Node,
        interface: &Interface,
        inputs: &mut [Input],
    ) -> Result<Option<u64>> {
        let is_list = |slot: &Slot, input: &Input| match input.region() {
            Some(Region { subrange: Subrange::Bytes(range), .. }) => {
                slot.sees_an_empty_list(range.end - range.start)
            }
            _ => false,
        };
        if interface
            .slots
            .iter()
            .zip(&*inputs)
            .any(|(slot, it)| it.is_empty() && !is_list(slot, it))
        {
            return Ok(None);
        }
        let mut measured = 0;
        for (index, (slot, input)) in interface.slots.iter().zip(inputs).enumerate() {
            if let (true, SlotKind::Buffer(buffer), Some(region)) =
                (is_list(slot, input), &slot.kind, input.region())
            {
                *input = self.one_element(node, slot, buffer.min_bytes, region.clone())?;
                measured |= u64::from(slot.is_measured) << index;
            }
        }
        Ok(Some(measured))
    }

    fn one_element(&mut self, node: &Node, slot: &Slot, bytes: u64, list: Region) -> Result<Input> {
        if list.subrange.is_empty() && slot.usage == Usage::ShaderRead && bytes <= PATTERN_BYTES {
            return Ok(Input::Wanted(Want::Zeros(bytes)));
        }
        let element = self.private_buffer(node.entity, bytes, Source::Transient(Start::Zeroed));
        if let Subrange::Bytes(range) = &list.subrange
            && !range.is_empty()
        {
            self.permit(&list, Usage::CopySource, Effect::Read, false)?;
            let to = Region { subrange: Subrange::Bytes(0..range.end - range.start), ..element };
            self.push(Op::copy(list, to, Pitch::Tight));
        }
        Ok(Input::Region(element, slot.usage, slot.effect))
    }
}
