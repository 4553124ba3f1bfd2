//! Raw compute pipelines. A shader's bindings are renumbered into one set, in slot order.

use super::descriptors::{SetPool, descriptor_type};
use super::{Context, device, failed};
use crate::Result;
use crate::error::fault;
use crate::shader::{Code, Interface, all_loops_end};
use ash::vk;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::Features;

pub(crate) struct Pipeline {
    pub(super) handle: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layout: vk::DescriptorSetLayout,
    /// By slot: its type, its binding, and its first element there.
    pub(super) descriptors: Vec<(vk::DescriptorType, u32, u32)>,
    /// How many descriptors each slot has.
    pub(super) width: u32,
    pub(super) dynamic_offsets: usize,
    /// The same kernel for many passes at once, if there can be one.
    pub(super) fused: OnceLock<Option<Arc<Pipeline>>>,
    pub(super) sets: Mutex<SetPool>,
    pub(super) context: Arc<Context>,
}

impl Pipeline {
    /// With what the driver `saved` of it before, even nothing, it returns what to save now.
    pub fn new(
        context: &Arc<Context>,
        interface: &Interface,
        dynamic: u64,
        saved: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        context.check_subgroup_size(interface)?;
        context.check_descriptors(&interface.slots)?;
        Pipeline::from_spirv(context, &compile(context, interface)?, interface, dynamic, 1, saved)
    }

    pub(super) fn from_spirv(
        context: &Arc<Context>,
        code: &[u32],
        interface: &Interface,
        dynamic: u64,
        width: u32,
        saved: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        let mut pipeline = Pipeline::laid_out(context, interface, dynamic, width)?;
        let data = pipeline.compile(code, interface, saved)?;
        // On this thread, so that the frame that first binds it doesn't have to.
        if !interface.slots.is_empty() {
            pipeline.refill(&mut super::lock(&pipeline.sets))?;
        }
        Ok((Arc::new(pipeline), data))
    }

    /// One with layouts, and no code yet.
    fn laid_out(
        context: &Arc<Context>,
        interface: &Interface,
        dynamic: u64,
        width: u32,
    ) -> Result<Self> {
        let slots = interface.slots.iter().enumerate();
        let descriptors: Vec<_> = slots
            .clone()
            .map(|(index, slot)| {
                let ty = descriptor_type(slot, dynamic >> index & 1 == 1);
                (
                    ty,
                    interface.position(index).binding,
                    slot.element.map_or(0, |(element, _)| element),
                )
            })
            .collect();
        let bindings: Vec<_> = slots
            .zip(&descriptors)
            .filter(|(_, (.., element))| *element == 0)
            .map(|((_, slot), &(descriptor_type, binding, _))| vk::DescriptorSetLayoutBinding {
                binding,
                descriptor_type,
                descriptor_count: slot.element.map_or(width, |(_, len)| len),
                stage_flags: vk::ShaderStageFlags::COMPUTE,
                ..Default::default()
            })
            .collect();

        // Filled in step by step, so that dropping it cleans up after a failure.
        let mut pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            descriptors,
            width,
            dynamic_offsets: dynamic.count_ones() as usize,
            fused: OnceLock::new(),
            sets: Mutex::default(),
            context: context.clone(),
        };
        let (device, failure) = (&context.device, failed("create a pipeline"));
        // SAFETY: the bindings and immediates were checked against the device's limits.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipeline.set_layout =
                device.create_descriptor_set_layout(&info, None).map_err(&failure)?;
            let set_layouts = [pipeline.set_layout];
            let range = vk::PushConstantRange {
                stage_flags: vk::ShaderStageFlags::COMPUTE,
                offset: 0,
                size: interface.immediate_bytes(),
            };
            let range = Some(range).filter(|range| range.size > 0);
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(range.as_slice());
            pipeline.layout = device.create_pipeline_layout(&info, None).map_err(&failure)?;
        }
        Ok(pipeline)
    }

    /// Returns the driver's data to save, if it was given any to start from.
    fn compile(
        &mut self,
        code: &[u32],
        interface: &Interface,
        saved: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let context = &self.context;
        let entry = std::ffi::CString::new(&*interface.entry_name).unwrap_or_default();
        let flags = match context.wgpu.features().contains(Features::SUBGROUP) {
            true if interface.subgroup_size.is_none() => {
                vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE
            }
            _ => vk::PipelineShaderStageCreateFlags::empty(),
        };
        let (device, failure) = (&context.device, failed("create a pipeline"));
        // SAFETY: naga validated the module and wrote the SPIR-V, or else the caller of the shader's
        // constructor vouches for it. Its needs were checked against the device's features and limits,
        // and the layout has its bindings. Saved data is the driver's own, as its checksum shows.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(code);
            let module = device.create_shader_module(&info, None).map_err(&failure)?;
            let mut stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(flags)
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&entry);
            let mut required = interface.subgroup_size.map(|size| {
                vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                    .required_subgroup_size(size)
            });
            if let Some(required) = required.as_mut().filter(|_| context.max_subgroups.is_some()) {
                stage = stage.push_next(required);
            }
            let cache = saved.and_then(|saved| {
                device
                    .create_pipeline_cache(
                        &vk::PipelineCacheCreateInfo::default().initial_data(saved),
                        None,
                    )
                    .ok()
            });
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            let created = device.create_compute_pipelines(cache.unwrap_or_default(), &[info], None);
            let data = cache.and_then(|cache| device.get_pipeline_cache_data(cache).ok());
            device.destroy_pipeline_cache(cache.unwrap_or_default(), None);
            device.destroy_shader_module(module, None);
            self.handle = created.map_err(|(_, result)| failure(result))?[0];
            context.name(self.handle, Some(&interface.entry_name));
            Ok(data)
        }
    }
}

impl Context {
    fn check_subgroup_size(&self, interface: &Interface) -> Result<()> {
        let Some(size) = interface.subgroup_size else { return Ok(()) };
        let wgpu::AdapterInfo { subgroup_min_size: least, subgroup_max_size: most, .. } =
            self.wgpu.adapter_info();
        if !size.is_power_of_two() || !(least..=most).contains(&size) {
            return Err(fault!(
                Unsupported,
                "it requires a subgroup size of {size}, and this device's are {least} to {most}"
            ));
        }
        let subgroups = interface.workgroup.iter().product::<u32>().div_ceil(size);
        match self.max_subgroups {
            Some(limit) if subgroups > limit => Err(fault!(
                Limit,
                "its workgroup would be {subgroups} subgroups, and the limit is {limit}"
            )),
            None if least != most => {
                Err(fault!(Unsupported, "this device can't require a subgroup size")
                    .help("enable the feature SUBGROUP"))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: every descriptor set owns its pipeline, and unfinished frames own their sets.
        // Null handles are ignored.
        unsafe {
            for &pool in &super::lock(&self.sets).pools {
                device.destroy_descriptor_pool(pool, None);
            }
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

pub(super) fn compile(context: &Context, interface: &Interface) -> Result<Vec<u32>> {
    let in_one_set = |slot| naga::ResourceBinding { group: 0, ..interface.position(slot) };
    let (parsed, checked) = match &interface.code {
        Code::Naga { stages, checked } => (&stages[0], *checked),
        Code::Spirv(code) => return Ok(code.assemble(in_one_set)),
    };
    let mut options = context.spirv.clone();
    for (index, slot) in interface.slots.iter().enumerate() {
        options.binding_map.insert(
            slot.at,
            spv::BindingInfo {
                descriptor_set: 0,
                binding: in_one_set(index).binding,
                binding_array_size: None,
            },
        );
    }
    // naga checks an index into an array of buffers as it does one into a buffer, and no robustness does.
    if interface.slots.iter().any(|slot| slot.element.is_some()) {
        options.bounds_check_policies.buffer = BoundsCheckPolicy::Restrict;
    }
    if !checked {
        options.bounds_check_policies = BoundsCheckPolicies::default();
    }
    options.force_loop_bounding = checked && !all_loops_end(&parsed.module);
    let entry = spv::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: interface.entry_name.clone(),
    };
    spv::write_vec(&parsed.module, &parsed.info, &options, Some(&entry))
        .map_err(|error| fault!(Unsupported, "the shader can't run on this device: {error}"))
}

pub(super) fn spirv_options(
    hal: &wgpu::hal::vulkan::Device,
    features: Features,
) -> spv::Options<'static> {
    let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
    let version = device::api_version(hal);

    // wgpu enables whichever of the extension's features the device has.
    let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
    if version >= vk::API_VERSION_1_1
        && hal.enabled_device_extensions().contains(&ash::ext::robustness2::NAME)
    {
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut robust);
        // SAFETY: the query is core in Vulkan 1.1, and the device has the chained extension.
        unsafe { instance.raw_instance().get_physical_device_features2(physical, &mut all) };
    }
    let unless = |robust| match robust {
        vk::TRUE => BoundsCheckPolicy::Unchecked,
        _ => BoundsCheckPolicy::Restrict,
    };

    spv::Options {
        lang_version: match version {
            vk::API_VERSION_1_2.. => (1, 5),
            vk::API_VERSION_1_1.. => (1, 3),
            _ => (1, 0),
        },
        flags: spv::WriterFlags::empty(),
        capabilities: Some(device::capabilities(features).collect()),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            binding_array: BoundsCheckPolicy::Restrict,
            buffer: unless(robust.robust_buffer_access2),
            image_load: unless(robust.robust_image_access2),
        },
        // Vulkan 1.3 requires the feature, and wgpu enables it. naga's own way uses one thread.
        zero_initialize_workgroup_memory: match version {
            vk::API_VERSION_1_3.. => spv::ZeroInitializeWorkgroupMemoryMode::Native,
            _ => spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
        },
        force_loop_bounding: true,
        fake_missing_bindings: false,
        use_storage_input_output_16: false,
        ..Default::default()
    }
}
