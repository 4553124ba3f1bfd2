//! Turns a primitive into vertices, and a list of points, lines or triangles.

use super::file::File;
use super::material::Used;
use super::nodes::Placed;
use super::{Model, Object};
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use glam::{BVec3, Mat3, Mat4, Vec3};
use gltf::{Primitive, Semantic, mesh::Mode};
use heddle::wgpu::PrimitiveTopology::{self, LineList, PointList, TriangleList};
use std::ops::Range;

/// A normal or a tangent of zero is worked out from the triangle.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    normal: Vec3,
    tangent: Vec3,
    handedness: f32,
    /// Two sets of texture coordinates.
    uvs: [[f32; 2]; 2],
    colour: [f32; 4],
}

/// A primitive, as ranges of its model's arrays.
pub struct Geometry {
    pub vertices: Range<u32>,
    pub indices: Range<u32>,
    pub topology: PrimitiveTopology,
    pub material: u32,
    low: Vec3,
    high: Vec3,
}

impl Geometry {
    pub(super) fn placed(&self, own_index: usize, world_from_model: Mat4) -> Object {
        let corners = (0..8).map(|it| {
            Vec3::select(BVec3::new(it & 1 != 0, it & 2 != 0, it & 4 != 0), self.low, self.high)
        });
        let corners = corners.map(|it| world_from_model.transform_point3(it));
        Object {
            world_from_model,
            low: corners.clone().fold(Vec3::INFINITY, Vec3::min),
            high: corners.fold(Vec3::NEG_INFINITY, Vec3::max),
            geometry: own_index as u32,
            material: self.material,
            first_index: self.indices.start,
            index_count: self.indices.len() as u32,
            base_vertex: self.vertices.start,
            batch: 0,
        }
    }
}

impl Model {
    /// Each of these returns the new geometry's index.
    pub(super) fn add_ground(&mut self, material: u32) -> usize {
        let corners = [Vec3::X, Vec3::NEG_Z, Vec3::NEG_X, Vec3::Z];
        let vertices = corners.map(|position| Vertex {
            position,
            normal: Vec3::Y,
            colour: [1.0; 4],
            ..Vertex::default()
        });
        self.add(&vertices, (TriangleList, vec![0, 1, 2, 0, 2, 3]), material)
    }

    pub(super) fn add_geometry(
        &mut self,
        file: &File,
        placed: &Placed,
        primitive: &Primitive,
        material: Used,
    ) -> Result<usize> {
        let mut vertices = read_vertices(file, primitive, material)?;
        let weights =
            placed.pose.as_ref().and_then(|it| it.weights.as_deref()).or(placed.mesh.weights());
        morph(file, primitive, weights.unwrap_or_default(), &mut vertices)?;
        skin(file, primitive, placed.pose.as_ref().map_or(&[], |it| &it.joints), &mut vertices)?;
        let count = u32::try_from(vertices.len())?;
        let order = match primitive.indices().filter(|_| count > 0) {
            Some(indices) => file.numbers(&indices)?.into_iter().map(|it| it as u32).collect(),
            None => Vec::from_iter(0..count),
        };
        ensure!(
            order.iter().all(|&it| it < count),
            "an index is past the last of its {count} vertices"
        );
        Ok(self.add(&vertices, as_list(primitive.mode(), order), material.index))
    }

    fn add(
        &mut self,
        vertices: &[Vertex],
        (topology, indices): (PrimitiveTopology, Vec<u32>),
        material: u32,
    ) -> usize {
        let range = |start: usize, len: usize| start as u32..(start + len) as u32;
        let positions =
            indices.iter().map(|&it| vertices[it as usize].position).filter(|it| it.is_finite());
        self.geometries.push(Geometry {
            vertices: range(self.vertices.len(), vertices.len()),
            indices: range(self.indices.len(), indices.len()),
            low: positions.clone().fold(Vec3::INFINITY, Vec3::min),
            high: positions.fold(Vec3::NEG_INFINITY, Vec3::max),
            topology,
            material,
        });
        self.vertices.extend(vertices);
        self.indices.extend(indices);
        self.geometries.len() - 1
    }
}

/// An attribute of each vertex, or none.
fn attribute<const N: usize>(
    file: &File,
    primitive: &Primitive,
    semantic: Semantic,
    default: [f32; N],
) -> Result<Vec<[f32; N]>> {
    primitive.get(&semantic).map_or(Ok(Vec::new()), |it| file.vectors(&it, default))
}

fn read_vertices(file: &File, primitive: &Primitive, material: Used) -> Result<Vec<Vertex>> {
    let plain = |position: [f32; 3]| Vertex {
        position: position.into(),
        colour: [1.0; 4],
        ..Vertex::default()
    };
    let mut vertices = Vec::from_iter(
        attribute(file, primitive, Semantic::Positions, [0.0; 3])?.into_iter().map(plain),
    );
    let mut fill = |semantic, set: &dyn Fn(&mut Vertex, [f32; 4])| {
        attribute(file, primitive, semantic, [0.0, 0.0, 0.0, 1.0])
            .map(|all| vertices.iter_mut().zip(all).for_each(|(vertex, it)| set(vertex, it)))
    };
    fill(Semantic::Normals, &|vertex, it| vertex.normal = Vec3::from_slice(&it))?;
    fill(Semantic::Tangents, &|vertex, it| {
        (vertex.tangent, vertex.handedness) = (Vec3::from_slice(&it), it[3])
    })?;
    fill(Semantic::Colors(0), &|vertex, it| vertex.colour = it)?;
    for (at, set) in material.uv_sets.into_iter().enumerate() {
        fill(Semantic::TexCoords(set), &|vertex, [u, v, ..]| vertex.uvs[at] = [u, v])?;
    }
    Ok(vertices)
}

fn morph(
    file: &File,
    primitive: &Primitive,
    weights: &[f32],
    vertices: &mut [Vertex],
) -> Result<()> {
    for (target, &weight) in primitive.morph_targets().zip(weights).filter(|it| *it.1 != 0.0) {
        for (field, moves) in
            [target.positions(), target.normals(), target.tangents()].into_iter().enumerate()
        {
            let moves =
                moves.map(|it| file.vectors(&it, [0.0; 3])).transpose()?.unwrap_or_default();
            for (vertex, moved) in vertices.iter_mut().zip(moves) {
                *[&mut vertex.position, &mut vertex.normal, &mut vertex.tangent][field] +=
                    weight * Vec3::from(moved);
            }
        }
    }
    Ok(())
}

fn skin(
    file: &File,
    primitive: &Primitive,
    joints: &[Mat4],
    vertices: &mut [Vertex],
) -> Result<()> {
    if joints.is_empty() {
        return Ok(());
    }
    let mut blends = vec![(Mat4::ZERO, 0.0); vertices.len()];
    for set in (0..).take_while(|&set| primitive.get(&Semantic::Joints(set)).is_some()) {
        let [chosen, weights] = [Semantic::Joints(set), Semantic::Weights(set)]
            .map(|it| attribute(file, primitive, it, [0.0; 4]));
        for ((blend, total), (chosen, weights)) in
            blends.iter_mut().zip(chosen?.into_iter().zip(weights?))
        {
            for (joint, weight) in chosen.into_iter().zip(weights).filter(|it| it.1 > 0.0) {
                ensure!(
                    (joint as usize) < joints.len(),
                    "a vertex names joint {joint}, and its skin has {}",
                    joints.len()
                );
                (*blend, *total) = (*blend + joints[joint as usize] * weight, *total + weight);
            }
        }
    }
    for (vertex, (blend, total)) in vertices.iter_mut().zip(blends).filter(|it| it.1.1 > 0.0) {
        let (blend, linear) = (blend / total, Mat3::from_mat4(blend));
        let normal = linear.inverse().transpose() * vertex.normal;
        (vertex.position, vertex.normal, vertex.tangent) = (
            blend.transform_point3(vertex.position),
            normal.normalize_or_zero(),
            linear * vertex.tangent,
        );
    }
    Ok(())
}

/// Strips, loops and fans become lists, so that one draw can take many primitives.
fn as_list(mode: Mode, mut order: Vec<u32>) -> (PrimitiveTopology, Vec<u32>) {
    if mode == Mode::LineLoop {
        order.extend(order.first().copied());
    }
    match mode {
        Mode::Points => (PointList, order),
        Mode::Lines => (LineList, order.as_chunks::<2>().0.concat()),
        Mode::LineStrip | Mode::LineLoop => {
            (LineList, order.windows(2).flatten().copied().collect())
        }
        Mode::Triangles => (TriangleList, order.as_chunks::<3>().0.concat()),
        Mode::TriangleStrip => (
            TriangleList,
            order
                .windows(3)
                .enumerate()
                .flat_map(|(at, it)| [it[at % 2], it[1 - at % 2], it[2]])
                .collect(),
        ),
        Mode::TriangleFan => (
            TriangleList,
            order.windows(2).skip(1).flat_map(|it| [order[0], it[0], it[1]]).collect(),
        ),
    }
}
