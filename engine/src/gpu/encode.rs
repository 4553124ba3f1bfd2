//! Records a frame's runs into command buffers, on several threads where that pays.
//!
//! Raw work costs less the longer it has stayed the same. A little new work goes straight into the
//! frame's own command buffer. Much of it, or any that comes a second time, is recorded chunk by
//! chunk and replayed. A run that has settled is recorded whole, in the background.

use super::portable::{Batch, Workarounds};
use super::vulkan::{Context, Recording};
use super::{Chunk, Run, Staged};
use crate::Result;
use crate::gpu::{Command, Gpu, Place, Transfer};
use crate::util::{Shared, ThreadPool};
use heddle_graph::{Barrier, Lane, Usage};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// How many commands make another thread worth waking. wgpu's take several times as long to
/// record, but each of its threads adds a command buffer to submit.
const RAW_COMMANDS_PER_THREAD: usize = 85;
const TRACKED_COMMANDS_PER_THREAD: usize = 125;

/// After this many frames a run counts as settled.
const FRAMES_TO_SETTLE: u32 = 4;

/// Up to this many clears cost less one after another than in a command buffer of their own.
const MAX_INLINE_CLEARS: usize = 8;

/// Records one submission's commands.
pub(crate) struct Encoder<'a> {
    pub gpu: &'a Gpu,
    pub workers: &'a ThreadPool,
    pub replay: bool,
    pub runs: &'a Arc<[Shared<Run>]>,
}

/// What a frame's raw commands need until it has finished, besides its runs.
#[derive(Default)]
struct Borrowed {
    clears: Vec<Command>,
    /// With replay off, one for each raw chunk; or none, if they all go straight into the frame.
    recordings: Vec<Recording>,
}

impl<'a> Encoder<'a> {
    /// `first` and `last` are commands that go around the runs.
    pub fn encode(
        self,
        mut first: Vec<Command>,
        last: Vec<Command>,
        staged: &Staged,
    ) -> Result<Vec<wgpu::CommandBuffer>> {
        puffin::profile_function!();
        let mut borrowed = Borrowed::default();
        if let Some(context) = self.gpu.raw.clone() {
            borrowed = Borrowed {
                clears: self.take_clears(&mut first),
                recordings: self.record_chunks(&context)?,
            };
            self.merge_settled(&context);
        }
        let (order, batches, threads) = self.split(first, last);
        let mut tracked = Vec::new().into_iter();
        if !batches.is_empty() {
            let (device, downloads) = (self.gpu.device.clone(), staged.downloads.clone());
            let workarounds = Workarounds::of(self.gpu);
            tracked = self
                .workers
                .map(threads, batches, move |batch| batch.record(&device, &downloads, workarounds))
                .into_iter();
        }

        let (mut clears, mut fresh) = (&borrowed.clears[..], borrowed.recordings.iter());
        let mut buffers = Vec::with_capacity(order.len());
        for run in order {
            let Some((run, context)) = run.zip(self.gpu.raw.as_ref()) else {
                buffers.extend(tracked.next().transpose()?.into_iter().flatten());
                continue;
            };
            buffers.push(context.run(|primary| {
                primary.record(std::mem::take(&mut clears));
                if let Some(whole) = run.whole.get() {
                    return primary.replay(whole);
                }
                for chunk in &run.chunks {
                    match chunk.recording.get().and_then(Option::as_ref).or_else(|| fresh.next()) {
                        Some(recording) => primary.replay(recording),
                        None => primary.record(&chunk.commands),
                    }
                }
            })?);
        }
        // wgpu keeps alive only what it can see, and it can't see raw commands.
        let in_use = (self.runs.clone(), borrowed, staged.spans());
        if let Some(buffer) = buffers.last() {
            buffer.on_submitted_work_done(move || drop(in_use));
        }
        Ok(buffers)
    }

    /// The raw runs that have not been recorded whole.
    fn unsettled_runs(&self) -> impl Iterator<Item = &'a Shared<Run>> + use<'a> {
        self.runs.iter().filter(|run| run.lane == Lane::Raw && run.whole.get().is_none())
    }

    /// Takes the frame's first commands, if they are only a few clears and a raw run comes next.
    fn take_clears(&self, first: &mut Vec<Command>) -> Vec<Command> {
        let clears_buffer = |command: &Command| {
            let Command::Transfer(transfer) = command else { return false };
            matches!(**transfer, Transfer::Fill { target: Place::Buffer(_), .. })
        };
        let starts_raw = self.runs.first().is_some_and(|run| run.lane == Lane::Raw);
        if !starts_raw || first.len() > MAX_INLINE_CLEARS || !first.iter().all(clears_buffer) {
            return Vec::new();
        }
        let barrier =
            Barrier { before: Usage::CopyTarget.into(), after: Usage::ALL.into_iter().collect() };
        first.drain(..).flat_map(|clear| [clear, Command::Barrier(barrier)]).collect()
    }

    /// Records the raw chunks that are worth it. With replay on, each keeps its own recording.
    fn record_chunks(&self, context: &Arc<Context>) -> Result<Vec<Recording>> {
        let unsettled = self.unsettled_runs();
        // Recording a chunk again, straight into the frame, is quicker than sleeping until its
        // helper has finished.
        let due = unsettled
            .flat_map(|run| &run.chunks)
            .filter(|chunk| !chunk.is_delegated && chunk.recording.get().is_none());
        let mut due: Vec<Shared<Chunk>> = due.cloned().collect();
        let threads = raw_threads(due.iter().map(|chunk| chunk.commands.len()).sum(), self.workers);
        let context = context.clone();
        if self.replay {
            due.retain(|chunk| threads > 1 || chunk.is_seen.swap(true, Relaxed));
            self.workers.map(threads, due, move |chunk| chunk.record(&context));
            return Ok(Vec::new());
        }
        self.gpu.totals.recordings.fetch_add(due.len() as u64, Relaxed);
        due.retain(|_| threads > 1);
        self.workers
            .map(threads, due, move |chunk| context.record(&chunk.commands))
            .into_iter()
            .collect()
    }

    /// Each command buffer that a run replays costs the GPU a few microseconds, and only a whole
    /// wave can be fused.
    fn merge_settled(&self, context: &Arc<Context>) {
        let replay = self.replay;
        let settles =
            |run: &&Shared<Run>| replay && run.frames.fetch_add(1, Relaxed) == FRAMES_TO_SETTLE;
        for run in self.unsettled_runs().filter(settles).cloned() {
            let context = context.clone();
            // If it fails, the run just goes on as chunks.
            self.workers.spawn(move || {
                let commands = run.chunks.iter().map(|chunk| chunk.commands.clone()).collect();
                drop(context.record_settled(commands).map(|whole| run.whole.set(whole)));
            });
        }
    }

    /// The frame's command buffers in order, each a raw run or else the next batch; those batches;
    /// and the threads to record them on.
    fn split(
        &self,
        first: Vec<Command>,
        last: Vec<Command>,
    ) -> (Vec<Option<&'a Run>>, Vec<Batch>, usize) {
        let tracked =
            self.runs.iter().filter(|run| run.lane == Lane::Tracked).flat_map(|run| &run.chunks);
        let total = first.len() + tracked.map(|chunk| chunk.commands.len()).sum::<usize>();
        let threads = threads_for(total, TRACKED_COMMANDS_PER_THREAD, self.workers);
        let share = if threads > 1 { total.div_ceil(threads) } else { usize::MAX };

        let (mut order, mut batches, mut open) = (Vec::new(), Vec::new(), Batch::default());
        let mut close = |open: &mut Batch, order: &mut Vec<_>| {
            if !open.is_empty() {
                batches.push(std::mem::take(open));
                order.push(None);
            }
        };
        let shared = |commands: Vec<Command>| (!commands.is_empty()).then(|| Arc::from(commands));
        open.commands.extend(shared(first));
        for run in self.runs.iter() {
            if run.lane == Lane::Raw {
                open.handed_over.clone_from(&run.textures);
                close(&mut open, &mut order);
                order.push(Some(&**run));
                continue;
            }
            for chunk in &run.chunks {
                if open.len() + chunk.commands.len() / 2 > share {
                    close(&mut open, &mut order);
                }
                open.commands.push(chunk.commands.clone());
            }
        }
        open.commands.extend(shared(last));
        close(&mut open, &mut order);
        (order, batches, threads)
    }
}

pub(crate) fn raw_threads(commands: usize, workers: &ThreadPool) -> usize {
    threads_for(commands, RAW_COMMANDS_PER_THREAD, workers)
}

/// Two threads gain too little to be worth the wait for the second.
fn threads_for(commands: usize, per_thread: usize, workers: &ThreadPool) -> usize {
    match commands / per_thread {
        0..3 => 1,
        wanted => wanted.min(workers.threads() + 1),
    }
}
