//! Raw pipelines. A shader's bindings are renumbered into one set, in slot order.

use super::descriptors::{SetPool, descriptor_type};
use super::{Context, device, failed};
use crate::Result;
use crate::error::fault;
use crate::shader::{Code, Interface, Stage, TABLE_GROUP, all_loops_end};
use ash::vk;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::Features;

pub(crate) struct Pipeline {
    pub(super) handle: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layout: vk::DescriptorSetLayout,
    /// Those of the sets after the first, which are tables.
    table_layouts: Vec<vk::DescriptorSetLayout>,
    pub(super) stages: vk::ShaderStageFlags,
    /// For draws, one that is compatible with those that it can be used in.
    pub(super) render_pass: vk::RenderPass,
    /// By slot: its type, its binding, and its first element there.
    pub(super) descriptors: Vec<(vk::DescriptorType, u32, u32)>,
    /// How many descriptors each slot has.
    pub(super) width: u32,
    pub(super) dynamic_offsets: usize,
    /// The same kernel for many passes at once, if there can be one.
    pub(super) batched: OnceLock<Option<Arc<Pipeline>>>,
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
        Pipeline::from_spirv(
            context,
            &compile(context, interface, &interface.stages[0])?,
            interface,
            dynamic,
            1,
            saved,
        )
    }

    pub(super) fn from_spirv(
        context: &Arc<Context>,
        code: &[u32],
        interface: &Interface,
        dynamic: u64,
        width: u32,
        saved: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        let mut stages = Stages::new(context);
        stages.add(vk::ShaderStageFlags::COMPUTE, code, &interface.entry_name)?;
        let mut stage = stages.infos(interface.subgroup_size.is_none())[0];
        let mut required = interface.subgroup_size.map(|size| {
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(size)
        });
        if let Some(required) = required.as_mut().filter(|_| context.max_subgroups.is_some()) {
            stage = stage.push_next(required);
        }
        let pipeline = Pipeline::laid_out(context, interface, stage.stage, dynamic, width)?;
        pipeline.finish(interface, saved, |pipeline, cache| {
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
            // SAFETY: naga validated the module and wrote the SPIR-V, or else the caller of the shader's
            // constructor vouches for it. Its needs were checked against the device's features and limits,
            // and the layout has its bindings.
            let created = unsafe { context.device.create_compute_pipelines(cache, &[info], None) };
            created.map(|it| it[0]).map_err(|(_, result)| result)
        })
    }

    /// One with layouts, and no code yet.
    pub(super) fn laid_out(
        context: &Arc<Context>,
        interface: &Interface,
        stages: vk::ShaderStageFlags,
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
                stage_flags: wgpu::hal::vulkan::conv::map_shader_stage(slot.stages),
                ..Default::default()
            })
            .collect();

        // Filled in step by step, so that dropping it cleans up after a failure.
        let mut pipeline = Pipeline {
            handle: vk::Pipeline::null(),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            table_layouts: Vec::new(),
            stages,
            render_pass: vk::RenderPass::null(),
            descriptors,
            width,
            dynamic_offsets: dynamic.count_ones() as usize,
            batched: OnceLock::new(),
            sets: Mutex::default(),
            context: context.clone(),
        };
        let (device, failure) = (&context.device, failed("create a pipeline"));
        for &(_, table) in &interface.tables {
            pipeline.table_layouts.push(context.create_table_layout(table)?);
        }
        // SAFETY: the bindings and immediates were checked against the device's limits.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipeline.set_layout =
                device.create_descriptor_set_layout(&info, None).map_err(&failure)?;
            let set_layouts = [&[pipeline.set_layout], &pipeline.table_layouts[..]].concat();
            let range = vk::PushConstantRange {
                stage_flags: stages,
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

    /// Gives one that is laid out the handle that `create` makes. Returns the driver's data to save, if it
    /// was given any to start from.
    pub(super) fn finish(
        mut self,
        interface: &Interface,
        saved: Option<&[u8]>,
        create: impl FnOnce(&Self, vk::PipelineCache) -> ash::prelude::VkResult<vk::Pipeline>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        let device = &self.context.device;
        let info = saved.map(|saved| vk::PipelineCacheCreateInfo::default().initial_data(saved));
        // SAFETY: saved data is the driver's own, as its checksum shows. Only this thread has the cache
        // and the new pipeline.
        let data = unsafe {
            let cache = info.and_then(|info| device.create_pipeline_cache(&info, None).ok());
            let created = create(&self, cache.unwrap_or_default());
            let data = cache.and_then(|cache| device.get_pipeline_cache_data(cache).ok());
            device.destroy_pipeline_cache(cache.unwrap_or_default(), None);
            self.handle = created.map_err(failed("create a pipeline"))?;
            self.context.name(self.handle, Some(&interface.entry_name));
            data
        };
        // On this thread, so that the frame that first binds it doesn't have to.
        if !interface.slots.is_empty() {
            self.refill(&mut super::lock(&self.sets))?;
        }
        Ok((Arc::new(self), data))
    }
}

/// The shader modules of a pipeline that is being made, each with its stage and its entry point.
pub(super) struct Stages<'a> {
    context: &'a Context,
    modules: Vec<(vk::ShaderStageFlags, vk::ShaderModule, CString)>,
}

impl<'a> Stages<'a> {
    pub fn new(context: &'a Context) -> Self {
        Stages { context, modules: Vec::new() }
    }

    pub fn add(&mut self, stage: vk::ShaderStageFlags, code: &[u32], entry: &str) -> Result<()> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        // SAFETY: naga wrote the code, or else the caller of the shader's constructor vouches for it.
        let module = unsafe { self.context.device.create_shader_module(&info, None) };
        self.modules.push((
            stage,
            module.map_err(failed("create a pipeline"))?,
            CString::new(entry).unwrap_or_default(),
        ));
        Ok(())
    }

    pub fn infos(&self, has_any_subgroup_size: bool) -> Vec<vk::PipelineShaderStageCreateInfo<'_>> {
        let flags = match has_any_subgroup_size
            && self.context.wgpu.features().contains(Features::SUBGROUP)
        {
            true => vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE,
            false => vk::PipelineShaderStageCreateFlags::empty(),
        };
        let info = vk::PipelineShaderStageCreateInfo::default().flags(flags);
        self.modules
            .iter()
            .map(|(stage, module, entry)| info.stage(*stage).module(*module).name(entry))
            .collect()
    }
}

impl Drop for Stages<'_> {
    fn drop(&mut self) {
        for &(_, module, _) in &self.modules {
            // SAFETY: a pipeline doesn't need its modules once it has been made.
            unsafe { self.context.device.destroy_shader_module(module, None) };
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
            for &layout in [&self.set_layout].into_iter().chain(&self.table_layouts) {
                device.destroy_descriptor_set_layout(layout, None);
            }
        }
    }
}

/// The SPIR-V of one of its stages.
pub(super) fn compile(context: &Context, interface: &Interface, stage: &Stage) -> Result<Vec<u32>> {
    let in_one_set = |slot| naga::ResourceBinding { group: 0, ..interface.position(slot) };
    let (parsed, checked) = match &stage.code {
        Code::Naga { parsed, checked } => (parsed, *checked),
        Code::Spirv(code) => return Ok(code.assemble(in_one_set, 1)),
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
    for number in 0..interface.tables.len() as u32 {
        let place =
            spv::BindingInfo { descriptor_set: 1 + number, binding: 0, binding_array_size: None };
        options
            .binding_map
            .insert(naga::ResourceBinding { group: TABLE_GROUP, binding: number }, place);
    }
    // naga checks an index into an array of buffers as it does one into a buffer, and no robustness does.
    if interface.slots.iter().any(|slot| slot.element.is_some()) {
        options.bounds_check_policies.buffer = BoundsCheckPolicy::Restrict;
    }
    if !checked {
        options.bounds_check_policies = BoundsCheckPolicies::default();
    }
    let limits = context.wgpu.limits();
    options.task_dispatch_limits = Some(naga::back::TaskDispatchLimits {
        max_mesh_workgroups_per_dim: limits.max_mesh_workgroups_per_dimension,
        max_mesh_workgroups_total: limits.max_mesh_workgroup_total_count,
    });
    options.force_loop_bounding = checked && !all_loops_end(&parsed.module);
    let naga::EntryPoint { stage: shader_stage, ref name, .. } = parsed.module.entry_points[0];
    if shader_stage != naga::ShaderStage::Compute {
        // naga's validation has held the module to the device's features.
        options.capabilities = None;
        options.flags |= spv::WriterFlags::FORCE_POINT_SIZE;
    }
    let entry = spv::PipelineOptions { shader_stage, entry_point: name.clone() };
    let words = spv::write_vec(&parsed.module, &parsed.info, &options, Some(&entry))
        .map_err(|error| fault!(Unsupported, "the shader can't run on this device: {error}"))?;
    let has_arrays = interface.slots.iter().any(|slot| slot.element.is_some() || slot.is_table);
    Ok(if has_arrays { crate::shader::mark_measured_buffers(words) } else { words })
}

pub(super) fn spirv_options(
    hal: &wgpu::hal::vulkan::Device,
    features: Features,
) -> spv::Options<'static> {
    let (version, robust) = (device::api_version(hal), device::robustness(hal));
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
