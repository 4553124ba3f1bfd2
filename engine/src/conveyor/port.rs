//! The mapped memory of one input or output in one slot. The Vulkan executor's is always mapped. The
//! portable one's is wgpu's, which is unmapped while the GPU has it.

use crate::gpu::{Command, Gpu, GpuBuffer, Layout, Place, Shared, Slice, size_class};
use crate::{Error, Result, error::fault};
use crossbeam::channel::Sender;
use std::ops::Range;
use wgpu::{MapMode, WriteOnly};

/// Whoever can reach a port knows that the GPU is not using it: a slot is out of everyone's reach
/// from its submission until its frame is seen to have finished.
pub(super) struct Port {
    layout: Layout,
    /// Where the data lies in the buffer, in order.
    runs: Vec<Range<usize>>,
    mode: MapMode,
    view: View,
    /// There is none for no data.
    buffer: Option<Shared<GpuBuffer>>,
}

/// The host's hold on memory that wgpu has mapped.
enum View {
    None,
    Write(wgpu::BufferViewMut),
    Read(wgpu::BufferView),
}

impl Default for Port {
    fn default() -> Self {
        let (layout, mode) = (Layout::Bytes(0), MapMode::Write);
        Port { layout, runs: Vec::new(), mode, view: View::None, buffer: None }
    }
}

impl Port {
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn place(&self) -> Option<Place> {
        self.slice().map(Place::Buffer)
    }

    /// Gives it room for this data, ready for the host to write or else for the GPU to.
    pub fn fit(&mut self, gpu: &mut Gpu, layout: Layout, mode: MapMode) -> Result<()> {
        if let View::Read(_) = self.view {
            self.hand_over();
        }
        self.view = View::None;
        let bytes = layout.staged_bytes();
        let size = size_class(bytes, gpu.max_buffer_bytes());
        let suits = self.buffer.as_ref().is_some_and(|buffer| {
            bytes > 0 && buffer.wgpu.size() == size && buffer.raw.is_some() == gpu.raw.is_some()
        });
        if !suits {
            *self = Port { mode, ..Port::default() };
            self.buffer = (bytes > 0).then(|| gpu.create_mapped(size, mode)).transpose()?;
        }
        if layout != self.layout {
            self.runs.clear();
            layout.each_run(|staged, _| self.runs.push(staged));
            self.layout = layout;
        }
        Ok(())
    }

    /// Takes hold of wgpu's mapping.
    pub fn open(&mut self) -> Result<()> {
        let Some(slice) = self.slice().filter(|it| it.buffer.raw.is_none()) else { return Ok(()) };
        self.view = match self.mode {
            MapMode::Write => View::Write(slice.wgpu().get_mapped_range_mut().map_err(unmappable)?),
            MapMode::Read => View::Read(slice.wgpu().get_mapped_range().map_err(unmappable)?),
        };
        Ok(())
    }

    /// Lets the GPU have a port that is open.
    pub fn hand_over(&mut self) {
        self.view = View::None;
        self.mapped_by_wgpu().into_iter().for_each(wgpu::Buffer::unmap);
    }

    /// Has wgpu map it again when the frame that was just submitted finishes.
    pub fn ask_back(&self, signal: &Sender<Result<()>>) {
        if let Some(buffer) = self.mapped_by_wgpu() {
            let signal = signal.clone();
            buffer.map_async(self.mode, .., move |it| _ = signal.send(it.map_err(unmappable)));
        }
    }

    /// Sets this port's one word, and returns the command that zeroes it and shows `others` to the host.
    pub fn seal(&mut self, others: &[Port]) -> Command {
        self.bytes_to_write().fill(u8::MAX);
        let buffers = others.iter().chain([&*self]).filter_map(|port| port.buffer.clone());
        Command::ToHost(Box::new((self.slice().expect("it has a word"), buffers.collect())))
    }

    pub fn runs_to_write(&mut self) -> impl Iterator<Item = WriteOnly<'_, [u8]>> {
        let Port { layout, runs, view, buffer, .. } = self;
        let (mut rest, mut start) = (writable(view, buffer, layout), 0);
        // The padding of a last word is copied too.
        rest.slice(runs.last().map_or(0, |run| run.end)..).fill(0);
        runs.iter().map(move |run| {
            let (head, tail) = std::mem::take(&mut rest).split_at(run.end - start);
            let head = head.into_slice(run.start - start..);
            (rest, start) = (tail, run.end);
            head
        })
    }

    pub fn runs_to_read(&self) -> impl Iterator<Item = &[u8]> {
        let bytes: &[u8] = match (&self.view, self.buffer.as_ref().and_then(|it| it.raw.as_ref())) {
            (View::Read(view), _) => view,
            // SAFETY: the buffer is at least this large. Its frame has finished, with a barrier for
            // the host, the memory is coherent, and nothing writes it while the port is borrowed.
            (_, Some(raw)) => unsafe { raw.mapped(self.layout.staged_bytes()).as_ref() },
            _ => &[],
        };
        self.runs.iter().map(|run| &bytes[run.clone()])
    }

    fn bytes_to_write(&mut self) -> WriteOnly<'_, [u8]> {
        writable(&mut self.view, &mut self.buffer, &self.layout)
    }

    fn slice(&self) -> Option<Slice> {
        let bytes = match self.layout {
            Layout::Bytes(bytes) => bytes,
            Layout::Texels { .. } => self.layout.staged_bytes(),
        };
        self.buffer.as_ref().map(|buffer| Slice::new(buffer, 0, bytes))
    }

    fn mapped_by_wgpu(&self) -> Option<&wgpu::Buffer> {
        self.buffer.as_ref().filter(|buffer| buffer.raw.is_none()).map(|buffer| &buffer.wgpu)
    }
}

/// Empty, if the host can't write it.
fn writable<'a>(
    view: &'a mut View,
    buffer: &'a mut Option<Shared<GpuBuffer>>,
    layout: &Layout,
) -> WriteOnly<'a, [u8]> {
    match (view, buffer.as_ref().and_then(|buffer| buffer.raw.as_ref())) {
        (View::Write(view), _) => view.slice(..),
        // SAFETY: the buffer is at least this large, no unfinished frame uses it, and the host
        // reaches its memory only through the port, which is borrowed exclusively.
        (_, Some(raw)) => unsafe { WriteOnly::new(raw.mapped(layout.staged_bytes())) },
        _ => WriteOnly::default(),
    }
}

fn unmappable(error: impl std::fmt::Display) -> Error {
    fault!(Device, "a staging buffer can't be mapped, so the device may be lost: {error}")
}
