//! Records a frame's runs into command buffers, on several threads where that pays.
//!
//! Raw work costs less the longer it has stayed the same. A little new work goes straight into the
//! frame's own command buffer. Much of it, or any that is likely to stay, is recorded chunk by
//! chunk on other threads, and replayed. A chunk that has settled is recorded whole, in the background.

use super::portable::Batch;
use super::vulkan::{Context, Recording};
use super::{Chunk, DrawChunk, Staged};
use crate::Result;
use crate::gpu::{Command, Gpu, Place};
use crate::util::{Shared, ThreadPool};
use heddle_graph::Lane;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// How many commands make another thread worth waking. wgpu's take several times as long to
/// record, but each of its threads adds a command buffer to submit.
const RAW_COMMANDS_PER_THREAD: usize = 85;
const TRACKED_COMMANDS_PER_THREAD: usize = 125;

/// After this many frames a chunk counts as settled.
const FRAMES_TO_SETTLE: u32 = 4;

/// How many settled chunks one thread is woken for.
const SETTLED_PER_TASK: usize = 8;

/// A draw takes a fraction of a dispatch's time to record.
const DRAWS_PER_THREAD: usize = 500;

/// Records one submission's commands.
#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a> {
    pub gpu: &'a Arc<Gpu>,
    pub workers: &'a ThreadPool,
    pub replay: bool,
    pub runs: &'a Arc<[Shared<Chunk>]>,
}

/// What a frame's raw commands need until it has finished, besides its runs.
#[derive(Default)]
struct Borrowed {
    /// The commands that go before the first run and after the last.
    ends: [Vec<Command>; 2],
    /// With replay off, one for each raw chunk; or none, if they all go straight into the frame.
    recordings: Vec<Recording>,
}

/// The largest chunks of a frame's raw runs that have a recording, or that have no parts.
#[derive(Default)]
struct Pieces<'a> {
    chunks: SmallVec<[&'a Shared<Chunk>; 4]>,
    /// Where those of each run end.
    ends: SmallVec<[usize; 4]>,
    /// The chunks that have now stayed the same for long enough.
    settling: Vec<Shared<Chunk>>,
}

impl<'a> Pieces<'a> {
    fn add(&mut self, chunk: &'a Shared<Chunk>, mut may_settle: bool) {
        if chunk.settled.get().is_some() {
            return self.chunks.push(chunk);
        }
        let frames = chunk.frames.load(Relaxed);
        chunk.frames.store(frames.saturating_add(1), Relaxed);
        // Its parts needn't settle too, unless an edit breaks it up.
        if frames >= FRAMES_TO_SETTLE
            && !chunk.is_inline
            && std::mem::take(&mut may_settle)
            && !chunk.is_settling.swap(true, Relaxed)
        {
            self.settling.push(chunk.clone());
        }
        if chunk.parts.is_empty() {
            self.chunks.push(chunk);
        }
        chunk.parts.iter().for_each(|part| self.add(part, may_settle));
    }
}

impl Encoder<'_> {
    /// `first` and `last` are commands that go around the runs.
    pub fn encode(
        self,
        mut first: Vec<Command>,
        mut last: Vec<Command>,
        staged: &mut Staged,
    ) -> Result<Vec<wgpu::CommandBuffer>> {
        puffin::profile_function!();
        let (mut borrowed, mut pieces) = (Borrowed::default(), Pieces::default());
        if let Some(context) = &self.gpu.raw {
            for run in self.runs.iter().filter(|run| run.lane == Lane::Raw) {
                pieces.add(run, self.replay);
                pieces.ends.push(pieces.chunks.len());
            }
            let first_raw = self.runs.iter().find(|run| run.lane == Lane::Raw);
            first_raw.into_iter().for_each(|run| context.prepare_to_pin(&run.host_uses));
            let recordings = self.record_chunks(context, &pieces.chunks)?;
            self.record_draws(context, &pieces.chunks)?;
            let mut ends =
                [take_raw(&mut first, self.runs.first()), take_raw(&mut last, self.runs.last())];
            // The barrier that ends each list goes on the side of the run.
            let barriers = ends[1].len().min(1);
            ends[1].rotate_right(barriers);
            borrowed = Borrowed { ends, recordings };
            self.record_settled(context, std::mem::take(&mut pieces.settling));
        }
        let (order, batches, threads) = self.split(first, last);
        let mut tracked = Vec::new().into_iter();
        if !batches.is_empty() {
            let (gpu, downloads) = (self.gpu.clone(), staged.downloads.clone());
            tracked = self
                .workers
                .map(threads, batches, move |batch| batch.record(&gpu, &downloads))
                .into_iter();
        }

        let (mut fresh, mut start) = (borrowed.recordings.iter(), 0);
        let raw_runs = self.runs.iter().enumerate().filter(|(_, run)| run.lane == Lane::Raw);
        let (mut buffers, mut raw_runs) =
            (Vec::with_capacity(order.len()), raw_runs.zip(&pieces.ends));
        for lane in order {
            let Some((context, ((index, run), &end))) = self
                .gpu
                .raw
                .as_ref()
                .filter(|_| lane == Lane::Raw)
                .and_then(|it| Some((it, raw_runs.next()?)))
            else {
                buffers.extend(tracked.next().transpose()?.into_iter().flatten());
                continue;
            };
            let chunks = &pieces.chunks[std::mem::replace(&mut start, end)..end];
            let due = run.host_uses.iter().map(|(_, primer)| primer).filter(|it| it.is_due());
            staged.primers.extend(due.cloned());
            let inline = chunks.iter().filter(|it| it.is_inline).flat_map(|it| it.commands.iter());
            staged.builds.extend(
                inline.filter_map(Command::build).inspect(|it| it.note_recorded()).cloned(),
            );
            buffers.push(context.run(&run.host_uses, &staged.downloads, |primary| {
                primary.record(if index == 0 { &borrowed.ends[0] } else { &[] });
                let mut recorded = SmallVec::<[_; 32]>::new();
                for chunk in chunks {
                    let own = chunk.settled.get().or_else(|| chunk.recording.get()?.as_ref());
                    match own.or_else(|| (!chunk.is_inline).then(|| fresh.next())?) {
                        Some(recording) => recorded.push(recording),
                        None => {
                            primary.replay(&std::mem::take(&mut recorded));
                            primary.record(&chunk.commands);
                        }
                    }
                }
                primary.replay(&recorded);
                primary.record(if index + 1 == self.runs.len() { &borrowed.ends[1] } else { &[] });
            })?);
        }
        // wgpu keeps alive only what it can see, and it can't see raw commands.
        let in_use = (self.runs.clone(), borrowed, staged.spans());
        if let Some(buffer) = buffers.last() {
            buffer.on_submitted_work_done(move || drop(in_use));
        }
        Ok(buffers)
    }

    /// Records the chunks of draws that have no recording yet. With replay off, they go straight into the frame.
    fn record_draws(&self, context: &Arc<Context>, pieces: &[&Shared<Chunk>]) -> Result<()> {
        let inline = pieces.iter().filter(|chunk| chunk.is_inline && self.replay);
        let chunks =
            inline.flat_map(|chunk| chunk.commands.iter()).flat_map(|command| match command {
                Command::Render(render) => &render.chunks[..],
                _ => &[],
            });
        let due: Vec<Shared<DrawChunk>> =
            chunks.filter(|it| it.recording.get().is_none()).cloned().collect();
        if due.is_empty() {
            return Ok(());
        }
        puffin::profile_function!();
        let threads =
            threads_for(due.iter().map(|it| it.len()).sum(), DRAWS_PER_THREAD, self.workers);
        let context = context.clone();
        self.workers.map(threads, due, move |chunk| chunk.record(&context)).into_iter().collect()
    }

    /// Records the raw chunks that are worth it. With replay on, each keeps its own recording.
    fn record_chunks(
        &self,
        context: &Arc<Context>,
        pieces: &[&Shared<Chunk>],
    ) -> Result<Vec<Recording>> {
        // Recording a chunk again, straight into the frame, is quicker than sleeping until its
        // helper has finished.
        let is_due = |chunk: &Chunk| {
            !chunk.is_inline
                && !chunk.is_delegated.load(Relaxed)
                && chunk.settled.get().is_none()
                && chunk.recording.get().is_none()
        };
        let mut due: Vec<Shared<Chunk>> =
            pieces.iter().copied().filter(|it| is_due(it)).cloned().collect();
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let threads = raw_threads(due.iter().map(|chunk| chunk.len).sum(), self.workers);
        let context = context.clone();
        if self.replay && threads > 1 {
            self.workers.map(threads, due, move |chunk| chunk.record(&context));
            return Ok(Vec::new());
        }
        if self.replay {
            // A recording costs several times what its commands do in the frame's own buffer. It is worth
            // making once a chunk has come again, or if most of the frame has.
            let is_likely_to_stay = 2 * due.len() < pieces.len();
            due.retain(|chunk| is_likely_to_stay || chunk.frames.load(Relaxed) > 1);
            due.iter().for_each(|chunk| chunk.is_delegated.store(true, Relaxed));
            if !due.is_empty() {
                self.workers.spawn(move || due.iter().for_each(|chunk| chunk.record(&context)));
            }
            return Ok(Vec::new());
        }
        self.gpu.totals.recordings.fetch_add(due.len() as u64, Relaxed);
        due.retain(|_| threads > 1);
        self.workers
            .map(threads, due, move |chunk| context.record(&chunk.commands, &chunk.host_uses))
            .into_iter()
            .collect()
    }

    /// Each command buffer that a frame replays costs the GPU a few microseconds, and only dispatches
    /// in one recording can be batched.
    fn record_settled(&self, context: &Arc<Context>, settling: Vec<Shared<Chunk>>) {
        for chunks in settling.chunks(SETTLED_PER_TASK) {
            let (context, chunks) = (context.clone(), chunks.to_vec());
            self.workers.spawn(move || {
                for chunk in chunks {
                    let mut lists = Vec::new();
                    chunk.each_list(&mut |commands| lists.push(commands.clone()));
                    // If it fails, the chunk just goes on as it was.
                    drop(
                        context
                            .record_settled(lists, &chunk.host_uses)
                            .map(|whole| chunk.settled.set(whole)),
                    );
                }
            });
        }
    }

    /// The lane of each of the frame's command buffers, which is a raw run or else the next batch; those
    /// batches; and the threads to record them on.
    fn split(&self, first: Vec<Command>, last: Vec<Command>) -> (Vec<Lane>, Vec<Batch>, usize) {
        let tracked = self.runs.iter().filter(|run| run.lane == Lane::Tracked);
        let total = first.len() + tracked.map(|run| run.len).sum::<usize>();
        let threads = threads_for(total, TRACKED_COMMANDS_PER_THREAD, self.workers);
        let share = if threads > 1 { total.div_ceil(threads) } else { usize::MAX };

        let (mut order, mut batches, mut open) = (Vec::new(), Vec::new(), Batch::default());
        let mut close = |open: &mut Batch, order: &mut Vec<_>| {
            if !open.is_empty() {
                batches.push(std::mem::take(open));
                order.push(Lane::Tracked);
            }
        };
        let shared = |commands: Vec<Command>| (!commands.is_empty()).then(|| Arc::from(commands));
        open.commands.extend(shared(first));
        for run in self.runs.iter() {
            if run.lane == Lane::Raw {
                (open.host_uses, open.lent) = (run.host_uses.clone(), self.gpu.lent_textures());
                close(&mut open, &mut order);
                order.push(Lane::Raw);
                continue;
            }
            run.each_list(&mut |commands| {
                if open.len() + commands.len() / 2 > share {
                    close(&mut open, &mut order);
                }
                open.commands.push(commands.clone());
            });
        }
        open.commands.extend(shared(last));
        close(&mut open, &mut order);
        (order, batches, threads)
    }
}

/// Takes the commands at one end of a frame, with barriers among them and after them, if they can join the run there.
/// They can if that is raw, and they touch only raw buffers.
fn take_raw(commands: &mut Vec<Command>, run: Option<&Shared<Chunk>>) -> Vec<Command> {
    let is_raw =
        |place: &Place| matches!(place, Place::Buffer(slice) if slice.buffer.raw.is_some());
    let can_join = |command: &Command| match command {
        Command::Transfer(_) | Command::Download(..) => command.transferred().all(is_raw),
        other => matches!(other, Command::ToHost(_)),
    };
    if commands.is_empty()
        || run.is_none_or(|run| run.lane != Lane::Raw)
        || !commands.iter().all(can_join)
    {
        return Vec::new();
    }
    // Whether each buffer that has been touched since the last barrier has been written.
    let (mut joined, mut touched) = (Vec::new(), FxHashMap::<u64, bool>::default());
    for command in commands.drain(..) {
        let accesses = command.transfer_accesses();
        if accesses
            .iter()
            .any(|(buffer, writes)| touched.get(buffer).is_some_and(|was| was | writes))
        {
            joined.push(Command::full_barrier());
            touched.clear();
        }
        touched.extend(accesses);
        joined.push(command);
    }
    joined.push(Command::full_barrier());
    joined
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
