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

/// Runs the main world's graphs in the render world. Add it after `DefaultPlugins`.
#[derive(Default)]
pub struct HeddlePlugin {
    options: heddle::Options,
}

impl HeddlePlugin {
    /// With these options, but for `frames_in_flight`: Bevy sets the pace.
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
