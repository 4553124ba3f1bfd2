//! What compiling needs to know of a device, in a form that any thread can hold.

use super::disk::Disk;
use crate::{gpu::Gpu, shader::fingerprint, vulkan};
use std::sync::{Arc, atomic::AtomicU64, atomic::Ordering::Relaxed};

pub(crate) struct Target {
    pub raw: Option<Arc<vulkan::Context>>,
    pub device: wgpu::Device,
    pub limits: wgpu::Limits,
    pub features: wgpu::Features,
    pub downlevel: wgpu::DownlevelFlags,
    pub info: wgpu::AdapterInfo,
    /// Only a Vulkan device has any.
    pub spirv: Option<SpirvSupport>,
    disk: Option<Arc<Disk>>,
    pub pipelines: AtomicU64,
    pub pipelines_from_disk: AtomicU64,
}

/// What foreign SPIR-V may ask of a device.
pub(crate) struct SpirvSupport {
    pub version: (u8, u8),
    pub capabilities: Vec<spirv::Capability>,
}

impl Target {
    pub(super) fn new(gpu: &Gpu, disk: Option<Arc<Disk>>) -> Self {
        Target {
            raw: gpu.raw.clone(),
            device: gpu.device.clone(),
            limits: gpu.limits.clone(),
            features: gpu.features,
            downlevel: gpu.downlevel,
            info: gpu.device.adapter_info(),
            spirv: vulkan::spirv_support(&gpu.device),
            disk,
            pipelines: AtomicU64::new(0),
            pipelines_from_disk: AtomicU64::new(0),
        }
    }

    /// Creates a pipeline. With a disk cache, `create` gets what the driver saved for this key, which
    /// may be nothing, and returns what it would save now.
    pub fn create_pipeline<T, E>(
        &self,
        key: impl std::hash::Hash,
        create: impl FnOnce(Option<&[u8]>) -> Result<(T, Option<Vec<u8>>), E>,
    ) -> Result<T, E> {
        let info = &self.info;
        let key = || {
            fingerprint((
                key,
                env!("CARGO_PKG_VERSION"),
                (info.vendor, info.device),
                (&info.driver, &info.driver_info),
                self.features,
            ))
        };
        let disk = self.disk.as_ref().map(|disk| (disk, key()));
        let saved = disk.map(|(disk, key)| disk.load(key).unwrap_or_default());
        let (pipeline, data) = create(saved.as_deref())?;
        self.pipelines.fetch_add(1, Relaxed);
        if saved.as_ref().is_some_and(|saved| !saved.is_empty()) {
            self.pipelines_from_disk.fetch_add(1, Relaxed);
        }
        if let Some(((disk, key), data)) =
            disk.zip(data).filter(|(_, data)| saved.is_some_and(|it| it.len() != data.len()))
        {
            disk.store(key, &data);
        }
        Ok(pipeline)
    }
}
