use bevy_ecs::component::Component;
use wgpu::{AddressMode, CompareFunction};

/// How a shader samples textures. Coordinates clamp to the edge, unless told otherwise.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[must_use]
pub struct Sampler {
    pub(crate) linear: bool,
    pub(crate) address: AddressMode,
    pub(crate) compare: Option<CompareFunction>,
}

impl Sampler {
    /// Takes the nearest texel of the nearest mip level.
    pub fn nearest() -> Self {
        Sampler { linear: false, address: AddressMode::ClampToEdge, compare: None }
    }

    /// Interpolates between texels and between mip levels.
    pub fn linear() -> Self {
        Sampler { linear: true, ..Sampler::nearest() }
    }

    /// Sets what happens outside the texture. The border is transparent black.
    pub fn address(self, address: AddressMode) -> Self {
        Sampler { address, ..self }
    }

    /// Makes it a `sampler_comparison`, for depth textures.
    pub fn compare(self, function: CompareFunction) -> Self {
        Sampler { compare: Some(function), ..self }
    }
}
