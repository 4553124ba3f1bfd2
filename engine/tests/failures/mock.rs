//! The first Vulkan device, made to report another GPU's memory and limits. Its own memory backs the mock's.

use ash::vk::{self, Handle, MemoryPropertyFlags as Flags};
use heddle::wgpu::{self, hal};
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// What the device says of itself.
#[derive(Clone, Default)]
pub struct Gpu {
    /// The size of each heap, which no allocation may take it past.
    pub heaps: Vec<u64>,
    /// Each memory type's flags and heap. As on many GPUs, images can't be in those that the host can map.
    pub types: Vec<(Flags, u32)>,
    /// The most descriptors of each type in a stage, if that is to be lowered.
    pub max_descriptors: Option<u32>,
}

/// The mock, and what has been asked of it.
#[derive(Default)]
pub struct State {
    gpu: Gpu,
    instance: vk::Instance,
    real_memory: vk::PhysicalDeviceMemoryProperties,
    /// Each live allocation's handle, heap and size.
    allocations: Vec<(u64, u32, u64)>,
    /// The most storage buffers in any ordinary set's layout so far.
    pub most_storage_buffers: u32,
}

impl State {
    pub fn used_bytes(&self, heap: u32) -> u64 {
        self.allocations.iter().filter(|it| it.1 == heap).map(|it| it.2).sum()
    }

    fn type_bits(&self, allows: impl Fn(Flags) -> bool) -> u32 {
        let types = self.gpu.types.iter().enumerate();
        types.map(|(index, &(flags, _))| u32::from(allows(flags)) << index).sum()
    }
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
// SAFETY: this is the system's Vulkan loader, which wgpu loads too.
static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());

pub fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

type Host<'a> = *const vk::AllocationCallbacks<'a>;

/// Defines `hook`. Each body has the loader's function as `real`.
macro_rules! hooks {
    ($($name:literal |$real:ident, $($argument:ident: $type:ty),*| $(-> $output:ty)? $body:block)*) => {
        fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
            $(if name == $name {
                type Function = unsafe extern "system" fn($($type),*) $(-> $output)?;
                unsafe extern "system" fn hooked($($argument: $type),*) $(-> $output)? {
                    let instance = state().instance;
                    // SAFETY: the signature is Vulkan's for this name, and so the caller's pointers are
                    // valid. A body passes them on, and changes only what it may.
                    unsafe {
                        let found = LOADER.get_instance_proc_addr(instance, $name.as_ptr());
                        let $real = transmute::<unsafe extern "system" fn(), Function>(found.unwrap());
                        $body
                    }
                }
                // SAFETY: the caller casts it back to the signature for this name.
                return Some(unsafe { transmute::<Function, unsafe extern "system" fn()>(hooked) });
            })*
            None
        }
    };
}

hooks! {
    c"vkGetDeviceProcAddr" |real, device: vk::Device, name: *const c_char| -> vk::PFN_vkVoidFunction {
        hook(CStr::from_ptr(name)).or_else(|| real(device, name))
    }
    c"vkGetPhysicalDeviceProperties" |real, device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties| {
        real(device, out);
        if let Some(most) = state().gpu.max_descriptors {
            let limits = &mut (*out).limits;
            limits.max_per_stage_descriptor_storage_buffers = most;
            limits.max_per_stage_descriptor_sampled_images = most;
            limits.max_per_stage_descriptor_storage_images = most;
        }
    }
    c"vkGetPhysicalDeviceMemoryProperties" |real, device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties| {
        let state = &mut *state();
        real(device, &mut state.real_memory);
        let heaps = state.gpu.heaps.iter().map(|&size| vk::MemoryHeap::default().size(size));
        let types = state.gpu.types.iter().map(|&(property_flags, heap_index)| vk::MemoryType { property_flags, heap_index });
        *out = vk::PhysicalDeviceMemoryProperties::default()
            .memory_heaps(&heaps.collect::<Vec<_>>())
            .memory_types(&types.collect::<Vec<_>>());
    }
    c"vkGetBufferMemoryRequirements" |real, device: vk::Device, buffer: vk::Buffer, out: *mut vk::MemoryRequirements| {
        real(device, buffer, out);
        (*out).memory_type_bits = state().type_bits(|_| true);
    }
    c"vkGetImageMemoryRequirements" |real, device: vk::Device, image: vk::Image, out: *mut vk::MemoryRequirements| {
        real(device, image, out);
        (*out).memory_type_bits = state().type_bits(|flags| !flags.contains(Flags::HOST_VISIBLE));
    }
    c"vkAllocateMemory" |real, device: vk::Device, info: *const vk::MemoryAllocateInfo, host: Host, out: *mut vk::DeviceMemory| -> vk::Result {
        let (mut state, info) = (state(), *info);
        let (flags, heap) = state.gpu.types[info.memory_type_index as usize];
        if state.used_bytes(heap) + info.allocation_size > state.gpu.heaps[heap as usize] {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        let backing = if flags.contains(Flags::HOST_VISIBLE) { Flags::HOST_COHERENT } else { Flags::DEVICE_LOCAL };
        let index = state.real_memory.memory_types.iter().position(|it| it.property_flags.contains(backing));
        real(device, &info.memory_type_index(index.unwrap() as u32), host, out).result().unwrap();
        state.allocations.push(((*out).as_raw(), heap, info.allocation_size));
        vk::Result::SUCCESS
    }
    c"vkFreeMemory" |real, device: vk::Device, memory: vk::DeviceMemory, host: Host| {
        state().allocations.retain(|it| it.0 != memory.as_raw());
        real(device, memory, host)
    }
    c"vkCreateDescriptorSetLayout" |real, device: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo, host: Host, out: *mut vk::DescriptorSetLayout| -> vk::Result {
        use vk::DescriptorType as Type;
        if (*info).flags.is_empty() {
            let bindings = (0..(*info).binding_count as usize).map(|index| *(*info).p_bindings.add(index));
            let storage = bindings.filter(|it| matches!(it.descriptor_type, Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC));
            let most = &mut state().most_storage_buffers;
            *most = storage.map(|it| it.descriptor_count).sum::<u32>().max(*most);
        }
        real(device, info, host, out)
    }
}

unsafe extern "system" fn instance_function(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the arguments are passed on as they came.
    unsafe { hook(CStr::from_ptr(name)).or_else(|| LOADER.get_instance_proc_addr(instance, name)) }
}

/// Whatever came of an earlier call must have been dropped.
pub fn adapter(gpu: Gpu) -> wgpu::Adapter {
    let (version, flags) = (vk::API_VERSION_1_3, wgpu::InstanceFlags::empty());
    // SAFETY: the instance is made as wgpu would make it, with functions that pass calls on.
    let instance = unsafe {
        let entry =
            ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: instance_function });
        let extensions = hal::vulkan::Instance::desired_extensions(&entry, version, flags).unwrap();
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().api_version(version);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let raw = entry.create_instance(&info.enabled_extension_names(&names), None).unwrap();
        *state() = State { gpu, instance: raw.handle(), ..State::default() };
        let budget = Default::default();
        let hal = hal::vulkan::Instance::from_raw(
            entry, raw, version, 0, None, extensions, flags, budget, false, None,
        );
        wgpu::Instance::from_hal::<hal::api::Vulkan>(hal.unwrap())
    };
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}
