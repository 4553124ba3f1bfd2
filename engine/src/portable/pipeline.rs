//! wgpu's pipelines and bind groups, from reflection.

use crate::gpu::{Bound, GpuTexture, Place, Shared, Texels};
use crate::shader::{Interface, Parsed, Slot, SlotKind};
use heddle_graph::Usage;
use smallvec::SmallVec;
use std::{borrow::Cow, num::NonZero};
use wgpu::{
    BindingResource, BindingType, BufferBindingType, SamplerBindingType, TextureSampleType,
};

#[derive(Clone, PartialEq)]
pub(super) enum Handle {
    Compute(wgpu::ComputePipeline),
    Render(wgpu::RenderPipeline),
}

pub(crate) struct Pipeline {
    pipeline: Handle,
    /// By group number.
    layouts: Vec<Option<wgpu::BindGroupLayout>>,
}

pub(crate) struct BindGroups {
    pub(super) pipeline: Handle,
    pub(super) groups: SmallVec<[(u32, wgpu::BindGroup); 1]>,
    /// The storage textures that have several subresources.
    pub(super) layered: Vec<Shared<GpuTexture>>,
}

/// What, besides the shaders, decides a draw's pipeline.
#[derive(PartialEq)]
pub(crate) struct RenderState {
    pub buffers: Vec<VertexLayout>,
    pub primitive: wgpu::PrimitiveState,
    pub colors: Vec<Option<wgpu::ColorTargetState>>,
    pub depth: Option<wgpu::DepthStencilState>,
    pub samples: u32,
    /// As in [`Variant`](crate::gpu::Variant).
    pub unfiltered: u64,
}

#[derive(PartialEq)]
pub(crate) struct VertexLayout {
    pub stride: u64,
    pub step: wgpu::VertexStepMode,
    pub attributes: Vec<wgpu::VertexAttribute>,
}

impl Pipeline {
    pub fn new(device: &wgpu::Device, interface: &Interface, unfiltered: u64) -> Self {
        let (layouts, layout) = layouts(device, interface, unfiltered);
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(interface.entry_name()),
            layout: Some(&layout),
            module: &shader_module(device, &interface.parsed, interface.checked),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { pipeline: Handle::Compute(pipeline), layouts }
    }

    pub fn for_draws(device: &wgpu::Device, interface: &Interface, state: &RenderState) -> Self {
        let (layouts, layout) = layouts(device, interface, state.unfiltered);
        let buffers = state.buffers.iter().map(|it| {
            Some(wgpu::VertexBufferLayout {
                array_stride: it.stride,
                step_mode: it.step,
                attributes: &it.attributes,
            })
        });
        let fragment =
            interface.fragment.as_ref().map(|it| shader_module(device, it, interface.checked));
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(interface.entry_name()),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &shader_module(device, &interface.parsed, interface.checked),
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &buffers.collect::<Vec<_>>(),
            },
            primitive: state.primitive,
            depth_stencil: state.depth.clone(),
            multisample: wgpu::MultisampleState { count: state.samples, ..Default::default() },
            fragment: fragment.as_ref().map(|module| wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &state.colors,
            }),
            multiview_mask: None,
            cache: None,
        });
        Pipeline { pipeline: Handle::Render(pipeline), layouts }
    }

    pub fn bind(&self, device: &wgpu::Device, slots: &[Slot], bound: &[Bound]) -> BindGroups {
        let views: SmallVec<[_; 8]> = (slots.iter().zip(bound))
            .map(|(slot, bound)| match bound {
                Bound::Place(Place::Texture(texels)) => Some(texels.view(slot.view_dimension())),
                _ => None,
            })
            .collect();
        let entry = |index: usize| {
            let resource = match &bound[index] {
                Bound::Place(Place::Buffer(slice)) => {
                    BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &slice.buffer.wgpu,
                        offset: slice.offset,
                        size: NonZero::new(slice.padded_bytes()),
                    })
                }
                Bound::Place(Place::Texture(_)) => {
                    BindingResource::TextureView(views[index].as_ref()?)
                }
                Bound::Sampler(sampler) => BindingResource::Sampler(&sampler.wgpu),
            };
            Some(wgpu::BindGroupEntry { binding: slots[index].at.binding, resource })
        };
        let groups = (0..).zip(&self.layouts).filter_map(|(group, layout)| {
            let members = (0..slots.len()).filter(|&index| slots[index].at.group == group);
            let entries: SmallVec<[_; 8]> = members.filter_map(entry).collect();
            let descriptor = wgpu::BindGroupDescriptor {
                label: None,
                layout: layout.as_ref()?,
                entries: &entries,
            };
            Some((group, device.create_bind_group(&descriptor)))
        });
        let layered =
            slots.iter().zip(bound).filter_map(|(slot, bound)| match (&slot.kind, bound) {
                (
                    SlotKind::Storage { .. },
                    Bound::Place(Place::Texture(Texels { texture, .. })),
                ) if texture.shape.mips > 1 || texture.shape.layers() > 1 => Some(texture.clone()),
                _ => None,
            });
        BindGroups {
            pipeline: self.pipeline.clone(),
            groups: groups.collect(),
            layered: layered.collect(),
        }
    }
}

fn layouts(
    device: &wgpu::Device,
    interface: &Interface,
    unfiltered: u64,
) -> (Vec<Option<wgpu::BindGroupLayout>>, wgpu::PipelineLayout) {
    let label = Some(interface.entry_name());
    let groups = interface.slots.iter().map(|slot| slot.at.group + 1).max().unwrap_or(0);
    let layout_of = |group| {
        let slots = interface.slots.iter().enumerate().filter(|(_, slot)| slot.at.group == group);
        let entries: Vec<_> = slots
            .map(|(index, slot)| {
                let sampled = interface.samplings.iter().any(|&(a, b)| a == index || b == index);
                wgpu::BindGroupLayoutEntry {
                    binding: slot.at.binding,
                    visibility: slot.stages,
                    ty: binding_type(slot, sampled, unfiltered >> index & 1 == 0),
                    count: None,
                }
            })
            .collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label, entries: &entries };
        (!entries.is_empty()).then(|| device.create_bind_group_layout(&descriptor))
    };
    let groups: Vec<_> = (0..groups).map(layout_of).collect();
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label,
        bind_group_layouts: &groups.iter().map(Option::as_ref).collect::<Vec<_>>(),
        immediate_size: 0,
    });
    (groups, layout)
}

/// `stage` has one entry point.
fn shader_module(device: &wgpu::Device, stage: &Parsed, checked: bool) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Naga(Cow::Owned(stage.module.clone()));
    let descriptor =
        wgpu::ShaderModuleDescriptor { label: Some(&stage.module.entry_points[0].name), source };
    if checked {
        return device.create_shader_module(descriptor);
    }
    // SAFETY: only `Shader::unchecked` clears the flag, and its caller vouches for the shader.
    unsafe {
        device.create_shader_module_trusted(descriptor, wgpu::ShaderRuntimeChecks::unchecked())
    }
}

fn binding_type(slot: &Slot, sampled: bool, filtered: bool) -> BindingType {
    match slot.kind {
        SlotKind::Buffer(ref buffer) => BindingType::Buffer {
            ty: match slot.usage {
                Usage::Uniform => BufferBindingType::Uniform,
                usage => BufferBindingType::Storage { read_only: usage == Usage::ShaderRead },
            },
            has_dynamic_offset: false,
            min_binding_size: NonZero::new(buffer.min_bytes),
        },
        SlotKind::Sampled { dimension, mut sample_type, multisampled } => {
            if let TextureSampleType::Float { filterable } = &mut sample_type {
                *filterable = sampled && filtered;
            }
            BindingType::Texture { sample_type, view_dimension: dimension, multisampled }
        }
        SlotKind::Storage { dimension, format, access } => {
            BindingType::StorageTexture { access, format, view_dimension: dimension }
        }
        SlotKind::Sampler { comparison } => BindingType::Sampler(match (comparison, filtered) {
            (true, _) => SamplerBindingType::Comparison,
            (false, true) => SamplerBindingType::Filtering,
            (false, false) => SamplerBindingType::NonFiltering,
        }),
    }
}
