//! How a renderer runs its graphs.

use crate::gpu::{Executor, Settings};
use crate::{GpuTiming, PoolConfig, ShaderCache};
use std::time::Duration;

/// A renderer's settings. For a correct graph they change the cost, and never the result.
///
/// ```
/// let suspicious = heddle::Options::default().aliasing(false).poison(true);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) executor: Option<Executor>,
    pub(crate) aliasing: bool,
    pub(crate) reordering: bool,
    fusion: bool,
    pub(crate) replay: bool,
    pub(crate) poison: bool,
    pub(crate) labels: bool,
    /// Changed by [`Renderer::set_gpu_timing`](crate::Renderer::set_gpu_timing).
    pub(crate) gpu_timing: GpuTiming,
    pub(crate) threads: usize,
    pub(crate) frames_in_flight: usize,
    pub(crate) budget: Option<u64>,
    pub(crate) packing_time: Option<Duration>,
    pub(crate) staging_bytes: u64,
    pub(crate) event_backlog: u64,
    pub(crate) pool: PoolConfig,
    pub(crate) shader_cache: Option<ShaderCache>,
    pub(crate) max_resource_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            executor: None,
            aliasing: true,
            reordering: true,
            fusion: true,
            replay: true,
            poison: false,
            labels: false,
            gpu_timing: GpuTiming::Off,
            threads: 1,
            frames_in_flight: 3,
            budget: None,
            packing_time: None,
            staging_bytes: 64 << 20,
            event_backlog: 256 << 20,
            pool: PoolConfig::default(),
            shader_cache: None,
            max_resource_bytes: 4 << 30,
        }
        .threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)))
    }
}

impl Options {
    pub(crate) fn gpu_settings(&self) -> Settings {
        let Options { executor, pool, labels, max_resource_bytes, .. } = *self;
        let disk_cache = self.shader_cache.as_ref().and_then(ShaderCache::disk);
        Settings { executor, pool, labels, max_resource_bytes, disk_cache }
    }

    /// Poison, labels and the times of passes all need each pass to have its own dispatch.
    pub(crate) fn fuses(&self) -> bool {
        self.fusion && !self.poison && !self.labels && self.gpu_timing != GpuTiming::Passes
    }

    /// Insists on one executor. The default is [`Executor::best_for`] the adapter.
    pub fn executor(self, executor: Executor) -> Self {
        Options { executor: Some(executor), ..self }
    }

    /// Whether transients share memory. On by default.
    pub fn aliasing(self, aliasing: bool) -> Self {
        Options { aliasing, ..self }
    }

    /// Whether independent passes run together. Off, they run one by one as written.
    pub fn reordering(self, reordering: bool) -> Self {
        Options { reordering, ..self }
    }

    /// Whether an element-wise dispatch runs inside the one that reads its result, so that the transient between
    /// them never exists. On by default. [Poison](Self::poison), [labels](Self::labels) and
    /// [`GpuTiming::Passes`] turn it off too.
    pub fn fusion(self, fusion: bool) -> Self {
        Options { fusion, ..self }
    }

    /// Whether the Vulkan executor reuses its command buffers. On by default.
    pub fn replay(self, replay: bool) -> Self {
        Options { replay, ..self }
    }

    /// Fills each transient with [`POISON`](crate::POISON) before its first use, so that a read
    /// of unwritten bytes shows. Off by default.
    pub fn poison(self, poison: bool) -> Self {
        Options { poison, ..self }
    }

    /// Labels each pass and draw with its `Name`, for a debugger such as RenderDoc, and keeps named
    /// objects from being reused under another name. Labelled dispatches are not fused or batched. Off by default.
    pub fn labels(self, labels: bool) -> Self {
        Options { labels, ..self }
    }

    /// The most threads that record, the caller's included; and as many others that compile shaders.
    /// 1 turns both off, so that shaders compile within the frame that needs them. On the Vulkan executor, a frame
    /// with several imports still has one more thread check that they all exist.
    /// The default is the number of cores, up to 8. On the web it is always 1.
    pub fn threads(self, threads: usize) -> Self {
        Options { threads: if cfg!(target_family = "wasm") { 1 } else { threads.max(1) }, ..self }
    }

    /// How many frames may be unfinished before recording another waits. Those of one
    /// [`Submission`](crate::Submission) count as one. The default is 3. On the web nothing waits,
    /// since the browser paces frames.
    pub fn frames_in_flight(self, frames: usize) -> Self {
        Options { frames_in_flight: frames.max(1), ..self }
    }

    /// The most bytes that a graph's transients may pack into; waves narrow to fit. By default,
    /// waves widen until 128 MiB more are live than the written order needs.
    pub fn budget(self, bytes: u64) -> Self {
        Options { budget: Some(bytes), ..self }
    }

    /// Lets each new plan search this long for a tighter packing of its transients, or twice that
    /// to meet a budget. By default it gets about a millisecond, or up to a hundred for a budget.
    pub fn packing_time(self, time: Duration) -> Self {
        Options { packing_time: Some(time), ..self }
    }

    /// How many bytes [`Stream`](crate::Stream)s may have under way in each direction. The default is
    /// 64 MiB.
    pub fn staging_bytes(self, bytes: u64) -> Self {
        Options { staging_bytes: bytes, ..self }
    }

    /// How many bytes of [events](crate::Events) may wait to be taken. The default is 256 MiB, and each
    /// event counts as 256 bytes and its data. Once more than that has waited for several frames,
    /// recording a graph is an error until they are taken.
    pub fn event_backlog(self, bytes: u64) -> Self {
        Options { event_backlog: bytes, ..self }
    }

    /// The limits and block sizes of the Vulkan executor's device memory. The portable executor's
    /// memory is wgpu's.
    pub fn pool(self, pool: PoolConfig) -> Self {
        Options { pool, ..self }
    }

    /// Uses this cache, which may be shared or on disk, in place of one of the renderer's own.
    pub fn shader_cache(self, cache: ShaderCache) -> Self {
        Options { shader_cache: Some(cache), ..self }
    }

    /// The largest buffer or texture allowed, where the device would allow more. The default is
    /// 4 GiB, so that a size computed wrongly is an error and doesn't exhaust the machine.
    pub fn max_resource_bytes(self, bytes: u64) -> Self {
        Options { max_resource_bytes: bytes, ..self }
    }
}
