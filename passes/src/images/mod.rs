//! Filters on textures.
