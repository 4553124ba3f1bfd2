//! Joins the scene's descriptions of resources to objects on the device.

use crate::gpu::{Layout, Object, Place, Slice, Texels};
use crate::scene::{ResourceDesc, Subrange};

impl ResourceDesc {
    pub fn of_import(object: &Object) -> ResourceDesc {
        match object {
            Object::Buffer(buffer) => ResourceDesc::Buffer {
                bytes: buffer.bytes().end - buffer.bytes().start,
                element_bytes: 1,
                // A range can be mirrored in a buffer that has the usages which its own lacks.
                usage: buffer
                    .range
                    .as_ref()
                    .map_or(buffer.wgpu.usage(), |_| wgpu::BufferUsages::all()),
            },
            Object::Texture(texture) => {
                ResourceDesc::Texture { shape: texture.shape, usage: texture.wgpu.usage() }
            }
        }
    }

    /// A texture with the size of a viewport, if there is one.
    pub fn within(mut self, viewport: Option<[u32; 4]>) -> ResourceDesc {
        if let (ResourceDesc::Texture { shape, .. }, Some([_, _, width, height])) =
            (&mut self, viewport)
        {
            shape.size = wgpu::Extent3d { width, height, ..shape.size };
        }
        self
    }

    pub fn layout(&self, subrange: &Subrange) -> Layout {
        match (self, subrange) {
            (_, Subrange::Bytes(range)) => Layout::Bytes(range.end - range.start),
            (&ResourceDesc::Texture { shape, .. }, Subrange::Texels { mips, layers, cast }) => {
                Layout::Texels {
                    shape: cast.apply(shape),
                    mips: mips.clone(),
                    layers: layers.len() as u32,
                }
            }
            (ResourceDesc::Buffer { .. }, Subrange::Texels { .. }) => {
                unreachable!("`narrow` refuses this")
            }
        }
    }
}

impl Subrange {
    /// This part of a resource that lives in `object` from byte `base` on.
    pub fn place(&self, object: &Object, base: u64) -> Place {
        match (self.clone(), object) {
            (Subrange::Bytes(range), Object::Buffer(buffer)) => {
                let start = buffer.range.as_ref().map_or(base, |it| it.start) + range.start;
                Place::Buffer(Slice::new(buffer, start, range.end - range.start))
            }
            (Subrange::Texels { mips, layers, cast }, Object::Texture(texture)) => {
                Place::Texture(Texels { cast, ..Texels::new(texture, mips, layers) })
            }
            _ => unreachable!("a resource's object has the resource's form"),
        }
    }
}
