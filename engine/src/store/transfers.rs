//! Work queued from outside any graph, which runs in order at the start of the next submitted
//! frame, and the staging buffers that carry data to and from the host.

use super::Store;
use crate::gpu::*;
use crate::{Data, Result, error::fault};
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::sync::Arc;
use wgpu::MapMode;

/// Small writes share a staging buffer until it reaches this size.
const STAGING_BYTES: u64 = 32 << 20;

/// A multiple of every texel size, and of the alignment that mapping needs.
const STAGING_ALIGNMENT: u64 = 16;

enum Queued {
    Gpu(Transfer),
    Write(Place, Layout, Arc<[u8]>),
    Read(Place, Sender<Result<Data>>),
}

/// Takes the result of a download, on whichever thread polls the device.
pub(crate) type Destination = Box<dyn FnOnce(Result<Data>) + Send + Sync>;

pub(crate) struct Transfers {
    queue: Vec<Queued>,
    /// Staging buffers for writing, all mapped, and those for reading.
    idle: [Pool; 2],
    give_back: Sender<(MapMode, Shared<GpuBuffer>)>,
    given_back: Receiver<(MapMode, Shared<GpuBuffer>)>,
}

impl Default for Transfers {
    fn default() -> Self {
        let (give_back, given_back) = unbounded();
        Transfers { queue: Vec::new(), idle: Default::default(), give_back, given_back }
    }
}

/// One frame's staging buffers.
#[derive(Default)]
pub(crate) struct Staged {
    uploads: Vec<Shared<GpuBuffer>>,
    /// Indexed by [`Command::Download`].
    pub downloads: Vec<Shared<GpuBuffer>>,
    deliveries: Vec<(Layout, Destination)>,
}

impl Transfers {
    pub fn push(&mut self, transfer: Transfer) {
        self.queue.push(Queued::Gpu(transfer));
    }

    /// `target` is either what `layout` describes, or a buffer that takes the staged form.
    pub fn write(&mut self, target: Place, layout: Layout, data: Arc<[u8]>) {
        self.queue.push(Queued::Write(target, layout, data));
    }

    pub fn read(&mut self, source: Place, reply: Sender<Result<Data>>) {
        self.queue.push(Queued::Read(source, reply));
    }

    /// Forgets the queued work that touches such a place, which would spoil every frame to come.
    pub fn abandon(&mut self, is_lost: impl Fn(&Place) -> bool) {
        self.queue.retain(|queued| match queued {
            Queued::Gpu(Transfer::Copy { from, to, .. }) => !is_lost(from) && !is_lost(to),
            Queued::Gpu(Transfer::Fill { target, .. }) | Queued::Write(target, ..) => {
                !is_lost(target)
            }
            Queued::Read(source, reply) if is_lost(source) => {
                let _ = reply
                    .send(Err(fault!(Device, "the host destroyed the export before it was read")));
                false
            }
            Queued::Read(..) => true,
        });
    }

    pub(super) fn sweep(&mut self, sweep: Sweep) {
        self.collect();
        self.idle.iter_mut().for_each(|pool| pool.sweep(sweep));
    }

    fn collect(&mut self) {
        for (mode, buffer) in self.given_back.try_iter() {
            self.idle[usize::from(mode == MapMode::Read)].put(buffer);
        }
    }

    fn staging(&mut self, gpu: &mut Gpu, bytes: u64, mode: MapMode) -> Result<Shared<GpuBuffer>> {
        self.collect();
        let size = size_class(bytes, gpu.max_buffer_bytes());
        let idle = self.idle[usize::from(mode == MapMode::Read)].take(size);
        idle.map_or_else(|| gpu.create_staging(size, mode), Ok)
    }
}

impl Store {
    /// Adds a staging buffer for a download to the frame, and returns its index.
    pub fn stage_download(
        &mut self,
        staged: &mut Staged,
        layout: Layout,
        to: Destination,
    ) -> Result<usize> {
        staged.downloads.push(self.transfers.staging(
            &mut self.gpu,
            layout.staged_bytes(),
            MapMode::Read,
        )?);
        staged.deliveries.push((layout, to));
        Ok(staged.downloads.len() - 1)
    }

    /// The commands that start a frame. All stays queued until [`commit`](Self::commit).
    pub fn stage(&mut self, staged: &mut Staged) -> Result<Vec<Command>> {
        puffin::profile_function!();
        let queue = std::mem::take(&mut self.transfers.queue);
        let commands = self.stage_queue(&queue, staged);
        self.transfers.queue = queue;
        commands
    }

    fn stage_queue(&mut self, queue: &[Queued], staged: &mut Staged) -> Result<Vec<Command>> {
        let mut commands = Vec::with_capacity(queue.len());
        let mut writes = Vec::new();
        for queued in queue {
            commands.push(match queued {
                Queued::Gpu(transfer) => Command::Transfer(Box::new(transfer.clone())),
                Queued::Write(target, layout, data) => {
                    writes.push(Write {
                        command: commands.len(),
                        target: target.clone(),
                        layout: layout.clone(),
                        data,
                    });
                    Command::Nothing
                }
                Queued::Read(source, reply) => {
                    let reply = reply.clone();
                    let to = Box::new(move |data| drop(reply.send(data)));
                    Command::Download(
                        Box::new(source.clone()),
                        self.stage_download(staged, Layout::of(source), to)?,
                    )
                }
            });
        }
        for (pass, data) in &self.fresh_uploads {
            let (buffer, layout) = &self.uploads[pass];
            let target = Place::Buffer(Slice::new(buffer, 0, layout.staged_bytes()));
            writes.push(Write { command: commands.len(), target, layout: layout.clone(), data });
            commands.push(Command::Nothing);
        }
        for page in &self.arena.pages {
            let Some(range) = page.dirty.clone() else { continue };
            let target =
                Place::Buffer(Slice::new(&page.buffer, range.start as u64, range.len() as u64));
            let (layout, data) = (Layout::of(&target), &page.shadow[range]);
            writes.push(Write { command: commands.len(), target, layout, data });
            commands.push(Command::Nothing);
        }

        let mut rest = &writes[..];
        while !rest.is_empty() {
            let (mut count, mut bytes) = (1, rest[0].room());
            while count < rest.len() && bytes + rest[count].room() <= STAGING_BYTES {
                (count, bytes) = (count + 1, bytes + rest[count].room());
            }
            let buffer = self.transfers.staging(&mut self.gpu, bytes, MapMode::Write)?;
            fill(&buffer, &rest[..count], &mut commands)?;
            staged.uploads.push(buffer);
            rest = &rest[count..];
        }
        Ok(commands)
    }

    /// The staged frame was submitted: its queued work is done with, and its results are awaited.
    pub fn commit(&mut self, staged: Staged) {
        self.transfers.queue.clear();
        self.fresh_uploads.clear();
        self.arena.pages.iter_mut().for_each(|page| page.dirty = None);
        for buffer in staged.uploads {
            let give_back = self.transfers.give_back.clone();
            buffer.wgpu.clone().map_async(MapMode::Write, .., move |mapped| {
                let _ = mapped.map(|()| give_back.send((MapMode::Write, buffer)));
            });
        }
        for (buffer, (layout, deliver)) in staged.downloads.into_iter().zip(staged.deliveries) {
            let give_back = self.transfers.give_back.clone();
            buffer.wgpu.clone().map_async(MapMode::Read, .., move |mapped| {
                deliver(mapped.map_err(unmappable).and_then(|()| {
                    let data =
                        unpack(&buffer.wgpu.get_mapped_range(..).map_err(unmappable)?, &layout);
                    buffer.wgpu.unmap();
                    let _ = give_back.send((MapMode::Read, buffer));
                    Ok(data)
                }));
            });
        }
    }
}

struct Write<'a> {
    /// The position that its copy takes among the frame's first commands.
    command: usize,
    target: Place,
    layout: Layout,
    data: &'a [u8],
}

impl Write<'_> {
    fn room(&self) -> u64 {
        self.layout.staged_bytes().next_multiple_of(STAGING_ALIGNMENT)
    }
}

fn fill(buffer: &Shared<GpuBuffer>, writes: &[Write], commands: &mut [Command]) -> Result<()> {
    let mut mapped = buffer.wgpu.get_mapped_range_mut(..).map_err(unmappable)?;
    let mut offset = 0;
    for write in writes {
        let bytes = write.layout.staged_bytes();
        let mut room = mapped.slice(offset as usize..(offset + bytes) as usize);
        // The padding of a last word is copied too.
        room.slice(bytes as usize - 4..).fill(0);
        write
            .layout
            .each_run(|staged, packed| room.slice(staged).copy_from_slice(&write.data[packed]));
        let from = Place::Buffer(Slice::new(buffer, offset, bytes));
        let copy = Transfer::Copy { from, to: write.target.clone(), pitch: Pitch::Aligned };
        commands[write.command] = Command::Transfer(Box::new(copy));
        offset += write.room();
    }
    drop(mapped);
    buffer.wgpu.unmap();
    Ok(())
}

fn unpack(staged: &[u8], layout: &Layout) -> Data {
    let mut bytes = Vec::with_capacity(layout.packed_bytes() as usize);
    layout.each_run(|run, _| bytes.extend_from_slice(&staged[run]));
    Data(bytes)
}

fn unmappable(error: impl std::fmt::Display) -> crate::Error {
    fault!(Device, "a staging buffer can't be mapped, so the device may be lost: {error}")
}
