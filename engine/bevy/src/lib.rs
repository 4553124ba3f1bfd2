//! Runs [Heddle](heddle)'s frame graphs on Bevy's own device, inside Bevy's frame.
//!
//! Add [`HeddlePlugin`], spawn Heddle's entities from ordinary systems, and give a graph a [`RunAt`].
//! [`ShaderAsset`] and [`BevyImport`] bring in Bevy's assets and cameras, and [`ReadbackArrived`]
//! brings results back.

mod blit;
mod events;
mod import;
mod render;
mod run_at;
mod shader;

pub use blit::Blit;
pub use events::{ContentsLost, Fault, LastReport, ReadbackArrived};
pub use heddle;
pub use import::BevyImport;
pub use run_at::{OnCamera, RunAt};
pub use shader::ShaderAsset;

use bevy::prelude::*;
use bevy::render::{RenderApp, RenderPlugin};

/// The plugin's items and Heddle's components. `heddle::Shader` and `heddle::If` are left out, since Bevy's
/// prelude has those names too.
pub mod prelude {
    pub use crate::{
        BevyImport, Blit, ContentsLost, Fault, HeddlePlugin, LastReport, OnCamera, ReadbackArrived,
        RunAt, ShaderAsset,
    };
    pub use heddle::{
        self, AccelerationStructure, After, Before, Buffer, Build, Callback, Clear, CopyPass,
        Dispatch, Draw, Graph, Group, InTable, Off, Once, Optional, Params, PassOf, Placement,
        Readback, RenderPass, Repeat, Sampler, Stream, Swap, Table, Texture, Triangles, Upload,
        Vertices, View, While, passes, wgpu,
    };
}

/// Runs the graphs that you spawn in the main world, on Bevy's own device. Add it after
/// `DefaultPlugins`.
///
/// # Writing and reading from systems
///
/// The plugin adds a [`Stream`](heddle::Stream) as a resource. Systems and other threads can use
/// it to write and read Heddle's persistent resources, even one that was spawned in the same
/// frame. A request is carried out before that frame's graphs run.
///
/// In a system, use `try_write`, `try_read` and `Ticket::try_take`. The blocking versions wait for
/// later frames, which can't run while the system blocks.
///
/// # Waiting for shaders
///
/// Frames don't normally wait for Heddle to compile a shader. They do if Bevy's `RenderPlugin` has
/// `synchronous_pipeline_compilation` set.
///
/// # A lost device
///
/// If Bevy replaces a lost device, graphs keep running, and [`ContentsLost`] lists the resources
/// whose contents were lost. The `Stream` resource is replaced too, and clones of the old stream
/// return `DeviceLost`.
#[derive(Default)]
pub struct HeddlePlugin {
    options: heddle::Options,
}

impl HeddlePlugin {
    /// A plugin with these options. `frames_in_flight` is ignored, because Bevy paces the frames.
    pub fn new(options: heddle::Options) -> Self {
        HeddlePlugin { options }
    }
}

impl Plugin for HeddlePlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<events::Inbox>()
            .init_resource::<import::Directory>()
            .add_systems(PreUpdate, events::deliver)
            .add_systems(Last, (shader::follow_assets, import::follow_assets, import::drop_unused));
    }

    fn finish(&self, app: &mut App) {
        let waits = app
            .get_added_plugins::<RenderPlugin>()
            .iter()
            .any(|it| it.synchronous_pipeline_compilation);
        let render_app = app.get_sub_app_mut(RenderApp);
        if let Some(stream) =
            render_app.and_then(|it| render::add_to(it, self.options.clone(), waits))
        {
            app.insert_resource(stream);
        }
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
