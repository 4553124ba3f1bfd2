//! A table as wgpu has it: a bind group, which is made again whenever a member changes.

use crate::capabilities::TableLayout;
use crate::gpu::Place;
use std::num::NonZero;
use wgpu::{BindingResource, BindingType, ShaderStages};

/// wgpu gives equal layouts one identity.
pub(super) fn layout(device: &wgpu::Device, table: TableLayout) -> wgpu::BindGroupLayout {
    let ty = match table.textures {
        Some((view_dimension, sample_type)) => {
            BindingType::Texture { sample_type, view_dimension, multisampled: false }
        }
        None => BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: true },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
    };
    let mut visibility = ShaderStages::VERTEX_FRAGMENT | ShaderStages::COMPUTE;
    visibility.set(
        ShaderStages::TASK | ShaderStages::MESH,
        device.features().contains(wgpu::Features::EXPERIMENTAL_MESH_SHADER),
    );
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility,
        ty,
        count: NonZero::new(table.descriptors),
    }];
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: Some("table"),
        entries,
    })
}

/// `members` are for the first descriptors. Each texture comes with its view.
pub(in crate::gpu) fn table_group<'a>(
    device: &wgpu::Device,
    table: TableLayout,
    members: impl Iterator<Item = (&'a Place, Option<&'a wgpu::TextureView>)>,
) -> wgpu::BindGroup {
    puffin::profile_function!();
    let (mut views, mut buffers) = (Vec::new(), Vec::new());
    for (place, view) in members {
        views.extend(view);
        if let Place::Buffer(slice) = place {
            buffers.push(wgpu::BufferBinding {
                buffer: &slice.buffer.wgpu,
                offset: slice.offset,
                size: NonZero::new(slice.padded_bytes()),
            });
        }
    }
    let resource = if table.textures.is_some() {
        BindingResource::TextureViewArray(&views)
    } else {
        BindingResource::BufferArray(&buffers)
    };
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource }];
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("table"),
        layout: &layout(device, table),
        entries,
    })
}
