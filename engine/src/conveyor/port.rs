//! The staging memory of one input or output in one slot, which is mapped except while the GPU has it.
//!
//! Both executors use wgpu's. Where it can, wgpu maps the GPU's own memory for writing, so an input
//! crosses the bus as the host writes it and takes little of the one queue's time.

use crate::Result;
use crate::gpu::{Gpu, GpuBuffer, Layout, Place, Shared, Slice, guarded, size_class, unmappable};
use crossbeam::channel::Sender;
use std::ops::Range;
use wgpu::{MapMode, WriteOnly};

pub(super) struct Port {
    mode: MapMode,
    layout: Layout,
    /// Where the data lies in the buffer, in order.
    runs: Vec<Range<usize>>,
    view: View,
    /// There is none for no data.
    buffer: Option<Shared<GpuBuffer>>,
}

/// The host's hold on the mapping.
enum View {
    None,
    Write(wgpu::BufferViewMut),
    Read(wgpu::BufferView),
}

impl Port {
    pub fn new(mode: MapMode) -> Self {
        Port { mode, layout: Layout::Bytes(0), runs: Vec::new(), view: View::None, buffer: None }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn place(&self) -> Option<Place> {
        self.slice().map(Place::Buffer)
    }

    /// Gives it room for this data. An input is then mapped, and an output is not.
    pub fn fit(&mut self, gpu: &mut Gpu, layout: Layout) -> Result<()> {
        if let View::Read(_) = self.view {
            guarded(&gpu.device, || self.hand_over())?;
        }
        self.view = View::None;
        let bytes = layout.staged_bytes();
        let size = (bytes > 0).then(|| size_class(bytes, gpu.max_buffer_bytes()));
        if size != self.buffer.as_ref().map(|buffer| buffer.wgpu.size()) {
            *self = Port::new(self.mode);
            self.buffer = size.map(|size| gpu.create_staging(size, self.mode)).transpose()?;
        }
        if layout != self.layout {
            self.runs.clear();
            layout.each_run(|staged, _| self.runs.push(staged));
            self.layout = layout;
        }
        Ok(())
    }

    /// Takes hold of the mapping.
    pub fn open(&mut self) -> Result<()> {
        let Some(slice) = self.slice() else { return Ok(()) };
        self.view = match self.mode {
            MapMode::Write => View::Write(slice.wgpu().get_mapped_range_mut().map_err(unmappable)?),
            MapMode::Read => View::Read(slice.wgpu().get_mapped_range().map_err(unmappable)?),
        };
        Ok(())
    }

    /// Lets the GPU have a port that is open.
    pub fn hand_over(&mut self) {
        self.view = View::None;
        self.buffer.iter().for_each(|buffer| buffer.wgpu.unmap());
    }

    /// Has wgpu map it again when the frame that was just submitted finishes.
    pub fn ask_back(&self, signal: &Sender<Result<()>>) {
        if let Some(buffer) = &self.buffer {
            let signal = signal.clone();
            buffer.wgpu.map_async(self.mode, .., move |it| _ = signal.send(it.map_err(unmappable)));
        }
    }

    pub fn runs_to_write(&mut self) -> impl Iterator<Item = WriteOnly<'_, [u8]>> {
        let mut rest = match &mut self.view {
            View::Write(view) => view.slice(..),
            _ => WriteOnly::default(),
        };
        // The padding of a last word is copied too.
        rest.slice(self.runs.last().map_or(0, |run| run.end)..).fill(0);
        let mut start = 0;
        self.runs.iter().map(move |run| {
            let (head, tail) = std::mem::take(&mut rest).split_at(run.end - start);
            let head = head.into_slice(run.start - start..);
            (rest, start) = (tail, run.end);
            head
        })
    }

    pub fn runs_to_read(&self) -> impl Iterator<Item = &[u8]> {
        let bytes: &[u8] = if let View::Read(view) = &self.view { view } else { &[] };
        self.runs.iter().map(|run| &bytes[run.clone()])
    }

    fn slice(&self) -> Option<Slice> {
        let bytes = match self.layout {
            Layout::Bytes(bytes) => bytes,
            Layout::Texels { .. } => self.layout.staged_bytes(),
        };
        self.buffer.as_ref().map(|buffer| Slice::new(buffer, 0, bytes))
    }
}
