//! Work queued from outside any graph, which runs in order at the start of the next submitted frame.

use super::{Permit, Store};
use crate::error::fault;
use crate::gpu::{Destination, Staged, Staging, upload_in_pieces, *};
use crate::report::Reply;
use crate::{Data, Error, ErrorKind, Result};
use bevy_ecs::entity::Entity;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::{ops::Range, sync::Arc};

/// Small writes share staging memory until it reaches this size.
const BATCH_BYTES: u64 = 32 << 20;
/// A multiple of every texel size, and of the alignment that mapping needs.
const STAGING_ALIGNMENT: u64 = 16;

enum Queued {
    Gpu(Transfer),
    Write(Place, Layout, Arc<[u8]>, Option<Receipt>),
    Read(Place, Reply<Data>, Option<Arc<Permit>>),
}

impl Queued {
    /// The places that it writes or reads, apart from a fill's pattern, which never changes.
    fn places(&self) -> impl Iterator<Item = &Place> {
        let (transfer, place) = match self {
            Queued::Gpu(transfer) => (Some(transfer), None),
            Queued::Write(place, ..) | Queued::Read(place, ..) => (None, Some(place)),
        };
        transfer.into_iter().flat_map(Transfer::places).chain(place)
    }
}

/// Who waits for a streamed write, and the room that it takes until then.
pub(crate) type Receipt = (Reply<()>, Permit);

#[derive(Default)]
pub(crate) struct Transfers {
    queue: Vec<Queued>,
    /// The exports whose first contents are still in the queue. The host must not have them yet.
    pub new_exports: Vec<Object>,
    /// A conveyor's commands for the frame being recorded, and for no later one: those that follow
    /// the queue, and those that follow the passes.
    pub carried: [Vec<Command>; 2],
}

/// The work that one recorded frame carries to the GPU.
pub(crate) struct Sent {
    staged: Staged,
    queue: Vec<Queued>,
    new_exports: Vec<Object>,
    uploads: Vec<(Entity, Arc<[u8]>)>,
    /// The ranges of the pages of parameters.
    dirty: SmallVec<[(usize, Range<usize>); 2]>,
}

impl Transfers {
    pub fn push(&mut self, transfer: Transfer) {
        self.queue.push(Queued::Gpu(transfer));
    }

    pub fn write(&mut self, target: Place, data: Arc<[u8]>, receipt: Option<Receipt>) {
        let layout = Layout::of(&target);
        self.queue.push(Queued::Write(target, layout, data, receipt));
    }

    pub fn read(&mut self, source: Place, reply: Reply<Data>, permit: Option<Permit>) {
        self.queue.push(Queued::Read(source, reply, permit.map(Arc::new)));
    }

    /// Moves the work on new exports to the front, with all that must precede it, and returns its
    /// length. Work on any one object stays in order.
    pub fn promote_new_exports(&mut self) -> usize {
        let mut objects: FxHashSet<_> = self.new_exports.iter().map(Object::address).collect();
        let (mut promoted, mut rest) = (Vec::new(), Vec::new());
        for queued in self.queue.drain(..).rev() {
            if !queued.places().any(|place| objects.contains(&place.address())) {
                rest.push(queued);
                continue;
            }
            objects.extend(queued.places().map(Place::address));
            if let Queued::Gpu(Transfer::Fill { pattern, .. }) = &queued {
                objects.insert(pattern.source.address());
            }
            promoted.push(queued);
        }
        let count = promoted.len();
        self.queue.extend(rest.into_iter().chain(promoted).rev());
        count
    }

    /// Has the queued copies from the first buffer of any pair read the second instead.
    pub fn change_sources(&mut self, pairs: &[[&Object; 2]]) {
        for queued in self.queue.iter_mut().take_while(|_| !pairs.is_empty()) {
            if let Queued::Gpu(Transfer::Copy { from: Place::Buffer(from), .. }) = queued
                && let Some([_, Object::Buffer(new)]) =
                    pairs.iter().find(|[old, _]| old.address() == from.buffer.address())
            {
                from.buffer = new.clone();
            }
        }
    }

    /// Forgets the queued work that touches such a place, which would spoil every frame to come.
    pub fn abandon(&mut self, is_lost: impl Fn(&Place) -> bool) {
        let destroyed = || fault!(Device, "the host destroyed the export first");
        self.queue.retain(|queued| match queued {
            Queued::Gpu(Transfer::Copy { from, to, .. }) => !is_lost(from) && !is_lost(to),
            Queued::Gpu(Transfer::Fill { target, .. }) => !is_lost(target),
            Queued::Write(target, .., receipt) if is_lost(target) => {
                receipt.iter().for_each(|(reply, _)| reply.send(Err(destroyed())));
                false
            }
            Queued::Read(source, reply, _) if is_lost(source) => {
                reply.send(Err(destroyed()));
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
        self.staging.download(&self.gpu, staged, layout, to)
    }

    /// The commands that start a frame. It may add to `last`, which end it. All stays queued
    /// until [`take_sent`](Self::take_sent).
    pub fn stage(
        &mut self,
        queue: &wgpu::Queue,
        staged: &mut Staged,
        last: &mut Vec<Command>,
    ) -> Result<Vec<Command>> {
        puffin::profile_function!();
        let Store { transfers, staging, gpu, .. } = self;
        let mut draft = Draft::of(&transfers.queue, staging, gpu, staged)?;
        for (pass, data) in &self.fresh_uploads {
            // The buffer takes the data in its staged form.
            let (buffer, layout) = &self.uploads[pass];
            let target = Slice::new(buffer, 0, layout.staged_bytes());
            draft.write(Place::Buffer(target), layout.clone(), data);
        }
        for page in &self.arena.pages {
            let Some(range) = page.dirty.clone() else { continue };
            let target = Slice::new(&page.buffer, range.start as u64, range.len() as u64);
            draft.write(
                Place::Buffer(target),
                Layout::Bytes(range.len() as u64),
                &page.shadow[range],
            );
        }
        let mut commands = draft.finish(staging, gpu, queue, staged)?;
        commands.append(&mut transfers.carried[0]);
        last.append(&mut transfers.carried[1]);
        last.extend(staging.seal(gpu, staged)?);
        Ok(commands)
    }

    /// The commands for only the first `count` of the queue, to submit apart from any frame. They stay
    /// queued until [`commit_first`](Self::commit_first).
    pub fn stage_first(
        &mut self,
        count: usize,
        queue: &wgpu::Queue,
        staged: &mut Staged,
    ) -> Result<Vec<Command>> {
        let Store { transfers, staging, gpu, .. } = self;
        let draft = Draft::of(&transfers.queue[..count], staging, gpu, staged)?;
        let mut commands = draft.finish(staging, gpu, queue, staged)?;
        commands.extend(staging.seal(gpu, staged)?);
        Ok(commands)
    }

    /// Takes away all that has just been staged, so that another frame can be staged after it.
    pub fn take_sent(&mut self, staged: Staged) -> Sent {
        let pages = self.arena.pages.iter_mut().enumerate();
        Sent {
            staged,
            queue: std::mem::take(&mut self.transfers.queue),
            new_exports: std::mem::take(&mut self.transfers.new_exports),
            uploads: self.fresh_uploads.drain().collect(),
            dirty: pages.filter_map(|(index, page)| Some((index, page.dirty.take()?))).collect(),
        }
    }

    /// The frame will never be submitted, so its work is due again, before any that has been queued since.
    pub fn put_back(&mut self, Sent { queue, new_exports, uploads, dirty, .. }: Sent) {
        self.transfers.queue.splice(..0, queue);
        self.transfers.new_exports.extend(new_exports);
        for (pass, data) in uploads.into_iter().filter(|it| self.uploads.contains_key(&it.0)) {
            self.fresh_uploads.entry(pass).or_insert(data);
        }
        dirty.into_iter().for_each(|(page, range)| self.arena.pages[page].mark(range));
    }

    /// The frame was submitted: its queued work is done with, and its results are awaited.
    pub fn commit(&mut self, sent: Sent, queue: &wgpu::Queue) {
        self.await_results(sent.queue, sent.staged, queue);
    }

    /// The first `count` of the queue were submitted.
    pub fn commit_first(&mut self, count: usize, staged: Staged, queue: &wgpu::Queue) {
        let submitted = self.transfers.queue.drain(..count).collect();
        self.await_results(submitted, staged, queue);
    }

    fn await_results(&mut self, submitted: Vec<Queued>, staged: Staged, queue: &wgpu::Queue) {
        self.staging.commit(&self.gpu, staged, queue, &self.undelivered);
        let streamed: Vec<_> = (submitted.into_iter())
            .filter_map(
                |queued| if let Queued::Write(.., receipt) = queued { receipt } else { None },
            )
            .collect();
        if !streamed.is_empty() {
            let undelivered = self.undelivered.clone();
            let acknowledge = self.gpu.verdicts.after(move |outcome| {
                for (reply, permit) in streamed {
                    drop(permit);
                    reply.send(outcome.clone());
                }
                drop(undelivered);
            });
            queue.on_submitted_work_done(|| acknowledge(Ok(())));
        }
    }
}

/// Commands in order, with gaps for the writes that have no staging memory yet.
struct Draft<'a> {
    commands: Vec<Command>,
    writes: Vec<Write<'a>>,
}

impl<'a> Draft<'a> {
    fn of(
        queue: &'a [Queued],
        staging: &mut Staging,
        gpu: &Gpu,
        staged: &mut Staged,
    ) -> Result<Self> {
        let mut draft = Draft { commands: Vec::with_capacity(queue.len()), writes: Vec::new() };
        for queued in queue {
            match queued {
                Queued::Gpu(transfer) => {
                    draft.commands.push(Command::Transfer(Box::new(transfer.clone())))
                }
                Queued::Write(target, layout, data, receipt) => {
                    draft.write(target.clone(), layout.clone(), data).is_streamed =
                        receipt.is_some()
                }
                Queued::Read(source, reply, permit) => {
                    let (reply, room) = (reply.clone(), permit.clone());
                    let to = Box::new(move |data| {
                        drop(room);
                        reply.send(data)
                    });
                    draft.commands.push(staging.read(
                        gpu,
                        staged,
                        (source, permit.is_some()),
                        to,
                    )?);
                }
            }
        }
        Ok(draft)
    }

    fn write(&mut self, target: Place, layout: Layout, data: &'a [u8]) -> &mut Write<'a> {
        let command = self.commands.len();
        self.commands.push(Command::Nothing);
        self.writes.push_mut(Write { command, target, layout, data, is_streamed: false })
    }

    /// Puts the writes' data in staging memory, and their copies in the gaps.
    fn finish(
        mut self,
        staging: &mut Staging,
        gpu: &Gpu,
        queue: &wgpu::Queue,
        staged: &mut Staged,
    ) -> Result<Vec<Command>> {
        let mapped = batches(&self.writes).map(|(batch, bytes)| {
            let streamed_to = batch.iter().any(|it| it.is_streamed).then_some(queue);
            staging.upload(gpu, staged, (bytes, streamed_to), |room| fill(room, batch))
        });
        let rooms: Vec<_> = match mapped.collect() {
            // wgpu maps only one type of memory, whose heap may be small.
            Err::<_, Error>(error)
                if error.kind() == ErrorKind::OutOfMemory
                    && gpu.caps.lane == heddle_graph::Lane::Tracked =>
            {
                staging.free_uploads(gpu, staged)?;
                batches(&self.writes)
                    .map(|(batch, bytes)| {
                        upload_in_pieces(gpu, queue, bytes, |room| fill(room, batch))
                    })
                    .collect()
            }
            rooms => rooms,
        }?;
        for ((batch, _), room) in batches(&self.writes).zip(rooms) {
            batch.iter().fold(room.offset, |offset, write| {
                let from =
                    Place::Buffer(Slice::new(&room.buffer, offset, write.layout.staged_bytes()));
                let copy = Transfer::Copy { from, to: write.target.clone(), pitch: Pitch::Aligned };
                self.commands[write.command] = Command::Transfer(Box::new(copy));
                offset + write.room()
            });
        }
        Ok(self.commands)
    }
}

/// The runs of writes that share staging memory, each with its size.
fn batches<'a, 'b>(mut rest: &'a [Write<'b>]) -> impl Iterator<Item = (&'a [Write<'b>], u64)> {
    std::iter::from_fn(move || {
        let (mut count, mut bytes) = (1, rest.first()?.room());
        while count < rest.len() && bytes + rest[count].room() <= BATCH_BYTES {
            (count, bytes) = (count + 1, bytes + rest[count].room());
        }
        Some((rest.split_off(..count)?, bytes))
    })
}

struct Write<'a> {
    /// The position that its copy takes among the frame's first commands.
    command: usize,
    target: Place,
    layout: Layout,
    data: &'a [u8],
    is_streamed: bool,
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
