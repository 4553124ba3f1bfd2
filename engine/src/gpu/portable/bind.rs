//! wgpu's bind group layouts and bind groups, from reflection.

use super::pipeline::{Handle, Pipeline};
use crate::gpu::{Bound, GpuTexture, Place, Texels};
use crate::shader::{Interface, Slot, SlotKind};
use crate::util::Shared;
use heddle_graph::Usage;
use smallvec::SmallVec;
use std::{num::NonZero, ops::Range};
use wgpu::{
    BindingResource, BindingType, BufferBindingType, SamplerBindingType, TextureSampleType,
};

pub(crate) struct BindGroups {
    pub(super) pipeline: Handle,
    pub(super) groups: SmallVec<[(u32, wgpu::BindGroup); 1]>,
    /// The storage textures that have several subresources.
    pub(super) layered: Vec<Shared<GpuTexture>>,
}

/// The slots of each binding in a group: one, or all of an array's.
fn bindings(interface: &Interface, group: u32) -> impl Iterator<Item = Range<usize>> {
    let firsts = (0..interface.slots.len()).filter(move |&slot| {
        interface.position(slot) == naga::ResourceBinding { group, binding: slot as u32 }
    });
    firsts.map(|first| {
        first..first + interface.slots[first].element.map_or(1, |(_, len)| len as usize)
    })
}

/// Where wgpu puts a slot in Vulkan's layout: it closes the gaps in each group's numbers, and can't do
/// the same to SPIR-V that it passes through.
pub(super) fn driver_position(interface: &Interface, slot: usize) -> naga::ResourceBinding {
    let group = interface.position(slot).group;
    let earlier = bindings(interface, group).take_while(|slots| slots.end <= slot);
    naga::ResourceBinding { group, binding: earlier.count() as u32 }
}

pub(super) fn layouts(
    device: &wgpu::Device,
    interface: &Interface,
    unfiltered: u64,
    dynamic: u64,
) -> (Vec<Option<wgpu::BindGroupLayout>>, wgpu::PipelineLayout) {
    let label = Some(&*interface.entry_name);
    let entry = |mut slots: Range<usize>| {
        let (first, slot) = (slots.start, &interface.slots[slots.start]);
        let sampled = interface.samplings.iter().any(|&(a, b)| a == first || b == first);
        let mut ty = binding_type(slot, sampled, slots.all(|slot| unfiltered >> slot & 1 == 0));
        if let BindingType::Buffer { has_dynamic_offset, .. } = &mut ty {
            *has_dynamic_offset = dynamic >> first & 1 == 1;
        }
        wgpu::BindGroupLayoutEntry {
            binding: first as u32,
            visibility: slot.stages,
            ty,
            count: slot.element.and_then(|(_, len)| NonZero::new(len)),
        }
    };
    let layout_of = |group| {
        let entries: Vec<_> = bindings(interface, group).map(entry).collect();
        (!entries.is_empty()).then(|| {
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            })
        })
    };
    let groups: Vec<_> = (0..interface.first_table_group()).map(layout_of).collect();
    let tables: Vec<_> =
        interface.tables.iter().map(|&(_, table)| super::table::layout(device, table)).collect();
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label,
        bind_group_layouts: &groups
            .iter()
            .map(Option::as_ref)
            .chain(tables.iter().map(Some))
            .collect::<Vec<_>>(),
        immediate_size: interface.immediate_bytes(),
    });
    (groups, layout)
}

impl Pipeline {
    pub fn bind(
        &self,
        device: &wgpu::Device,
        interface: &Interface,
        bound: &[Bound],
    ) -> BindGroups {
        let (mut buffers, mut views, mut samplers) =
            (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new(), Vec::new());
        // Where each slot is among those of its kind.
        let mut indices = SmallVec::<[usize; 8]>::new();
        let mut layered = Vec::new();
        for (slot, bound) in interface.slots.iter().zip(bound) {
            indices.push(match bound {
                Bound::Place(Place::Buffer(slice)) => {
                    buffers.push(wgpu::BufferBinding {
                        buffer: &slice.buffer.wgpu,
                        offset: slice.offset,
                        size: NonZero::new(slice.padded_bytes()),
                    });
                    buffers.len() - 1
                }
                Bound::Place(Place::Texture(texels @ Texels { texture, .. })) => {
                    if matches!(slot.kind, SlotKind::Storage { .. })
                        && (texture.shape.mips > 1 || texture.shape.layers() > 1)
                    {
                        layered.push(texture.clone());
                    }
                    views.push(texels.view(slot.view_dimension()));
                    views.len() - 1
                }
                Bound::Sampler(sampler) => {
                    samplers.push(
                        sampler.tracked.as_ref().expect("this executor's samplers are wgpu's"),
                    );
                    samplers.len() - 1
                }
            });
        }
        let views: SmallVec<[_; 4]> = views.iter().collect();
        let entry = |slots: Range<usize>| {
            let first = indices[slots.start];
            let all = first..first + slots.len();
            let resource = match (&bound[slots.start], interface.slots[slots.start].element) {
                (bound, _)
                    if let Some(it) = bound.structure().and_then(|it| it.tracked.as_ref()) =>
                {
                    it.as_binding()
                }
                (Bound::Place(Place::Buffer(_)), None) => {
                    BindingResource::Buffer(buffers[first].clone())
                }
                (Bound::Place(Place::Buffer(_)), _) => BindingResource::BufferArray(&buffers[all]),
                (Bound::Place(Place::Texture(_)), None) => {
                    BindingResource::TextureView(views[first])
                }
                (Bound::Place(Place::Texture(_)), _) => {
                    BindingResource::TextureViewArray(&views[all])
                }
                (Bound::Sampler(_), None) => BindingResource::Sampler(samplers[first]),
                (Bound::Sampler(_), _) => BindingResource::SamplerArray(&samplers[all]),
            };
            wgpu::BindGroupEntry { binding: slots.start as u32, resource }
        };
        let groups = (0..).zip(&self.layouts).filter_map(|(group, layout)| {
            let entries: SmallVec<[_; 8]> = bindings(interface, group).map(entry).collect();
            Some((
                group,
                device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout: layout.as_ref()?,
                    entries: &entries,
                }),
            ))
        });
        let tables = (self.layouts.len() as u32..)
            .zip(bound.iter().filter_map(|it| it.table()?.group.clone()));
        BindGroups {
            pipeline: self.pipeline.clone(),
            groups: groups.chain(tables).collect(),
            layered,
        }
    }
}

pub(in crate::gpu) fn binding_type(slot: &Slot, sampled: bool, filtered: bool) -> BindingType {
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
        SlotKind::Storage { dimension, format, access, .. } => {
            BindingType::StorageTexture { access, format, view_dimension: dimension }
        }
        SlotKind::Structure => BindingType::AccelerationStructure { vertex_return: false },
        SlotKind::Sampler { comparison } => BindingType::Sampler(match (comparison, filtered) {
            (true, _) => SamplerBindingType::Comparison,
            (false, true) => SamplerBindingType::Filtering,
            (false, false) => SamplerBindingType::NonFiltering,
        }),
    }
}
