use crate::{Error, ErrorKind};
use bevy_ecs::component::Component;

/// A pass that is always at fault. Code that spawns passes for others uses it to refuse bad
/// settings, so that the error names the pass and holds back its group like any other.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
pub struct Invalid(pub(crate) Error);

impl Invalid {
    /// A pass with this fault.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Invalid(Error::new(kind, message.into()))
    }
}
