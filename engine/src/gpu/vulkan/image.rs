//! Raw images, each also wrapped as a wgpu texture that shares its ownership.

use super::heap::{Location, Region};
use super::{Buffer, Context, Vulkan, failed};
use crate::Result;
use crate::error::fault;
use crate::gpu::resting_state;
use ash::vk;
use std::sync::Arc;
use wgpu::{TextureUsages, TextureUses, hal};

pub(crate) struct Image {
    pub(super) handle: vk::Image,
    pub(super) format: vk::Format,
    memory: Region,
}

impl Context {
    /// The size and alignment of such a texture in a buffer's memory, if it can be there.
    pub fn placement_needs(&self, descriptor: &wgpu::TextureDescriptor) -> Option<(u64, u64)> {
        let (handle, needs) = self.unbound_image(descriptor).ok()?;
        // SAFETY: it is new, and nothing else has it.
        unsafe { self.device.destroy_image(handle, None) };
        (needs.memory_type_bits >> self.buffer_memory_type()? & 1 == 1)
            .then_some((needs.size, needs.alignment))
    }

    /// With a `place`, it shares a dedicated buffer's memory from that offset on, and must be claimed
    /// before each lifetime. Without, it must be cleared before its first use.
    pub fn create_texture(
        &self,
        descriptor: &wgpu::TextureDescriptor,
        place: Option<(&Buffer, u64)>,
    ) -> Result<(Arc<Image>, wgpu::Texture)> {
        let (handle, needs) = self.unbound_image(descriptor)?;
        // A buffer that overflowed into the host's memory may be of a type that images can't have.
        let suits =
            |heap: &Buffer| needs.memory_type_bits >> heap.memory.block().memory_type & 1 == 1;
        let memory = match place.filter(|(heap, _)| suits(heap)) {
            None => self.heap.reserve(needs, Location::Device, false),
            Some((heap, offset)) => (heap.memory.crop(offset..offset + needs.size))
                .filter(|it| it.offset().is_multiple_of(needs.alignment))
                .ok_or_else(|| {
                    fault!(Device, "the driver's needs for a texture changed since it was planned")
                }),
        };
        let state = if place.is_some() {
            resting_state(descriptor.format)
        } else {
            TextureUses::UNINITIALIZED
        };
        // SAFETY: the memory meets the image's requirements. The image is made as wgpu would make
        // it from this descriptor, and the wrapper's callback keeps it and its memory alive. A claim
        // puts a placed one in the state that wgpu is told here. No other thread has it yet.
        unsafe {
            self.name(handle, descriptor.label);
            let memory = memory.inspect_err(|_| self.device.destroy_image(handle, None))?;
            let image = Arc::new(Image { handle, format: self.format(descriptor.format), memory });
            (self.device.bind_image_memory(
                handle,
                image.memory.block().memory,
                image.memory.offset(),
            ))
            .map_err(failed("bind a texture's memory"))?;
            let owner = image.clone();
            let wrapped =
                self.wgpu.as_hal::<Vulkan>().expect("`new` checked the back end").texture_from_raw(
                    handle,
                    &for_hal(descriptor),
                    Some(Box::new(|| drop(owner))),
                    hal::vulkan::TextureMemory::External,
                );
            Ok((image, self.wgpu.create_texture_from_hal::<Vulkan>(wrapped, descriptor, state)))
        }
    }

    /// Its needs are rounded so that it shares no page with a buffer, which Vulkan forbids.
    fn unbound_image(
        &self,
        descriptor: &wgpu::TextureDescriptor,
    ) -> Result<(vk::Image, vk::MemoryRequirements)> {
        let described = for_hal(descriptor);
        let cube = described.is_cube_compatible().then_some(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let info = vk::ImageCreateInfo::default()
            .flags(cube.unwrap_or_default())
            .image_type(hal::vulkan::conv::map_texture_dimension(descriptor.dimension))
            .format(self.format(descriptor.format))
            .extent(hal::vulkan::conv::map_copy_extent(&described.copy_extent()))
            .mip_levels(descriptor.mip_level_count)
            .array_layers(descriptor.array_layer_count())
            .samples(vk::SampleCountFlags::from_raw(descriptor.sample_count))
            .usage(hal::vulkan::conv::map_texture_usage(described.usage));
        // SAFETY: callers check the size, mip count, samples and format against the device.
        let (handle, needs) = unsafe {
            let handle =
                self.device.create_image(&info, None).map_err(failed("create a texture"))?;
            (handle, self.device.get_image_memory_requirements(handle))
        };
        let page = self.limits.buffer_image_granularity;
        Ok((
            handle,
            vk::MemoryRequirements {
                size: needs.size.next_multiple_of(page),
                alignment: needs.alignment.max(page),
                ..needs
            },
        ))
    }
}

fn for_hal<'a>(descriptor: &wgpu::TextureDescriptor<'a>) -> hal::TextureDescriptor<'a> {
    hal::TextureDescriptor {
        label: descriptor.label,
        size: descriptor.size,
        mip_level_count: descriptor.mip_level_count,
        sample_count: descriptor.sample_count,
        dimension: descriptor.dimension,
        format: descriptor.format,
        usage: texture_uses(descriptor),
        memory_flags: hal::MemoryFlags::empty(),
        view_formats: Vec::new(),
    }
}

fn texture_uses(descriptor: &wgpu::TextureDescriptor) -> TextureUses {
    let attachment = match descriptor.format.is_depth_stencil_format() {
        true => TextureUses::DEPTH_STENCIL_WRITE,
        false => TextureUses::COLOR_TARGET,
    };
    let pairs = [
        (TextureUsages::COPY_SRC, TextureUses::COPY_SRC),
        (TextureUsages::COPY_DST, TextureUses::COPY_DST),
        (TextureUsages::TEXTURE_BINDING, TextureUses::RESOURCE),
        (TextureUsages::STORAGE_BINDING, TextureUses::STORAGE_READ_WRITE),
        (TextureUsages::RENDER_ATTACHMENT, attachment),
    ];
    pairs
        .into_iter()
        .filter(|(usage, _)| descriptor.usage.contains(*usage))
        .map(|(_, uses)| uses)
        .collect()
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: wgpu and every unfinished frame have let go of it; see `Block` for the device.
        unsafe { self.memory.block().device.destroy_image(self.handle, None) };
    }
}

impl crate::gpu::GpuTexture {
    pub(super) fn image(&self) -> &Image {
        self.raw.as_ref().expect("wgpu's own textures stay out of raw runs")
    }

    pub(super) fn resting_layout(&self) -> vk::ImageLayout {
        hal::vulkan::conv::derive_image_layout(resting_state(self.shape.format), self.shape.format)
    }
}

impl crate::gpu::Texels {
    pub(super) fn subresources(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask: if self.texture.shape.format.has_depth_aspect() {
                vk::ImageAspectFlags::DEPTH
            } else {
                vk::ImageAspectFlags::COLOR
            },
            base_mip_level: self.mips.start,
            level_count: self.mips.len() as u32,
            base_array_layer: self.layers.start,
            layer_count: self.layers.len() as u32,
        }
    }
}
