//! Heddle's side of puffin.

mod gpu_row;
#[cfg(feature = "profiler")]
mod profiler;

pub(crate) use gpu_row::report;
#[cfg(feature = "profiler")]
pub use profiler::Profiler;
