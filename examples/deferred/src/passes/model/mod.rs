//! The stages that draw a glTF model.

pub mod cull;
pub mod scene;
pub mod shadows;
pub mod surfaces;
