//! Frames on their way out.

use super::port::Port;
use super::{Lease, Slot, no_such};
use crate::gpu::poll;
use crate::util::ThreadPool;
use crate::{Error, Result};
use async_channel::{Receiver, TryRecvError};

/// The end of a [`Conveyor`](super::Conveyor) where results arrive. They arrive in the order that
/// the frames were submitted, whatever the order in which they were staged.
///
/// This is an iterator that waits for each frame, and can be used on any thread. It polls the
/// device itself. It ends once the conveyor has been dropped and all of its frames are delivered.
/// An error means that the device is lost. A browser can't wait, so use
/// [`try_next`](Self::try_next) there.
///
/// Keep this value and take its results even if the conveyor has no outputs, because that is how
/// slots are reused. If you drop it, every frame allocates a new slot. Otherwise memory stops
/// growing once each slot has been used: a steady stream plans and allocates nothing, and the
/// Vulkan executor replays the graph's commands.
pub struct Deliveries {
    flights: Receiver<Flight>,
    /// One that [`try_next`](Self::try_next) found unfinished.
    oldest: Option<Flight>,
    /// It waits for the GPU on behalf of [`next_async`](Self::next_async).
    waiter: ThreadPool,
}

/// One frame's results, in mapped memory that any thread can read. Dropping this frees the frame's
/// slot for another frame.
///
/// Each output holds what [`Renderer::read`](crate::Renderer::read) would return after the frame.
/// So history resources have advanced, and swaps have been made.
///
/// An output of 512 KiB to 256 MiB is copied back on a second queue, if the device has one, while
/// other frames run.
pub struct Outputs {
    lease: Lease,
    frame: u64,
}

/// A submitted frame.
pub(super) struct Flight {
    // It drops before the lease, so that its memory is let go before the slot gets more.
    pub slot: Slot,
    pub lease: Lease,
    pub frame: u64,
    pub submission: wgpu::SubmissionIndex,
    pub device: wgpu::Device,
    /// From the frame's own callback and those of its mappings. It closes when all have been called.
    pub signals: Receiver<Result<()>>,
    pub failure: Option<Error>,
}

impl Deliveries {
    pub(super) fn new(flights: Receiver<Flight>) -> Self {
        Deliveries { flights, oldest: None, waiter: ThreadPool::new("heddle waiter", 1) }
    }

    /// Returns the next frame's outputs if the GPU has finished that frame. It never waits.
    pub fn try_next(&mut self) -> Option<Result<Outputs>> {
        let mut flight = self.oldest.take().or_else(|| self.flights.try_recv().ok())?;
        match flight.has_landed() {
            Ok(false) => {
                self.oldest = Some(flight);
                None
            }
            landed => Some(landed.and_then(|_| flight.unload())),
        }
    }

    /// Waits for the next frame's outputs without blocking the thread. It works in a browser too, where the
    /// iterator can't wait. It gives none once the conveyor is dropped and all its frames are delivered.
    pub async fn next_async(&mut self) -> Option<Result<Outputs>> {
        if self.oldest.is_none() {
            self.oldest = Some(self.flights.recv().await.ok()?);
        }
        // The flight stays where it is, in case this future is dropped.
        let (flight, (done, waited)) = (self.oldest.as_mut()?, async_channel::bounded(1));
        let wait = flight.wait();
        self.waiter.spawn(move || _ = done.try_send(wait()));
        let landed = flight.land(waited.recv().await.unwrap_or(Ok(()))).await;
        self.oldest.take().map(|flight| landed.and_then(|()| flight.unload()))
    }
}

impl Iterator for Deliveries {
    type Item = Result<Outputs>;

    #[cfg(not(target_family = "wasm"))]
    fn next(&mut self) -> Option<Self::Item> {
        let mut flight = self.oldest.take().or_else(|| self.flights.recv_blocking().ok())?;
        let waited = flight.wait()();
        Some(pollster::block_on(flight.land(waited)).and_then(|()| flight.unload()))
    }

    #[cfg(target_family = "wasm")]
    fn next(&mut self) -> Option<Self::Item> {
        Some(Err(super::cannot_wait("`next_async` or `try_next`")))
    }
}

impl Flight {
    fn has_landed(&mut self) -> Result<bool> {
        poll(&self.device, wgpu::PollType::Poll)?;
        loop {
            match self.signals.try_recv() {
                Ok(signal) => self.failure = self.failure.take().or(signal.err()),
                Err(stop) => return Ok(stop == TryRecvError::Closed),
            }
        }
    }

    /// A wait for the GPU, for any thread to make. In a browser it returns at once.
    fn wait(&self) -> impl FnOnce() -> Result<()> + Send + use<> {
        let (device, submission_index) = (self.device.clone(), Some(self.submission.clone()));
        move || {
            puffin::profile_scope!("wait");
            poll(&device, wgpu::PollType::Wait { submission_index, timeout: None })
        }
    }

    /// Follows that wait, since another thread or the browser may be the one that calls back.
    async fn land(&mut self, waited: Result<()>) -> Result<()> {
        waited?;
        while self.failure.is_none()
            && let Ok(signal) = self.signals.recv().await
        {
            self.failure = signal.err();
        }
        Ok(())
    }

    /// For when it has landed.
    fn unload(self) -> Result<Outputs> {
        let Flight { mut slot, mut lease, frame, failure, .. } = self;
        failure.map_or(Ok(()), Err)?;
        slot.outputs.iter_mut().try_for_each(Port::open)?;
        lease.slot = slot;
        Ok(Outputs { lease, frame })
    }
}

impl Outputs {
    /// The [number](crate::Frame::number) of the renderer's frame that made these outputs. A fault
    /// that shows only on the GPU arrives as an [`Event`](crate::Event) with this number.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Returns a copy of a whole output: a buffer's bytes, or a texture's rows with no padding
    /// between them.
    ///
    /// # Errors
    /// If there is no such output, or it is not a whole number of elements.
    pub fn read<T: bytemuck::Pod>(&self, output: usize) -> Result<Vec<T>> {
        let len = crate::report::element_count::<T>(self.runs(output)?.map(<[u8]>::len).sum())?;
        let mut elements = vec![T::zeroed(); len];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut elements);
        self.runs(output)?.fold(0, |start, run| {
            bytes[start..][..run.len()].copy_from_slice(run);
            start + run.len()
        });
        Ok(elements)
    }

    /// Returns an output's mapped memory, so that you can read it without a copy.
    ///
    /// The memory comes in *runs* of consecutive bytes. A buffer is one run. A texture has a run
    /// for each row, because its rows are padded.
    ///
    /// # Errors
    /// If there is no such output.
    pub fn runs(&self, output: usize) -> Result<impl Iterator<Item = &[u8]>> {
        let ports = &self.lease.slot.outputs;
        Ok(ports.get(output).ok_or_else(|| no_such("output", output, ports.len()))?.runs_to_read())
    }
}
