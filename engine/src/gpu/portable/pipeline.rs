//! wgpu's pipelines, from reflection.

use super::{bind, gl_layout};
use crate::Result;
use crate::error::fault;
use crate::gpu::guarded;
use crate::gpu::{Gpu, RenderState};
use crate::shader::{Code, Interface, TABLE_GROUP};
use std::borrow::Cow;

#[derive(Clone, PartialEq)]
pub(super) enum Handle {
    Compute(wgpu::ComputePipeline),
    Render(wgpu::RenderPipeline),
}

pub(crate) struct Pipeline {
    pub(super) pipeline: Handle,
    /// By group number.
    pub(super) layouts: Vec<Option<wgpu::BindGroupLayout>>,
}

impl Pipeline {
    pub fn new(
        device: &wgpu::Device,
        interface: &Interface,
        unfiltered: u64,
        cache: Option<&wgpu::PipelineCache>,
    ) -> Result<Self> {
        let (layouts, layout) = bind::layouts(device, interface, unfiltered, 0);
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&interface.entry_name),
            layout: Some(&layout),
            module: &modules(device, interface)?[0],
            entry_point: Some(&interface.entry_name),
            compilation_options: Default::default(),
            cache,
        });
        Ok(Pipeline { pipeline: Handle::Compute(pipeline), layouts })
    }

    pub fn for_draws(
        device: &wgpu::Device,
        interface: &Interface,
        state: &RenderState,
        dynamic: u64,
        cache: Option<&wgpu::PipelineCache>,
    ) -> Result<Self> {
        let (layouts, layout) = bind::layouts(device, interface, state.unfiltered, dynamic);
        let buffers = state.buffers.iter().map(|it| {
            Some(wgpu::VertexBufferLayout {
                array_stride: it.stride,
                step_mode: it.step,
                attributes: &it.attributes,
            })
        });
        let modules = modules(device, interface)?;
        let targets: Vec<_> = state.colors.iter().cloned().map(Some).collect();
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(&interface.entry_name),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &modules[0],
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &buffers.collect::<Vec<_>>(),
            },
            primitive: state.primitive,
            depth_stencil: state.depth.clone(),
            multisample: state.multisample,
            fragment: modules.get(1).map(|module| wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: crate::gpu::render::view_mask(state.views),
            cache,
        });
        Ok(Pipeline { pipeline: Handle::Render(pipeline), layouts })
    }
}

/// Creates a pipeline through the disk cache, if there is one and the device can use it.
pub(crate) fn cached(
    gpu: &Gpu,
    key: impl std::hash::Hash,
    create: impl FnOnce(Option<&wgpu::PipelineCache>) -> Result<Pipeline>,
) -> Result<Pipeline> {
    gpu.create_pipeline(key, |saved| {
        guarded(&gpu.device, || {
            let cache = saved
                .filter(|_| gpu.caps.features.contains(wgpu::Features::PIPELINE_CACHE))
                .map(|saved| {
                    let descriptor = wgpu::PipelineCacheDescriptor {
                        label: None,
                        data: Some(saved).filter(|it| !it.is_empty()),
                        fallback: true,
                    };
                    // SAFETY: the data came from `get_data` for this key, as its checksum shows.
                    unsafe { gpu.device.create_pipeline_cache(&descriptor) }
                });
            Ok((create(cache.as_ref())?, cache.and_then(|cache| cache.get_data())))
        })
        .map_err(|error| match gpu.caps.backend {
            // Not all of WGSL has a translation to GLSL.
            wgpu::Backend::Gl => fault!(Unsupported, "GL can't run the shader: {error}"),
            _ => error,
        })?
    })
}

/// One for each stage, with its bindings where the pipeline's layout has them.
fn modules(device: &wgpu::Device, interface: &Interface) -> Result<Vec<wgpu::ShaderModule>> {
    let label = Some(&*interface.entry_name);
    let (stages, checked) = match &interface.code {
        Code::Naga { stages, checked } => (stages, *checked),
        Code::Spirv(code) => {
            let entry = wgpu::PassthroughShaderEntryPoint {
                name: Cow::Borrowed(&interface.entry_name),
                workgroup_size: interface.workgroup.into(),
            };
            let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                label,
                entry_points: Cow::Borrowed(&[entry]),
                spirv: Some(
                    code.assemble(
                        |slot| bind::driver_position(interface, slot),
                        interface.first_table_group(),
                    )
                    .into(),
                ),
                ..Default::default()
            };
            // SAFETY: the caller of the shader's constructor vouches for it. Its capabilities were
            // checked against the device, and the layout is made from its reflection.
            return Ok(vec![unsafe { device.create_shader_module_passthrough(descriptor) }]);
        }
    };
    let create = |stage: &std::sync::Arc<crate::shader::Parsed>| {
        let mut module = match device.adapter_info().backend {
            wgpu::Backend::Gl => gl_layout::rewrite(stage)?,
            _ => stage.module.clone(),
        };
        for (_, global) in module.global_variables.iter_mut() {
            let slot = interface.slots.iter().position(|slot| global.binding == Some(slot.at));
            global.binding = slot.map(|slot| interface.position(slot)).or(global.binding);
            if let Some(at) = global.binding.as_mut().filter(|at| at.group == TABLE_GROUP) {
                *at = naga::ResourceBinding {
                    group: interface.first_table_group() + at.binding,
                    binding: 0,
                };
            }
        }
        let descriptor = wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
        };
        let mut checks = match checked {
            true => wgpu::ShaderRuntimeChecks::checked(),
            false => wgpu::ShaderRuntimeChecks::unchecked(),
        };
        checks.force_loop_bounding &= !crate::shader::all_loops_end(&stage.module);
        // SAFETY: only `Shader::unchecked` clears the flag, and its caller vouches for the shader.
        // Otherwise all checks stay, but for bounds on loops that are proven to end.
        Ok(unsafe { device.create_shader_module_trusted(descriptor, checks) })
    };
    stages.iter().map(create).collect()
}
