//! Acceleration structures, which shaders trace rays through, and the pass that builds them.

use super::View;
use bevy_ecs::{component::Component, entity::Entity};
use std::sync::Arc;
use wgpu::IndexFormat;

/// A scene of triangles that shaders can trace rays against. Bind it to an
/// `acceleration_structure` variable. It is empty until a [`Build`] has run.
///
/// The device needs the feature `EXPERIMENTAL_RAY_QUERY`. Without it, a `Build` and a shader that
/// traces rays are each an [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) error.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
pub struct AccelerationStructure {
    pub(crate) capacity: u32,
}

impl AccelerationStructure {
    /// A structure with room for this many [`Placement`]s.
    pub fn new(capacity: u32) -> Self {
        AccelerationStructure { capacity }
    }
}

/// A mesh that a [`Build`] can place in an acceleration structure. Its positions and indices can
/// be in any kind of buffer, including imports and transients.
///
/// Each structure keeps its own search tree for the mesh, until you despawn or replace this
/// component.
///
/// Rays never hit a triangle that has an index past the last vertex, or a position that isn't
/// finite.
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
    /// A mesh with these vertices. Without indices, every three vertices make a triangle.
    ///
    /// Each element of the buffer must start with a position, which is three `f32`. If the
    /// elements are smaller than that, the buffer is read as tightly packed positions.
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

    /// Makes each hit on this mesh a candidate, which counts only if the shader confirms it. Use
    /// this for surfaces with holes, such as leaves and fences.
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

    /// Places the mesh with no transform.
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

/// A pass that fills an [`AccelerationStructure`] with placements of meshes.
///
/// It builds a search tree for each mesh, from what the mesh's buffers hold at this point in the
/// frame. Like any pass, it runs in every frame unless it is marked [`Once`](crate::Once).
///
/// ```
/// # use heddle::*;
/// # let [scene, ground, flag] = [Entity::PLACEHOLDER; 3];
/// let build = Build::new(scene, [ground, flag].map(Placement::new));
/// // The first pass builds both meshes. From then on, only the flag's vertices move.
/// let passes = passes![(build.clone(), Once), build.only([flag]).refit()];
/// ```
///
/// # Rules
///
/// - A `Build` counts the triangles of every mesh that it places, even those that
///   [`only`](Self::only) leaves out. The buffers of all of those meshes must therefore still
///   exist.
/// - While a mesh is being built, it needs 48 bytes of transient memory for each triangle. That
///   memory must fit in one storage binding.
/// - A `Build` can't be in a [conditional group](crate::If).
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

    /// Builds the trees of these meshes only. Every other mesh keeps the tree that an earlier
    /// `Build` made.
    ///
    /// Such a mesh is empty if no pass has built it. It is also empty if its [`Triangles`] or its
    /// number of triangles has changed since it was built.
    pub fn only(self, meshes: impl IntoIterator<Item = Entity>) -> Self {
        Build { only: Some(meshes.into_iter().collect()), ..self }
    }

    /// Adjusts each existing tree to the mesh's new positions, instead of building it again. This
    /// is quicker, but tracing slows down as the triangles move far from where they were when the
    /// tree was built.
    ///
    /// wgpu can't refit, so the portable executor always builds the tree again.
    pub fn refit(self) -> Self {
        Build { refits: true, ..self }
    }
}
