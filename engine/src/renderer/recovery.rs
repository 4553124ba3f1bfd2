//! Noticing that the device is lost, and going on with another.

use super::Renderer;
use crate::{ErrorKind, Result, gpu::device_lost};
use bevy_ecs::entity::Entity;

impl Renderer {
    /// Moves the renderer to another device and keeps all its entities. Use it to recover from
    /// [`ErrorKind::DeviceLost`].
    ///
    /// It returns the resources whose contents are lost. Each starts again from the contents that
    /// its component declares, or from zero, and [`Once`](crate::Once) passes run again. Queued
    /// writes and reads are dropped. [`Stream`](crate::Stream)s and exports belong to the old
    /// device, so ask for new ones.
    ///
    /// # How a loss shows
    ///
    /// Once a device is lost, frames, waits, tickets and streams all return `DeviceLost`, and no
    /// thread stays blocked. wgpu silently drops a submission to a lost device, so the error may
    /// not come at once. It comes with the next wait, or within
    /// [`Options::frames_in_flight`](crate::Options::frames_in_flight) frames.
    ///
    /// wgpu treats a device as lost if it runs out of memory for anything other than a buffer or a
    /// texture. wgpu also panics when the driver fails a wait. Heddle catches that panic, unless
    /// the program is built to abort on panics.
    ///
    /// # Errors
    /// As for [`new`](Self::new). After an error, the renderer is unchanged.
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
