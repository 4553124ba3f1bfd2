//! What users spawn.
//!
//! All but [`Params`] and [`Passes`] are immutable: to change one, insert a new one. Their hooks
//! feed the dirty list that [`sync`](crate::scene) drains, so an unchanged world costs nothing.

mod adapt;
mod buffer;
mod callback;
mod cloning;
mod control;
mod definition;
mod dispatch;
mod draw;
pub(crate) mod hooks;
mod lent;
mod order;
mod params;
mod pass_list;
mod placeholder;
mod render_pass;
mod sampler;
mod shader;
mod specialization;
mod structure;
mod table;
mod texture;
mod transfer;
mod vertices;
mod view;

pub(crate) use adapt::Predicate;
pub use adapt::ViewInfo;
pub use buffer::Buffer;
pub use callback::Callback;
pub use control::{If, Off, Optional, Repeat, Swap, While};
pub use dispatch::Dispatch;
pub use draw::Draw;
pub use lent::Lent;
pub use order::{After, Before, Graph, Group, Once, PassOf, Passes};
pub use params::{Number, Param, Params};
pub use placeholder::{Invalid, Loading};
pub use render_pass::RenderPass;
pub use sampler::Sampler;
pub use shader::{Shader, ShaderStage};
pub use structure::{AccelerationStructure, Build, Placement, Triangles};
pub use table::{InTable, Table};
pub use texture::Texture;
pub use transfer::{Check, Clear, CopyPass, Readback, Upload};
pub use vertices::Vertices;
pub use view::{Portion, View};

pub(crate) use cloning::forget_clones;
pub(crate) use control::Condition;
pub(crate) use definition::{Defining, Definition, define};
pub(crate) use dispatch::{Late, NamedBinding, Size, argument_name, element_name};
pub(crate) use draw::{DrawSettings, Meshes};
pub(crate) use lent::LentObject;
pub(crate) use params::{NumberType, ParamShape};
pub(crate) use pass_list::{ListChange, PassList};

pub(crate) use render_pass::DepthTarget;
pub(crate) use shader::{Language, Source};
pub(crate) use specialization::Specialization;
pub(crate) use texture::TextureShape;
pub(crate) use view::{Aspect, Cast, Part, Span, Window};

use bevy_ecs::{component::Component, entity::Entity};

/// How deep groups may nest, and views refer to views. It also cuts cycles short.
pub(crate) const MAX_DEPTH: usize = 64;

/// A placeholder for a wgpu buffer or texture that your app owns, such as a swapchain image.
///
/// Passes use this entity like any other resource. You supply the real object as a
/// [`HostObject`](crate::HostObject) each time that you record a frame, and it may be a different
/// object each time.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Import;

/// A size that follows another resource's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Relative {
    pub base: Entity,
    pub scale: f64,
    /// What a texture's height follows, if not `base`.
    pub height_base: Option<Entity>,
    /// Whether a texture's sides round up. A buffer's length always does.
    pub rounds_up: bool,
}

impl Relative {
    pub fn new(base: Entity, scale: f64) -> Self {
        Relative { base, scale, height_base: None, rounds_up: false }
    }
}

/// How long a resource's contents last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Transient(Start),
    Persistent,
    History,
    Exported,
}

/// What a transient holds when a frame starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Nothing yet. It is zeroed only where a pass would read what no pass has written.
    Unwritten,
    Zeroed,
    Uninitialized,
}

/// The builder methods that buffers and textures share.
macro_rules! lifetime_methods {
    () => {
        /// Makes the resource *transient*: its contents last only within a frame, and it shares
        /// memory with other transients.
        ///
        /// A transient starts each frame undefined, so the first pass that uses it must be able to
        /// write it. Reading a transient that no earlier pass writes is an error. If the first
        /// pass both reads and writes it, as with an atomic counter, it starts as zeros.
        ///
        /// Heddle also zeroes any part that a pass would read before another pass has written that
        /// part. However, a shader that only stores to a binding is assumed to write all of it, so
        /// nothing is zeroed for that shader. If it fills only some elements and a later pass
        /// reads the others, use [`transient_zeroed`](Self::transient_zeroed).
        pub fn transient(self) -> Self {
            Self { lifetime: Lifetime::Transient(Start::Unwritten), ..self }
        }

        /// Makes the resource a [transient](Self::transient) that starts every frame as zeros,
        /// however it is used.
        pub fn transient_zeroed(self) -> Self {
            Self { lifetime: Lifetime::Transient(Start::Zeroed), ..self }
        }

        /// Makes the resource a [transient](Self::transient) that may be read before it is
        /// written. Bytes that no pass has written have unspecified values.
        pub fn transient_uninitialized(self) -> Self {
            Self { lifetime: Lifetime::Transient(Start::Uninitialized), ..self }
        }

        /// Keeps two copies of the resource, so that passes can write this frame's version while
        /// they read the last one through [`View::previous`](crate::View::previous).
        ///
        /// The copies change places after each frame that writes the resource. Any part that such
        /// a frame doesn't write therefore holds data from two frames ago.
        pub fn history(self) -> Self {
            Self { lifetime: Lifetime::History, ..self }
        }

        /// Makes the resource persistent and gives it a wgpu object of its own, so that your wgpu
        /// code can use it too. Get the object from [`Renderer::export`](crate::Renderer::export).
        pub fn exported(self) -> Self {
            Self { lifetime: Lifetime::Exported, ..self }
        }

        /// Sets the initial contents, in place of zeros. A transient can't have any.
        ///
        /// For a texture, give tightly packed rows, either for the first mip level or for every
        /// level in turn.
        pub fn with_contents<T: bytemuck::NoUninit>(self, contents: &[T]) -> Self {
            Self { contents: Some(bytemuck::cast_slice(contents).into()), ..self }
        }
    };
}
use lifetime_methods;
