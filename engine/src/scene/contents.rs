//! What a resource starts with.

use super::{Node, ResourceDesc, Subrange};
use crate::capabilities::Capabilities;
use crate::components::Definition;
use crate::{Result, error::fault};
use std::sync::Arc;

impl ResourceDesc {
    /// Those that its definition gives, and the part that they fill.
    pub fn first_contents(
        self,
        node: &Node,
        caps: &Capabilities,
    ) -> Result<Option<(Arc<[u8]>, Subrange)>> {
        let contents = match &node.definition {
            Definition::Buffer(buffer) => buffer.first_contents(self.bytes()),
            Definition::Texture(texture) => texture.contents.clone(),
            _ => None,
        };
        let Some(contents) = contents else { return Ok(None) };
        self.check_writable(node, &self.whole())?;
        caps.check_copy_target(node, self.shape())?;
        let filled = initial_subrange(node, self, contents.len() as u64)?;
        self.layout(&filled).stageable(caps)?;
        Ok(Some((contents, filled)))
    }
}

fn initial_subrange(node: &Node, desc: ResourceDesc, len: u64) -> Result<Subrange> {
    match desc {
        ResourceDesc::Buffer { bytes, .. } if len <= bytes => Ok(Subrange::Bytes(0..len)),
        ResourceDesc::Texture { .. } if len == desc.bytes() => Ok(desc.whole()),
        ResourceDesc::Texture { shape, .. } if len == shape.packed_bytes(0..1, shape.layers()) => {
            Ok(Subrange::texels(0..1, 0..shape.layers()))
        }
        _ => Err(fault!(Size, "{node} has {} bytes, and its contents have {len}", desc.bytes())),
    }
}
