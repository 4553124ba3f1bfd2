//! Raw graphics pipelines, whose fixed state is that which wgpu would give them.

use super::pipeline::{Stages, compile};
use super::{Context, Pipeline};
use crate::Result;
use crate::gpu::RenderState;
use crate::shader::Interface;
use ash::vk;
use std::sync::Arc;
use wgpu::hal::vulkan::conv;

const DYNAMIC_STATES: [vk::DynamicState; 4] = [
    vk::DynamicState::VIEWPORT,
    vk::DynamicState::SCISSOR,
    vk::DynamicState::BLEND_CONSTANTS,
    vk::DynamicState::STENCIL_REFERENCE,
];

impl Pipeline {
    /// As [`new`](Self::new), for a draw's stages.
    pub fn for_draws(
        context: &Arc<Context>,
        interface: &Interface,
        state: &RenderState,
        dynamic: u64,
        saved: Option<&[u8]>,
    ) -> Result<(Arc<Self>, Option<Vec<u8>>)> {
        context.check_descriptors(&interface.slots)?;
        let (mut stages, mut kinds) = (Stages::new(context), vk::ShaderStageFlags::empty());
        for stage in &interface.stages {
            let kind = conv::map_shader_stage(wgpu_naga_bridge::map_naga_stage(stage.kind));
            stages.add(kind, &compile(context, interface, stage)?, &stage.entry)?;
            kinds |= kind;
        }
        let mut pipeline = Pipeline::laid_out(context, interface, kinds, dynamic, 1)?;
        pipeline.render_pass = context.render_pass_for_pipeline(state)?;
        pipeline.finish(interface, saved, |pipeline, cache| {
            pipeline.create_for_draws(&stages, state, cache)
        })
    }

    fn create_for_draws(
        &self,
        stages: &Stages,
        state: &RenderState,
        cache: vk::PipelineCache,
    ) -> ash::prelude::VkResult<vk::Pipeline> {
        let RenderState { primitive, multisample, .. } = state;
        let (buffers, attributes) = vertex_inputs(state);
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(conv::map_topology(primitive.topology))
            .primitive_restart_enable(primitive.strip_index_format.is_some());
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let mut conservative = vk::PipelineRasterizationConservativeStateCreateInfoEXT::default()
            .conservative_rasterization_mode(vk::ConservativeRasterizationModeEXT::OVERESTIMATE);
        let mut rasterization = rasterization(state);
        if primitive.conservative {
            rasterization = rasterization.push_next(&mut conservative);
        }
        let mask = [multisample.mask as u32, (multisample.mask >> 32) as u32];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(multisample.count))
            .alpha_to_coverage_enable(multisample.alpha_to_coverage_enabled)
            .sample_mask(&mask);
        let depth_stencil = state.depth.as_ref().map(depth_stencil).unwrap_or_default();
        let blends: Vec<_> = state.colors.iter().map(blend).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&DYNAMIC_STATES);
        let stages = stages.infos(true);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth_stencil)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout)
            .render_pass(self.render_pass);
        // SAFETY: naga validated the modules and wrote their SPIR-V, or their constructors' callers vouch for them. Linking matched the stages, and
        // lowering checked the state against them, the targets and the device.
        let created =
            unsafe { self.context.device.create_graphics_pipelines(cache, &[info], None) };
        created.map(|it| it[0]).map_err(|(_, result)| result)
    }
}

fn vertex_inputs(
    state: &RenderState,
) -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
    let (mut buffers, mut attributes) = (Vec::new(), Vec::new());
    for (binding, buffer) in (0..).zip(&state.buffers) {
        let input_rate = match buffer.step {
            wgpu::VertexStepMode::Vertex => vk::VertexInputRate::VERTEX,
            wgpu::VertexStepMode::Instance => vk::VertexInputRate::INSTANCE,
        };
        buffers.push(vk::VertexInputBindingDescription {
            binding,
            stride: buffer.stride as u32,
            input_rate,
        });
        attributes.extend(buffer.attributes.iter().map(|it| vk::VertexInputAttributeDescription {
            location: it.shader_location,
            binding,
            format: conv::map_vertex_format(it.format),
            offset: it.offset as u32,
        }));
    }
    (buffers, attributes)
}

fn rasterization<'a>(state: &RenderState) -> vk::PipelineRasterizationStateCreateInfo<'a> {
    let (primitive, bias) =
        (&state.primitive, state.depth.as_ref().map(|it| it.bias).unwrap_or_default());
    vk::PipelineRasterizationStateCreateInfo::default()
        .polygon_mode(conv::map_polygon_mode(primitive.polygon_mode))
        .front_face(conv::map_front_face(primitive.front_face))
        .cull_mode(primitive.cull_mode.map(conv::map_cull_face).unwrap_or_default())
        .line_width(1.0)
        .depth_clamp_enable(primitive.unclipped_depth)
        .depth_bias_enable(bias.is_enabled())
        .depth_bias_constant_factor(bias.constant as f32)
        .depth_bias_slope_factor(bias.slope_scale)
        .depth_bias_clamp(bias.clamp)
}

fn depth_stencil<'a>(
    state: &wgpu::DepthStencilState,
) -> vk::PipelineDepthStencilStateCreateInfo<'a> {
    let face =
        |face| conv::map_stencil_face(face, state.stencil.read_mask, state.stencil.write_mask);
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.is_depth_enabled())
        .depth_write_enable(!state.is_depth_read_only())
        .depth_compare_op(conv::map_comparison(state.depth_compare.unwrap_or_default()))
        .stencil_test_enable(state.stencil.is_enabled())
        .front(face(&state.stencil.front))
        .back(face(&state.stencil.back))
}

fn blend(color: &wgpu::ColorTargetState) -> vk::PipelineColorBlendAttachmentState {
    let state = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(color.write_mask.bits()));
    let Some(blend) = &color.blend else { return state };
    let [color, alpha] = [&blend.color, &blend.alpha].map(conv::map_blend_component);
    state
        .blend_enable(true)
        .color_blend_op(color.0)
        .src_color_blend_factor(color.1)
        .dst_color_blend_factor(color.2)
        .alpha_blend_op(alpha.0)
        .src_alpha_blend_factor(alpha.1)
        .dst_alpha_blend_factor(alpha.2)
}
