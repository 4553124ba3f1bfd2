//! The half of Heddle that owns the GPU. It never touches a `World`.

mod apply;
mod buffer_types;
mod commands;
mod compiled;
mod conveying;
mod encode;
mod fallback;
mod frame;
mod graph_state;
mod handover;
mod host;
mod labels;
mod outside;
mod program;
mod recovery;
mod results;
mod stopwatch;
mod timing;
mod upkeep;

pub use frame::Frame;
pub use host::HostObject;

use crate::event_queue::EventSender;
use crate::gpu::Gpu;
use crate::scene::{Scene, Watcher};
use crate::store::{Staged, Store};
use crate::{
    Counters, Events, Executor, GpuTiming, Options, Result, sync::Definition, workers::Workers,
};
use bevy_ecs::entity::{Entity, EntityHashMap};
use compiled::{Compiled, Workshop};
use graph_state::GraphState;
use std::{collections::VecDeque, sync::atomic::Ordering::Relaxed};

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
    graphs: EntityHashMap<GraphState>,
    graphs_seen: usize,
    caches: program::Caches,
    imports: host::ImportCache,
    upkeep: upkeep::Upkeep,
    workers: Workers,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    events: EventSender,
    inbox: crate::stream::Inbox,
    store: Store,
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
        let gpu = Gpu::new(adapter, device, &options)?;
        Ok(Renderer {
            inbox: crate::stream::Inbox::new(options.staging_bytes, gpu.loss.clone()),
            store: Store::new(gpu, &options, events.clone()),
            queue: queue.clone(),
            workers: Workers::new(options.threads),
            scene: Scene::default(),
            graphs: EntityHashMap::default(),
            graphs_seen: 0,
            caches: Default::default(),
            imports: Default::default(),
            upkeep: Default::default(),
            in_flight: VecDeque::new(),
            events,
            options,
        })
    }

    /// Records a frame of a graph, with an object for each [`Import`](crate::Import) that it uses.
    /// If [`Options::frames_in_flight`] are unfinished, it first waits for the oldest.
    ///
    /// It doesn't wait for shaders. Passes that need one are held back, and the frame's report lists them.
    ///
    /// # Errors
    /// Only for what stops the whole frame, such as a [backlog of events](Options::event_backlog).
    /// A fault in a pass is in the frame's report instead.
    pub fn record(&mut self, graph: Entity, imports: &[(Entity, HostObject)]) -> Result<Frame<'_>> {
        self.record_frame(graph, imports, false)
    }

    /// Like [`record`](Self::record), but first waits for every shader that is compiling or reloading.
    ///
    /// # Errors
    /// As for `record`.
    pub fn record_when_ready(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
    ) -> Result<Frame<'_>> {
        self.record_frame(graph, imports, true)
    }

    /// Whether a frame of this graph would have no pass waiting for a shader. Asking starts whatever
    /// compiling it needs, and records nothing.
    ///
    /// # Errors
    /// As for [`record`](Self::record).
    pub fn is_ready(&mut self, graph: Entity, imports: &[(Entity, HostObject)]) -> Result<bool> {
        self.refresh(graph, imports, false)?;
        Ok(self.compiled(Some(graph)).is_some_and(|compiled| compiled.report.is_ready()))
    }

    fn record_frame(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        waits: bool,
    ) -> Result<Frame<'_>> {
        puffin::profile_scope!("record");
        self.make_room()?;
        self.refresh(graph, imports, waits)?;
        self.encode(Some(graph))
    }

    fn refresh(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        waits: bool,
    ) -> Result<()> {
        puffin::profile_function!();
        self.store.gpu.loss.check()?;
        // A host with several graphs may take events only once in all of their frames.
        let patience = (self.options.frames_in_flight + self.graphs.len()) as u64;
        self.events.begin_frame(self.frames(), self.options.event_backlog, patience)?;
        let node = self.scene.watch(graph, Watcher::NOBODY)?;
        if !matches!(node.definition, Definition::Graph(_)) {
            return Err(node.is_not("a graph"));
        }
        let imports = &self.adopt(imports)?;
        self.take_streamed(false);
        let generation = self.store.transients.generation;
        let state = self.graphs.entry(graph).or_insert_with(|| {
            self.graphs_seen += 1;
            GraphState::new(Watcher::nth(self.graphs_seen))
        });

        let Renderer { scene, store, caches, workers, options, .. } = self;
        let mut shop = Workshop { scene, store, caches, workers, options, imports, waits };
        let changed = state.refresh(graph, &mut shop);
        if changed != Ok(false) {
            self.upkeep.unsettle();
        }
        self.leave_old_heaps(generation);
        self.heed(changed.map(drop))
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

    /// Blocks until every submitted frame has finished and its events are sent.
    ///
    /// # Errors
    /// If the device is lost.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(&mut self) -> Result<()> {
        // Only a wait for a certain frame tells whether that reached the device.
        let newest = self.in_flight.drain(..).next_back();
        self.wait_for(newest)?;
        self.wait_for(None)?;
        // Another thread that polls the device may have taken the callbacks, and still be running them.
        std::mem::take(&mut self.store.undelivered).wait();
        Ok(())
    }

    /// The executor in use.
    pub fn executor(&self) -> Executor {
        if self.store.gpu.raw.is_some() { Executor::Vulkan } else { Executor::Portable }
    }

    /// How much work has been done and how much memory is held.
    pub fn counters(&self) -> Counters {
        let fused_dispatches = self.store.gpu.raw.as_ref().map_or(0, |raw| raw.fused_dispatches());
        let target = &self.store.compiler.target;
        Counters {
            fused_dispatches,
            pipelines: target.pipelines.load(Relaxed),
            pipelines_from_disk: target.pipelines_from_disk.load(Relaxed),
            cached_objects: (self.caches.len() + self.imports.len()) as u64,
            gpu_bytes: self.store.gpu.live_bytes(),
            transient_bytes: self.store.transients.bytes(),
            pool: self.store.gpu.raw.as_ref().map(|raw| raw.pool_stats()).unwrap_or_default(),
            ..self.store.gpu.counters
        }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.store.gpu.device
    }

    /// The device's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// How many frames have been submitted.
    pub(crate) fn frames(&self) -> u64 {
        self.store.gpu.counters.frames
    }

    /// Whether the graph's passes named this resource when it was last recorded.
    pub(crate) fn uses(&self, graph: Entity, resource: Entity) -> bool {
        let compiled = self.compiled(Some(graph));
        compiled.is_some_and(|it| it.lowered.resources.iter().any(|it| it.entity == resource))
    }

    fn compiled(&self, graph: Option<Entity>) -> Option<&Compiled> {
        self.graphs.get(&graph?)?.compiled.as_ref()
    }

    fn make_room(&mut self) -> Result<()> {
        self.store.gpu.loss.check()?;
        if self.in_flight.len() >= self.options.frames_in_flight {
            let oldest = self.in_flight.pop_front();
            if cfg!(not(target_family = "wasm")) {
                self.wait_for(oldest)?;
            }
        }
        Ok(())
    }

    fn wait_for(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        puffin::profile_function!();
        self.poll(wgpu::PollType::Wait { submission_index, timeout: None })
    }

    pub(crate) fn poll(&self, how: wgpu::PollType) -> Result<()> {
        self.store.gpu.loss.check()?;
        self.heed(crate::gpu::poll(self.device(), how))
    }

    fn encode(&mut self, graph: Option<Entity>) -> Result<Frame<'_>> {
        self.initialize_exports()?;
        let encoded = self.command_buffers(graph);
        let (buffers, staged) = self.heed(encoded)?;
        Ok(Frame { renderer: self, buffers, graph, staged })
    }

    fn command_buffers(
        &mut self,
        graph: Option<Entity>,
    ) -> Result<(Vec<wgpu::CommandBuffer>, Staged)> {
        let compiled = graph.and_then(|graph| self.graphs.get(&graph)?.compiled.as_ref());
        let mut staged = Staged::default();
        let mut last = match compiled {
            Some(compiled) => {
                results::stage(compiled, &self.scene, &mut self.store, &mut staged, &self.events)?
            }
            None => Vec::new(),
        };
        let runs = compiled.map(|compiled| compiled.program.runs.clone()).unwrap_or_default();
        if let Some(graph) = graph.filter(|_| self.options.gpu_timing != GpuTiming::Off) {
            self.stage_times(graph, &mut staged, &mut last)?;
        }
        let first = self.store.stage(&self.queue, &mut staged, &mut last)?;
        let (gpu, workers, replay) = (&mut self.store.gpu, &mut self.workers, self.options.replay);
        let encoded = encode::Encoder { gpu, workers, replay, runs: &runs }.encode(
            first,
            last,
            &staged.downloads,
        );

        let (buffers, borrowed) = encoded.inspect_err(|_| self.drop_refused())?;

        // wgpu keeps alive only what it can see, and it can't see raw commands.
        let in_use = (runs, borrowed, staged.spans());
        if let Some(buffer) = buffers.last() {
            buffer.on_submitted_work_done(move || drop(in_use));
        }
        self.tidy();
        Ok((buffers, staged))
    }
}
