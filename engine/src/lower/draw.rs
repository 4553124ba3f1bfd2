//! Lowers a draw: links its shaders, binds by name, and picks its pipeline.

use super::render_pass::Canvas;
use super::{DrawCall, Input, Lowerer, Op};
use crate::components::DrawSettings;
use crate::portable::RenderState;
use crate::shader::{Link, Varying};
use crate::{Result, error::fault, scene::Node};

use naga::{ScalarKind, ShaderStage};
use std::sync::Arc;
use wgpu::{
    ColorTargetState, ColorWrites, TextureFormat, TextureFormatFeatureFlags, TextureSampleType,
};

impl Lowerer<'_> {
    pub(super) fn draw(&mut self, node: &Node, draw: &DrawSettings, canvas: &Canvas) -> Result<()> {
        let link = self.link(draw)?;
        let interface = &link.interface;
        let mut inputs = self.bind_all(node, &draw.bindings, interface)?;
        self.check_aliases(&interface.slots, &inputs)?;
        self.check_feedback(&link, &inputs, canvas)?;
        let mut state = RenderState {
            buffers: Vec::new(),
            primitive: wgpu::PrimitiveState {
                strip_index_format: draw
                    .indices
                    .map(|(_, format)| format)
                    .filter(|_| draw.primitive.topology.is_strip()),
                ..draw.primitive
            },
            colors: self.color_states(draw, &link, canvas)?,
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
        let bindings = inputs.len();
        let Some(geometry) =
            self.geometry(node, draw, &link, canvas, &mut inputs, &mut state.buffers)?
        else {
            inputs.truncate(bindings);
            self.idle(inputs);
            return Ok(());
        };
        self.separate_reads(node, &mut inputs)?;
        let kernel = link.kernel(&mut self.store.gpu, state)?;
        let call = DrawCall { pass: self.pass, kernel, inputs: self.keep(inputs), geometry };
        self.push(Op::Draw(Box::new(call)));
        Ok(())
    }

    pub(super) fn link(&mut self, draw: &DrawSettings) -> Result<Arc<Link>> {
        let mut module = |shader| self.store.module(self.scene.watch(shader, self.watcher)?);
        let vertex = module(draw.vertex.shader)?;
        let fragment =
            draw.fragment.as_ref().map(|stage| Ok((stage, module(stage.shader)?))).transpose()?;
        let gpu = &self.store.gpu;
        let fragment = match &fragment {
            Some((stage, module))
                if stage.entry.is_some()
                    || stage.shader != draw.vertex.shader
                    || module.has(ShaderStage::Fragment) =>
            {
                Some(module.entry(gpu, ShaderStage::Fragment, stage.entry.as_deref())?)
            }
            _ => None,
        };
        vertex.entry(gpu, ShaderStage::Vertex, draw.vertex.entry.as_deref())?.link(gpu, fragment)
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
        if link.interface.fragment.is_none() && !colors.is_empty() {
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
                    .store
                    .gpu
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
