//! A render pass as the executors record it: its targets, and its chunks of draws.

use super::{DrawChunk, Gpu, HostUse, HostUses, Place, Role, Targets, Texels};
use super::{portable, vulkan};
use crate::Result;
use crate::util::Shared;

/// The views of a render pass's targets, whatever it clears and stores. It keeps their textures alive.
pub(crate) struct Framebuffer {
    pub(super) raw: Option<vulkan::Framebuffer>,
    pub(super) tracked: Option<Targets<wgpu::TextureView>>,
    host_uses: HostUses,
    _targets: Targets<Texels>,
}

/// One pass of the GPU over some targets.
pub(crate) struct RenderCommand {
    pub(super) raw: Option<vulkan::RenderPass>,
    pub(super) tracked_queries: Option<portable::OcclusionQueries>,
    pub(super) targets: Targets<Texels>,
    pub(super) framebuffer: Shared<Framebuffer>,
    pub(super) chunks: Box<[Shared<DrawChunk>]>,
    pub(super) host_uses: HostUses,
    pub(super) label: Option<Box<str>>,
}

impl Framebuffer {
    pub fn new(gpu: &Gpu, targets: &Targets<Texels>) -> Result<Self> {
        let textures = targets.textures().filter(|it| it.texture.host.is_some());
        let uses =
            textures.map(|it| HostUse { place: Place::Texture(it.clone()), role: Role::Target });
        let host_uses = HostUses::new(gpu, uses)?;
        let (raw, tracked) = match &gpu.raw {
            Some(context) => (Some(context.create_framebuffer(targets, &host_uses)?), None),
            None => (None, Some(gpu.guarded(|| targets.map(|it| it.view(None)))?)),
        };
        Ok(Framebuffer { raw, tracked, host_uses, _targets: targets.clone() })
    }
}

impl RenderCommand {
    /// The framebuffer must be that of these targets, and the draws must have been checked against them.
    pub fn new(
        gpu: &Gpu,
        (targets, framebuffer): (Targets<Texels>, Shared<Framebuffer>),
        chunks: Box<[Shared<DrawChunk>]>,
        label: Option<Box<str>>,
    ) -> Result<Self> {
        let of_draws = chunks.iter().map(|chunk| &chunk.host_uses);
        let host_uses = HostUses::union(of_draws.chain([&framebuffer.host_uses]));
        let raw = gpu.raw.as_ref().map(|context| context.render_pass_for(&targets)).transpose()?;
        let queries = chunks.iter().map(|chunk| chunk.query_results.len() as u32).sum();
        let create = || gpu.guarded(|| portable::OcclusionQueries::new(&gpu.device, queries));
        let tracked_queries = (queries > 0 && raw.is_none()).then(create).transpose()?;
        Ok(RenderCommand { raw, tracked_queries, targets, framebuffer, chunks, host_uses, label })
    }
}
