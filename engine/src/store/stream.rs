//! Writes and reads from any thread, with a bound on the bytes under way.

use crate::report::{Loss, Reply};
use crate::util::lock;
use crate::{Data, Portion, Ticket};
use crossbeam::channel::{Receiver, Sender, unbounded};
use event_listener::Event;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

/// What even the smallest request counts as, so that their number is bounded too.
const MIN_REQUEST_BYTES: u64 = 256;

/// A handle through which any thread can write and read persistent resources, with no planning.
///
/// Requests are carried out in order, before the passes of the next frame that is recorded and
/// submitted. The renderer must know of the resource by then. A mistake arrives through the ticket.
///
/// At most [`Options::staging_bytes`](crate::Options::staging_bytes) are under way in each
/// direction, or else one larger transfer alone. Room returns as frames finish, so the thread that
/// submits them must use the calls that don't block.
///
/// ```
/// # use heddle::*;
/// let mut engine = Engine::headless()?;
/// let volume = engine.spawn(Texture::new(wgpu::TextureFormat::R8Unorm, 64, 64).depth(64));
/// let graph = engine.spawn(Graph);
/// let stream = engine.renderer().stream();
/// let loader = std::thread::spawn(move || {
///     let brick = View::of(volume).boxed([16, 32, 0], [16; 3]);
///     stream.write(brick, &[7u8; 4096]).wait()
/// });
/// while !loader.is_finished() {
///     engine.run(graph)?;
/// }
/// # loader.join().unwrap()?;
/// # Ok::<(), Error>(())
/// ```
#[derive(bevy_ecs::resource::Resource, Clone)]
pub struct Stream {
    requests: Sender<Request>,
    room: Arc<Room>,
    loss: Arc<Loss>,
}

pub(crate) enum Request {
    Write(Portion, Arc<[u8]>, Reply<()>, Permit),
    Read(Portion, Reply<Data>, Permit),
}

impl Stream {
    /// Like [`Renderer::write`](crate::Renderer::write), once there is room. The ticket is redeemed
    /// when the GPU has the data.
    #[cfg(not(target_family = "wasm"))]
    pub fn write<T: bytemuck::NoUninit>(
        &self,
        target: impl Into<Portion>,
        data: &[T],
    ) -> Ticket<()> {
        pollster::block_on(self.write_async(target, data))
    }

    /// Like `write`, but it waits for room without blocking the thread, and works in a browser too.
    pub async fn write_async<T: bytemuck::NoUninit>(
        &self,
        target: impl Into<Portion>,
        data: &[T],
    ) -> Ticket<()> {
        let permit = self.room.take(size_of_val(data) as u64).await;
        self.send(|reply| {
            Request::Write(target.into(), bytemuck::cast_slice(data).into(), reply, permit)
        })
    }

    /// Like [`write`](Self::write), but does nothing if there is no room now.
    pub fn try_write<T: bytemuck::NoUninit>(
        &self,
        target: impl Into<Portion>,
        data: &[T],
    ) -> Option<Ticket<()>> {
        let permit = self.room.try_take(size_of_val(data) as u64)?;
        Some(self.send(|reply| {
            Request::Write(target.into(), bytemuck::cast_slice(data).into(), reply, permit)
        }))
    }

    /// Like [`Renderer::read`](crate::Renderer::read), once there is room.
    #[cfg(not(target_family = "wasm"))]
    pub fn read(&self, source: impl Into<Portion>) -> Ticket {
        pollster::block_on(self.read_async(source))
    }

    /// Like `read`, but it waits for room without blocking the thread, and works in a browser too.
    pub async fn read_async(&self, source: impl Into<Portion>) -> Ticket {
        let permit = self.room.take(0).await;
        self.send(|reply| Request::Read(source.into(), reply, permit))
    }

    /// Like [`read`](Self::read), but does nothing if there is no room now.
    pub fn try_read(&self, source: impl Into<Portion>) -> Option<Ticket> {
        let permit = self.room.try_take(0)?;
        Some(self.send(|reply| Request::Read(source.into(), reply, permit)))
    }

    fn send<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Ticket<T> {
        let (reply, ticket) = Ticket::new(&self.loss);
        if self.loss.check().is_ok() {
            // With the renderer gone the reply is dropped, which the ticket reports.
            let _ = self.requests.send(request(reply));
        }
        ticket
    }
}

/// The renderer's end of its streams.
pub(crate) struct Inbox {
    pub stream: Stream,
    requests: Receiver<Request>,
    /// A read that has found no room yet. Nothing may overtake it.
    waiting: Option<Request>,
    /// How many of the oldest requests may be taken, once the host has begun to say so.
    admitted: Option<usize>,
    pub room_for_reads: Arc<Room>,
}

impl Inbox {
    pub fn new(limit: u64, loss: Arc<Loss>) -> Self {
        let (sender, requests) = unbounded();
        let stream = Stream { requests: sender, room: Room::new(limit), loss };
        Inbox { stream, requests, waiting: None, admitted: None, room_for_reads: Room::new(limit) }
    }

    /// How many requests may be taken now.
    pub fn len(&self) -> usize {
        self.admitted.unwrap_or_else(|| self.requests.len()) + usize::from(self.waiting.is_some())
    }

    pub fn admit(&mut self) {
        self.admitted = Some(self.requests.len());
    }

    /// Call it no more often than [`len`](Self::len) says.
    pub fn next(&mut self) -> Option<Request> {
        self.waiting.take().or_else(|| {
            let request = self.requests.try_recv().ok()?;
            self.admitted.iter_mut().for_each(|count| *count -= 1);
            Some(request)
        })
    }

    pub fn put_back(&mut self, request: Request) {
        self.waiting = Some(request);
    }

    /// No frame will make room again, so nobody may wait for it.
    pub fn close(&self) {
        self.stream.room.state().limit = u64::MAX;
        self.stream.room.changed.notify(usize::MAX);
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.close();
    }
}

/// A count of bytes, which threads and tasks take turns to wait for.
pub(crate) struct Room {
    state: Mutex<State>,
    changed: Event,
}

struct State {
    limit: u64,
    taken: u64,
    next_turn: u64,
    /// The turns of those who wait, in order.
    line: VecDeque<u64>,
}

/// A place in the line, which is given up when this is dropped.
struct Turn<'a>(&'a Room, u64);

/// Holds some room until it is dropped.
pub(crate) struct Permit(Arc<Room>, u64);

impl Room {
    fn new(limit: u64) -> Arc<Self> {
        Arc::new(Room {
            state: Mutex::new(State { limit, taken: 0, next_turn: 0, line: VecDeque::new() }),
            changed: Event::new(),
        })
    }

    pub fn try_take(self: &Arc<Self>, bytes: u64) -> Option<Permit> {
        let (bytes, mut state) = (bytes.max(MIN_REQUEST_BYTES), self.state());
        (state.line.is_empty() && state.fits(bytes)).then(|| {
            state.taken += bytes;
            Permit(self.clone(), bytes)
        })
    }

    /// Takes room even if there is none.
    pub fn overdraw(self: &Arc<Self>, bytes: u64) -> Permit {
        self.state().taken += bytes;
        Permit(self.clone(), bytes)
    }

    async fn take(self: &Arc<Self>, bytes: u64) -> Permit {
        let bytes = bytes.max(MIN_REQUEST_BYTES);
        let turn = {
            let state = &mut *self.state();
            state.next_turn += 1;
            state.line.push_back(state.next_turn);
            Turn(self, state.next_turn)
        };
        loop {
            let changed = {
                let mut state = self.state();
                if state.line.front() == Some(&turn.1) && state.fits(bytes) {
                    state.taken += bytes;
                    return Permit(self.clone(), bytes);
                }
                self.changed.listen()
            };
            changed.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl State {
    fn fits(&self, bytes: u64) -> bool {
        self.taken == 0 || self.taken.saturating_add(bytes) <= self.limit
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.state().line.retain(|&turn| turn != self.1);
        self.0.changed.notify(usize::MAX);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.state().taken -= self.1;
        self.0.changed.notify(usize::MAX);
    }
}
