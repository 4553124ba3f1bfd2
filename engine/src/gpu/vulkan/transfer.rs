//! Raw copies and fills.

use super::record::Recorder;
use crate::gpu::{Direction, GpuBuffer, GpuTexture, Place, Rows, Slice, TransferEncoder};
use ash::vk;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl TransferEncoder for Recorder<'_> {
    fn copy_buffer(&mut self, from: &Slice, to: &Slice) {
        let region = vk::BufferCopy {
            src_offset: from.offset,
            dst_offset: to.offset,
            size: from.padded_bytes(),
        };
        // SAFETY: lowering checked that both ranges exist, are not empty and don't overlap.
        unsafe {
            self.context.device.cmd_copy_buffer(
                self.buffer,
                from.buffer.handle(),
                to.buffer.handle(),
                &[region],
            )
        };
    }

    fn copy_texture(&mut self, from: (&GpuTexture, Rows), to: (&GpuTexture, Rows)) {
        let (source, target) = (image_region(from.0, from.1), image_region(to.0, to.1));
        let region = vk::ImageCopy {
            src_subresource: source.image_subresource,
            src_offset: source.image_offset,
            dst_subresource: target.image_subresource,
            dst_offset: target.image_offset,
            extent: vk::Extent3D {
                width: source.image_extent.width.min(target.image_extent.width),
                height: source.image_extent.height.min(target.image_extent.height),
                ..source.image_extent
            },
        };
        let (from, to) = (from.0.handle(), to.0.handle());
        // SAFETY: lowering checked that the two agree in format and size, and don't overlap.
        unsafe {
            self.context.device.cmd_copy_image(self.buffer, from, GENERAL, to, GENERAL, &[region])
        };
    }

    fn copy_rows(
        &mut self,
        buffer: &GpuBuffer,
        texture: &GpuTexture,
        rows: Rows,
        direction: Direction,
    ) {
        let (buffer, image, region) =
            (buffer.handle(), texture.handle(), [image_region(texture, rows)]);
        // SAFETY: lowering checked that the buffer holds the rows, from a multiple of a texel.
        unsafe {
            match direction {
                Direction::ToTexture => self.context.device.cmd_copy_buffer_to_image(
                    self.buffer,
                    buffer,
                    image,
                    GENERAL,
                    &region,
                ),
                Direction::ToBuffer => self.context.device.cmd_copy_image_to_buffer(
                    self.buffer,
                    image,
                    GENERAL,
                    buffer,
                    &region,
                ),
            }
        }
    }

    fn try_fill(&mut self, target: &Place, word: u32) -> bool {
        match target {
            Place::Buffer(slice) => {
                // Some NVIDIA drivers skip part of a long fill that isn't aligned to 16 bytes.
                let end = slice.offset + slice.padded_bytes();
                let aligned = slice.offset.next_multiple_of(16).min(end);
                for part in [slice.offset..aligned, aligned..end]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                {
                    let (handle, bytes) = (slice.buffer.handle(), part.end - part.start);
                    // SAFETY: the part is whole words, within a range that lowering checked.
                    unsafe {
                        self.context.device.cmd_fill_buffer(
                            self.buffer,
                            handle,
                            part.start,
                            bytes,
                            word,
                        )
                    };
                }
            }
            Place::Texture(texels) if word != 0 || texels.texture.shape.is_compressed() => {
                return false;
            }
            Place::Texture(texels) => {
                let (image, range) =
                    (texels.texture.handle(), [texels.subresources(vk::ImageAspectFlags::COLOR)]);
                let (device, zeros) = (&self.context.device, Default::default());
                // SAFETY: raw transfers have only colour images, this one is uncompressed, and the range exists.
                unsafe {
                    device.cmd_clear_color_image(self.buffer, image, GENERAL, &zeros, &range)
                };
            }
        }
        true
    }
}

fn image_region(texture: &GpuTexture, rows: Rows) -> vk::BufferImageCopy {
    let along_z = (rows.origin.z, rows.extent.depth_or_array_layers);
    let ((z, depth), (base_array_layer, layer_count)) = match texture.shape.dimension {
        wgpu::TextureDimension::D3 => (along_z, (0, 1)),
        _ => ((0, 1), along_z),
    };
    // Vulkan wants a box of compressed blocks cut at the level's edge.
    let (shape, level) = (texture.shape, texture.shape.extent(rows.mip, 1));
    let width = rows.extent.width.min(level.width - rows.origin.x);
    let height = rows.extent.height.min(level.height - rows.origin.y);
    vk::BufferImageCopy {
        buffer_offset: rows.offset,
        buffer_row_length: rows.row_bytes / shape.block_bytes() * shape.format.block_dimensions().0,
        buffer_image_height: rows.extent.height,
        image_subresource: vk::ImageSubresourceLayers {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            mip_level: rows.mip,
            base_array_layer,
            layer_count,
        },
        image_offset: vk::Offset3D {
            x: rows.origin.x as i32,
            y: rows.origin.y as i32,
            z: z as i32,
        },
        image_extent: vk::Extent3D { width, height, depth },
    }
}
