//! Heddle's own draws, which copy a texture or fill one where no transfer can.

use super::Checker;
use super::raster::scalar_kind;
use crate::Result;
use crate::components::{Aspect, TextureShape};
use crate::gpu::{Attachment, Counts, DynamicState, Geometry, RenderState, Stencil, Targets};
use crate::ir::{Call, DrawCall, Input, Op, PipelineRef, Region, Render, Want};
use crate::scene::Node;
use crate::shader::EntryKey;
use heddle_graph::{Effect, Usage};
use naga::{ScalarKind, ShaderStage};
use std::sync::Arc;
use wgpu::{CompareFunction, StencilOperation, TextureFormat};

/// A rectangle of one layer of one mip level.
pub(super) struct Patch {
    pub region: Region,
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

/// One draw over a patch.
#[derive(Default)]
struct Coat {
    /// The fragment stage, if it has one, and what that is bound to.
    fragment: String,
    inputs: Box<[Input]>,
    /// If it sets stencil bits in place of colour or depth: which ones, and to what.
    stencil: Option<[u32; 2]>,
}

const VERTEX_STAGE: &str = "
    @group(0) @binding(0) var<uniform> words: vec4u;
    @vertex fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    }";

impl Checker<'_> {
    /// Copies a patch to another of its size and its samples. `effect` is how the source counts as used.
    pub(super) fn blit(
        &mut self,
        node: &Node,
        from: &Patch,
        effect: Effect,
        to: &Patch,
    ) -> Result<()> {
        self.permit(&from.region, Usage::ShaderRead, Effect::Read, false)?;
        let shape @ TextureShape { format, samples, .. } = self.shape(&from.region);
        let name = std::fmt::from_fn(|f| f.write_str(&self.label(&from.region)));
        let hardest = if format.has_stencil_aspect() { TextureFormat::Stencil8 } else { format };
        self.caps.check_view(
            name,
            &TextureShape { format: hardest, ..shape },
            (wgpu::TextureViewDimension::D2, false),
            (1, 1),
        )?;
        let [x, y] = [0, 1].map(|axis| from.origin[axis].wrapping_sub(to.origin[axis]));
        let (kind, arguments, sample) = match samples {
            1 => ("2d", "", "0"),
            _ => ("multisampled_2d", ", @builtin(sample_index) sample: u32", "sample"),
        };
        let texel = format!("textureLoad(src, vec2u(at.xy) + words.xy, {sample})");
        let reading = |aspect, scalar: &str, bit, rest: String| {
            let source = self.with_aspect(from.region.clone(), aspect);
            let inputs = [
                Input::Wanted(Want::Words([x, y, bit, 0])),
                Input::Region(source, Usage::ShaderRead, effect),
            ];
            let fragment = format!(
                "@group(0) @binding(1) var src: texture_{kind}<{scalar}>;
                @fragment fn fragment(@builtin(position) at: vec4f{arguments}) {rest}"
            );
            Coat { fragment, inputs: inputs.into(), stencil: None }
        };
        let mut coats = Vec::new();
        if format != TextureFormat::Stencil8 {
            coats.push(reading(
                Aspect::Depth,
                scalar(format),
                0,
                result(self.format(&to.region), &texel),
            ));
        }
        // A shader can't give a stencil value, so each bit is drawn where it is set.
        if format.has_stencil_aspect() {
            coats.push(Coat { stencil: Some([0xFF, 0]), ..Coat::default() });
            let test = format!("{{ if ({texel}.x & words.z) == 0u {{ discard; }} }}");
            let bit = |bit| Coat {
                stencil: Some([bit, bit]),
                ..reading(Aspect::Stencil, "u32", bit, test.clone())
            };
            coats.extend((0..8).map(|index| bit(1 << index)));
        }
        self.paint(node, to, coats)
    }

    /// Fills a patch as an attachment's clears would. It leaves alone what the format lacks.
    pub(super) fn fill(
        &mut self,
        node: &Node,
        to: &Patch,
        clear: Option<[u64; 4]>,
        stencil: Stencil,
    ) -> Result<()> {
        let (format, mut coats) = (self.format(&to.region), Vec::new());
        if let Some(clear) = clear.filter(|_| format != TextureFormat::Stencil8) {
            let (scalar, words) = (scalar(format), crate::gpu::clear_words(format, clear));
            let fragment = format!(
                "@fragment fn fragment() {}",
                result(format, &format!("bitcast<vec4<{scalar}>>(words)"))
            );
            coats.push(Coat {
                fragment,
                inputs: [Input::Wanted(Want::Words(words))].into(),
                stencil: None,
            });
        }
        if let (Stencil::Cleared(value), true) = (stencil, format.has_stencil_aspect()) {
            coats.push(Coat { stencil: Some([0xFF, value]), ..Coat::default() });
        }
        if coats.is_empty() { Ok(()) } else { self.paint(node, to, coats) }
    }

    fn paint(&mut self, node: &Node, to: &Patch, coats: Vec<Coat>) -> Result<()> {
        self.permit(&to.region, Usage::Attachment, Effect::Write, false)?;
        let mut attachment = Attachment::new(to.region.clone().of_all_aspects(), None);
        let shape = self.shape(&attachment.target);
        if shape.format.has_stencil_aspect() {
            attachment.stencil = Stencil::Loaded;
        }
        // The rest of a stand-in is never seen.
        let is_all = to.size == self.whole_size(&to.region) && attachment.target == to.region;
        if is_all && self.gate.is_none() || self.resource(&to.region).is_private {
            attachment.clear_the_rest();
        }
        // All of their shaders are asked for before any is needed, so that they compile side by side.
        let draws: Vec<_> =
            coats.into_iter().map(|coat| self.coat(node, to, shape, coat)).collect();
        let targets = match shape.format.is_depth_stencil_format() {
            true => Targets { colors: Vec::new(), depth: Some(attachment) },
            false => Targets { colors: vec![attachment], depth: None },
        };
        self.push(Op::Render(Box::new(Render::of(
            targets,
            draws.into_iter().collect::<Result<_>>()?,
        ))));
        Ok(())
    }

    fn coat(
        &mut self,
        node: &Node,
        to: &Patch,
        shape: TextureShape,
        coat: Coat,
    ) -> Result<Arc<DrawCall>> {
        let (source, format) = (format!("{VERTEX_STAGE}\n{}", coat.fragment), shape.format);
        let mut entry = |stage| {
            self.shaders.built_in(
                node,
                &source,
                &EntryKey { stage, name: None, special: None, folded: false },
            )
        };
        let (vertex, fragment) = (
            entry(ShaderStage::Vertex),
            (!coat.fragment.is_empty()).then(|| entry(ShaderStage::Fragment)),
        );
        let linked = vertex?.link(self.caps, [None, fragment.transpose()?.as_ref()])?;
        let (write_mask, stencil_reference) =
            (coat.stencil.map_or(0, |it| it[0]), coat.stencil.map(|it| it[1]));
        let face =
            wgpu::StencilFaceState { pass_op: StencilOperation::Replace, ..Default::default() };
        let state = RenderState {
            buffers: Vec::new(),
            primitive: Default::default(),
            colors: Vec::from_iter(format.has_color_aspect().then(|| format.into())),
            depth: format.is_depth_stencil_format().then(|| wgpu::DepthStencilState {
                format,
                depth_write_enabled: format.has_depth_aspect().then_some(coat.stencil.is_none()),
                depth_compare: format.has_depth_aspect().then_some(CompareFunction::Always),
                stencil: coat
                    .stencil
                    .map(|_| wgpu::StencilState {
                        front: face,
                        back: face,
                        read_mask: 0xFF,
                        write_mask,
                    })
                    .unwrap_or_default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: shape.samples, ..Default::default() },
            views: 1,
            lane: self.caps.lane,
            unfiltered: 0,
            is_gated: self.gate.is_some(),
            tables: Vec::new(),
        };
        let pipeline = PipelineRef::Render(linked, Box::new(state), 0);
        let rectangle =
            DynamicState::covering([to.origin[0], to.origin[1], to.size[0], to.size[1]]);
        let geometry = Geometry {
            vertices: Default::default(),
            indices: None,
            counts: Counts::Direct { range: 0..3, base_vertex: 0, instances: 0..1 },
            state: DynamicState { stencil_reference, ..rectangle },
            query: None,
        };
        let inputs =
            coat.inputs.into_iter().chain(self.gate.as_ref().map(|_| self.gate_input())).collect();
        Ok(DrawCall::new(node.entity, Call::new(pipeline, inputs, Box::default()), geometry))
    }
}

/// The end of a fragment shader that gives a texel as the colour or the depth of such a target.
fn result(format: TextureFormat, texel: &str) -> String {
    match format.has_depth_aspect() {
        true => format!("-> @builtin(frag_depth) f32 {{ return {texel}.x; }}"),
        false => format!("-> @location(0) vec4<{}> {{ return {texel}; }}", scalar(format)),
    }
}

/// The type that a shader sees a format's colour or depth as.
fn scalar(format: TextureFormat) -> &'static str {
    match scalar_kind(format) {
        ScalarKind::Uint => "u32",
        ScalarKind::Sint => "i32",
        _ => "f32",
    }
}
