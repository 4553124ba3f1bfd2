//! What a callback gets to record with.

use super::Callback;
use crate::Result;
use crate::error::{fault, suggest};

/// The resources that a [`Callback`] declared, as wgpu objects.
///
/// Look each one up by the name that you declared it with. A lookup fails if the name wasn't
/// declared, or if it asks for a buffer as a texture or the reverse.
pub struct Lent<'a> {
    pub(crate) device: &'a wgpu::Device,
    pub(crate) callback: &'a Callback,
    /// In the order declared.
    pub(crate) objects: &'a [LentObject<'a>],
}

/// The declared part of one resource.
pub(crate) enum LentObject<'a> {
    Buffer(wgpu::BufferSlice<'a>),
    Texture(&'a wgpu::Texture, wgpu::TextureViewDescriptor<'static>),
}

impl Lent<'_> {
    /// The device that the resources belong to.
    pub fn device(&self) -> &wgpu::Device {
        self.device
    }

    /// The declared range of a buffer, rounded up to whole 4-byte words. Bind this slice rather
    /// than its whole buffer, which may be larger.
    pub fn buffer(&self, name: &str) -> Result<wgpu::BufferSlice<'_>> {
        match self.object(name)? {
            LentObject::Buffer(slice) => Ok(*slice),
            LentObject::Texture(..) => {
                Err(fault!(Binding, "it is a texture, not a buffer").at_binding(name))
            }
        }
    }

    /// A whole texture, of which only the declared mips and layers may be used.
    pub fn texture(&self, name: &str) -> Result<&wgpu::Texture> {
        Ok(self.texels(name)?.0)
    }

    /// A view of the declared mips and layers of a texture.
    pub fn view(&self, name: &str) -> Result<wgpu::TextureView> {
        self.texels(name).map(|(texture, part)| texture.create_view(part))
    }

    fn texels(
        &self,
        name: &str,
    ) -> Result<(&wgpu::Texture, &wgpu::TextureViewDescriptor<'static>)> {
        match self.object(name)? {
            LentObject::Texture(texture, part) => Ok((texture, part)),
            LentObject::Buffer(_) => {
                Err(fault!(Binding, "it is a buffer, not a texture").at_binding(name))
            }
        }
    }

    fn object(&self, name: &str) -> Result<&LentObject<'_>> {
        let names = self.callback.uses.iter().map(|(name, ..)| &**name);
        let index = names.clone().position(|declared| declared == name).ok_or_else(|| {
            fault!(Binding, "the callback declares nothing of that name")
                .at_binding(name)
                .help(suggest(name, names))
        })?;
        Ok(&self.objects[index])
    }
}
