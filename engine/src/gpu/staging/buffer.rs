//! One buffer of staging memory, which the host and the GPU have in turn.

use crate::Result;
use crate::gpu::{Gpu, GpuBuffer, Slice, unmappable};
use crate::util::Shared;
use heddle_graph::Lane;
use wgpu::{MapMode, WriteOnly};

/// Memory that carries data in one direction. It goes round these calls: [`open`](Self::open), the
/// host's access, [`close`](Self::close), a submission, and [`when_returned`](Self::when_returned).
/// One for reading starts closed, at the submission.
///
/// Raw commands can use only one of the raw lane, which is in host memory. Where it can, wgpu maps the
/// GPU's own memory for writing, so data for the tracked lane crosses the bus as the host writes it.
pub(crate) struct StagingBuffer {
    /// The host's hold on the mapping. It comes first, so that it drops before the buffer.
    view: View,
    pub(super) buffer: Shared<GpuBuffer>,
    mode: MapMode,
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

    /// For a buffer that is in the state of a new one.
    pub(super) fn reusing(buffer: Shared<GpuBuffer>, mode: MapMode) -> Self {
        StagingBuffer { view: View::Closed, buffer, mode }
    }

    pub fn size(&self) -> u64 {
        self.buffer.wgpu.size()
    }

    pub fn slice(&self, offset: u64, bytes: u64) -> Slice {
        Slice::new(&self.buffer, offset, bytes)
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.view, View::Closed)
    }

    /// Gives the host the first bytes, rounded up to whole words. wgpu must have mapped it.
    ///
    /// # Panics
    /// If it is of the raw lane.
    pub fn open(&mut self, bytes: u64) -> Result<()> {
        assert!(self.buffer.raw.is_none());
        // SAFETY: wgpu checks that the GPU has finished with a buffer of its own.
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

    /// Calls back, on whichever thread polls the device, when the submissions so far have finished
    /// with it and it can be opened.
    pub fn when_returned(
        &self,
        queue: &wgpu::Queue,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        match self.buffer.raw {
            Some(_) => queue.on_submitted_work_done(|| then(Ok(()))),
            None => self.buffer.wgpu.map_async(self.mode, .., |it| then(it.map_err(unmappable))),
        }
    }
}
