use super::View;
use crate::{Lent, Result};
use bevy_ecs::component::Component;
use heddle_graph::Effect;
use std::{borrow::Cow, fmt, sync::Arc};

type Function = dyn Fn(&mut wgpu::CommandEncoder, &Lent) -> Result<()> + Send + Sync;

/// A pass of the host's own wgpu commands, on the resources that it declares.
///
/// The function is called each time that a frame is recorded, maybe on another thread. The pass is
/// never culled. An empty buffer that it only reads is an empty slice, which wgpu can't bind, and it is
/// skipped while anything else that it declares is empty. If it returns an error,
/// or wgpu refuses its commands, recording fails with an error that names it.
///
/// What it gets is valid for that call only. It must not destroy it, nor discard a texture that
/// outlives the frame.
///
/// ```
/// # use heddle::*;
/// # let counts = Entity::PLACEHOLDER;
/// let pass = Callback::new(|encoder, lent| {
///     let counts = lent.buffer("counts")?;
///     encoder.clear_buffer(counts.buffer(), counts.offset(), Some(counts.size()));
///     Ok(())
/// })
/// .overwrite("counts", counts);
/// ```
#[derive(Component, Clone)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct Callback {
    pub(crate) function: Arc<Function>,
    pub(crate) uses: Vec<(Cow<'static, str>, View, Effect)>,
}

impl Callback {
    /// A pass that calls `record` with an encoder of its own.
    pub fn new(
        record: impl Fn(&mut wgpu::CommandEncoder, &Lent) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Callback { function: Arc::new(record), uses: Vec::new() }
    }

    /// Declares a resource that it only reads.
    pub fn read(self, name: impl Into<Cow<'static, str>>, view: impl Into<View>) -> Self {
        self.with(name.into(), view.into(), Effect::Read)
    }

    /// Declares a resource that it may read, and may change any part of.
    pub fn write(self, name: impl Into<Cow<'static, str>>, view: impl Into<View>) -> Self {
        self.with(name.into(), view.into(), Effect::Update)
    }

    /// Declares a resource that it replaces all of, without reading it.
    pub fn overwrite(self, name: impl Into<Cow<'static, str>>, view: impl Into<View>) -> Self {
        self.with(name.into(), view.into(), Effect::Overwrite)
    }

    fn with(mut self, name: Cow<'static, str>, view: View, effect: Effect) -> Self {
        self.uses.retain(|(declared, ..)| *declared != name);
        self.uses.push((name, view, effect));
        self
    }
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Callback").field("uses", &self.uses).finish_non_exhaustive()
    }
}
