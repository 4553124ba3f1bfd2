//! The queue that holds a renderer's events until the host takes them.

use crate::error::fault;
use crate::util::lock;
use crate::{Event, Result};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// What an event counts as, besides the bytes that it carries.
const EVENT_BYTES: u64 = 256;

/// Where a renderer's events arrive. Clones, on any thread, take from the same queue.
#[derive(Clone, Debug)]
pub struct Events(Arc<Queue>);

/// The renderer's end of the queue. The queue closes when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct EventSender(Arc<Open>);

struct Open(Events);

#[derive(Debug, Default)]
struct Queue {
    state: Mutex<State>,
    changed: event_listener::Event,
}

#[derive(Debug, Default)]
struct State {
    /// Each with the frame that was being recorded when it arrived.
    events: VecDeque<(u64, Event)>,
    bytes: u64,
    frame: u64,
    is_closed: bool,
}

impl State {
    fn remove(&mut self, index: usize) -> Option<Event> {
        let (_, event) = self.events.remove(index)?;
        self.bytes -= bytes_of(&event);
        Some(event)
    }
}

fn bytes_of(event: &Event) -> u64 {
    EVENT_BYTES + if let Event::Readback { data, .. } = event { data.len() as u64 } else { 0 }
}

impl Events {
    /// Takes those that have arrived, without waiting for more.
    pub fn try_iter(&self) -> impl Iterator<Item = Event> {
        std::iter::from_fn(|| lock(&self.0.state).remove(0))
    }

    /// Blocks for the next, so another thread must be submitting frames or polling the device. It
    /// gives none once the time is up, or the renderer is gone.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(&self, timeout: std::time::Duration) -> Option<Event> {
        use event_listener::Listener;
        let start = std::time::Instant::now();
        loop {
            match self.next_or_listen() {
                Ok(event) => return event,
                Err(changed) => match start.checked_add(timeout) {
                    Some(deadline) => changed.wait_deadline(deadline)?,
                    None => changed.wait(),
                },
            }
        }
    }

    /// Waits for the next without blocking the thread, so something else must be submitting frames or polling the
    /// device, as a browser does. It gives none once the renderer is gone.
    pub async fn wait_async(&self) -> Option<Event> {
        loop {
            match self.next_or_listen() {
                Ok(event) => return event,
                Err(changed) => changed.await,
            }
        }
    }

    /// The next event, or none if there will be no more; or else what to wait on.
    fn next_or_listen(&self) -> Result<Option<Event>, event_listener::EventListener> {
        let mut state = lock(&self.0.state);
        match state.events.is_empty() && !state.is_closed {
            true => Err(self.0.changed.listen()),
            false => Ok(state.remove(0)),
        }
    }

    /// Takes the first event that `is_wanted`, of those that arrived since `frame` was recorded.
    pub(crate) fn take_since(
        &self,
        frame: u64,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> Option<Event> {
        let mut state = lock(&self.0.state);
        let first = state.events.partition_point(|&(arrived, _)| arrived < frame);
        let index = (first..state.events.len()).find(|&index| is_wanted(&state.events[index].1))?;
        state.remove(index)
    }
}

impl EventSender {
    pub fn new() -> Self {
        EventSender(Arc::new(Open(Events(Arc::default()))))
    }

    pub fn receiver(&self) -> &Events {
        &self.0.0
    }

    pub fn send(&self, event: Event) {
        let queue = &self.receiver().0;
        let mut state = lock(&queue.state);
        let frame = state.frame;
        state.bytes += bytes_of(&event);
        state.events.push_back((frame, event));
        queue.changed.notify(usize::MAX);
    }

    /// Notes that a frame is about to be recorded, and refuses it if the events are over the limit.
    /// A host that takes them in every frame is never refused, however large they are: the oldest
    /// must also have waited for more than `patience` frames.
    pub fn begin_frame(&self, frame: u64, limit: u64, patience: u64) -> Result<()> {
        let mut state = lock(&self.receiver().0.state);
        // The count goes back when a submission is cancelled.
        if std::mem::replace(&mut state.frame, frame) > frame {
            state.events.iter_mut().for_each(|(arrived, _)| *arrived = frame.min(*arrived));
        }
        match state.events.front() {
            Some(&(arrived, _)) if state.bytes > limit && frame - arrived > patience => {
                let (count, bytes) = (state.events.len(), state.bytes);
                let error = fault!(
                    Limit,
                    "{count} events of {bytes} bytes in all have not been taken, and the limit is {limit}"
                );
                Err(error
                    .help("take them with `Engine::poll` or `Renderer::events`, and record again"))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        lock(&self.0.0.state).is_closed = true;
        self.0.0.changed.notify(usize::MAX);
    }
}
