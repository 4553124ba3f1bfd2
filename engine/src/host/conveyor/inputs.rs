//! A frame on its way in.

use super::{Lease, no_such};
use crate::Result;
use crate::error::fault;
use wgpu::WriteOnly;

/// The mapped memory for one frame's inputs, which any thread can fill.
///
/// An input that is left alone is not sent, so its resource keeps what it holds. Dropping this
/// cancels the frame.
#[must_use = "inputs do nothing until they are submitted"]
pub struct Inputs {
    pub(super) lease: Lease,
    pub(super) written: Vec<bool>,
}

impl Inputs {
    pub(super) fn new(lease: Lease) -> Self {
        Inputs { written: vec![false; lease.slot.inputs.len()], lease }
    }

    /// Copies in all of an input: a buffer's bytes, or a texture's tightly packed rows.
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

    /// An input's memory, to fill in place: one run of bytes for a buffer, and one for each row of a
    /// texture. All of it is sent, so write every byte.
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
