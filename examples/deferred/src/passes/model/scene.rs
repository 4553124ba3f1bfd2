//! A model on the GPU: one buffer of each kind, a table of pictures, and a few batches.

use crate::model::{Coverage, Model, Object, RADIUS};
use crate::passes::Builder;
use crate::scene::{Sun, buffer};
use heddle::wgpu::VertexFormat::{Float32x3, Float32x4};
use heddle::wgpu::{
    AddressMode, Face, FilterMode, FrontFace, PrimitiveState, PrimitiveTopology, TextureFormat,
};
use heddle::{Draw, Entity, InTable, Once, Sampler, Table, Texture, Vertices};
use heddle_passes::MipChain;
use std::ops::Range;

pub struct ModelScene {
    pub vertices: Entity,
    pub indices: Entity,
    /// Sorted by batch.
    pub objects: Vec<Object>,
    pub batches: Vec<Batch>,
    pub sun: Entity,
    /// Those of `object.wgsl` and `material.wgsl`.
    pub bindings: Vec<(String, Entity)>,
}

/// Objects that one pipeline can draw.
pub struct Batch {
    pub kind: Kind,
    pub objects: Range<u32>,
}

/// What decides a pipeline, in the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub coverage: Coverage,
    /// Of a point, a line or a triangle.
    pub corners: u32,
    pub culls: bool,
    pub is_mirrored: bool,
    /// The ground casts no shadow.
    pub is_ground: bool,
}

impl ModelScene {
    pub fn spawn(builder: &mut Builder, model: &Model) -> Self {
        let mut sorted = Vec::from_iter(
            model
                .objects
                .iter()
                .enumerate()
                .map(|(index, it)| (Kind::of(model, it, index == 0), *it)),
        );
        sorted.sort_by_key(|it| it.0);
        let (mut batches, mut objects) = (Vec::new(), Vec::new());
        for alike in sorted.chunk_by(|a, b| a.0 == b.0) {
            let start = objects.len() as u32;
            objects.extend(alike.iter().map(|it| Object { batch: batches.len() as u32, ..it.1 }));
            batches.push(Batch { kind: alike[0].0, objects: start..objects.len() as u32 });
        }
        let mut bindings = vec![
            ("objects".to_owned(), buffer(builder.engine, "objects", &objects)),
            ("materials".to_owned(), buffer(builder.engine, "materials", &model.materials)),
            ("pictures".to_owned(), spawn_pictures(builder, model)),
        ];
        bindings.extend(
            (0..8).map(|flags| (format!("sampler_{flags}"), builder.engine.spawn(sampler(flags)))),
        );
        ModelScene {
            vertices: buffer(builder.engine, "vertices", &model.vertices),
            indices: buffer(builder.engine, "indices", &model.indices),
            sun: buffer(builder.engine, "sun", &[Sun::over(model.centre, RADIUS)]),
            objects,
            batches,
            bindings,
        }
    }

    /// A draw of a batch, but for its counts. Its shader has `surface.wgsl`.
    pub fn draw(&self, shader: Entity, kind: Kind) -> Draw {
        let vertices = Vertices::new(self.vertices)
            .attribute("position", Float32x3)
            .attribute("normal", Float32x3);
        let vertices = ["tangent", "uvs", "colour"]
            .into_iter()
            .fold(vertices, |all, name| all.attribute(name, Float32x4));
        let primitive = PrimitiveState {
            topology: [
                PrimitiveTopology::PointList,
                PrimitiveTopology::LineList,
                PrimitiveTopology::TriangleList,
            ][kind.corners as usize - 1],
            front_face: if kind.is_mirrored { FrontFace::Cw } else { FrontFace::Ccw },
            cull_mode: kind.culls.then_some(Face::Back),
            ..Default::default()
        };
        let draw = Draw::new(shader).vertices(vertices).indices(self.indices).primitive(primitive);
        self.bindings.iter().fold(draw, |draw, (name, it)| draw.bind(name.clone(), *it))
    }
}

impl Kind {
    fn of(model: &Model, object: &Object, is_ground: bool) -> Kind {
        let material = &model.materials[object.material as usize];
        let corners = match model.geometries[object.geometry as usize].topology {
            PrimitiveTopology::PointList => 1,
            PrimitiveTopology::LineList => 2,
            _ => 3,
        };
        // The shader of blended objects works out their sides by itself.
        let has_sides = corners == 3 && material.coverage() != Coverage::Blended;
        let is_mirrored = has_sides && object.world_from_model.determinant() < 0.0;
        Kind {
            coverage: material.coverage(),
            corners,
            culls: has_sides && !material.is_double_sided(),
            is_mirrored,
            is_ground,
        }
    }

    pub fn name(self) -> String {
        let words = [
            (self.is_mirrored, "mirrored "),
            (self.corners == 3 && !self.culls && self.coverage != Coverage::Blended, "two-sided "),
        ];
        let words = String::from_iter(words.into_iter().filter(|it| it.0).map(|it| it.1));
        let noun = if self.is_ground {
            "ground"
        } else {
            ["points", "lines", "triangles"][self.corners as usize - 1]
        };
        format!("{words}{:?} {noun}", self.coverage).to_lowercase()
    }
}

/// Returns their table. The first frame fills in their mip levels.
fn spawn_pictures(builder: &mut Builder, model: &Model) -> Entity {
    let table = builder.named("pictures", Table::textures(model.pictures.len() as u32));
    for (index, picture) in (0..).zip(&model.pictures) {
        let (format, (width, height)) = (
            if picture.is_srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm },
            picture.texels.dimensions(),
        );
        let texture = Texture::new(format, width, height)
            .mips(width.max(height).max(1).ilog2() + 1)
            .with_contents(picture.texels.as_raw());
        let texture = builder.named(&picture.name, (texture, InTable::new(table, index)));
        builder.pass(
            format!("mips of {}", picture.name),
            (MipChain::new(texture).premultiplied(!picture.has_alpha), Once),
        );
    }
    table
}

/// The flags are those of a map in `material.wgsl`.
fn sampler(flags: u32) -> Sampler {
    let [u, v] = [1, 2]
        .map(|bit| if flags & bit == 0 { AddressMode::Repeat } else { AddressMode::ClampToEdge });
    let sampler = Sampler::linear().address_xyz([u, v, u]);
    if flags & 4 == 0 { sampler.anisotropy(8) } else { sampler.mag_filter(FilterMode::Nearest) }
}
