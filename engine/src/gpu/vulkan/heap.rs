//! Device memory, from the region allocator: a pool for each memory type in use.

use super::failed;
use crate::error::fault;
use crate::{Error, ErrorKind, PoolStats, Result};
use ash::vk::{self, MemoryPropertyFlags as Flags};
use heddle_graph::regions::{Config, Pool, Request, ReserveError, Source};
use smallvec::SmallVec;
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
    heap_bytes: u64,
    is_mapped: bool,
    has_addresses: bool,
    device: ash::Device,
}

impl Source for MemoryType {
    type Block = Block;
    type Error = Error;

    fn allocate(&self, bytes: u64) -> Result<Block> {
        if bytes > self.heap_bytes {
            return Err(fault!(
                OutOfMemory,
                "a block can't be larger than its heap of {} bytes",
                self.heap_bytes
            ));
        }
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(bytes).memory_type_index(self.index);
        let info = if self.has_addresses { info.push_next(&mut flags) } else { info };
        // SAFETY: the type is the device's, and the block is no larger than its heap.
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
    has_addresses: bool,
    /// By memory type.
    pools: [OnceLock<Pool<MemoryType>>; vk::MAX_MEMORY_TYPES],
}

impl Heap {
    pub fn new(hal: &wgpu::hal::vulkan::Device, config: Config, has_addresses: bool) -> Self {
        // SAFETY: the physical device belongs to this instance.
        let properties = unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_memory_properties(hal.raw_physical_device())
        };
        Heap {
            device: hal.raw_device().clone(),
            properties,
            config,
            has_addresses,
            pools: Default::default(),
        }
    }

    /// The types whose bits are set and that suit the location, best first.
    pub fn memory_types(&self, bits: u32, location: Location) -> SmallVec<[u32; 8]> {
        let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let ordinary = Flags::DEVICE_LOCAL | coherent | Flags::HOST_CACHED;
        let needed = if location == Location::Device { Flags::empty() } else { coherent };
        let flags = |index: u32| self.properties.memory_types[index as usize].property_flags;
        let mut types: SmallVec<_> = (0..self.properties.memory_type_count)
            .filter(|&index| bits >> index & 1 == 1)
            .filter(|&index| ordinary.contains(flags(index)) && flags(index).contains(needed))
            .collect();
        // Staging stays out of the device's memory if it can, since the part that the host can map may
        // be a mere 256 MiB. The sort is stable, and drivers list the quickest first.
        types.sort_by_key(|&index| {
            let is_slow_to_read = location == Location::Host(wgpu::MapMode::Read)
                && !flags(index).contains(Flags::HOST_CACHED);
            let is_local = flags(index).contains(Flags::DEVICE_LOCAL);
            (is_slow_to_read, is_local != (location == Location::Device))
        });
        types
    }

    /// Takes memory of the best type that has room. A configured limit is an error, and no reason to
    /// try another type.
    pub fn reserve(
        &self,
        needs: vk::MemoryRequirements,
        location: Location,
        dedicated: bool,
    ) -> Result<Region> {
        let request = Request { bytes: needs.size, alignment: needs.alignment, dedicated };
        let mut first_refusal = None;
        for index in self.memory_types(needs.memory_type_bits, location) {
            match self.reserve_of_type(index, request, location) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    first_refusal.get_or_insert(error);
                }
                outcome => return outcome,
            }
        }
        Err(first_refusal
            .unwrap_or_else(|| fault!(Device, "the GPU has no suitable kind of memory")))
    }

    fn reserve_of_type(&self, index: u32, request: Request, location: Location) -> Result<Region> {
        let heap = self.properties.memory_types[index as usize].heap_index;
        let pool = |config| {
            let source = MemoryType {
                index,
                heap_bytes: self.properties.memory_heaps[heap as usize].size,
                is_mapped: location != Location::Device,
                has_addresses: self.has_addresses && location == Location::Device,
                device: self.device.clone(),
            };
            Pool::new(source, config)
        };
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
