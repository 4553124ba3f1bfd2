//! Acceleration structures as wgpu has them.

use crate::gpu::{BuildCommand, CORNER_BYTES, TreeShape};
use wgpu::{
    AccelerationStructureFlags as Flags, AccelerationStructureGeometryFlags as GeometryFlags,
    AccelerationStructureUpdateMode as Mode,
};

pub(in crate::gpu) fn create_structure(device: &wgpu::Device, capacity: u32) -> wgpu::Tlas {
    device.create_tlas(&wgpu::CreateTlasDescriptor {
        label: None,
        max_instances: capacity.max(1),
        flags: Flags::PREFER_FAST_TRACE,
        update_mode: Mode::Build,
    })
}

pub(in crate::gpu) fn create_tree(device: &wgpu::Device, shape: TreeShape) -> wgpu::Blas {
    let descriptor = wgpu::CreateBlasDescriptor {
        label: None,
        flags: Flags::PREFER_FAST_TRACE,
        update_mode: Mode::Build,
    };
    device.create_blas(
        &descriptor,
        wgpu::BlasGeometrySizeDescriptors::Triangles {
            descriptors: vec![size(shape, 3 * shape.triangles.max(1))],
        },
    )
}

fn size(shape: TreeShape, vertex_count: u32) -> wgpu::BlasTriangleGeometrySizeDescriptor {
    let flags = if shape.is_opaque {
        GeometryFlags::OPAQUE
    } else {
        GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION
    };
    wgpu::BlasTriangleGeometrySizeDescriptor {
        vertex_format: wgpu::VertexFormat::Float32x3,
        vertex_count,
        index_format: None,
        index_count: None,
        flags,
    }
}

pub(super) fn record(
    encoder: &mut wgpu::CommandEncoder,
    BuildCommand { build, corners }: &BuildCommand,
) {
    let sizes = Vec::from_iter(
        build
            .built()
            .zip(corners)
            .map(|(tree, it)| size(tree.shape, (it.bytes / CORNER_BYTES) as u32)),
    );
    let entries = build.built().zip(corners).zip(&sizes).filter_map(|((tree, corners), size)| {
        let geometry = wgpu::BlasTriangleGeometry {
            size,
            vertex_buffer: &corners.buffer.wgpu,
            first_vertex: (corners.offset / CORNER_BYTES) as u32,
            vertex_stride: CORNER_BYTES,
            index_buffer: None,
            first_index: None,
            transform_buffer: None,
            transform_buffer_offset: None,
        };
        Some(wgpu::BlasBuildEntry {
            blas: tree.tracked.as_ref()?,
            geometry: wgpu::BlasGeometries::TriangleGeometries(vec![geometry]),
        })
    });
    let mut top = build.structure.as_ref().and_then(|it| it.tracked.clone());
    for (index, (tree, it)) in build.plan.placements.iter().enumerate() {
        let instance = build.trees[*tree]
            .tracked
            .as_ref()
            .map(|blas| wgpu::TlasInstance::new(blas, it.transform, it.id, it.mask));
        top.iter_mut().for_each(|top| top[index] = instance.clone());
    }
    encoder.build_acceleration_structures(&Vec::from_iter(entries), &top);
}
