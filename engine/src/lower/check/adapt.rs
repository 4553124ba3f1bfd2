//! Settles what a pass has left to be decided until its views are known.

use super::Checker;
use crate::Result;
use crate::components::{Check, Dispatch, Predicate, View, ViewInfo};
use crate::error::fault;
use crate::scene::{ResourceDesc, Subrange};
use std::borrow::Cow;

impl Checker<'_> {
    /// The dispatch as its adapters leave it.
    pub(super) fn adapted<'d>(&mut self, dispatch: &'d Dispatch) -> Result<Cow<'d, Dispatch>> {
        let mut adapted = Cow::Borrowed(dispatch);
        for adapter in dispatch.late.iter().flat_map(|late| &late.adapters) {
            let views = self.infos(&adapter.views)?;
            adapted = Cow::Owned((adapter.function)(adapted.into_owned(), &views)?);
        }
        Ok(adapted)
    }

    /// Whether the dispatch's condition on mip levels, if it has one, is met.
    pub(super) fn has_its_mips(&mut self, dispatch: &Dispatch) -> Result<bool> {
        let Some((texture, levels)) = dispatch.late.as_ref().and_then(|it| it.if_mips.as_ref())
        else {
            return Ok(true);
        };
        match self.info(*texture)? {
            ViewInfo { format: None, label, .. } => {
                Err(fault!(Size, "{label} is a buffer, so it has no mips"))
            }
            ViewInfo { mips, .. } => Ok(levels.contains(&mips)),
        }
    }

    /// How many layers the dispatch runs for, if it runs for each.
    pub(super) fn layers_of(&mut self, dispatch: &Dispatch) -> Result<Option<u32>> {
        let Some(name) = dispatch.late.as_ref().and_then(|it| it.layers_of.as_ref()) else {
            return Ok(None);
        };
        let binding = dispatch.bindings.iter().find(|binding| binding.name == *name);
        match binding.map(|it| self.region(it.view)).transpose()?.map(|region| region.subrange) {
            Some(Subrange::Texels { layers, .. }) => Ok(Some(layers.len() as u32)),
            _ => Err(fault!(Binding, "layers are counted by it, but no texture is bound to it")
                .at_binding(name)),
        }
    }

    pub(super) fn check(&mut self, check: &Check) -> Result<()> {
        if !self.is_needed(check.only_if.as_deref())? {
            return Ok(());
        }
        self.readback(check.source)
    }

    pub(super) fn is_needed(&mut self, only_if: Option<&Predicate>) -> Result<bool> {
        only_if.map_or(Ok(true), |it| Ok((it.function)(&self.infos(&it.views)?)))
    }

    fn infos(&mut self, views: &[View]) -> Result<Vec<ViewInfo>> {
        views.iter().map(|&view| self.info(view)).collect()
    }

    fn info(&mut self, view: View) -> Result<ViewInfo> {
        let region = self.region(view)?;
        let (resource, desc) = (self.resource(&region).entity, self.resource(&region).seen());
        let (label, bytes) = (self.label(&region), desc.layout(&region.subrange).packed_bytes());
        let nothing = wgpu::Extent3d { width: 0, height: 0, depth_or_array_layers: 0 };
        Ok(match (desc, region.subrange) {
            (ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers, cast }) => {
                ViewInfo {
                    resource,
                    label,
                    bytes,
                    element_bytes: cast.apply(shape).block_bytes().into(),
                    format: Some(cast.apply(shape).format),
                    size: if mips.is_empty() {
                        nothing
                    } else {
                        shape.extent(mips.start, layers.len() as u32)
                    },
                    mips: mips.len() as u32,
                }
            }
            (ResourceDesc::Buffer { element_bytes, .. }, _) => ViewInfo {
                resource,
                label,
                bytes,
                element_bytes,
                format: None,
                size: nothing,
                mips: 0,
            },
            _ => unreachable!("a subrange is of its resource's kind"),
        })
    }
}
