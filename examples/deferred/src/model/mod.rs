//! A glTF file, as the arrays that the shaders read.

mod accessor;
mod file;
mod geometry;
mod material;
mod nodes;

pub(crate) use geometry::{Geometry, Vertex};
pub(crate) use material::{Coverage, Material, Picture};

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use file::File;
use glam::{Mat4, Vec3, vec3};
use material::Materials;
use std::collections::HashMap;
use std::path::Path;

/// A model is scaled to fit a sphere of this radius, which the lighting is tuned for.
pub(crate) const RADIUS: f32 = 10.0;
const GROUND_RADIUS: f32 = 2000.0;
/// The ground is this far under the model, so that it doesn't fight with the model's own floor.
const GROUND_GAP: f32 = 0.02;

/// The default scene of a glTF file in its rest pose, on a plain ground.
pub struct Model {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) indices: Vec<u32>,
    pub(crate) geometries: Vec<Geometry>,
    /// The first is the ground.
    pub(crate) objects: Vec<Object>,
    pub(crate) materials: Vec<Material>,
    pub(crate) pictures: Vec<Picture>,
    /// The middle of its box.
    pub(crate) centre: Vec3,
}

/// One copy of a geometry, laid out as in `object.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Object {
    pub world_from_model: Mat4,
    /// The corners of its box in the world.
    pub low: Vec3,
    pub geometry: u32,
    pub high: Vec3,
    pub material: u32,
    pub first_index: u32,
    pub index_count: u32,
    pub base_vertex: u32,
    /// Which draw it belongs to. The renderer sets that.
    pub batch: u32,
}

impl Model {
    /// Reads a `.glb` or `.gltf` file, and the files that it names.
    ///
    /// # Errors
    /// If one can't be read, is malformed, is compressed by an extension, or has nothing to draw.
    pub fn load(path: &Path) -> Result<Model> {
        File::open(path)
            .and_then(|file| Model::of(&file))
            .with_context(|| format!("can't read {}", path.display()))
    }

    fn of(file: &File) -> Result<Model> {
        let (vertices, indices, geometries, objects, materials, pictures, centre) =
            Default::default();
        let mut model =
            Model { vertices, indices, geometries, objects, materials, pictures, centre };
        let (mut materials, mut shared) = (Materials::new(file), HashMap::new());
        let ground = model.add_ground(materials.ground());
        for placed in nodes::placed_meshes(file)? {
            for primitive in placed.mesh.primitives() {
                let name =
                    || format!("primitive {} of mesh {}", primitive.index(), placed.mesh.index());
                let key = placed.pose.is_none().then_some((placed.mesh.index(), primitive.index()));
                let geometry = match key.and_then(|it| shared.get(&it)) {
                    Some(&known) => known,
                    None => {
                        let material = materials.of(&primitive.material()).with_context(name)?;
                        model
                            .add_geometry(file, &placed, &primitive, material)
                            .with_context(name)?
                    }
                };
                shared.extend(key.map(|it| (it, geometry)));
                if !model.geometries[geometry].indices.is_empty() {
                    model.objects.extend(
                        placed
                            .transforms
                            .iter()
                            .map(|&it| model.geometries[geometry].placed(geometry, it)),
                    );
                }
            }
        }
        (model.materials, model.pictures) = materials.finish();
        model.stand_on_the_ground()?;
        let spread = Mat4::from_scale(vec3(GROUND_RADIUS, 1.0, GROUND_RADIUS));
        model.objects.insert(0, model.geometries[ground].placed(ground, spread));
        Ok(model)
    }

    fn stand_on_the_ground(&mut self) -> Result<()> {
        self.objects.retain(|it| it.low.is_finite() && it.high.is_finite());
        ensure!(!self.objects.is_empty(), "its scene has nothing to draw");
        let low = self.objects.iter().fold(Vec3::INFINITY, |all, it| all.min(it.low));
        let high = self.objects.iter().fold(Vec3::NEG_INFINITY, |all, it| all.max(it.high));
        let scale =
            Some(2.0 * RADIUS / low.distance(high)).filter(|it| it.is_normal()).unwrap_or(1.0);
        let foot = low.midpoint(high).with_y(low.y);
        let fit = Mat4::from_translation(Vec3::Y * GROUND_GAP)
            * Mat4::from_scale(Vec3::splat(scale))
            * Mat4::from_translation(-foot);
        for object in &mut self.objects {
            *object = self.geometries[object.geometry as usize]
                .placed(object.geometry as usize, fit * object.world_from_model);
        }
        self.centre = fit.transform_point3(low.midpoint(high));
        Ok(())
    }
}
