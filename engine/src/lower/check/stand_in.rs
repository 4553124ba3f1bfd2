//! Gives a pass transients in place of the textures that it can't use as they are.
//!
//! A shader can't store to an sRGB texture or to most swapchains. It can't be bound to just the rectangle
//! of a viewport either, and a render pass's targets must all have the size of a viewport's whole texture.
//! Blits carry the texels to and from each stand-in.

use super::Checker;
use super::blit::Patch;
use super::render_pass::layers_of;
use super::transfer::levels;
use crate::Result;
use crate::components::TextureShape;
use crate::error::fault;
use crate::gpu::{Pitch, Stored, Targets};
use crate::ir::{Canvas, Input, Op, Region, Render};
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::shader::{Interface, Slot, SlotKind};
use heddle_graph::{Effect, Usage};
use wgpu::{StorageTextureAccess, TextureFormat, TextureFormatFeatureFlags, TextureUsages};

/// The stand-ins that a pass writes, each with the patch that it stands for.
pub(super) type Written = Vec<(Patch, Patch)>;

impl Checker<'_> {
    /// Whether the region can't be the slot's storage texture, and drawing into it would do as well.
    pub(super) fn needs_blit(&self, slot: &Slot, region: &Region) -> bool {
        let (
            SlotKind::Storage {
                dimension: wgpu::TextureViewDimension::D2,
                access: StorageTextureAccess::WriteOnly,
                adapts: true,
                format: declared,
            },
            ResourceDesc::Texture { usage, .. },
        ) = (&slot.kind, self.resource(region).desc)
        else {
            return false;
        };
        let shape = self.shape(region);
        let is_float = |format: TextureFormat| {
            matches!(format.sample_type(None, None), Some(wgpu::TextureSampleType::Float { .. }))
        };
        let can_store = || {
            let flags = self.caps.format_features(shape.format).flags;
            usage.contains(TextureUsages::STORAGE_BINDING)
                && region.subrange.cast().srgb.is_none()
                && flags.contains(TextureFormatFeatureFlags::STORAGE_WRITE_ONLY)
                && wgpu_naga_bridge::map_storage_format_to_naga(shape.format).is_some()
        };
        usage.contains(TextureUsages::RENDER_ATTACHMENT)
            && is_float(*declared)
            && is_float(shape.format)
            && !can_store()
    }

    /// Replaces the bindings that need it. A draw in a viewport is given the whole of any texture with that
    /// same viewport, since its fragments have their positions in the whole.
    pub(super) fn stand_in_for_bindings(
        &mut self,
        node: &Node,
        interface: &Interface,
        inputs: &mut [Input],
        canvas: Option<&Canvas>,
    ) -> Result<Written> {
        let mut written = Written::new();
        for (slot, input) in interface.slots.iter().zip(inputs) {
            let Input::Region(region, _, effect) = input else { continue };
            let is_drawn = canvas.is_none() && self.needs_blit(slot, region);
            let viewport = self.resource(region).viewport;
            let is_shared = viewport.is_none() || canvas.is_some_and(|it| it.viewport == viewport);
            if is_shared && !is_drawn {
                continue;
            }
            let own = self.patch(region).map_err(|error| error.at_binding(&slot.name))?;
            if canvas.is_some() && effect.writes() {
                let error = fault!(
                    Unsupported,
                    "{} is a viewport, so only a draw in that viewport can store to it",
                    self.label(region)
                );
                return Err(error.at_binding(&slot.name).help("write it from a dispatch"));
            }
            let shape = self.shape(region);
            let shape = match is_drawn {
                true => TextureShape { format: carrier(shape.format), samples: 1, ..shape },
                false => shape,
            };
            let stand_in = self.stand_in(node, shape, own.size, [0, 0], own.size);
            *region = stand_in.region.clone();
            if *effect != Effect::Overwrite {
                self.blit(node, &own, Effect::Read, &stand_in)?;
            }
            written.extend(effect.writes().then_some((stand_in, own)));
        }
        Ok(written)
    }

    /// Adds a render pass's steps. Its draws go straight into a viewport, and its clears and resolves,
    /// which would reach the whole texture, don't. Nor can those be skipped, so under a gate they are draws too.
    pub(super) fn render_into(
        &mut self,
        node: &Node,
        mut targets: Targets<Region>,
        first: &Region,
    ) -> Result<()> {
        let (Patch { origin, size, .. }, whole) =
            (self.target_patch(first)?, self.whole_size(first));
        let (is_viewport, mut written, mut copies) =
            (self.resource(first).viewport.is_some(), Written::new(), Vec::new());
        for attachment in targets.attachments_mut() {
            let (own, is_read_only) =
                (self.target_patch(&attachment.target)?, attachment.stored == Stored::ReadOnly);
            let has_viewport = self.resource(&own.region).viewport.is_some();
            if has_viewport {
                if (own.origin, self.whole_size(&own.region)) != (origin, whole) {
                    let [first, other] = [first, &own.region].map(|it| self.label(it));
                    return Err(fault!(
                        Size,
                        "its targets must agree, but {first} and {other} are different viewports"
                    ));
                }
                self.fill(node, &own, attachment.clear, attachment.stencil)?;
                attachment.load();
            } else if self.gate.is_some() && !is_viewport {
                levels(&own.region).try_for_each(|it| {
                    self.fill(node, &self.patch(&it)?, attachment.clear, attachment.stencil)
                })?;
                attachment.load();
            }
            if is_viewport && !has_viewport {
                let stand_in = self.stand_in(node, self.shape(&own.region), whole, origin, size);
                (attachment.target, attachment.stored) = (stand_in.region.clone(), Stored::Kept);
                if !attachment.is_cleared() {
                    // Colour and stencil that nothing wrote start at zero, and such depth is a mistake.
                    let loads_depth =
                        self.format(&own.region).has_depth_aspect() && attachment.clear.is_none();
                    let effect =
                        if loads_depth || is_read_only { Effect::Read } else { Effect::Update };
                    self.blit(node, &self.patch(&own.region)?, effect, &stand_in)?;
                }
                written.extend((!is_read_only).then_some((stand_in, own)));
            } else if is_read_only && self.caps.lacks_read_only_depth {
                (attachment.target, attachment.stored) =
                    (self.copy_to_test_against(node, own)?, Stored::Kept);
            }
            let Some(to) = &mut attachment.resolve else { continue };
            if is_viewport || self.resource(to).viewport.is_some() || self.gate.is_some() {
                let (own, stand_in) =
                    (self.patch(to)?, self.stand_in(node, self.shape(to), whole, origin, size));
                *to = stand_in.region.clone();
                written.push((stand_in, own));
            } else if self.caps.ignores_resolve_view && !starts_texture(to) {
                self.permit(to, Usage::CopyTarget, Effect::Overwrite, false).map_err(|_| {
                    let name = self.label(to);
                    fault!(
                        Unsupported,
                        "lavapipe 22 can resolve only into the first layer and mip level of {name}"
                    )
                    .help("create it with the usage COPY_DST, so the result can be copied in")
                })?;
                let stand_in = self.stand_in(node, self.shape(to), whole, origin, size).region;
                copies.push(Op::copy(
                    stand_in.clone(),
                    std::mem::replace(to, stand_in),
                    Pitch::Tight,
                ));
            }
        }
        self.push(Op::Render(Box::new(Render { targets, bundles: Vec::new() })));
        copies.into_iter().for_each(|copy| self.push(copy));
        self.write_back(node, written)
    }

    /// What to attach in place of a read-only target, so that draws can sample the target itself.
    fn copy_to_test_against(&mut self, node: &Node, own: Patch) -> Result<Region> {
        let (resource, shape) = (self.resource(&own.region), self.shape(&own.region));
        let has = |wanted| matches!(resource.desc, ResourceDesc::Texture { usage, .. } if usage.contains(wanted));
        if !has(TextureUsages::TEXTURE_BINDING)
            || self.caps.is_gl && (shape.samples > 1 || shape.format.has_stencil_aspect())
        {
            return Ok(own.region);
        }
        let [width, height] = self.whole_size(&own.region);
        if has(TextureUsages::COPY_SRC) && !self.caps.is_gl {
            let size =
                wgpu::Extent3d { width, height, depth_or_array_layers: layers_of(&own.region) };
            let copy = self.scratch_texture(node.entity, TextureShape { size, mips: 1, ..shape });
            self.push(Op::copy(own.region, copy.clone(), Pitch::Tight));
            return Ok(copy);
        }
        let copy = self.stand_in(node, shape, [width, height], own.origin, own.size);
        self.blit(node, &self.patch(&own.region)?, Effect::Read, &copy).map(|()| copy.region)
    }

    pub(super) fn write_back(&mut self, node: &Node, written: Written) -> Result<()> {
        written.iter().try_for_each(|(from, to)| self.blit(node, from, Effect::Read, to))
    }

    /// What a pass sees of a region, which must be one layer of one mip level.
    pub(super) fn patch(&self, region: &Region) -> Result<Patch> {
        match (self.resource(region).seen(), &region.subrange) {
            (ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers, .. })
                if (mips.len(), layers.len(), shape.dimension)
                    == (1, 1, wgpu::TextureDimension::D2) =>
            {
                let wgpu::Extent3d { width, height, .. } = shape.extent(mips.start, 1);
                let (size, whole) = ([width, height], self.whole_size(region));
                let corner = self.resource(region).viewport.unwrap_or_default();
                let origin =
                    [0, 1].map(|axis| (corner[axis] >> mips.start).min(whole[axis] - size[axis]));
                Ok(Patch { region: region.clone(), origin, size })
            }
            _ => {
                let error = fault!(
                    Binding,
                    "a viewport is used one layer of one mip level at a time, which {} is not",
                    self.label(region)
                );
                Err(error.help("name a view of one"))
            }
        }
    }

    /// The size of a region's first mip level, whatever its viewport.
    pub(super) fn whole_size(&self, region: &Region) -> [u32; 2] {
        let Subrange::Texels { mips, .. } = &region.subrange else { return [0, 0] };
        let size = self.shape(region).extent(mips.start, 1);
        [size.width, size.height]
    }

    /// A patch of a new transient, with the format and the samples of `like`.
    fn stand_in(
        &mut self,
        node: &Node,
        like: TextureShape,
        [width, height]: [u32; 2],
        origin: [u32; 2],
        size: [u32; 2],
    ) -> Patch {
        let extent = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        let region =
            self.scratch_texture(node.entity, TextureShape { size: extent, mips: 1, ..like });
        Patch { region, origin, size }
    }
}

fn starts_texture(region: &Region) -> bool {
    matches!(&region.subrange, Subrange::Texels { mips, layers, .. } if (mips.start, layers.start) == (0, 0))
}

/// A format that every device can store to, and that holds all that this one does.
fn carrier(format: TextureFormat) -> TextureFormat {
    use TextureFormat::{R16Float, Rg16Float, Rgba16Float, Rgba32Float};
    let has_bytes = format.block_copy_size(None) == Some(format.components().into());
    let is_packed = format == TextureFormat::Rgb10a2Unorm;
    let fits_half = has_bytes && !is_packed || matches!(format, R16Float | Rg16Float | Rgba16Float);
    if fits_half { Rgba16Float } else { Rgba32Float }
}
