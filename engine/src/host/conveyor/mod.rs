//! Carries frames of data through a graph and back, several at a time.

mod inputs;
mod outputs;
mod port;

pub use inputs::Inputs;
pub use outputs::{Deliveries, Outputs};

use crate::error::fault;
use crate::gpu::{Command, Gpu, Layout, Pitch, Place, Transfer};
use crate::report::Loss;
use crate::{Error, HostObject, Portion, Renderer, Report, Result};
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, Sender, unbounded};
use outputs::Flight;
use port::Port;
use std::mem::take;
use std::sync::{Arc, Weak};
use wgpu::MapMode;

const DEFAULT_SLOTS: usize = 3;

/// Carries frames of data, such as video, into a graph's persistent resources and out of others.
///
/// Each frame takes a *slot* of mapped memory, from [`stage`](Self::stage) until its [`Outputs`] are
/// dropped. The host fills and reads that memory in place, on any thread, while the GPU works on
/// other slots. Nothing is planned or allocated for a frame unless a size has changed.
///
/// ```
/// # use heddle::*;
/// let mut engine = Engine::headless()?;
/// let [source, result] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(2)));
/// let graph = engine.spawn((Graph, passes![CopyPass::new(source, result)]));
///
/// let (conveyor, deliveries) = Conveyor::new(graph);
/// let mut conveyor = conveyor.input(source).output(result);
/// let reader = std::thread::spawn(move || -> Result<Vec<Vec<u32>>> {
///     deliveries.map(|outputs| outputs?.read(0)).collect()
/// });
/// for number in 0..10u32 {
///     let mut inputs = conveyor.stage(engine.renderer())?;
///     inputs.write(0, &[number, number * 2])?;
///     conveyor.submit(engine.renderer(), inputs, &[])?;
/// }
/// drop(conveyor);
/// assert_eq!(reader.join().unwrap()?[9], [9, 18]);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Conveyor {
    graph: Entity,
    inputs: Vec<Portion>,
    outputs: Vec<Portion>,
    slots: usize,
    slots_made: usize,
    idle: (Sender<Slot>, Receiver<Slot>),
    flights: async_channel::Sender<Flight>,
}

/// One frame's staging memory.
#[derive(Default)]
struct Slot {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// That of the device which the memory is on.
    loss: Weak<Loss>,
}

impl Slot {
    fn is_on(&self, gpu: &Gpu) -> bool {
        std::ptr::eq(self.loss.as_ptr(), Arc::as_ptr(&gpu.loss))
    }
}

/// The right to a slot, which returns to its conveyor when this is dropped.
struct Lease {
    /// It is taken out while the GPU may have it, so that only a frame that is seen to finish
    /// passes its memory on.
    slot: Slot,
    home: Sender<Slot>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = self.home.send(take(&mut self.slot));
    }
}

impl Conveyor {
    /// A conveyor through this graph, and the end where its results arrive.
    pub fn new(graph: Entity) -> (Conveyor, Deliveries) {
        let (flights, arrivals) = async_channel::unbounded();
        let conveyor = Conveyor {
            graph,
            inputs: Vec::new(),
            outputs: Vec::new(),
            slots: DEFAULT_SLOTS,
            slots_made: 0,
            idle: unbounded(),
            flights,
        };
        (conveyor, Deliveries::new(arrivals))
    }

    /// Adds a persistent resource, or part of one, to write before each frame's passes. Inputs are
    /// numbered from 0.
    pub fn input(mut self, target: impl Into<Portion>) -> Self {
        self.inputs.push(target.into());
        self
    }

    /// Adds a persistent resource, or part of one, to read after each frame's passes. Outputs are
    /// numbered from 0.
    pub fn output(mut self, source: impl Into<Portion>) -> Self {
        self.outputs.push(source.into());
        self
    }

    /// How many frames may be under way: being filled, on the GPU, or being read. The default is 3.
    /// At most [`Options::frames_in_flight`](crate::Options::frames_in_flight) are on the GPU.
    pub fn slots(self, slots: usize) -> Self {
        Conveyor { slots: slots.max(1), ..self }
    }

    /// Whether every slot is taken, so that [`stage`](Self::stage) would wait.
    pub fn is_full(&self) -> bool {
        self.slots_made >= self.slots && self.idle.1.is_empty()
    }

    /// Takes a slot, with room for the inputs at their present sizes.
    ///
    /// While the conveyor [is full](Self::is_full), it waits for some [`Outputs`] to be dropped. So a
    /// thread that takes the deliveries itself must ask first.
    ///
    /// # Errors
    /// If an input is not persistent or can't be written, or there is no memory for it. In a browser,
    /// if it would have to wait.
    pub fn stage(&mut self, renderer: &mut Renderer) -> Result<Inputs> {
        puffin::profile_function!();
        renderer.gpu().loss.check()?;
        if cfg!(target_family = "wasm") && self.is_full() {
            return Err(cannot_wait("`is_full`"));
        }
        // Every slot is made before any is reused, so that memory doesn't grow late in a stream.
        let slot = (self.slots_made >= self.slots).then(|| self.idle.1.recv().ok()).flatten();
        self.slots_made += usize::from(slot.is_none());
        let gpu = renderer.gpu();
        let fresh = || Slot { loss: Arc::downgrade(&gpu.loss), ..Slot::default() };
        let slot = slot.filter(|slot| slot.is_on(gpu)).unwrap_or_else(fresh);
        let mut lease = Lease { slot, home: self.idle.0.clone() };
        lease.slot.inputs.resize_with(self.inputs.len(), || Port::new(MapMode::Write));
        for (port, &target) in lease.slot.inputs.iter_mut().zip(&self.inputs) {
            let layout = layout_of(renderer.place_to_fill(target)?.as_ref());
            port.fit(renderer.gpu(), layout)?;
            port.open()?;
        }
        Ok(Inputs::new(lease))
    }

    /// Submits a frame of the graph with these inputs, and doesn't wait for the GPU. Like
    /// [`Renderer::record_when_ready`], it waits for shaders and takes the graph's imports.
    ///
    /// # Errors
    /// If any pass is held back or waiting, since the outputs would be wrong. Also if an output
    /// can't be read, or an input's size has changed since it was staged. Then nothing runs, nothing
    /// is delivered, and the slot is free again.
    pub fn submit(
        &mut self,
        renderer: &mut Renderer,
        inputs: Inputs,
        imports: &[(Entity, HostObject)],
    ) -> Result<Report> {
        puffin::profile_function!();
        let Inputs { mut lease, written } = inputs;
        if !lease.home.same_channel(&self.idle.0) {
            return Err(fault!(WrongEntity, "these inputs were staged by another conveyor"));
        }
        if !lease.slot.is_on(renderer.gpu()) {
            return Err(fault!(WrongEntity, "these inputs were staged on another device"));
        }
        renderer.prepare_whole(self.graph, imports)?;
        let first = self.uploads(renderer, &lease.slot, &written)?;
        let last = self.downloads(renderer, &mut lease.slot)?;

        let mut slot = take(&mut lease.slot);
        renderer.gpu().guarded(|| slot.inputs.iter_mut().for_each(Port::close))?;
        let (signal, signals) = async_channel::unbounded();
        let done = signal.clone();
        let submitted =
            renderer.submit_around(self.graph, first, last, move |it| _ = done.try_send(it))?;
        let ports = slot.inputs.iter_mut().chain(&mut slot.outputs);
        // A mapping that is refused says so through its signal.
        let _ = renderer.gpu().guarded(|| {
            ports.for_each(|port| port.ask_back((renderer.gpu(), renderer.queue()), &signal))
        });
        // With the other end gone, nobody wants the outputs.
        let _ = self.flights.try_send(Flight {
            lease,
            slot,
            frame: submitted.frame,
            submission: submitted.index,
            device: renderer.device().clone(),
            signals,
            failure: None,
        });
        Ok(submitted.report)
    }

    fn uploads(
        &self,
        renderer: &mut Renderer,
        slot: &Slot,
        written: &[bool],
    ) -> Result<Vec<Command>> {
        let mut commands = Vec::with_capacity(written.len());
        for (index, port) in slot.inputs.iter().enumerate().filter(|&(index, _)| written[index]) {
            let place = renderer.place_to_fill(self.inputs[index])?;
            if layout_of(place.as_ref()) != *port.layout() {
                let error = fault!(Size, "input {index} has changed its size since it was staged");
                return Err(error.help("submit the frames that are staged before resizing it"));
            }
            commands.extend(port.place().zip(place).map(|(from, to)| copy(from, to)));
        }
        Ok(commands)
    }

    fn downloads(&self, renderer: &mut Renderer, slot: &mut Slot) -> Result<Vec<Command>> {
        let mut commands = Vec::with_capacity(self.outputs.len() + 1);
        slot.outputs.resize_with(self.outputs.len(), || Port::new(MapMode::Read));
        for (port, &source) in slot.outputs.iter_mut().zip(&self.outputs) {
            let place = renderer.place_after_frame(self.graph, source)?;
            port.fit(renderer.gpu(), layout_of(place.as_ref()))?;
            commands.extend(place.zip(port.place()).map(|(from, to)| copy(from, to)));
        }
        Ok(commands)
    }
}

fn layout_of(place: Option<&Place>) -> Layout {
    place.map_or(Layout::Bytes(0), Layout::of)
}

fn copy(from: Place, to: Place) -> Command {
    Command::Transfer(Box::new(Transfer::Copy { from, to, pitch: Pitch::Aligned }))
}

fn cannot_wait(instead: &str) -> Error {
    let error = fault!(Unsupported, "a browser can't wait for a frame");
    error.help(format!("use {instead}, and return to the event loop"))
}

fn no_such(side: &str, index: usize, count: usize) -> Error {
    fault!(Binding, "there is no {side} {index}: the conveyor has {count}, numbered from 0")
}
