//! Raw samplers, since wgpu doesn't give out the handles of its own.

use super::{Context, failed};
use crate::Result;
use ash::vk;
use std::sync::Arc;
use wgpu::hal::vulkan::conv;

pub(crate) struct Sampler {
    pub(super) handle: vk::Sampler,
    context: Arc<Context>,
}

impl Context {
    pub fn create_sampler(self: &Arc<Self>, sampler: crate::Sampler) -> Result<Sampler> {
        let (filter, mipmap) = match sampler.linear {
            true => (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR),
            false => (vk::Filter::NEAREST, vk::SamplerMipmapMode::NEAREST),
        };
        let address = conv::map_address_mode(sampler.address);
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .mipmap_mode(mipmap)
            .address_mode_u(address)
            .address_mode_v(address)
            .address_mode_w(address)
            .compare_enable(sampler.compare.is_some())
            .compare_op(sampler.compare.map(conv::map_comparison).unwrap_or_default())
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: every field has a value that core Vulkan accepts.
        let handle = unsafe { self.device.create_sampler(&info, None) };
        Ok(Sampler { handle: handle.map_err(failed("create a sampler"))?, context: self.clone() })
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: descriptor sets that name it own it, and unfinished frames own those.
        unsafe { self.context.device.destroy_sampler(self.handle, None) };
    }
}
