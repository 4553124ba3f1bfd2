//! Shows people what a frame does: its plan by name, and its times in puffin.

mod gpu_row;
mod outline;
#[cfg(feature = "profiler")]
mod profiler;

pub(crate) use gpu_row::report as report_times;
pub use outline::Outline;
pub(crate) use outline::Subject;
#[cfg(feature = "profiler")]
pub use profiler::Profiler;
