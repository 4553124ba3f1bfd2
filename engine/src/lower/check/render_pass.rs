//! Checks a render pass's targets. Its draws are checked one by one, and gathered afterwards.

use super::Checker;
use super::blit::Patch;
use crate::Result;
use crate::components::{DepthTarget, RenderPass, TextureShape, View};
use crate::error::fault;
use crate::gpu::{Attachment, Stencil, Stored, Targets};
use crate::ir::{Canvas, Input, Region};
use crate::scene::{Node, ResourceDesc, Subrange};
use heddle_graph::{Effect, Usage};
use wgpu::{Features, TextureDimension, TextureFormat, TextureFormatFeatureFlags};

impl Checker<'_> {
    pub(super) fn render_pass(&mut self, node: &Node, pass: &RenderPass) -> Result<Canvas> {
        let targets = self.targets(pass)?;
        // The others are fitted to a viewport, if there is one.
        let first =
            targets.attachments().min_by_key(|it| self.resource(&it.target).viewport.is_none());
        let Some(first) = first.map(|it| it.target.clone()) else {
            return Err(
                fault!(Binding, "it has no target").help("give it a colour or a depth texture")
            );
        };
        let mut uses = super::Inputs::new();
        targets.each_access(|region, effect| {
            uses.push(Input::Region(region.clone(), Usage::Attachment, effect))
        });
        let (samples, viewport) = (self.shape(&first).samples, self.resource(&first).viewport);
        if uses.iter().any(Input::is_empty) {
            self.idle(uses);
            return Ok(Canvas {
                targets,
                viewport,
                origin: [0, 0],
                size: [0, 0],
                samples,
                views: 1,
            });
        }
        self.check_targets(&targets, &first)?;
        self.render_into(node, targets.clone(), &first)?;
        let Patch { origin, size, .. } = self.target_patch(&first)?;
        Ok(Canvas { targets, viewport, origin, size, samples, views: layers_of(&first) })
    }

    pub(super) fn format(&self, target: &Region) -> TextureFormat {
        self.shape(target).format
    }

    fn targets(&mut self, pass: &RenderPass) -> Result<Targets<Region>> {
        let mut targets = Targets { colors: Vec::new(), depth: None };
        for &(view, clear) in &pass.colors {
            let (target, clear) =
                (self.target(view, pass, false)?, clear.map(|it| it.map(f64::to_bits)));
            targets.colors.push(Attachment::new(target, clear));
        }
        for &[from, to] in &pass.resolves {
            let from = self.region(from)?;
            let Some(color) =
                targets.colors.iter_mut().find(|it| it.target == from && it.resolve.is_none())
            else {
                return Err(fault!(
                    Binding,
                    "{} is resolved, but is no colour target here, or is resolved twice",
                    self.label(&from)
                ));
            };
            color.resolve = Some(self.target(to, pass, false)?);
        }
        targets.depth =
            pass.depth.as_deref().map(|depth| self.depth_target(pass, depth)).transpose()?;
        Ok(targets)
    }

    fn depth_target(
        &mut self,
        pass: &RenderPass,
        depth: &DepthTarget,
    ) -> Result<Attachment<Region>> {
        if let Some(depth) = depth.depth.filter(|depth| !(0.0..=1.0).contains(depth)) {
            return Err(fault!(
                Size,
                "a depth can't be cleared to {depth}, which is outside 0 to 1"
            ));
        }
        let target = self.target(depth.view, pass, true)?;
        let format = self.format(&target);
        let aspects = [
            ("depth", depth.depth.is_some(), format.has_depth_aspect()),
            ("stencil", depth.stencil.is_some(), format.has_stencil_aspect()),
        ];
        if let Some((aspect, ..)) =
            aspects.into_iter().find(|&(_, is_cleared, exists)| is_cleared && !exists)
        {
            return Err(fault!(
                Binding,
                "{} is {format:?}, so it has no {aspect} to clear",
                self.label(&target)
            ));
        }
        let clear =
            if format.has_depth_aspect() { depth.depth } else { depth.stencil.map(|_| 0.0) };
        let stencil = depth.stencil.map_or(Stencil::Loaded, |value| Stencil::Cleared(value.into()));
        Ok(Attachment {
            stencil: if format.has_stencil_aspect() { stencil } else { Stencil::Absent },
            stored: if depth.is_read_only { Stored::ReadOnly } else { Stored::Kept },
            ..Attachment::new(target, clear.map(|depth| [f64::from(depth).to_bits(); 4]))
        })
    }

    fn target(&mut self, view: View, pass: &RenderPass, is_depth: bool) -> Result<Region> {
        let region = self.region(view)?.of_all_aspects();
        let name = || self.label(&region);
        let (ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers, .. }) =
            (self.resource(&region).desc, &region.subrange)
        else {
            return Err(fault!(Binding, "{} is a buffer, so it can't be drawn into", name()));
        };
        let (format, kind) = (shape.format, if is_depth { "depth" } else { "colour" });
        if !(if is_depth { format.is_depth_stencil_format() } else { format.has_color_aspect() }) {
            return Err(fault!(
                Binding,
                "{} is {format:?}, so it can't be a {kind} target",
                name()
            ));
        }
        if shape.dimension != TextureDimension::D2
            || !region.subrange.is_empty()
                && (mips.len() != 1 || layers.len() != 1 && !pass.is_multiview)
        {
            let error = fault!(
                Binding,
                "a target is one layer of one mip level of a 2D texture, which {} is not",
                name()
            );
            return Err(
                error.help("name a view of one, or use `multiview` to draw into several layers")
            );
        }
        let (views, limit) =
            (layers.len() as u32, self.caps.limits.max_multiview_view_count.min(u32::BITS));
        self.require(
            views > 1 && !mips.is_empty(),
            Features::MULTIVIEW,
            "drawing into several layers",
        )?;
        if views > limit.max(1) && !mips.is_empty() {
            return Err(fault!(
                Limit,
                "it draws into {views} layers of {}, and the device's limit is {limit}",
                name()
            ));
        }
        let is_read_only = is_depth && pass.depth.as_ref().is_some_and(|it| it.is_read_only);
        self.permit(
            &region,
            Usage::Attachment,
            if is_read_only { Effect::Read } else { Effect::Write },
            false,
        )?;
        Ok(region)
    }

    fn check_targets(&self, targets: &Targets<Region>, first: &Region) -> Result<()> {
        let describe = |region: &Region| {
            let ([width, height], TextureShape { format, samples, .. }) =
                (self.target_size(region), self.shape(region));
            let layers = Some(layers_of(region)).filter(|&it| it > 1).map(|it| format!("×{it}"));
            let (name, layers) = (self.label(region), layers.unwrap_or_default());
            format!("{name} is {width}×{height}{layers} {format:?} with {samples} samples")
        };
        let key = |region: &Region| {
            ((self.target_size(region), layers_of(region)), self.shape(region).samples)
        };
        let mut seen = Vec::<&Region>::new();
        for Attachment { target, resolve, .. } in targets.attachments() {
            if key(target) != key(first) {
                return Err(fault!(
                    Size,
                    "its targets must agree, but {}, and {}",
                    describe(first),
                    describe(target)
                ));
            }
            if let Some(to) = resolve {
                let (format, (size, samples)) = (self.format(target), key(target));
                if samples == 1 || key(to) != (size, 1) || self.format(to) != format {
                    let error = fault!(
                        Size,
                        "it can't resolve: {}, and {}",
                        describe(target),
                        describe(to)
                    );
                    return Err(
                        error.help("resolve several samples into one, of the same size and format")
                    );
                }
                if !self
                    .caps
                    .format_features(format)
                    .flags
                    .contains(TextureFormatFeatureFlags::MULTISAMPLE_RESOLVE)
                {
                    return Err(fault!(Unsupported, "this device can't resolve {format:?}"));
                }
            }
            for region in [target].into_iter().chain(resolve) {
                if seen.iter().any(|other| other.overlaps(region)) {
                    return Err(fault!(Conflict, "{} is a target twice", self.label(region)));
                }
                seen.push(region);
            }
        }
        self.check_color_limits(targets)
    }

    fn check_color_limits(&self, targets: &Targets<Region>) -> Result<()> {
        let limits = &self.caps.limits;
        let bytes = targets.colors.iter().map(|it| self.format(&it.target)).fold(
            0,
            |bytes: u32, format| {
                bytes.next_multiple_of(format.target_component_alignment().unwrap_or(1))
                    + format.target_pixel_byte_cost().unwrap_or(0)
            },
        );
        let needs = [
            ("colour targets", targets.colors.len() as u32, limits.max_color_attachments),
            ("bytes of colour a sample", bytes, limits.max_color_attachment_bytes_per_sample),
        ];
        match needs.into_iter().find(|(_, needed, limit)| needed > limit) {
            Some((what, needed, limit)) => {
                Err(fault!(Limit, "it has {needed} {what}, and the device's limit is {limit}"))
            }
            None => Ok(()),
        }
    }

    /// The shape that a region of a texture is seen to have.
    pub(super) fn shape(&self, target: &Region) -> TextureShape {
        self.resource(target).desc.shape_of(&target.subrange).expect("it is a texture")
    }

    fn target_size(&self, target: &Region) -> [u32; 2] {
        self.target_patch(target).map_or([0, 0], |patch| patch.size)
    }

    /// The rectangle that draws cover in each layer of a target.
    pub(super) fn target_patch(&self, target: &Region) -> Result<Patch> {
        match self.resource(target).viewport {
            Some(_) => self.patch(target),
            None => {
                Ok(Patch { region: target.clone(), origin: [0, 0], size: self.whole_size(target) })
            }
        }
    }
}

pub(super) fn layers_of(target: &Region) -> u32 {
    if let Subrange::Texels { layers, .. } = &target.subrange { layers.len() as u32 } else { 0 }
}
