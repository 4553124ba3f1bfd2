//! The half of Heddle that owns the GPU. It never touches a `World`.

mod apply;
mod buffer_types;
mod conveying;
mod eviction;
mod frame;
mod imports;
mod instance;
mod job;
mod options;
mod recovery;
mod results;
mod submission;
mod timing;
mod transfers;
mod waiting;

pub use frame::Frame;
pub use imports::HostObject;
pub use instance::Instance;
pub use job::Job;
pub use options::Options;
pub use submission::Submission;

use crate::components::Definition;
use crate::gpu::{Gpu, Staged};
use crate::report::EventSender;
use crate::scene::{Scene, Watcher};
use crate::store::Store;
use crate::util::ThreadPool;
use crate::{Counters, Events, Executor, GpuTiming, Result};
use crate::{gpu::Encoder, pipelines::Compiler};
use bevy_ecs::entity::{Entity, EntityHashMap};
pub(crate) use instance::Waits;
use instance::{InstanceState, Parts};
use rustc_hash::FxHashMap;
use std::{collections::VecDeque, sync::Arc};

/// Plans and records graphs on a wgpu device. It can live on another thread than its world.
///
/// ```
/// # use heddle::*;
/// # let (adapter, device, queue) = headless_device()?;
/// let mut world = bevy_ecs::world::World::new();
/// let mut renderer = Renderer::new(&adapter, &device, &queue, Options::default())?;
///
/// let screen = world.spawn(Import).id();
/// let graph = world.spawn((Graph, passes![Clear::new(screen)])).id();
/// # let usage = wgpu::BufferUsages::COPY_DST;
/// # let target = device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 4, usage, mapped_at_creation: false });
///
/// renderer.apply(sync(&mut world));
/// world.clear_trackers();
/// let frame = renderer.record(graph, &[(screen, HostObject::from(&target))])?;
/// assert!(frame.submit()?.faults.is_empty());
/// # Ok::<(), Error>(())
/// ```
pub struct Renderer {
    options: Options,
    scene: Scene,
    instances: FxHashMap<Instance, InstanceState>,
    /// By graph.
    times: EntityHashMap<timing::Newest>,
    caches: crate::program::Caches,
    imports: imports::ImportCache,
    eviction: eviction::Eviction,
    abandoned: job::Abandoned,
    workers: ThreadPool,
    /// It waits for the GPU on behalf of the `async` methods.
    waiter: ThreadPool,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    events: EventSender,
    inbox: crate::store::Inbox,
    frames: u64,
    totals: instance::Totals,
    compiler: Compiler,
    store: Store,
    gpu: Arc<Gpu>,
    queue: wgpu::Queue,
}

impl Renderer {
    /// A renderer on the host's device, which must have come from `adapter`.
    ///
    /// # Errors
    /// If the device has no compute shaders, or can't run the executor that the options ask for.
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
    ) -> Result<Self> {
        Renderer::sending_to(EventSender::new(), adapter, device, queue, options)
    }

    fn sending_to(
        events: EventSender,
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
    ) -> Result<Self> {
        let gpu = Gpu::new(adapter, device, options.gpu_settings())?;
        let compiling_threads = if options.threads > 1 { options.threads } else { 0 };
        Ok(Renderer {
            inbox: crate::store::Inbox::new(options.staging_bytes, gpu.loss.clone()),
            store: Store::new(gpu.clone(), queue.clone(), events.clone()),
            compiler: Compiler::new(&gpu, options.shader_cache.clone(), compiling_threads),
            gpu,
            frames: 0,
            totals: Default::default(),
            queue: queue.clone(),
            workers: ThreadPool::new("heddle worker", options.threads - 1),
            waiter: ThreadPool::new("heddle waiter", 1),
            scene: Scene::default(),
            instances: FxHashMap::default(),
            times: EntityHashMap::default(),
            caches: Default::default(),
            imports: Default::default(),
            eviction: Default::default(),
            abandoned: job::Abandoned::new(),
            in_flight: VecDeque::new(),
            events,
            options,
        })
    }

    /// Records a frame of a graph, with an object for each [`Import`](crate::Import) that it uses.
    /// If [`Options::frames_in_flight`] are unfinished, it first waits for the oldest.
    ///
    /// To run one graph for several cameras, give an [`Instance`] in place of the graph.
    ///
    /// It doesn't wait for shaders. A pass that needs one is held back, or runs as it was before it was
    /// edited, and the frame's report lists it.
    ///
    /// # Errors
    /// Only for what stops the whole frame, such as a [backlog of events](Options::event_backlog).
    /// A fault in a pass is in the frame's report instead.
    pub fn record(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<Frame<'_>> {
        self.record_frame(graph.into(), imports, Waits::Never)
    }

    /// Like [`record`](Self::record), but first waits for every shader that is compiling or reloading.
    ///
    /// In a browser it compiles them, but can't wait to hear whether the browser accepts them. Await
    /// [`compile_async`](Self::compile_async) first, so that a shader that is refused is only a fault of its pass.
    ///
    /// # Errors
    /// As for `record`.
    pub fn record_when_ready(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<Frame<'_>> {
        self.record_frame(graph.into(), imports, Waits::ForShaders)
    }

    /// Whether a frame of this graph would have no pass waiting for a shader. Asking starts whatever
    /// compiling it needs, and records nothing.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub fn is_ready(
        &mut self,
        graph: impl Into<Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<bool> {
        let instance = graph.into();
        self.refresh(instance, imports, Waits::Never, true)?;
        Ok(self.state(Some(instance)).is_some_and(|state| state.report.is_ready()))
    }

    /// Frees all that is kept for a camera that has gone: its plans, and its own copies of resources.
    pub fn forget_camera(&mut self, camera: u64) {
        self.instances.retain(|instance, _| instance.camera != Some(camera));
        self.store.forget_camera(camera);
        self.eviction.request();
    }

    pub(crate) fn record_frame(
        &mut self,
        instance: Instance,
        imports: &[(Entity, HostObject)],
        waits: Waits,
    ) -> Result<Frame<'_>> {
        puffin::profile_scope!("record");
        self.make_room()?;
        self.refresh(instance, imports, waits, true)?;
        self.encode(Some(instance))
    }

    /// Checks that a frame of a graph can begin.
    fn check_graph(&mut self, graph: Entity) -> Result<()> {
        self.gpu.loss.check()?;
        // A host with several graphs may take events only once in all of their frames.
        let patience = (self.options.frames_in_flight + self.instances.len()) as u64;
        self.events.begin_frame(self.frames(), self.options.event_backlog, patience)?;
        let node = self.scene.watch(graph, Watcher::NOBODY)?;
        match node.definition {
            Definition::Graph(_) => Ok(()),
            _ => Err(node.is_not("a graph")),
        }
    }

    fn refresh(
        &mut self,
        instance @ Instance { graph, camera }: Instance,
        imports: &[(Entity, HostObject)],
        waits: Waits,
        starts_submission: bool,
    ) -> Result<()> {
        puffin::profile_function!();
        self.check_graph(graph)?;
        let imports = &self.adopt(imports)?;
        // A request is bound to an object as it is taken, and cancelling a swap would leave it on the wrong one.
        if starts_submission {
            self.take_streamed(false);
            let updated = self.store.update_tables(&self.scene, &self.queue);
            self.check_device_lost(updated)?;
        }
        let generation = self.store.transients.generation;
        let Renderer { scene, gpu, compiler, store, caches, workers, options, totals, .. } = self;
        let mut parts = Parts {
            scene,
            gpu,
            compiler,
            totals,
            store,
            caches,
            workers,
            options,
            imports,
            camera,
            waits,
        };
        let state =
            self.instances.entry(instance).or_insert_with(|| InstanceState::new(graph, &parts));
        state.last_frame = self.frames;
        let has_changed = match state.lower(&mut parts) {
            Ok(has_edits) if waits == Waits::UntilBlocked => Ok(has_edits),
            Ok(has_edits) => state.plan(&mut parts).map(|is_new| is_new || has_edits),
            Err(error) => {
                self.instances.remove(&instance);
                Err(error)
            }
        };
        if has_changed != Ok(false) {
            self.eviction.request();
        }
        self.leave_old_heaps(generation);
        self.check_device_lost(has_changed.map(drop))
    }

    /// Records a frame of only the queued and streamed [writes](Self::write) and [reads](Self::read).
    ///
    /// # Errors
    /// If the device is lost or out of memory.
    pub fn record_transfers(&mut self) -> Result<Frame<'_>> {
        self.make_room()?;
        self.take_streamed(false);
        self.encode(None)
    }

    /// Where readbacks and late faults arrive, for any thread to take. They are sent when the
    /// device is polled, which every submission does, and are kept until taken, up to
    /// [`Options::event_backlog`].
    pub fn events(&self) -> &Events {
        self.events.receiver()
    }

    /// The executor in use.
    pub fn executor(&self) -> Executor {
        self.gpu.executor()
    }

    /// How much work has been done and how much memory is held.
    pub fn counters(&self) -> Counters {
        Counters {
            frames: self.frames,
            passes_checked: self.totals.passes_checked,
            steps_planned: self.totals.steps_planned,
            plans: self.totals.plans,
            cached_objects: (self.caches.len() + self.imports.len()) as u64,
            transient_bytes: self.store.transients.bytes(),
            ..self.gpu.counters()
        }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// How many frames have been submitted.
    pub(crate) fn frames(&self) -> u64 {
        self.frames
    }

    /// Whether the graph's passes named this resource when it was last recorded.
    pub(crate) fn uses(&self, graph: impl Into<Instance>, resource: Entity) -> bool {
        self.state(Some(graph.into())).is_some_and(|state| state.lowering.uses(resource))
    }

    /// Has a graph's next frame planned in full.
    pub(crate) fn forget_repairs(&mut self, graph: Entity) {
        let state = self.instances.get_mut(&graph.into());
        state.into_iter().for_each(|state| state.lowering.out.plan.forget_repairs());
    }

    fn state(&self, instance: Option<Instance>) -> Option<&InstanceState> {
        self.instances.get(&instance?)
    }

    fn encode(&mut self, instance: Option<Instance>) -> Result<Frame<'_>> {
        self.initialize_exports()?;
        let (buffers, staged) = self.command_buffers(instance)?;
        Ok(Frame { renderer: self, buffers, instance, staged })
    }

    fn command_buffers(
        &mut self,
        instance: Option<Instance>,
    ) -> Result<(Vec<wgpu::CommandBuffer>, Staged)> {
        let encoded = self.stage_and_record(instance);
        self.check_device_lost(encoded)
    }

    fn stage_and_record(
        &mut self,
        instance: Option<Instance>,
    ) -> Result<(Vec<wgpu::CommandBuffer>, Staged)> {
        let state = instance.and_then(|instance| self.instances.get(&instance));
        let mut staged = Staged::default();
        let mut last = match state {
            Some(state) => results::stage(
                state,
                &self.scene,
                &mut self.store,
                &mut staged,
                &self.events,
                self.frames,
            )?,
            None => Vec::new(),
        };
        let runs = state.map(|state| state.program.runs.clone()).unwrap_or_default();
        let clears = match state.filter(|_| runs.iter().any(|run| run.exit.is_some())) {
            Some(state) => results::clear_verdicts(state, &mut self.store)?,
            None => Vec::new(),
        };
        let [fetches, returns] =
            state.map(|state| state.lowering.mirror_copies()).unwrap_or_default();
        last.extend(returns);
        if let Some(instance) = instance.filter(|_| self.options.gpu_timing != GpuTiming::Off) {
            self.stage_times(instance, &mut staged, &mut last)?;
        }
        let mut first = self.store.stage(&self.queue, &mut staged, &mut last)?;
        first.extend(fetches);
        first.extend(clears);
        let (gpu, workers, replay) = (&self.gpu, &self.workers, self.options.replay);
        let encoded = Encoder { gpu, workers, replay, runs: &runs }.encode_after_loops(
            &self.queue,
            first,
            last,
            &mut staged,
        );
        let buffers = encoded.inspect_err(|_| self.drop_refused())?;
        self.evict();
        Ok((buffers, staged))
    }
}
