//! The staging memory of one input or output in one slot, which is open except while the GPU has it.

use crate::Result;
use crate::gpu::{Gpu, Layout, Place, StagingBuffer, size_class};
use async_channel::Sender;
use std::ops::Range;
use wgpu::{MapMode, WriteOnly};

pub(super) struct Port {
    mode: MapMode,
    layout: Layout,
    /// Where the data lies in the buffer, in order.
    runs: Vec<Range<usize>>,
    /// There is none for no data.
    buffer: Option<StagingBuffer>,
}

impl Port {
    pub fn new(mode: MapMode) -> Self {
        Port { mode, layout: Layout::Bytes(0), runs: Vec::new(), buffer: None }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn place(&self) -> Option<Place> {
        let bytes = match self.layout {
            Layout::Bytes(bytes) => bytes,
            Layout::Texels { .. } => self.layout.staged_bytes(),
        };
        self.buffer.as_ref().map(|buffer| Place::Buffer(buffer.slice(0, bytes)))
    }

    /// Gives it room for this data. An input can then be opened, and an output is closed.
    pub fn fit(&mut self, gpu: &Gpu, layout: Layout) -> Result<()> {
        if self.mode == MapMode::Read && self.buffer.as_ref().is_some_and(StagingBuffer::is_open) {
            gpu.guarded(|| self.close())?;
        }
        let bytes = layout.staged_bytes();
        let size = (bytes > 0).then(|| size_class(bytes, gpu.caps.max_buffer_bytes()));
        if size != self.buffer.as_ref().map(StagingBuffer::size) {
            *self = Port::new(self.mode);
            self.buffer =
                size.map(|it| StagingBuffer::overlapping(gpu, it, self.mode)).transpose()?;
        }
        if layout != self.layout {
            self.runs.clear();
            layout.each_run(|staged, _| self.runs.push(staged));
            self.layout = layout;
        }
        Ok(())
    }

    pub fn open(&mut self) -> Result<()> {
        self.buffer.iter_mut().try_for_each(|buffer| buffer.open(self.layout.staged_bytes()))
    }

    pub fn close(&mut self) {
        self.buffer.iter_mut().for_each(StagingBuffer::close);
    }

    /// Signals when the frame that was just submitted has finished with it.
    pub fn ask_back(&mut self, device: (&Gpu, &wgpu::Queue), signal: &Sender<Result<()>>) {
        if let Some(buffer) = &mut self.buffer {
            let signal = signal.clone();
            buffer.when_returned(device, self.layout.staged_bytes(), move |outcome| {
                _ = signal.try_send(outcome)
            });
        }
    }

    pub fn runs_to_write(&mut self) -> impl Iterator<Item = WriteOnly<'_, [u8]>> {
        let mut rest = self.buffer.as_mut().map(StagingBuffer::bytes_mut).unwrap_or_default();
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
        let bytes = self.buffer.as_ref().map_or(&[][..], StagingBuffer::bytes);
        self.runs.iter().map(|run| &bytes[run.clone()])
    }
}
