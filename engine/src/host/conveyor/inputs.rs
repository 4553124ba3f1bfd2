//! A frame on its way in.

use super::{Lease, no_such};
use crate::Result;
use crate::error::fault;
use wgpu::WriteOnly;

/// The mapped memory for one frame's inputs, which any thread can fill.
///
/// Get one from [`Conveyor::stage`](super::Conveyor::stage), fill it, and pass it to
/// [`Conveyor::submit`](super::Conveyor::submit). Dropping it instead cancels the frame.
///
/// - An input that you don't write is not sent to the GPU, so its resource keeps its contents.
/// - The frame uses the [`Params`](crate::Params) that its passes have when you submit it.
///   Changing them between frames doesn't make Heddle plan again.
/// - To change a resource's size, insert the resized resource after one `submit` and before the
///   next `stage`. Frames that are already submitted keep the old size, and each slot adapts to
///   the new size when it is next taken.
///
/// # Speed
///
/// If the GPU's memory can be mapped, writing an input is itself the transfer over the bus.
/// Otherwise the frame copies the data there. Each input and each output costs a copy command and
/// a mapping. So it is best to keep a picture's planes in one buffer and bind views of it,
/// provided that their offsets are multiples of 256.
#[must_use = "inputs do nothing until they are submitted"]
pub struct Inputs {
    pub(super) lease: Lease,
    pub(super) written: Vec<bool>,
}

impl Inputs {
    pub(super) fn new(lease: Lease) -> Self {
        Inputs { written: vec![false; lease.slot.inputs.len()], lease }
    }

    /// Copies `data` into an input. The data must be the whole input: a buffer's bytes, or a
    /// texture's rows with no padding between them.
    ///
    /// # Errors
    /// If there is no such input, or the data is of another size.
    pub fn write<T: bytemuck::NoUninit>(&mut self, input: usize, data: &[T]) -> Result<()> {
        let mut data: &[u8] = bytemuck::cast_slice(data);
        if let Some(port) = self.lease.slot.inputs.get(input)
            && port.layout().packed_bytes() != data.len() as u64
        {
            let (len, room) = (data.len(), port.layout().packed_bytes());
            return Err(fault!(Size, "the data has {len} bytes, and input {input} has {room}"));
        }
        for mut run in self.runs(input)? {
            let part;
            (part, data) = data.split_at(run.len());
            run.copy_from_slice(part);
        }
        Ok(())
    }

    /// Returns an input's mapped memory, so that you can fill it without a copy.
    ///
    /// The memory comes in *runs* of consecutive bytes. A buffer is one run. A texture has a run
    /// for each row, because its rows are padded. The whole input is sent, so write every byte.
    ///
    /// # Errors
    /// If there is no such input.
    pub fn runs(&mut self, input: usize) -> Result<impl Iterator<Item = WriteOnly<'_, [u8]>>> {
        let count = self.written.len();
        let port =
            self.lease.slot.inputs.get_mut(input).ok_or_else(|| no_such("input", input, count))?;
        self.written[input] = true;
        Ok(port.runs_to_write())
    }
}
