//! Refuses what wgpu's GL back end accepts and then gets wrong.
//!
//! It has no texture views. Each texture gets one GL target from its shape, and is always bound whole.

use super::Capabilities;
use crate::components::TextureShape;
use crate::{Error, Result, error::fault};
use std::fmt::Display;
use wgpu::{DownlevelFlags, TextureDimension, TextureViewDimension as ViewDimension};

/// Where a copy goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CopyTo {
    Texture,
    Buffer,
    /// From this slice on, if the texture is 3D.
    Host {
        first_slice: u32,
    },
}

impl Capabilities {
    /// A buffer has no shape.
    pub fn check_copy_source(
        &self,
        name: impl Display,
        source: Option<TextureShape>,
        to: CopyTo,
    ) -> Result<()> {
        let (Some(shape), true) = (&source, self.is_gl) else { return Ok(()) };
        let copies_depth = to != CopyTo::Texture
            && self.downlevel.contains(DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES);
        let what = match target(shape) {
            _ if shape.samples > 1 => "copy from a multisampled texture",
            _ if shape.format.is_depth_stencil_format() && !copies_depth => {
                "copy from a depth texture"
            }
            _ if shape.is_compressed() => "copy from a compressed texture",
            ViewDimension::Cube | ViewDimension::CubeArray => {
                "copy from a cube: a square texture with a multiple of 6 layers"
            }
            ViewDimension::D3
                if shape.size.depth_or_array_layers > 1
                    && to != (CopyTo::Host { first_slice: 0 }) =>
            {
                "copy from a 3D texture, except to the host from its first slice on"
            }
            _ => return Ok(()),
        };
        Err(refusal(name, what))
    }

    /// For bytes from a buffer or from the host.
    pub fn check_copy_target(
        &self,
        name: impl Display,
        target: Option<TextureShape>,
    ) -> Result<()> {
        let copies_depth = self.downlevel.contains(DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES);
        match target {
            Some(shape) if shape.format.is_depth_stencil_format() && !copies_depth => {
                Err(refusal(name, "copy bytes into a depth texture"))
            }
            Some(shape) if shape.is_compressed() && self.is_gl => {
                Err(refusal(name, "copy bytes into a compressed texture"))
            }
            _ => Ok(()),
        }
    }

    /// For a read-only target that a draw binds. GL needs a copy of it to test against, and can't copy stencil values.
    pub fn check_bound_target(
        &self,
        name: impl Display,
        format: wgpu::TextureFormat,
    ) -> Result<()> {
        match self.is_gl && format.has_stencil_aspect() {
            true => Err(refusal(name, "bind a target that has stencil values")),
            false => Ok(()),
        }
    }

    /// wgpu never turns on GL's restart index, and the indices that a draw will find aren't known here.
    pub fn check_indexed(&self, topology: wgpu::PrimitiveTopology) -> Result<()> {
        if !self.is_gl || !topology.is_strip() {
            return Ok(());
        }
        let error = fault!(
            Unsupported,
            "GL can't draw an indexed {topology:?}, as it never restarts a strip"
        );
        Err(error.help("draw a list, or a strip without indices"))
    }

    /// For a view of this many mip levels and layers.
    pub fn check_view(
        &self,
        name: impl Display,
        shape: &TextureShape,
        (dimension, is_storage): (ViewDimension, bool),
        (mips, layers): (usize, usize),
    ) -> Result<()> {
        if !self.is_gl {
            return Ok(());
        }
        let what = match (dimension, is_storage) {
            _ if shape.samples > 1 => "bind a multisampled texture".to_owned(),
            (ViewDimension::D1, _) => "bind a 1D texture".to_owned(),
            _ if shape.format == wgpu::TextureFormat::Stencil8 => "bind stencil values".to_owned(),
            (ViewDimension::D2, true) => return Ok(()),
            (ViewDimension::D3, true) if shape.size.depth_or_array_layers > 1 => {
                "bind a 3D storage texture".to_owned()
            }
            (_, false) if mips != shape.mips as usize => "sample only some mip levels".to_owned(),
            _ if layers != shape.layers() as usize => "bind only some layers".to_owned(),
            _ if dimension != target(shape) => {
                format!("bind as {dimension:?} a texture that it takes to be {:?}", target(shape))
            }
            _ => return Ok(()),
        };
        Err(refusal(name, &what))
    }
}

fn target(shape: &TextureShape) -> ViewDimension {
    let is_square = shape.size.width == shape.size.height;
    match (shape.dimension, shape.layers()) {
        (TextureDimension::D1, _) => ViewDimension::D1,
        (TextureDimension::D3, _) => ViewDimension::D3,
        (_, 1) => ViewDimension::D2,
        (_, 6) if is_square => ViewDimension::Cube,
        (_, layers) if is_square && layers.is_multiple_of(6) => ViewDimension::CubeArray,
        _ => ViewDimension::D2Array,
    }
}

fn refusal(name: impl Display, what: &str) -> Error {
    fault!(Unsupported, "{name} can't be used this way on GL, which can't {what}")
        .help("use another of wgpu's back ends")
}
