//! How a resource's data lies in a buffer.

use super::{Place, Texels};
use crate::components::TextureShape;
use crate::{Result, capabilities::Capabilities, error::fault};
use std::ops::Range;
use wgpu::{Extent3d, Origin3d};

/// How texel rows lie in a buffer. Mip levels follow each other in either case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pitch {
    Tight,
    /// Each row starts at a multiple of 256 bytes, which lets wgpu copy a level in one command.
    Aligned,
}

/// A box of texels, and where its rows are in a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub mip: u32,
    /// `z` is the layer, or the slice of a 3D texture.
    pub origin: Origin3d,
    pub extent: Extent3d,
    pub offset: u64,
    pub row_bytes: u32,
}

impl Rows {
    pub fn count(&self) -> u64 {
        u64::from(self.extent.height) * u64::from(self.extent.depth_or_array_layers)
    }

    /// Cuts the box into pieces of one layer and at most `height` rows.
    pub fn bands(self, height: u32) -> impl Iterator<Item = Rows> {
        (0..self.extent.depth_or_array_layers).flat_map(move |z| {
            (0..self.extent.height).step_by(height as usize).map(move |y| {
                let row = u64::from(z) * u64::from(self.extent.height) + u64::from(y);
                let height = height.min(self.extent.height - y);
                Rows {
                    origin: Origin3d { y: self.origin.y + y, z: self.origin.z + z, ..self.origin },
                    extent: Extent3d { height, depth_or_array_layers: 1, ..self.extent },
                    offset: self.offset + row * u64::from(self.row_bytes),
                    ..self
                }
            })
        })
    }
}

fn levels(
    shape: TextureShape,
    mips: Range<u32>,
    layers: u32,
    pitch: Pitch,
) -> impl Iterator<Item = Rows> {
    mips.scan(0, move |end, mip| {
        let extent = shape.extent(mip, layers);
        let row_bytes = match pitch {
            Pitch::Tight => extent.width * shape.texel_bytes(),
            Pitch::Aligned => (extent.width * shape.texel_bytes()).next_multiple_of(256),
        };
        let rows = Rows { mip, origin: Origin3d::ZERO, extent, offset: *end, row_bytes };
        *end += rows.count() * u64::from(row_bytes);
        Some(rows)
    })
}

impl Texels {
    /// Each mip level, with offsets from the start of the data.
    pub fn levels(&self, pitch: Pitch) -> impl Iterator<Item = Rows> {
        let (shape, mips, layers) = self.as_texture();
        let [x, y, z] = self.window.as_ref().map_or([0; 3], |window| window.origin);
        let origin = Origin3d { x, y, z: z + self.layers.start };
        (levels(shape, mips, layers, pitch).zip(self.mips.clone())).map(move |(rows, mip)| Rows {
            mip,
            origin,
            ..rows
        })
    }

    /// A shape, mip levels and a number of layers whose data lies as this part's does.
    fn as_texture(&self) -> (TextureShape, Range<u32>, u32) {
        let Some([width, height, depth]) = self.window.as_ref().map(|window| window.size) else {
            return (self.texture.shape, self.mips.clone(), self.layers.len() as u32);
        };
        let size = Extent3d { width, height, depth_or_array_layers: depth };
        (TextureShape { size, ..self.texture.shape }, 0..1, depth)
    }
}

/// The shape of data that crosses between the host, where it is tightly packed, and a staging
/// buffer, where its rows are aligned.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Layout {
    Bytes(u64),
    Texels { shape: TextureShape, mips: Range<u32>, layers: u32 },
}

impl Layout {
    pub fn of(place: &Place) -> Layout {
        match place {
            Place::Buffer(slice) => Layout::Bytes(slice.bytes),
            Place::Texture(texels) => {
                let (shape, mips, layers) = texels.as_texture();
                Layout::Texels { shape, mips, layers }
            }
        }
    }

    pub fn packed_bytes(&self) -> u64 {
        match self {
            Layout::Bytes(bytes) => *bytes,
            Layout::Texels { shape, mips, layers } => shape.packed_bytes(mips.clone(), *layers),
        }
    }

    pub fn staged_bytes(&self) -> u64 {
        match self {
            Layout::Bytes(bytes) => bytes.next_multiple_of(4),
            Layout::Texels { shape, mips, layers } => {
                levels(*shape, mips.clone(), *layers, Pitch::Aligned)
                    .map(|level| level.count() * u64::from(level.row_bytes))
                    .sum()
            }
        }
    }

    /// The size of a staging buffer for this data, if the device allows one.
    pub fn stageable(&self, caps: &Capabilities) -> Result<u64> {
        let (bytes, limit) = (self.staged_bytes(), caps.max_buffer_bytes());
        if bytes > limit {
            let error =
                fault!(Limit, "a transfer of {bytes} bytes is over the device's limit of {limit}");
            return Err(error.help("move fewer layers or mip levels at a time"));
        }
        Ok(bytes)
    }

    /// Visits the runs of bytes that are contiguous on both sides: staged, then packed.
    pub fn each_run(&self, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        match self {
            &Layout::Bytes(bytes) => visit(0..bytes as usize, 0..bytes as usize),
            Layout::Texels { shape, mips, layers } => {
                let rows = |pitch| {
                    levels(*shape, mips.clone(), *layers, pitch).flat_map(|level| level.bands(1))
                };
                for (staged, packed) in rows(Pitch::Aligned).zip(rows(Pitch::Tight)) {
                    let row = |at: u64| at as usize..at as usize + packed.row_bytes as usize;
                    visit(row(staged.offset), row(packed.offset));
                }
            }
        }
    }
}
