//! Keeps wgpu's own objects from being destroyed while raw calls name them.
//!
//! While any object's hal guard is held, wgpu destroys nothing on that device. But a thread that asks for
//! a second guard can deadlock, so it can't find out for itself whether its other objects still exist.
//! Another thread looks for it. If that one is kept waiting, the first lets go and they try again.

use super::{Context, Vulkan};
use crate::Result;
use crate::error::fault;
use crate::gpu::{HostUse, HostUses, Place};
use ash::vk::{self, Handle};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use wgpu::hal::vulkan::TextureMemory;

/// How long either thread looks out for the other before it sleeps. Waking one takes tens of microseconds.
const WATCH: Duration = Duration::from_micros(200);

impl Context {
    /// Wakes the other thread, if these uses are about to be pinned and will need it.
    pub(in crate::gpu) fn prepare_to_pin(&self, uses: &HostUses) {
        if has_several_objects(uses) {
            let (requests, seen) =
                (self.witness_requests.clone(), self.witness_requests.load(Relaxed));
            self.witness.spawn(move || watch_for(|| requests.load(Relaxed) != seen));
        }
    }

    /// The raw handle of one of wgpu's buffers. It is null if that has been destroyed.
    pub fn buffer_handle(&self, buffer: &wgpu::Buffer) -> u64 {
        // SAFETY: the handle is only copied, and is used only inside `pinned`.
        unsafe { buffer.as_hal::<Vulkan>().map_or(0, |it| it.raw_handle().as_raw()) }
    }

    /// The same for a texture, with whether it may be a surface's. wgpu tells only that its memory is another's.
    pub fn image_handle(&self, texture: &wgpu::Texture) -> (u64, bool) {
        let could_present = self.has_swapchains
            && texture.format().has_color_aspect()
            && (texture.mip_level_count(), texture.depth_or_array_layers(), texture.sample_count())
                == (1, 1, 1);
        // SAFETY: as above.
        unsafe {
            texture.as_hal::<Vulkan>().map_or((vk::Image::null().as_raw(), false), |it| {
                (
                    it.raw_handle().as_raw(),
                    could_present && matches!(it.memory(), TextureMemory::External),
                )
            })
        }
    }

    /// Does `work` while the objects of these uses are sure to exist. It must not use wgpu's buffers or textures.
    pub(super) fn pinned<T>(&self, uses: &HostUses, work: impl FnOnce() -> T) -> Result<T> {
        let destroyed =
            || fault!(Device, "the host has destroyed an import or an export that the frame uses");
        let Some((HostUse { place: first, .. }, _)) = uses.iter().next() else { return Ok(work()) };
        let is_alone = !has_several_objects(uses);
        let (mut work, mut patience) = (Some(work), Duration::from_millis(1));
        loop {
            let (answer, answers) = crossbeam::channel::bounded(1);
            let attempt = while_held(first, || {
                let all_exist = is_alone || {
                    let uses = uses.clone();
                    let exists =
                        move || uses.iter().all(|(it, _)| while_held(&it.place, || ()).is_some());
                    self.witness.spawn(move || _ = answer.send(exists()));
                    self.witness_requests.fetch_add(1, Relaxed);
                    watch_for(|| !answers.is_empty());
                    answers.recv_timeout(patience).ok()?
                };
                Some(work.take().filter(|_| all_exist).map(|work| work()))
            });
            match attempt.ok_or_else(destroyed)? {
                Some(done) => return done.ok_or_else(destroyed),
                None => _ = answers.recv(),
            }
            patience *= 2;
        }
    }
}

fn has_several_objects(uses: &HostUses) -> bool {
    let mut handles = uses.iter().map(|(it, _)| it.place.host().map(|it| it.handle));
    handles.next().is_some_and(|first| handles.any(|it| it != first))
}

fn watch_for(has_happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_happened() && start.elapsed() < WATCH {
        std::thread::yield_now();
    }
}

/// Gives nothing if the object has been destroyed.
fn while_held<T>(place: &Place, work: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: nothing is done through either guard.
    unsafe {
        match place {
            Place::Buffer(slice) => slice.buffer.wgpu.as_hal::<Vulkan>().map(|_guard| work()),
            Place::Texture(texels) => texels.texture.wgpu.as_hal::<Vulkan>().map(|_guard| work()),
        }
    }
}
