//! Turns the materials that a scene uses into what `material.wgsl` reads, and decodes their pictures.

use super::file::{File, index, number, numbers};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use gltf::json::Value;
use gltf::material::AlphaMode;
use gltf::texture::{MagFilter, WrappingMode};
use image::RgbaImage;
use std::collections::HashMap;

const NO_PICTURE: u32 = u32::MAX;
/// What is left of a material that lets all light through, since nothing here refracts.
const GLASS_ALPHA: f32 = 0.25;

/// How a material covers what is behind it, in the order of drawing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Coverage {
    Opaque,
    Masked,
    Blended,
}

/// Laid out as in `material.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Material {
    colour: [f32; 4],
    emission: [f32; 3],
    cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    coverage: u32,
    is_double_sided: u32,
    is_unlit: u32,
    _padding: u32,
    /// Of its colour, its metal and roughness, its normals, its occlusion and its emission.
    maps: [Map; 5],
}

/// A picture, and how it lies on a surface.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Map {
    matrix: [f32; 4],
    offset: [f32; 2],
    picture: u32,
    /// From the lowest bit: clamped along u and v, nearest, mirrored along u and v, and in the second set of coordinates.
    flags: u32,
}

pub struct Picture {
    pub name: String,
    pub texels: RgbaImage,
    pub is_srgb: bool,
    pub has_alpha: bool,
}

/// What a primitive needs to know of its material.
#[derive(Clone, Copy)]
pub struct Used {
    pub index: u32,
    /// The two sets of texture coordinates that its vertices need.
    pub uv_sets: [u32; 2],
}

/// The materials and pictures that have been met so far.
pub struct Materials<'a> {
    file: &'a File,
    all: Vec<Material>,
    known: HashMap<Option<usize>, Used>,
    pictures: Vec<Picture>,
    known_pictures: HashMap<(usize, [bool; 2]), u32>,
}

impl Material {
    pub fn coverage(&self) -> Coverage {
        [Coverage::Opaque, Coverage::Masked, Coverage::Blended][self.coverage as usize]
    }

    pub fn is_double_sided(&self) -> bool {
        self.is_double_sided != 0
    }
}

impl<'a> Materials<'a> {
    pub fn new(file: &'a File) -> Self {
        Materials {
            file,
            all: Vec::new(),
            known: HashMap::new(),
            pictures: Vec::new(),
            known_pictures: HashMap::new(),
        }
    }

    pub fn ground(&mut self) -> u32 {
        let maps = [Map { picture: NO_PICTURE, ..Map::default() }; 5];
        self.all.push(Material {
            colour: [0.3, 0.29, 0.27, 1.0],
            roughness: 1.0,
            maps,
            ..Material::zeroed()
        });
        self.all.len() as u32 - 1
    }

    pub fn finish(self) -> (Vec<Material>, Vec<Picture>) {
        (self.all, self.pictures)
    }

    pub fn of(&mut self, material: &gltf::Material) -> Result<Used> {
        if let Some(&known) = self.known.get(&material.index()) {
            return Ok(known);
        }
        let json = material.index().map_or(&Value::Null, |it| &self.file.json["materials"][it]);
        let (extensions, pbr) = (&json["extensions"], &json["pbrMetallicRoughness"]);
        let transmission =
            number(&extensions["KHR_materials_transmission"]["transmissionFactor"], 0.0);
        let coverage = match material.alpha_mode() {
            AlphaMode::Opaque if transmission > 0.0 => Coverage::Blended,
            AlphaMode::Opaque => Coverage::Opaque,
            AlphaMode::Mask => Coverage::Masked,
            AlphaMode::Blend => Coverage::Blended,
        };
        let (mut colour, colour_map, metallic, roughness) =
            match extensions.get("KHR_materials_pbrSpecularGlossiness") {
                Some(it) => (
                    numbers(&it["diffuseFactor"], [1.0; 4]),
                    &it["diffuseTexture"],
                    0.0,
                    1.0 - 0.5 * number(&it["glossinessFactor"], 1.0),
                ),
                None => (
                    numbers(&pbr["baseColorFactor"], [1.0; 4]),
                    &pbr["baseColorTexture"],
                    number(&pbr["metallicFactor"], 1.0),
                    number(&pbr["roughnessFactor"], 1.0),
                ),
            };
        colour[3] *= 1.0 - transmission * (1.0 - GLASS_ALPHA);
        let strength =
            number(&extensions["KHR_materials_emissive_strength"]["emissiveStrength"], 1.0);
        let mut uv_sets = Vec::new();
        let maps = [
            self.map(colour_map, [true, coverage != Coverage::Opaque], &mut uv_sets)?,
            self.map(&pbr["metallicRoughnessTexture"], [false; 2], &mut uv_sets)?,
            self.map(&json["normalTexture"], [false; 2], &mut uv_sets)?,
            self.map(&json["occlusionTexture"], [false; 2], &mut uv_sets)?,
            self.map(&json["emissiveTexture"], [true, false], &mut uv_sets)?,
        ];
        ensure!(
            uv_sets.len() <= 2,
            "its material uses {} sets of texture coordinates, and the limit is 2",
            uv_sets.len()
        );
        let used = Used {
            index: self.all.len() as u32,
            uv_sets: [0, 1].map(|at| uv_sets.get(at).copied().unwrap_or(u32::MAX)),
        };
        self.all.push(Material {
            colour,
            emission: material.emissive_factor().map(|it| it * strength),
            cutoff: material.alpha_cutoff().filter(|_| coverage == Coverage::Masked).unwrap_or(0.5),
            metallic,
            roughness,
            normal_scale: number(&json["normalTexture"]["scale"], 1.0),
            occlusion_strength: number(&json["occlusionTexture"]["strength"], 1.0),
            coverage: coverage as u32,
            is_double_sided: material.double_sided().into(),
            is_unlit: extensions.get("KHR_materials_unlit").is_some().into(),
            _padding: 0,
            maps,
        });
        self.known.insert(material.index(), used);
        Ok(used)
    }

    /// `kind` says whether the picture is sRGB, and whether its alpha counts.
    fn map(&mut self, info: &Value, kind: [bool; 2], uv_sets: &mut Vec<u32>) -> Result<Map> {
        let Some(wanted) = index(&info["index"]) else {
            return Ok(Map { picture: NO_PICTURE, ..Map::default() });
        };
        let texture = self
            .file
            .document
            .textures()
            .nth(wanted)
            .with_context(|| format!("there is no texture {wanted}"))?;
        let transform = &info["extensions"]["KHR_texture_transform"];
        let set = index(&transform["texCoord"]).or(index(&info["texCoord"])).unwrap_or(0) as u32;
        if !uv_sets.contains(&set) {
            uv_sets.push(set);
        }
        let ([x, y], (sin, cos), sampler) = (
            numbers(&transform["scale"], [1.0; 2]),
            number(&transform["rotation"], 0.0).sin_cos(),
            texture.sampler(),
        );
        let wraps = [sampler.wrap_s(), sampler.wrap_t()];
        let flags = wraps
            .map(|it| it != WrappingMode::Repeat)
            .into_iter()
            .chain([sampler.mag_filter() == Some(MagFilter::Nearest)])
            .chain(wraps.map(|it| it == WrappingMode::MirroredRepeat))
            .chain([set != uv_sets[0]]);
        Ok(Map {
            matrix: [x * cos, -x * sin, y * sin, y * cos],
            offset: numbers(&transform["offset"], [0.0; 2]),
            picture: texture.source().map_or(Ok(NO_PICTURE), |it| self.picture(&it, kind))?,
            flags: flags.enumerate().map(|(bit, it)| u32::from(it) << bit).sum(),
        })
    }

    fn picture(
        &mut self,
        image: &gltf::Image,
        kind @ [is_srgb, has_alpha]: [bool; 2],
    ) -> Result<u32> {
        if let Some(&known) = self.known_pictures.get(&(image.index(), kind)) {
            return Ok(known);
        }
        let name = image.name().map_or_else(|| format!("picture {}", image.index()), str::to_owned);
        self.known_pictures.insert((image.index(), kind), self.pictures.len() as u32);
        self.pictures.push(Picture { name, texels: self.file.picture(image)?, is_srgb, has_alpha });
        Ok(self.pictures.len() as u32 - 1)
    }
}
