//! Raw buffers, each also wrapped as a wgpu object that shares its ownership.

use super::heap::{Location, Region};
use super::{Context, Vulkan, failed};
use crate::Result;
use crate::error::fault;
use ash::vk::{self, BufferUsageFlags as Usage};
use std::{ptr::NonNull, sync::Arc, sync::OnceLock};

pub(crate) struct Buffer {
    pub(super) handle: vk::Buffer,
    pub(super) memory: Region,
    address: OnceLock<u64>,
}

const ON_DEVICE: Usage = Usage::from_raw(
    Usage::TRANSFER_SRC.as_raw()
        | Usage::TRANSFER_DST.as_raw()
        | Usage::STORAGE_BUFFER.as_raw()
        | Usage::UNIFORM_BUFFER.as_raw()
        | Usage::VERTEX_BUFFER.as_raw()
        | Usage::INDEX_BUFFER.as_raw()
        | Usage::INDIRECT_BUFFER.as_raw(),
);

impl Context {
    /// A `dedicated` one has a block to itself, so textures of any alignment can be placed in it.
    pub fn create_buffer(
        &self,
        descriptor: &wgpu::BufferDescriptor,
        dedicated: bool,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        self.create_buffer_at(descriptor, Location::Device, dedicated, &[])
    }

    /// A buffer on the device that wgpu's queue and those for transfers can all use.
    pub fn create_relay(
        &self,
        descriptor: &wgpu::BufferDescriptor,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        self.create_buffer_at(descriptor, Location::Device, false, &self.relay_families())
    }

    /// A buffer in coherent host memory, which stays mapped.
    pub fn create_mapped(
        &self,
        descriptor: &wgpu::BufferDescriptor,
        mode: wgpu::MapMode,
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        let (buffer, wgpu) = self.create_buffer_at(descriptor, Location::Host(mode), true, &[])?;
        if buffer.memory.block().mapped.is_none() {
            return Err(fault!(Device, "staging memory can't be mapped"));
        }
        Ok((buffer, wgpu))
    }

    fn create_buffer_at(
        &self,
        descriptor: &wgpu::BufferDescriptor,
        location: Location,
        dedicated: bool,
        families: &[u32],
    ) -> Result<(Arc<Buffer>, wgpu::Buffer)> {
        let usage = match location {
            Location::Device => self.usage_on_device(),
            Location::Host(_) => Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        };
        let sharing = if families.is_empty() {
            vk::SharingMode::EXCLUSIVE
        } else {
            vk::SharingMode::CONCURRENT
        };
        let info = vk::BufferCreateInfo::default().size(descriptor.size).usage(usage);
        let info = info.sharing_mode(sharing).queue_family_indices(families);
        // SAFETY: the size is not zero and is within the device's limit, which callers check. The
        // memory meets the buffer's requirements. The wrapper has no usage that the buffer lacks,
        // its callback keeps the buffer alive, and callers write it before its first use. No other
        // thread has it yet.
        unsafe {
            let handle =
                self.device.create_buffer(&info, None).map_err(failed("create a buffer"))?;
            self.name(handle, descriptor.label);
            let memory = self.heap.reserve(
                self.device.get_buffer_memory_requirements(handle),
                location,
                dedicated,
            );
            let buffer = Arc::new(Buffer {
                handle,
                address: OnceLock::new(),
                memory: memory.inspect_err(|_| self.device.destroy_buffer(handle, None))?,
            });
            (self.device.bind_buffer_memory(
                handle,
                buffer.memory.block().memory,
                buffer.memory.offset(),
            ))
            .map_err(failed("bind a buffer's memory"))?;
            if let Some(addresses) =
                self.addresses.as_ref().filter(|_| location == Location::Device)
            {
                buffer.address.get_or_init(|| {
                    addresses.get_buffer_device_address(
                        &vk::BufferDeviceAddressInfo::default().buffer(handle),
                    )
                });
            }
            let owner = buffer.clone();
            let wrapped = wgpu::hal::vulkan::Buffer::from_raw_externally_owned(
                handle,
                Box::new(|| drop(owner)),
            );
            Ok((buffer, self.wgpu.create_buffer_from_hal::<Vulkan>(wrapped, descriptor)))
        }
    }

    fn usage_on_device(&self) -> Usage {
        let for_rays = Usage::ACCELERATION_STRUCTURE_STORAGE_KHR
            | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let extras = [
            self.addresses.as_ref().map(|_| Usage::SHADER_DEVICE_ADDRESS),
            self.rays.as_ref().map(|_| for_rays),
        ];
        extras.into_iter().flatten().fold(ON_DEVICE, |all, it| all | it)
    }

    /// The memory type that buffers on the device get while it has room. All have the same usage.
    pub(super) fn buffer_memory_type(&self) -> Option<u32> {
        *self.buffer_memory_type.get_or_init(|| {
            let info = vk::BufferCreateInfo::default().size(4).usage(self.usage_on_device());
            // SAFETY: the buffer is valid, and is used for nothing else.
            unsafe {
                let handle = self.device.create_buffer(&info, None).ok()?;
                let needs = self.device.get_buffer_memory_requirements(handle);
                self.device.destroy_buffer(handle, None);
                self.heap.memory_types(needs.memory_type_bits, Location::Device).first().copied()
            }
        })
    }
}

impl Buffer {
    pub fn address(&self) -> Option<u64> {
        self.address.get().copied()
    }

    /// The first bytes of one from [`Context::create_mapped`].
    pub fn mapped(&self, bytes: u64) -> NonNull<[u8]> {
        let block = self.memory.block().mapped.expect("`create_mapped` checked it");
        // SAFETY: the buffer is within the mapped block.
        let start = unsafe { block.add(self.memory.offset() as usize) };
        NonNull::slice_from_raw_parts(start, bytes as usize)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: wgpu and every unfinished frame have let go of it; see `Block` for the device.
        unsafe { self.memory.block().device.destroy_buffer(self.handle, None) };
    }
}

impl crate::gpu::GpuBuffer {
    /// That of one of wgpu's own may be used only while it is [pinned](Context::pinned).
    pub(super) fn handle(&self) -> vk::Buffer {
        let own = self.raw.as_ref().map(|it| it.handle);
        own.or_else(|| Some(vk::Handle::from_raw(self.host.as_ref()?.handle)))
            .expect("it is raw, or else wgpu's")
    }
}
