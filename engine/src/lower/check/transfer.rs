//! Checks copies, clears, uploads and readbacks.

use super::Checker;
use crate::Result;
use crate::capabilities::CopyTo;
use crate::components::{Clear, CopyPass, Upload, View};
use crate::error::fault;
use crate::gpu::{Layout, Pitch};
use crate::ir::{Input, Op, Region, Source};
use crate::scene::{Node, ResourceDesc, Subrange};
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
    pub(super) fn copy(&mut self, node: &Node, copy: &CopyPass) -> Result<()> {
        let (from, to) = (self.region(copy.source)?, self.region(copy.target)?);
        let is_viewport = |it| self.resource(it).viewport.is_some();
        if are_textures(&from, &to) && (is_viewport(&from) || is_viewport(&to)) {
            return self.copy_viewport(node, &from, &to);
        }
        self.permit(&from, Usage::CopySource, Effect::Read, false)?;
        self.permit(&to, Usage::CopyTarget, Effect::Overwrite, false)?;
        self.check_copy(&from, &to)?;
        let is_to_buffer = matches!(to.subrange, Subrange::Bytes(_));
        self.check_copy_source(&from, if is_to_buffer { CopyTo::Buffer } else { CopyTo::Texture })?;
        let pitch = Pitch::Tight;
        match &from.subrange {
            subrange if subrange.is_empty() => {}
            // Vulkan refuses only an overlap, but wgpu refuses any copy within one buffer.
            Subrange::Bytes(range) if from.resource == to.resource => {
                let between = self.scratch(node.entity, range.end - range.start);
                self.push(Op::Copy { from, to: between.clone(), pitch });
                self.push(Op::Copy { from: between, to, pitch });
            }
            _ => self.push(Op::Copy { from, to, pitch }),
        }
        Ok(())
    }

    fn copy_viewport(&mut self, node: &Node, from: &Region, to: &Region) -> Result<()> {
        self.check_copy(from, to)?;
        let (source, target) = (self.format(from), self.format(to));
        if source != target {
            let error = fault!(Size, "a viewport of {source:?} can't be copied to {target:?}");
            return Err(error.help("give both the same format"));
        }
        levels(from).zip(levels(to)).try_for_each(|(from, to)| {
            self.blit(node, &self.patch(&from)?, Effect::Read, &self.patch(&to)?)
        })
    }

    pub(super) fn clear(&mut self, node: &Node, clear: &Clear) -> Result<()> {
        let target = self.region(clear.0)?;
        if self.resource(&target).viewport.is_some() {
            return levels(&target).try_for_each(|it| self.fill(node, &self.patch(&it)?, [0; 4]));
        }
        let usage = match self.resource(&target).desc {
            ResourceDesc::Texture { shape, .. }
                if !shape.has_plain_colour() && !shape.has_only_depth() =>
            {
                return Err(fault!(
                    Unsupported,
                    "{} is {:?}, which can't be cleared",
                    self.label(&target),
                    shape.format
                ));
            }
            ResourceDesc::Texture { shape, .. } if !shape.is_copyable() => Usage::Attachment,
            _ => Usage::CopyTarget,
        };
        self.permit(&target, usage, Effect::Overwrite, false)?;
        if !target.subrange.is_empty() {
            self.push(Op::Fill { target, word: 0 });
        }
        Ok(())
    }

    pub(super) fn upload(&mut self, node: &Node, upload: &Upload) -> Result<()> {
        let mut to = self.transferable(upload.target, Usage::CopyTarget)?;
        let (desc, target) =
            (self.resource(&to).desc, self.scene.locate(upload.target, self.watcher)?);
        to.subrange = desc.filled_by(target.node, to.subrange, upload.data.len())?;
        if to.subrange.is_empty() {
            // No data is no mistake, so passes that read the target aren't at fault either.
            let whole = Region { resource: to.resource, subrange: desc.subrange(&target)? };
            self.idle(smallvec::smallvec![Input::Region(whole, Usage::CopyTarget, Effect::Write)]);
            return Ok(());
        }
        let bytes = desc.layout(&to.subrange).stageable(self.caps)?;
        let from = self.private_buffer(node.entity, bytes, Source::Upload);
        self.push(Op::Copy { from, to, pitch: Pitch::Aligned });
        Ok(())
    }

    pub(super) fn readback(&mut self, view: View) -> Result<()> {
        let source = self.transferable(view, Usage::CopySource)?;
        self.resource(&source).desc.check_readable(self.label(&source))?;
        self.check_copy_source(&source, CopyTo::Host { first_slice: 0 })?;
        self.resource(&source).desc.layout(&source.subrange).stageable(self.caps)?;
        self.push(Op::Download(source));
        Ok(())
    }

    fn check_copy_source(&self, source: &Region, to: CopyTo) -> Result<()> {
        let name = std::fmt::from_fn(|f| f.write_str(&self.label(source)));
        self.caps.check_copy_source(name, self.resource(source).desc.shape(), to)
    }

    fn check_copy(&self, from: &Region, to: &Region) -> Result<()> {
        let is_copy_of_textures = are_textures(from, to);
        let [source, target] = [from, to].map(|region| {
            let resource = self.resource(region);
            if is_copy_of_textures { resource.seen() } else { resource.desc }
                .layout(&region.subrange)
        });
        let mismatch = |what: String| {
            let (from, to) = (self.label(from), self.label(to));
            Err(fault!(Size, "can't copy {from} to {to}: {what}"))
        };
        for (region, layout) in [(from, &source), (to, &target)] {
            if let Layout::Texels { shape, .. } = layout
                && !(shape.is_copyable()
                    || is_copy_of_textures && (shape.has_plain_colour() || shape.has_only_depth()))
            {
                let (name, format, samples) = (self.label(region), shape.format, shape.samples);
                return Err(fault!(
                    Unsupported,
                    "{name} is {format:?} with {samples} samples, so it can't be copied this way"
                ));
            }
        }
        match (&source, &target, &from.subrange, &to.subrange) {
            (
                Layout::Texels { shape: a, mips: a_mips, layers: a_layers },
                Layout::Texels { shape: b, mips, layers },
                ..,
            ) => {
                let size = |wgpu::Extent3d { width, height, depth_or_array_layers },
                            mips: usize| {
                    format!("{width}×{height}×{depth_or_array_layers} with {mips} mip levels")
                };
                let (source, target) =
                    (a.extent(a_mips.start, *a_layers), b.extent(mips.start, *layers));
                if a.format.remove_srgb_suffix() != b.format.remove_srgb_suffix() {
                    return mismatch(format!("one is {:?} and the other {:?}", a.format, b.format));
                }
                if a.samples != b.samples {
                    return mismatch(format!(
                        "one has {} samples and the other {}",
                        a.samples, b.samples
                    ));
                }
                if (source, a_mips.len(), a.dimension) != (target, mips.len(), b.dimension) {
                    let (source, target) = (size(source, a_mips.len()), size(target, mips.len()));
                    return mismatch(format!(
                        "one is {:?} {source}, and the other {:?} {target}",
                        a.dimension, b.dimension
                    ));
                }
                if from.overlaps(to) {
                    return Err(fault!(
                        Conflict,
                        "the source and the target overlap in {}",
                        self.label(to)
                    ));
                }
            }
            (Layout::Texels { shape, .. }, _, _, Subrange::Bytes(range))
            | (_, Layout::Texels { shape, .. }, Subrange::Bytes(range), _)
                if !range.start.is_multiple_of(shape.texel_bytes().into()) =>
            {
                return mismatch(format!(
                    "bytes {range:?} don't start at a multiple of the texel size"
                ));
            }
            _ => {}
        }
        let (source, target) = (source.packed_bytes(), target.packed_bytes());
        if source != target {
            return mismatch(format!("the source has {source} bytes, and the target {target}"))
                .map_err(|error| error.help("name a part of the larger one"));
        }
        Ok(())
    }
}

fn are_textures(from: &Region, to: &Region) -> bool {
    [from, to].iter().all(|it| matches!(it.subrange, Subrange::Texels { .. }))
}

/// Each layer of each mip level of a part of a texture.
fn levels(region: &Region) -> impl Iterator<Item = Region> + use<> {
    let Region { resource, subrange: Subrange::Texels { mips, layers } } = region.clone() else {
        unreachable!("a viewport is of a texture")
    };
    let level = move |mip, layer| Subrange::Texels { mips: mip..mip + 1, layers: layer..layer + 1 };
    mips.flat_map(move |mip| {
        layers.clone().map(move |layer| Region { resource, subrange: level(mip, layer) })
    })
}
