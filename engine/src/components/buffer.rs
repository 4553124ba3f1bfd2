use super::{Lifetime, Relative, Start, lifetime_methods};
use bevy_ecs::{component::Component, entity::Entity};
use std::sync::Arc;

/// A GPU buffer.
///
/// By default a buffer is *persistent*: it starts as zeros and keeps its contents between frames.
/// [`transient`](Self::transient), [`history`](Self::history) and [`exported`](Self::exported)
/// choose other lifetimes.
///
/// ```
/// # use heddle::Buffer;
/// let weights = Buffer::from_slice(&[0.25f32, 0.5, 0.25]);
/// let scratch = Buffer::of::<[f32; 4]>(1000).transient();
/// let counter = Buffer::of::<u32>(1).transient_zeroed();
/// ```
///
/// To resize a persistent buffer, insert a `Buffer` of another size on the same entity. The old
/// contents are kept as far as they fit, in whole 4-byte words. If the new `Buffer` has contents
/// of its own, those are written instead.
///
/// The size is limited by the device, and by
/// [`Options::max_resource_bytes`](crate::Options::max_resource_bytes).
#[derive(Component, Clone, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::retired)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities, on_discard = crate::components::hooks::superseded::<Self>)]
#[must_use]
pub struct Buffer {
    pub(crate) bytes: u64,
    pub(crate) element_bytes: u64,
    pub(crate) relative: Option<Box<Relative>>,
    pub(crate) lifetime: Lifetime,
    pub(crate) contents: Option<Arc<[u8]>>,
    /// Whether its contents are those of a buffer that it replaced, and so may be too long.
    pub(crate) inherits: bool,
}

impl Buffer {
    /// A buffer of this many bytes.
    pub fn new(bytes: u64) -> Self {
        Buffer {
            bytes,
            element_bytes: 1,
            relative: None,
            lifetime: Lifetime::Persistent,
            contents: None,
            inherits: false,
        }
    }

    /// A buffer of `len` elements. Their size is checked against the shaders that bind it.
    pub fn of<T>(len: usize) -> Self {
        let element_bytes = size_of::<T>() as u64;
        Buffer { element_bytes, ..Buffer::new(element_bytes.saturating_mul(len as u64)) }
    }

    /// A buffer whose size follows that of `base`, which is a resource, an import or a view
    /// entity.
    ///
    /// If `base` is a buffer, this one has `scale` times as many bytes. If `base` is a texture,
    /// this one has `scale` elements for each texel of one layer. The size is rounded up to whole
    /// elements.
    pub fn relative<T>(base: Entity, scale: f64) -> Self {
        Buffer { relative: Some(Box::new(Relative::new(base, scale))), ..Buffer::of::<T>(0) }
    }

    /// A buffer that starts with these elements.
    pub fn from_slice<T: bytemuck::NoUninit>(elements: &[T]) -> Self {
        Buffer::of::<T>(elements.len()).with_contents(elements)
    }

    lifetime_methods!();

    /// Its size in bytes, or zero if that is relative.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// What it starts with, once it is known to have this many bytes.
    pub(crate) fn first_contents(&self, bytes: u64) -> Option<Arc<[u8]>> {
        let contents = self.contents.as_ref()?;
        let is_cut = self.inherits && contents.len() as u64 > bytes;
        Some(if is_cut { contents[..bytes as usize].into() } else { contents.clone() })
    }
}
