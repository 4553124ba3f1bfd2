//! Which version of each shader a lowering uses, and how its passes fared with it.

use super::Lowerer;
use crate::components::Definition;
use crate::pipelines::{Entry, ModuleJob};
use crate::shader::{EntryKey, Module};
use crate::{Error, Result};
use bevy_ecs::entity::{Entity, EntityHashMap};
use std::sync::Arc;

/// By shader entity.
pub(crate) type Versions = EntityHashMap<ModuleJob>;

impl Lowerer<'_> {
    pub(super) fn entry(&mut self, shader: Entity, key: &EntryKey) -> Result<Arc<Entry>> {
        // What runs only once should run with the newest.
        if self.out.passes[self.pass as usize].is_once && self.compiler.is_reloading(shader) {
            self.scene.watch(shader, self.watcher)?;
            return Err(Error::pending());
        }
        if let Some((_, _, entry)) =
            self.last_entry.as_ref().filter(|(last, its_key, _)| (*last, its_key) == (shader, key))
        {
            return Ok(entry.clone());
        }
        let (node, module) = (self.scene.watch(shader, self.watcher)?, self.version(shader)?);
        let entry = self.compiler.entry(node, &module, key)?;
        self.last_entry = Some((shader, key.clone(), entry.clone()));
        Ok(entry)
    }

    pub(super) fn module(&mut self, shader: Entity) -> Result<Arc<Module>> {
        let (node, module) = (self.scene.watch(shader, self.watcher)?, self.version(shader)?);
        Ok(self.compiler.module(node, &module)?.module.clone())
    }

    /// A pass that doesn't suit a shader's old version may suit the one that is on its way.
    pub(super) fn excuse(&self, definition: &Definition, error: Error) -> Error {
        let is_reloading = shaders_of(definition).any(|shader| self.compiler.is_reloading(shader));
        if is_reloading { Error::pending() } else { error }
    }

    fn version(&mut self, shader: Entity) -> Result<ModuleJob> {
        let newest = self.compiler.version(self.scene.watch(shader, self.watcher)?)?;
        let version = self.pinned.get(&shader).cloned().unwrap_or(newest);
        self.out.shaders.insert(shader, version.clone());
        Ok(version)
    }
}

pub(crate) fn shaders_of(pass: &Definition) -> impl Iterator<Item = Entity> {
    let shaders = match pass {
        Definition::Dispatch(dispatch) => [Some(dispatch.shader), None],
        Definition::Draw(draw) => {
            [Some(draw.0.vertex.shader), draw.0.fragment.as_ref().map(|it| it.shader)]
        }
        _ => [None; 2],
    };
    shaders.into_iter().flatten()
}
