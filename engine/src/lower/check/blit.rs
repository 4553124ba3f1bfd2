//! Heddle's own draws, which copy a texture or fill one where no transfer can.

use super::Checker;
use crate::Result;
use crate::components::TextureShape;
use crate::gpu::{Attachment, Counts, Geometry, RenderState, Targets};
use crate::ir::{Call, DrawCall, Input, Op, PipelineRef, Region, Render, Want};
use crate::scene::Node;
use crate::shader::EntryKey;
use heddle_graph::{Effect, Usage};
use naga::ShaderStage;
use wgpu::{TextureFormat, TextureSampleType};

/// A rectangle of one layer of one mip level.
pub(super) struct Patch {
    pub region: Region,
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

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
        self.caps.check_view(name, &shape, (wgpu::TextureViewDimension::D2, false), (1, 1))?;
        let [x, y] = [0, 1].map(|axis| from.origin[axis].wrapping_sub(to.origin[axis]));
        let inputs = Box::new([
            Input::Wanted(Want::Words([x, y, 0, 0])),
            Input::Region(from.region.clone(), Usage::ShaderRead, effect),
        ]);
        let (kind, sample) = if samples > 1 { ("multisampled_2d", "sample") } else { ("2d", "0") };
        let source = format!("@group(0) @binding(1) var src: texture_{kind}<{}>;", scalar(format));
        let arguments = match samples {
            1 => "@builtin(position) at: vec4f",
            _ => "@builtin(position) at: vec4f, @builtin(sample_index) sample: u32",
        };
        let texel = format!("textureLoad(src, vec2u(at.xy) + words.xy, {sample})");
        self.paint(node, to, [&source, arguments, &texel], inputs)
    }

    /// Fills a patch as an attachment's clear would.
    pub(super) fn fill(&mut self, node: &Node, to: &Patch, clear: [u64; 4]) -> Result<()> {
        let scalar = scalar(self.format(&to.region));
        let words = clear.map(f64::from_bits).map(|value| match scalar {
            "u32" => value as u32,
            "i32" => value as i32 as u32,
            _ => (value as f32).to_bits(),
        });
        let texel = format!("bitcast<vec4<{scalar}>>(words)");
        self.paint(node, to, ["", "", &texel], Box::new([Input::Wanted(Want::Words(words))]))
    }

    /// Covers a patch, given a fragment shader's declarations, its arguments and its result.
    fn paint(
        &mut self,
        node: &Node,
        to: &Patch,
        [globals, arguments, texel]: [&str; 3],
        inputs: Box<[Input]>,
    ) -> Result<()> {
        self.permit(&to.region, Usage::Attachment, Effect::Write, false)?;
        let TextureShape { format, samples, .. } = self.shape(&to.region);
        let is_depth = format.has_depth_aspect();
        let result = match is_depth {
            true => format!("@builtin(frag_depth) f32 {{ return {texel}.x; }}"),
            false => format!("@location(0) vec4<{}> {{ return {texel}; }}", scalar(format)),
        };
        let source = format!(
            "@group(0) @binding(0) var<uniform> words: vec4u;
            {globals}
            @vertex fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
                return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
            }}
            @fragment fn fragment({arguments}) -> {result}"
        );
        let [vertex, fragment] = [ShaderStage::Vertex, ShaderStage::Fragment].map(|stage| {
            let key = EntryKey { stage, name: None, special: None, folded: false };
            self.shaders.built_in(node, &source, &key)
        });
        let linked = vertex?.link(self.caps, Some(&fragment?))?;
        let state = RenderState {
            buffers: Vec::new(),
            primitive: Default::default(),
            colors: Vec::from_iter((!is_depth).then(|| Some(format.into()))),
            depth: is_depth.then(|| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Always),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            samples,
            unfiltered: 0,
        };
        let pipeline = PipelineRef::Render(linked, Box::new(state), 0);
        let draw = DrawCall {
            pass: node.entity,
            call: Call { pipeline, inputs, immediates: Box::default() },
            geometry: Geometry {
                vertices: Default::default(),
                indices: None,
                counts: Counts::Direct { range: 0..3, instances: 0..1 },
                viewport: [to.origin[0], to.origin[1], to.size[0], to.size[1]],
            },
        };
        // Outside a viewport are other cameras' pictures. Nothing else has contents to keep.
        let clear = self.resource(&to.region).viewport.is_none().then_some([0; 4]);
        let attachment = Attachment { target: to.region.clone(), clear, resolve: None };
        let targets = match is_depth {
            true => Targets { colors: Vec::new(), depth: Some(attachment) },
            false => Targets { colors: vec![attachment], depth: None },
        };
        self.push(Op::Render(Box::new(Render { targets, draws: vec![draw.into()] })));
        Ok(())
    }
}

/// The type that a shader sees a format's numbers as.
fn scalar(format: TextureFormat) -> &'static str {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => "u32",
        Some(TextureSampleType::Sint) => "i32",
        _ => "f32",
    }
}
