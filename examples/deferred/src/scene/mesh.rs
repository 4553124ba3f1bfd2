//! The meshes, each turned on a lathe to fit the cube from -1 to 1.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, vec2, vec3};
use std::f32::consts::{PI, SQRT_2, TAU};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Ground,
    Block,
    Column,
    Crystal,
    Ball,
}

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    normal: Vec3,
}

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl Shape {
    /// In the order of their numbers, which is the order they are drawn in.
    pub const ALL: [Shape; 5] =
        [Shape::Ground, Shape::Block, Shape::Column, Shape::Crystal, Shape::Ball];

    pub fn name(self) -> &'static str {
        match self {
            Shape::Ground => "ground",
            Shape::Block => "blocks",
            Shape::Column => "columns",
            Shape::Crystal => "crystals",
            Shape::Ball => "balls",
        }
    }

    pub fn mesh(self) -> Mesh {
        let faceted = |_, face| face;
        let prism =
            |radius| [vec2(0.0, -1.0), vec2(radius, -1.0), vec2(radius, 1.0), vec2(0.0, 1.0)];
        match self {
            Shape::Ground => lathe(&[vec2(SQRT_2, 0.0), Vec2::ZERO], 4, faceted),
            Shape::Block => lathe(&prism(SQRT_2), 4, faceted),
            Shape::Column => {
                lathe(
                    &prism(1.0),
                    16,
                    |position, face| {
                        if face.y.abs() > 0.5 { face } else { position.with_y(0.0) }
                    },
                )
            }
            Shape::Crystal => {
                let outline = [vec2(0.0, -1.0), vec2(0.7, -1.0), vec2(1.0, 0.35), vec2(0.0, 1.0)];
                lathe(&outline, 6, faceted)
            }
            Shape::Ball => {
                let parallels = (1..9).map(|ring| Vec2::from_angle(PI * (ring as f32 / 9.0 - 0.5)));
                let outline = [Vec2::NEG_Y].into_iter().chain(parallels).chain([Vec2::Y]);
                lathe(&outline.collect::<Vec<_>>(), 16, |position, _| position)
            }
        }
    }
}

/// Turns an outline of radii and heights, listed from the bottom, about the y axis. `normal` is
/// given a corner's position and its face's normal.
fn lathe(outline: &[Vec2], sides: u32, normal: impl Fn(Vec3, Vec3) -> Vec3) -> Mesh {
    let turned = |point: Vec2, side: u32| {
        let (sin, cos) = (TAU * ((side % sides) as f32 + 0.5) / sides as f32).sin_cos();
        vec3(point.x * sin, point.y, point.x * cos)
    };
    let mut mesh = Mesh::default();
    for band in outline.windows(2) {
        for side in 0..sides {
            let [a, b] = [side, side + 1].map(|side| turned(band[0], side));
            let [d, c] = [side, side + 1].map(|side| turned(band[1], side));
            let face = (c - a).cross(d - b).normalize();
            // A band that ends on the axis has one triangle to a side.
            let triangles = [(a != b).then_some([a, b, c]), (c != d).then_some([a, c, d])];
            for position in triangles.into_iter().flatten().flatten() {
                mesh.add_corner(Vertex { position, normal: normal(position, face) });
            }
        }
    }
    mesh
}

impl Mesh {
    fn add_corner(&mut self, vertex: Vertex) {
        let known = self.vertices.iter().position(|known| *known == vertex);
        self.indices.push(known.unwrap_or(self.vertices.len()) as u32);
        if known.is_none() {
            self.vertices.push(vertex);
        }
    }
}
