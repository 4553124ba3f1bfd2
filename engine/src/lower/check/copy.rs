//! Checks copies between buffers, textures and boxes of textures.

use super::Checker;
use super::blit::Patch;
use super::transfer::levels;
use crate::Result;
use crate::capabilities::CopyTo;
use crate::components::{CopyPass, Portion, TextureShape, Window};
use crate::error::fault;
use crate::gpu::{Layout, Pitch};
use crate::ir::{Op, Region};
use crate::scene::{Node, Subrange};
use heddle_graph::{Effect, Usage};
use wgpu::TextureFormat;

/// The source or the target of a copy.
#[derive(Clone)]
pub(super) struct End {
    pub region: Region,
    pub window: Option<Window>,
}

impl From<Region> for End {
    fn from(region: Region) -> Self {
        End { region, window: None }
    }
}

impl End {
    pub fn is_texture(&self) -> bool {
        matches!(self.region.subrange, Subrange::Texels { .. })
    }
}

impl Checker<'_> {
    pub(super) fn copy(&mut self, node: &Node, copy: &CopyPass) -> Result<()> {
        let (from, to) = (self.region(copy.source.view)?, self.region(copy.target.view)?);
        let are_textures =
            [&from, &to].iter().all(|it| matches!(it.subrange, Subrange::Texels { .. }));
        let (from, to) =
            (self.end(from, copy.source, are_textures)?, self.end(to, copy.target, are_textures)?);
        if copy.row_bytes.is_some() && from.is_texture() == to.is_texture() {
            return Err(fault!(
                Size,
                "it has a length for a buffer's rows, and doesn't copy between a buffer and a texture"
            ));
        }
        let pitch = copy.row_bytes.map_or(Pitch::Tight, Pitch::Given);
        if are_textures
            && [&from, &to].iter().any(|it| self.resource(&it.region).viewport.is_some())
        {
            self.check_copy(&from, &to, Pitch::Tight)?;
            return self.copy_by_drawing(node, &from, &to);
        }
        self.permit(&from.region, Usage::CopySource, Effect::Read, false)?;
        self.permit(&to.region, Usage::CopyTarget, Effect::Overwrite, false)?;
        self.check_copy(&from, &to, pitch)?;
        self.check_copy_source(
            &from.region,
            if to.is_texture() { CopyTo::Texture } else { CopyTo::Buffer },
        )?;
        if !from.is_texture() {
            self.check_copy_target(&to.region)?;
        }
        self.copy_ends(node, from, to, pitch)
    }

    /// Adds the steps of a copy that has been checked.
    pub(super) fn copy_ends(
        &mut self,
        node: &Node,
        from: End,
        to: End,
        pitch: Pitch,
    ) -> Result<()> {
        let are_textures = from.is_texture() && to.is_texture();
        let has_depth =
            |it: &End| it.is_texture() && self.format(&it.region).is_depth_stencil_format();
        // That of a box is the shape of just what is copied.
        let (from, pitch) = match self.layout(if to.window.is_some() { &to } else { &from }, false)
        {
            layout if layout.packed_bytes() == 0 => return Ok(()),
            _ if !are_textures && has_depth(&from) => {
                let (rows, twin) = self.twin(node, &from);
                self.push_copy(from, rows.clone().into(), Pitch::Aligned);
                self.push_copy(rows.into(), twin.clone().into(), Pitch::Aligned);
                (twin.into(), pitch)
            }
            _ if !are_textures && has_depth(&to) => {
                let (rows, twin) = self.twin(node, &to);
                self.push_copy(from, twin.clone().into(), pitch);
                self.push_copy(twin.into(), rows.clone().into(), Pitch::Aligned);
                (rows.into(), Pitch::Aligned)
            }
            // Vulkan refuses only an overlap, but wgpu refuses any copy within one buffer or one subresource.
            Layout::Bytes(bytes) if from.region.resource == to.region.resource => {
                let between = self.scratch(node.entity, bytes);
                self.push_copy(from, between.clone().into(), pitch);
                (between.into(), pitch)
            }
            Layout::Texels { shape, .. } if from.region.overlaps(&to.region) => {
                let between = self.scratch_texture(node.entity, shape);
                self.push_copy(from, between.clone().into(), pitch);
                (between.into(), pitch)
            }
            _ => (from, pitch),
        };
        self.transfer(node, Some(from), to, pitch)
    }

    /// Copies between two ends that don't overlap, or zeroes one if there is no source.
    pub(super) fn transfer(
        &mut self,
        node: &Node,
        from: Option<End>,
        to: End,
        pitch: Pitch,
    ) -> Result<()> {
        if self.gate.is_some() {
            return self.gated_transfer(node, from, to, pitch);
        }
        if self.is_quicker_by_kernel(from.as_ref(), &to)
            && self.try_kernel(node, from.as_ref(), &to, pitch)?
        {
            return Ok(());
        }
        match from {
            Some(from) => self.push_copy(from, to, pitch),
            None => self.push(Op::Fill { target: to.region, word: 0 }),
        }
        Ok(())
    }

    pub(super) fn push_copy(&mut self, from: End, to: End, pitch: Pitch) {
        let windows = Some([from.window, to.window]).filter(|it| *it != [None; 2]).map(Box::new);
        self.push(Op::Copy {
            from: from.region,
            to: to.region,
            pitch,
            windows,
            source_effect: Effect::Read,
        });
    }

    /// A box narrows its region to one mip level. Only a copy between textures sees a viewport.
    fn end(&self, mut region: Region, portion: Portion, sees_viewport: bool) -> Result<End> {
        let Some(window) = portion.window.filter(|_| !region.subrange.is_empty()) else {
            return Ok(region.into());
        };
        let resource = self.resource(&region);
        let desc = if sees_viewport { resource.seen() } else { resource.desc };
        desc.check_window(self.label(&region), &region.subrange, window)?;
        if let Subrange::Texels { mips, .. } = &mut region.subrange {
            mips.end = mips.start + 1;
        }
        Ok(End { region, window: Some(window) })
    }

    pub(super) fn layout(&self, end: &End, sees_viewport: bool) -> Layout {
        let resource = self.resource(&end.region);
        let desc = if sees_viewport { resource.seen() } else { resource.desc };
        desc.layout(&end.region.subrange).within(end.window)
    }

    /// wgpu moves depth and stencil only a whole level at a time, with aligned rows. This gives a buffer
    /// for those, and a colour texture with the same bytes, which can be copied in any way.
    fn twin(&mut self, node: &Node, end: &End) -> (Region, Region) {
        let (layout, shape) = (self.layout(end, false), self.shape(&end.region));
        let Layout::Texels { mips, layers, .. } = &layout else { unreachable!("it is a texture") };
        let format = match shape.block_bytes() {
            1 => TextureFormat::R8Uint,
            2 => TextureFormat::R16Uint,
            _ => TextureFormat::R32Uint,
        };
        let twin = TextureShape {
            format,
            size: shape.extent(mips.start, *layers),
            mips: mips.len() as u32,
            ..shape
        };
        (self.scratch(node.entity, layout.staged_bytes()), self.scratch_texture(node.entity, twin))
    }

    /// Draws keep to viewports, and can be skipped.
    pub(super) fn copy_by_drawing(&mut self, node: &Node, from: &End, to: &End) -> Result<()> {
        let (source, target) = (self.format(&from.region), self.format(&to.region));
        if source != target || from.region.overlaps(&to.region) {
            let error = fault!(Size, "a viewport of {source:?} can't be copied to {target:?}");
            return Err(error.help("give both the same format, and copy to another texture"));
        }
        let patches = |end: &End| {
            let (first, count) = end
                .window
                .map_or((0, usize::MAX), |it| (it.origin[2] as usize, it.size[2] as usize));
            let patch = |level| {
                let Patch { region, origin, size } = self.patch(&level)?;
                let Window { origin: [x, y, _], size: [width, height, _] } =
                    end.window.unwrap_or(Window { origin: [0; 3], size: [size[0], size[1], 1] });
                Ok(Patch { region, origin: [origin[0] + x, origin[1] + y], size: [width, height] })
            };
            levels(&end.region).skip(first).take(count).map(patch).collect::<Result<Vec<_>>>()
        };
        let pairs =
            patches(from)?.into_iter().zip(patches(to)?).filter(|it| !it.0.size.contains(&0));
        pairs.into_iter().try_for_each(|(from, to)| self.blit(node, &from, Effect::Read, &to))
    }

    fn check_copy(&self, from: &End, to: &End, pitch: Pitch) -> Result<()> {
        let are_textures = from.is_texture() && to.is_texture();
        let [source, target] = [from, to].map(|end| self.layout(end, are_textures));
        for (end, layout, is_source) in [(from, &source, true), (to, &target, false)] {
            let Layout::Texels { shape, .. } = layout else { continue };
            let (name, format, samples) = (self.label(&end.region), shape.format, shape.samples);
            if are_textures && end.region.subrange.cast().aspect.is_some() {
                let error = fault!(
                    Unsupported,
                    "the depth and the stencil of {name} can only be copied to a texture together"
                );
                return Err(error.help("copy both, or go through a buffer"));
            }
            let can_cross = if is_source { shape.is_readable() } else { shape.is_writable() };
            if format.is_multi_planar_format() || !are_textures && !can_cross {
                let error = fault!(
                    Unsupported,
                    "{name} is {format:?} with {samples} samples, so it can't be copied this way"
                );
                return Err(shape.suggest_an_aspect(error));
            }
        }
        let has_windows = from.window.is_some() || to.window.is_some();
        if are_textures && !has_windows && from.region.overlaps(&to.region) {
            return Err(fault!(
                Conflict,
                "the source and the target overlap in {}",
                self.label(&to.region)
            ));
        }
        let mismatch = match (&source, &target, &from.region.subrange, &to.region.subrange) {
            (Layout::Texels { .. }, Layout::Texels { .. }, ..) => {
                texture_mismatch(&source, &target)
            }
            (texels @ Layout::Texels { .. }, _, _, Subrange::Bytes(bytes))
            | (_, texels @ Layout::Texels { .. }, Subrange::Bytes(bytes), _) => {
                row_mismatch(texels, bytes, pitch)
            }
            _ => None,
        };
        let refusal = |what| {
            fault!(
                Size,
                "can't copy {} to {}: {what}",
                self.label(&from.region),
                self.label(&to.region)
            )
        };
        match (mismatch, source.packed_bytes(), target.packed_bytes()) {
            (Some(what), ..) => Err(refusal(what)),
            (None, source, target) if source != target && pitch == Pitch::Tight => {
                let error =
                    refusal(format!("the source has {source} bytes, and the target {target}"));
                Err(error.help("name a part of the larger one"))
            }
            _ => Ok(()),
        }
    }
}

/// What keeps one texture's texels from being copied to another's.
fn texture_mismatch(source: &Layout, target: &Layout) -> Option<String> {
    let [Some((a, source)), Some((b, target))] = [source, target].map(|layout| {
        let Layout::Texels { shape, mips, layers } = layout else { return None };
        let size = shape.extent(mips.start, *layers);
        // One level of a compressed texture is copied as whole blocks.
        let size = if mips.len() == 1 { size.physical_size(shape.format) } else { size };
        Some((shape, (shape.dimension, size, mips.len())))
    }) else {
        return None;
    };
    let describe =
        |(dimension, wgpu::Extent3d { width, height, depth_or_array_layers: depth }, mips)| {
            format!("{dimension:?} {width}×{height}×{depth} with {mips} mip levels")
        };
    if a.format.remove_srgb_suffix() != b.format.remove_srgb_suffix() {
        return Some(format!("one is {:?} and the other {:?}", a.format, b.format));
    }
    if a.samples != b.samples {
        return Some(format!("one has {} samples and the other {}", a.samples, b.samples));
    }
    (source != target)
        .then(|| format!("one is {}, and the other {}", describe(source), describe(target)))
}

/// What keeps some bytes of a buffer from holding a texture's rows.
fn row_mismatch(texels: &Layout, bytes: &std::ops::Range<u64>, pitch: Pitch) -> Option<String> {
    let Layout::Texels { shape, mips, .. } = texels else { return None };
    if !bytes.start.is_multiple_of(shape.block_bytes().into()) {
        return Some(format!("bytes {bytes:?} don't start at a multiple of the texel size"));
    }
    let (Pitch::Given(given), Some(level)) = (pitch, texels.levels(Pitch::Tight).next()) else {
        return None;
    };
    let (least, block) = (level.row_bytes, shape.block_bytes());
    if mips.len() > 1 {
        return Some("rows of a given length are for one mip level".to_owned());
    }
    if given < least || !given.is_multiple_of(block) || given > i32::MAX as u32 {
        return Some(format!(
            "its rows are {given} bytes, and must be a multiple of {block} that is at least {least}"
        ));
    }
    let (needed, len) = (
        level.count().saturating_sub(1) * u64::from(given) + u64::from(least),
        bytes.end - bytes.start,
    );
    (len < needed).then(|| format!("the rows take {needed} bytes, and the buffer has {len}"))
}
