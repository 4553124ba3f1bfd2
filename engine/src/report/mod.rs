//! What the host learns from a renderer: reports, counters, events and times.

mod counters;
mod event;
mod event_queue;
mod frame;
mod loss;
mod times;

pub use counters::{Counters, PoolStats};
pub use event::{Data, Event, Ticket};
pub use event_queue::Events;
pub use frame::Report;
pub use times::{GpuTimes, GpuTiming};

pub(crate) use event::Reply;
pub(crate) use event::element_count;
pub(crate) use event_queue::EventSender;
pub(crate) use loss::Loss;
pub(crate) use times::{Stamps, TimedStep, TimedWave, Timetable};
