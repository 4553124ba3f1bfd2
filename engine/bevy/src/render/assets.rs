//! Finds the GPU objects of imported assets.

use super::Host;
use crate::BevyImport;
use bevy::ecs::{entity::EntityHashMap, system::SystemParam};
use bevy::prelude::*;
use bevy::render::mesh::{RenderMesh, RenderMeshBufferInfo, allocator::MeshAllocator};
use bevy::render::{render_asset::RenderAssets, storage::GpuShaderBuffer, texture::GpuImage};
use heddle::{HostObject, wgpu};

#[derive(Default)]
pub(super) struct Supplies {
    pub objects: Vec<(Entity, HostObject)>,
    pub mirrors: EntityHashMap<Mirror>,
}

/// Meshes share Bevy's buffers, at offsets that a shader can't bind. So a graph works on a copy.
pub(super) struct Mirror {
    slab: wgpu::Buffer,
    offset: u64,
    copy: wgpu::Buffer,
}

impl Mirror {
    pub fn fetch(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.slab, self.offset, &self.copy, 0, self.copy.size());
    }

    pub fn put_back(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.copy, 0, &self.slab, self.offset, self.copy.size());
    }
}

#[derive(SystemParam)]
pub(super) struct Meshes<'w> {
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
}

impl Meshes<'_> {
    /// The buffer that holds this part of a mesh, the offset and the size.
    fn find(&self, source: &BevyImport) -> Option<(&wgpu::Buffer, u64, u64)> {
        let (slice, count, stride) = match source {
            BevyImport::MeshVertices(handle) => {
                let mesh = self.meshes.get(handle)?;
                let stride = mesh.layout.0.layout().array_stride;
                (self.allocator.mesh_vertex_slice(&handle.id())?, mesh.vertex_count, stride)
            }
            BevyImport::MeshIndices(handle) => match self.meshes.get(handle)?.buffer_info {
                RenderMeshBufferInfo::Indexed { count, index_format } => {
                    let stride = index_format.byte_size() as u64;
                    (self.allocator.mesh_index_slice(&handle.id())?, count, stride)
                }
                RenderMeshBufferInfo::NonIndexed => return None,
            },
            _ => return None,
        };
        // Bevy pads each part to a whole word.
        let bytes = (u64::from(count) * stride).next_multiple_of(4);
        Some((slice.buffer, u64::from(slice.range.start) * stride, bytes))
    }
}

pub(super) fn prepare(
    mut host: ResMut<Host>,
    images: Res<RenderAssets<GpuImage>>,
    buffers: Res<RenderAssets<GpuShaderBuffer>>,
    meshes: Meshes,
) {
    let Host { imports, assets: Supplies { objects, mirrors }, renderer, .. } = &mut *host;
    let mut old_mirrors = std::mem::take(mirrors);
    objects.clear();
    for (entity, source) in imports {
        let object = match &*source {
            BevyImport::Image(image) => images.get(image).map(|it| HostObject::from(&*it.texture)),
            BevyImport::Buffer(buffer) => {
                buffers.get(buffer).map(|it| HostObject::from(&*it.buffer))
            }
            other => meshes.find(other).map(|(slab, offset, bytes)| {
                let old =
                    old_mirrors.remove(entity).map(|old| old.copy).filter(|it| it.size() == bytes);
                let copy = old.unwrap_or_else(|| mesh_copy(renderer.device(), bytes));
                mirrors.insert(*entity, Mirror { slab: slab.clone(), offset, copy: copy.clone() });
                HostObject::Buffer(copy)
            }),
        };
        objects.extend(object.map(|object| (*entity, object)));
    }
}

fn mesh_copy(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    use wgpu::BufferUsages as Usage;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("heddle mesh copy"),
        size,
        usage: Usage::STORAGE | Usage::VERTEX | Usage::INDEX | Usage::COPY_SRC | Usage::COPY_DST,
        mapped_at_creation: false,
    })
}
