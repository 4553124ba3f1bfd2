//! Raw compute pipelines. A shader's bindings are renumbered into one set, in slot order.

use super::descriptors::{SetPool, descriptor_type};
use super::{Context, failed};
use crate::{Result, error::fault, shader::Interface};
use ash::vk;
use naga::back::spv::{self, Capability};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::Features;

pub(crate) struct Pipeline {
    pub(super) handle: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layout: vk::DescriptorSetLayout,
    /// By slot.
    pub(super) types: Vec<vk::DescriptorType>,
    /// How many descriptors each binding has.
    pub(super) width: u32,
    /// The same kernel for many passes at once, if there can be one.
    pub(super) fused: OnceLock<Option<Arc<Pipeline>>>,
    pub(super) sets: Mutex<SetPool>,
    pub(super) context: Arc<Context>,
}

impl Pipeline {
    pub fn new(context: &Arc<Context>, interface: &Interface, dynamic: u64) -> Result<Arc<Self>> {
        let slots = interface.slots.iter().enumerate();
        let types =
            slots.map(|(index, slot)| descriptor_type(slot, dynamic >> index & 1 == 1)).collect();
        Pipeline::from_spirv(
            context,
            &compile(context, interface)?,
            interface.entry_name(),
            types,
            1,
        )
    }

    pub(super) fn from_spirv(
        context: &Arc<Context>,
        code: &[u32],
        entry: &str,
        types: Vec<vk::DescriptorType>,
        width: u32,
    ) -> Result<Arc<Self>> {
        let entry = std::ffi::CString::new(entry).unwrap_or_default();
        let bindings: Vec<_> = (0..)
            .zip(&types)
            .map(|(binding, &descriptor_type)| vk::DescriptorSetLayoutBinding {
                binding,
                descriptor_type,
                descriptor_count: width,
                stage_flags: vk::ShaderStageFlags::COMPUTE,
                ..Default::default()
            })
            .collect();
        let flags = match context.wgpu.features().contains(Features::SUBGROUP) {
            true => vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE,
            false => vk::PipelineShaderStageCreateFlags::empty(),
        };

        // Filled in step by step, so that dropping it cleans up after a failure.
        let mut pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            types,
            width,
            fused: OnceLock::new(),
            sets: Mutex::default(),
            context: context.clone(),
        };
        let (device, failure) = (&context.device, failed("create a pipeline"));
        // SAFETY: naga validated the module against the device's features and wrote the SPIR-V,
        // its needs were checked against the device's limits, and the layout has its bindings.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipeline.set_layout =
                device.create_descriptor_set_layout(&info, None).map_err(&failure)?;
            let set_layouts = [pipeline.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
            pipeline.layout = device.create_pipeline_layout(&info, None).map_err(&failure)?;

            let info = vk::ShaderModuleCreateInfo::default().code(code);
            let module = device.create_shader_module(&info, None).map_err(&failure)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(flags)
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&entry);
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            pipeline.handle = created.map_err(|(_, result)| failure(result))?[0];
        }
        Ok(Arc::new(pipeline))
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
    let mut options = context.spirv.clone();
    for (binding, slot) in (0..).zip(&interface.slots) {
        let renumbered = spv::BindingInfo { descriptor_set: 0, binding, binding_array_size: None };
        options.binding_map.insert(slot.at, renumbered);
    }
    if !interface.checked {
        options.bounds_check_policies = BoundsCheckPolicies::default();
        options.force_loop_bounding = false;
    }
    let entry = spv::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: interface.entry_name().to_owned(),
    };
    spv::write_vec(&interface.parsed.module, &interface.parsed.info, &options, Some(&entry))
        .map_err(|error| fault!(Unsupported, "the shader can't run on this device: {error}"))
}

pub(super) fn spirv_options(
    hal: &wgpu::hal::vulkan::Device,
    api_version: u32,
    features: Features,
) -> spv::Options<'static> {
    let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
    let version = api_version.min(instance.instance_api_version());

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
        capabilities: Some(capabilities(features).collect()),
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Restrict,
            binding_array: BoundsCheckPolicy::Restrict,
            buffer: unless(robust.robust_buffer_access2),
            image_load: unless(robust.robust_image_access2),
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
        force_loop_bounding: true,
        fake_missing_bindings: false,
        use_storage_input_output_16: false,
        ..Default::default()
    }
}

/// What a compute shader may use, given the features that wgpu enabled.
fn capabilities(features: Features) -> impl Iterator<Item = Capability> {
    use Capability::*;
    let always = &[
        Shader,
        Matrix,
        Sampled1D,
        Image1D,
        ImageQuery,
        StorageImageExtendedFormats,
        SampledCubeArray,
    ];
    let subgroups = &[
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformQuad,
    ];
    let by_feature: [(Features, &'static [Capability]); _] = [
        (Features::empty(), always),
        (Features::SUBGROUP, subgroups),
        (Features::SHADER_F16, &[Float16]),
        (Features::SHADER_F64, &[Float64]),
        (Features::SHADER_I16, &[Int16]),
        (Features::SHADER_INT64, &[Int64]),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, &[Int64Atomics]),
        (Features::SHADER_INT64_ATOMIC_MIN_MAX, &[Int64Atomics]),
        (Features::TEXTURE_INT64_ATOMIC, &[Int64Atomics, Int64ImageEXT]),
        (Features::SHADER_FLOAT32_ATOMIC, &[AtomicFloat32AddEXT]),
        (Features::BGRA8UNORM_STORAGE, &[StorageImageWriteWithoutFormat]),
    ];
    let enabled = by_feature.into_iter().filter(move |(needed, _)| features.contains(*needed));
    enabled.flat_map(|(_, capabilities)| capabilities.iter().copied())
}
