//! Checks a draw: links its shaders, binds by name, and picks its pipeline.

use super::Checker;
use crate::Result;
use crate::components::{DrawSettings, Specialization};
use crate::error::fault;
use crate::gpu::RenderState;
use crate::ir::{Call, Canvas, DrawCall, Input, Op, PipelineRef};
use crate::pipelines::Linked;
use crate::scene::Node;
use crate::shader::{EntryKey, Link, Varying};

use naga::{ScalarKind, ShaderStage};
use std::sync::Arc;
use wgpu::{
    ColorTargetState, ColorWrites, TextureFormat, TextureFormatFeatureFlags, TextureSampleType,
};

impl Checker<'_> {
    pub(super) fn draw(&mut self, node: &Node, draw: &DrawSettings, canvas: &Canvas) -> Result<()> {
        let linked = self.link(draw)?;
        let link = &linked.link;
        let interface = &link.interface;
        let mut inputs = self.bind_all(&draw.bindings, interface, None)?;
        self.check_aliases(&interface.slots, &inputs)?;
        self.check_feedback(link, &inputs, canvas)?;
        let mut state = RenderState {
            buffers: Vec::new(),
            primitive: wgpu::PrimitiveState {
                strip_index_format: draw
                    .indices
                    .map(|(_, format)| format)
                    .filter(|_| draw.primitive.topology.is_strip()),
                ..draw.primitive
            },
            colors: self.color_states(draw, link, canvas)?,
            depth: canvas.targets.depth.as_ref().map(|depth| wgpu::DepthStencilState {
                format: self.format(&depth.target),
                depth_write_enabled: Some(draw.depth_write),
                depth_compare: Some(draw.depth_test),
                stencil: Default::default(),
                bias: draw.depth_bias,
            }),
            samples: canvas.samples,
            unfiltered: self.unfiltered(interface, &inputs)?,
        };
        let Some(empty) = self.replace_empty_lists(node, interface, &mut inputs)? else {
            self.skip(inputs);
            return Ok(());
        };
        let bindings = inputs.len();
        let Some(geometry) =
            self.geometry(node, draw, link, canvas, &mut inputs, &mut state.buffers)?
        else {
            inputs.truncate(bindings);
            self.idle(inputs);
            return Ok(());
        };
        self.stand_in_for_bindings(node, interface, &mut inputs, Some(canvas))?;
        self.separate_reads(node, &mut inputs)?;
        let (immediates, inputs) = (self.immediates(interface)?, inputs.into_boxed_slice());
        let pipeline = PipelineRef::Render(linked, Box::new(state), empty);
        let call = Call { pipeline, inputs, immediates };
        self.push(Op::Draw(Arc::new(DrawCall { pass: node.entity, call, geometry })));
        Ok(())
    }

    pub(super) fn link(&mut self, draw: &DrawSettings) -> Result<Arc<Linked>> {
        let [vertex_special, fragment_special] = self.constants_by_stage(draw)?;
        let key = |stage, name: &Option<_>, special| EntryKey {
            stage,
            name: name.clone(),
            special,
            folded: false,
        };
        // Both are asked for before either is needed, so that they compile side by side.
        let vertex_key = key(ShaderStage::Vertex, &draw.vertex.entry, vertex_special);
        let vertex = self.entry(draw.vertex.shader, &vertex_key);
        let fragment = match &draw.fragment {
            Some(it)
                if it.entry.is_some()
                    || it.shader != draw.vertex.shader
                    || self.module(it.shader)?.has(ShaderStage::Fragment) =>
            {
                Some(
                    self.entry(it.shader, &key(ShaderStage::Fragment, &it.entry, fragment_special)),
                )
            }
            _ => None,
        };
        vertex?.link(self.caps, fragment.transpose()?.as_ref())
    }

    /// Each stage goes without the constants that only the other stage's shader has.
    fn constants_by_stage(
        &mut self,
        draw: &DrawSettings,
    ) -> Result<[Option<Arc<Specialization>>; 2]> {
        let fragment = draw.fragment.as_ref().filter(|it| it.shader != draw.vertex.shader);
        let (Some(special), Some(fragment)) = (&draw.special, fragment) else {
            return Ok([draw.special.clone(), draw.special.clone()]);
        };
        let [vertex, fragment] = [draw.vertex.shader, fragment.shader].map(|it| self.module(it));
        let (vertex, fragment) = (vertex?, fragment?);
        Ok([(&vertex, &fragment), (&fragment, &vertex)].map(|(own, other)| {
            let mut special = Specialization::clone(special);
            special.constants.retain(|name, _| own.has_constant(name) || !other.has_constant(name));
            Some(Arc::new(special)).filter(|it| **it != Specialization::default())
        }))
    }

    /// Refuses a binding of what is being drawn into.
    fn check_feedback(&self, link: &Link, inputs: &[Input], canvas: &Canvas) -> Result<()> {
        let mut result = Ok(());
        canvas.targets.each_access(|target, _| {
            let overlaps = |input: &Input| input.region().is_some_and(|it| it.overlaps(target));
            if let Some(index) = inputs.iter().position(overlaps) {
                let error =
                    fault!(Conflict, "{} is also a target of the render pass", self.label(target));
                result = Err(error
                    .at_binding(&link.interface.slots[index].name)
                    .help("copy it before the pass, and bind the copy"));
            }
        });
        result
    }

    fn color_states(
        &self,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
    ) -> Result<Vec<Option<ColorTargetState>>> {
        let colors = &canvas.targets.colors;
        if let Some((location, _)) =
            draw.blends.iter().find(|(location, _)| *location >= colors.len())
        {
            return Err(fault!(
                Binding,
                "it blends into location {location}, and the render pass has {} colour targets",
                colors.len()
            ));
        }
        if !link.has_fragment && !colors.is_empty() {
            return Err(fault!(
                Shader,
                "it has no fragment stage, so its render pass can't have colour targets"
            ));
        }
        let state = |(location, color): (usize, &crate::gpu::Attachment<_>)| {
            let (format, name) = (self.format(&color.target), || self.label(&color.target));
            let output = link.outputs.iter().find(|output| output.location as usize == location);
            if output.is_some_and(|output| !suits(output, format)) {
                return Err(fault!(
                    Binding,
                    "the fragment shader's output at location {location} doesn't suit {}, which is {format:?}",
                    name()
                ));
            }
            let blend =
                draw.blends.iter().rfind(|(at, _)| *at == location).map(|(_, blend)| *blend);
            if blend.is_some()
                && !self
                    .caps
                    .format_features(format)
                    .flags
                    .contains(TextureFormatFeatureFlags::BLENDABLE)
            {
                return Err(fault!(
                    Unsupported,
                    "{} is {format:?}, which this device can't blend",
                    name()
                ));
            }
            if blend.is_some_and(|it| it.color.uses_constant() || it.alpha.uses_constant()) {
                return Err(fault!(
                    Unsupported,
                    "it blends with the blend constant, which a draw can't set"
                )
                .help("multiply in the shader instead"));
            }
            let write_mask = if output.is_some() { ColorWrites::ALL } else { ColorWrites::empty() };
            Ok(Some(ColorTargetState {
                format,
                blend: blend.filter(|_| output.is_some()),
                write_mask,
            }))
        };
        colors.iter().enumerate().map(state).collect()
    }
}

fn suits(output: &Varying, format: TextureFormat) -> bool {
    let kind = match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => ScalarKind::Uint,
        Some(TextureSampleType::Sint) => ScalarKind::Sint,
        _ => ScalarKind::Float,
    };
    output.kind == kind && output.components >= format.components()
}
