//! Raw buffers and images, each also wrapped as a wgpu object that shares its ownership.

use super::{Context, Vulkan, failed, lock};
use crate::{Result, error::fault};
use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use std::sync::{Arc, Mutex};
use wgpu::{TextureUsages, TextureUses, hal};

/// Doesn't hold the `wgpu::Device`, since wgpu's own objects hold this. Each owner (the context,
/// or an object beside or inside its wgpu wrapper) keeps the device alive until it has let go.
pub(super) struct Heap {
    device: ash::Device,
    allocator: Mutex<Allocator>,
}

impl Heap {
    pub fn new(hal: &hal::vulkan::Device) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: hal.shared_instance().raw_instance().clone(),
            device: hal.raw_device().clone(),
            physical_device: hal.raw_physical_device(),
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: gpu_allocator::AllocationSizes::new(64 << 20, 64 << 20),
        });
        let allocator = allocator.map_err(|error| fault!(Device, "no GPU memory: {error}"))?;
        Ok(Heap { device: hal.raw_device().clone(), allocator: Mutex::new(allocator) })
    }

    fn allocate(&self, requirements: vk::MemoryRequirements, linear: bool) -> Result<Allocation> {
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location: gpu_allocator::MemoryLocation::GpuOnly,
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let bytes = requirements.size;
        let allocation = lock(&self.allocator).allocate(&request);
        allocation
            .map_err(|error| fault!(Device, "can't allocate {bytes} bytes on the GPU: {error}"))
    }

    fn free(&self, memory: &mut Allocation) {
        let _ = lock(&self.allocator).free(std::mem::take(memory));
    }
}

pub(crate) struct Buffer {
    pub(super) handle: vk::Buffer,
    memory: Allocation,
    heap: Arc<Heap>,
}

pub(crate) struct Image {
    pub(super) handle: vk::Image,
    pub(super) format: vk::Format,
    memory: Allocation,
    heap: Arc<Heap>,
}

impl Context {
    pub fn create_buffer(
        &self,
        descriptor: &wgpu::BufferDescriptor,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        use vk::BufferUsageFlags as Usage;
        let info = vk::BufferCreateInfo::default().size(descriptor.size).usage(
            Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::STORAGE_BUFFER
                | Usage::UNIFORM_BUFFER
                | Usage::VERTEX_BUFFER
                | Usage::INDEX_BUFFER
                | Usage::INDIRECT_BUFFER,
        );
        // SAFETY: the size is not zero and is within the device's limit, which callers check. The
        // memory meets the buffer's requirements. The wrapper has no usage that the buffer lacks,
        // its callback keeps the buffer alive, and callers clear it before its first use.
        unsafe {
            let handle =
                self.device.create_buffer(&info, None).map_err(failed("create a buffer"))?;
            let mut buffer =
                Buffer { handle, memory: Allocation::default(), heap: self.heap.clone() };
            buffer.memory =
                self.heap.allocate(self.device.get_buffer_memory_requirements(handle), true)?;
            (self.device.bind_buffer_memory(
                handle,
                buffer.memory.memory(),
                buffer.memory.offset(),
            ))
            .map_err(failed("bind a buffer's memory"))?;

            let buffer = Arc::new(buffer);
            let owner = buffer.clone();
            let wrapped =
                hal::vulkan::Buffer::from_raw_externally_owned(handle, Box::new(|| drop(owner)));
            Ok((buffer, self.wgpu.create_buffer_from_hal::<Vulkan>(wrapped, descriptor)))
        }
    }

    pub fn create_texture(
        &self,
        descriptor: &wgpu::TextureDescriptor,
    ) -> Result<(Arc<Image>, wgpu::Texture)> {
        let described = hal::TextureDescriptor {
            label: descriptor.label,
            size: descriptor.size,
            mip_level_count: descriptor.mip_level_count,
            sample_count: descriptor.sample_count,
            dimension: descriptor.dimension,
            format: descriptor.format,
            usage: texture_uses(descriptor),
            memory_flags: hal::MemoryFlags::empty(),
            view_formats: Vec::new(),
        };
        let format = self.format(descriptor.format);
        let cube = described.is_cube_compatible().then_some(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let info = vk::ImageCreateInfo::default()
            .flags(cube.unwrap_or_default())
            .image_type(hal::vulkan::conv::map_texture_dimension(descriptor.dimension))
            .format(format)
            .extent(hal::vulkan::conv::map_copy_extent(&described.copy_extent()))
            .mip_levels(descriptor.mip_level_count)
            .array_layers(descriptor.array_layer_count())
            .samples(vk::SampleCountFlags::from_raw(descriptor.sample_count))
            .usage(hal::vulkan::conv::map_texture_usage(described.usage));
        // SAFETY: callers check the size, mip count and format against the device. The image is
        // made as wgpu would make it from this descriptor, the wrapper's callback keeps it and
        // its memory alive, and callers clear it before its first use.
        unsafe {
            let handle =
                self.device.create_image(&info, None).map_err(failed("create a texture"))?;
            let mut image =
                Image { handle, format, memory: Allocation::default(), heap: self.heap.clone() };
            image.memory =
                self.heap.allocate(self.device.get_image_memory_requirements(handle), false)?;
            (self.device.bind_image_memory(handle, image.memory.memory(), image.memory.offset()))
                .map_err(failed("bind a texture's memory"))?;

            let image = Arc::new(image);
            let owner = image.clone();
            let wrapped =
                self.wgpu.as_hal::<Vulkan>().expect("`new` checked the back end").texture_from_raw(
                    handle,
                    &described,
                    Some(Box::new(|| drop(owner))),
                    hal::vulkan::TextureMemory::External,
                );
            let state = TextureUses::UNINITIALIZED;
            Ok((image, self.wgpu.create_texture_from_hal::<Vulkan>(wrapped, descriptor, state)))
        }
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

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: wgpu and every unfinished frame have let go of it; see `Heap` for the device.
        unsafe { self.heap.device.destroy_buffer(self.handle, None) };
        self.heap.free(&mut self.memory);
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: wgpu and every unfinished frame have let go of it; see `Heap` for the device.
        unsafe { self.heap.device.destroy_image(self.handle, None) };
        self.heap.free(&mut self.memory);
    }
}

impl crate::gpu::GpuBuffer {
    pub(super) fn handle(&self) -> vk::Buffer {
        self.raw.as_ref().expect("imports stay out of raw runs").handle
    }
}

impl crate::gpu::GpuTexture {
    pub(super) fn image(&self) -> &Image {
        self.raw.as_ref().expect("imports stay out of raw runs")
    }

    pub(super) fn resting_layout(&self) -> vk::ImageLayout {
        hal::vulkan::conv::derive_image_layout(
            crate::gpu::resting_state(self.shape.format),
            self.shape.format,
        )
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
