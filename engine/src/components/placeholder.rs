//! What an entity is while it can't be what it is meant to be.

use crate::Error;
use bevy_ecs::component::Component;

/// A pass that always fails with a given error. It can also stand for a shader or a resource, and
/// the passes that use it then fail.
///
/// Use it in a library that spawns passes for its callers, to reject bad settings. The error names
/// the pass and holds back its group, as any other fault does.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Invalid(pub(crate) Error);

impl Invalid {
    /// Fails with this error.
    pub fn new(error: Error) -> Self {
        Invalid(error)
    }
}

/// Stands for a shader, a resource or a pass that is still being loaded. The passes that need it
/// wait, as for a shader that is compiling. Remove it when you insert the real component.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
pub struct Loading;
