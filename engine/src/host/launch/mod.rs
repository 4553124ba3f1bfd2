//! Running one kernel on the host's arrays, with no world and no graph.

mod array;
mod prepared;
mod request;
mod run;

pub use array::Array;
pub use request::Launch;

use crate::gpu::Gpu;
use crate::pipelines::Compiler;
use crate::util::ThreadPool;
use crate::{Counters, Options, Result, Shader};
use prepared::Prepared;
use std::{sync::Arc, time::Duration};

/// How many launches stay prepared, and how much memory they may hold between launches. The
/// latest stays whatever its size.
const MAX_PREPARED: usize = 64;
const MAX_PREPARED_BYTES: u64 = 256 << 20;

/// Runs one compute shader without a graph. It uploads your arrays, runs the kernel, waits, and
/// reads the results back.
///
/// ```
/// use heddle::{Launch, Launcher, Shader};
///
/// let double = Shader::wgsl("
///     @group(0) @binding(0) var<storage, read> src: array<f32>;
///     @group(0) @binding(1) var<storage, read_write> dst: array<f32>;
///     @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
///         dst[id.x] = 2.0 * src[id.x];
///     }");
/// let mut doubled = [0f32; 2];
/// let launch = Launch::new([2, 1, 1]).input(&[1f32, 2.0]).output(&mut doubled);
/// Launcher::headless()?.launch(&double, launch)?;
/// assert_eq!(doubled, [2.0, 4.0]);
/// # Ok::<(), heddle::Error>(())
/// ```
///
/// # Repeated launches
///
/// A launch that has the same kernel, specialization and argument sizes as a recent one reuses
/// that launch's pipeline, buffers and bindings, and takes one submission. The Vulkan executor
/// also reuses the recorded commands, unless the workgroup counts or the immediates have changed.
///
/// A launcher keeps these objects for its last 64 distinct launches, up to 256 MiB in all. It
/// always keeps those of the latest launch, whatever their size.
pub struct Launcher {
    /// The latest is last.
    prepared: Vec<Prepared>,
    compiler: Compiler,
    /// It has no threads, since a launch has nothing else to do while it waits.
    workers: ThreadPool,
    launches: u64,
    gpu: Arc<Gpu>,
    queue: wgpu::Queue,
}

/// How long the parts of a launch took. None of these includes compiling, or copying to and from
/// your arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchTimes {
    /// The time of the kernel alone, from the GPU's timestamps, or `None` if the device has none.
    /// The portable executor needs the device feature `TIMESTAMP_QUERY` for this.
    pub shader: Option<Duration>,
    /// The time taken to record and submit the commands.
    pub submit: Duration,
    /// The time from the submission until the results arrived.
    pub wait: Duration,
}

impl Launcher {
    /// A launcher on a [device of its own](crate::headless_device), with default options.
    ///
    /// # Errors
    /// If there is no GPU and no software driver.
    pub fn headless() -> Result<Self> {
        let (adapter, device, queue) = crate::headless_device()?;
        Launcher::new(&adapter, &device, &queue, Options::default())
    }

    /// A launcher on your own device. It uses only these options: the executor, the memory pool,
    /// the shader cache and the size of the largest resource.
    ///
    /// # Errors
    /// As for [`Renderer::new`](crate::Renderer::new).
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
    ) -> Result<Self> {
        Gpu::new(adapter, device, options.gpu_settings()).map(|gpu| Launcher {
            prepared: Vec::new(),
            compiler: Compiler::new(&gpu, options.shader_cache, 0),
            workers: ThreadPool::new("", 0),
            launches: 0,
            gpu,
            queue: queue.clone(),
        })
    }

    /// Runs the kernel once, and returns when its outputs are filled.
    ///
    /// # Errors
    /// If the shader doesn't compile, the launch doesn't match the shader, or the device fails.
    /// The outputs are then unchanged.
    pub fn launch(&mut self, shader: &Shader, mut launch: Launch) -> Result<LaunchTimes> {
        puffin::profile_function!();
        launch.check(&self.gpu)?;
        let mut prepared = match self.prepared.iter().rposition(|it| it.suits(shader, &launch)) {
            Some(index) => self.prepared.remove(index),
            None => self.prepare(shader, &launch)?,
        };
        // After a failure its staging memory may be in any state, so it isn't kept.
        let timings = prepared.run(&self.gpu, &self.queue, &self.workers, &mut launch)?;
        self.prepared.push(prepared);
        self.launches += 1;
        self.gpu.end_frame();
        Ok(timings)
    }

    /// How much work has been done and how much memory is held. Each launch counts as a frame.
    pub fn counters(&self) -> Counters {
        let cached_objects = self.prepared.len() as u64;
        Counters { frames: self.launches, cached_objects, ..self.gpu.counters() }
    }

    fn prepare(&mut self, shader: &Shader, launch: &Launch) -> Result<Prepared> {
        let is_full = |launcher: &Launcher| {
            launcher.prepared.len() >= MAX_PREPARED
                || launcher.gpu.live_bytes() + launch.gpu_bytes() > MAX_PREPARED_BYTES
        };
        while !self.prepared.is_empty() && is_full(self) {
            self.prepared.remove(0);
        }
        let prepared = Prepared::new(&self.gpu, &self.queue, &mut self.compiler, shader, launch);
        self.compiler.sweep();
        prepared
    }
}
