//! Raw images, each also wrapped as a wgpu texture that shares its ownership.

use super::heap::{Location, Region};
use super::{Buffer, Context, Vulkan, failed};
use crate::Result;
use crate::components::TextureShape;
use crate::error::fault;
use crate::gpu::{Texels, resting_state};
use ash::vk;
use std::sync::Arc;
use wgpu::{TextureUsages, TextureUses, hal};

pub(crate) struct Image {
    handle: vk::Image,
    has_bit_views: bool,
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
            let image = Arc::new(Image {
                handle,
                has_bit_views: self.bit_format(descriptor).is_some(),
                memory,
            });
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

    /// A view for a shader that wants this dimension, or else one to draw into. Its caller must destroy it.
    pub(super) fn create_view(
        &self,
        texels: &Texels,
        dimension: Option<wgpu::TextureViewDimension>,
    ) -> Result<vk::ImageView> {
        let wanted = texels.view_descriptor(dimension);
        // What is drawn into has all aspects, and a shader sees one.
        let format = wanted.format.unwrap_or(texels.texture.shape.format);
        let aspects = match texels.format() {
            wgpu::TextureFormat::Stencil8 if dimension.is_some() => vk::ImageAspectFlags::STENCIL,
            seen if dimension.is_some() && seen.has_depth_aspect() => vk::ImageAspectFlags::DEPTH,
            _ => self.aspects(format),
        };
        let dimension = wanted.dimension.unwrap_or(wgpu::TextureViewDimension::D2Array);
        let mut info = vk::ImageViewCreateInfo::default()
            .image(texels.texture.handle())
            .view_type(hal::vulkan::conv::map_view_dimension(dimension))
            .format(self.format(format))
            .subresource_range(texels.subresources(aspects));
        // An image with views of its bits may have a usage that its own format can't.
        let has_bit_views = texels.texture.raw.as_ref().is_some_and(|it| it.has_bit_views);
        assert!(has_bit_views || !texels.cast.is_bits, "the image has no views of its bits");
        let usage = wanted.usage.or(has_bit_views.then(|| texels.texture.wgpu.usage()));
        let usage = usage.map(|it| hal::vulkan::conv::map_texture_usage(texture_uses(format, it)));
        let mut usage = usage.map(|it| vk::ImageViewUsageCreateInfo::default().usage(it));
        if let Some(usage) = &mut usage {
            info = info.push_next(usage);
        }
        // SAFETY: lowering checked that the subresources exist and suit this kind of view. Another format
        // was allowed for when the image was made, which wgpu has checked of its own. Callers pin those.
        unsafe { self.device.create_image_view(&info, None) }
            .map_err(failed("create a texture view"))
    }

    /// The format of the views that kernels have of such a texture, if they may have any.
    fn bit_format(&self, texture: &wgpu::TextureDescriptor) -> Option<vk::Format> {
        let &wgpu::TextureDescriptor { format, size, dimension, .. } = texture;
        let (mips, samples) = (texture.mip_level_count, texture.sample_count);
        let shape = TextureShape { format, size, dimension, mips, samples };
        (self.has_bit_views && shape.is_worth_bit_views()).then(|| self.format(shape.bit_format()))
    }

    /// All those of the format that stands for this one. That for stencil alone may have depth too.
    pub(super) fn aspects(&self, format: wgpu::TextureFormat) -> vk::ImageAspectFlags {
        use vk::{Format, ImageAspectFlags as Aspect};
        match self.format(format) {
            Format::S8_UINT => Aspect::STENCIL,
            _ if format.has_stencil_aspect() => Aspect::DEPTH | Aspect::STENCIL,
            _ if format.has_depth_aspect() => Aspect::DEPTH,
            _ => Aspect::COLOR,
        }
    }

    /// Its needs are rounded so that it shares no page with a buffer, which Vulkan forbids.
    fn unbound_image(
        &self,
        descriptor: &wgpu::TextureDescriptor,
    ) -> Result<(vk::Image, vk::MemoryRequirements)> {
        let described = for_hal(descriptor);
        let cube = described.is_cube_compatible().then_some(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let mut info = vk::ImageCreateInfo::default()
            .flags(cube.unwrap_or_default())
            .image_type(hal::vulkan::conv::map_texture_dimension(descriptor.dimension))
            .format(self.format(descriptor.format))
            .extent(hal::vulkan::conv::map_copy_extent(&described.copy_extent()))
            .mip_levels(descriptor.mip_level_count)
            .array_layers(descriptor.array_layer_count())
            .samples(vk::SampleCountFlags::from_raw(descriptor.sample_count))
            .usage(hal::vulkan::conv::map_texture_usage(described.usage));
        // With a list of its formats, a driver can still compress it.
        let bits = self.bit_format(descriptor);
        let mut formats = vec![info.format];
        formats.extend(descriptor.view_formats.iter().map(|&other| self.format(other)));
        formats.extend(bits.filter(|&it| it != info.format));
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        if formats.len() > 1 {
            info.flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
            info = if self.has_format_lists { info.push_next(&mut list) } else { info };
        }
        if bits.is_some() && !info.usage.contains(vk::ImageUsageFlags::STORAGE) {
            info.flags |= vk::ImageCreateFlags::EXTENDED_USAGE;
            info.usage |= vk::ImageUsageFlags::STORAGE;
        }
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
        usage: texture_uses(descriptor.format, descriptor.usage),
        memory_flags: hal::MemoryFlags::empty(),
        view_formats: descriptor.view_formats.to_vec(),
    }
}

fn texture_uses(format: wgpu::TextureFormat, usages: TextureUsages) -> TextureUses {
    let attachment = match format.is_depth_stencil_format() {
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
    pairs.into_iter().filter(|(usage, _)| usages.contains(*usage)).map(|(_, uses)| uses).collect()
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: wgpu and every unfinished frame have let go of it; see `Block` for the device.
        unsafe { self.memory.block().device.destroy_image(self.handle, None) };
    }
}

impl crate::gpu::GpuTexture {
    /// That of one of wgpu's own may be used only while it is [pinned](Context::pinned).
    pub(super) fn handle(&self) -> vk::Image {
        let own = self.raw.as_ref().map(|it| it.handle);
        own.or_else(|| Some(vk::Handle::from_raw(self.host.as_ref()?.handle)))
            .expect("it is raw, or else wgpu's")
    }

    pub(super) fn resting_layout(&self) -> vk::ImageLayout {
        hal::vulkan::conv::derive_image_layout(resting_state(self.shape.format), self.shape.format)
    }
}

impl Texels {
    pub(super) fn subresources(
        &self,
        aspect_mask: vk::ImageAspectFlags,
    ) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange {
            aspect_mask,
            base_mip_level: self.mips.start,
            level_count: self.mips.len() as u32,
            base_array_layer: self.layers.start,
            layer_count: self.layers.len() as u32,
        }
    }
}
