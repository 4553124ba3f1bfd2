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

/// Uploads arrays, runs a kernel on them, waits, and reads the results back.
///
/// A launch with the same kernel, specialization and argument sizes as a recent one reuses its
/// pipeline, buffers and bindings. On the Vulkan executor it replays its commands too, unless its
/// workgroup counts or immediates have changed.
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

/// Where a launch's time went. Compiling, and copying to and from the arrays, are in none of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchTimes {
    /// The kernel alone, by the GPU's clock, if it has one. The portable executor needs the device
    /// feature `TIMESTAMP_QUERY` for it.
    pub shader: Option<Duration>,
    /// Recording and submitting the commands.
    pub submit: Duration,
    /// From then until the results had arrived.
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

    /// A launcher on the host's device. Of the options, it heeds the executor, the pool, the shader
    /// cache and the largest resource.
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
    /// If the shader is at fault, the launch doesn't suit it, or the device fails. The outputs are
    /// then as they were.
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
