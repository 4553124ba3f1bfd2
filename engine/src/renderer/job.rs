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

/// A graph that is running in the background, while frames go on.
///
/// It works on copies of its resources as they were when it [started](Renderer::start). Frames see nothing of its results
/// until it is [finished](Renderer::finish), and then all of them. Dropping it discards them.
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
    /// Starts a graph as a [`Job`], after all frames and writes so far. It counts as a frame, whose number its
    /// events carry. It waits for shaders, so a host that must not stall first asks [`is_ready`](Self::is_ready).
    ///
    /// # Errors
    /// If any pass is at fault or still loading, or uses something that can't be copied: an import, a buffer by
    /// its address, or an acceleration structure that the graph doesn't build. Then nothing runs.
    pub fn start(&mut self, graph: Entity) -> Result<Job> {
        puffin::profile_function!();
        let started = self.start_job(graph);
        self.check_device_lost(started)
    }

    /// Waits for a job, and gives its results to all later frames and reads. Each range or subresource that one of
    /// its passes may have written replaces the resource's own. Its readbacks then arrive as events.
    ///
    /// # Errors
    /// If the device is lost, or another renderer started the job. In a browser, if it isn't [done](Job::is_done).
    pub fn finish(&mut self, job: Job) -> Result<Report> {
        puffin::profile_function!();
        if !self.check_device_lost(
            job.has_finished(true).and_then(|it| self.check_own(&job).map(|()| it)),
        )? {
            return Err(
                fault!(Unsupported, "a browser can't wait for a job").help("ask `is_done` first")
            );
        }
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

    fn check_own(&self, job: &Job) -> Result<()> {
        match Arc::ptr_eq(&job.copies.gpu, &self.gpu) {
            true => Ok(()),
            false => Err(fault!(WrongEntity, "this job was started by another renderer")),
        }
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
