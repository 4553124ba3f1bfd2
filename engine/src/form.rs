//! What a resource is like and which part of it a view means, checked against the device.

use crate::components::{Buffer, Lifetime, Part, Span, Texture, TextureShape};
use crate::gpu::{Gpu, Layout, Object, Place, Slice, Texels};
use crate::scene::{Located, Node};
use crate::{Result, error::fault, sync::Definition};
use std::ops::Range;
use wgpu::{BufferUsages, TextureDimension, TextureUsages};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Buffer { bytes: u64, element_bytes: u64, usage: BufferUsages },
    Texture { shape: TextureShape, usage: TextureUsages },
}

/// A part of a resource that is known to exist.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Extent {
    Bytes(Range<u64>),
    Texels { mips: Range<u32>, layers: Range<u32> },
}

impl Form {
    /// The form and lifetime of a `Buffer` or `Texture` entity.
    pub fn declared(node: &Node, gpu: &Gpu) -> Result<(Form, Lifetime)> {
        let (form, lifetime, has_contents) = match &node.definition {
            Definition::Buffer(buffer) => {
                (buffer_form(node, buffer, gpu)?, buffer.lifetime, buffer.contents.is_some())
            }
            Definition::Texture(texture) => {
                (texture_form(node, texture, gpu)?, texture.lifetime, texture.contents.is_some())
            }
            _ => return Err(node.is_not("a buffer or a texture of Heddle's")),
        };
        if has_contents && matches!(lifetime, Lifetime::Transient(_)) {
            let error = fault!(WrongEntity, "{node} is transient, so it can't start with contents");
            return Err(error.help("make it persistent, or fill it with an upload pass"));
        }
        if form.bytes() > gpu.max_resource_bytes {
            let (bytes, limit) = (form.bytes(), gpu.max_resource_bytes);
            let error = fault!(Limit, "{node} needs {bytes} bytes, and the limit is {limit}");
            return Err(error.help("if that size is meant, raise `Options::max_resource_bytes`"));
        }
        Ok((form, lifetime))
    }

    pub fn of_import(object: &Object) -> Form {
        match object {
            Object::Buffer(buffer) => Form::Buffer {
                bytes: buffer.wgpu.size(),
                element_bytes: 1,
                usage: buffer.wgpu.usage(),
            },
            Object::Texture(texture) => {
                Form::Texture { shape: texture.shape, usage: texture.wgpu.usage() }
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        match self {
            Form::Buffer { bytes, .. } => *bytes,
            Form::Texture { shape, .. } => shape.bytes(),
        }
    }

    pub fn whole(&self) -> Extent {
        match self {
            Form::Buffer { bytes, .. } => Extent::Bytes(0..*bytes),
            Form::Texture { shape, .. } => {
                Extent::Texels { mips: 0..shape.mips, layers: 0..shape.layers() }
            }
        }
    }

    pub fn extent(&self, view: &Located) -> Result<Extent> {
        let mut parts = view.parts.iter().rev();
        let extent =
            parts.try_fold(self.whole(), |extent, part| self.narrow(view.node, extent, part))?;
        // An empty texture has nothing in any of its subresources.
        Ok(if self.bytes() == 0 || extent.is_empty() { extent.emptied() } else { extent })
    }

    /// The part of `extent` that `len` bytes from the host fill.
    pub fn filled_by(&self, node: &Node, extent: Extent, len: usize) -> Result<Extent> {
        let (len, room) = (len as u64, self.layout(&extent).packed_bytes());
        match extent {
            Extent::Bytes(_) if len <= room => {
                self.narrow(node, extent, &Part::Bytes(Span::<u64>::new(..len)))
            }
            Extent::Texels { .. } if len == room => Ok(extent),
            _ => Err(fault!(Size, "the data has {len} bytes, and that part of {node} has {room}")),
        }
    }

    pub fn layout(&self, extent: &Extent) -> Layout {
        match (self, extent) {
            (_, Extent::Bytes(range)) => Layout::Bytes(range.end - range.start),
            (&Form::Texture { shape, .. }, Extent::Texels { mips, layers }) => {
                Layout::Texels { shape, mips: mips.clone(), layers: layers.len() as u32 }
            }
            (Form::Buffer { .. }, Extent::Texels { .. }) => unreachable!("`narrow` refuses this"),
        }
    }

    fn narrow(&self, node: &Node, extent: Extent, part: &Part) -> Result<Extent> {
        fn within(
            node: &Node,
            span: &Span<impl Copy + Into<u64>>,
            outer: Range<u64>,
            unit: &str,
        ) -> Result<Range<u64>> {
            let len = outer.end - outer.start;
            span.within(outer).map_err(|asked| {
                fault!(Size, "{unit} {asked:?} are outside {node}, which has {len}")
            })
        }
        let levels = |span: &Span<u32>, outer: Range<u32>, unit| {
            let range = within(node, span, outer.start.into()..outer.end.into(), unit)?;
            Ok(range.start as u32..range.end as u32)
        };
        match (extent, part) {
            (extent, Part::Whole) => Ok(extent),
            (Extent::Bytes(outer), Part::Bytes(span)) => {
                let range = within(node, span, outer, "bytes")?;
                if range.start % 4 != 0 || range.end % 4 != 0 && range.end != self.bytes() {
                    return Err(fault!(
                        Size,
                        "bytes {range:?} of {node} are not cut at multiples of 4"
                    ));
                }
                Ok(Extent::Bytes(range))
            }
            (
                Extent::Texels { mips: all_mips, layers: all_layers },
                Part::Texels { mips, layers },
            ) => {
                let mips = levels(mips, all_mips, "mip levels")?;
                Ok(Extent::Texels { mips, layers: levels(layers, all_layers, "layers")? })
            }
            (Extent::Bytes(_), _) => {
                Err(fault!(Size, "{node} is a buffer, so it has no mips or layers"))
            }
            (Extent::Texels { .. }, _) => {
                Err(fault!(Size, "{node} is a texture, so it has no byte ranges"))
            }
        }
    }
}

impl Extent {
    pub fn is_empty(&self) -> bool {
        match self {
            Extent::Bytes(range) => range.is_empty(),
            Extent::Texels { mips, layers } => mips.is_empty() || layers.is_empty(),
        }
    }

    pub fn overlaps(&self, other: &Extent) -> bool {
        fn meet<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> bool {
            a.start.max(b.start) < a.end.min(b.end)
        }
        match (self, other) {
            (Extent::Bytes(a), Extent::Bytes(b)) => meet(a, b),
            (
                Extent::Texels { mips, layers },
                Extent::Texels { mips: other_mips, layers: other_layers },
            ) => meet(mips, other_mips) && meet(layers, other_layers),
            _ => false,
        }
    }

    /// This part of a resource that lives in `object` from byte `base` on.
    pub fn place(&self, object: &Object, base: u64) -> Place {
        match (self.clone(), object) {
            (Extent::Bytes(range), Object::Buffer(buffer)) => {
                Place::Buffer(Slice::new(buffer, base + range.start, range.end - range.start))
            }
            (Extent::Texels { mips, layers }, Object::Texture(texture)) => {
                Place::Texture(Texels { texture: texture.clone(), mips, layers })
            }
            _ => unreachable!("a resource's object has the resource's form"),
        }
    }

    fn emptied(self) -> Extent {
        match self {
            Extent::Bytes(_) => self,
            Extent::Texels { layers, .. } => Extent::Texels { mips: 0..0, layers },
        }
    }
}

fn buffer_form(node: &Node, buffer: &Buffer, gpu: &Gpu) -> Result<Form> {
    let (bytes, limit) = (buffer.bytes, gpu.max_buffer_bytes());
    if bytes > limit {
        return Err(fault!(Limit, "{node} needs {bytes} bytes, and the device's limit is {limit}"));
    }
    Ok(Form::Buffer { bytes, element_bytes: buffer.element_bytes, usage: gpu.buffer_usage() })
}

fn texture_form(node: &Node, texture: &Texture, gpu: &Gpu) -> Result<Form> {
    let (shape, limits) = (texture.shape, &gpu.limits);
    let (format, size) = (shape.format, shape.size);
    let (max_side, max_depth) = match shape.dimension {
        TextureDimension::D3 => (limits.max_texture_dimension_3d, limits.max_texture_dimension_3d),
        _ => (limits.max_texture_dimension_2d, limits.max_texture_array_layers),
    };
    let (width, height, depth) = (size.width, size.height, size.depth_or_array_layers);
    if width.max(height) > max_side || depth > max_depth {
        let limit = format!("{max_side}×{max_side}×{max_depth}");
        return Err(fault!(
            Limit,
            "{node} is {width}×{height}×{depth}, and the device's limit is {limit}"
        ));
    }
    let max_mips = if shape.is_empty() { u32::BITS } else { size.max_mips(shape.dimension) };
    if !(1..=max_mips).contains(&shape.mips) {
        let mips = shape.mips;
        return Err(fault!(
            Size,
            "{node} asks for {mips} mip levels, and its size allows 1 to {max_mips}"
        ));
    }
    if !is_plain_colour(format) {
        let error =
            fault!(Unsupported, "{node} is {format:?}, which is no uncompressed colour format");
        return Err(error.help("create it with wgpu, and import it"));
    }
    let missing = format.required_features() - gpu.features;
    if !missing.is_empty() {
        return Err(fault!(
            Unsupported,
            "{node} is {format:?}, which needs the device feature {missing}"
        ));
    }
    let usage = gpu.texture_usage(&shape);
    if !usage.contains(TextureUsages::COPY_SRC | TextureUsages::COPY_DST) {
        return Err(fault!(Unsupported, "{node} is {format:?}, which this device doesn't support"));
    }
    Ok(Form::Texture { shape, usage })
}

/// Whether each texel is a fixed number of bytes that a copy can reach.
pub(crate) fn is_plain_colour(format: wgpu::TextureFormat) -> bool {
    format.has_color_aspect()
        && format.block_dimensions() == (1, 1)
        && !format.is_multi_planar_format()
}
