//! Device memory, from the region allocator: a pool for each memory type in use.

use super::failed;
use crate::{Error, PoolStats, Result, error::fault};
use ash::vk::{self, MemoryPropertyFlags as Flags};
use heddle_graph::regions::{Config, Pool, Request, ReserveError, Source};
use std::ptr::NonNull;
use std::sync::OnceLock;

pub(super) type Region = heddle_graph::regions::Region<Block>;

/// One allocation of the driver's.
///
/// It doesn't hold the `wgpu::Device`, since wgpu's own objects hold it. Each owner (the context, or
/// an object beside or inside its wgpu wrapper) keeps the device alive until it has let go.
pub(super) struct Block {
    pub memory: vk::DeviceMemory,
    pub memory_type: u32,
    /// Where the host sees it, if it is for staging.
    pub mapped: Option<NonNull<u8>>,
    pub device: ash::Device,
}

// SAFETY: the pointer is to memory that any thread may access, and the block never does itself.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: whatever is bound to it holds one of its regions, so all of that is gone.
        unsafe { self.device.free_memory(self.memory, None) };
    }
}

struct MemoryType {
    index: u32,
    is_mapped: bool,
    device: ash::Device,
}

impl Source for MemoryType {
    type Block = Block;
    type Error = Error;

    fn allocate(&self, bytes: u64) -> Result<Block> {
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(bytes).memory_type_index(self.index);
        // SAFETY: the type is the device's, and the pool keeps within the size of its heap.
        let memory = unsafe { self.device.allocate_memory(&info, None) }
            .map_err(failed("allocate a block"))?;
        let mut block =
            Block { memory, memory_type: self.index, mapped: None, device: self.device.clone() };
        if self.is_mapped {
            // SAFETY: the type is visible to the host, and the memory is new.
            let mapped =
                unsafe { self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) };
            block.mapped = NonNull::new(mapped.map_err(failed("map memory"))?.cast());
        }
        Ok(block)
    }
}

/// Who touches some memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Location {
    Device,
    Host(wgpu::MapMode),
}

pub(super) struct Heap {
    device: ash::Device,
    properties: vk::PhysicalDeviceMemoryProperties,
    config: Config,
    /// By memory type.
    pools: [OnceLock<Pool<MemoryType>>; vk::MAX_MEMORY_TYPES],
}

impl Heap {
    pub fn new(hal: &wgpu::hal::vulkan::Device, config: Config) -> Self {
        // SAFETY: the physical device belongs to this instance.
        let properties = unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_memory_properties(hal.raw_physical_device())
        };
        Heap { device: hal.raw_device().clone(), properties, config, pools: Default::default() }
    }

    /// The best of the types whose bits are set. Drivers list the quickest first.
    pub fn memory_type(&self, bits: u32, location: Location) -> Option<u32> {
        let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let (preferred, needed) = match location {
            Location::Device => (Flags::DEVICE_LOCAL, Flags::empty()),
            Location::Host(wgpu::MapMode::Write) => (coherent, coherent),
            Location::Host(wgpu::MapMode::Read) => (coherent | Flags::HOST_CACHED, coherent),
        };
        let ordinary = Flags::DEVICE_LOCAL | coherent | Flags::HOST_CACHED;
        let first_with = |wanted| {
            let types = (0..).zip(self.properties.memory_types_as_slice());
            let mut usable = types.filter(|(index, it)| {
                bits >> index & 1 == 1 && ordinary.contains(it.property_flags)
            });
            usable.find(|(_, it)| it.property_flags.contains(wanted)).map(|(index, _)| index)
        };
        first_with(preferred).or_else(|| first_with(needed))
    }

    pub fn reserve(
        &self,
        needs: vk::MemoryRequirements,
        location: Location,
        dedicated: bool,
    ) -> Result<Region> {
        let index = self.memory_type(needs.memory_type_bits, location);
        let index =
            index.ok_or_else(|| fault!(Device, "the GPU has no suitable kind of memory"))?;
        let heap = self.properties.memory_heaps
            [self.properties.memory_types[index as usize].heap_index as usize];
        let pool = |config: Config| {
            let source = MemoryType {
                index,
                is_mapped: location != Location::Device,
                device: self.device.clone(),
            };
            Pool::new(source, Config { pool_limit: config.pool_limit.min(heap.size), ..config })
        };
        let request = Request { bytes: needs.size, alignment: needs.alignment, dedicated };
        let reserved = match location {
            Location::Device => {
                self.pools[index as usize].get_or_init(|| pool(self.config)).reserve(request)
            }
            // A ring is a block to itself, and is outside the configured limits.
            Location::Host(_) => pool(Config::default()).reserve(request),
        };
        reserved.map_err(|error| match error {
            ReserveError::Source { bytes, error } => error.about(format_args!("{bytes} bytes")),
            _ => fault!(Limit, "{error}"),
        })
    }

    pub fn end_frame(&self) {
        self.pools().for_each(Pool::end_frame);
    }

    pub fn stats(&self) -> PoolStats {
        self.pools().map(Pool::stats).fold(PoolStats::default(), PoolStats::including)
    }

    fn pools(&self) -> impl Iterator<Item = &Pool<MemoryType>> {
        self.pools.iter().filter_map(OnceLock::get)
    }
}
