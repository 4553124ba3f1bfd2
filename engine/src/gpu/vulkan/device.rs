//! What a wgpu device on Vulkan can do beyond what wgpu says, and opening one that can do more.

use super::{Vulkan, queue};
use crate::capabilities::SpirvSupport;
use ash::vk;
use spirv::Capability;
use wgpu::{Features, hal};

/// Opens a device as wgpu would, but with 8-bit storage, the addresses of buffers and more queues where it has those.
/// Gives nothing if that fails.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    // SAFETY: the features and limits are the adapter's own. The callback adds only extensions that
    // the adapter has and wgpu has left out, each with a struct of features that the adapter has, and queues that it has.
    unsafe {
        let hal = adapter.as_hal::<Vulkan>()?;
        let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
        let version = instance
            .instance_api_version()
            .min(hal.physical_device_capabilities().properties().api_version);
        if version < vk::API_VERSION_1_1 {
            return None;
        }
        // wgpu's barriers name a queue family, which only this feature allows for a buffer that several families share.
        let mut barriers =
            vk::PhysicalDeviceSynchronization2Features::default().synchronization2(true);
        let for_queues = [queue::mark(), ash::khr::synchronization2::NAME];
        let can_add_queues = version >= vk::API_VERSION_1_2
            && for_queues
                .iter()
                .all(|it| hal.physical_device_capabilities().supports_extension(it));
        let queues = can_add_queues.then(|| queue::layout(instance.raw_instance(), physical));
        let (queues, barriers) = (queues.filter(|it| *it != [None; 3]), &mut barriers);
        let mut bytes = vk::PhysicalDevice8BitStorageFeatures::default();
        if hal.physical_device_capabilities().supports_extension(ash::khr::_8bit_storage::NAME) {
            instance.raw_instance().get_physical_device_features2(
                physical,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut bytes),
            );
        }
        let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default();
        if hal
            .physical_device_capabilities()
            .supports_extension(ash::khr::buffer_device_address::NAME)
        {
            instance.raw_instance().get_physical_device_features2(
                physical,
                &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut addresses),
            );
        }
        let addresses = &mut vk::PhysicalDeviceBufferDeviceAddressFeatures {
            buffer_device_address: addresses.buffer_device_address,
            ..Default::default()
        };
        let bytes = &mut bytes;
        let extend = move |arguments: hal::vulkan::CreateDeviceCallbackArgs| {
            if let Some([background, _, download]) = queues {
                arguments.extensions.retain(|it| !for_queues.contains(it));
                arguments.extensions.extend(for_queues);
                barriers.p_next = std::mem::replace(
                    &mut arguments.create_info.p_next,
                    (&raw const *barriers).cast(),
                )
                .cast_mut();
                // wgpu's own is the first of the first family. Frames come before the background.
                let main = background.map_or(&[1.0][..], |_| &[1.0, 0.0]);
                let families = [(0, main)]
                    .into_iter()
                    .chain(download.map(|(family, last)| (family, &[1.0; 2][..=last as usize])));
                let info = |(family, priorities)| {
                    vk::DeviceQueueCreateInfo::default()
                        .queue_family_index(family)
                        .queue_priorities(priorities)
                };
                *arguments.queue_create_infos = families.map(info).collect();
            }
            if bytes.storage_buffer8_bit_access == vk::TRUE {
                arguments.extensions.push(ash::khr::_8bit_storage::NAME);
                bytes.p_next = std::mem::replace(
                    &mut arguments.create_info.p_next,
                    (&raw const *bytes).cast(),
                )
                .cast_mut();
            }
            if addresses.buffer_device_address == vk::TRUE
                && !arguments.extensions.contains(&ash::khr::buffer_device_address::NAME)
            {
                arguments.extensions.push(ash::khr::buffer_device_address::NAME);
                addresses.p_next = std::mem::replace(
                    &mut arguments.create_info.p_next,
                    (&raw const *addresses).cast(),
                )
                .cast_mut();
            }
        };
        let opened = hal.open_with_callback(
            descriptor.required_features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            Some(Box::new(extend)),
        );
        adapter.create_device_from_hal(opened.ok()?, descriptor).ok()
    }
}

pub(super) fn api_version(hal: &hal::vulkan::Device) -> u32 {
    let instance = hal.shared_instance();
    // SAFETY: the physical device belongs to this instance.
    let properties = unsafe {
        instance.raw_instance().get_physical_device_properties(hal.raw_physical_device())
    };
    properties.api_version.min(instance.instance_api_version())
}

/// wgpu enables whichever of the extension's features the device has.
pub(super) fn robustness(
    hal: &hal::vulkan::Device,
) -> vk::PhysicalDeviceRobustness2FeaturesEXT<'static> {
    let mut robust = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
    if api_version(hal) >= vk::API_VERSION_1_1
        && hal.enabled_device_extensions().contains(&ash::ext::robustness2::NAME)
    {
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut robust);
        // SAFETY: the query is core in Vulkan 1.1, and the device has the chained extension.
        unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_features2(hal.raw_physical_device(), &mut all)
        };
    }
    robust
}

pub(crate) fn spirv_support(device: &wgpu::Device) -> Option<SpirvSupport> {
    // SAFETY: the guard is only read.
    let hal = unsafe { device.as_hal::<Vulkan>() }?;
    let version = api_version(&hal);
    let (mut small, mut bytes) = (
        vk::PhysicalDeviceShaderFloat16Int8Features::default(),
        vk::PhysicalDevice8BitStorageFeatures::default(),
    );
    if version >= vk::API_VERSION_1_2 {
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut small).push_next(&mut bytes);
        // SAFETY: the query and both structs are core in Vulkan 1.2.
        unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_features2(hal.raw_physical_device(), &mut all)
        };
    }
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    if version >= vk::API_VERSION_1_1 {
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        // SAFETY: the query and the struct are core in Vulkan 1.1.
        unsafe {
            hal.shared_instance()
                .raw_instance()
                .get_physical_device_properties2(hal.raw_physical_device(), &mut all)
        };
    }
    // SAFETY: the physical device belongs to this instance.
    let core = unsafe {
        hal.shared_instance().raw_instance().get_physical_device_features(hal.raw_physical_device())
    };
    // wgpu enables `Int8` wherever there is one, and only `open` enables this extension.
    let has_bytes = hal.enabled_device_extensions().contains(&ash::khr::_8bit_storage::NAME);
    let extras = [
        (Capability::Int8, small.shader_int8 == vk::TRUE),
        (Capability::StorageBuffer8BitAccess, has_bytes),
        (
            Capability::UniformAndStorageBuffer8BitAccess,
            has_bytes && bytes.uniform_and_storage_buffer8_bit_access == vk::TRUE,
        ),
        (Capability::StorageImageWriteWithoutFormat, version >= vk::API_VERSION_1_3),
        (Capability::StorageImageReadWithoutFormat, version >= vk::API_VERSION_1_3),
        // Vulkan 1.3 requires the feature for these, and wgpu enables it.
        (Capability::DotProduct, version >= vk::API_VERSION_1_3),
        (Capability::DotProductInputAll, version >= vk::API_VERSION_1_3),
        (Capability::DotProductInput4x8Bit, version >= vk::API_VERSION_1_3),
        (Capability::DotProductInput4x8BitPacked, version >= vk::API_VERSION_1_3),
        (Capability::DeviceGroup, version >= vk::API_VERSION_1_1),
        (Capability::GroupNonUniform, version >= vk::API_VERSION_1_1),
        (
            Capability::GroupNonUniformClustered,
            subgroups.supported_operations.contains(vk::SubgroupFeatureFlags::CLUSTERED),
        ),
        (
            Capability::PhysicalStorageBufferAddresses,
            hal.enabled_device_extensions().contains(&ash::khr::buffer_device_address::NAME),
        ),
        // wgpu enables it wherever there is one.
        (Capability::SampleRateShading, core.sample_rate_shading == vk::TRUE),
        (Capability::InterpolationFunction, core.sample_rate_shading == vk::TRUE),
        (Capability::DerivativeControl, true),
        (Capability::SampledBuffer, true),
        (Capability::ImageBuffer, true),
    ];
    let extras = extras.into_iter().filter(|(_, has)| *has).map(|(capability, _)| capability);
    let version = match version {
        vk::API_VERSION_1_3.. => (1, 6),
        vk::API_VERSION_1_2.. => (1, 5),
        vk::API_VERSION_1_1.. => (1, 3),
        _ => (1, 0),
    };
    Some(SpirvSupport {
        version,
        checks_buffers: robustness(&hal).robust_buffer_access2 == vk::TRUE,
        capabilities: capabilities(device.features()).chain(extras).collect(),
    })
}

/// The most subgroups in a workgroup, if compute pipelines can require their size.
pub(super) fn subgroup_control(hal: &hal::vulkan::Device, features: Features) -> Option<u32> {
    // wgpu has this feature only with control of subgroup sizes, which it then enables.
    if !features.contains(Features::SUBGROUP) {
        return None;
    }
    let mut control = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut control);
    // SAFETY: a device with that control has Vulkan 1.1, and knows the struct.
    unsafe {
        hal.shared_instance()
            .raw_instance()
            .get_physical_device_properties2(hal.raw_physical_device(), &mut all)
    };
    control
        .required_subgroup_size_stages
        .contains(vk::ShaderStageFlags::COMPUTE)
        .then_some(control.max_compute_workgroup_subgroups)
}

/// What a shader may use, given the features that wgpu enabled.
pub(super) fn capabilities(features: Features) -> impl Iterator<Item = Capability> {
    use Capability::*;
    let always = &[
        Shader,
        Matrix,
        Sampled1D,
        Image1D,
        ImageQuery,
        StorageImageExtendedFormats,
        SampledCubeArray,
    ];
    let subgroups = &[
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformQuad,
    ];
    let by_feature: [(Features, &'static [Capability]); _] = [
        (Features::empty(), always),
        (Features::SUBGROUP, subgroups),
        (
            Features::SHADER_F16,
            &[Float16, StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess],
        ),
        (Features::SHADER_F64, &[Float64]),
        (Features::EXPERIMENTAL_RAY_QUERY, &[RayQueryKHR]),
        (Features::CLIP_DISTANCES, &[ClipDistance]),
        (Features::MULTIVIEW, &[MultiView]),
        (Features::PRIMITIVE_INDEX, &[Geometry]),
        (Features::SHADER_DRAW_INDEX, &[DrawParameters]),
        (
            Features::SHADER_I16,
            &[Int16, StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess],
        ),
        (Features::TEXTURE_BINDING_ARRAY, &[SampledImageArrayDynamicIndexing]),
        (
            Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY,
            &[StorageBufferArrayDynamicIndexing],
        ),
        (
            Features::TEXTURE_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY,
            &[StorageImageArrayDynamicIndexing],
        ),
        (
            Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING,
            &[
                ShaderNonUniform,
                SampledImageArrayNonUniformIndexing,
                StorageBufferArrayNonUniformIndexing,
            ],
        ),
        (
            Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING,
            &[ShaderNonUniform, StorageImageArrayNonUniformIndexing],
        ),
        (Features::SHADER_INT64, &[Int64]),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, &[Int64Atomics]),
        (Features::SHADER_INT64_ATOMIC_MIN_MAX, &[Int64Atomics]),
        (Features::TEXTURE_INT64_ATOMIC, &[Int64Atomics, Int64ImageEXT]),
        (Features::SHADER_FLOAT32_ATOMIC, &[AtomicFloat32AddEXT]),
        (Features::BGRA8UNORM_STORAGE, &[StorageImageWriteWithoutFormat]),
    ];
    let enabled = by_feature.into_iter().filter(move |(needed, _)| features.contains(*needed));
    enabled.flat_map(|(_, capabilities)| capabilities.iter().copied())
}
