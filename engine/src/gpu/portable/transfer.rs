//! Copies and fills through wgpu.

use super::render;
use crate::gpu::*;

impl TransferEncoder for wgpu::CommandEncoder {
    fn copy_buffer(&mut self, from: &Slice, to: &Slice) {
        let (source, target) = (&from.buffer.wgpu, &to.buffer.wgpu);
        self.copy_buffer_to_buffer(source, from.offset, target, to.offset, from.padded_bytes());
    }

    fn copy_texture(&mut self, from: (&GpuTexture, Rows), to: (&GpuTexture, Rows)) {
        self.copy_texture_to_texture(corner(from.0, from.1), corner(to.0, to.1), from.1.extent);
    }

    fn copy_rows(
        &mut self,
        buffer: &GpuBuffer,
        texture: &GpuTexture,
        rows: Rows,
        direction: Direction,
    ) {
        let aligned = rows.row_bytes.is_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let mut copy = |rows: Rows| {
            let layout = wgpu::TexelCopyBufferLayout {
                offset: rows.offset,
                bytes_per_row: aligned.then_some(rows.row_bytes),
                rows_per_image: Some(rows.per_layer()),
            };
            let bytes = wgpu::TexelCopyBufferInfo { buffer: &buffer.wgpu, layout };
            match direction {
                Direction::ToTexture => {
                    self.copy_buffer_to_texture(bytes, corner(texture, rows), rows.extent)
                }
                Direction::ToBuffer => {
                    self.copy_texture_to_buffer(corner(texture, rows), bytes, rows.extent)
                }
            }
        };
        // wgpu takes rows of any other length only one at a time.
        if aligned { copy(rows) } else { rows.bands(1).for_each(copy) }
    }

    fn try_fill(&mut self, target: &Place, word: u32) -> bool {
        match (target, word) {
            (Place::Buffer(slice), 0) => {
                self.clear_buffer(&slice.buffer.wgpu, slice.offset, Some(slice.padded_bytes()))
            }
            (Place::Texture(texels), _) if !texels.texture.shape.is_copyable() => {
                render::fill(self, texels, word)
            }
            _ => return false,
        }
        true
    }
}

fn corner(texture: &GpuTexture, rows: Rows) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        mip_level: rows.mip,
        origin: rows.origin,
        aspect: rows.aspect,
        texture: &texture.wgpu,
    }
}

/// wgpu's GL back end copies only the first of several layers.
pub(super) struct LayerByLayer<'a>(pub &'a mut wgpu::CommandEncoder);

fn layers(texture: &GpuTexture, rows: Rows) -> impl Iterator<Item = Rows> {
    // A 3D texture's slices, on the other hand, it can read only together.
    let is_3d = texture.shape.dimension == wgpu::TextureDimension::D3;
    is_3d.then_some(rows).into_iter().chain(rows.bands(rows.per_layer()).filter(move |_| !is_3d))
}

impl TransferEncoder for LayerByLayer<'_> {
    fn copy_buffer(&mut self, from: &Slice, to: &Slice) {
        self.0.copy_buffer(from, to);
    }

    fn copy_texture(&mut self, from: (&GpuTexture, Rows), to: (&GpuTexture, Rows)) {
        for (source, target) in layers(from.0, from.1).zip(layers(to.0, to.1)) {
            self.0.copy_texture((from.0, source), (to.0, target));
        }
    }

    fn copy_rows(
        &mut self,
        buffer: &GpuBuffer,
        texture: &GpuTexture,
        rows: Rows,
        direction: Direction,
    ) {
        layers(texture, rows).for_each(|rows| self.0.copy_rows(buffer, texture, rows, direction));
    }

    fn try_fill(&mut self, target: &Place, word: u32) -> bool {
        self.0.try_fill(target, word)
    }
}
