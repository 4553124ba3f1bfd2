//! Whether a browser accepted some work, which it says only after the call has returned.
//!
//! A pipeline has a verdict of its own, so that its pass can wait for that and be at fault alone. Any other refusal
//! may have cost a frame that has been counted as run, with its uploads. That can't be undone, so the device
//! then counts as lost. No result reaches the host before the verdicts on the work that made it.

use crate::error::fault;
use crate::{Result, report::Loss};
use std::sync::{Arc, OnceLock};
use wgpu::ErrorFilter::{OutOfMemory, Validation};

type Task = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;

/// A device's verdicts that are on their way, and the callbacks that wait for them, in order.
#[derive(Clone)]
pub(crate) struct Verdicts {
    tasks: async_channel::Sender<Task>,
    loss: Arc<Loss>,
}

/// Whether the browser accepted a pipeline.
pub(crate) struct Verdict(Arc<OnceLock<Result<()>>>);

impl Verdicts {
    pub fn new(loss: &Arc<Loss>) -> Self {
        let (tasks, queue) = async_channel::unbounded::<Task>();
        wasm_bindgen_futures::spawn_local(async move {
            while let Ok(task) = queue.recv().await {
                task.await;
            }
        });
        Verdicts { tasks, loss: loss.clone() }
    }

    /// Runs `work`. If the browser turns out to refuse any of it, the device is lost.
    pub fn guarded<T>(&self, device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T> {
        let loss = self.loss.clone();
        Ok(self.ask(device, work, move |refusal| {
            let Some(refusal) = refusal else { return };
            let error = fault!(
                DeviceLost,
                "the browser refused some work too late for that to be undone: {refusal}"
            );
            loss.declare(error.help(
                "correct that, and start again with `Renderer::replace_device`, which can take the same device",
            ));
        }))
    }

    pub fn on_pipeline<T>(
        &self,
        device: &wgpu::Device,
        create: impl FnOnce() -> T,
    ) -> Result<(T, Verdict)> {
        let verdict = Verdict(Arc::default());
        let outcome = verdict.0.clone();
        let pipeline = self.ask(device, create, move |refusal| {
            let error = refusal.map(|it| fault!(Shader, "the browser refused the shader: {it}"));
            outcome.get_or_init(|| error.map_or(Ok(()), Err));
        });
        Ok((pipeline, verdict))
    }

    /// Makes a callback wait for the verdicts that are on their way when it is called. It gets an error if the device is then lost.
    pub fn after<F: FnOnce(Result<()>) + Send + 'static>(
        &self,
        then: F,
    ) -> impl FnOnce(Result<()>) + Send + use<F> {
        let (verdicts, loss) = (self.clone(), self.loss.clone());
        move |outcome| verdicts.push(async move { then(loss.check().and(outcome)) })
    }

    fn ask<T>(
        &self,
        device: &wgpu::Device,
        work: impl FnOnce() -> T,
        then: impl FnOnce(Option<String>) + Send + 'static,
    ) -> T {
        // wgpu panics on an internal error. Using the object that failed gives a validation error anyway.
        let [outer, inner] = [Validation, OutOfMemory].map(|of| device.push_error_scope(of));
        let value = work();
        let (out_of_memory, invalid) = (inner.pop(), outer.pop());
        self.push(async move {
            let out_of_memory = out_of_memory.await.map(|_| "the GPU is out of memory".to_owned());
            then(out_of_memory.or(invalid.await.map(|it| it.to_string().trim_end().to_owned())));
        });
        value
    }

    fn push(&self, task: impl Future<Output = ()> + Send + 'static) {
        let _ = self.tasks.try_send(Box::pin(task));
    }
}

impl Verdict {
    /// It gives nothing until the browser has answered.
    pub fn get(&self) -> Option<Result<()>> {
        self.0.get().cloned()
    }
}
