//! Finds the GPU objects of imported assets.

use super::Host;
use crate::BevyImport;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy::render::mesh::{RenderMesh, RenderMeshBufferInfo, allocator::MeshAllocator};
use bevy::render::{render_asset::RenderAssets, storage::GpuShaderBuffer, texture::GpuImage};
use heddle::{HostObject, wgpu};

#[derive(SystemParam)]
pub(super) struct Meshes<'w> {
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    allocator: Res<'w, MeshAllocator>,
}

impl Meshes<'_> {
    /// This part of a mesh, in the buffer that it shares with others.
    fn find(&self, source: &BevyImport) -> Option<HostObject> {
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
        let start = u64::from(slice.range.start) * stride;
        Some(HostObject::range(slice.buffer, start..start + bytes))
    }
}

pub(super) fn prepare(
    mut host: ResMut<Host>,
    images: Res<RenderAssets<GpuImage>>,
    buffers: Res<RenderAssets<GpuShaderBuffer>>,
    meshes: Meshes,
) {
    let Host { imports, assets, .. } = &mut *host;
    assets.clear();
    for (entity, source) in imports {
        let object = match &*source {
            BevyImport::Image(image) => images.get(image).map(|it| HostObject::from(&*it.texture)),
            BevyImport::Buffer(buffer) => {
                buffers.get(buffer).map(|it| HostObject::from(&*it.buffer))
            }
            other => meshes.find(other),
        };
        assets.extend(object.map(|object| (*entity, object)));
    }
}

/// Lets shaders bind meshes where they are. A mesh with a slab of its own could otherwise not be copied either.
pub(super) fn add_usages(mut allocator: ResMut<MeshAllocator>) {
    allocator.extra_buffer_usages |= wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
}
