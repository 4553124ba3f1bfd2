//! Tells one device from another.

/// wgpu numbers the devices of each instance from zero and compares only those numbers, so this adds the
/// address of the back end's device. Holding the device keeps that address from being used again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct DeviceKey(wgpu::Device, Option<usize>);

impl DeviceKey {
    pub fn of(device: &wgpu::Device) -> Self {
        // A browser's devices are never numbered alike.
        let addresses: &[Option<usize>] = &[
            #[cfg(vulkan)]
            address::<wgpu::hal::api::Vulkan>(device),
            #[cfg(vulkan)]
            address::<wgpu::hal::api::Gles>(device),
            #[cfg(windows)]
            address::<wgpu::hal::api::Dx12>(device),
            #[cfg(target_vendor = "apple")]
            address::<wgpu::hal::api::Metal>(device),
        ];
        DeviceKey(device.clone(), addresses.iter().find_map(|&it| it))
    }
}

#[cfg(any(vulkan, target_vendor = "apple"))]
fn address<A: wgpu::hal::Api>(device: &wgpu::Device) -> Option<usize> {
    // SAFETY: only its address is taken.
    unsafe { device.as_hal::<A>() }.map(|hal| std::ptr::from_ref::<A::Device>(&hal).addr())
}
