//! Runs a graph in the background, on copies of its resources.

use super::instance::{InstanceState, Parts, Waits};
use super::{Renderer, results};
use crate::error::fault;
use crate::gpu::{Encoder, Running, Staged};
use crate::scene::{Runs, Subrange};
use crate::store::{Sent, Store};
use crate::{GpuTiming, Report, Result};
use bevy_ecs::entity::Entity;
use crossbeam::channel::{Receiver, Sender, unbounded};
use std::sync::Arc;

/// A graph that runs in the background while frames go on.
///
/// [`Renderer::start`] starts a job, and [`Renderer::finish`] applies its results. Frames see none
/// of the results before that call, and all of them after it.
///
/// ```
/// # use heddle::*;
/// let mut engine = Engine::headless()?;
/// let [source, baked] = [[7u32], [0]].map(|words| engine.spawn(Buffer::from_slice(&words)));
/// let bake = engine.spawn((Graph, passes![CopyPass::new(source, baked)]));
/// # let frame = engine.spawn(Graph);
///
/// let job = engine.renderer().start(bake)?;
/// while !job.is_done() {
///     engine.run(frame)?;
/// }
/// assert_eq!(engine.read::<u32>(baked)?, [0]);
/// engine.renderer().finish(job)?;
/// assert_eq!(engine.read::<u32>(baked)?, [7]);
/// # Ok::<(), Error>(())
/// ```
///
/// # What a job sees
///
/// A job works on copies of its resources, as they were when it started. Frames may go on reading,
/// writing, resizing and despawning the originals, and any number of jobs may run at once. The
/// copies and the job's transients take extra memory until the job ends.
///
/// Dropping a job discards its results, and doesn't wait for it.
///
/// # Which queue it runs on
///
/// A job runs beside frames only if it has a GPU queue of its own. On Vulkan, `headless_device`
/// and `open_device` add one if the GPU has it.
///
/// In the cases below, the job runs on wgpu's queue instead. Its results are the same, but later
/// frames wait for it.
///
/// - The renderer uses the portable executor, which can't reach another queue.
/// - You or Bevy opened the device through wgpu. Queues can't be added after a device is opened.
/// - The device has only one queue that can draw, as lavapipe does, or it lacks Vulkan 1.2 or
///   `synchronization2`. No other queue can then share the frames' resources and pipelines.
/// - The job has a [`Callback`](crate::Callback), or it copies or clears a depth or multisampled
///   texture. Those passes are recorded through wgpu.
///
/// [`Counters::second_queue_submissions`](crate::Counters::second_queue_submissions) counts the
/// jobs and transfers that used another queue.
#[must_use = "its results arrive only when it is finished"]
pub struct Job {
    running: Handover,
    copies: Box<Store>,
    sent: Sent,
    written: Vec<(Entity, Subrange)>,
    report: Report,
}

/// Leaves work that is dropped to its renderer, so that nobody waits for it.
struct Handover(Option<Running>, Sender<Running>);

/// The work of the jobs that were dropped, until it has finished.
pub(super) struct Abandoned {
    channel: (Sender<Running>, Receiver<Running>),
    unfinished: Vec<Running>,
}

impl Drop for Handover {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|it| drop(self.1.send(it)));
    }
}

impl Abandoned {
    pub fn new() -> Self {
        Abandoned { channel: unbounded(), unfinished: Vec::new() }
    }

    pub fn sweep(&mut self) {
        self.unfinished.extend(self.channel.1.try_iter());
        self.unfinished.retain(Running::holds_queue);
    }
}

impl Job {
    /// Whether [`Renderer::finish`] would return without waiting.
    pub fn is_done(&self) -> bool {
        self.has_finished(false) != Ok(false)
    }

    fn has_finished(&self, waits: bool) -> Result<bool> {
        self.copies.gpu.loss.check()?;
        self.running
            .0
            .as_ref()
            .expect("it is there until dropped")
            .has_finished(&self.copies.gpu, waits)
    }
}

impl Renderer {
    /// Starts a graph as a [`Job`], which runs after all frames and writes so far. The job counts
    /// as a frame, and its events carry that frame's number.
    ///
    /// This call waits for the graph's shaders, and then plans and records the graph on the
    /// calling thread. To keep it short, wait until [`is_ready`](Self::is_ready) returns true.
    ///
    /// # Errors
    /// A job runs completely or not at all, so it is an error if any pass has a fault or is still
    /// loading.
    ///
    /// It is also an error if the graph uses something that can't be copied: an import, a buffer
    /// whose address a shader finds in its data, or an acceleration structure that the graph
    /// doesn't build. To use an import's contents, first copy them to a persistent resource in a
    /// frame.
    pub fn start(&mut self, graph: Entity) -> Result<Job> {
        puffin::profile_function!();
        let started = self.start_job(graph);
        self.check_device_lost(started)
    }

    /// Waits for a job, and makes its results visible to all later frames and reads.
    ///
    /// Every byte range, mip level and layer that one of the job's passes could have written is
    /// copied back. That replaces anything that frames wrote there in the meantime. The job's
    /// readbacks then arrive as events.
    ///
    /// # Errors
    /// If the device is lost, or another renderer started the job.
    pub fn finish(&mut self, job: Job) -> Result<Report> {
        puffin::profile_function!();
        if !Arc::ptr_eq(&job.copies.gpu, &self.gpu) {
            job.copies.gpu.loss.check()?;
            return Err(fault!(WrongEntity, "this job was started by another renderer"));
        }
        // A browser can't wait, and needn't, since its one queue keeps later frames behind the job.
        self.check_device_lost(job.has_finished(true))?;
        self.take_streamed(true);
        let Job { mut copies, sent, written, report, .. } = job;
        let back = written
            .iter()
            .map(|(entity, part)| copies.copy_out(*entity, part, &self.scene, &mut self.store));
        let back: Vec<_> = back.collect::<Result<_>>()?;
        back.into_iter().flatten().for_each(|it| self.store.transfers.push(it));
        copies.undelivered = self.store.undelivered.clone();
        copies.commit(sent, &self.queue);
        Ok(report)
    }

    fn start_job(&mut self, graph: Entity) -> Result<Job> {
        self.check_graph(graph)?;
        let (mut copies, mut options) = (Box::new(self.store.for_copies()), self.options.clone());
        (options.gpu_timing, options.replay) = (GpuTiming::Off, false);
        let Renderer { scene, gpu, compiler, workers, totals, .. } = self;
        let (store, caches, imports) = (&mut *copies, &mut Default::default(), &Default::default());
        let (options, camera, waits) = (&options, None, Waits::ForShaders);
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
        let mut state = InstanceState::new(graph, &parts);
        state.lower(&mut parts)?;
        state.plan(&mut parts)?;
        self.check_whole(&state.report)?;
        state.lowering.check_self_contained(&self.scene)?;

        self.take_streamed(true);
        copies.copy_in(&self.scene, &mut self.store)?;
        let (number, mut staged) = (self.frames, Staged::default());
        self.record_transfers()?.submit()?;
        let mut last =
            results::stage(&state, &self.scene, &mut copies, &mut staged, &self.events, number)?;
        let first = copies.stage(&self.queue, &mut staged, &mut last)?;
        let encoder = Encoder {
            gpu: &self.gpu,
            workers: &self.workers,
            replay: false,
            runs: &state.program.runs,
        };
        let running = encoder.submit_in_background(&self.queue, [first, last], &mut staged)?;

        state.lowering.advancing_history().for_each(|it| _ = copies.advance_history(it));
        copies.trade(state.lowering.moves());
        self.set_runs(&state.once, Runs::NoMore);
        Ok(Job {
            running: Handover(Some(running), self.abandoned.channel.0.clone()),
            sent: copies.take_sent(staged),
            written: state.lowering.written(),
            report: state.report,
            copies,
        })
    }
}
