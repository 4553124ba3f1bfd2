//! The portable executor: commands recorded through wgpu, which places its own barriers.

mod bind;
mod callback;
mod gl_layout;
mod pipeline;
mod record;
mod render;
mod transfer;

pub(super) use bind::BindGroups;
pub(super) use pipeline::{Pipeline, cached};
pub(super) use record::{Batch, Workarounds};
