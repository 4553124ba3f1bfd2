//! Checks the building of an acceleration structure, and the binding of one.

use super::{Checker, Inputs};
use crate::Result;
use crate::components::{Build, Definition, Placement, Triangles, View};
use crate::error::fault;
use crate::gpu::{BuildPlan, CORNER_BYTES, TreeShape};
use crate::ir::{BuildRef, DispatchSize, Input, Op, Region, Source, Want};
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::shader::{EntryKey, physical_grid};
use bevy_ecs::entity::{Entity, EntityHashMap, EntityHashSet};
use heddle_graph::{Effect, Usage};
use std::sync::Arc;

const GATHER: &str = include_str!("corners.wgsl");
const THREADS: u32 = 64;
const POSITION_BYTES: u64 = 12;

/// Where a mesh's triangles are.
struct Mesh {
    vertices: Region,
    vertex_count: u32,
    stride: u32,
    /// With the bytes in each.
    indices: Option<(Region, u32)>,
    shape: TreeShape,
}

impl Checker<'_> {
    /// What stands for an acceleration structure in the plan, and that structure's capacity.
    pub(super) fn structure(&mut self, view: View) -> Result<(Region, u32)> {
        let node = self.scene.watch(view.entity, self.watcher)?;
        let (Definition::AccelerationStructure(structure), true) =
            (&node.definition, view == View::of(node.entity))
        else {
            return Err(node.is_not("a whole acceleration structure"));
        };
        self.require(true, wgpu::Features::EXPERIMENTAL_RAY_QUERY, "an acceleration structure")?;
        let (capacity, limit) = (structure.capacity, self.caps.limits.max_tlas_instance_count);
        if capacity.max(1) > limit {
            return Err(fault!(
                Limit,
                "{node} has a capacity of {capacity}, and the device's `max_tlas_instance_count` is {limit}"
            ));
        }
        Ok((self.buffer_for(node.entity, 4, Source::Structure(capacity)), capacity))
    }

    pub(super) fn build(&mut self, node: &Node, build: &Build) -> Result<()> {
        if self.gate.is_some() {
            return Err(fault!(
                Unsupported,
                "an acceleration structure can't be built in a conditional group"
            )
            .help("move the pass out of the group"));
        }
        let (structure, capacity) = self.structure(View::of(build.structure))?;
        if build.placements.len() > capacity as usize {
            let (count, name) = (build.placements.len(), self.label(&structure));
            return Err(fault!(
                Size,
                "it has {count} placements, and {name} has room for {capacity}"
            ));
        }
        let mut inputs: Inputs =
            smallvec::smallvec![Input::Region(structure, Usage::ShaderWrite, Effect::Update)];
        let mut plan = BuildPlan { refits: build.refits, ..BuildPlan::default() };
        let (only, mut indices) = (
            build.only.as_ref().map(|it| EntityHashSet::from_iter(it.iter().copied())),
            EntityHashMap::new(),
        );
        for mesh in build.meshes() {
            if indices.contains_key(&mesh) {
                continue;
            }
            indices.insert(mesh, plan.trees.len());
            let found = self.mesh(mesh)?;
            if found.shape.triangles > 0 && only.as_ref().is_none_or(|it| it.contains(&mesh)) {
                plan.built.push(plan.trees.len());
                inputs.push(Input::Region(
                    self.gather_corners(node, &found)?,
                    Usage::ShaderRead,
                    Effect::Read,
                ));
            }
            plan.trees.push((mesh, found.shape));
        }
        for placement in build.placements.iter() {
            if placement.id >> 24 != 0 {
                return Err(fault!(
                    Limit,
                    "a placement has the id {}, and an id has 24 bits",
                    placement.id
                ));
            }
            let hidden = Placement { transform: Placement::IDENTITY, mask: 0, ..*placement };
            plan.placements.push((
                indices[&placement.mesh],
                if has_inverse(placement.transform) { *placement } else { hidden },
            ));
        }
        self.push(Op::Build(
            BuildRef::Wanted(build.structure, Arc::new(plan)),
            inputs.into_boxed_slice(),
        ));
        Ok(())
    }

    /// The views that a build which is at fault would have read.
    pub(super) fn views_of_meshes(&self, build: &Build) -> Vec<View> {
        let meshes = build.only.clone().unwrap_or_else(|| build.meshes().collect());
        let meshes = meshes.into_iter().filter_map(|it| self.triangles(it).ok());
        meshes.flat_map(|it| [it.vertices].into_iter().chain(it.indices.map(|it| it.0))).collect()
    }

    fn triangles(&self, mesh: Entity) -> Result<Triangles> {
        let node = self.scene.watch(mesh, self.watcher)?;
        let Definition::Triangles(triangles) = &node.definition else {
            return Err(node.is_not("`Triangles`"));
        };
        Ok(triangles.clone())
    }

    fn mesh(&mut self, mesh: Entity) -> Result<Mesh> {
        let (triangles, scene) = (self.triangles(mesh)?, self.scene);
        let (vertices, bytes, element_bytes) = self.mesh_buffer(triangles.vertices)?;
        let stride = triangles.stride.map_or(element_bytes.max(POSITION_BYTES), u64::from);
        if stride < POSITION_BYTES || !stride.is_multiple_of(4) {
            return Err(fault!(
                Size,
                "a vertex of {} has {stride} bytes, and must have a multiple of 4 that is at least 12",
                scene.label(mesh)
            ));
        }
        let vertex_count = (bytes + stride - POSITION_BYTES) / stride;
        let (mut indices, mut corners) = (None, vertex_count);
        if let Some((view, format)) = triangles.indices {
            let ((region, bytes, element_bytes), each) =
                (self.mesh_buffer(view)?, format.byte_size());
            if matches!(element_bytes, 2 | 4) && element_bytes != each.into() {
                let error = fault!(
                    Binding,
                    "the elements of {} are {element_bytes} bytes, and each index is {each}",
                    self.label(&region)
                );
                return Err(error.help("`indices` takes `u32`, and `indices_u16` takes `u16`"));
            }
            (indices, corners) =
                (Some((region, each)), bytes / u64::from(each) * vertex_count.min(1));
        }
        let limits = &self.caps.limits;
        let limit = u64::from(limits.max_blas_primitive_count)
            .min(limits.max_storage_buffer_binding_size.min(u32::MAX.into()) / (3 * CORNER_BYTES));
        if corners / 3 > limit {
            let error = fault!(
                Limit,
                "{} has {} triangles, and the limit is {limit}",
                scene.label(mesh),
                corners / 3
            );
            return Err(error.help("split it into several meshes"));
        }
        let shape = TreeShape { triangles: (corners / 3) as u32, is_opaque: triangles.is_opaque };
        Ok(Mesh {
            vertices,
            vertex_count: vertex_count as u32,
            stride: stride as u32,
            indices,
            shape,
        })
    }

    /// With its bytes, and those of one element.
    fn mesh_buffer(&mut self, view: View) -> Result<(Region, u64, u64)> {
        let (region, limit) = (
            self.region(view)?,
            self.caps.limits.max_storage_buffer_binding_size.min(u32::MAX.into()),
        );
        match (self.resource(&region).desc, region.subrange.clone()) {
            (ResourceDesc::Buffer { element_bytes, .. }, Subrange::Bytes(range))
                if range.end - range.start + 256 <= limit =>
            {
                self.permit(&region, Usage::ShaderRead, Effect::Read, false)?;
                Ok((region, range.end - range.start, element_bytes))
            }
            _ => Err(fault!(
                Binding,
                "a mesh is in buffers of under {limit} bytes, which {} is not",
                self.label(&region)
            )),
        }
    }

    /// Adds the kernel that writes a mesh's corners to a transient, and returns that.
    fn gather_corners(&mut self, node: &Node, mesh: &Mesh) -> Result<Region> {
        let (mut vertices, triangles) = (mesh.vertices.clone(), mesh.shape.triangles);
        let mut starts = self.align_for_binding(&mut vertices);
        let indices =
            mesh.indices.clone().map_or(Input::Wanted(Want::Zeros(4)), |(mut region, each)| {
                starts |= self.align_for_binding(&mut region) << 8 | each << 16;
                Input::Region(region, Usage::ShaderRead, Effect::Read)
            });
        let corners = self.scratch(node.entity, 3 * CORNER_BYTES * u64::from(triangles));
        let inputs = smallvec::smallvec![
            Input::Wanted(Want::Words([starts, mesh.stride / 4, mesh.vertex_count, triangles])),
            Input::Region(vertices, Usage::ShaderRead, Effect::Read),
            indices,
            Input::Region(corners.clone(), Usage::ShaderWrite, Effect::Overwrite),
        ];
        let entry = self.shaders.built_in(node, GATHER, &EntryKey::compute(None))?;
        let groups = physical_grid(triangles.div_ceil(THREADS), self.caps.max_groups());
        self.launch(node, entry, inputs, DispatchSize::Direct(groups), 0).map(|()| corners)
    }
}

impl Build {
    /// Those that it places or builds, with repeats.
    fn meshes(&self) -> impl Iterator<Item = Entity> {
        self.placements.iter().map(|it| it.mesh).chain(self.only.iter().flatten().copied())
    }
}

/// Vulkan requires that of a placement's matrix.
fn has_inverse(rows: [f32; 12]) -> bool {
    let at = |row: usize, column: usize| f64::from(rows[4 * row + column % 3]);
    let determinant: f64 = (0..3)
        .map(|it| at(0, it) * (at(1, it + 1) * at(2, it + 2) - at(1, it + 2) * at(2, it + 1)))
        .sum();
    determinant.is_normal() && rows.iter().all(|it| it.is_finite())
}
