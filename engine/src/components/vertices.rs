use super::View;
use std::borrow::Cow;
use wgpu::{VertexFormat, VertexStepMode};

/// A buffer that a [`Draw`](crate::Draw) takes vertex inputs from, and the fields of its elements.
///
/// Fields follow each other with no padding, and go by the names of the vertex shader's inputs. One
/// that the shader doesn't take is passed over, so one description can serve several shaders.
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

    /// Adds the next field.
    pub fn attribute(mut self, name: impl Into<Cow<'static, str>>, format: VertexFormat) -> Self {
        self.attributes.push((name.into(), format, self.stride));
        self.skip(format.size() as u32)
    }

    /// Adds bytes that are no field, between two fields or after the last.
    pub fn skip(self, bytes: u32) -> Self {
        Vertices { stride: self.stride + u64::from(bytes), ..self }
    }
}
