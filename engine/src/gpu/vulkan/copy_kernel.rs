//! Copies and clears large textures with a kernel, through views that see each texel as plain bits.
//!
//! NVIDIA's own commands for these go through the graphics pipeline, which takes a data-centre GPU twenty times as long.

use super::pipeline::Stages;
use super::record::Recorder;
use super::{Context, failed};
use crate::Result;
use crate::gpu::GpuTexture;
use crate::util::lock;
use ash::vk::{self, Format};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, OnceLock};

/// Below this many texels, the driver's own commands are as quick.
const LEAST_TEXELS: u32 = 1 << 16;

const WORKGROUP: [u32; 2] = [32, 8];

/// By the logarithm of a texel's size: the format of its bits, and WGSL's name for that.
const FORMATS: [(Format, &str); 5] = [
    (Format::R8_UINT, "r8uint"),
    (Format::R16_UINT, "r16uint"),
    (Format::R32_UINT, "r32uint"),
    (Format::R32G32_UINT, "rg32uint"),
    (Format::R32G32B32A32_UINT, "rgba32uint"),
];

/// One for each format, made when it is first needed. There is none if that failed.
pub(super) type CopyKernels = [OnceLock<Option<Arc<CopyKernel>>>; FORMATS.len()];

/// The kernel for texels of one size. It has one set for its source, and one for its target.
pub(super) struct CopyKernel {
    device: ash::Device,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

/// The views of an image's bits that kernels have used, by mip level and layer.
pub(super) type BitViews = Mutex<FxHashMap<[u32; 2], BitView>>;

/// A view, in a set of its own. Its image owns it, so the kernel lives as long as any command that uses either.
pub(super) struct BitView {
    kernel: Arc<CopyKernel>,
    view: vk::ImageView,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
}

/// A corner in one layer of one mip level.
pub(super) type Corner<'a> = (&'a GpuTexture, u32, wgpu::Origin3d);

/// Software drivers gain nothing, but they let tests run without a GPU.
pub(super) fn is_worthwhile(info: &wgpu::AdapterInfo) -> bool {
    const NVIDIA: u32 = 0x10de;
    info.vendor == NVIDIA || info.device_type == wgpu::DeviceType::Cpu
}

impl Context {
    /// The format of the views that kernels have of such a texture, if they may have any.
    pub(super) fn bit_format(&self, texture: &wgpu::TextureDescriptor) -> Option<Format> {
        let is_plain = texture.format.has_color_aspect()
            && texture.format.block_dimensions() == (1, 1)
            && (texture.dimension, texture.sample_count) == (wgpu::TextureDimension::D2, 1);
        let is_large = texture.size.width.saturating_mul(texture.size.height) >= LEAST_TEXELS;
        let bytes = texture.format.block_copy_size(None).filter(|_| is_plain && is_large)?;
        self.copy_kernels.as_ref().map(|_| FORMATS[bytes.ilog2() as usize].0)
    }

    /// Gives nothing if the texture can't have such a view, or there is no memory for it.
    fn bit_view(
        &self,
        (texture, mip, origin): Corner,
    ) -> Option<(Arc<CopyKernel>, vk::DescriptorSet)> {
        let mut views = lock(texture.raw.as_ref()?.bit_views.as_ref()?);
        let view = match views.entry([mip, origin.z]) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let index = texture.shape.block_bytes().ilog2() as usize;
                let kernel = self.copy_kernels.as_ref()?[index]
                    .get_or_init(|| CopyKernel::new(self, index).ok());
                new.insert(
                    BitView::new(kernel.clone()?, texture, FORMATS[index].0, [mip, origin.z])
                        .ok()?,
                )
            }
        };
        Some((view.kernel.clone(), view.set))
    }
}

impl Recorder<'_> {
    /// Copies a box of one layer, or zeroes it if there is no source. Returns false if the driver should.
    pub(super) fn try_copy_kernel(
        &mut self,
        from: Option<Corner>,
        to: Corner,
        [width, height]: [u32; 2],
    ) -> bool {
        let source = from.unwrap_or(to);
        let views = || self.context.bit_view(source).zip(self.context.bit_view(to));
        let Some(((kernel, source_set), (_, target_set))) =
            (width * height >= LEAST_TEXELS).then(views).flatten()
        else {
            return false;
        };
        let job = [source.2.x, source.2.y, to.2.x, to.2.y, width, height, from.is_none().into(), 0];
        let (device, buffer, point) =
            (&self.context.device, self.buffer, vk::PipelineBindPoint::COMPUTE);
        self.pipeline = kernel.pipeline;
        // SAFETY: lowering checked that both boxes exist, have texels of one size and don't overlap. The command
        // owns both images, which own the sets and the kernel. Barriers around transfers cover compute shaders.
        unsafe {
            device.cmd_bind_pipeline(buffer, point, kernel.pipeline);
            device.cmd_bind_descriptor_sets(
                buffer,
                point,
                kernel.layout,
                0,
                &[source_set, target_set],
                &[],
            );
            device.cmd_push_constants(
                buffer,
                kernel.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::cast_slice(&job),
            );
            device.cmd_dispatch(
                buffer,
                width.div_ceil(WORKGROUP[0]),
                height.div_ceil(WORKGROUP[1]),
                1,
            );
        }
        true
    }
}

impl CopyKernel {
    fn new(context: &Context, format: usize) -> Result<Arc<Self>> {
        use naga::valid::{Capabilities, ValidationFlags, Validator};
        let source = include_str!("copy_kernel.wgsl").replace("rgba32uint", FORMATS[format].1);
        let module = naga::front::wgsl::parse_str(&source).expect("it is valid");
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
        let code = naga::back::spv::write_vec(
            &module,
            &info.expect("it is valid"),
            &Default::default(),
            None,
        );
        let (mut stages, stage) = (Stages::new(context), vk::ShaderStageFlags::COMPUTE);
        stages.add(stage, &code.expect("no capability is ruled out"), "main")?;

        let (device, failure) = (&context.device, failed("create a copy kernel"));
        let (set_layout, layout, pipeline) = Default::default();
        let mut kernel = CopyKernel { device: device.clone(), set_layout, layout, pipeline };
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_IMAGE)
            .descriptor_count(1)
            .stage_flags(stage);
        // SAFETY: the layouts are those of the shader, and are within every device's limits.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default()
                .bindings(std::slice::from_ref(&binding));
            kernel.set_layout =
                device.create_descriptor_set_layout(&info, None).map_err(&failure)?;
            let (sets, job) = (
                [kernel.set_layout; 2],
                [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 32 }],
            );
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&job);
            kernel.layout = device.create_pipeline_layout(&info, None).map_err(&failure)?;
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stages.infos(false)[0])
                .layout(kernel.layout);
            let pipelines =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            kernel.pipeline = pipelines.map_err(|(_, result)| failure(result))?[0];
        }
        Ok(Arc::new(kernel))
    }
}

impl BitView {
    fn new(
        kernel: Arc<CopyKernel>,
        texture: &GpuTexture,
        format: Format,
        [mip, layer]: [u32; 2],
    ) -> ash::prelude::VkResult<Self> {
        let (view, pool, set) = Default::default();
        let mut new = BitView { kernel, view, pool, set };
        let (device, ty) = (&new.kernel.device, vk::DescriptorType::STORAGE_IMAGE);
        let level = vk::ImageSubresourceRange {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            base_mip_level: mip,
            level_count: 1,
            base_array_layer: layer,
            layer_count: 1,
        };
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(vk::ImageUsageFlags::STORAGE);
        let info = vk::ImageViewCreateInfo::default()
            .image(texture.handle())
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(level)
            .push_next(&mut usage);
        // SAFETY: the image was made for this format and usage, and has the level. The pool and the set are new.
        unsafe {
            new.view = device.create_image_view(&info, None)?;
            let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            new.pool = device.create_descriptor_pool(&info, None)?;
            let layouts = [new.kernel.set_layout];
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(new.pool)
                .set_layouts(&layouts);
            new.set = device.allocate_descriptor_sets(&info)?[0];
            let image = [vk::DescriptorImageInfo::default()
                .image_view(new.view)
                .image_layout(vk::ImageLayout::GENERAL)];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(new.set)
                .descriptor_type(ty)
                .image_info(&image);
            device.update_descriptor_sets(&[write], &[]);
        }
        Ok(new)
    }
}

impl Drop for BitView {
    fn drop(&mut self) {
        // SAFETY: it goes just before its image, or else was never used. Null handles are ignored.
        unsafe {
            self.kernel.device.destroy_descriptor_pool(self.pool, None);
            self.kernel.device.destroy_image_view(self.view, None);
        }
    }
}

impl Drop for CopyKernel {
    fn drop(&mut self) {
        // SAFETY: its last owner is a context or an image, and the device outlives both. Null handles are ignored.
        unsafe {
            self.device.destroy_pipeline(self.pipeline, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
