//! The memory that carries data to and from the host.
//!
//! All of it is [`StagingBuffer`]s. A conveyor's slot and a prepared launch keep their own. A frame borrows
//! from [`Staging`]: parts of rings on the Vulkan executor, and whole buffers on the portable one and for relays.

mod buffer;

pub(crate) use buffer::StagingBuffer;

use super::{
    Command, Gpu, GpuBuffer, Layout, Pitch, Place, Recycler, Slice, Transfer, device_lost, poll,
    size_class, vulkan,
};
use crate::util::{Shared, Sweep, lock};
use crate::{Data, Result};
use crossbeam::channel::{Receiver, Sender, unbounded};
use crossbeam::sync::WaitGroup;
use heddle_graph::Lane;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use wgpu::MapMode;

const MIN_RING_BYTES: u64 = 128 << 10;
/// A ring doubles up to this size, and is larger only for a single transfer that is.
const MAX_RING_BYTES: u64 = 1 << 30;
/// How much mapped memory an upload in pieces needs.
const PIECE_BYTES: usize = 4 << 20;

/// Takes the result of a download, on whichever thread polls the device.
pub(crate) type Destination = Box<dyn FnOnce(Result<Data>) + Send + Sync>;

/// One frame's staging memory.
#[derive(Default)]
pub(crate) struct Staged {
    /// Indexed by [`Command::Download`].
    pub(super) downloads: Vec<Slice>,
    /// The primers that the frame shows to wgpu.
    pub(super) primers: Vec<Arc<super::portable::Primer>>,
    /// Its raw builds of acceleration structures.
    pub(super) builds: Vec<Shared<super::GpuBuild>>,
    deliveries: Vec<(Layout, Destination)>,
    pooled_uploads: Vec<StagingBuffer>,
    relayed_downloads: Vec<(StagingBuffer, Layout, Destination)>,
    upload_spans: Vec<Arc<vulkan::Span>>,
    /// One for each download, and then the word that the frame zeroes last.
    download_spans: Vec<Arc<vulkan::Span>>,
}

impl Staged {
    /// What the frame must own until it has finished.
    pub(super) fn spans(&self) -> Vec<Arc<vulkan::Span>> {
        [&self.upload_spans[..], &self.download_spans].concat()
    }
}

struct Ring {
    raw: vulkan::Ring,
    buffer: Shared<GpuBuffer>,
    bytes_since_sweep: u64,
    idle: bool,
}

/// The staging memory that frames borrow.
pub(crate) struct Staging {
    /// Each pair is for writing, and for reading. Idle buffers for writing are mapped.
    rings: [Option<Ring>; 2],
    idle: [Recycler; 2],
    give_back: Sender<(MapMode, Shared<GpuBuffer>)>,
    given_back: Receiver<(MapMode, Shared<GpuBuffer>)>,
}

impl Default for Staging {
    fn default() -> Self {
        let (give_back, given_back) = unbounded();
        Staging { rings: [None, None], idle: Default::default(), give_back, given_back }
    }
}

impl Staging {
    /// Room for the GPU to copy from, which `fill` writes. What is streamed comes with a queue, and may be relayed.
    pub fn upload(
        &mut self,
        gpu: &Gpu,
        staged: &mut Staged,
        (bytes, streamed_to): (u64, Option<&wgpu::Queue>),
        fill: impl FnOnce(wgpu::WriteOnly<[u8]>),
    ) -> Result<Slice> {
        let mut buffer = match streamed_to.and_then(|_| self.relayed(gpu, bytes, MapMode::Write)) {
            Some(buffer) => buffer,
            None if gpu.raw.is_none() => self.pooled(gpu, bytes, MapMode::Write)?,
            None => {
                let (slice, mut span) = self.span(gpu, bytes, MapMode::Write)?;
                fill(span.write());
                staged.upload_spans.push(Arc::new(span));
                return Ok(slice);
            }
        };
        buffer.open(bytes)?;
        fill(buffer.bytes_mut());
        buffer.close();
        streamed_to.into_iter().try_for_each(|queue| buffer.send(gpu, queue, bytes))?;
        let slice = buffer.slice(0, bytes);
        staged.pooled_uploads.push(buffer);
        Ok(slice)
    }

    /// Frees the pooled memory of all uploads: this frame's, and earlier frames' once they have finished.
    pub fn free_uploads(&mut self, gpu: &Gpu, staged: &mut Staged) -> Result<()> {
        staged.pooled_uploads.clear();
        poll(&gpu.device, wgpu::PollType::wait_indefinitely())?;
        self.collect();
        self.idle[0] = Recycler::default();
        Ok(())
    }

    /// Adds room for a download to the frame, and returns its index.
    pub fn download(
        &mut self,
        gpu: &Gpu,
        staged: &mut Staged,
        layout: Layout,
        to: Destination,
    ) -> Result<usize> {
        staged.downloads.push(if gpu.raw.is_some() {
            let (slice, span) = self.span(gpu, layout.staged_bytes(), MapMode::Read)?;
            staged.download_spans.push(Arc::new(span));
            slice
        } else {
            self.pooled(gpu, layout.staged_bytes().max(4), MapMode::Read)?
                .slice(0, layout.staged_bytes())
        });
        staged.deliveries.push((layout, to));
        Ok(staged.downloads.len() - 1)
    }

    /// The command for a read from outside any graph. One that is streamed may be relayed, and then arrives after later ones.
    pub fn read(
        &mut self,
        gpu: &Gpu,
        staged: &mut Staged,
        (source, is_streamed): (&Place, bool),
        to: Destination,
    ) -> Result<Command> {
        let layout = Layout::of(source);
        let Some(buffer) =
            is_streamed.then(|| self.relayed(gpu, layout.staged_bytes(), MapMode::Read)).flatten()
        else {
            return Ok(Command::Download(
                Box::new(source.clone()),
                self.download(gpu, staged, layout, to)?,
            ));
        };
        let copy = Transfer::Copy {
            from: source.clone(),
            to: Place::Buffer(buffer.slice(0, layout.staged_bytes())),
            pitch: Pitch::Aligned,
        };
        staged.relayed_downloads.push((buffer, layout, to));
        Ok(Command::Transfer(Box::new(copy)))
    }

    /// The command that ends a frame with downloads. wgpu reports even the work of a lost device
    /// as done, so a frame with rings zeroes a word to show that it ran.
    pub fn seal(&mut self, gpu: &Gpu, staged: &mut Staged) -> Result<Option<Command>> {
        if staged.download_spans.is_empty() {
            // wgpu maps at once a buffer that nothing uses, so empty downloads would overtake those of earlier frames.
            let empty = staged.downloads.iter().filter(|it| it.bytes == 0);
            let words: Vec<_> = empty.map(|it| Slice::new(&it.buffer, 0, 4)).collect();
            return Ok((!words.is_empty()).then(|| Command::ToHost(Box::new((words, Vec::new())))));
        }
        let (proof, mut span) = self.span(gpu, 4, MapMode::Read)?;
        span.write().fill(u8::MAX);
        staged.download_spans.push(Arc::new(span));
        let mut rings: Vec<_> =
            staged.downloads.iter().chain([&proof]).map(|slice| slice.buffer.clone()).collect();
        rings.dedup();
        Ok(Some(Command::ToHost(Box::new((vec![proof], rings)))))
    }

    /// The staged frame has just been submitted.
    pub fn commit(&self, gpu: &Gpu, staged: Staged, queue: &wgpu::Queue, undelivered: &WaitGroup) {
        staged.primers.iter().for_each(|primer| primer.note_submitted());
        staged.builds.iter().for_each(|build| build.note_submitted(queue));
        for mut buffer in staged.pooled_uploads {
            let (give_back, idle) = (self.give_back.clone(), buffer.buffer.clone());
            buffer.when_returned((gpu, queue), 0, move |mapped| {
                let _ = mapped.map(|()| give_back.send((MapMode::Write, idle)));
            });
        }
        for (buffer, layout, deliver) in staged.relayed_downloads {
            self.fetch((gpu, queue), buffer.buffer, layout, undelivered, deliver);
        }
        if !staged.download_spans.is_empty() {
            let undelivered = undelivered.clone();
            return vulkan::Span::when_done(staged.download_spans, queue, move |spans| {
                let has_run = spans[spans.len() - 1] == [0; 4];
                for (bytes, (layout, deliver)) in spans.iter().zip(staged.deliveries) {
                    deliver(
                        has_run
                            .then(|| unpack(bytes, &layout))
                            .ok_or_else(|| device_lost("a frame with a read didn't finish")),
                    );
                }
                drop(undelivered);
            });
        }
        // wgpu maps buffers in any order, so the last to come back delivers them all.
        let count = staged.downloads.len();
        let Some(arrived) = (count > 0).then(|| Arc::new(Mutex::new(BTreeMap::new()))) else {
            return;
        };
        for (index, (Slice { buffer, .. }, (layout, deliver))) in
            staged.downloads.into_iter().zip(staged.deliveries).enumerate()
        {
            let arrived = arrived.clone();
            self.fetch((gpu, queue), buffer, layout, undelivered, move |data| {
                let mut arrived = lock(&arrived);
                arrived.insert(index, (deliver, data));
                if arrived.len() == count {
                    std::mem::take(&mut *arrived)
                        .into_values()
                        .for_each(|(deliver, data)| deliver(data));
                }
            });
        }
    }

    /// Delivers what a frame has copied to a whole buffer, and takes that back.
    fn fetch(
        &self,
        device: (&Gpu, &wgpu::Queue),
        buffer: Shared<GpuBuffer>,
        layout: Layout,
        undelivered: &WaitGroup,
        deliver: impl FnOnce(Result<Data>) + Send + 'static,
    ) {
        let (give_back, undelivered) = (self.give_back.clone(), undelivered.clone());
        let mut returned = StagingBuffer::reusing(buffer.clone(), MapMode::Read);
        StagingBuffer::reusing(buffer, MapMode::Read).when_returned(
            device,
            layout.staged_bytes(),
            move |mapped| {
                deliver(mapped.and_then(|()| {
                    returned.open(layout.staged_bytes())?;
                    let data = unpack(returned.bytes(), &layout);
                    returned.close();
                    let _ = give_back.send((MapMode::Read, returned.buffer));
                    Ok(data)
                }));
                drop(undelivered);
            },
        );
    }

    pub fn sweep(&mut self, sweep: Sweep) {
        self.collect();
        self.idle.iter_mut().for_each(|pool| pool.sweep(sweep));
        for ring in &mut self.rings {
            ring.take_if(|ring| {
                let (size, used) =
                    (ring.buffer.wgpu.size(), std::mem::take(&mut ring.bytes_since_sweep));
                !sweep.keeps(size > MIN_RING_BYTES && used < size / 8, &mut ring.idle)
            });
        }
    }

    /// A ring that is full gives way to a larger one, and goes when its frames have finished.
    fn span(&mut self, gpu: &Gpu, bytes: u64, mode: MapMode) -> Result<(Slice, vulkan::Span)> {
        let current = &mut self.rings[usize::from(mode == MapMode::Read)];
        loop {
            if let Some(ring) = current
                && let Some(span) = ring.raw.reserve(bytes)
            {
                ring.bytes_since_sweep += bytes;
                return Ok((Slice::new(&ring.buffer, span.offset(), bytes), span));
            }
            let doubled = current.take().map_or(MIN_RING_BYTES, |ring| ring.buffer.wgpu.size() * 2);
            let size = doubled.min(MAX_RING_BYTES).max(bytes);
            let buffer = gpu.create_staging(size, mode, Lane::Raw)?;
            let raw = buffer.raw.clone().map(|raw| vulkan::Ring::new(raw, size));
            *current = raw.map(|raw| Ring { raw, buffer, bytes_since_sweep: 0, idle: false });
            assert!(current.is_some(), "rings are raw");
        }
    }

    fn pooled(&mut self, gpu: &Gpu, bytes: u64, mode: MapMode) -> Result<StagingBuffer> {
        self.collect();
        let size = size_class(bytes, gpu.caps.max_buffer_bytes());
        let idle = self.idle[usize::from(mode == MapMode::Read)].take(size);
        idle.map_or_else(
            || StagingBuffer::new(gpu, size, mode, Lane::Tracked),
            |it| Ok(StagingBuffer::reusing(it, mode)),
        )
    }

    /// Gives nothing unless a relay is worth it, and there is room for one.
    fn relayed(&mut self, gpu: &Gpu, bytes: u64, mode: MapMode) -> Option<StagingBuffer> {
        let size = Some(size_class(bytes, gpu.caps.max_buffer_bytes()))
            .filter(|&it| StagingBuffer::is_worth_relaying(gpu, it))?;
        self.collect();
        let idle = self.idle[usize::from(mode == MapMode::Read)].take(size);
        Some(StagingBuffer::reusing(idle.or_else(|| gpu.create_relayed(size, mode).ok())?, mode))
    }

    fn collect(&mut self) {
        for (mode, buffer) in self.given_back.try_iter() {
            self.idle[usize::from(mode == MapMode::Read)].put(buffer);
        }
    }
}

/// Like [`Staging::upload`], for when little memory can be mapped. The room is a buffer on the device,
/// which gets the data now, with a wait after each piece.
pub(crate) fn upload_in_pieces(
    gpu: &Gpu,
    queue: &wgpu::Queue,
    bytes: u64,
    fill: impl FnOnce(wgpu::WriteOnly<[u8]>),
) -> Result<Slice> {
    let room = gpu.create_buffer(bytes, "staging")?;
    let mut data = vec![0; bytes as usize];
    fill(wgpu::WriteOnly::from_mut(&mut data[..]));
    for (offset, piece) in (0..).step_by(PIECE_BYTES).zip(data.chunks(PIECE_BYTES)) {
        let mut source =
            StagingBuffer::new(gpu, piece.len() as u64, MapMode::Write, Lane::Tracked)?;
        source.open(source.size())?;
        source.bytes_mut().copy_from_slice(piece);
        source.close();
        gpu.guarded(|| {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&source.buffer.wgpu, 0, &room.wgpu, offset, None);
            queue.submit([encoder.finish()])
        })?;
        poll(&gpu.device, wgpu::PollType::wait_indefinitely())?;
    }
    Ok(Slice::new(&room, 0, bytes))
}

fn unpack(staged: &[u8], layout: &Layout) -> Data {
    let mut bytes = Vec::with_capacity(layout.packed_bytes() as usize);
    layout.each_run(|run, _| bytes.extend_from_slice(&staged[run]));
    Data(bytes)
}
