//! Checks clears, uploads and readbacks.

use super::Checker;
use crate::Result;
use crate::capabilities::CopyTo;
use crate::components::{Clear, Upload, View};
use crate::error::fault;
use crate::gpu::{Pitch, Stencil};
use crate::ir::{Input, Op, Region, Source};
use crate::scene::{Node, ResourceDesc, Subrange};
use heddle_graph::{Effect, Usage};

impl Checker<'_> {
    pub(super) fn clear(&mut self, node: &Node, clear: &Clear) -> Result<()> {
        let target = self.region(clear.0)?;
        if self.resource(&target).viewport.is_some() {
            return levels(&target).try_for_each(|it| {
                self.fill(node, &self.patch(&it)?, Some([0; 4]), Stencil::Cleared(0))
            });
        }
        let usage = match self.resource(&target).desc {
            ResourceDesc::Texture { shape, .. } if shape.format.is_multi_planar_format() => {
                return Err(fault!(
                    Unsupported,
                    "{} is {:?}, which can't be cleared",
                    self.label(&target),
                    shape.format
                ));
            }
            ResourceDesc::Texture { shape, .. } if !shape.is_copyable() => Usage::Attachment,
            _ => self.check_copy_target(&target).map(|()| Usage::CopyTarget)?,
        };
        self.permit(&target, usage, Effect::Overwrite, false)?;
        if !target.subrange.is_empty() {
            self.transfer(node, None, target.into(), Pitch::Tight)?;
        }
        self.out.is_clear = true;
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
        self.check_copy_target(&to)?;
        let bytes = desc.layout(&to.subrange).stageable(self.caps)?;
        let from = self.private_buffer(node.entity, bytes, Source::Upload);
        self.out.upload = Some(Box::new(desc.layout(&to.subrange)));
        if self.gate.is_some() {
            return self.gated_transfer(node, Some(from.into()), to.into(), Pitch::Aligned);
        }
        self.push(Op::copy(from, to, Pitch::Aligned));
        Ok(())
    }

    pub(super) fn readback(&mut self, view: View) -> Result<()> {
        let source = self.transferable(view, Usage::CopySource)?;
        self.resource(&source).desc.check_readable(self.label(&source), &source.subrange)?;
        self.check_copy_source(&source, CopyTo::Host { first_slice: 0 })?;
        self.resource(&source).desc.layout(&source.subrange).stageable(self.caps)?;
        // The host drops what follows a closed gate.
        self.gate.clone().into_iter().chain([source]).for_each(|it| self.push(Op::Download(it)));
        Ok(())
    }

    /// For bytes from a buffer.
    pub(super) fn check_copy_target(&self, target: &Region) -> Result<()> {
        let name = std::fmt::from_fn(|f| f.write_str(&self.label(target)));
        self.caps.check_copy_target(name, self.resource(target).desc.shape())
    }

    pub(super) fn check_copy_source(&self, source: &Region, to: CopyTo) -> Result<()> {
        let name = std::fmt::from_fn(|f| f.write_str(&self.label(source)));
        self.caps.check_copy_source(name, self.resource(source).desc.shape(), to)
    }
}

/// Each layer of each mip level of a part of a texture.
pub(super) fn levels(region: &Region) -> impl Iterator<Item = Region> + use<> {
    let Region { resource, subrange: Subrange::Texels { mips, layers, cast } } = region.clone()
    else {
        unreachable!("a viewport is of a texture")
    };
    let level =
        move |mip, layer| Subrange::Texels { mips: mip..mip + 1, layers: layer..layer + 1, cast };
    mips.flat_map(move |mip| {
        layers.clone().map(move |layer| Region { resource, subrange: level(mip, layer) })
    })
}
