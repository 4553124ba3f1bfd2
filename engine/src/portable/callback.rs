//! Calls the host's own recording code.

use crate::error::{fault, suggest};
use crate::gpu::{Place, Shared, guarded};
use crate::{Callback, Result};
use bevy_ecs::entity::Entity;

/// A callback, and what its errors call it.
pub(crate) struct HostPass {
    pub callback: Callback,
    pub entity: Entity,
    pub label: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct CallbackCommand {
    pub pass: Shared<HostPass>,
    /// In the order declared.
    pub places: Vec<Place>,
    /// For debuggers.
    pub label: Option<Box<str>>,
}

impl CallbackCommand {
    /// Gives it a command buffer of its own, so that whatever wgpu refuses is known to be its.
    pub(super) fn record(&self, device: &wgpu::Device) -> Result<wgpu::CommandBuffer> {
        let HostPass { callback, entity, label } = &*self.pass;
        let recorded = guarded(device, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            self.label.iter().for_each(|label| encoder.push_debug_group(label));
            (callback.function)(&mut encoder, &Lent { device, command: self })?;
            self.label.iter().for_each(|_| encoder.pop_debug_group());
            Ok(encoder.finish())
        });
        recorded.flatten().map_err(|error| error.in_pass(*entity, label))
    }
}

/// What a [`Callback`] declared, by name, as wgpu objects.
///
/// Each method fails if the name wasn't declared, or is of the other kind of resource.
pub struct Lent<'a> {
    device: &'a wgpu::Device,
    command: &'a CallbackCommand,
}

impl Lent<'_> {
    /// The device that they belong to.
    pub fn device(&self) -> &wgpu::Device {
        self.device
    }

    /// The declared bytes of a buffer, rounded up to whole words. Bind the slice, since its buffer
    /// may be larger.
    pub fn buffer(&self, name: &str) -> Result<wgpu::BufferSlice<'_>> {
        match self.place(name)? {
            Place::Buffer(slice) => Ok(slice.wgpu()),
            Place::Texture(_) => {
                Err(fault!(Binding, "it is a texture, not a buffer").at_binding(name))
            }
        }
    }

    /// A whole texture, of which only the declared mips and layers may be used.
    pub fn texture(&self, name: &str) -> Result<&wgpu::Texture> {
        Ok(&self.texels(name)?.texture.wgpu)
    }

    /// A view of the declared mips and layers of a texture.
    pub fn view(&self, name: &str) -> Result<wgpu::TextureView> {
        Ok(self.texels(name)?.view(None).wgpu)
    }

    fn texels(&self, name: &str) -> Result<&crate::gpu::Texels> {
        match self.place(name)? {
            Place::Texture(texels) => Ok(texels),
            Place::Buffer(_) => {
                Err(fault!(Binding, "it is a buffer, not a texture").at_binding(name))
            }
        }
    }

    fn place(&self, name: &str) -> Result<&Place> {
        let names = self.command.pass.callback.uses.iter().map(|(name, ..)| &**name);
        let index = names.clone().position(|declared| declared == name).ok_or_else(|| {
            fault!(Binding, "the callback declares nothing of that name")
                .at_binding(name)
                .help(suggest(name, names))
        })?;
        Ok(&self.command.places[index])
    }
}
