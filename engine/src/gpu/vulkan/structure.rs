//! Raw acceleration structures, and building and refitting them.

use super::record::Recorder;
use super::{Context, failed};
use crate::Result;
use crate::gpu::{BuildCommand, CORNER_BYTES, Gpu, GpuBuffer, GpuBuild, Slice, TreeShape};
use crate::util::Shared;
use ash::vk::{
    self, AccelerationStructureGeometryKHR as Geometry, BuildAccelerationStructureFlagsKHR as Flags,
};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// No device needs more of scratch memory or of placements.
const ALIGNMENT: u64 = 256;
const PLACEMENT_BYTES: u64 = size_of::<vk::AccelerationStructureInstanceKHR>() as u64;

/// Either level.
pub(crate) struct Structure {
    pub(super) handle: vk::AccelerationStructureKHR,
    address: u64,
    scratch_bytes: u64,
    _memory: Shared<GpuBuffer>,
    context: Arc<Context>,
}

fn triangles(shape: TreeShape, count: u32, address: u64) -> Geometry<'static> {
    let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
        .vertex_format(vk::Format::R32G32B32_SFLOAT)
        .vertex_data(vk::DeviceOrHostAddressConstKHR { device_address: address })
        .vertex_stride(CORNER_BYTES)
        .max_vertex(3 * count - 1)
        .index_type(vk::IndexType::NONE_KHR);
    let flags = if shape.is_opaque {
        vk::GeometryFlagsKHR::OPAQUE
    } else {
        vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION
    };
    Geometry::default()
        .geometry_type(vk::GeometryTypeKHR::TRIANGLES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { triangles })
        .flags(flags)
}

fn instances(address: u64) -> Geometry<'static> {
    let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
        .data(vk::DeviceOrHostAddressConstKHR { device_address: address });
    Geometry::default()
        .geometry_type(vk::GeometryTypeKHR::INSTANCES)
        .geometry(vk::AccelerationStructureGeometryDataKHR { instances })
}

fn describe<'a>(geometry: &'a Geometry<'a>) -> vk::AccelerationStructureBuildGeometryInfoKHR<'a> {
    let (ty, flags) = match geometry.geometry_type {
        vk::GeometryTypeKHR::INSTANCES => {
            (vk::AccelerationStructureTypeKHR::TOP_LEVEL, Flags::PREFER_FAST_TRACE)
        }
        _ => (
            vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
            Flags::PREFER_FAST_TRACE | Flags::ALLOW_UPDATE,
        ),
    };
    vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(ty)
        .flags(flags)
        .geometries(std::slice::from_ref(geometry))
}

impl Context {
    pub fn create_structure(self: &Arc<Self>, gpu: &Gpu, capacity: u32) -> Result<Structure> {
        self.create_level(gpu, &instances(0), capacity)
    }

    pub fn create_tree(self: &Arc<Self>, gpu: &Gpu, shape: TreeShape) -> Result<Structure> {
        self.create_level(gpu, &triangles(shape, shape.triangles.max(1), 0), shape.triangles.max(1))
    }

    fn create_level(
        self: &Arc<Self>,
        gpu: &Gpu,
        geometry: &Geometry,
        count: u32,
    ) -> Result<Structure> {
        let (rays, info, mut sizes) = (self.rays(), describe(geometry), Default::default());
        // SAFETY: lowering checked the feature and the count, and the buffer has the size that the driver asks for.
        unsafe {
            rays.get_acceleration_structure_build_sizes(
                vk::AccelerationStructureBuildTypeKHR::DEVICE,
                &info,
                &[count],
                &mut sizes,
            );
            let size = sizes.acceleration_structure_size;
            let memory = gpu.create_buffer(size.next_multiple_of(4), "acceleration structure")?;
            let info = vk::AccelerationStructureCreateInfoKHR::default()
                .buffer(memory.handle())
                .size(size)
                .ty(info.ty);
            let handle = rays
                .create_acceleration_structure(&info, None)
                .map_err(failed("create an acceleration structure"))?;
            let address = rays.get_acceleration_structure_device_address(
                &vk::AccelerationStructureDeviceAddressInfoKHR::default()
                    .acceleration_structure(handle),
            );
            let scratch_bytes =
                sizes.build_scratch_size.max(sizes.update_scratch_size).next_multiple_of(ALIGNMENT);
            Ok(Structure { handle, address, scratch_bytes, _memory: memory, context: self.clone() })
        }
    }

    pub fn workspace_bytes(&self, build: &GpuBuild) -> u64 {
        let levels = build
            .built()
            .filter_map(|it| it.raw.as_ref())
            .chain(build.structure.as_ref().and_then(|it| it.raw.as_ref()));
        2 * ALIGNMENT + placement_bytes(build) + levels.map(|it| it.scratch_bytes).sum::<u64>()
    }

    /// A build's placements as the driver reads them, and where they go. There may be none.
    pub fn placements(&self, build: &GpuBuild) -> Option<(Slice, Vec<u8>)> {
        let mut words = Vec::new();
        for (tree, it) in &build.plan.placements {
            let address = build.trees[*tree].raw.as_ref()?.address;
            words.extend(it.transform.map(f32::to_bits));
            words.extend([
                it.id | u32::from(it.mask) << 24,
                0,
                address as u32,
                (address >> 32) as u32,
            ]);
        }
        let workspace = build.workspace.as_ref().filter(|_| !words.is_empty())?;
        let start = workspace.device_address()?;
        let target = Slice::new(
            workspace,
            start.next_multiple_of(ALIGNMENT) - start,
            4 * words.len() as u64,
        );
        Some((target, bytemuck::cast_slice(&words).to_vec()))
    }

    fn rays(&self) -> &ash::khr::acceleration_structure::Device {
        self.rays.as_ref().expect("lowering checked the feature")
    }
}

fn placement_bytes(build: &GpuBuild) -> u64 {
    (PLACEMENT_BYTES * build.plan.placements.len() as u64).next_multiple_of(ALIGNMENT)
}

impl Recorder<'_> {
    /// Its own barriers order it with all other work.
    pub(super) fn build(&mut self, BuildCommand { build, corners }: &BuildCommand) {
        let address = |buffer: &GpuBuffer| {
            buffer.device_address().expect("wgpu enables addresses along with rays")
        };
        let placements = build.workspace.as_deref().map_or(0, address).next_multiple_of(ALIGNMENT);
        let mut scratch = placements + placement_bytes(build);
        let trees = build.built().zip(corners).filter_map(|(tree, corners)| {
            let count = (corners.bytes / (3 * CORNER_BYTES)) as u32;
            let geometry = triangles(tree.shape, count, corners.device_address());
            Some((
                tree.raw.as_ref()?,
                geometry,
                count,
                build.plan.refits && tree.is_built.load(Relaxed),
            ))
        });
        let top = build.structure.iter().filter_map(|it| {
            Some((
                it.raw.as_ref()?,
                instances(placements),
                build.plan.placements.len() as u32,
                false,
            ))
        });
        for level in [Vec::from_iter(trees), Vec::from_iter(top)].iter().filter(|it| !it.is_empty())
        {
            let infos = Vec::from_iter(level.iter().map(|(structure, geometry, _, refits)| {
                let start = scratch;
                scratch += structure.scratch_bytes;
                let info = describe(geometry)
                    .dst_acceleration_structure(structure.handle)
                    .scratch_data(vk::DeviceOrHostAddressKHR { device_address: start });
                if *refits {
                    info.mode(vk::BuildAccelerationStructureModeKHR::UPDATE)
                        .src_acceleration_structure(structure.handle)
                } else {
                    info
                }
            }));
            let ranges = Vec::from_iter(level.iter().map(|it| {
                [vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(it.2)]
            }));
            self.full_barrier([]);
            // SAFETY: the command owns the trees and the workspace, where each has scratch memory to itself. The corners are finite
            // and take no indices, so a tree that has been built has as many active triangles now. Each matrix has an inverse.
            unsafe {
                self.context.rays().cmd_build_acceleration_structures(
                    self.buffer,
                    &infos,
                    &Vec::from_iter(ranges.iter().map(|it| &it[..])),
                )
            };
        }
        self.full_barrier([]);
    }
}

impl Drop for Structure {
    fn drop(&mut self) {
        // SAFETY: unfinished frames own the structures that they use, and those own their trees.
        unsafe { self.context.rays().destroy_acceleration_structure(self.handle, None) };
    }
}
