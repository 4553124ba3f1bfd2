//! Memory in blocks, cut into regions.

pub(crate) mod spans;
