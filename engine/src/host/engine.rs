//! A world and a renderer in one, for programs that don't need them apart.

use crate::renderer::Waits;
use crate::{
    Counters, Data, Event, Frame, HostObject, Options, Portion, Renderer, Report, Result, sync,
};
use bevy_ecs::{bundle::Bundle, change_detection::DetectChangesMut, entity::Entity, world::World};

/// Pairs a `World` with a [`Renderer`], and keeps the two in step. It calls
/// [`World::clear_trackers`] once a frame, as a Bevy app does.
pub struct Engine {
    world: World,
    renderer: Renderer,
    /// Whether the renderer has been used since the world's [`Counters`] were set.
    are_counters_stale: bool,
    /// How many frames had been submitted when the world's trackers were last cleared.
    tracked_frames: u64,
}

/// Whether a method waits on the caller's thread, which is quicker than being woken by another.
#[derive(Clone, Copy)]
pub(super) enum Blocks {
    #[cfg(not(target_family = "wasm"))]
    Yes,
    No,
}

impl Engine {
    /// An engine on a [device of its own](crate::headless_device), with default options.
    ///
    /// # Errors
    /// If there is no GPU and no software driver.
    #[cfg(not(target_family = "wasm"))]
    pub fn headless() -> Result<Self> {
        let (adapter, device, queue) = crate::headless_device()?;
        Engine::new(&adapter, &device, &queue, Options::default())
    }

    /// An engine on a [device of its own](crate::headless_device_async), with default options. It works in a browser too.
    ///
    /// # Errors
    /// If there is no GPU and no software driver, or the browser has no WebGPU.
    pub async fn headless_async() -> Result<Self> {
        let (adapter, device, queue) = crate::headless_device_async().await?;
        Engine::new(&adapter, &device, &queue, Options::default())
    }

    /// An engine on the host's device.
    ///
    /// # Errors
    /// As for [`Renderer::new`].
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
    ) -> Result<Self> {
        let renderer = Renderer::new(adapter, device, queue, options)?;
        Ok(Engine { world: World::new(), renderer, are_counters_stale: true, tracked_frames: 0 })
    }

    /// Spawns an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world.spawn(bundle).id()
    }

    /// The world, to query, change and despawn entities in. It has the renderer's [`Counters`].
    pub fn world(&mut self) -> &mut World {
        if std::mem::take(&mut self.are_counters_stale) {
            let counters = self.renderer.counters();
            self.world.get_resource_or_init::<Counters>().set_if_neq(counters);
        }
        &mut self.world
    }

    /// The renderer, brought up to date with the world.
    pub fn renderer(&mut self) -> &mut Renderer {
        self.are_counters_stale = true;
        self.renderer.apply(sync(&mut self.world));
        // A world logs every component that it loses, and keeps the log until this is called.
        let frames = self.renderer.frames();
        if std::mem::replace(&mut self.tracked_frames, frames) != frames {
            self.world.clear_trackers();
        }
        &mut self.renderer
    }

    /// Runs one frame of a graph, and waits for its shaders and for the GPU.
    ///
    /// # Errors
    /// The frame's first fault. The passes that the fault didn't hold back have still run.
    /// A frame with a long [`While`](crate::While) is submitted in parts, so if the device fails, only some of it may have run.
    #[cfg(not(target_family = "wasm"))]
    pub fn run(&mut self, graph: Entity) -> Result<Report> {
        pollster::block_on(self.run_with(graph, &[], Blocks::Yes))
    }

    /// Runs one frame of a graph, and waits for its shaders and for the GPU without blocking the thread. It works in a browser too.
    ///
    /// The frame is submitted whole, so each round of a [`While`](crate::While) costs a little GPU time even if it is skipped.
    ///
    /// # Errors
    /// The frame's first fault. The passes that the fault didn't hold back have still run.
    pub async fn run_async(&mut self, graph: Entity) -> Result<Report> {
        self.run_with(graph, &[], Blocks::No).await
    }

    pub(super) async fn run_with(
        &mut self,
        graph: Entity,
        imports: &[(Entity, HostObject)],
        blocks: Blocks,
    ) -> Result<Report> {
        let waits = match blocks {
            #[cfg(not(target_family = "wasm"))]
            Blocks::Yes => Waits::ForLoops,
            Blocks::No => {
                self.renderer().compile_async(graph, imports).await.map(|()| Waits::ForShaders)?
            }
        };
        let frame = self.renderer().record_frame(graph.into(), imports, waits)?;
        let number = frame.number();
        let report = frame.submit()?;
        self.wait(blocks).await?;

        if let Some(fault) = report.faults.first() {
            return Err(fault.clone());
        }
        let is_its_fault = |it: &_| matches!(*it, Event::Fault { frame, .. } if frame == number);
        match self.renderer.events().take_since(number, is_its_fault) {
            Some(Event::Fault { error, .. }) => Err(error),
            _ => Ok(report),
        }
    }

    async fn wait(&mut self, blocks: Blocks) -> Result<()> {
        match blocks {
            #[cfg(not(target_family = "wasm"))]
            Blocks::Yes => self.renderer.wait(),
            Blocks::No => self.renderer.wait_async().await,
        }
    }

    /// Waits for shaders, and records a frame, to submit without waiting for the GPU.
    ///
    /// # Errors
    /// As for [`Renderer::record`].
    pub fn record_when_ready(
        &mut self,
        graph: impl Into<crate::Instance>,
        imports: &[(Entity, HostObject)],
    ) -> Result<Frame<'_>> {
        self.renderer().record_when_ready(graph, imports)
    }

    /// Queues a write to a persistent resource. It happens before all of the passes of the next
    /// submitted frame, including those marked [`Once`](crate::Once).
    ///
    /// # Errors
    /// As for [`Renderer::write`].
    pub fn write<T: bytemuck::NoUninit>(
        &mut self,
        target: impl Into<Portion>,
        data: &[T],
    ) -> Result<()> {
        self.renderer().write(target, data)
    }

    /// Waits for all frames so far, and returns what a persistent resource holds.
    ///
    /// # Errors
    /// If the view is not of a persistent resource, or is not a whole number of elements.
    #[cfg(not(target_family = "wasm"))]
    pub fn read<T: bytemuck::Pod>(&mut self, source: impl Into<Portion>) -> Result<Vec<T>> {
        pollster::block_on(self.read_data(source.into(), Blocks::Yes))?.elements()
    }

    /// Waits for all frames so far without blocking the thread, and returns what a persistent resource holds.
    /// It works in a browser too.
    ///
    /// # Errors
    /// If the view is not of a persistent resource, or is not a whole number of elements.
    pub async fn read_async<T: bytemuck::Pod>(
        &mut self,
        source: impl Into<Portion>,
    ) -> Result<Vec<T>> {
        self.read_data(source.into(), Blocks::No).await?.elements()
    }

    async fn read_data(&mut self, source: Portion, blocks: Blocks) -> Result<Data> {
        let ticket = self.renderer().read(source)?;
        self.renderer.record_transfers()?.submit()?;
        self.wait(blocks).await?;
        ticket.wait_async().await
    }

    /// Takes the events that have arrived, without waiting for more.
    pub fn poll(&mut self) -> Vec<Event> {
        self.are_counters_stale = true;
        // If the device is lost, the next frame says so.
        let _ = self.renderer.poll(wgpu::PollType::Poll);
        self.renderer.events().try_iter().collect()
    }
}
