//! wgpu's pipelines, from reflection.

use super::{bind, gl_layout};
use crate::Result;
use crate::error::fault;
use crate::gpu::{Gpu, RenderState, Verdict};
use crate::shader::{Code, Interface, Stage, TABLE_GROUP};
use naga::ShaderStage;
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
            module: &module(device, interface, &interface.stages[0])?,
            entry_point: entry_name(&interface.stages[0]),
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
        let made = |kind| {
            interface
                .stage(kind)
                .map(|it| module(device, interface, it).map(|module| (module, entry_name(it))))
                .transpose()
        };
        let [first, task, fragment] =
            [interface.stages[0].kind, ShaderStage::Task, ShaderStage::Fragment].map(made);
        let ((module, entry_point), task, fragment) =
            (first?.expect("it has one"), task?, fragment?);
        let targets: Vec<_> = state.colors.iter().cloned().map(Some).collect();
        let fragment = fragment.as_ref().map(|&(ref module, entry_point)| wgpu::FragmentState {
            module,
            entry_point,
            compilation_options: Default::default(),
            targets: &targets,
        });
        let (label, module, compilation_options) =
            (Some(&*interface.entry_name), &module, Default::default());
        let (&RenderState { primitive, multisample, .. }, depth_stencil) =
            (state, state.depth.clone());
        let multiview = crate::gpu::render::view_mask(state.views);
        let pipeline = match interface.stages[0].kind {
            ShaderStage::Mesh => device.create_mesh_pipeline(&wgpu::MeshPipelineDescriptor {
                label,
                layout: Some(&layout),
                task: task.as_ref().map(|&(ref module, entry_point)| wgpu::TaskState {
                    module,
                    entry_point,
                    compilation_options: Default::default(),
                }),
                mesh: wgpu::MeshState { module, entry_point, compilation_options },
                primitive,
                depth_stencil,
                multisample,
                fragment,
                multiview,
                cache,
            }),
            _ => device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label,
                layout: Some(&layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point,
                    compilation_options,
                    buffers: &buffers.collect::<Vec<_>>(),
                },
                primitive,
                depth_stencil,
                multisample,
                fragment,
                multiview_mask: multiview,
                cache,
            }),
        };
        Ok(Pipeline { pipeline: Handle::Render(pipeline), layouts })
    }
}

/// Creates a pipeline through the disk cache, if there is one and the device can use it.
pub(crate) fn cached(
    gpu: &Gpu,
    key: impl std::hash::Hash,
    create: impl FnOnce(Option<&wgpu::PipelineCache>) -> Result<Pipeline>,
) -> Result<(Pipeline, Verdict)> {
    gpu.create_pipeline(key, |saved| {
        let made = gpu.verdicts.on_pipeline(&gpu.device, || {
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
            (create(cache.as_ref()), cache.and_then(|cache| cache.get_data()))
        });
        let ((pipeline, data), verdict) = made.map_err(|error| match gpu.caps.backend {
            // Not all of WGSL has a translation to GLSL.
            wgpu::Backend::Gl => fault!(Unsupported, "GL can't run the shader: {error}"),
            _ => error,
        })?;
        Ok(((pipeline?, verdict), data))
    })
}

/// A module in naga's IR has only the stage's own entry point, which naga may rename as it writes WGSL for a browser.
fn entry_name(stage: &Stage) -> Option<&str> {
    matches!(stage.code, Code::Spirv(_)).then_some(&stage.entry)
}

/// That of a stage, with its bindings where the pipeline's layout has them.
fn module(
    device: &wgpu::Device,
    interface: &Interface,
    stage: &Stage,
) -> Result<wgpu::ShaderModule> {
    let label = Some(&*interface.entry_name);
    let (stage, checked) = match &stage.code {
        Code::Naga { parsed, checked } => (parsed, *checked),
        Code::Spirv(code) => {
            let entry = wgpu::PassthroughShaderEntryPoint {
                name: Cow::Borrowed(&stage.entry),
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
            return Ok(unsafe { device.create_shader_module_passthrough(descriptor) });
        }
    };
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
    #[cfg(not(target_family = "wasm"))]
    let source = {
        // An unused table may share a used variable's binding, and naga's HLSL writer then panics.
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        wgpu::ShaderSource::Naga(Cow::Owned(module))
    };
    #[cfg(target_family = "wasm")]
    let source = wgpu::ShaderSource::Wgsl(super::wgsl::write(module, &stage.info)?.into());
    let descriptor = wgpu::ShaderModuleDescriptor { label, source };
    let mut checks = match checked {
        true => wgpu::ShaderRuntimeChecks::checked(),
        false => wgpu::ShaderRuntimeChecks::unchecked(),
    };
    checks.force_loop_bounding &= !crate::shader::all_loops_end(&stage.module);
    // SAFETY: only `Shader::unchecked` clears the flag, and its caller vouches for the shader.
    // Otherwise all checks stay, but for bounds on loops that are proven to end.
    Ok(unsafe { device.create_shader_module_trusted(descriptor, checks) })
}
