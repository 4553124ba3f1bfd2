//! wgpu's pipelines and bind groups, from reflection.

use crate::gpu::{Bound, Place, Texels};
use crate::shader::{Interface, Slot, SlotKind};
use heddle_graph::Usage;
use smallvec::SmallVec;
use std::{borrow::Cow, num::NonZero};
use wgpu::{
    BindingResource, BindingType, BufferBindingType, SamplerBindingType, TextureSampleType,
};

pub(crate) struct Pipeline {
    pipeline: wgpu::ComputePipeline,
    /// By group number.
    layouts: Vec<Option<wgpu::BindGroupLayout>>,
}

pub(crate) struct BindGroups {
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) groups: SmallVec<[(u32, wgpu::BindGroup); 1]>,
}

impl Pipeline {
    pub fn new(device: &wgpu::Device, interface: &Interface, unfiltered: u64) -> Self {
        let label = Some(interface.entry_name());
        let groups = interface.slots.iter().map(|slot| slot.at.group + 1).max().unwrap_or(0);
        let layout_of = |group| {
            let slots =
                interface.slots.iter().enumerate().filter(|(_, slot)| slot.at.group == group);
            let entries: Vec<_> = slots
                .map(|(index, slot)| {
                    let sampled =
                        interface.samplings.iter().any(|&(a, b)| a == index || b == index);
                    wgpu::BindGroupLayoutEntry {
                        binding: slot.at.binding,
                        visibility: wgpu::ShaderStages::COMPUTE,
                        ty: binding_type(slot, sampled, unfiltered >> index & 1 == 0),
                        count: None,
                    }
                })
                .collect();
            let descriptor = wgpu::BindGroupLayoutDescriptor { label, entries: &entries };
            (!entries.is_empty()).then(|| device.create_bind_group_layout(&descriptor))
        };
        let layouts: Vec<_> = (0..groups).map(layout_of).collect();
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &layouts.iter().map(Option::as_ref).collect::<Vec<_>>(),
            immediate_size: 0,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &shader_module(device, interface),
            entry_point: label,
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { pipeline, layouts }
    }

    pub fn bind(&self, device: &wgpu::Device, slots: &[Slot], bound: &[Bound]) -> BindGroups {
        let views: SmallVec<[_; 8]> = (slots.iter().zip(bound))
            .map(|(slot, bound)| match bound {
                Bound::Place(Place::Texture(texels)) => Some(texture_view(slot, texels)),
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
        BindGroups { pipeline: self.pipeline.clone(), groups: groups.collect() }
    }
}

fn shader_module(device: &wgpu::Device, interface: &Interface) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Naga(Cow::Owned(interface.parsed.module.clone()));
    let descriptor = wgpu::ShaderModuleDescriptor { label: Some(interface.entry_name()), source };
    if interface.checked {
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

fn texture_view(slot: &Slot, texels: &Texels) -> wgpu::TextureView {
    let has_depth = texels.texture.shape.format.has_depth_aspect();
    texels.texture.wgpu.create_view(&wgpu::TextureViewDescriptor {
        dimension: slot.view_dimension(),
        aspect: if has_depth { wgpu::TextureAspect::DepthOnly } else { wgpu::TextureAspect::All },
        base_mip_level: texels.mips.start,
        mip_level_count: Some(texels.mips.len() as u32),
        base_array_layer: texels.layers.start,
        array_layer_count: Some(texels.layers.len() as u32),
        ..Default::default()
    })
}
