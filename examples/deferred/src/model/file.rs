//! Opens a glTF file, and checks what the `gltf` crate leaves to its caller.

use anyhow::{Context, Result, bail, ensure};
use gltf::json::{Value, validation::Error::Unsupported};
use gltf::{Document, Gltf, buffer, image::Source};
use image::{DynamicImage, ImageBuffer, RgbaImage};
use std::path::{Path, PathBuf};

/// A file that needs one of these has data that can't be read. Other extensions only change how it looks.
const ENCODINGS: [&str; 6] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "EXT_texture_webp",
    "EXT_texture_avif",
];

pub struct File {
    pub document: Document,
    pub buffers: Vec<buffer::Data>,
    /// The same document, for what extensions add.
    pub json: Value,
    folder: PathBuf,
}

impl File {
    pub fn open(path: &Path) -> Result<File> {
        let bytes = std::fs::read(path)?;
        let Gltf { document, blob } = Gltf::from_slice_without_validation(
            bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes),
        )?;
        if let Some(encoding) = document.extensions_required().find(|it| ENCODINGS.contains(it)) {
            bail!(
                "it needs {encoding}; export it again without compression, and with PNG or JPEG pictures"
            );
        }
        validate(document.as_json())?;
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        let buffers = gltf::import_buffers(&document, Some(&folder), blob)
            .context("a buffer that it names can't be read")?;
        for view in document.views() {
            let end = view.offset().saturating_add(view.length());
            ensure!(
                end <= buffers[view.buffer().index()].len(),
                "buffer view {} runs past the end of its buffer",
                view.index()
            );
        }
        Ok(File {
            json: gltf::json::serialize::to_value(document.as_json())?,
            document,
            buffers,
            folder,
        })
    }

    pub fn picture(&self, image: &gltf::Image) -> Result<RgbaImage> {
        let name = || match image.source() {
            Source::Uri { uri, .. } if !uri.starts_with("data:") => {
                format!("the picture {uri} can't be read")
            }
            _ => format!("picture {} can't be read", image.index()),
        };
        let data =
            gltf::image::Data::from_source(image.source(), Some(&self.folder), &self.buffers);
        let gltf::image::Data { pixels, format, width, height } = data.with_context(name)?;
        let wide = || bytemuck::pod_collect_to_vec(&pixels);
        use gltf::image::Format::*;
        let decoded = match format {
            R8 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLuma8),
            R8G8 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageLumaA8),
            R8G8B8 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8),
            R8G8B8A8 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8),
            R16 => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageLuma16),
            R16G16 => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageLumaA16),
            R16G16B16 => ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageRgb16),
            R16G16B16A16 => {
                ImageBuffer::from_raw(width, height, wide()).map(DynamicImage::ImageRgba16)
            }
            R32G32B32FLOAT | R32G32B32A32FLOAT => None,
        };
        decoded.map(DynamicImage::into_rgba8).with_context(name)
    }
}

/// Refuses a file that names what it lacks. The crate's own checks also refuse some files that are fine.
fn validate(root: &gltf::json::Root) -> Result<()> {
    use gltf::json::validation::Validate;
    let attributes =
        root.meshes.iter().flat_map(|it| &it.primitives).flat_map(|it| it.attributes.values());
    if let Some(missing) = attributes.map(|it| it.value()).find(|&it| it >= root.accessors.len()) {
        bail!("a mesh names accessor {missing}, which doesn't exist");
    }
    let mut first = None;
    root.validate(root, gltf::json::Path::new, &mut |path, error| {
        let path = path().to_string();
        let is_optional = path.contains(".attributes")
            || path.starts_with("accessors")
                && path.ends_with("].bufferView")
                && error == gltf::json::validation::Error::Missing;
        if error != Unsupported && !is_optional && !path.starts_with("animations") {
            first.get_or_insert(format!("{path}: {error}"));
        }
    });
    first.map_or(Ok(()), |it| bail!("it is malformed at {it}"))
}

/// A list of numbers in JSON, or else the default.
pub fn numbers<const N: usize>(value: &Value, default: [f32; N]) -> [f32; N] {
    std::array::from_fn(|at| number(&value[at], default[at]))
}

pub fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |it| it as f32)
}

pub fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|it| it as usize)
}
