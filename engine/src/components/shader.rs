use bevy_ecs::component::Component;
use std::sync::Arc;

/// A shader's source. Entities with equal source share their pipelines.
#[derive(Component, Clone, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::sync::redefined, on_remove = crate::sync::redefined)]
#[must_use]
pub struct Shader {
    pub(crate) source: Arc<str>,
    pub(crate) checked: bool,
}

impl Shader {
    /// A WGSL module. Errors call it by the entity's `Name`, so a file's path is a good one.
    pub fn wgsl(source: impl Into<Arc<str>>) -> Self {
        Shader { source: source.into(), checked: true }
    }

    /// Leaves out the bounds checks and loop bounds that are otherwise compiled in.
    ///
    /// # Safety
    /// With everything that is ever bound to it, the shader must stay within every array,
    /// buffer and texture, and each of its loops must end.
    pub unsafe fn unchecked(self) -> Self {
        Shader { checked: false, ..self }
    }
}
