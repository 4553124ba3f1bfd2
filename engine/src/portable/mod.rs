//! The portable executor: commands recorded through wgpu, which places its own barriers.

mod pipeline;
mod record;

pub(crate) use pipeline::{BindGroups, Pipeline};
pub(crate) use record::Batch;

/// wgpu batches the barriers at the start of a compute pass, but places them one by one within
/// it. A pass costs about as much as this many barriers.
pub(crate) const WIDE_WAVE: usize = 8;
