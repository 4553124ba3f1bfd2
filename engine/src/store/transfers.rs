//! Work queued from outside any graph, which runs in order at the start of the next submitted frame.

use super::{Destination, Staged, Store};
use crate::gpu::*;
use crate::stream::Permit;
use crate::{Data, Result, error::fault};
use crossbeam::channel::Sender;
use std::sync::Arc;

/// Small writes share staging memory until it reaches this size.
const BATCH_BYTES: u64 = 32 << 20;
/// A multiple of every texel size, and of the alignment that mapping needs.
const STAGING_ALIGNMENT: u64 = 16;

enum Queued {
    Gpu(Transfer),
    Write(Place, Layout, Arc<[u8]>, Option<Receipt>),
    Read(Place, Sender<Result<Data>>, Option<Permit>),
}

/// Who waits for a streamed write, and the room that it takes until then.
pub(crate) type Receipt = (Sender<Result<()>>, Permit);

#[derive(Default)]
pub(crate) struct Transfers {
    queue: Vec<Queued>,
    /// A conveyor's commands for the frame being recorded, and for no later one: those that follow
    /// the queue, and those that follow the passes.
    pub carried: [Vec<Command>; 2],
}

impl Transfers {
    pub fn push(&mut self, transfer: Transfer) {
        self.queue.push(Queued::Gpu(transfer));
    }

    pub fn write(&mut self, target: Place, data: Arc<[u8]>, receipt: Option<Receipt>) {
        let layout = Layout::of(&target);
        self.queue.push(Queued::Write(target, layout, data, receipt));
    }

    pub fn read(&mut self, source: Place, reply: Sender<Result<Data>>, permit: Option<Permit>) {
        self.queue.push(Queued::Read(source, reply, permit));
    }

    /// Forgets the queued work that touches such a place, which would spoil every frame to come.
    pub fn abandon(&mut self, is_lost: impl Fn(&Place) -> bool) {
        let destroyed = || fault!(Device, "the host destroyed the export first");
        self.queue.retain(|queued| match queued {
            Queued::Gpu(Transfer::Copy { from, to, .. }) => !is_lost(from) && !is_lost(to),
            Queued::Gpu(Transfer::Fill { target, .. }) => !is_lost(target),
            Queued::Write(target, .., receipt) if is_lost(target) => {
                receipt.iter().for_each(|(reply, _)| drop(reply.send(Err(destroyed()))));
                false
            }
            Queued::Read(source, reply, _) if is_lost(source) => {
                let _ = reply.send(Err(destroyed()));
                false
            }
            Queued::Write(..) | Queued::Read(..) => true,
        });
    }
}

impl Store {
    /// Adds room for a download to the frame, and returns its index.
    pub fn stage_download(
        &mut self,
        staged: &mut Staged,
        layout: Layout,
        to: Destination,
    ) -> Result<usize> {
        self.staging.download(&mut self.gpu, staged, layout, to)
    }

    /// The commands that start a frame. It may add to `last`, which end it. All stays queued
    /// until [`commit`](Self::commit).
    pub fn stage(&mut self, staged: &mut Staged, last: &mut Vec<Command>) -> Result<Vec<Command>> {
        puffin::profile_function!();
        let mut commands = Vec::with_capacity(self.transfers.queue.len());
        let mut writes = Vec::new();
        let mut write = |commands: &mut Vec<_>, target, layout, data| {
            writes.push(Write { command: commands.len(), target, layout, data });
            commands.push(Command::Nothing);
        };
        for queued in &self.transfers.queue {
            match queued {
                Queued::Gpu(transfer) => {
                    commands.push(Command::Transfer(Box::new(transfer.clone())))
                }
                Queued::Write(target, layout, data, _) => {
                    write(&mut commands, target.clone(), layout.clone(), &data[..])
                }
                Queued::Read(source, reply, _) => {
                    let reply = reply.clone();
                    let to = Box::new(move |data| drop(reply.send(data)));
                    let index =
                        self.staging.download(&mut self.gpu, staged, Layout::of(source), to)?;
                    commands.push(Command::Download(Box::new(source.clone()), index));
                }
            }
        }
        for (pass, data) in &self.fresh_uploads {
            // The buffer takes the data in its staged form.
            let (buffer, layout) = &self.uploads[pass];
            write(
                &mut commands,
                Place::Buffer(Slice::new(buffer, 0, layout.staged_bytes())),
                layout.clone(),
                data,
            );
        }
        for page in &self.arena.pages {
            let Some(range) = page.dirty.clone() else { continue };
            let target = Slice::new(&page.buffer, range.start as u64, range.len() as u64);
            write(
                &mut commands,
                Place::Buffer(target),
                Layout::Bytes(range.len() as u64),
                &page.shadow[range],
            );
        }

        let mut rest = &writes[..];
        while !rest.is_empty() {
            let (mut count, mut bytes) = (1, rest[0].room());
            while count < rest.len() && bytes + rest[count].room() <= BATCH_BYTES {
                (count, bytes) = (count + 1, bytes + rest[count].room());
            }
            let batch;
            (batch, rest) = rest.split_at(count);
            let room =
                self.staging.upload(&mut self.gpu, staged, bytes, |room| fill(room, batch))?;
            batch.iter().fold(room.offset, |offset, write| {
                let from =
                    Place::Buffer(Slice::new(&room.buffer, offset, write.layout.staged_bytes()));
                let copy = Transfer::Copy { from, to: write.target.clone(), pitch: Pitch::Aligned };
                commands[write.command] = Command::Transfer(Box::new(copy));
                offset + write.room()
            });
        }
        commands.append(&mut self.transfers.carried[0]);
        last.append(&mut self.transfers.carried[1]);
        last.extend(self.staging.seal(&mut self.gpu, staged)?);
        Ok(commands)
    }

    /// The staged frame was submitted: its queued work is done with, and its results are awaited.
    pub fn commit(&mut self, staged: Staged, queue: &wgpu::Queue) {
        self.fresh_uploads.clear();
        self.arena.pages.iter_mut().for_each(|page| page.dirty = None);
        self.staging.commit(staged, queue, &self.undelivered);
        let streamed: Vec<_> = (self.transfers.queue.drain(..))
            .filter_map(|queued| match queued {
                Queued::Write(.., Some((reply, permit))) => Some((Some(reply), permit)),
                Queued::Read(.., Some(permit)) => Some((None, permit)),
                _ => None,
            })
            .collect();
        if !streamed.is_empty() {
            let undelivered = self.undelivered.clone();
            queue.on_submitted_work_done(move || {
                for (reply, permit) in streamed {
                    drop(permit);
                    reply.iter().for_each(|reply| drop(reply.send(Ok(()))));
                }
                drop(undelivered);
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

fn fill(mut mapped: wgpu::WriteOnly<[u8]>, writes: &[Write]) {
    let mut offset = 0;
    for write in writes {
        let bytes = write.layout.staged_bytes() as usize;
        let mut room = mapped.slice(offset..offset + bytes);
        // The padding of a last word is copied too.
        room.slice(bytes - 4..).fill(0);
        write
            .layout
            .each_run(|staged, packed| room.slice(staged).copy_from_slice(&write.data[packed]));
        offset += write.room() as usize;
    }
}
