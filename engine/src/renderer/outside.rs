//! Writes and reads from outside any graph.

use super::Renderer;
use crate::components::{Lifetime, Portion};
use crate::form::{Extent, Form};
use crate::gpu::{Command, CopyTo, Gpu, Layout, Object, Place, Window};
use crate::scene::{Node, Watcher};
use crate::stream::Request;
use crate::{Data, HostObject, Report, Result, Stream, Ticket, error::fault};
use bevy_ecs::entity::Entity;

/// A frame that a conveyor has submitted.
pub(crate) struct Submitted {
    pub frame: u64,
    pub index: wgpu::SubmissionIndex,
    pub report: Report,
}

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
    /// The copy happens before the passes of the next submitted frame.
    ///
    /// # Errors
    /// If the view is not of a persistent resource.
    pub fn read(&mut self, source: impl Into<Portion>) -> Result<Ticket> {
        self.take_streamed(true);
        let (reply, ticket) = Ticket::new(&self.store.gpu.loss);
        match self.outside_place(source.into(), None)? {
            Some(place) => self.store.transfers.read(place, reply, None),
            None => drop(reply.send(Ok(Data::default()))),
        }
        Ok(ticket)
    }

    /// A handle for other threads to write and read through.
    pub fn stream(&self) -> Stream {
        self.inbox.stream.clone()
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
                        outcome => drop(reply.send(outcome.map(drop))),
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
                    outcome => drop(reply.send(outcome.map(|_| Data::default()))),
                },
                None => return,
            }
        }
    }

    /// Where a portion is, cut to `len` bytes of data if given. Nowhere, if it is empty.
    fn outside_place(&mut self, portion: Portion, len: Option<usize>) -> Result<Option<Place>> {
        self.store.gpu.loss.check()?;
        let view = self.scene.locate(portion.view, Watcher::NOBODY)?;
        let node = view.node;
        let (form, lifetime) = Form::declared(node, &self.scene, Watcher::NOBODY, &self.store.gpu)?;
        if let Lifetime::Transient(_) = lifetime {
            let error =
                fault!(WrongEntity, "{node} is transient, so it holds nothing between frames");
            return Err(error.help("make it persistent, or use an upload or readback pass"));
        }
        let mut extent = form.extent(&view)?;
        match (portion.window, len) {
            (Some(window), _) => check_window(node, &form, &extent, window, len)?,
            (None, Some(len)) => extent = form.filled_by(node, extent, len)?,
            (None, None) => form.check_readable(node)?,
        }
        if extent.is_empty() || portion.window.is_some_and(|window| window.size.contains(&0)) {
            return Ok(None);
        }
        if len.is_none() {
            let first_slice = portion.window.map_or(0, |window| window.origin[2]);
            self.store.gpu.check_copy_source(node, &form, CopyTo::Host { first_slice })?;
        }
        let mut place = extent.place(&self.store.persistent(node, form, lifetime)?, 0);
        if let Place::Texture(texels) = &mut place {
            texels.window = portion.window.map(Box::new);
        }
        self.store.stageable(&Layout::of(&place))?;
        Ok(Some(place))
    }
}

/// The steps of a [`Conveyor`](crate::Conveyor)'s frame.
impl Renderer {
    pub(crate) fn gpu(&mut self) -> &mut Gpu {
        &mut self.store.gpu
    }

    /// Brings a graph up to date for a frame in which no pass may be held back.
    pub(crate) fn prepare_whole(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
    ) -> Result<()> {
        self.make_room()?;
        self.refresh(graph, imports, true)?;
        let report = self.compiled(Some(graph)).map(|compiled| &compiled.report);
        let fault = report.filter(|it| !it.held_back.is_empty()).and_then(|it| it.faults.first());
        fault.cloned().map_or(Ok(()), Err)
    }

    /// Where a write of all of a portion goes.
    pub(crate) fn place_to_fill(&mut self, target: Portion) -> Result<Option<Place>> {
        let Some(place) = self.outside_place(target, None)? else { return Ok(None) };
        self.outside_place(target, Some(Layout::of(&place).packed_bytes() as usize))
    }

    /// Where a portion will be once the prepared frame's history has advanced and its swaps are made.
    pub(crate) fn place_after_frame(
        &mut self,
        graph: Entity,
        source: Portion,
    ) -> Result<Option<Place>> {
        let Some(mut place) = self.outside_place(source, None)? else { return Ok(None) };
        let resource = self.scene.locate(source.view, Watcher::NOBODY)?.node.entity;
        if let Some(compiled) = self.compiled(Some(graph)) {
            let moved = compiled.lowered.moves.iter().find(|&&(to, _)| to == resource);
            let owner = moved.map_or(resource, |&(_, from)| from);
            let object = self.store.copy_of(owner, compiled.written_history.contains(&owner));
            match (&mut place, object.clone()) {
                (Place::Buffer(slice), Object::Buffer(buffer)) => slice.buffer = buffer,
                (Place::Texture(texels), Object::Texture(texture)) => texels.texture = texture,
                _ => unreachable!("only resources of one form are swapped"),
            }
        }
        Ok(Some(place))
    }

    /// Submits the prepared frame with commands around its passes.
    pub(crate) fn submit_around(
        &mut self,
        graph: Entity,
        first: Vec<Command>,
        mut last: Vec<Command>,
        done: impl FnOnce() + Send + 'static,
    ) -> Result<Submitted> {
        // Even an empty frame needs a command buffer, to call `done`.
        last.push(Command::Nothing);
        self.store.transfers.carried = [first, last];
        let submitted = self.encode(Some(graph)).and_then(|frame| {
            frame.buffers.last().expect("`last` is in one").on_submitted_work_done(done);
            Ok((frame.number(), frame.submit()?))
        });
        self.store.transfers.carried = Default::default();
        let (frame, report) = submitted?;
        let index = self.in_flight.back().expect("it was just submitted").clone();
        Ok(Submitted { frame, index, report })
    }
}

fn check_window(
    node: &Node,
    form: &Form,
    extent: &Extent,
    window: Window,
    len: Option<usize>,
) -> Result<()> {
    let (Form::Texture { shape, .. }, Extent::Texels { mips, layers }) = (form, extent) else {
        return Err(fault!(Size, "{node} is a buffer, so it has no boxes"));
    };
    if !shape.is_copyable() {
        let (format, samples) = (shape.format, shape.samples);
        return Err(fault!(
            Unsupported,
            "{node} is {format:?} with {samples} samples, so it has no boxes"
        ));
    }
    let (Window { origin, size }, level) = (window, shape.extent(mips.start, layers.len() as u32));
    let level = [level.width, level.height, level.depth_or_array_layers];
    if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > level[axis]) {
        return Err(fault!(
            Size,
            "a box of {size:?} at {origin:?} is outside that part of {node}, which is {level:?}"
        ));
    }
    let room = size.map(u64::from).iter().product::<u64>() * u64::from(shape.texel_bytes());
    match len.filter(|&len| len as u64 != room) {
        Some(len) => {
            Err(fault!(Size, "the data has {len} bytes, and that box of {node} has {room}"))
        }
        None => Ok(()),
    }
}
