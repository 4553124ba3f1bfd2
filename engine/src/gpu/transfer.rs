//! Copies and fills, broken down into the few primitives that each executor supplies.

use super::{GpuBuffer, GpuTexture, Pitch, Place, Rows, Slice};
use crate::util::Shared;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Transfer {
    /// `pitch` is the buffer's layout, where the other side is a texture.
    Copy {
        from: Place,
        to: Place,
        pitch: Pitch,
    },
    Fill {
        target: Place,
        pattern: Pattern,
    },
}

/// A word to fill with, and a buffer full of it for the fills that have to be copies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    pub word: u32,
    pub source: Shared<GpuBuffer>,
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    ToTexture,
    ToBuffer,
}

pub(crate) trait TransferEncoder {
    fn copy_buffer(&mut self, from: &Slice, to: &Slice);
    /// Uses only the texture side of each [`Rows`].
    fn copy_texture(&mut self, from: (&GpuTexture, Rows), to: (&GpuTexture, Rows));
    fn copy_rows(
        &mut self,
        buffer: &GpuBuffer,
        texture: &GpuTexture,
        rows: Rows,
        direction: Direction,
    );
    /// Returns false if it has no direct way.
    fn try_fill(&mut self, target: &Place, word: u32) -> bool;
}

impl Transfer {
    /// What it reads and writes, apart from a fill's pattern, which never changes.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let (first, second) = match self {
            Transfer::Copy { from, to, .. } => (from, Some(to)),
            Transfer::Fill { target, .. } => (target, None),
        };
        [first].into_iter().chain(second)
    }

    pub fn encode(&self, encoder: &mut impl TransferEncoder) {
        match self {
            Transfer::Copy { from, to, pitch } => copy(encoder, from, to, *pitch),
            Transfer::Fill { target, pattern } if encoder.try_fill(target, pattern.word) => {}
            Transfer::Fill { target, pattern } => fill_by_copying(encoder, target, &pattern.source),
        }
    }
}

fn copy(encoder: &mut impl TransferEncoder, from: &Place, to: &Place, pitch: Pitch) {
    let (slice, texels, direction) = match (from, to) {
        (Place::Buffer(from), Place::Buffer(to)) => return encoder.copy_buffer(from, to),
        (Place::Texture(from), Place::Texture(to)) => {
            for (source, target) in from.levels(pitch).zip(to.levels(pitch)) {
                encoder.copy_texture((&from.texture, source), (&to.texture, target));
            }
            return;
        }
        (Place::Buffer(slice), Place::Texture(texels)) => (slice, texels, Direction::ToTexture),
        (Place::Texture(texels), Place::Buffer(slice)) => (slice, texels, Direction::ToBuffer),
    };
    for level in texels.levels(pitch) {
        let rows = Rows { offset: slice.offset + level.offset, ..level };
        encoder.copy_rows(&slice.buffer, &texels.texture, rows, direction);
    }
}

fn fill_by_copying(encoder: &mut impl TransferEncoder, target: &Place, source: &Shared<GpuBuffer>) {
    let band_bytes = source.wgpu.size();
    match target {
        Place::Buffer(slice) => {
            for start in (0..slice.bytes).step_by(band_bytes as usize) {
                let bytes = band_bytes.min(slice.bytes - start);
                let band = Slice::new(&slice.buffer, slice.offset + start, bytes);
                encoder.copy_buffer(&Slice::new(source, 0, bytes), &band);
            }
        }
        Place::Texture(texels) => {
            for level in texels.levels(Pitch::Aligned) {
                for band in level.bands((band_bytes / u64::from(level.row_bytes)) as u32) {
                    let rows = Rows { offset: 0, ..band };
                    encoder.copy_rows(source, &texels.texture, rows, Direction::ToTexture);
                }
            }
        }
    }
}
