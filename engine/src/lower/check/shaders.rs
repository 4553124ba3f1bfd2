//! How a check finds out about shaders.

use super::Checker;
use crate::components::Definition;
use crate::pipelines::Entry;
use crate::scene::Node;
use crate::shader::{EntryKey, Module};
use crate::{Error, Result};
use bevy_ecs::entity::Entity;
use std::sync::Arc;

/// Answers a check's questions about shaders. An answer that isn't ready is a pending error.
pub(in crate::lower) trait Shaders {
    fn module(&mut self, shader: &Node) -> Result<Arc<Module>>;

    fn entry(&mut self, shader: &Node, key: &EntryKey) -> Result<Arc<Entry>>;

    /// An entry point of one of the engine's own shaders, which errors call by the name of `asker`.
    fn built_in(&mut self, asker: &Node, source: &str, key: &EntryKey) -> Result<Arc<Entry>>;

    /// Whether a newer version is on its way.
    fn is_reloading(&self, shader: Entity) -> bool;

    /// The bindings that its text shows to be read-only, even if it doesn't compile.
    fn read_only(&mut self, shader: &Node) -> Arc<[String]>;
}

impl Checker<'_> {
    pub(super) fn entry(&mut self, shader: Entity, key: &EntryKey) -> Result<Arc<Entry>> {
        let node = self.scene.watch(shader, self.watcher)?;
        // What runs only once should run with the newest.
        if self.setting.is_once && self.shaders.is_reloading(shader) {
            return Err(Error::pending());
        }
        self.shaders.entry(node, key)
    }

    pub(super) fn module(&mut self, shader: Entity) -> Result<Arc<Module>> {
        self.shaders.module(self.scene.watch(shader, self.watcher)?)
    }

    /// A pass that doesn't suit a shader's old version may suit the one that is on its way.
    pub(super) fn defer_if_reloading(&self, definition: &Definition, error: Error) -> Error {
        shaders_of(definition).for_each(|shader| self.watcher.note(shader));
        let is_reloading = shaders_of(definition).any(|shader| self.shaders.is_reloading(shader));
        if is_reloading { Error::pending() } else { error }
    }
}

pub(in crate::lower) fn shaders_of(pass: &Definition) -> impl Iterator<Item = Entity> + use<> {
    let shaders = match pass {
        Definition::Dispatch(dispatch) => [Some(dispatch.shader), None],
        Definition::Draw(draw) => {
            [Some(draw.0.vertex.shader), draw.0.fragment.as_ref().map(|it| it.shader)]
        }
        _ => [None; 2],
    };
    shaders.into_iter().flatten()
}
