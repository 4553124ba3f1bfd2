//! Commands in the units that are recorded and replayed, looked up by content.

use super::{Command, Gpu, GpuTexture, vulkan};
use crate::util::{Cache, Shared, Sweep, ThreadPool};
use heddle_graph::Lane;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// wgpu batches the barriers at the start of a compute pass, but places them one by one within
/// it. A pass costs about as much as this many barriers.
pub(crate) const WIDE_WAVE: usize = 8;

/// A few dozen commands of one lane, which are recorded and cached together.
pub(crate) struct Chunk {
    pub lane: Lane,
    pub commands: Arc<[Command]>,
    /// Whether a helper was given it to record as soon as it was built.
    pub(super) is_delegated: bool,
    /// Whether a frame has had it before.
    pub(super) is_seen: AtomicBool,
    /// Empty if recording failed. Its commands then go straight into each frame.
    pub(super) recording: OnceLock<Option<vulkan::Recording>>,
}

impl Chunk {
    /// Waits if another thread is recording it.
    pub(super) fn record(&self, context: &Arc<vulkan::Context>) {
        self.recording.get_or_init(|| context.record(&self.commands).ok());
    }
}

/// Consecutive chunks of one lane.
pub(crate) struct Run {
    pub lane: Lane,
    pub(super) chunks: Vec<Shared<Chunk>>,
    /// Those that a raw run touches before it has claimed them.
    pub(super) textures: Vec<Shared<GpuTexture>>,
    pub(super) frames: AtomicU32,
    /// All of its chunks in one recording.
    pub(super) whole: OnceLock<vulkan::Recording>,
}

/// Gives equal commands the same chunk, and equal chunks the same run, so that recordings are found again.
#[derive(Default)]
pub(crate) struct RunCache {
    runs: Cache<Vec<Shared<Chunk>>, Run>,
    chunks: Cache<(Lane, Arc<[Command]>), Chunk>,
}

impl RunCache {
    pub fn len(&self) -> usize {
        self.runs.len() + self.chunks.len()
    }

    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.runs.sweep(sweep) | self.chunks.sweep(sweep)
    }

    /// If there are `helpers`, they start to record a new raw chunk at once.
    pub fn chunk(
        &mut self,
        gpu: &Gpu,
        lane: Lane,
        commands: Arc<[Command]>,
        helpers: Option<&ThreadPool>,
    ) -> Shared<Chunk> {
        let mut is_new = false;
        let chunk = self.chunks.get_or((lane, commands), |(_, commands)| {
            is_new = true;
            Chunk {
                lane,
                commands: commands.clone(),
                is_delegated: helpers.is_some(),
                is_seen: AtomicBool::new(false),
                recording: OnceLock::new(),
            }
        });
        if let Some(context) = gpu.raw.as_ref().filter(|_| is_new && lane == Lane::Raw) {
            gpu.totals.recordings.fetch_add(1, Relaxed);
            if let Some(helpers) = helpers {
                let (chunk, context) = (chunk.clone(), context.clone());
                helpers.spawn(move || chunk.record(&context));
            }
        }
        chunk
    }

    pub fn runs(&mut self, chunks: &[Shared<Chunk>], has_textures: bool) -> Arc<[Shared<Run>]> {
        let make = |chunks: &Vec<Shared<Chunk>>| {
            let lane = chunks[0].lane;
            let textures = if has_textures && lane == Lane::Raw {
                unclaimed_textures(chunks)
            } else {
                Vec::new()
            };
            let (frames, whole) = Default::default();
            Run { lane, chunks: chunks.clone(), textures, frames, whole }
        };
        chunks
            .chunk_by(|a, b| a.lane == b.lane)
            .map(|run| self.runs.get_or(run.to_vec(), make))
            .collect()
    }
}

fn unclaimed_textures(chunks: &[Shared<Chunk>]) -> Vec<Shared<GpuTexture>> {
    let (mut seen, mut unclaimed) = (rustc_hash::FxHashSet::default(), Vec::new());
    for command in chunks.iter().flat_map(|chunk| chunk.commands.iter()) {
        if let Command::Claim(textures) = command {
            seen.extend(textures.iter().map(Shared::address));
        }
        command.each_texture(|texture| {
            unclaimed.extend(seen.insert(texture.address()).then(|| texture.clone()))
        });
    }
    unclaimed
}
