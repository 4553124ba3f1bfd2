//! A data-oriented render and compute frame graph for wgpu.
//!
//! Spawn [`Buffer`]s, [`Texture`]s, [`Shader`]s and passes as `bevy_ecs` entities. Heddle works out
//! order, barriers, memory and bindings, and records the frame. **A frame's result is that of
//! running its passes one at a time, in the order written.**
//!
//! Start with [`Engine`]. A host with a world or a render thread of its own uses [`sync`] and
//! [`Renderer`] instead.
//!
//! On the web there are no threads, and the functions that wait for the GPU are left out.

// Without the Vulkan executor, nothing reads what is kept for it.
#![cfg_attr(not(vulkan), allow(dead_code))]

mod builder;
#[cfg(not(target_family = "wasm"))]
mod capture;
mod compile;
mod components;
mod conveyor;
mod despawned;
mod engine;
mod entity_map;
mod error;
mod event;
mod event_queue;
mod files;
mod form;
mod gpu;
#[cfg(not(target_family = "wasm"))]
mod headless;
#[cfg(not(target_family = "wasm"))]
mod launch;
mod lock;
mod loss;
mod lower;
mod options;
mod outline;
mod pool;
mod portable;
mod profile;
mod renderer;
mod report;
#[cfg(all(test, vulkan))]
mod sabotage;
mod scene;
mod shader;
mod store;
mod stream;
mod sync;
mod times;
#[cfg_attr(not(vulkan), path = "vulkan/absent.rs")]
mod vulkan;
#[cfg(feature = "watch")]
mod watch;
mod workers;

pub use bevy_ecs::{self, entity::Entity, name::Name};
pub use builder::{Binding, ShaderBuilder, ValueType};
pub use compile::ShaderCache;
pub use components::{
    After, Before, Buffer, Callback, Check, Clear, CopyPass, Dispatch, Draw, Graph, Group, Import,
    Invalid, Loading, Number, Off, Once, Optional, Param, Params, PassOf, Passes, Portion,
    Readback, RenderPass, Repeat, Sampler, Shader, ShaderStage, Swap, Texture, Upload, Vertices,
    View, ViewInfo,
};
pub use conveyor::{Conveyor, Deliveries, Inputs, Outputs};
pub use engine::Engine;
pub use error::{Error, ErrorKind, Result};
pub use event::{Data, Event, Ticket};
pub use event_queue::Events;
#[cfg(not(target_family = "wasm"))]
pub use headless::{headless_device, open_device};
#[cfg(not(target_family = "wasm"))]
pub use launch::{Array, Launch, LaunchTimes, Launcher};
pub use options::{Executor, Options};
pub use outline::Outline;
pub use pool::{PoolConfig, PoolStats};
pub use portable::Lent;
#[cfg(feature = "profiler")]
pub use profile::Profiler;
pub use puffin;
pub use renderer::{Frame, HostObject, Renderer};
pub use report::{Counters, Report};
pub use stream::Stream;
pub use sync::{Changes, sync};
pub use times::{GpuTimes, GpuTiming};
#[cfg(feature = "watch")]
pub use watch::ShaderWatcher;
// For the `heddle` command.
#[cfg(feature = "watch")]
#[doc(hidden)]
pub use watch::FileWatcher;
pub use wgpu;

/// The word that [`Options::poison`] fills transients with: NaN as an `f32`, and as two `f16`.
pub const POISON: u32 = 0x7FFD_7FFD;

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/drawing.md")]
    struct Drawing;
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
