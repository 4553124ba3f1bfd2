//! Records a frame's chunks into command buffers, on several threads where that pays.

use super::program::Chunk;
use crate::gpu::{Command, Gpu, GpuBuffer, Shared};
use crate::{Result, portable::Batch, vulkan::Recording, workers::Workers};
use heddle_graph::Lane;
use std::{ops::Range, sync::Arc};

/// How many commands make another thread worth waking. wgpu's take several times as long to
/// record, but each of its threads adds a command buffer to submit.
const RAW_COMMANDS_PER_THREAD: usize = 500;
const TRACKED_COMMANDS_PER_THREAD: usize = 200;

pub(super) struct Encoder<'a> {
    pub gpu: &'a mut Gpu,
    pub workers: &'a mut Workers,
    pub replay: bool,
    pub chunks: &'a [Shared<Chunk>],
}

pub(super) struct Encoded {
    pub buffers: Vec<wgpu::CommandBuffer>,
    /// With replay off, the recordings made for this frame alone.
    pub recordings: Vec<Recording>,
}

/// One command buffer of the frame.
enum Part {
    Tracked,
    /// A range of the raw chunks.
    Raw(Range<usize>),
}

impl Encoder<'_> {
    /// `first` and `last` are tracked commands that go around the chunks.
    pub fn encode(
        mut self,
        first: Vec<Command>,
        last: Vec<Command>,
        downloads: &[Shared<GpuBuffer>],
    ) -> Result<Encoded> {
        puffin::profile_function!();
        let recordings = self.record_raw()?;
        let (parts, batches, threads) = self.split(first, last);
        let (device, downloads) = (self.gpu.device.clone(), downloads.to_vec());
        let mut tracked = self
            .workers
            .map(threads, batches, move |batch| batch.record(&device, &downloads))
            .into_iter();

        let raw: Vec<&Recording> = match self.replay {
            true => self.chunks.iter().filter_map(|chunk| chunk.recording.get()).collect(),
            false => recordings.iter().collect(),
        };
        let buffers = parts.into_iter().filter_map(|part| match part {
            Part::Tracked => tracked.next(),
            Part::Raw(range) => Some(self.gpu.raw.as_ref()?.run(raw[range].iter().copied())),
        });
        Ok(Encoded { buffers: buffers.collect::<Result<_>>()?, recordings })
    }

    /// Records the raw chunks that need it. With replay on, each chunk keeps its own recording.
    fn record_raw(&mut self) -> Result<Vec<Recording>> {
        let is_due =
            |chunk: &&Shared<Chunk>| chunk.lane == Lane::Raw && chunk.recording.get().is_none();
        let due: Vec<_> = self.chunks.iter().filter(is_due).collect();
        let Some(context) = self.gpu.raw.clone().filter(|_| !due.is_empty()) else {
            return Ok(Vec::new());
        };
        self.gpu.counters.recordings += due.len() as u64;
        let jobs: Vec<_> = due.iter().map(|chunk| chunk.commands.clone()).collect();
        let threads =
            jobs.iter().map(|commands| commands.len()).sum::<usize>() / RAW_COMMANDS_PER_THREAD;
        let recorded = self.workers.map(threads, jobs, move |commands| context.record(&commands));
        let mut recordings = recorded.into_iter().collect::<Result<Vec<_>>>()?;
        if self.replay {
            // A chunk that occurs twice keeps the first of its two recordings.
            due.iter()
                .zip(recordings.drain(..))
                .for_each(|(chunk, made)| drop(chunk.recording.set(made)));
        }
        Ok(recordings)
    }

    /// The frame's command buffers in order, the work of the tracked ones, and the threads for it.
    fn split(&self, first: Vec<Command>, last: Vec<Command>) -> (Vec<Part>, Vec<Batch>, usize) {
        let tracked = self.chunks.iter().filter(|chunk| chunk.lane == Lane::Tracked);
        let total = first.len() + tracked.map(|chunk| chunk.commands.len()).sum::<usize>();
        let threads = (total / TRACKED_COMMANDS_PER_THREAD).clamp(1, self.workers.threads());
        let share = if threads > 1 { total.div_ceil(threads) } else { usize::MAX };

        let (mut parts, mut batches, mut open) = (Vec::new(), Vec::new(), Batch::default());
        let mut close = |open: &mut Batch, parts: &mut Vec<Part>| {
            if !open.is_empty() {
                batches.push(std::mem::take(open));
                parts.push(Part::Tracked);
            }
        };
        let shared = |commands: Vec<Command>| (!commands.is_empty()).then(|| Arc::from(commands));
        open.commands.extend(shared(first));
        let mut raw_end = 0;
        for run in self.chunks.chunk_by(|a, b| a.lane == b.lane) {
            if run[0].lane == Lane::Raw {
                open.handed_over.extend(run.iter().flat_map(|chunk| &chunk.textures).cloned());
                close(&mut open, &mut parts);
                parts.push(Part::Raw(raw_end..raw_end + run.len()));
                raw_end += run.len();
                continue;
            }
            for chunk in run {
                if open.len() + chunk.commands.len() / 2 > share {
                    close(&mut open, &mut parts);
                }
                open.commands.push(chunk.commands.clone());
            }
        }
        open.commands.extend(shared(last));
        close(&mut open, &mut parts);
        (parts, batches, threads)
    }
}
