//! When a graph runs.

use crate::LastReport;
use bevy::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Makes an entity a [`Graph`](heddle::Graph), and runs it at this point of Bevy's frame.
///
/// `BeforeCameras` and `AfterCameras` come once a frame. The other points come once for each 2D or
/// 3D camera, unless the graph has an [`OnCamera`].
///
/// - Graphs at the same point run in the order in which they first got a `RunAt`, and share one
///   `Queue::submit`. Only passes of the same graph can overlap on the GPU.
/// - A graph that runs for several cameras has an [`Instance`](heddle::Instance) for each, with
///   its own sizes, plan and history. That is kept until the camera is despawned.
/// - All graphs share the memory for their transients.
/// - [`Off`](heddle::Off) or Bevy's `Disabled` pauses a graph.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[require(heddle::Graph, LastReport, Turn)]
#[non_exhaustive]
pub enum RunAt {
    /// Before any camera or shadow map, so that materials and meshes see this frame's results.
    BeforeCameras,
    /// After the camera's prepasses. The camera's colour has not been cleared yet, and its depth
    /// holds only what a prepass wrote.
    BeforeMainPass,
    /// After the camera's opaque meshes and its sky.
    AfterOpaque,
    /// After the camera's transparent meshes.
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

/// Runs a graph only for this camera, where its [`RunAt`] would run it for every camera.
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
