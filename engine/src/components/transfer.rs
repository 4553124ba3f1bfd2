//! The passes that move bytes without a shader.

use super::{Portion, Predicate, View, ViewInfo};
use crate::{Data, Result};
use bevy_ecs::component::Component;
use std::{fmt, sync::Arc};

/// A pass that copies between two views of the same size.
///
/// Each side may be a buffer, a texture or a [box](View::boxed) of a texture.
///
/// - Two textures must have the same format, except that one may be the sRGB form of the other.
/// - A buffer holds texels as tightly packed rows, unless you set [`row_bytes`](Self::row_bytes).
///   Rows need not be a multiple of 256 bytes, as they must in wgpu.
/// - In a buffer, layers always follow each other with no gap. To leave a gap, copy each layer
///   separately.
/// - Two ranges of one buffer, or two boxes of one texture, may overlap. They are copied as if
///   through a temporary.
///
/// # On NVIDIA GPUs
///
/// The driver's copy commands are far slower than a compute shader on some NVIDIA GPUs. So on
/// NVIDIA GPUs, Heddle uses compute shaders to copy large buffers and 2D textures, and to clear
/// large textures. It does so only where the shader preserves every bit:
///
/// - For textures that the Vulkan executor allocates, every uncompressed colour format qualifies.
/// - Imports, exported textures and the portable executor's textures need a format that shaders
///   can store to, and that is neither signed normalized nor packed. Half-float formats qualify on
///   the H100 and the H200.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct CopyPass {
    pub(crate) source: Portion,
    pub(crate) target: Portion,
    pub(crate) row_bytes: Option<u32>,
}

impl CopyPass {
    /// Copies `source` to `target`.
    pub fn new(source: impl Into<Portion>, target: impl Into<Portion>) -> Self {
        CopyPass { source: source.into(), target: target.into(), row_bytes: None }
    }

    /// In a copy between a buffer and one mip level of a texture, starts each of the buffer's rows this
    /// many bytes after the last. The buffer may then be larger than the rows need.
    #[must_use]
    pub fn row_bytes(self, bytes: u32) -> Self {
        CopyPass { row_bytes: Some(bytes), ..self }
    }
}

/// A pass that sets a view to zero.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct Clear(pub(crate) View);

impl Clear {
    /// Clears `target`.
    pub fn new(target: impl Into<View>) -> Self {
        Clear(target.into())
    }
}

/// A pass that writes data to a view in every frame, at this point in the graph.
///
/// The data is sent to the GPU only once. If you insert an `Upload` with new data of the same
/// size, Heddle doesn't need to plan or record the frame again.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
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

/// A pass that sends the contents of a view to the CPU, as they are at this point in the graph.
/// Nothing waits for them: each frame's bytes arrive later, as an
/// [`Event::Readback`](crate::Event::Readback).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct Readback(pub(crate) View);

impl Readback {
    /// Reads `source`, which may be transient.
    pub fn new(source: impl Into<View>) -> Self {
        Readback(source.into())
    }
}

/// A pass that gives the contents of a view to a function on the CPU, so that a shader can report
/// a fault.
///
/// The function is called after the frame has run, on whichever thread polls the device. If it
/// returns `Ok`, there is no event. If it returns an error, that arrives as an
/// [`Event::Fault`](crate::Event::Fault), followed by the bytes as an
/// [`Event::Readback`](crate::Event::Readback). The error also makes
/// [`Engine::run`](crate::Engine::run) fail.
///
/// ```
/// # use heddle::*;
/// # let overflow = Entity::PLACEHOLDER;
/// let pass = Check::new(overflow, |data| match data.elements::<u32>()?[0] {
///     0 => Ok(()),
///     lost => Err(Error::new(ErrorKind::Limit, format!("{lost} items didn't fit"))),
/// });
/// ```
#[derive(Component, Clone)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
pub struct Check {
    pub(crate) source: View,
    pub(crate) function: Arc<CheckFunction>,
    pub(crate) only_if: Option<Box<Predicate>>,
}

type CheckFunction = dyn Fn(&Data) -> Result<()> + Send + Sync;

impl Check {
    /// Checks `source`, which may be transient.
    pub fn new(
        source: impl Into<View>,
        check: impl Fn(&Data) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Check { source: source.into(), function: Arc::new(check), only_if: None }
    }

    /// Runs the check only while `is_needed` returns true for the sizes and formats of `views`. At
    /// other times the pass reads nothing and costs nothing.
    pub fn only_if(
        self,
        views: impl IntoIterator<Item: Into<View>>,
        is_needed: fn(&[ViewInfo]) -> bool,
    ) -> Self {
        Check { only_if: Some(Box::new(Predicate::new(views, is_needed))), ..self }
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("source", &self.source).finish_non_exhaustive()
    }
}
