//! How a renderer runs its graphs.

use crate::gpu::{Executor, Settings};
use crate::{GpuTiming, PoolConfig, ShaderCache};
use std::time::Duration;

/// A renderer's settings. For a correct graph, they change what a frame costs but never its
/// result.
///
/// That makes them useful for finding a race or a read of unwritten memory. Turn off
/// [`aliasing`](Self::aliasing), [`reordering`](Self::reordering), [`fusion`](Self::fusion),
/// [`threads`](Self::threads) and [`replay`](Self::replay) one by one, or turn on
/// [`poison`](Self::poison), and see whether the result changes.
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
        .threads(match cfg!(target_family = "wasm") {
            true => 2,
            false => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8)),
        })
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

    /// Requires this executor. The default is the one that [`Executor::best_for`] gives for the
    /// adapter.
    pub fn executor(self, executor: Executor) -> Self {
        Options { executor: Some(executor), ..self }
    }

    /// Whether transients that are not in use at the same time share memory. On by default.
    ///
    /// The Vulkan executor puts buffers and textures of any format in one heap, so any of them can
    /// share. wgpu can't do that, so the portable executor shares a texture only with others of
    /// the same description.
    ///
    /// Frames don't overlap on the GPU, so all of a renderer's graphs use the same heaps. A heap
    /// shrinks once no graph has needed half of it for 16 frames.
    pub fn aliasing(self, aliasing: bool) -> Self {
        Options { aliasing, ..self }
    }

    /// Whether independent passes may run at the same time. On by default. When it is off, passes
    /// run one by one, in the order written.
    pub fn reordering(self, reordering: bool) -> Self {
        Options { reordering, ..self }
    }

    /// Whether Heddle fuses dispatches. On by default.
    ///
    /// When one dispatch (the *writer*) fills a transient element by element, and another (the
    /// *reader*) reads it in the same way, Heddle compiles one shader that does both. The
    /// transient is then never allocated.
    ///
    /// [`poison`](Self::poison), [`labels`](Self::labels) and [`GpuTiming::Passes`] also turn
    /// fusion off, because they need each pass to have its own dispatch.
    ///
    /// # When two passes are fused
    ///
    /// A thread's *own element* is the one at its global position. Examples are `dst[id.x]`,
    /// `dst[id.y * WIDTH + id.x]` with a constant width, and the texel at `id.xy`. Heddle fuses
    /// two passes only if it can prove all of the following:
    ///
    /// - The writer has one output, and each thread writes at most its own element. It may read
    ///   anything, and it may return early. An element that it skips reads as zero.
    /// - The writer uses no barriers, atomics, workgroup memory, subgroup operations or
    ///   immediates.
    /// - Each thread of the reader reads only its own element of the transient, and doesn't write
    ///   the transient. The reader may do anything else, and may have other outputs.
    /// - Both shaders are WGSL, and neither binds a table or a binding array.
    /// - The sizes of both dispatches are known on the CPU, and both run under the same
    ///   [`If`](crate::If) or [`While`](crate::While).
    /// - The transient is an array of 32-bit numbers, an array of small structs of those, or one
    ///   layer of a texture.
    /// - No other pass uses the transient, unless every pass that writes it binds it with
    ///   [`Dispatch::overwrite`](crate::Dispatch::overwrite). A [`Readback`](crate::Readback) and
    ///   [`Engine::capture`](crate::Engine::capture) both count as uses.
    /// - No pass between the two writes anything that the writer reads.
    ///
    /// [`Dispatch::element_entry`](crate::Dispatch::element_entry) relaxes the rule on own
    /// elements for the writer, and [`Dispatch::reads_once`](crate::Dispatch::reads_once) relaxes
    /// it for the reader.
    ///
    /// A whole chain of passes can be fused, and so can a tree with several writers. One fused
    /// shader holds up to 32 passes, within the device's limits on bindings. A longer chain
    /// becomes several shaders.
    ///
    /// Among the ready-made passes, expressions and the image filters that work texel by texel are
    /// fused with each other and with your shaders. They are also fused into a `Flip`,
    /// `Transpose`, `Reduce`, `Histogram`, long `Scan` or `AutoExposure` that follows them.
    ///
    /// # Rounding
    ///
    /// A fused shader rounds each intermediate texel to its texture's format, as storing the texel
    /// would. Devices differ in how they round a store. So that fusion never changes a result, a
    /// shader that could be fused rounds to the nearest value itself, whether it is fused or not.
    ///
    /// Where the same pass writes a persistent texture, the device does the rounding instead. Its
    /// result may then differ by one step of the format.
    pub fn fusion(self, fusion: bool) -> Self {
        Options { fusion, ..self }
    }

    /// Whether the Vulkan executor reuses its command buffers. On by default.
    pub fn replay(self, replay: bool) -> Self {
        Options { replay, ..self }
    }

    /// Fills each transient with [`POISON`](crate::POISON) before its first use, so that a read of
    /// unwritten bytes shows up as NaN. Off by default.
    pub fn poison(self, poison: bool) -> Self {
        Options { poison, ..self }
    }

    /// Labels each pass and draw with its `Name`, for a debugger such as RenderDoc. Off by
    /// default.
    ///
    /// While this is on, a named GPU object is never reused under another name, and dispatches are
    /// not fused or batched.
    pub fn labels(self, labels: bool) -> Self {
        Options { labels, ..self }
    }

    /// The most threads that record commands, including the calling thread. The same number of
    /// other threads compile shaders. The default is the number of cores, up to 8. A browser runs
    /// everything on one thread, and there any number above 1, as by default, only makes a pass wait
    /// until the browser has accepted its shader.
    ///
    /// With 1, the calling thread does both jobs, so a shader compiles within the frame that needs
    /// it. Even then, on the Vulkan executor, a frame with several imports uses one more thread to
    /// check that none has been destroyed.
    pub fn threads(self, threads: usize) -> Self {
        Options { threads: threads.max(1), ..self }
    }

    /// How many submitted frames may be unfinished. Beyond that, recording another frame first
    /// waits for the oldest. The default is 3.
    ///
    /// The frames of one [`Submission`](crate::Submission) count as one. On the web, recording
    /// never waits, since the browser paces frames.
    pub fn frames_in_flight(self, frames: usize) -> Self {
        Options { frames_in_flight: frames.max(1), ..self }
    }

    /// The most memory that a graph's transients may take, in bytes.
    ///
    /// Running passes side by side keeps more transients in use at once, so Heddle runs fewer side
    /// by side until the transients fit. If they can't fit, the error lists those in use at the
    /// peak, and [`Error::needed_budget`](crate::Error::needed_budget) gives a budget that will
    /// work.
    ///
    /// By default, Heddle allows 128 MiB more than running the passes in the order written would
    /// need.
    pub fn budget(self, bytes: u64) -> Self {
        Options { budget: Some(bytes), ..self }
    }

    /// How long each new plan may search for a tighter way to fit its transients into memory. It
    /// may take twice this long to meet a [`budget`](Self::budget).
    ///
    /// By default, the search takes about a millisecond, or up to a hundred if a budget needs
    /// that, and it gives the same result every time.
    pub fn packing_time(self, time: Duration) -> Self {
        Options { packing_time: Some(time), ..self }
    }

    /// How many bytes of [`Stream`](crate::Stream) transfers may be unfinished in each direction.
    /// The default is 64 MiB.
    ///
    /// If the device has a second queue (see [`Job`](crate::Job)), a stream's transfers of 512 KiB
    /// to 256 MiB use that queue while other frames run. Such a read may finish after a later,
    /// smaller one.
    ///
    /// Transfers pass through *staging* memory, which both the CPU and the GPU can reach. The
    /// Vulkan executor keeps that in system memory. For the portable executor, wgpu may keep it in
    /// the small part of the GPU's memory that the CPU can map. If a frame's writes don't fit
    /// there, they are sent in pieces, and recording waits for the GPU.
    pub fn staging_bytes(self, bytes: u64) -> Self {
        Options { staging_bytes: bytes, ..self }
    }

    /// How many bytes of [events](crate::Events) may wait for you to take them. The default is 256
    /// MiB. Each event counts as its data plus 256 bytes.
    ///
    /// If more than this has waited for several frames, recording a graph is an error until you
    /// take the events.
    pub fn event_backlog(self, bytes: u64) -> Self {
        Options { event_backlog: bytes, ..self }
    }

    /// The limits and block sizes of the Vulkan executor's device memory. The portable executor's
    /// memory is wgpu's.
    pub fn pool(self, pool: PoolConfig) -> Self {
        Options { pool, ..self }
    }

    /// Uses this shader cache, which may be shared with other renderers or kept on disk. By
    /// default each renderer has its own.
    pub fn shader_cache(self, cache: ShaderCache) -> Self {
        Options { shader_cache: Some(cache), ..self }
    }

    /// The largest buffer or texture allowed, where the device would allow more. The default is
    /// 4 GiB, so that a size computed wrongly is an error and doesn't exhaust the machine.
    pub fn max_resource_bytes(self, bytes: u64) -> Self {
        Options { max_resource_bytes: bytes, ..self }
    }
}
