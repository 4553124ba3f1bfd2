//! Checks a render pass's targets. Its draws are checked one by one, and gathered afterwards.

use super::Checker;
use super::blit::Patch;
use crate::Result;
use crate::components::{RenderPass, TextureShape, View};
use crate::error::fault;
use crate::gpu::{Attachment, Targets};
use crate::ir::{Canvas, Input, Region};
use crate::scene::{Node, ResourceDesc, Subrange};
use heddle_graph::{Effect, Usage};
use wgpu::{TextureDimension, TextureFormat, TextureFormatFeatureFlags, TextureUsages};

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
            return Ok(Canvas { targets, viewport, origin: [0, 0], size: [0, 0], samples });
        }
        self.check_targets(&targets, &first)?;
        self.render_into(node, targets.clone(), &first)?;
        let Patch { origin, size, .. } = self.patch(&first)?;
        Ok(Canvas { targets, viewport, origin, size, samples })
    }

    pub(super) fn format(&self, target: &Region) -> TextureFormat {
        self.shape(target).format
    }

    fn targets(&mut self, pass: &RenderPass) -> Result<Targets<Region>> {
        let mut targets = Targets { colors: Vec::new(), depth: None };
        for &(view, clear) in &pass.colors {
            let (target, clear) = (self.target(view, false)?, clear.map(|it| it.map(f64::to_bits)));
            targets.colors.push(Attachment { target, clear, resolve: None });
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
            color.resolve = Some(self.target(to, false)?);
        }
        if let Some(&(view, clear)) = pass.depth.as_deref() {
            if let Some(depth) = clear.filter(|depth| !(0.0..=1.0).contains(depth)) {
                return Err(fault!(
                    Size,
                    "a depth can't be cleared to {depth}, which is outside 0 to 1"
                ));
            }
            let clear = clear.map(|depth| [f64::from(depth).to_bits(); 4]);
            targets.depth =
                Some(Attachment { target: self.target(view, true)?, clear, resolve: None });
        }
        Ok(targets)
    }

    fn target(&mut self, view: View, is_depth: bool) -> Result<Region> {
        let region = self.region(view)?;
        let name = || self.label(&region);
        let (ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers }) =
            (self.resource(&region).desc, &region.subrange)
        else {
            return Err(fault!(Binding, "{} is a buffer, so it can't be drawn into", name()));
        };
        let (format, kind) = (shape.format, if is_depth { "depth" } else { "colour" });
        if !(if is_depth { format.has_depth_aspect() } else { format.has_color_aspect() }) {
            return Err(fault!(
                Binding,
                "{} is {format:?}, so it can't be a {kind} target",
                name()
            ));
        }
        if shape.dimension != TextureDimension::D2
            || !region.subrange.is_empty() && (mips.len(), layers.len()) != (1, 1)
        {
            let error = fault!(
                Binding,
                "a target is one layer of one mip level of a 2D texture, which {} is not",
                name()
            );
            return Err(error.help("name a view of one"));
        }
        self.permit(&region, Usage::Attachment, Effect::Write, false)?;
        Ok(region)
    }

    fn check_targets(&self, targets: &Targets<Region>, first: &Region) -> Result<()> {
        let describe = |region: &Region| {
            let ([width, height], TextureShape { format, samples, .. }) =
                (self.target_size(region), self.shape(region));
            format!("{} is {width}×{height} {format:?} with {samples} samples", self.label(region))
        };
        let key = |region: &Region| (self.target_size(region), self.shape(region).samples);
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
                self.check_resolve_view(to)?;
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

    /// Where the driver ignores a resolve's view, the result is copied into place.
    fn check_resolve_view(&self, target: &Region) -> Result<()> {
        match (self.resource(target).desc, &target.subrange) {
            (ResourceDesc::Texture { usage, .. }, Subrange::Texels { mips, layers })
                if self.caps.ignores_resolve_view
                    && (mips.start, layers.start) != (0, 0)
                    && !usage.contains(TextureUsages::COPY_DST) =>
            {
                let error = fault!(
                    Unsupported,
                    "lavapipe 22 can resolve only into the first layer and mip level of {}",
                    self.label(target)
                );
                Err(error.help("create it with the usage COPY_DST, so the result can be copied in"))
            }
            _ => Ok(()),
        }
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

    pub(super) fn shape(&self, target: &Region) -> TextureShape {
        match self.resource(target).desc {
            ResourceDesc::Texture { shape, .. } => shape,
            ResourceDesc::Buffer { .. } => unreachable!("`target` refuses buffers"),
        }
    }

    fn target_size(&self, target: &Region) -> [u32; 2] {
        self.patch(target).map_or([0, 0], |patch| patch.size)
    }
}
