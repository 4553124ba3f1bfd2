//! Checks that what is bound to a shader variable suits it.

use super::Checker;
use crate::components::{Aspect, Definition, NamedBinding, TextureShape, View};
use crate::error::fault;
use crate::ir::{Input, Region, Source, Want};
use crate::scene::{ResourceDesc, Subrange};
use crate::shader::{BufferSlot, Interface, Slot, SlotKind};
use crate::{Error, ErrorKind, Result};
use heddle_graph::{Effect, Lane, Usage};
use std::ops::Range;
use wgpu::TextureFormatFeatureFlags as Flags;
use wgpu::{
    Features, StorageTextureAccess, TextureDimension, TextureSampleType, TextureViewDimension,
};

impl Checker<'_> {
    /// `layer` is the round of a dispatch that runs for each layer.
    pub(super) fn input(
        &mut self,
        slot: &Slot,
        binding: &NamedBinding,
        layer: Option<u32>,
    ) -> Result<Input> {
        let NamedBinding { view, overwrites, .. } = *binding;
        if overwrites && slot.effect == Effect::Read {
            return Err(fault!(
                Binding,
                "it is declared overwritten, but the shader never writes it"
            ));
        }
        if let SlotKind::Sampler { comparison } = slot.kind {
            return self.sampler(view, comparison);
        }
        if slot.kind == SlotKind::Structure {
            return Ok(Input::Region(self.structure(view)?.0, Usage::ShaderRead, Effect::Read));
        }
        if slot.is_table {
            return self.table_input(slot, view);
        }
        let mut region = self.region(view)?;
        if let (Some(layer), Subrange::Texels { layers, .. }) = (layer, &mut region.subrange)
            && slot.view_dimension() == Some(TextureViewDimension::D2)
            && layers.len() > 1
        {
            if layer as usize >= layers.len() {
                let (count, name) = (layers.len(), self.label(&region));
                return Err(fault!(
                    Size,
                    "the pass runs for more layers than the {count} of {name}"
                ));
            }
            *layers = layers.start + layer..layers.start + layer + 1;
        }
        if let (SlotKind::Sampled { sample_type, .. }, Subrange::Texels { .. }) =
            (&slot.kind, &region.subrange)
        {
            let aspect = if *sample_type == TextureSampleType::Uint {
                Aspect::Stencil
            } else {
                Aspect::Depth
            };
            region = self.with_aspect(region, aspect);
        }
        match (&slot.kind, self.resource(&region).desc, &region.subrange) {
            (SlotKind::Buffer(_), ResourceDesc::Texture { .. }, _) => {
                return Err(fault!(
                    Binding,
                    "the shader wants a buffer, and {} is a texture",
                    self.label(&region)
                ));
            }
            (
                SlotKind::Sampled { .. } | SlotKind::Storage { .. },
                ResourceDesc::Buffer { .. },
                _,
            ) => {
                return Err(fault!(
                    Binding,
                    "the shader wants a texture, and {} is a buffer",
                    self.label(&region)
                ));
            }
            // Nothing is bound in the end, so its usages don't matter.
            (_, _, subrange) if subrange.is_empty() => {
                self.check_effect(&region, slot.effect)?;
                return Ok(Input::Region(region, slot.usage, slot.effect));
            }
            (
                SlotKind::Buffer(buffer),
                ResourceDesc::Buffer { element_bytes, .. },
                Subrange::Bytes(range),
            ) => {
                self.check_stride(buffer, element_bytes, &region)?;
                if !slot.sees_an_empty_list(range.end - range.start) {
                    self.check_range(buffer, slot.usage, range, &region)?;
                }
            }
            (_, _, Subrange::Texels { mips, layers, .. }) => {
                let shape = self.shape(&region);
                self.check_dimension(slot, &shape, layers.len(), &region)?;
                if self.needs_blit(slot, &region) {
                    self.check_blit(&shape, mips.len(), overwrites, &region)?;
                    return Ok(Input::Region(region, slot.usage, Effect::Overwrite));
                }
                let name = std::fmt::from_fn(|f| f.write_str(&self.label(&region)));
                self.caps.check_view(
                    name,
                    &shape,
                    (
                        slot.view_dimension().unwrap_or_default(),
                        matches!(slot.kind, SlotKind::Storage { .. }),
                    ),
                    (mips.len(), layers.len()),
                )?;
                self.check_format(slot, &shape, mips.len(), &region)?;
            }
            _ => unreachable!("a subrange is of its resource's kind"),
        }
        self.permit(
            &region,
            slot.usage,
            slot.effect,
            matches!(slot.kind, SlotKind::Storage { .. }),
        )?;
        Ok(Input::Region(
            region,
            slot.usage,
            if overwrites { Effect::Overwrite } else { slot.effect },
        ))
    }

    /// Refuses two bindings of the same memory if the shader could write through either.
    pub(super) fn check_aliases(&self, slots: &[Slot], inputs: &[Input]) -> Result<()> {
        let regions = slots.iter().zip(inputs).filter_map(|(slot, input)| match input {
            Input::Region(region, ..) => Some((slot, region)),
            _ => None,
        });
        // A storage texture and a sampled one need different layouts, even to be read.
        let is_storage = |slot: &Slot| matches!(slot.kind, SlotKind::Storage { .. });
        let clash = |a: &Slot, b: &Slot| {
            a.usage.is_exclusive() || b.usage.is_exclusive() || is_storage(a) != is_storage(b)
        };
        for (index, (slot, region)) in regions.clone().enumerate() {
            if let Some(table) = self
                .table_with(region, inputs)
                .filter(|_| slot.usage.is_exclusive() || is_storage(slot))
            {
                let (name, table) = (self.label(region), &slots[table].name);
                let error = fault!(
                    Conflict,
                    "{name} is bound as storage here, and is also in the table `{table}`"
                );
                return Err(error
                    .at_binding(&slot.name)
                    .help("write it in a pass that doesn't bind that table"));
            }
            let mut earlier = regions.clone().take(index);
            if let Some((other, _)) =
                earlier.find(|(other, it)| it.overlaps(region) && clash(slot, other))
            {
                let (first, second, name) = (&other.name, &slot.name, self.label(region));
                let error = fault!(
                    Conflict,
                    "`{first}` and `{second}` overlap in {name}, and can't both be bound"
                );
                return Err(error.help(
                    "write to a second resource, and add a `Swap` if the result belongs in the first. \
                     In a shader of your own, you can also work in place through one `read_write` binding",
                ));
            }
        }
        Ok(())
    }

    /// The storage slots that are bound to another format than the shader's.
    pub(super) fn other_formats(
        &self,
        interface: &Interface,
        inputs: &[Input],
    ) -> Vec<(usize, wgpu::TextureFormat)> {
        let other = |(index, (slot, input)): (usize, (&Slot, &Input))| {
            let SlotKind::Storage { format, .. } = slot.kind else { return None };
            let shape = self.shape(input.region()?);
            (shape.format != format).then_some((index, shape.format))
        };
        interface.slots.iter().zip(inputs).enumerate().filter_map(other).collect()
    }

    /// The slots whose textures can't be filtered, and the samplers used on them.
    pub(super) fn unfiltered(&self, interface: &Interface, inputs: &[Input]) -> Result<u64> {
        let mut mask = 0;
        for &(texture, sampler) in &interface.samplings {
            let (Input::Region(region, ..), Input::Wanted(Want::Sampler(bound))) =
                (&inputs[texture], &inputs[sampler])
            else {
                continue;
            };
            let (filters, what, is_depth) = match self.table_of(region).and_then(|it| it.textures) {
                Some((_, numbers)) => (
                    numbers == TextureSampleType::Float { filterable: true },
                    None,
                    numbers == TextureSampleType::Depth,
                ),
                None => {
                    let format = self.format(region);
                    let filters =
                        self.caps.format_features(format).flags.contains(Flags::FILTERABLE);
                    (filters && format.has_color_aspect(), Some(format), format.has_depth_aspect())
                }
            };
            if filters || interface.slots[sampler].kind == (SlotKind::Sampler { comparison: true })
            {
                continue;
            }
            if bound.filters() {
                let error = match (self.label(region), what) {
                    (name, Some(format)) => {
                        fault!(Binding, "{name} is {format:?}, which this device can't filter")
                    }
                    (name, None) => {
                        fault!(Binding, "{name} is a table of textures that can't be filtered")
                    }
                };
                let help = if is_depth {
                    "use a nearest sampler, or one that compares"
                } else {
                    "use a nearest sampler"
                };
                return Err(error.at_binding(&interface.slots[sampler].name).help(help));
            }
            mask |= 1 << texture | 1 << sampler;
        }
        // Only wgpu's layouts tell them apart.
        Ok(if self.caps.lane == Lane::Tracked { mask } else { 0 })
    }

    fn sampler(&mut self, view: View, comparison: bool) -> Result<Input> {
        let node = self.scene.watch(view.entity, self.watcher)?;
        let Definition::Sampler(sampler) = node.definition else {
            return Err(node.is_not("a sampler"));
        };
        if sampler.compares() != comparison {
            let wanted = if comparison {
                "a sampler that compares"
            } else {
                "a sampler that doesn't compare"
            };
            return Err(fault!(Binding, "the shader wants {wanted}, which {node} is not"));
        }
        if let Some(flaw) = sampler.flaw() {
            return Err(fault!(Binding, "{node} {flaw}"));
        }
        let border = sampler.descriptor().border_color;
        self.require(
            border.is_some(),
            Features::ADDRESS_MODE_CLAMP_TO_BORDER,
            "a sampler with a border",
        )?;
        let is_zero = border == Some(wgpu::SamplerBorderColor::Zero);
        self.require(is_zero, Features::ADDRESS_MODE_CLAMP_TO_ZERO, "a border of zeros")?;
        Ok(Input::Wanted(Want::Sampler(sampler)))
    }

    /// Scalars suit any array, an array of words suits any elements, and vectors may be regrouped.
    /// Structs must agree exactly.
    fn check_stride(&self, slot: &BufferSlot, host: u64, region: &Region) -> Result<()> {
        let Some(array) = slot.array.filter(|array| array.offset == 0 && array.len.is_none())
        else {
            return Ok(());
        };
        let stride = array.stride;
        let regroups = !array.of_structs
            && (stride == 4 || stride.is_multiple_of(host) || host.is_multiple_of(stride));
        if host <= 4 || host == stride || regroups {
            return Ok(());
        }
        let name = self.label(region);
        let error = fault!(
            Binding,
            "the elements of {name} are {host} bytes, and the shader's stride is {stride}"
        );
        Err(error.help("pad the host's type to match; WGSL aligns `vec3` and `vec4` to 16 bytes"))
    }

    fn check_range(
        &self,
        slot: &BufferSlot,
        usage: Usage,
        range: &Range<u64>,
        region: &Region,
    ) -> Result<()> {
        let limits = &self.caps.limits;
        let (alignment, max) = match usage {
            Usage::Uniform => {
                (limits.min_uniform_buffer_offset_alignment, limits.max_uniform_buffer_binding_size)
            }
            _ => {
                (limits.min_storage_buffer_offset_alignment, limits.max_storage_buffer_binding_size)
            }
        };
        let (bytes, min, name) =
            ((range.end - range.start).next_multiple_of(4), slot.min_bytes, || self.label(region));
        if !range.start.is_multiple_of(alignment.into()) {
            let error = fault!(
                Size,
                "bytes {range:?} of {} don't start at a multiple of {alignment}",
                name()
            );
            return Err(error.help("a multiple of 256 suits every device"));
        }
        if bytes < min {
            return Err(fault!(
                Size,
                "the shader needs {min} bytes, and gets {bytes} of {}",
                name()
            ));
        }
        if bytes > max {
            let error = fault!(
                Limit,
                "{bytes} bytes of {} are bound, and the device's limit is {max}",
                name()
            );
            return Err(error.help("bind a part of it"));
        }
        Ok(())
    }

    fn check_dimension(
        &self,
        slot: &Slot,
        shape: &TextureShape,
        layers: usize,
        region: &Region,
    ) -> Result<()> {
        let wanted = slot.view_dimension().unwrap_or_default();
        if shape.suits_view(wanted, layers) {
            return Ok(());
        }
        let (name, width, height) = (self.label(region), shape.size.width, shape.size.height);
        let given = match shape.dimension {
            TextureDimension::D2 => {
                format!("{layers} of the {} layers of {name}, {width}×{height}", shape.layers())
            }
            dimension => format!("{name}, which is {dimension:?}"),
        };
        Err(fault!(Binding, "the shader wants a {wanted:?} texture, and gets {given}"))
    }

    fn check_blit(
        &self,
        shape: &TextureShape,
        mips: usize,
        overwrites: bool,
        region: &Region,
    ) -> Result<()> {
        if mips != 1 {
            return Err(self.not_one_level(mips, region));
        }
        if !overwrites {
            let (name, format) = (self.label(region), shape.format);
            let message = format!(
                "{name} is {format:?} and lacks the usage STORAGE_BINDING, so it can only be drawn into"
            );
            let is_import = matches!(self.resource(region).source, Source::Import);
            let error =
                Error::new(if is_import { ErrorKind::Import } else { ErrorKind::Binding }, message);
            return Err(error.help("if the pass writes every texel, bind it with `overwrite`, and Heddle draws the result"));
        }
        self.permit(region, Usage::Attachment, Effect::Overwrite, false)
    }

    fn not_one_level(&self, mips: usize, region: &Region) -> Error {
        fault!(Binding, "a storage texture is one mip level, and {} has {mips}", self.label(region))
            .help("bind a view of one level")
    }

    fn check_format(
        &self,
        slot: &Slot,
        shape: &TextureShape,
        mips: usize,
        region: &Region,
    ) -> Result<()> {
        let (name, given) = (|| self.label(region), shape.format);
        match slot.kind {
            SlotKind::Storage { format, adapts, .. }
                if format != given && !(adapts && can_stand_for(given, format)) =>
            {
                Err(fault!(Binding, "the shader wants {format:?}, and {} is {given:?}", name()))
            }
            SlotKind::Storage { .. } if mips != 1 => Err(self.not_one_level(mips, region)),
            SlotKind::Storage { access, .. } => {
                let needed = match access {
                    StorageTextureAccess::WriteOnly => Flags::STORAGE_WRITE_ONLY,
                    StorageTextureAccess::ReadOnly => Flags::STORAGE_READ_ONLY,
                    StorageTextureAccess::ReadWrite => Flags::STORAGE_READ_WRITE,
                    StorageTextureAccess::Atomic => Flags::STORAGE_ATOMIC,
                };
                if self.caps.format_features(given).flags.contains(needed) {
                    return Ok(());
                }
                Err(fault!(
                    Unsupported,
                    "this device has no {access:?} storage textures of {given:?}"
                ))
            }
            SlotKind::Sampled { sample_type, multisampled, .. } => {
                use TextureSampleType::{Depth, Float};
                let suits = match (sample_type, given.sample_type(None, None)) {
                    (Float { .. }, Some(Float { .. } | Depth)) => true,
                    (wanted, offered) => Some(wanted) == offered,
                };
                if suits && multisampled == (shape.samples > 1) {
                    return Ok(());
                }
                let scalar = match sample_type {
                    Float { .. } => "f32",
                    Depth => "depth",
                    TextureSampleType::Sint => "i32",
                    TextureSampleType::Uint => "u32",
                };
                let (kind, samples) =
                    (if multisampled { "multisampled texture" } else { "texture" }, shape.samples);
                Err(fault!(
                    Binding,
                    "the shader wants a {kind} of {scalar}, and {} is {given:?} ×{samples}",
                    name()
                ))
            }
            SlotKind::Buffer(_) | SlotKind::Sampler { .. } | SlotKind::Structure => Ok(()),
        }
    }
}

/// Whether shaders can name the format, and see the same kind of numbers in it as in their own.
fn can_stand_for(given: wgpu::TextureFormat, own: wgpu::TextureFormat) -> bool {
    let numbers =
        |format| wgpu_naga_bridge::map_storage_format_to_naga(format).map(naga::Scalar::from);
    numbers(given) == numbers(own)
}
