//! Noticing that the device is lost, and going on with another.

use super::Renderer;
use crate::{ErrorKind, Result, gpu::device_lost};
use bevy_ecs::entity::Entity;

impl Renderer {
    /// Goes on with the same entities on another device, as after [`ErrorKind::DeviceLost`].
    ///
    /// Returns the resources whose contents are lost. Each starts again from its component's contents,
    /// or from zero, and run-once passes run again. Queued writes and reads are dropped, and
    /// [`Stream`](crate::Stream)s end with their device. Exports need asking for again.
    ///
    /// # Errors
    /// As for [`new`](Self::new), and then nothing has changed.
    pub fn replace_device(
        &mut self,
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
    ) -> Result<Vec<Entity>> {
        let (options, events) = (self.options.clone(), self.events.clone());
        let new = Renderer::sending_to(events, adapter, device, queue, options)?;
        let mut old = std::mem::replace(self, new);
        old.gpu.loss.declare(device_lost("another has replaced it"));
        old.compiler.forget_device();

        self.scene = std::mem::take(&mut old.scene);
        self.scene.rearm_all();
        self.scene.update_all_members(&self.gpu.caps);
        self.store.arena.inherit_params(&old.store.arena);
        self.frames = old.frames;
        let mut lost: Vec<_> = old.store.stored().collect();
        lost.sort_unstable_by_key(|entity| entity.index_u32());
        Ok(lost)
    }

    /// Passes on an outcome. If that says the device is lost, nothing waits for it any longer.
    pub(crate) fn check_device_lost<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| {
            if error.kind() == ErrorKind::DeviceLost {
                self.gpu.loss.declare(error.clone());
                self.inbox.close();
            }
        })
    }
}
