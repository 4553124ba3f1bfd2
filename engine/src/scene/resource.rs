//! What a resource is like and which part of it a view means, checked against the device.

use crate::Result;
use crate::components::{Aspect, Cast, Definition, Part, Span, Texture, TextureShape, Window};
use crate::error::fault;
use crate::scene::{Located, Node};
use std::{fmt::Display, ops::Range};
use wgpu::{BufferUsages, TextureUsages};

/// The size, format and usages of a buffer or a texture, with any relative size worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResourceDesc {
    Buffer { bytes: u64, element_bytes: u64, usage: BufferUsages },
    Texture { shape: TextureShape, usage: TextureUsages },
}

/// A part of a resource that is known to exist.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Subrange {
    Bytes(Range<u64>),
    /// The cast says only what makes a difference to the texture's format.
    Texels {
        mips: Range<u32>,
        layers: Range<u32>,
        cast: Cast,
    },
}

impl ResourceDesc {
    /// That of a texture.
    pub fn shape(&self) -> Option<TextureShape> {
        if let ResourceDesc::Texture { shape, .. } = *self { Some(shape) } else { None }
    }

    /// The size of a part of it, with its rows tightly packed.
    pub fn bytes_in(&self, subrange: &Subrange) -> u64 {
        match (subrange, self.shape()) {
            (Subrange::Texels { mips, layers, cast }, Some(shape)) => {
                cast.apply(shape).packed_bytes(mips.clone(), layers.len() as u32)
            }
            (Subrange::Bytes(range), _) => range.end - range.start,
            _ => unreachable!("a subrange is of its resource's kind"),
        }
    }

    pub fn bytes(&self) -> u64 {
        match self {
            ResourceDesc::Buffer { bytes, .. } => *bytes,
            ResourceDesc::Texture { shape, .. } => shape.bytes(),
        }
    }

    pub fn whole(&self) -> Subrange {
        match self {
            ResourceDesc::Buffer { bytes, .. } => Subrange::Bytes(0..*bytes),
            ResourceDesc::Texture { shape, .. } => {
                Subrange::texels(0..shape.mips, 0..shape.layers())
            }
        }
    }

    pub fn subrange(&self, view: &Located) -> Result<Subrange> {
        let mut parts = view.parts.iter().rev();
        // With all of its mip levels, a texture has any that a view names, and those it lacks are empty.
        let has_all_mips = matches!(&view.node.definition, Definition::Texture(it) if it.shape.mips == Texture::ALL_MIPS);
        let mut whole = self.whole();
        let mut levels = u32::MAX;
        if let (Subrange::Texels { mips, .. }, true) = (&mut whole, has_all_mips) {
            levels = std::mem::replace(&mut mips.end, u32::BITS);
        }
        let mut subrange =
            parts.try_fold(whole, |subrange, part| self.narrow(view.node, subrange, part))?;
        let wanted = self.cast(view)?;
        if let Subrange::Texels { mips, cast, .. } = &mut subrange {
            (mips.end, *cast) = (mips.end.min(levels), wanted);
        }
        // An empty texture has nothing in any of its subresources.
        Ok(if self.bytes() == 0 || subrange.is_empty() { subrange.emptied() } else { subrange })
    }

    fn cast(&self, &Located { node, cast, .. }: &Located) -> Result<Cast> {
        if cast == Cast::default() {
            return Ok(cast);
        }
        let Some(TextureShape { format, .. }) = self.shape() else {
            return Err(fault!(
                Size,
                "{node} is a buffer, so it has no depth, stencil or sRGB form"
            ));
        };
        let lacking = match cast.aspect {
            Some(Aspect::Depth) if !format.has_depth_aspect() => "depth",
            Some(Aspect::Stencil) if !format.has_stencil_aspect() => "stencil",
            _ if cast.srgb == Some(true) && !format.add_srgb_suffix().is_srgb() => "sRGB form",
            aspect => {
                let aspect = aspect.filter(|_| format.is_combined_depth_stencil_format());
                return Ok(Cast {
                    aspect,
                    srgb: cast.srgb.filter(|&it| it != format.is_srgb()),
                    ..cast
                });
            }
        };
        Err(fault!(Binding, "{node} is {format:?}, which has no {lacking}"))
    }

    /// The shape that a part of a texture is seen to have.
    pub fn shape_of(&self, subrange: &Subrange) -> Option<TextureShape> {
        self.shape().map(|shape| subrange.cast().apply(shape))
    }

    /// Refuses a box that isn't whole blocks within the first mip level of a part. Returns its size in bytes.
    pub fn check_window(
        &self,
        name: impl Display,
        subrange: &Subrange,
        Window { origin, size }: Window,
    ) -> Result<u64> {
        let (Some(shape), Subrange::Texels { mips, layers, .. }) =
            (self.shape_of(subrange), subrange)
        else {
            return Err(fault!(Size, "{name} is a buffer, so it has no boxes"));
        };
        let TextureShape { format, samples, .. } = shape;
        if !shape.is_copyable() {
            return Err(fault!(
                Unsupported,
                "{name} is {format:?} with {samples} samples, so it has no boxes"
            ));
        }
        let level = shape.extent(mips.start, layers.len() as u32).physical_size(format);
        let (level, (across, down)) =
            ([level.width, level.height, level.depth_or_array_layers], format.block_dimensions());
        if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > level[axis]) {
            return Err(fault!(
                Size,
                "a box of {size:?} at {origin:?} is outside that part of {name}, which is {level:?}"
            ));
        }
        if [origin, size]
            .iter()
            .any(|it| !it[0].is_multiple_of(across) || !it[1].is_multiple_of(down))
        {
            return Err(fault!(
                Size,
                "a box of {size:?} at {origin:?} cuts the {across}×{down} blocks of {name}"
            ));
        }
        Ok([size[0] / across, size[1] / down, size[2], shape.block_bytes()]
            .map(u64::from)
            .iter()
            .product())
    }

    /// The part of `subrange` that `len` bytes from the host fill.
    pub fn filled_by(&self, node: &Node, subrange: Subrange, len: usize) -> Result<Subrange> {
        self.check_writable(node, &subrange)?;
        let (len, room) = (len as u64, self.bytes_in(&subrange));
        match subrange {
            Subrange::Bytes(_) if len <= room => {
                self.narrow(node, subrange, &Part::Bytes(Span::<u64>::new(..len)))
            }
            Subrange::Texels { .. } if len == room => Ok(subrange),
            _ => Err(fault!(Size, "the data has {len} bytes, and that part of {node} has {room}")),
        }
    }

    /// Refuses a part of a texture that the host's bytes can't be copied into.
    pub fn check_writable(&self, node: &Node, subrange: &Subrange) -> Result<()> {
        let Some(shape @ TextureShape { format, samples, .. }) =
            self.shape_of(subrange).filter(|it| !it.is_writable())
        else {
            return Ok(());
        };
        let error = fault!(
            Unsupported,
            "{node} is {format:?} with {samples} samples, so data can't be copied into it"
        );
        Err(shape.suggest_an_aspect(error))
    }

    /// Refuses a part of a texture that can't be copied to the host.
    pub fn check_readable(&self, name: impl Display, subrange: &Subrange) -> Result<()> {
        let Some(shape @ TextureShape { format, samples, .. }) =
            self.shape_of(subrange).filter(|it| !it.is_readable())
        else {
            return Ok(());
        };
        let error = fault!(
            Unsupported,
            "{name} is {format:?} with {samples} samples, so only shaders can read it"
        );
        Err(shape.suggest_an_aspect(error))
    }

    /// A subrange as the planner sees it: bytes, or subresources numbered by mip level and then by layer.
    #[inline]
    pub fn each_range(&self, subrange: &Subrange, mut visit: impl FnMut(Range<u64>)) {
        match (subrange, self) {
            (Subrange::Texels { mips, layers, .. }, ResourceDesc::Texture { shape, .. }) => {
                let number =
                    |mip, layer| u64::from(mip) * u64::from(shape.layers()) + u64::from(layer);
                mips.clone()
                    .for_each(|mip| visit(number(mip, layers.start)..number(mip, layers.end)));
            }
            (Subrange::Bytes(range), _) => visit(range.clone()),
            _ => unreachable!("a subrange is of its resource's kind"),
        }
    }

    fn narrow(&self, node: &Node, subrange: Subrange, part: &Part) -> Result<Subrange> {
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
        match (subrange, part) {
            (subrange, Part::Whole) => Ok(subrange),
            (Subrange::Bytes(outer), Part::Bytes(span)) => {
                let range = within(node, span, outer, "bytes")?;
                if range.start % 4 != 0 || range.end % 4 != 0 && range.end != self.bytes() {
                    return Err(fault!(
                        Size,
                        "bytes {range:?} of {node} are not cut at multiples of 4"
                    ));
                }
                Ok(Subrange::Bytes(range))
            }
            (
                Subrange::Texels { mips: all_mips, layers: all_layers, .. },
                Part::Texels { mips, layers },
            ) => {
                let mips = levels(mips, all_mips, "mip levels")?;
                Ok(Subrange::texels(mips, levels(layers, all_layers, "layers")?))
            }
            (Subrange::Bytes(_), _) => {
                Err(fault!(Size, "{node} is a buffer, so it has no mips or layers"))
            }
            (Subrange::Texels { .. }, _) => {
                Err(fault!(Size, "{node} is a texture, so it has no byte ranges"))
            }
        }
    }
}

impl Subrange {
    pub fn texels(mips: Range<u32>, layers: Range<u32>) -> Self {
        Subrange::Texels { mips, layers, cast: Cast::default() }
    }

    pub fn cast(&self) -> Cast {
        if let Subrange::Texels { cast, .. } = *self { cast } else { Cast::default() }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Subrange::Bytes(range) => range.is_empty(),
            Subrange::Texels { mips, layers, .. } => mips.is_empty() || layers.is_empty(),
        }
    }

    pub fn overlaps(&self, other: &Subrange) -> bool {
        fn meet<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> bool {
            a.start.max(b.start) < a.end.min(b.end)
        }
        match (self, other) {
            (Subrange::Bytes(a), Subrange::Bytes(b)) => meet(a, b),
            (
                Subrange::Texels { mips, layers, .. },
                Subrange::Texels { mips: other_mips, layers: other_layers, .. },
            ) => meet(mips, other_mips) && meet(layers, other_layers),
            _ => false,
        }
    }

    fn emptied(self) -> Subrange {
        match self {
            Subrange::Bytes(_) => self,
            Subrange::Texels { layers, cast, .. } => Subrange::Texels { mips: 0..0, layers, cast },
        }
    }
}
