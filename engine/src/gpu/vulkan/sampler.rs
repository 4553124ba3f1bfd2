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
    pub fn create_sampler(self: &Arc<Self>, wanted: &wgpu::SamplerDescriptor) -> Result<Sampler> {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(conv::map_filter_mode(wanted.mag_filter))
            .min_filter(conv::map_filter_mode(wanted.min_filter))
            .mipmap_mode(conv::map_mip_filter_mode(wanted.mipmap_filter))
            .address_mode_u(conv::map_address_mode(wanted.address_mode_u))
            .address_mode_v(conv::map_address_mode(wanted.address_mode_v))
            .address_mode_w(conv::map_address_mode(wanted.address_mode_w))
            .compare_enable(wanted.compare.is_some())
            .compare_op(wanted.compare.map(conv::map_comparison).unwrap_or_default())
            .anisotropy_enable(wanted.anisotropy_clamp > 1)
            .max_anisotropy(self.limits.max_sampler_anisotropy.min(wanted.anisotropy_clamp.into()))
            .border_color(wanted.border_color.map(conv::map_border_color).unwrap_or_default())
            .min_lod(wanted.lod_min_clamp)
            .max_lod(wanted.lod_max_clamp);
        // SAFETY: lowering checked the levels. There is anisotropy only where wgpu has enabled it.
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
