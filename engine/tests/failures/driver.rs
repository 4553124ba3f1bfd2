//! A Vulkan device whose calls fail on demand, and which counts the objects that it has made.

use ash::vk;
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
    /// Devices, and the objects below.
    pub live_objects: isize,
    newest_device: vk::Device,
    is_lost: bool,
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
    if state.is_lost && possible.contains(&Failure::DeviceLost) {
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
    if failure == Failure::OutOfMemory {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    state.is_lost = true;
    // A device that is really lost has stopped working too.
    // SAFETY: the device is alive, and no other thread submits to it.
    let _ = unsafe { (real().fp_v1_0().device_wait_idle)(state.newest_device) };
    Err(vk::Result::ERROR_DEVICE_LOST)
}

macro_rules! hooks {
    (
        fallible { $($table:ident $call:ident $name:literal [$($failure:ident)*] $made:literal ($($argument:ident: $type:ty),*);)* }
        destroying { $($destroy:ident $destroy_name:literal ($($object:ty)?);)* }
    ) => {
        fn hook(name: &CStr) -> Option<*const c_void> {
            $(unsafe extern "system" fn $call($($argument: $type),*) -> vk::Result {
                if let Err(failure) = verdict($name, &[$(Failure::$failure),*]) {
                    return failure;
                }
                // SAFETY: the arguments are passed on as they came.
                let result = unsafe { (real().$table().$call)($($argument),*) };
                state().live_objects += if result == vk::Result::SUCCESS { $made } else { 0 };
                result
            })*
            $(unsafe extern "system" fn $destroy(device: vk::Device, $(object: $object,)? host: Host) {
                let was_made = true $(&& object != <$object>::null())?;
                state().live_objects -= isize::from(was_made);
                // SAFETY: as above.
                unsafe { (real().fp_v1_0().$destroy)(device, $(object as $object,)? host) }
            })*
            match name.to_str().ok()? {
                $($name => Some($call as _),)*
                $($destroy_name => Some($destroy as _),)*
                _ => None,
            }
        }
    };
}

type Host<'a> = *const vk::AllocationCallbacks<'a>;
type Device = vk::Device;

hooks! {
    fallible {
        fp_v1_0 allocate_memory "vkAllocateMemory" [OutOfMemory] 1 (a: Device, b: *const vk::MemoryAllocateInfo, c: Host, d: *mut vk::DeviceMemory);
        fp_v1_0 map_memory "vkMapMemory" [OutOfMemory] 0 (a: Device, b: vk::DeviceMemory, c: u64, d: u64, e: vk::MemoryMapFlags, f: *mut *mut c_void);
        fp_v1_0 create_buffer "vkCreateBuffer" [OutOfMemory] 1 (a: Device, b: *const vk::BufferCreateInfo, c: Host, d: *mut vk::Buffer);
        fp_v1_0 create_image "vkCreateImage" [OutOfMemory] 1 (a: Device, b: *const vk::ImageCreateInfo, c: Host, d: *mut vk::Image);
        fp_v1_0 create_image_view "vkCreateImageView" [OutOfMemory] 1 (a: Device, b: *const vk::ImageViewCreateInfo, c: Host, d: *mut vk::ImageView);
        fp_v1_0 create_sampler "vkCreateSampler" [OutOfMemory] 1 (a: Device, b: *const vk::SamplerCreateInfo, c: Host, d: *mut vk::Sampler);
        fp_v1_0 create_shader_module "vkCreateShaderModule" [OutOfMemory] 1 (a: Device, b: *const vk::ShaderModuleCreateInfo, c: Host, d: *mut vk::ShaderModule);
        fp_v1_0 create_descriptor_set_layout "vkCreateDescriptorSetLayout" [OutOfMemory] 1 (a: Device, b: *const vk::DescriptorSetLayoutCreateInfo, c: Host, d: *mut vk::DescriptorSetLayout);
        fp_v1_0 create_pipeline_layout "vkCreatePipelineLayout" [OutOfMemory] 1 (a: Device, b: *const vk::PipelineLayoutCreateInfo, c: Host, d: *mut vk::PipelineLayout);
        fp_v1_0 create_compute_pipelines "vkCreateComputePipelines" [OutOfMemory] 1 (a: Device, b: vk::PipelineCache, c: u32, d: *const vk::ComputePipelineCreateInfo, e: Host, f: *mut vk::Pipeline);
        fp_v1_0 create_graphics_pipelines "vkCreateGraphicsPipelines" [OutOfMemory] 1 (a: Device, b: vk::PipelineCache, c: u32, d: *const vk::GraphicsPipelineCreateInfo, e: Host, f: *mut vk::Pipeline);
        fp_v1_0 create_descriptor_pool "vkCreateDescriptorPool" [OutOfMemory] 1 (a: Device, b: *const vk::DescriptorPoolCreateInfo, c: Host, d: *mut vk::DescriptorPool);
        fp_v1_0 allocate_descriptor_sets "vkAllocateDescriptorSets" [OutOfMemory] 0 (a: Device, b: *const vk::DescriptorSetAllocateInfo, c: *mut vk::DescriptorSet);
        fp_v1_0 create_command_pool "vkCreateCommandPool" [OutOfMemory] 1 (a: Device, b: *const vk::CommandPoolCreateInfo, c: Host, d: *mut vk::CommandPool);
        fp_v1_0 allocate_command_buffers "vkAllocateCommandBuffers" [OutOfMemory] 0 (a: Device, b: *const vk::CommandBufferAllocateInfo, c: *mut vk::CommandBuffer);
        fp_v1_0 queue_submit "vkQueueSubmit" [OutOfMemory DeviceLost] 0 (a: vk::Queue, b: u32, c: *const vk::SubmitInfo, d: vk::Fence);
        fp_v1_0 queue_wait_idle "vkQueueWaitIdle" [DeviceLost] 0 (a: vk::Queue);
        fp_v1_2 wait_semaphores "vkWaitSemaphores" [DeviceLost] 0 (a: Device, b: *const vk::SemaphoreWaitInfo, c: u64);
        fp_v1_2 get_semaphore_counter_value "vkGetSemaphoreCounterValue" [DeviceLost] 0 (a: Device, b: vk::Semaphore, c: *mut u64);
    }
    destroying {
        free_memory "vkFreeMemory" (vk::DeviceMemory);
        destroy_buffer "vkDestroyBuffer" (vk::Buffer);
        destroy_image "vkDestroyImage" (vk::Image);
        destroy_image_view "vkDestroyImageView" (vk::ImageView);
        destroy_sampler "vkDestroySampler" (vk::Sampler);
        destroy_shader_module "vkDestroyShaderModule" (vk::ShaderModule);
        destroy_descriptor_set_layout "vkDestroyDescriptorSetLayout" (vk::DescriptorSetLayout);
        destroy_pipeline_layout "vkDestroyPipelineLayout" (vk::PipelineLayout);
        destroy_pipeline "vkDestroyPipeline" (vk::Pipeline);
        destroy_descriptor_pool "vkDestroyDescriptorPool" (vk::DescriptorPool);
        destroy_command_pool "vkDestroyCommandPool" (vk::CommandPool);
        destroy_device "vkDestroyDevice" ();
    }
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
        state.live_objects += 1;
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
