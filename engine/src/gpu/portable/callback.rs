//! Calls the host's own recording code.

use crate::components::LentObject;
use crate::gpu::{CallbackCommand, Gpu, HostPass, Place};
use crate::{Lent, Result};

impl CallbackCommand {
    /// Gives it a command buffer of its own, so that whatever wgpu refuses is known to be its.
    pub(super) fn record(&self, gpu: &Gpu) -> Result<wgpu::CommandBuffer> {
        let device = &gpu.device;
        let HostPass { callback, entity, label } = &*self.pass;
        let objects = self.places.iter().map(|place| match place {
            Place::Buffer(slice) => LentObject::Buffer(slice.wgpu()),
            Place::Texture(it) => LentObject::Texture(&it.texture.wgpu, it.view_descriptor(None)),
        });
        let objects: smallvec::SmallVec<[_; 4]> = objects.collect();
        let recorded = gpu.guarded(|| {
            let mut encoder = device.create_command_encoder(&Default::default());
            self.label.iter().for_each(|label| encoder.push_debug_group(label));
            (callback.function)(&mut encoder, &Lent { device, callback, objects: &objects })?;
            self.label.iter().for_each(|_| encoder.pop_debug_group());
            Ok(encoder.finish())
        });
        recorded.flatten().map_err(|error| error.in_pass(*entity, label))
    }
}
