//! Waiting for the GPU and for shaders, with and without blocking.

use super::{HostObject, Instance, Renderer, Waits};
use crate::{Result, Ticket, gpu};
use bevy_ecs::entity::Entity;

impl Renderer {
    /// Blocks until every submitted frame has finished and its events are sent.
    ///
    /// # Errors
    /// If the device is lost.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(&mut self) -> Result<()> {
        self.gpu.loss.check()?;
        let outcome = self.blocking_wait()();
        self.check_device_lost(outcome)
    }

    /// Waits until every submitted frame has finished and its events are sent, without blocking the thread.
    /// It works on any executor of futures.
    ///
    /// # Errors
    /// If the device is lost, or a browser has refused any of the work.
    pub async fn wait_async(&mut self) -> Result<()> {
        self.gpu.loss.check()?;
        let (reply, ticket) = Ticket::new(&self.gpu.loss);
        let done = self.gpu.verdicts.after(move |outcome| reply.send(outcome));
        if cfg!(target_family = "wasm") {
            // WebGPU finishes the mappings that were asked for before it calls back.
            self.queue.on_submitted_work_done(|| done(Ok(())));
        } else {
            let wait = self.blocking_wait();
            self.waiter.spawn(|| done(wait()));
        }
        let outcome = ticket.wait_async().await;
        self.check_device_lost(outcome)
    }

    /// Compiles the shaders that a frame of this graph needs, and waits for them without blocking the thread.
    /// In a browser that includes hearing whether it accepts them. It records nothing.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub async fn compile_async(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<()> {
        let instance = graph.into();
        loop {
            self.compiler.collect_async(|shader| self.scene.touch(shader)).await;
            self.refresh(instance, imports, Waits::UntilBlocked, true)?;
            if !self.compiler.is_busy() {
                return Ok(());
            }
        }
    }

    /// A wait for the frames so far, for any thread to make.
    fn blocking_wait(&mut self) -> impl FnOnce() -> Result<()> + Send + use<> {
        let (device, newest) = (self.device().clone(), self.in_flight.drain(..).next_back());
        let undelivered = std::mem::take(&mut self.store.undelivered);
        // If the wait is abandoned, the next one must cover these frames too.
        let later = self.store.undelivered.clone();
        move || {
            puffin::profile_scope!("wait");
            // Only a wait for a certain frame tells whether that reached the device.
            gpu::poll(&device, until(newest))?;
            gpu::poll(&device, until(None))?;
            // Another thread that polls the device may have taken the callbacks, and still be running them.
            undelivered.wait();
            drop(later);
            Ok(())
        }
    }

    /// Waits for the oldest frame, if as many as are allowed are in flight. A browser paces frames itself.
    pub(super) fn make_room(&mut self) -> Result<()> {
        self.gpu.loss.check()?;
        if self.in_flight.len() >= self.options.frames_in_flight {
            puffin::profile_scope!("wait");
            let oldest = self.in_flight.pop_front();
            self.poll(until(oldest))?;
        }
        Ok(())
    }

    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        self.gpu.loss.check()?;
        self.check_device_lost(gpu::poll(self.device(), how))
    }
}

fn until(submission_index: Option<wgpu::SubmissionIndex>) -> wgpu::PollType {
    wgpu::PollType::Wait { submission_index, timeout: None }
}
