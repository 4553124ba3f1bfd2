//! A Vulkan device whose calls fail on demand, and which keeps track of the objects that it has made.

use Failure::{DeviceLost, OutOfMemory};
use ash::vk::{self, Device, Handle};
use heddle::wgpu::{self, hal::api::Vulkan};
use std::ffi::{CStr, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// One call fails.
    OutOfMemory,
    /// One call fails, and all later ones that can.
    DeviceLost,
}

#[derive(Default)]
pub struct State {
    /// What happens, and after how many more calls that it could happen in.
    pub planned: Option<(Failure, usize)>,
    /// The call that failed.
    pub failed: Option<&'static str>,
    pub open_devices: usize,
    /// The calls that made the objects which were left when their device was destroyed.
    pub leaked: Vec<&'static str>,
    objects: Vec<Object>,
    newest_device: Device,
    is_lost: bool,
}

struct Object {
    device: Device,
    handle: u64,
    made_by: &'static str,
    free: fn(Device, u64),
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
/// The loader's entry points, which serve every device.
static REAL: OnceLock<ash::Device> = OnceLock::new();

pub fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn real() -> &'static ash::Device {
    REAL.get().expect("`open` has run")
}

fn verdict(call: &'static str, possible: &[Failure]) -> Result<(), vk::Result> {
    let mut state = state();
    if state.is_lost && possible.contains(&DeviceLost) {
        return Err(vk::Result::ERROR_DEVICE_LOST);
    }
    let Some((failure, calls)) = state.planned.filter(|(it, _)| possible.contains(it)) else {
        return Ok(());
    };
    state.planned = calls.checked_sub(1).map(|calls| (failure, calls));
    if calls > 0 {
        return Ok(());
    }
    state.failed = Some(call);
    if failure == OutOfMemory {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    state.is_lost = true;
    // A device that is really lost has stopped working too.
    // SAFETY: the device is alive, and no other thread submits to it.
    let _ = unsafe { (real().fp_v1_0().device_wait_idle)(state.newest_device) };
    Err(vk::Result::ERROR_DEVICE_LOST)
}

type Host<'a> = *const vk::AllocationCallbacks<'a>;

/// Defines `hook`, from the calls that make an object with those that free it, and from others that fail.
macro_rules! hooks {
    (
        making { $($make:ident $make_name:literal($($argument:ident: $type:ty),*) $object:ty, $free:ident $free_name:literal;)* }
        others { $($table:ident $call:ident $name:literal $possible:tt ($($other:ident: $other_type:ty),*);)* }
    ) => {
        fn hook(name: &CStr) -> Option<*const c_void> {
            $(unsafe extern "system" fn $make(device: Device, $($argument: $type,)* host: Host, made: *mut $object) -> vk::Result {
                if let Err(failure) = verdict($make_name, &[OutOfMemory]) {
                    return failure;
                }
                // SAFETY: the arguments are passed on as they came, and the driver fills `made`.
                let handle = unsafe {
                    (real().fp_v1_0().$make)(device, $($argument,)* host, made).result().unwrap();
                    (*made).as_raw()
                };
                // SAFETY: it is called only for an object that is left when its device is destroyed.
                let free = |device, handle| unsafe { (real().fp_v1_0().$free)(device, <$object>::from_raw(handle), std::ptr::null()) };
                state().objects.push(Object { device, handle, made_by: $make_name, free });
                vk::Result::SUCCESS
            })*
            $(unsafe extern "system" fn $call($($other: $other_type),*) -> vk::Result {
                // SAFETY: the arguments are passed on as they came.
                verdict($name, &$possible).err().unwrap_or_else(|| unsafe { (real().$table().$call)($($other),*) })
            })*
            let name = name.to_str().ok()?;
            $(if name == $free_name {
                unsafe extern "system" fn free(device: Device, object: $object, host: Host) {
                    state().objects.retain(|it| (it.device, it.handle) != (device, object.as_raw()));
                    // SAFETY: the arguments are passed on as they came.
                    unsafe { (real().fp_v1_0().$free)(device, object, host) }
                }
                return Some(free as _);
            })*
            match name {
                $($make_name => Some($make as _),)*
                $($name => Some($call as _),)*
                "vkDestroyDevice" => Some(destroy_device as _),
                _ => None,
            }
        }
    };
}

hooks! {
    making {
        allocate_memory "vkAllocateMemory"(info: *const vk::MemoryAllocateInfo) vk::DeviceMemory,
            free_memory "vkFreeMemory";
        create_buffer "vkCreateBuffer"(info: *const vk::BufferCreateInfo) vk::Buffer,
            destroy_buffer "vkDestroyBuffer";
        create_image "vkCreateImage"(info: *const vk::ImageCreateInfo) vk::Image,
            destroy_image "vkDestroyImage";
        create_image_view "vkCreateImageView"(info: *const vk::ImageViewCreateInfo) vk::ImageView,
            destroy_image_view "vkDestroyImageView";
        create_sampler "vkCreateSampler"(info: *const vk::SamplerCreateInfo) vk::Sampler,
            destroy_sampler "vkDestroySampler";
        create_shader_module "vkCreateShaderModule"(info: *const vk::ShaderModuleCreateInfo) vk::ShaderModule,
            destroy_shader_module "vkDestroyShaderModule";
        create_descriptor_set_layout "vkCreateDescriptorSetLayout"(info: *const vk::DescriptorSetLayoutCreateInfo) vk::DescriptorSetLayout,
            destroy_descriptor_set_layout "vkDestroyDescriptorSetLayout";
        create_pipeline_layout "vkCreatePipelineLayout"(info: *const vk::PipelineLayoutCreateInfo) vk::PipelineLayout,
            destroy_pipeline_layout "vkDestroyPipelineLayout";
        create_descriptor_pool "vkCreateDescriptorPool"(info: *const vk::DescriptorPoolCreateInfo) vk::DescriptorPool,
            destroy_descriptor_pool "vkDestroyDescriptorPool";
        create_command_pool "vkCreateCommandPool"(info: *const vk::CommandPoolCreateInfo) vk::CommandPool,
            destroy_command_pool "vkDestroyCommandPool";
        create_compute_pipelines "vkCreateComputePipelines"(cache: vk::PipelineCache, count: u32, info: *const vk::ComputePipelineCreateInfo) vk::Pipeline,
            destroy_pipeline "vkDestroyPipeline";
        create_graphics_pipelines "vkCreateGraphicsPipelines"(cache: vk::PipelineCache, count: u32, info: *const vk::GraphicsPipelineCreateInfo) vk::Pipeline,
            destroy_pipeline "vkDestroyPipeline";
    }
    others {
        fp_v1_0 map_memory "vkMapMemory" [OutOfMemory]
            (device: Device, memory: vk::DeviceMemory, offset: u64, size: u64, flags: vk::MemoryMapFlags, mapped: *mut *mut c_void);
        fp_v1_0 allocate_descriptor_sets "vkAllocateDescriptorSets" [OutOfMemory]
            (device: Device, info: *const vk::DescriptorSetAllocateInfo, sets: *mut vk::DescriptorSet);
        fp_v1_0 allocate_command_buffers "vkAllocateCommandBuffers" [OutOfMemory]
            (device: Device, info: *const vk::CommandBufferAllocateInfo, buffers: *mut vk::CommandBuffer);
        fp_v1_0 queue_submit "vkQueueSubmit" [OutOfMemory, DeviceLost]
            (queue: vk::Queue, count: u32, info: *const vk::SubmitInfo, fence: vk::Fence);
        fp_v1_0 queue_wait_idle "vkQueueWaitIdle" [DeviceLost] (queue: vk::Queue);
        fp_v1_2 wait_semaphores "vkWaitSemaphores" [DeviceLost]
            (device: Device, info: *const vk::SemaphoreWaitInfo, timeout: u64);
        fp_v1_2 get_semaphore_counter_value "vkGetSemaphoreCounterValue" [DeviceLost]
            (device: Device, semaphore: vk::Semaphore, value: *mut u64);
    }
}

unsafe extern "system" fn destroy_device(device: Device, host: Host) {
    let state = &mut *state();
    state.open_devices -= 1;
    for object in state.objects.extract_if(.., |object| object.device == device) {
        state.leaked.push(object.made_by);
        (object.free)(device, object.handle);
    }
    // SAFETY: the arguments are passed on as they came.
    unsafe { (real().fp_v1_0().destroy_device)(device, host) }
}

/// Opens a sound device, which the next planned failure is for.
pub fn open(adapter: &wgpu::Adapter) -> (wgpu::Device, wgpu::Queue) {
    let descriptor = wgpu::DeviceDescriptor::default();
    let features = descriptor.required_features;
    // SAFETY: the device is made as wgpu would make it, with a function table that passes calls on.
    unsafe {
        let hal = adapter.as_hal::<Vulkan>().expect("a Vulkan adapter");
        let (entry, instance) =
            (hal.shared_instance().entry(), hal.shared_instance().raw_instance());
        let from_loader = |name: &CStr| {
            let found = entry.get_instance_proc_addr(instance.handle(), name.as_ptr());
            found.map_or(std::ptr::null(), |function| function as *const c_void)
        };
        REAL.get_or_init(|| ash::Device::load_with(from_loader, Device::null()));

        let extensions = hal.required_device_extensions(features);
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let mut enabled = hal.physical_device_features(&extensions, features);
        let info = enabled.add_to_device_create(info.enabled_extension_names(&names));
        let handle =
            instance.create_device(hal.raw_physical_device(), &info, None).unwrap().handle();
        let mut state = state();
        (state.newest_device, state.is_lost) = (handle, false);
        state.open_devices += 1;
        drop(state);

        let hooked = |name: &CStr| hook(name).unwrap_or_else(|| from_loader(name));
        let opened = hal.device_from_raw(
            ash::Device::load_with(hooked, handle),
            None,
            &extensions,
            features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            0,
            0,
        );
        adapter.create_device_from_hal(opened.unwrap(), &descriptor).unwrap()
    }
}
