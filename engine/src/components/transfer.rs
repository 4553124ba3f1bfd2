//! The passes that move bytes without a shader.

use super::View;
use bevy_ecs::component::Component;
use std::sync::Arc;

/// A pass that copies between two views of the same size.
///
/// Either may be a buffer or a texture. A buffer holds texels as tightly packed
/// rows. Overlapping ranges of one buffer are copied as if through a temporary.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
pub struct CopyPass {
    pub(crate) source: View,
    pub(crate) target: View,
}

impl CopyPass {
    /// Copies `source` to `target`.
    pub fn new(source: impl Into<View>, target: impl Into<View>) -> Self {
        CopyPass { source: source.into(), target: target.into() }
    }
}

/// A pass that sets a view to zero.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
pub struct Clear(pub(crate) View);

impl Clear {
    /// Clears `target`.
    pub fn new(target: impl Into<View>) -> Self {
        Clear(target.into())
    }
}

/// A pass that writes data to a view, at its place in the program, in every frame.
///
/// The data crosses to the GPU once. Inserting an `Upload` with new data of the same size plans
/// and records nothing.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
pub struct Upload {
    pub(crate) target: View,
    pub(crate) data: Arc<[u8]>,
}

impl Upload {
    /// Writes `data` to the start of a buffer view, or as tightly packed rows to all of a
    /// texture view.
    pub fn new<T: bytemuck::NoUninit>(target: impl Into<View>, data: &[T]) -> Self {
        Upload { target: target.into(), data: bytemuck::cast_slice(data).into() }
    }
}

/// A pass that sends what a view holds at its place in the program to the host, without waiting.
/// Each frame's bytes arrive as an [`Event::Readback`](crate::Event::Readback).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
pub struct Readback(pub(crate) View);

impl Readback {
    /// Reads `source`, which may be transient.
    pub fn new(source: impl Into<View>) -> Self {
        Readback(source.into())
    }
}
