//! What a resource is like and which part of it a view means, checked against the device.

mod declared;

use crate::components::{Part, Span, Texture, TextureShape};
use crate::gpu::{Layout, Object, Place, Slice, Texels};
use crate::scene::{Located, Node};
use crate::{Result, error::fault, sync::Definition};
use std::ops::Range;
use wgpu::{BufferUsages, TextureUsages};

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
        // With all of its mip levels, a texture has any that a view names, and those it lacks are empty.
        let has_all_mips = matches!(&view.node.definition, Definition::Texture(it) if it.shape.mips == Texture::ALL_MIPS);
        let mut whole = self.whole();
        let mut levels = u32::MAX;
        if let (Extent::Texels { mips, .. }, true) = (&mut whole, has_all_mips) {
            levels = std::mem::replace(&mut mips.end, u32::BITS);
        }
        let mut extent =
            parts.try_fold(whole, |extent, part| self.narrow(view.node, extent, part))?;
        if let Extent::Texels { mips, .. } = &mut extent {
            mips.end = mips.end.min(levels);
        }
        // An empty texture has nothing in any of its subresources.
        Ok(if self.bytes() == 0 || extent.is_empty() { extent.emptied() } else { extent })
    }

    /// The part of `extent` that `len` bytes from the host fill.
    pub fn filled_by(&self, node: &Node, extent: Extent, len: usize) -> Result<Extent> {
        self.check_writable(node)?;
        let (len, room) = (len as u64, self.layout(&extent).packed_bytes());
        match extent {
            Extent::Bytes(_) if len <= room => {
                self.narrow(node, extent, &Part::Bytes(Span::<u64>::new(..len)))
            }
            Extent::Texels { .. } if len == room => Ok(extent),
            _ => Err(fault!(Size, "the data has {len} bytes, and that part of {node} has {room}")),
        }
    }

    /// Refuses a texture that the host's bytes can't be copied into.
    pub fn check_writable(&self, node: &Node) -> Result<()> {
        match self {
            Form::Texture { shape: shape @ TextureShape { format, samples, .. }, .. }
                if !shape.is_copyable() =>
            {
                Err(fault!(
                    Unsupported,
                    "{node} is {format:?} with {samples} samples, so data can't be copied into it"
                ))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a texture that can't be copied to the host.
    pub fn check_readable(&self, name: impl std::fmt::Display) -> Result<()> {
        match self {
            Form::Texture { shape: shape @ TextureShape { format, samples, .. }, .. }
                if !shape.is_readable() =>
            {
                Err(fault!(
                    Unsupported,
                    "{name} is {format:?} with {samples} samples, so only shaders can read it"
                ))
            }
            _ => Ok(()),
        }
    }

    /// An extent as the planner sees it: bytes, or subresources numbered by mip level and then by layer.
    #[inline]
    pub fn each_range(&self, extent: &Extent, mut visit: impl FnMut(Range<u64>)) {
        match (extent, self) {
            (Extent::Texels { mips, layers }, Form::Texture { shape, .. }) => {
                let number =
                    |mip, layer| u64::from(mip) * u64::from(shape.layers()) + u64::from(layer);
                mips.clone()
                    .for_each(|mip| visit(number(mip, layers.start)..number(mip, layers.end)));
            }
            (Extent::Bytes(range), _) => visit(range.clone()),
            _ => unreachable!("an extent is of its resource's kind"),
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
                Place::Texture(Texels::new(texture, mips, layers))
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
