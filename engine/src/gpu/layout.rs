//! How a resource's data lies in a buffer.

use super::{Place, Texels};
use crate::components::{TextureShape, Window};
use crate::{Result, capabilities::Capabilities, error::fault};
use std::ops::Range;
use wgpu::{Extent3d, Origin3d};

/// How texel rows lie in a buffer. Mip levels follow each other in either case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pitch {
    Tight,
    /// Each row starts at a multiple of 256 bytes, which lets wgpu copy a level in one command.
    Aligned,
    /// Each row starts this many bytes after the last.
    Given(u32),
}

/// A box of texels, and where its rows are in a buffer. A compressed texture has rows of blocks, and
/// its boxes are whole blocks, even past the edge of a small mip level.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub mip: u32,
    pub aspect: wgpu::TextureAspect,
    /// `z` is the layer, or the slice of a 3D texture.
    pub origin: Origin3d,
    pub extent: Extent3d,
    pub offset: u64,
    pub row_bytes: u32,
    pub row_height: u32,
}

impl Rows {
    /// How many rows each layer has.
    pub fn per_layer(&self) -> u32 {
        self.extent.height / self.row_height
    }

    pub fn count(&self) -> u64 {
        u64::from(self.per_layer()) * u64::from(self.extent.depth_or_array_layers)
    }

    /// Cuts the box into pieces of one layer and at most this many rows.
    pub fn bands(self, rows: u32) -> impl Iterator<Item = Rows> {
        (0..self.extent.depth_or_array_layers).flat_map(move |z| {
            (0..self.per_layer()).step_by(rows as usize).map(move |row| {
                let (y, height) =
                    (row * self.row_height, rows.min(self.per_layer() - row) * self.row_height);
                let row = u64::from(z) * u64::from(self.per_layer()) + u64::from(row);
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

impl Texels {
    /// Each mip level, with offsets from the start of the data.
    pub fn levels(&self, pitch: Pitch) -> impl Iterator<Item = Rows> {
        let [x, y, z] = self.window.as_ref().map_or([0; 3], |window| window.origin);
        let (origin, aspect) =
            (Origin3d { x, y, z: z + self.layers.start }, self.cast.wgpu_aspect());
        self.layout().levels(pitch).zip(self.mips.clone()).map(move |(rows, mip)| Rows {
            mip,
            aspect,
            origin,
            ..rows
        })
    }

    fn layout(&self) -> Layout {
        let (shape, layers) = (self.cast.apply(self.texture.shape), self.layers.len() as u32);
        Layout::Texels { shape, mips: self.mips.clone(), layers }
            .within(self.window.as_deref().copied())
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
            Place::Texture(texels) => texels.layout(),
        }
    }

    /// That of a box of it, if there is one.
    pub fn within(self, window: Option<Window>) -> Layout {
        let (&Layout::Texels { shape, .. }, Some(Window { size: [width, height, layers], .. })) =
            (&self, window)
        else {
            return self;
        };
        let size = Extent3d { width, height, depth_or_array_layers: layers };
        Layout::Texels { shape: TextureShape { size, mips: 1, ..shape }, mips: 0..1, layers }
    }

    /// Each mip level of a texture's data, as if it were at the texture's corner. Bytes have none.
    pub fn levels(&self, pitch: Pitch) -> impl Iterator<Item = Rows> + use<> {
        let texels = if let Layout::Texels { shape, mips, layers } = self {
            Some((*shape, mips.clone(), *layers))
        } else {
            None
        };
        let levels = texels
            .into_iter()
            .flat_map(|(shape, mips, layers)| mips.map(move |mip| (shape, mip, layers)));
        levels.scan(0, move |end, (shape, mip, layers)| {
            let (extent, (width, row_height)) = (
                shape.extent(mip, layers).physical_size(shape.format),
                shape.format.block_dimensions(),
            );
            let tight = extent.width / width * shape.block_bytes();
            let row_bytes = match pitch {
                Pitch::Tight => tight,
                Pitch::Aligned => tight.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT),
                Pitch::Given(bytes) => bytes,
            };
            let (aspect, origin) = Default::default();
            let rows = Rows { mip, aspect, origin, extent, offset: *end, row_bytes, row_height };
            *end += rows.count() * u64::from(row_bytes);
            Some(rows)
        })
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
            Layout::Texels { .. } => {
                self.levels(Pitch::Aligned).map(|it| it.count() * u64::from(it.row_bytes)).sum()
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
            Layout::Texels { .. } => {
                let rows = |pitch| self.levels(pitch).flat_map(|level| level.bands(1));
                for (staged, packed) in rows(Pitch::Aligned).zip(rows(Pitch::Tight)) {
                    let row = |at: u64| at as usize..at as usize + packed.row_bytes as usize;
                    visit(row(staged.offset), row(packed.offset));
                }
            }
        }
    }
}
