//! Lets a dispatch follow what is known only when its graph runs: sizes, formats and element types.

use super::{Dispatch, View};
use crate::Result;
use bevy_ecs::entity::Entity;

/// The size and format that a view has when its graph runs. [`Dispatch::adapt`] and
/// [`Dispatch::only_if`] pass these to your function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewInfo {
    /// The buffer or texture that the view is part of.
    pub resource: Entity,
    /// How error messages name the resource: its `Name` in quotes, or else its entity id.
    pub label: String,
    /// Its size in bytes. A texture's texels count as tightly packed.
    pub bytes: u64,
    /// The size of a texel, or of a buffer's element. It is 1 for a buffer with no element type,
    /// such as an import.
    pub element_bytes: u64,
    /// A texture's format. A buffer has none.
    pub format: Option<wgpu::TextureFormat>,
    /// The size of its first mip level, with the view's layers. A buffer's is zero.
    pub size: wgpu::Extent3d,
    /// How many mip levels it has. A buffer has none.
    pub mips: u32,
}

/// A function, and the views that it looks at.
#[derive(Clone, Debug)]
pub(crate) struct OfViews<F> {
    pub views: Vec<View>,
    pub function: F,
}

/// It changes or refuses a dispatch.
pub(crate) type Adapter = OfViews<fn(Dispatch, &[ViewInfo]) -> Result<Dispatch>>;

/// It says whether a pass is needed.
pub(crate) type Predicate = OfViews<fn(&[ViewInfo]) -> bool>;

impl<F> OfViews<F> {
    pub fn new(views: impl IntoIterator<Item: Into<View>>, function: F) -> Self {
        OfViews { views: views.into_iter().map(Into::into).collect(), function }
    }
}

/// One function may have two addresses, which costs only a needless check of the pass.
impl<F: PartialEq> PartialEq for OfViews<F> {
    fn eq(&self, other: &Self) -> bool {
        self.views == other.views && self.function == other.function
    }
}
