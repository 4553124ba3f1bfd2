//! When a graph runs.

use crate::LastReport;
use bevy::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Runs a [`Graph`](heddle::Graph) at this point of each frame. Graphs at one point run in the order in
/// which they first got a `RunAt`.
///
/// The first and the last point come once a frame. The others come once for each 2D or 3D camera, or
/// for the one in [`OnCamera`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[require(heddle::Graph, LastReport, Turn)]
#[non_exhaustive]
pub enum RunAt {
    /// Before any camera or shadow map, so that materials and meshes see this frame's results.
    BeforeCameras,
    /// After the camera's prepasses. Its colour is not cleared yet, and it has depth only from a prepass.
    BeforeMainPass,
    /// After the camera's opaque meshes and its sky.
    AfterOpaque,
    /// After its transparent meshes.
    AfterTransparent,
    /// After temporal antialiasing, and before bloom and tone mapping.
    BeforeTonemapping,
    /// After tone mapping, and before the user interface.
    AfterTonemapping,
    /// After the last camera.
    AfterCameras,
}

impl RunAt {
    /// Whether Bevy is still drawing the scene, into samples and within a viewport.
    pub(crate) fn is_in_scene(self) -> bool {
        matches!(self, RunAt::BeforeMainPass | RunAt::AfterOpaque | RunAt::AfterTransparent)
    }
}

/// Limits a graph that runs once a camera to this camera.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnCamera(#[entities] pub Entity);

/// A graph's place among those at its point.
#[derive(Component, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(u64);

impl Default for Turn {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Turn(NEXT.fetch_add(1, Relaxed))
    }
}
