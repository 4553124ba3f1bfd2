//! Raw render passes and framebuffers.
//!
//! Colour is drawn in the layout that it rests in. A pass that writes depth or stencil takes that out of its
//! resting layout and puts it back, so that nothing outside the pass sees another.

use super::{Context, failed, lock};
use crate::Result;
use crate::gpu::render::{clear_words, view_mask};
use crate::gpu::{Attachment, HostUses, RenderState, Stencil, Stored, Targets, Texels};
use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageLayout};
use smallvec::SmallVec;
use std::sync::Arc;
use wgpu::TextureFormat;

/// A render pass, which lives as long as the context, and what it clears to.
pub(crate) struct RenderPass {
    pub(super) handle: vk::RenderPass,
    pub(super) clears: SmallVec<[vk::ClearValue; 4]>,
}

/// Its owner must also own its textures.
pub(crate) struct Framebuffer {
    pub(super) handle: vk::Framebuffer,
    pub(super) size: vk::Extent2D,
    views: SmallVec<[vk::ImageView; 4]>,
    context: Arc<Context>,
}

/// All that decides a render pass. The values that it clears to are left at zero.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RenderPassKey {
    formats: Targets<TextureFormat>,
    samples: u32,
    views: u32,
}

impl Context {
    pub fn render_pass_for(&self, targets: &Targets<Texels>) -> Result<RenderPass> {
        let mut clears = SmallVec::new();
        for attachment in targets.attachments() {
            clears.push(clear_value(attachment));
            clears.extend(attachment.resolve.as_ref().map(|_| vk::ClearValue::default()));
        }
        let mut formats = targets.map(Texels::format);
        for attachment in formats.attachments_mut() {
            attachment.clear = attachment.clear.map(|_| [0; 4]);
            if let Stencil::Cleared(value) = &mut attachment.stencil {
                *value = 0;
            }
        }
        let first = targets.textures().next().expect("a render pass has a target");
        let (samples, views) = (first.texture.shape.samples, first.layers.len() as u32);
        Ok(RenderPass {
            handle: self.render_pass(RenderPassKey { formats, samples, views })?,
            clears,
        })
    }

    /// One that is compatible with every pass that such a pipeline can draw in. With one subpass, resolves don't count.
    pub(super) fn render_pass_for_pipeline(&self, state: &RenderState) -> Result<vk::RenderPass> {
        let colors = state.colors.iter().map(|it| Attachment::new(it.format, None)).collect();
        let formats = Targets {
            colors,
            depth: state.depth.as_ref().map(|it| Attachment::new(it.format, None)),
        };
        self.render_pass(RenderPassKey {
            formats,
            samples: state.multisample.count,
            views: state.views,
        })
    }

    pub fn create_framebuffer(
        self: &Arc<Self>,
        targets: &Targets<Texels>,
        uses: &HostUses,
    ) -> Result<Framebuffer> {
        let render_pass = self.render_pass_for(targets)?.handle;
        let [width, height] = targets.textures().next().map(Texels::size).unwrap_or_default();
        let (handle, size) = (vk::Framebuffer::null(), vk::Extent2D { width, height });
        // Filled in step by step, so that dropping it cleans up after a failure.
        let mut new = Framebuffer { handle, size, views: SmallVec::new(), context: self.clone() };
        self.pinned(uses, || {
            for texels in targets.textures() {
                new.views.push(self.create_view(texels, None)?);
            }
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass)
                .attachments(&new.views)
                .width(width)
                .height(height)
                .layers(1);
            // SAFETY: the views are in the pass's order. Lowering checked that all have this size and
            // can be drawn into, and wgpu's own images are pinned.
            let created = unsafe { self.device.create_framebuffer(&info, None) };
            created.map(|handle| new.handle = handle).map_err(failed("create a framebuffer"))
        })??;
        Ok(new)
    }

    fn render_pass(&self, key: RenderPassKey) -> Result<vk::RenderPass> {
        let mut known = lock(&self.render_passes);
        if let Some(&pass) = known.get(&key) {
            return Ok(pass);
        }
        let pass = self.create_render_pass(&key)?;
        known.insert(key, pass);
        Ok(pass)
    }

    fn create_render_pass(&self, key: &RenderPassKey) -> Result<vk::RenderPass> {
        let mut attachments = Vec::new();
        let mut attach = |description: vk::AttachmentDescription, layout| {
            attachments.push(description);
            vk::AttachmentReference { attachment: attachments.len() as u32 - 1, layout }
        };
        let (mut colors, mut resolves) = (Vec::new(), Vec::new());
        for color in &key.formats.colors {
            colors.push(attach(
                self.describe(color, key.samples, ImageLayout::GENERAL),
                ImageLayout::GENERAL,
            ));
            resolves.push(match color.resolve {
                Some(format) => {
                    let target =
                        self.describe(&Attachment::new(format, None), 1, ImageLayout::GENERAL);
                    attach(target.load_op(Load::DONT_CARE), ImageLayout::GENERAL)
                }
                None => vk::AttachmentReference::default().attachment(vk::ATTACHMENT_UNUSED),
            });
        }
        let depth = key.formats.depth.as_ref().map(|depth| {
            let resting = ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL;
            let layout = match depth.stored {
                Stored::ReadOnly => resting,
                _ => ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            };
            let description = self.describe(depth, key.samples, resting);
            attach(
                description.initial_layout(if depth.is_cleared() {
                    ImageLayout::UNDEFINED
                } else {
                    resting
                }),
                layout,
            )
        });

        let mut subpass = vk::SubpassDescription::default().color_attachments(&colors);
        if key.formats.colors.iter().any(|color| color.resolve.is_some()) {
            subpass = subpass.resolve_attachments(&resolves);
        }
        let subpasses =
            [depth.as_ref().map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))];
        let dependencies = depth.map(|_| layout_dependencies());
        let mask = view_mask(key.views).map(std::num::NonZero::get);
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default()
            .view_masks(mask.as_slice())
            .correlation_masks(mask.as_slice());
        let mut info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(dependencies.as_ref().map_or(&[], |it| it));
        if mask.is_some() {
            info = info.push_next(&mut multiview);
        }
        // SAFETY: lowering checked the formats, the samples and the views against the device.
        unsafe { self.device.create_render_pass(&info, None) }
            .map_err(failed("create a render pass"))
    }

    fn describe(
        &self,
        attachment: &Attachment<TextureFormat>,
        samples: u32,
        resting: ImageLayout,
    ) -> vk::AttachmentDescription {
        let load = |is_cleared| if is_cleared { Load::CLEAR } else { Load::LOAD };
        let store = match attachment.stored {
            Stored::Discarded => Store::DONT_CARE,
            Stored::ReadOnly if self.can_skip_stores => Store::NONE,
            _ => Store::STORE,
        };
        vk::AttachmentDescription::default()
            .format(self.format(attachment.target))
            .samples(vk::SampleCountFlags::from_raw(samples))
            .load_op(load(attachment.clear.is_some()))
            .store_op(store)
            .stencil_load_op(load(matches!(attachment.stencil, Stencil::Cleared(_))))
            .stencil_store_op(store)
            .initial_layout(resting)
            .final_layout(resting)
    }
}

/// These put the depth target's changes of layout between the barriers on each side of the pass.
fn layout_dependencies() -> [vk::SubpassDependency; 2] {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    let stages = Stage::EARLY_FRAGMENT_TESTS | Stage::LATE_FRAGMENT_TESTS;
    let dependency = vk::SubpassDependency::default()
        .src_stage_mask(stages)
        .dst_stage_mask(stages)
        .src_access_mask(Access::DEPTH_STENCIL_ATTACHMENT_WRITE)
        .dst_access_mask(
            Access::DEPTH_STENCIL_ATTACHMENT_READ | Access::DEPTH_STENCIL_ATTACHMENT_WRITE,
        );
    [dependency.src_subpass(vk::SUBPASS_EXTERNAL), dependency.dst_subpass(vk::SUBPASS_EXTERNAL)]
}

fn clear_value(attachment: &Attachment<Texels>) -> vk::ClearValue {
    let (clear, format) = (attachment.clear.unwrap_or_default(), attachment.target.format());
    if format.is_depth_stencil_format() {
        let stencil = if let Stencil::Cleared(value) = attachment.stencil { value } else { 0 };
        return vk::ClearValue {
            depth_stencil: vk::ClearDepthStencilValue {
                depth: f64::from_bits(clear[0]) as f32,
                stencil,
            },
        };
    }
    vk::ClearValue { color: vk::ClearColorValue { uint32: clear_words(format, clear) } }
}

impl Drop for Framebuffer {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: unfinished frames own their framebuffers. A null handle is ignored, and a view may
        // be destroyed after its image.
        unsafe {
            device.destroy_framebuffer(self.handle, None);
            self.views.iter().for_each(|&view| device.destroy_image_view(view, None));
        }
    }
}
