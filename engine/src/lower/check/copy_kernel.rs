//! Copies and clears with kernels, bit for bit, where the resources allow that.
//!
//! NVIDIA's own commands for these go through the graphics pipeline, which takes a data-centre GPU up to twenty
//! times as long.

use super::copy::End;
use super::{Checker, Inputs, needs_wgpu};
use crate::Result;
use crate::components::{TextureShape, Window};
use crate::gpu::{Layout, Pitch};
use crate::ir::{DispatchSize, Input, Region, Want};
use crate::scene::{Node, Subrange};
use crate::shader::EntryKey;
use heddle_graph::{ALIGNMENT, Effect, Lane, Usage};
use naga::ScalarKind;
use std::ops::Range;
use wgpu::{TextureFormat, TextureFormatFeatureFlags, TextureViewDimension};

/// Below this many bytes, the driver's own commands are as quick.
const LEAST_BYTES: u64 = 1 << 18;

const TEXEL_WORKGROUP: [u32; 2] = [32, 8];
const WORD_WORKGROUP: u64 = 128;

/// How a kernel sees a texture's texels.
#[derive(Clone, Copy, PartialEq)]
struct Components {
    format: TextureFormat,
    kind: Kind,
    bytes: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Uint,
    Sint,
    Unorm,
    Float,
}

impl Checker<'_> {
    /// Whether a kernel would move this much more quickly than the driver.
    pub(super) fn is_quicker_by_kernel(&self, from: Option<&End>, to: &End) -> bool {
        // A range that a kernel can't bind would be copied to a mirror first.
        let is_range = |end: &End| {
            let object = self.setting.imports.get(self.resource(&end.region).entity);
            object.is_some_and(|it| it.is_range())
        };
        self.caps.has_slow_transfers
            && (from.is_some() || to.is_texture())
            && self.layout(to, false).packed_bytes() >= LEAST_BYTES
            && !from.into_iter().chain([to]).any(is_range)
    }

    /// Copies between two ends that don't overlap, or zeroes one if there is no source. Returns false, having
    /// added no step, if no kernel can.
    pub(super) fn try_kernel(
        &mut self,
        node: &Node,
        from: Option<&End>,
        to: &End,
        pitch: Pitch,
    ) -> Result<bool> {
        let (source, target) = (from.map(|it| (it, false)), (to, true));
        let ends = source.into_iter().chain([target]);
        if !ends.clone().all(|(end, is_written)| end.is_texture() || self.can_bind(end, is_written))
        {
            return Ok(false);
        }
        let textures: Vec<_> = ends.filter(|it| it.0.is_texture()).collect();
        let Some(&(texture, _)) = textures.last() else {
            return self.copy_words(node, from.map(|it| &it.region), &to.region);
        };
        let is_bits = textures.iter().all(|it| self.has_bit_views(&it.0.region));
        let seen = textures.iter().map(|&it| self.components(it, is_bits, from.is_none()));
        let Some(components) = seen.reduce(|a, b| a.filter(|_| a == b)).flatten() else {
            return Ok(false);
        };
        let layout = self.layout(texture, false);
        let fits_buffer =
            |end: &End| end.is_texture() || self.rows_suit_kernel(&layout, end, pitch);
        if !from.is_none_or(fits_buffer) || !fits_buffer(to) {
            return Ok(false);
        }
        for (level, rows) in (0..).zip(layout.levels(pitch)) {
            let [from, to] = [from, Some(to)].map(|end| end.map(|it| level_of(it, level, is_bits)));
            let to = to.expect("there is a target");
            self.copy_texels(node, (from, to), (rows.extent, rows.row_bytes, pitch), components)?;
        }
        Ok(true)
    }

    fn can_bind(&self, end: &End, is_written: bool) -> bool {
        let (usage, effect) = access(is_written);
        let alignment = self.caps.limits.min_storage_buffer_offset_alignment;
        bytes_of(&end.region).start.is_multiple_of(alignment.into())
            && self.permit(&end.region, usage, effect, false).is_ok()
    }

    fn has_bit_views(&self, texture: &Region) -> bool {
        let resource = self.resource(texture);
        self.caps.has_bit_views
            && !needs_wgpu(resource)
            && resource.desc.shape().is_some_and(|it| it.is_worth_bit_views())
    }

    /// Gives nothing if a kernel can't use the texture in this way, or would change some texels.
    fn components(
        &self,
        (end, is_written): (&End, bool),
        is_bits: bool,
        is_zeroed: bool,
    ) -> Option<Components> {
        let (region, shape) = (&end.region, self.shape(&end.region));
        let Subrange::Texels { mips, layers, .. } = &region.subrange else { return None };
        if is_bits {
            let (format, bytes) = (shape.bit_format(), shape.block_bytes().min(4));
            return Some(Components { format, kind: Kind::Uint, bytes });
        }
        let (format, (usage, effect)) = (shape.format, access(is_written));
        let stores = TextureFormatFeatureFlags::STORAGE_WRITE_ONLY;
        let view = (view_dimension(&shape), is_written);
        let is_usable = shape.is_copyable()
            && shape.dimension == wgpu::TextureDimension::D2
            && self.permit(region, usage, effect, is_written).is_ok()
            && self.caps.format_features(format).flags.contains(stores)
            && self.caps.check_view("", &shape, view, (1, layers.len())).is_ok()
            && (!self.caps.is_gl || end.window.is_none() && mips.len() == 1);
        let storage = wgpu_naga_bridge::map_storage_format_to_naga(format).filter(|_| is_usable)?;
        let bytes = (shape.block_bytes() / u32::from(format.components())).max(1);
        use TextureFormat::*;
        let kind = match (naga::Scalar::from(storage).kind, format) {
            (_, R64Uint) => return None,
            (_, Rgb10a2Uint) if !is_zeroed => return None,
            (ScalarKind::Uint, _) => Kind::Uint,
            (ScalarKind::Sint, _) => Kind::Sint,
            (_, R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm) => Kind::Unorm,
            (_, R16Unorm | Rg16Unorm | Rgba16Unorm) => Kind::Unorm,
            (_, R32Float | Rg32Float | Rgba32Float) if self.caps.has_slow_transfers => Kind::Float,
            (_, R16Float | Rg16Float | Rgba16Float) if self.caps.keeps_half_bits => Kind::Float,
            _ if is_zeroed => Kind::Unorm,
            // Other floats would lose the payloads of their NaNs, and signed fractions their least value.
            _ => return None,
        };
        Some(Components { format, kind, bytes })
    }

    /// Whether one binding holds one mip level's rows, each in whole words.
    fn rows_suit_kernel(&self, texels: &Layout, buffer: &End, pitch: Pitch) -> bool {
        let Range { start, end } = bytes_of(&buffer.region);
        let mut levels = texels.levels(pitch).zip(texels.levels(Pitch::Tight));
        let are_words = levels
            .next()
            .is_some_and(|(given, tight)| (given.row_bytes | tight.row_bytes) % 4 == 0);
        are_words
            && levels.next().is_none()
            && end - start <= self.caps.limits.max_storage_buffer_binding_size
    }

    fn copy_words(&mut self, node: &Node, from: Option<&Region>, to: &Region) -> Result<bool> {
        // wgpu refuses to read one range of a buffer while writing another.
        if from.is_some_and(|it| it.resource == to.resource) && self.caps.lane == Lane::Tracked {
            return Ok(false);
        }
        let len = bytes_of(to).end - bytes_of(to).start;
        let (element, bytes) = if len.is_multiple_of(16) { ("vec4u", 16) } else { ("u32", 4) };
        let source = format!("alias Element = {element};\n{}", include_str!("copy_words.wgsl"));
        let most = u64::from(self.caps.max_groups()) * WORD_WORKGROUP * bytes;
        let most = most.min(self.caps.limits.max_storage_buffer_binding_size) & !(ALIGNMENT - 1);
        for offset in (0..len).step_by(most as usize) {
            let len = most.min(len - offset);
            let piece = |whole: &Region, is_written| {
                let (start, (usage, effect)) = (bytes_of(whole).start + offset, access(is_written));
                let subrange = Subrange::Bytes(start..start + len);
                Input::Region(Region { subrange, ..*whole }, usage, effect)
            };
            let inputs = [from.map(|it| piece(it, false)), Some(piece(to, true))];
            let groups = [len.div_ceil(bytes * WORD_WORKGROUP) as u32, 1, 1];
            let entry = if from.is_some() { "copy" } else { "zero" };
            self.launch_kernel(node, (&source, entry), &inputs, groups)?;
        }
        Ok(true)
    }

    fn copy_texels(
        &mut self,
        node: &Node,
        (from, to): (Option<End>, End),
        (size, row_bytes, pitch): (wgpu::Extent3d, u32, Pitch),
        components: Components,
    ) -> Result<()> {
        let texel_bytes = components.bytes * u32::from(components.format.components());
        let (entry, columns) = match (from.as_ref().map(End::is_texture), to.is_texture()) {
            (None, _) => ("zeros_to_texels", size.width),
            (Some(true), true) => ("texels_to_texels", size.width),
            (Some(true), false) => ("texels_to_rows", size.width * texel_bytes / 4),
            (Some(false), _) => ("rows_to_texels", size.width),
        };
        let corner =
            |end: Option<&End>| end.and_then(|it| it.window).map_or([0; 3], |it| it.origin);
        let ([a, b, _], [c, d, _]) = (corner(from.as_ref()), corner(Some(&to)));
        let dimension = |end: Option<&End>| {
            let shape = end.and_then(|it| self.resource(&it.region).desc.shape());
            shape.as_ref().map_or(TextureViewDimension::D2, view_dimension)
        };
        let source = components.source([from.as_ref(), Some(&to)].map(dimension));
        let is_part = to.window.is_some() || !to.is_texture() && pitch != Pitch::Tight;
        let effect = if is_part { Effect::Update } else { Effect::Overwrite };
        let words = |words| Some(Input::Wanted(Want::Words(words)));
        let inputs = [
            from.map(|it| Input::Region(it.region, Usage::ShaderRead, Effect::Read)),
            Some(Input::Region(to.region, Usage::ShaderWrite, effect)),
            words([size.width, size.height, row_bytes / 4, 0]),
            words([a, b, c, d]),
        ];
        let [across, down] = TEXEL_WORKGROUP;
        let groups =
            [columns.div_ceil(across), size.height.div_ceil(down), size.depth_or_array_layers];
        self.launch_kernel(node, (&source, entry), &inputs, groups)
    }

    /// `inputs` are by binding.
    pub(super) fn launch_kernel(
        &mut self,
        node: &Node,
        (source, name): (&str, &'static str),
        inputs: &[Option<Input>],
        groups: [u32; 3],
    ) -> Result<()> {
        let entry = self.shaders.built_in(node, source, &EntryKey::compute(Some(name.into())))?;
        let bound =
            entry.interface.slots.iter().map(|slot| inputs[slot.at.binding as usize].clone());
        let inputs = bound.collect::<Option<Inputs>>().expect("it has all that its kernel uses");
        self.launch(node, entry, inputs, DispatchSize::Direct(groups), 0)
    }
}

impl Components {
    /// The kernels for a source and a destination that have these kinds of view.
    fn source(self, [from, to]: [TextureViewDimension; 2]) -> String {
        let Components { format, kind, bytes } = self;
        let (texel_bytes, unused) = (bytes * u32::from(format.components()), 32 - 8 * bytes);
        let most = u32::MAX >> unused;
        let (scalar, encode, decode) = match (kind, bytes) {
            (Kind::Uint, _) => ("u32", "it".to_owned(), "it".to_owned()),
            (Kind::Sint, _) => (
                "i32",
                "bitcast<vec4u>(it)".to_owned(),
                format!("bitcast<vec4i>(it << vec4u({unused})) >> vec4u({unused})"),
            ),
            (Kind::Unorm, _) => {
                ("f32", format!("vec4u(round(it * {most}))"), format!("vec4f(it) / {most}"))
            }
            (Kind::Float, 2) => {
                ("f32", "half_bits(it)".to_owned(), "from_half_bits(it)".to_owned())
            }
            (Kind::Float, _) => {
                ("f32", "bitcast<vec4u>(it)".to_owned(), "bitcast<vec4f>(it)".to_owned())
            }
        };
        let [(from, from_layer), (to, to_layer)] = [from, to].map(|it| match it {
            TextureViewDimension::D2 => ("2d", ""),
            _ => ("2d_array", "layer,"),
        });
        let order = if format == TextureFormat::Bgra8Unorm { "bgra" } else { "rgba" };
        let (name, kernels) =
            (format!("{format:?}").to_lowercase(), include_str!("copy_kernel.wgsl"));
        format!(
            "{kernels}
            @group(0) @binding(0) var source: texture_{from}<{scalar}>;
            @group(0) @binding(1) var destination: texture_storage_{to}<{name}, write>;
            const TEXEL_BYTES = {texel_bytes}u;
            const COMPONENT_BYTES = {bytes}u;
            alias Texel = vec4<{scalar}>;
            fn load(at: vec2u, layer: u32) -> Texel {{ return textureLoad(source, at, {from_layer} 0).{order}; }}
            fn store(at: vec2u, layer: u32, it: Texel) {{ textureStore(destination, at, {to_layer} it.{order}); }}
            fn encode(it: Texel) -> vec4u {{ return {encode}; }}
            fn decode(it: vec4u) -> Texel {{ return {decode}; }}"
        )
    }
}

fn access(is_written: bool) -> (Usage, Effect) {
    if is_written {
        (Usage::ShaderWrite, Effect::Overwrite)
    } else {
        (Usage::ShaderRead, Effect::Read)
    }
}

fn bytes_of(buffer: &Region) -> Range<u64> {
    if let Subrange::Bytes(range) = &buffer.subrange { range.clone() } else { 0..0 }
}

fn view_dimension(shape: &TextureShape) -> TextureViewDimension {
    if shape.layers() > 1 { TextureViewDimension::D2Array } else { TextureViewDimension::D2 }
}

/// One of an end's mip levels, with only the layers of its box. A buffer stays as it is.
fn level_of(end: &End, level: u32, is_bits: bool) -> End {
    let mut end = end.clone();
    if let Subrange::Texels { mips, layers, cast } = &mut end.region.subrange {
        *mips = mips.start + level..mips.start + level + 1;
        if let Some(Window { origin: [.., first], size: [.., count] }) = end.window {
            *layers = layers.start + first..layers.start + first + count;
        }
        cast.is_bits = is_bits;
    }
    end
}
