//! A draw's fixed raster state, checked against its shaders, its targets and the device.

use super::Checker;
use crate::Result;
use crate::components::DrawSettings;
use crate::error::fault;
use crate::gpu::{RenderState, Stored};
use crate::ir::{Canvas, Region};
use crate::shader::Link;
use naga::ScalarKind;
use wgpu::{
    BlendFactor, BlendOperation, BlendState, ColorTargetState, ColorWrites, DownlevelFlags,
};
use wgpu::{Features, PolygonMode, TextureFormat, TextureFormatFeatureFlags, TextureSampleType};

impl Checker<'_> {
    /// All but the layouts of its vertices and the slots that can't be filtered.
    pub(super) fn render_state(
        &self,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
    ) -> Result<RenderState> {
        Ok(RenderState {
            buffers: Vec::new(),
            primitive: self.primitive_state(draw, link)?,
            colors: self.color_states(draw, link, canvas)?,
            depth: self.depth_state(draw, link, canvas)?,
            multisample: self.multisample_state(draw, link, canvas)?,
            views: canvas.views,
            lane: self.caps.lane,
            unfiltered: 0,
            is_gated: false,
            tables: Vec::new(),
        })
    }

    /// Refuses something that `is_used`, on a device without the feature for it.
    pub(super) fn require(&self, is_used: bool, feature: Features, what: &str) -> Result<()> {
        match (feature - self.caps.features).iter_names().next().filter(|_| is_used) {
            Some((name, _)) => Err(fault!(Unsupported, "{what} needs the device feature {name}")),
            None => Ok(()),
        }
    }

    /// The same, for what only some older devices lack.
    pub(super) fn require_flag(
        &self,
        is_used: bool,
        flag: DownlevelFlags,
        what: &str,
    ) -> Result<()> {
        match is_used && !self.caps.downlevel.contains(flag) {
            true => Err(fault!(Unsupported, "this device has no {what}")),
            false => Ok(()),
        }
    }

    fn primitive_state(&self, draw: &DrawSettings, link: &Link) -> Result<wgpu::PrimitiveState> {
        let state @ wgpu::PrimitiveState { topology, polygon_mode: mode, conservative, .. } =
            wgpu::PrimitiveState {
                topology: link.topology.unwrap_or(draw.primitive.topology),
                ..draw.primitive
            };
        self.require(state.unclipped_depth, Features::DEPTH_CLIP_CONTROL, "unclipped depth")?;
        self.require(
            mode == PolygonMode::Line,
            Features::POLYGON_MODE_LINE,
            "drawing polygons as lines",
        )?;
        self.require(
            mode == PolygonMode::Point,
            Features::POLYGON_MODE_POINT,
            "drawing polygons as points",
        )?;
        self.require(
            conservative,
            Features::CONSERVATIVE_RASTERIZATION,
            "conservative rasterization",
        )?;
        if conservative && (mode != PolygonMode::Fill || !topology.is_triangles()) {
            return Err(fault!(
                Unsupported,
                "only filled triangles can be rasterized conservatively"
            ));
        }
        link.check_topology(topology)?;
        let strip_index_format =
            draw.indices.map(|(_, format)| format).filter(|_| topology.is_strip());
        Ok(wgpu::PrimitiveState { strip_index_format, ..state })
    }

    fn depth_state(
        &self,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
    ) -> Result<Option<wgpu::DepthStencilState>> {
        let target = canvas.targets.depth.as_ref();
        let format = target.map(|it| self.format(&it.target));
        let has_depth = format.is_some_and(|it| it.has_depth_aspect());
        if link.writes_depth && !has_depth {
            return Err(fault!(
                Binding,
                "the fragment shader gives a depth, and the render pass has no depth target"
            ));
        }
        if draw.stencil.is_enabled() && !format.is_some_and(|it| it.has_stencil_aspect()) {
            let error = fault!(
                Binding,
                "it tests stencil, and the render pass has no target with stencil values"
            );
            return Err(error
                .help("give the pass a depth target of a format such as `Depth24PlusStencil8`"));
        }
        let Some((target, format)) = target.zip(format) else { return Ok(None) };
        let is_read_only = target.stored == Stored::ReadOnly;
        let writes_stencil =
            draw.stencil.is_enabled() && !draw.stencil.is_read_only(draw.primitive.cull_mode);
        if is_read_only && (draw.depth_write == Some(true) || writes_stencil) {
            let (what, name) =
                (if writes_stencil { "stencil" } else { "depth" }, self.label(&target.target));
            return Err(fault!(
                Conflict,
                "it writes {what}, and {name} is read-only in its render pass"
            ));
        }
        let bias = draw.depth_bias;
        self.require_flag(
            bias.clamp != 0.0,
            DownlevelFlags::DEPTH_BIAS_CLAMP,
            "clamp for a depth bias",
        )?;
        if bias != Default::default() && !draw.primitive.topology.is_triangles() {
            return Err(fault!(
                Unsupported,
                "a depth bias is for triangles, and it draws a {:?}",
                draw.primitive.topology
            ));
        }
        Ok(Some(wgpu::DepthStencilState {
            format,
            depth_write_enabled: has_depth.then(|| draw.depth_write.unwrap_or(!is_read_only)),
            depth_compare: has_depth.then_some(draw.depth_test),
            stencil: if draw.stencil.is_enabled() {
                draw.stencil.clone()
            } else {
                Default::default()
            },
            bias,
        }))
    }

    fn multisample_state(
        &self,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
    ) -> Result<wgpu::MultisampleState> {
        let has_alpha = |it: &crate::gpu::Attachment<Region>| {
            let format = self.format(&it.target);
            let gives_alpha =
                link.outputs.iter().any(|output| (output.location, output.components) == (0, 4));
            gives_alpha && scalar_kind(format) == ScalarKind::Float && format.components() == 4
        };
        if draw.alpha_to_coverage
            && (canvas.samples == 1 || !canvas.targets.colors.first().is_some_and(has_alpha))
        {
            let error =
                fault!(Binding, "it turns alpha into coverage, which these targets can't take");
            return Err(error.help("make the first colour target multisampled with an alpha channel, and give it a `vec4f`"));
        }
        if self.caps.is_gl && !draw.sample_mask & ((1 << canvas.samples) - 1) != 0 {
            let error = fault!(Unsupported, "wgpu ignores a mask of samples on GL");
            return Err(error.help("give the fragment shader a `sample_mask` output"));
        }
        let (count, mask) = (canvas.samples, draw.sample_mask);
        Ok(wgpu::MultisampleState {
            count,
            mask,
            alpha_to_coverage_enabled: draw.alpha_to_coverage,
        })
    }

    fn color_states(
        &self,
        draw: &DrawSettings,
        link: &Link,
        canvas: &Canvas,
    ) -> Result<Vec<ColorTargetState>> {
        let colors = &canvas.targets.colors;
        let blends = draw.blends.iter().map(|it| (it.0, "blends into"));
        let mut named = blends.chain(draw.write_masks.iter().map(|it| (it.0, "masks")));
        if let Some((location, verb)) = named.find(|it| it.0 >= colors.len()) {
            let count = colors.len();
            return Err(fault!(
                Binding,
                "it {verb} location {location}, and the render pass has {count} colour targets"
            ));
        }
        if !link.has_fragment && !colors.is_empty() {
            return Err(fault!(
                Shader,
                "it has no fragment stage, so its render pass can't have colour targets"
            ));
        }
        let states = colors.iter().enumerate().map(|(location, color)| {
            let (format, name) = (self.format(&color.target), || self.label(&color.target));
            let output = link.outputs.iter().find(|output| output.location as usize == location);
            if output.is_some_and(|it| it.kind != scalar_kind(format) || it.components < format.components()) {
                return Err(fault!(
                    Binding,
                    "the fragment shader's output at location {location} doesn't suit {}, which is {format:?}",
                    name()
                ));
            }
            let blend = draw.blends.iter().rfind(|it| it.0 == location).map(|it| it.1);
            if let Some(blend) = blend {
                if !self.caps.format_features(format).flags.contains(TextureFormatFeatureFlags::BLENDABLE) {
                    return Err(fault!(Unsupported, "{} is {format:?}, which this device can't blend", name()));
                }
                self.check_blend(blend, link, colors.len())?;
            }
            let mask = draw.write_masks.iter().rfind(|it| it.0 == location).map_or(ColorWrites::ALL, |it| it.1);
            let write_mask = if output.is_some() { mask & ColorWrites::ALL } else { ColorWrites::empty() };
            Ok(ColorTargetState { format, blend: blend.filter(|_| output.is_some()), write_mask })
        });
        let states: Vec<_> = states.collect::<Result<_>>()?;
        let differ = states
            .iter()
            .any(|it| (it.blend, it.write_mask) != (states[0].blend, states[0].write_mask));
        self.require_flag(
            differ,
            DownlevelFlags::INDEPENDENT_BLEND,
            "blends or masks that differ between targets",
        )?;
        Ok(states)
    }

    fn check_blend(&self, blend: BlendState, link: &Link, targets: usize) -> Result<()> {
        for component in [blend.color, blend.alpha] {
            let (factors, operation) =
                ([component.src_factor, component.dst_factor], component.operation);
            if matches!(operation, BlendOperation::Min | BlendOperation::Max)
                && factors != [BlendFactor::One; 2]
            {
                return Err(fault!(
                    Binding,
                    "a blend with {operation:?} takes no factors, so both must be `One`"
                ));
            }
            let takes_second = factors.iter().any(BlendFactor::ref_second_blend_source);
            self.require(
                takes_second,
                Features::DUAL_SOURCE_BLENDING,
                "a blend with a second source",
            )?;
            if takes_second && (!link.has_second_source || targets > 1) {
                let error = fault!(Binding, "its blend takes a second source, which it can't have");
                return Err(error.help(
                    "draw into one colour target, and give the shader's outputs `@blend_src`",
                ));
            }
        }
        Ok(())
    }
}

/// The kind of number that a shader sees a format's as.
pub(super) fn scalar_kind(format: TextureFormat) -> ScalarKind {
    match format.sample_type(None, None) {
        Some(TextureSampleType::Uint) => ScalarKind::Uint,
        Some(TextureSampleType::Sint) => ScalarKind::Sint,
        _ => ScalarKind::Float,
    }
}
