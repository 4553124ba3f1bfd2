//! Writes and reads from outside any graph.

use super::Renderer;
use crate::capabilities::CopyTo;
use crate::components::{Lifetime, Portion, View};
use crate::error::fault;
use crate::gpu::{Layout, Place};
use crate::scene::{ResourceDesc, Watcher};
use crate::store::Request;
use crate::{Data, Result, Stream, Ticket};

impl Renderer {
    /// Queues a write to the start of a persistent buffer view, or of tightly packed rows to all of
    /// a texture view or box. It happens before the passes of the next submitted frame.
    ///
    /// # Errors
    /// If the view is not of a persistent resource, or the data doesn't fit it.
    pub fn write<T: bytemuck::NoUninit>(
        &mut self,
        target: impl Into<Portion>,
        data: &[T],
    ) -> Result<()> {
        self.take_streamed(true);
        let data: &[u8] = bytemuck::cast_slice(data);
        if let Some(place) = self.outside_place(target.into(), Some(data.len()))? {
            self.store.transfers.write(place, data.into(), None);
        }
        Ok(())
    }

    /// Asks for what a persistent view holds after all frames and writes so far, without waiting.
    /// The copy happens before the passes of the next submitted frame, which may be one of
    /// [`record_transfers`](Self::record_transfers).
    ///
    /// # Errors
    /// If the view is not of a persistent resource.
    pub fn read(&mut self, source: impl Into<Portion>) -> Result<Ticket> {
        self.take_streamed(true);
        let (reply, ticket) = Ticket::new(&self.gpu.loss);
        match self.outside_place(source.into(), None)? {
            Some(place) => self.store.transfers.read(place, reply, None),
            None => reply.send(Ok(Data::default())),
        }
        Ok(ticket)
    }

    /// The address on the GPU of a persistent buffer, or of a part of one, for SPIR-V to find in its data. A pass that follows it
    /// must [say so](crate::Dispatch::reads_by_address). It holds until the buffer is resized, replaced, swapped or despawned.
    /// An empty buffer's is 0.
    ///
    /// # Errors
    /// If the view is not of such a buffer, or the device or the executor has no addresses.
    pub fn address(&mut self, buffer: impl Into<View>) -> Result<u64> {
        self.gpu.caps.check_addresses()?;
        let view = buffer.into();
        let node = self.scene.locate(view, Watcher::NOBODY)?.node;
        let declared = ResourceDesc::declared(node, &self.scene, Watcher::NOBODY, &self.gpu.caps)?;
        if !matches!(
            declared,
            (ResourceDesc::Buffer { .. }, Lifetime::Persistent | Lifetime::Exported)
        ) {
            return Err(node
                .is_not("a persistent buffer")
                .help("bind it to a pointer among the shader's push constants"));
        }
        let place = self.outside_place(view.into(), None)?;
        Ok(if let Some(Place::Buffer(slice)) = place { slice.device_address() } else { 0 })
    }

    /// A handle for other threads to write and read through.
    pub fn stream(&self) -> Stream {
        self.inbox.stream.clone()
    }

    /// Lets frames take what streams have asked for so far. From the first call on, later requests wait for the next.
    /// Returns whether any is still to be taken.
    ///
    /// A host that renders on another thread calls this as it [syncs](crate::sync). Once it has applied those
    /// changes, each request finds its resource as the world had it when the request was made, or later.
    pub fn admit_streamed(&mut self) -> bool {
        self.inbox.admit();
        self.inbox.len() > 0
    }

    /// Queues what streams have asked for so far: `all` of it, or else until a read finds no room.
    pub(super) fn take_streamed(&mut self, all: bool) {
        for _ in 0..self.inbox.len() {
            match self.inbox.next() {
                Some(Request::Write(target, data, reply, permit)) => {
                    match self.outside_place(target, Some(data.len())) {
                        Ok(Some(place)) => {
                            self.store.transfers.write(place, data, Some((reply, permit)))
                        }
                        outcome => reply.send(outcome.map(drop)),
                    }
                }
                Some(Request::Read(source, reply, asked)) => match self.outside_place(source, None)
                {
                    Ok(Some(place)) => {
                        let (room, bytes) =
                            (&self.inbox.room_for_reads, Layout::of(&place).staged_bytes());
                        match room.try_take(bytes).or_else(|| all.then(|| room.overdraw(bytes))) {
                            Some(permit) => self.store.transfers.read(place, reply, Some(permit)),
                            None => {
                                return self.inbox.put_back(Request::Read(source, reply, asked));
                            }
                        }
                    }
                    outcome => reply.send(outcome.map(|_| Data::default())),
                },
                None => return,
            }
        }
    }

    /// Where a portion is, cut to `len` bytes of data if given. Nowhere, if it is empty.
    pub(super) fn outside_place(
        &mut self,
        portion: Portion,
        len: Option<usize>,
    ) -> Result<Option<Place>> {
        self.gpu.loss.check()?;
        let view = self.scene.locate(portion.view, Watcher::NOBODY)?;
        let node = view.node;
        let (desc, lifetime) =
            ResourceDesc::declared(node, &self.scene, Watcher::NOBODY, &self.gpu.caps)?;
        if let Lifetime::Transient(_) = lifetime {
            let error =
                fault!(WrongEntity, "{node} is transient, so it holds nothing between frames");
            return Err(error.help("make it persistent, or use an upload or readback pass"));
        }
        let mut subrange = desc.subrange(&view)?;
        match (portion.window, len) {
            (Some(window), _) => {
                let room = desc.check_window(node, &subrange, window)?;
                if let Some(len) = len.filter(|&len| len as u64 != room) {
                    return Err(fault!(
                        Size,
                        "the data has {len} bytes, and that box of {node} has {room}"
                    ));
                }
            }
            (None, Some(len)) => subrange = desc.filled_by(node, subrange, len)?,
            (None, None) => desc.check_readable(node, &subrange)?,
        }
        if subrange.is_empty() || portion.window.is_some_and(|window| window.size.contains(&0)) {
            return Ok(None);
        }
        if len.is_none() {
            let first_slice = portion.window.map_or(0, |window| window.origin[2]);
            self.gpu.caps.check_copy_source(node, desc.shape(), CopyTo::Host { first_slice })?;
        } else {
            self.gpu.caps.check_copy_target(node, desc.shape())?;
        }
        let place =
            subrange.place(&self.store.persistent(node, desc, lifetime)?, 0).within(portion.window);
        Layout::of(&place).stageable(&self.gpu.caps)?;
        Ok(Some(place))
    }
}
