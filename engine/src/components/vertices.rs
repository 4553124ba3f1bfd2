use super::View;
use std::borrow::Cow;
use wgpu::{VertexFormat, VertexStepMode};

/// A vertex buffer for a [`Draw`](crate::Draw), with the layout of its elements.
///
/// Attributes follow each other with no padding, and are matched to the vertex shader's inputs by
/// name. An attribute that the shader doesn't use is ignored, so one layout can serve several
/// shaders.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vertices {
    pub(crate) view: View,
    pub(crate) step: VertexStepMode,
    /// Each with its offset.
    pub(crate) attributes: Vec<(Cow<'static, str>, VertexFormat, u64)>,
    pub(crate) stride: u64,
}

impl Vertices {
    /// A buffer with an element for each vertex.
    pub fn new(buffer: impl Into<View>) -> Self {
        let step = VertexStepMode::Vertex;
        Vertices { view: buffer.into(), step, attributes: Vec::new(), stride: 0 }
    }

    /// A buffer with an element for each instance.
    pub fn per_instance(buffer: impl Into<View>) -> Self {
        Vertices { step: VertexStepMode::Instance, ..Vertices::new(buffer) }
    }

    /// Adds the next attribute.
    pub fn attribute(mut self, name: impl Into<Cow<'static, str>>, format: VertexFormat) -> Self {
        self.attributes.push((name.into(), format, self.stride));
        self.skip(format.size() as u32)
    }

    /// Adds padding, between two attributes or after the last one.
    pub fn skip(self, bytes: u32) -> Self {
        Vertices { stride: self.stride + u64::from(bytes), ..self }
    }
}
