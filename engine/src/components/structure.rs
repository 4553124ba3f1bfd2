//! Acceleration structures, which shaders trace rays through, and the pass that builds them.

use super::View;
use bevy_ecs::{component::Component, entity::Entity};
use std::sync::Arc;
use wgpu::IndexFormat;

/// Triangles that a shader can trace rays against. It is bound as one `acceleration_structure`, and is empty
/// until a [`Build`] has run. The device needs the feature `EXPERIMENTAL_RAY_QUERY`.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
pub struct AccelerationStructure {
    pub(crate) capacity: u32,
}

impl AccelerationStructure {
    /// One with room for this many [`Placement`]s.
    pub fn new(capacity: u32) -> Self {
        AccelerationStructure { capacity }
    }
}

/// A mesh that a [`Build`] can place. Each acceleration structure keeps its own tree of the mesh until this is despawned or replaced.
///
/// No ray hits a triangle that has an index past the last vertex, or a position that isn't finite.
#[derive(Component, Clone, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct Triangles {
    pub(crate) vertices: View,
    pub(crate) stride: Option<u32>,
    pub(crate) indices: Option<(View, IndexFormat)>,
    pub(crate) is_opaque: bool,
}

impl Triangles {
    /// Each element of the buffer starts with a position, which is three `f32`. A buffer of smaller elements holds
    /// only positions. Without indices, each three vertices are a triangle.
    pub fn new(vertices: impl Into<View>) -> Self {
        Triangles { vertices: vertices.into(), stride: None, indices: None, is_opaque: true }
    }

    /// Sets the bytes from one position to the next.
    pub fn stride(self, bytes: u32) -> Self {
        Triangles { stride: Some(bytes), ..self }
    }

    /// Takes the vertices in the order of a buffer of `u32`.
    pub fn indices(self, indices: impl Into<View>) -> Self {
        Triangles { indices: Some((indices.into(), IndexFormat::Uint32)), ..self }
    }

    /// Like [`indices`](Self::indices), from a buffer of `u16`.
    pub fn indices_u16(self, indices: impl Into<View>) -> Self {
        Triangles { indices: Some((indices.into(), IndexFormat::Uint16)), ..self }
    }

    /// Makes each hit a candidate, which counts only if the shader confirms it. That suits leaves and fences.
    pub fn non_opaque(self) -> Self {
        Triangles { is_opaque: false, ..self }
    }
}

/// One copy of some [`Triangles`] in an acceleration structure. Vulkan and WGSL call it an instance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Placement {
    pub(crate) mesh: Entity,
    /// The first three rows of its matrix.
    pub(crate) transform: [f32; 12],
    pub(crate) id: u32,
    pub(crate) mask: u8,
}

impl Placement {
    pub(crate) const IDENTITY: [f32; 12] =
        [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

    /// The mesh, where its vertices are.
    pub fn new(mesh: Entity) -> Self {
        Placement { mesh, transform: Placement::IDENTITY, id: 0, mask: u8::MAX }
    }

    /// Moves it by a matrix, given as its columns. No ray hits a placement whose matrix has no inverse.
    pub fn transform(self, columns: [[f32; 4]; 4]) -> Self {
        Placement { transform: std::array::from_fn(|at| columns[at % 4][at / 4]), ..self }
    }

    /// Sets a hit's `instance_custom_data`, which has 24 bits.
    pub fn id(self, id: u32) -> Self {
        Placement { id, ..self }
    }

    /// Only rays whose masks share a bit with this one can hit it.
    pub fn mask(self, mask: u8) -> Self {
        Placement { mask, ..self }
    }
}

/// A pass that fills an [`AccelerationStructure`] with some placements, from what their meshes' buffers hold at this point in the frame.
///
/// ```
/// # use heddle::*;
/// # let [scene, ground, flag] = [Entity::PLACEHOLDER; 3];
/// let build = Build::new(scene, [ground, flag].map(Placement::new));
/// // The first pass builds both meshes. From then on, only the flag's vertices move.
/// let passes = passes![(build.clone(), Once), build.only([flag]).refit()];
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct Build {
    pub(crate) structure: Entity,
    pub(crate) placements: Arc<Vec<Placement>>,
    pub(crate) only: Option<Vec<Entity>>,
    pub(crate) refits: bool,
}

impl Build {
    /// Builds the tree of each mesh that is placed, and then the structure.
    pub fn new(structure: Entity, placements: impl IntoIterator<Item = Placement>) -> Self {
        Build {
            structure,
            placements: Arc::new(placements.into_iter().collect()),
            only: None,
            refits: false,
        }
    }

    /// Builds the trees of these meshes alone. The others stay as an earlier pass built them, and are empty if none has.
    pub fn only(self, meshes: impl IntoIterator<Item = Entity>) -> Self {
        Build { only: Some(meshes.into_iter().collect()), ..self }
    }

    /// Fits each tree to its new positions, if it has been built before. That is quicker than building it again, but rays
    /// slow down as the triangles move far from where they were. The portable executor builds it again, since wgpu can't refit.
    pub fn refit(self) -> Self {
        Build { refits: true, ..self }
    }
}
