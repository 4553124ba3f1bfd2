//! One buffer of staging memory, which the host and the GPU have in turn.

use crate::Result;
use crate::gpu::{Gpu, GpuBuffer, QueueKind, Slice, device_lost, failure, unmappable, vulkan};
use crate::util::Shared;
use heddle_graph::Lane;
use std::sync::atomic::Ordering::Relaxed;
use wgpu::{MapMode, WriteOnly};

/// Less than this crosses the bus sooner than a second queue can be told of it. More would take too much of the device's memory.
const RELAYED_BYTES: std::ops::RangeInclusive<u64> = 512 << 10..=256 << 20;

/// Memory that carries data in one direction. It goes round these calls: [`open`](Self::open), the
/// host's access, [`close`](Self::close), a submission, and [`when_returned`](Self::when_returned).
/// One for reading starts closed, at the submission.
///
/// Raw commands can use only one of the raw lane, which is in host memory. Where it can, wgpu maps the
/// GPU's own memory for writing, so data for the tracked lane crosses the bus as the host writes it.
///
/// One with a *relay* is in host memory too. Frames use the relay, which is on the device, and a second queue copies
/// between the two while wgpu's goes on with other frames.
pub(crate) struct StagingBuffer {
    /// The host's hold on the mapping. It comes first, so that it drops before the buffer.
    view: View,
    pub(super) buffer: Shared<GpuBuffer>,
    mode: MapMode,
    /// The copy to its relay, until a frame has followed that.
    upload: Option<vulkan::Awaited>,
}

enum View {
    Closed,
    Raw(u64),
    Write(wgpu::BufferViewMut),
    Read(wgpu::BufferView),
}

impl StagingBuffer {
    pub fn new(gpu: &Gpu, size: u64, mode: MapMode, lane: Lane) -> Result<Self> {
        Ok(StagingBuffer::reusing(gpu.create_staging(size, mode, lane)?, mode))
    }

    /// Whether one of this size is better off with a relay.
    pub fn is_worth_relaying(gpu: &Gpu, size: u64) -> bool {
        RELAYED_BYTES.contains(&size)
            && gpu.has_queue(QueueKind::Upload)
            && gpu.has_queue(QueueKind::Download)
    }

    /// One that crosses the bus while wgpu's queue runs other frames, if there can be one. That is never for writing: a frame that
    /// waits for a relay is slower than one that copies for itself, and where the host can map the device's memory nothing is copied.
    pub fn overlapping(gpu: &Gpu, size: u64, mode: MapMode) -> Result<Self> {
        let is_relayed = mode == MapMode::Read && StagingBuffer::is_worth_relaying(gpu, size);
        match is_relayed.then(|| gpu.create_relayed(size, mode)) {
            Some(Ok(buffer)) => Ok(StagingBuffer::reusing(buffer, mode)),
            _ => StagingBuffer::new(gpu, size, mode, Lane::Tracked),
        }
    }

    /// For a buffer that is in the state of a new one.
    pub(super) fn reusing(buffer: Shared<GpuBuffer>, mode: MapMode) -> Self {
        StagingBuffer { view: View::Closed, buffer, mode, upload: None }
    }

    pub fn size(&self) -> u64 {
        self.buffer.wgpu.size()
    }

    /// What a frame's commands use.
    pub fn slice(&self, offset: u64, bytes: u64) -> Slice {
        Slice::new(self.buffer.relay.as_ref().unwrap_or(&self.buffer), offset, bytes)
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.view, View::Closed)
    }

    /// Gives the host the first bytes, rounded up to whole words. It must be new, or have been returned.
    ///
    /// # Panics
    /// If it is of the raw lane.
    pub fn open(&mut self, bytes: u64) -> Result<()> {
        assert!(self.buffer.raw.is_none() || self.buffer.relay.is_some() && self.upload.is_none());
        // SAFETY: wgpu checks that the GPU has finished with a buffer of its own. Only a second queue touches
        // one with a relay, and its owner keeps it closed from the submission until `when_returned` calls back.
        unsafe { self.open_in_any_lane(bytes) }
    }

    /// Like [`open`](Self::open).
    ///
    /// # Safety
    /// No command may touch it until it is closed, and those that wrote it must have ended with
    /// [`Command::ToHost`](crate::gpu::Command::ToHost).
    pub unsafe fn open_in_any_lane(&mut self, bytes: u64) -> Result<()> {
        self.view = View::Closed;
        let part = self.buffer.wgpu.slice(..bytes.next_multiple_of(4));
        self.view = match self.mode {
            _ if self.buffer.raw.is_some() => View::Raw(part.size()),
            MapMode::Write => View::Write(part.get_mapped_range_mut().map_err(unmappable)?),
            MapMode::Read => View::Read(part.get_mapped_range().map_err(unmappable)?),
        };
        Ok(())
    }

    /// What is open for writing.
    pub fn bytes_mut(&mut self) -> WriteOnly<'_, [u8]> {
        match (&mut self.view, &self.buffer.raw) {
            (View::Write(view), _) => view.slice(..),
            // SAFETY: the GPU doesn't have it while it is open, and this is the only borrow.
            (&mut View::Raw(bytes), Some(raw)) => unsafe { WriteOnly::new(raw.mapped(bytes)) },
            _ => WriteOnly::default(),
        }
    }

    /// What is open for reading.
    pub fn bytes(&self) -> &[u8] {
        match (&self.view, &self.buffer.raw) {
            (View::Read(view), _) => view,
            // SAFETY: the GPU doesn't have it while it is open, and the memory is coherent.
            (&View::Raw(bytes), Some(raw)) => unsafe { raw.mapped(bytes).as_ref() },
            _ => &[],
        }
    }

    /// Lets the GPU have it.
    pub fn close(&mut self) {
        let is_mapped_by_wgpu = matches!(self.view, View::Write(_) | View::Read(_));
        self.view = View::Closed;
        if is_mapped_by_wgpu {
            self.buffer.wgpu.unmap();
        }
    }

    /// Has the first bytes of one that was written and closed in its relay before the next submission, if it has a relay.
    pub fn send(&mut self, gpu: &Gpu, queue: &wgpu::Queue, bytes: u64) -> Result<()> {
        if let Some(context) = gpu.raw.as_ref().filter(|_| self.buffer.relay.is_some()) {
            let work = context.relay(
                QueueKind::Upload,
                Slice::new(&self.buffer, 0, bytes),
                self.slice(0, bytes),
            )?;
            gpu.totals.second_queue_submissions.fetch_add(1, Relaxed);
            self.upload = Some(work.before_next(queue));
        }
        Ok(())
    }

    /// Calls back when the submissions so far have finished with it, and its first bytes can be opened. That is on whichever
    /// thread polls the device, or on one that waits for the second queue.
    pub fn when_returned(
        &mut self,
        (gpu, queue): (&Gpu, &wgpu::Queue),
        bytes: u64,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        self.upload.take().into_iter().for_each(vulkan::Awaited::followed);
        let Some(context) = gpu.raw.clone().filter(|_| self.buffer.raw.is_some()) else {
            let then = gpu.verdicts.after(then);
            return self.buffer.wgpu.map_async(self.mode, .., |it| then(it.map_err(unmappable)));
        };
        if self.mode == MapMode::Write || self.buffer.relay.is_none() {
            return queue.on_submitted_work_done(|| then(Ok(())));
        }
        let (from, to) = (self.slice(0, bytes), Slice::new(&self.buffer, 0, bytes));
        let (courier, device) = (gpu.courier.clone(), gpu.device.clone());
        gpu.totals.second_queue_submissions.fetch_add(1, Relaxed);
        queue.on_submitted_work_done(move || {
            courier.spawn(move || {
                let work = context.relay(QueueKind::Download, from, to);
                // wgpu reports even the work of a lost device as done.
                let has_run = |_| {
                    (!failure::is_lost(&device))
                        .then_some(())
                        .ok_or_else(|| device_lost("a frame with a read didn't finish"))
                };
                then(work.and_then(|it| it.has_finished(true)).and_then(has_run));
            });
        });
    }
}
