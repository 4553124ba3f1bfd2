//! The portable executor: commands recorded through wgpu, which places its own barriers.

mod bind;
mod callback;
mod draws;
mod gl_layout;
mod hand_over;
mod pipeline;
mod record;
mod render;
mod structure;
mod table;
mod transfer;
#[cfg(target_family = "wasm")]
mod wgsl;

pub(super) use bind::{BindGroups, binding_type};
pub(super) use draws::Bundles;
pub(super) use hand_over::{Primer, Primers};
pub(super) use pipeline::{Pipeline, cached};
pub(super) use record::Batch;
pub(super) use render::OcclusionQueries;
pub(super) use structure::{create_structure, create_tree};
pub(super) use table::table_group;
