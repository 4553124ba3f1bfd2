use super::View;
use crate::{Lent, Result};
use bevy_ecs::component::Component;
use heddle_graph::Effect;
use std::{borrow::Cow, fmt, sync::Arc};

type Function = dyn Fn(&mut wgpu::CommandEncoder, &Lent) -> Result<()> + Send + Sync;

/// A pass that records wgpu commands of your own.
///
/// Declare each resource that the commands use with [`read`](Self::read), [`write`](Self::write)
/// or [`overwrite`](Self::overwrite). Your function then gets an encoder, and a [`Lent`] that has
/// those resources as wgpu objects.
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
///
/// # Rules
///
/// - The function is called each time that a frame is recorded, possibly on another thread. The
///   pass is never culled.
/// - If the function returns an error, or wgpu rejects its commands, recording fails with an error
///   that names the pass.
/// - The wgpu objects are valid only during the call. Don't destroy them, and don't discard a
///   texture whose contents outlive the frame.
/// - An empty buffer that is declared with `read` arrives as an empty slice, which wgpu can't
///   bind. If any other declared resource is empty, the pass is skipped.
/// - A transient that a callback declares gets a wgpu object of its own. That object comes from a
///   pool that it shares with transients of the same description.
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

    /// Declares a resource that the commands only read.
    pub fn read(self, name: impl Into<Cow<'static, str>>, view: impl Into<View>) -> Self {
        self.with(name.into(), view.into(), Effect::Read)
    }

    /// Declares a resource that the commands may read, and may change any part of.
    pub fn write(self, name: impl Into<Cow<'static, str>>, view: impl Into<View>) -> Self {
        self.with(name.into(), view.into(), Effect::Update)
    }

    /// Declares a resource that the commands replace completely, without reading it.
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
