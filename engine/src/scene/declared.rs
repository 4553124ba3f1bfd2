//! The description that a `Buffer` or `Texture` asks for, with relative sizes worked out.

use super::{ResourceDesc, Subrange};
use crate::Result;
use crate::capabilities::Capabilities;
use crate::components::{
    Buffer, Definition, Lifetime, MAX_DEPTH, Relative, Texture, TextureShape, View,
};
use crate::error::fault;
use crate::scene::{Node, Scene, Watcher};
use bevy_ecs::entity::EntityHashMap;
use std::cell::RefCell;
use wgpu::{Features, TextureDimension, TextureFormatFeatureFlags, TextureUsages};

impl ResourceDesc {
    /// The description and lifetime of a `Buffer` or `Texture` entity.
    pub fn declared(
        node: &Node,
        scene: &Scene,
        watcher: Watcher,
        caps: &Capabilities,
    ) -> Result<(ResourceDesc, Lifetime)> {
        let (lifetime, has_contents) = match &node.definition {
            Definition::Buffer(buffer) => (buffer.lifetime, buffer.contents.is_some()),
            Definition::Texture(texture) => (texture.lifetime, texture.contents.is_some()),
            _ => return Err(node.is_not("a buffer or a texture of Heddle's")),
        };
        if has_contents && matches!(lifetime, Lifetime::Transient(_)) {
            let error = fault!(WrongEntity, "{node} is transient, so it can't start with contents");
            return Err(error.help("make it persistent, or fill it with an upload pass"));
        }
        let desc = Sizer { scene, watcher, caps, known: Default::default() }.desc(node, 0)?;
        match desc {
            ResourceDesc::Buffer { bytes, .. } if bytes > caps.max_buffer_bytes() => {
                let limit = caps.max_buffer_bytes();
                return Err(fault!(
                    Limit,
                    "{node} needs {bytes} bytes, and the device's limit is {limit}"
                ));
            }
            ResourceDesc::Buffer { .. } => {}
            ResourceDesc::Texture { shape, usage } => {
                check_size(node, &shape, &caps.limits)?;
                check_format(node, &shape, usage, caps)?;
            }
        }
        if desc.bytes() > caps.max_resource_bytes {
            let (bytes, limit) = (desc.bytes(), caps.max_resource_bytes);
            let error = fault!(Limit, "{node} needs {bytes} bytes, and the limit is {limit}");
            return Err(error.help("if that size is meant, raise `Options::max_resource_bytes`"));
        }
        Ok((desc, lifetime))
    }
}

/// Follows relative sizes down to what they rest on.
struct Sizer<'a> {
    scene: &'a Scene,
    watcher: Watcher<'a>,
    caps: &'a Capabilities,
    /// The bases met so far. A size can rest on two others, so a base may be met 2⁶⁴ times.
    known: RefCell<EntityHashMap<ResourceDesc>>,
}

impl Sizer<'_> {
    fn desc(&self, node: &Node, depth: usize) -> Result<ResourceDesc> {
        match &node.definition {
            _ if depth > MAX_DEPTH => Err(fault!(
                Limit,
                "the size of {node} rests on a cycle of sizes, or on more than {MAX_DEPTH}"
            )),
            Definition::Buffer(buffer) => self.buffer(buffer, depth),
            Definition::Texture(texture) => self.texture(node, texture, depth),
            Definition::Import(_) => {
                self.watcher.note_import(node.entity);
                self.scene.last_supplied(node.entity).ok_or_else(|| {
                    fault!(
                        Import,
                        "a size rests on the import {node}, which has never been supplied"
                    )
                    .help("pass its buffer or texture to `record`")
                })
            }
            Definition::View(view) => self.view(*view, depth),
            _ => Err(node.is_not("a buffer, a texture, an import or a view")),
        }
    }

    /// The description that the viewed part would have as a resource of its own.
    fn view(&self, view: View, depth: usize) -> Result<ResourceDesc> {
        let located = self.scene.locate(view, self.watcher)?;
        let mut desc =
            self.desc(self.scene.watch(located.node.entity, self.watcher)?, depth + 1)?;
        match (desc.subrange(&located)?, &mut desc) {
            (Subrange::Bytes(range), ResourceDesc::Buffer { bytes, .. }) => {
                *bytes = range.end - range.start
            }
            (Subrange::Texels { mips, .. }, ResourceDesc::Texture { shape, .. })
                if mips.is_empty() =>
            {
                (shape.size.width, shape.size.height) = (0, 0)
            }
            (Subrange::Texels { mips, layers, .. }, ResourceDesc::Texture { shape, .. }) => {
                shape.size = shape.extent(mips.start, layers.len() as u32)
            }
            _ => unreachable!("a subrange is of its resource's kind"),
        }
        Ok(desc)
    }

    fn base(&self, relative: Relative, depth: usize) -> Result<ResourceDesc> {
        let base = self.scene.watch(relative.base, self.watcher)?;
        if !relative.scale.is_finite() || relative.scale <= 0.0 {
            return Err(fault!(
                Size,
                "a size is {} times that of {base}, and must be a positive multiple",
                relative.scale
            ));
        }
        if let Some(&desc) = self.known.borrow().get(&base.entity) {
            return Ok(desc);
        }
        let desc = self.desc(base, depth + 1)?;
        // Most sizes rest on one that is given outright, and need no memory.
        if depth > 0 {
            self.known.borrow_mut().insert(base.entity, desc);
        }
        Ok(desc)
    }

    fn buffer(&self, buffer: &Buffer, depth: usize) -> Result<ResourceDesc> {
        let Buffer { mut bytes, element_bytes, .. } = *buffer;
        if let Some(&relative) = buffer.relative.as_deref() {
            let items = match self.base(relative, depth)? {
                ResourceDesc::Buffer { bytes, .. } => bytes as f64 / element_bytes.max(1) as f64,
                ResourceDesc::Texture { shape, .. } => {
                    f64::from(shape.size.width) * f64::from(shape.size.height)
                }
            };
            let len = (items * relative.scale - ROUNDING_SLACK).ceil() as u64;
            bytes = len.saturating_mul(element_bytes);
        }
        Ok(ResourceDesc::Buffer { bytes, element_bytes, usage: self.caps.buffer_usage() })
    }

    fn texture(&self, node: &Node, texture: &Texture, depth: usize) -> Result<ResourceDesc> {
        let mut shape = texture.shape;
        if let Some(&relative) = texture.relative.as_deref() {
            let size_of = |base| match self.base(Relative { base, ..relative }, depth)? {
                ResourceDesc::Texture { shape, .. } => Ok(shape.size),
                ResourceDesc::Buffer { .. } => Err(fault!(
                    WrongEntity,
                    "the size of {node} rests on {}, which is no texture",
                    self.scene.label(base)
                )),
            };
            let base = size_of(relative.base)?;
            let height = relative.height_base.map_or(Ok(base), size_of)?.height;
            let scaled = |side: u32| {
                let exact = f64::from(side) * relative.scale;
                let rounded = match relative.rounds_up {
                    true => (exact - ROUNDING_SLACK).ceil(),
                    false => exact + ROUNDING_SLACK,
                };
                (rounded as u32).max(side.min(1))
            };
            (shape.size.width, shape.size.height) = (scaled(base.width), scaled(height));
        }
        if shape.mips == Texture::ALL_MIPS {
            shape.mips = max_mips(&shape);
        }
        Ok(ResourceDesc::Texture { shape, usage: self.caps.texture_usage(&shape) })
    }
}

/// Keeps 0.29 of 100 at 29, whichever way it is rounded.
const ROUNDING_SLACK: f64 = 1e-6;

/// An empty texture has any level that a pass may name, so that the pass skips and doesn't fail.
fn max_mips(shape: &TextureShape) -> u32 {
    if shape.is_empty() { u32::BITS } else { shape.size.max_mips(shape.dimension) }
}

fn check_size(node: &Node, shape: &TextureShape, limits: &wgpu::Limits) -> Result<()> {
    let (max_side, max_depth) = match shape.dimension {
        TextureDimension::D3 => (limits.max_texture_dimension_3d, limits.max_texture_dimension_3d),
        TextureDimension::D1 => (limits.max_texture_dimension_1d, 1),
        TextureDimension::D2 => (limits.max_texture_dimension_2d, limits.max_texture_array_layers),
    };
    let wgpu::Extent3d { width, height, depth_or_array_layers: depth } = shape.size;
    if width.max(height) > max_side || depth > max_depth {
        let limit = format!("{max_side}×{max_side}×{max_depth}");
        return Err(fault!(
            Limit,
            "{node} is {width}×{height}×{depth}, and the device's limit is {limit}"
        ));
    }
    let (mips, max_mips) = (shape.mips, max_mips(shape));
    if !(1..=max_mips).contains(&mips) {
        return Err(fault!(
            Size,
            "{node} asks for {mips} mip levels, and its size allows 1 to {max_mips}"
        ));
    }
    Ok(())
}

fn check_format(
    node: &Node,
    shape: &TextureShape,
    usage: TextureUsages,
    caps: &Capabilities,
) -> Result<()> {
    let TextureShape { format, samples, .. } = *shape;
    if format.is_multi_planar_format() {
        let error = fault!(Unsupported, "{node} is {format:?}, which has several planes");
        return Err(error.help("give each plane a texture of its own"));
    }
    let missing = format.required_features() - caps.features;
    if !missing.is_empty() {
        return Err(fault!(
            Unsupported,
            "{node} is {format:?}, which needs the device feature {missing}"
        ));
    }
    if shape.is_compressed() {
        // That is how it gets its first contents, even zeros.
        caps.check_copy_target(node, Some(*shape))?;
    }
    if shape.dimension != TextureDimension::D2 && !shape.is_copyable() {
        let dimension = if shape.dimension == TextureDimension::D1 { "1D" } else { "3D" };
        return Err(fault!(
            Unsupported,
            "{node} is {dimension}, so it can have neither depth values nor several samples"
        ));
    }
    if shape.is_compressed() {
        check_blocks(node, shape, caps.features)?;
    }
    if samples != 1 && (shape.mips > 1 || shape.layers() > 1) {
        return Err(fault!(
            Unsupported,
            "{node} has {samples} samples, so it can have only one mip level and one layer"
        ));
    }
    let mut needed = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    needed.set(TextureUsages::RENDER_ATTACHMENT, !shape.is_copyable());
    if !usage.contains(needed)
        || !TextureFormatFeatureFlags::sample_count_supported(
            &caps.format_features(format).flags,
            samples,
        )
    {
        return Err(fault!(
            Unsupported,
            "{node} is {format:?} with {samples} samples, which this device doesn't support"
        ));
    }
    Ok(())
}

fn check_blocks(node: &Node, shape: &TextureShape, features: Features) -> Result<()> {
    let (format, wgpu::Extent3d { width, height, .. }) = (shape.format, shape.size);
    let has_volumes = format.is_bcn()
        && features.contains(Features::TEXTURE_COMPRESSION_BC_SLICED_3D)
        || format.is_astc() && features.contains(Features::TEXTURE_COMPRESSION_ASTC_SLICED_3D);
    if shape.dimension == TextureDimension::D1
        || shape.dimension == TextureDimension::D3 && !has_volumes
    {
        return Err(fault!(
            Unsupported,
            "{node} is {format:?}, which this device has only for 2D textures"
        ));
    }
    let (across, down) = format.block_dimensions();
    if !width.is_multiple_of(across) || !height.is_multiple_of(down) {
        let error = fault!(
            Size,
            "{node} is {width}×{height}, which is no whole number of {across}×{down} blocks"
        );
        return Err(error.help("round its sides up; the data of its first level stays the same"));
    }
    Ok(())
}
