//! The portable executor: commands recorded through wgpu, which places its own barriers.

mod bind;
mod callback;
mod gl_layout;
mod pipeline;
mod record;
mod render;
mod transfer;

pub(crate) use bind::BindGroups;
pub use callback::Lent;
pub(crate) use callback::{CallbackCommand, HostPass};
pub(crate) use pipeline::{Pipeline, RenderState, VertexLayout, cached};
pub(crate) use record::{Batch, Workarounds};

/// wgpu batches the barriers at the start of a compute pass, but places them one by one within
/// it. A pass costs about as much as this many barriers.
pub(crate) const WIDE_WAVE: usize = 8;
