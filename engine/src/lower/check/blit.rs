//! Lets a dispatch write a texture that can only be drawn into, as sRGB ones and most swapchains can.
//! The shader gets a transient instead, which a draw then copies to the texture.

use super::Checker;
use crate::Result;
use crate::components::{Start, TextureShape};
use crate::gpu::{Attachment, Counts, Geometry, RenderState, Targets};
use crate::ir::{Call, DrawCall, Input, Op, PipelineRef, Region, Render, Source};
use crate::scene::{Node, ResourceDesc, Subrange};
use crate::shader::{EntryKey, Interface, Slot, SlotKind};
use heddle_graph::{Effect, Usage};
use naga::ShaderStage;
use wgpu::{StorageTextureAccess, TextureFormat, TextureFormatFeatureFlags, TextureUsages};

/// A transient that a shader writes, and the texture that it stands for.
pub(super) struct Blit {
    from: Region,
    to: Region,
}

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
            ResourceDesc::Texture { shape, usage },
        ) = (&slot.kind, self.resource(region).desc)
        else {
            return false;
        };
        let is_float = |format: TextureFormat| {
            matches!(format.sample_type(None, None), Some(wgpu::TextureSampleType::Float { .. }))
        };
        let can_store = || {
            let flags = self.caps.format_features(shape.format).flags;
            usage.contains(TextureUsages::STORAGE_BINDING)
                && flags.contains(TextureFormatFeatureFlags::STORAGE_WRITE_ONLY)
                && wgpu_naga_bridge::map_storage_format_to_naga(shape.format).is_some()
        };
        usage.contains(TextureUsages::RENDER_ATTACHMENT)
            && is_float(*declared)
            && is_float(shape.format)
            && !can_store()
    }

    /// Puts a transient in place of each texture that needs one.
    pub(super) fn redirect_stores(
        &mut self,
        node: &Node,
        interface: &Interface,
        inputs: &mut [Input],
    ) -> Vec<Blit> {
        let mut blits = Vec::new();
        for (slot, input) in interface.slots.iter().zip(inputs) {
            if let Input::Region(region, ..) = input
                && self.needs_blit(slot, region)
            {
                let shape = self.level_of(region);
                let shape = TextureShape { format: carrier(shape.format), samples: 1, ..shape };
                let desc = ResourceDesc::Texture { shape, usage: self.caps.texture_usage(&shape) };
                let from = self.private(node.entity, desc, Source::Transient(Start::Uninitialized));
                blits.push(Blit { to: std::mem::replace(region, from.clone()), from });
            }
        }
        blits
    }

    pub(super) fn blit(&mut self, node: &Node, Blit { from, to }: Blit) -> Result<()> {
        let [vertex, fragment] = [ShaderStage::Vertex, ShaderStage::Fragment].map(|stage| {
            let key = EntryKey { stage, name: None, special: None, folded: false };
            self.shaders.built_in(node, include_str!("blit.wgsl"), &key)
        });
        let linked = vertex?.link(self.caps, Some(&fragment?))?;
        let TextureShape { format, size, samples, .. } = self.level_of(&to);
        let state = RenderState {
            buffers: Vec::new(),
            primitive: Default::default(),
            colors: vec![Some(format.into())],
            depth: None,
            samples,
            unfiltered: 0,
        };
        let draw = DrawCall {
            pass: node.entity,
            call: Call {
                pipeline: PipelineRef::Render(linked, Box::new(state), 0),
                inputs: Box::new([Input::Region(from, Usage::ShaderRead, Effect::Read)]),
                immediates: Box::default(),
            },
            geometry: Geometry {
                vertices: Vec::new(),
                indices: None,
                counts: Counts::Direct { range: 0..3, instances: 0..1 },
                viewport: [0, 0, size.width, size.height],
            },
        };
        // An import may be a viewport, and the rest of its texture another camera's.
        let clear = (!matches!(self.resource(&to).source, Source::Import)).then_some([0; 4]);
        let colors = vec![Attachment { target: to, clear, resolve: None }];
        self.push(Op::Render(Box::new(Render {
            targets: Targets { colors, depth: None },
            draws: vec![std::sync::Arc::new(draw)],
        })));
        Ok(())
    }

    /// The shape of one layer of one mip level.
    fn level_of(&self, region: &Region) -> TextureShape {
        let (ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, .. }) =
            (self.resource(region).desc, &region.subrange)
        else {
            unreachable!("only textures are drawn into")
        };
        TextureShape { size: shape.extent(mips.start, 1), mips: 1, ..shape }
    }
}

/// A format that every device can store to, and that holds all that this one does.
fn carrier(format: TextureFormat) -> TextureFormat {
    use TextureFormat::{R16Float, Rg16Float, Rgba16Float, Rgba32Float};
    let has_bytes = format.block_copy_size(None) == Some(format.components().into());
    let is_packed = format == TextureFormat::Rgb10a2Unorm;
    let fits_half = has_bytes && !is_packed || matches!(format, R16Float | Rg16Float | Rgba16Float);
    if fits_half { Rgba16Float } else { Rgba32Float }
}
