//! A data-oriented render and compute frame graph for wgpu.
//!
//! Spawn [`Buffer`]s, [`Texture`]s, [`Shader`]s and passes as `bevy_ecs` entities. Heddle works out
//! order, barriers, memory and bindings, and records the frame. **A frame's result is that of
//! running its passes one at a time, in the order written.**
//!
//! Start with [`Engine`]. A host with a world or a render thread of its own uses [`sync`] and
//! [`Renderer`] instead.
//!
//! A browser can't block, so there the functions that wait are left out. Use their `async` forms,
//! such as [`Engine::run_async`].

// Without the Vulkan executor, nothing reads what is kept for it.
#![cfg_attr(not(vulkan), allow(dead_code))]

mod capabilities;
mod components;
mod error;
mod gpu;
mod host;
mod inspect;
mod ir;
mod lower;
mod pipelines;
mod program;
mod renderer;
mod report;
mod scene;
mod shader;
mod store;
mod util;

pub use bevy_ecs::{self, entity::Entity, name::Name};
pub use components::{
    AccelerationStructure, After, Before, Buffer, Build, Callback, Check, Clear, CopyPass,
    Dispatch, Draw, Graph, Group, If, Import, InTable, Invalid, Lent, Loading, Number, Off, Once,
    Optional, Param, Params, PassOf, Passes, Placement, Portion, Readback, RenderPass, Repeat,
    Sampler, Shader, ShaderStage, Swap, Table, Texture, Triangles, Upload, Vertices, View,
    ViewInfo, While,
};
pub use error::{Error, ErrorKind, Result};
pub use gpu::{Executor, PoolConfig, headless_device_async};
#[cfg(not(target_family = "wasm"))]
pub use gpu::{headless_device, open_device, plugin_device};
#[cfg(not(target_family = "wasm"))]
pub use host::{Array, Launch, LaunchTimes, Launcher};
pub use host::{Conveyor, Deliveries, Engine, Inputs, Outputs};
pub use inspect::Outline;
#[cfg(feature = "profiler")]
pub use inspect::Profiler;
pub use pipelines::ShaderCache;
pub use puffin;
pub use renderer::{Frame, HostObject, Instance, Job, Options, Renderer, Submission};
pub use report::{Counters, Data, Event, Events, GpuTimes, GpuTiming, PoolStats, Report, Ticket};
pub use scene::{Changes, sync};
// For the `heddle` command.
#[cfg(feature = "watch")]
#[doc(hidden)]
pub use shader::FileWatcher;
#[cfg(feature = "watch")]
pub use shader::ShaderWatcher;
pub use shader::{Binding, HalideKernel, ShaderBuilder, ValueType};
pub use store::Stream;
// For the `heddle` command.
#[doc(hidden)]
pub use util::nearest_f16;
pub use wgpu;

/// The word that [`Options::poison`] fills transients with: NaN as an `f32`, and as two `f16`.
pub const POISON: u32 = 0x7FFD_7FFD;

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/conditions.md")]
    struct Conditions;
    #[doc = include_str!("../../docs/fusion.md")]
    struct Fusion;
    #[doc = include_str!("../../docs/background.md")]
    struct Background;
    #[doc = include_str!("../../docs/tables.md")]
    struct Tables;
    #[doc = include_str!("../../docs/rays.md")]
    struct Rays;
    #[doc = include_str!("../../docs/drawing.md")]
    struct Drawing;
    #[doc = include_str!("../../docs/textures.md")]
    struct Textures;
    #[doc = include_str!("../../docs/memory.md")]
    struct Memory;
    #[cfg(feature = "watch")]
    #[doc = include_str!("../../docs/shaders.md")]
    struct Shaders;
    #[doc = include_str!("../../docs/video.md")]
    struct Video;
    #[doc = include_str!("../../docs/embedding.md")]
    struct Embedding;
    #[doc = include_str!("../../docs/kernels.md")]
    struct Kernels;
    #[doc = include_str!("../../docs/inspecting.md")]
    struct Inspecting;
}
