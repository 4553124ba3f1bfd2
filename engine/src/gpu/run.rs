//! Commands in the units that are recorded and replayed, looked up by content.

use super::{Command, Gpu, GpuTexture, vulkan};
use crate::util::{Cache, Shared, Sweep, ThreadPool};
use heddle_graph::Lane;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// wgpu batches the barriers at the start of a compute pass, but places them one by one within
/// it. A pass costs about as much as this many barriers.
pub(crate) const WIDE_WAVE: usize = 8;

/// Consecutive commands of one lane, which are recorded and cached together: a few dozen of its own, or
/// those of smaller chunks. A *run* is a chunk that has the other lane on both sides.
pub(crate) struct Chunk {
    pub lane: Lane,
    pub(super) commands: Arc<[Command]>,
    pub(super) parts: Vec<Shared<Chunk>>,
    /// How many commands it has in all.
    pub(super) len: usize,
    /// The textures that raw commands touch before they have claimed them, and those that they claim.
    pub(super) textures: Vec<Shared<GpuTexture>>,
    claimed: Vec<u64>,
    /// Whether another thread has been given it to record.
    pub(super) is_delegated: AtomicBool,
    /// How many frames have looked for its recording.
    pub(super) frames: AtomicU32,
    /// That of its own commands. It is empty if recording failed, and they then go straight into each frame.
    pub(super) recording: OnceLock<Option<vulkan::Recording>>,
    pub(super) is_settling: AtomicBool,
    /// All of its commands in one recording, with small dispatches batched.
    pub(super) settled: OnceLock<vulkan::Recording>,
}

impl Chunk {
    fn new(
        lane: Lane,
        commands: Arc<[Command]>,
        parts: Vec<Shared<Chunk>>,
        is_delegated: bool,
    ) -> Self {
        let (mut seen, mut textures, mut claimed) =
            (rustc_hash::FxHashSet::default(), Vec::new(), Vec::new());
        let mut touch = |texture: &Shared<GpuTexture>, claimed: &[u64], known: &mut usize| {
            seen.extend(&claimed[std::mem::replace(known, claimed.len())..]);
            textures.extend(seen.insert(texture.address()).then(|| texture.clone()));
        };
        let mut known = 0;
        for command in commands.iter().take_while(|_| lane == Lane::Raw) {
            if let Command::Claim(textures) = command {
                claimed.extend(textures.iter().map(Shared::address));
            }
            command.each_texture(|texture| touch(texture, &claimed, &mut known));
        }
        for part in &parts {
            part.textures.iter().for_each(|texture| touch(texture, &claimed, &mut known));
            claimed.extend(&part.claimed);
        }
        let len = commands.len() + parts.iter().map(|part| part.len).sum::<usize>();
        let (frames, recording, is_settling, settled) = Default::default();
        Chunk {
            lane,
            commands,
            parts,
            len,
            textures,
            claimed,
            is_delegated: is_delegated.into(),
            frames,
            recording,
            is_settling,
            settled,
        }
    }

    /// Waits if another thread is recording it.
    pub(super) fn record(&self, context: &Arc<vulkan::Context>) {
        self.recording.get_or_init(|| context.record(&self.commands).ok());
    }

    /// Visits all of its commands, a few dozen at a time.
    pub(super) fn each_list(&self, visit: &mut impl FnMut(&Arc<[Command]>)) {
        if self.parts.is_empty() {
            visit(&self.commands);
        }
        self.parts.iter().for_each(|part| part.each_list(visit));
    }
}

/// Gives equal commands the same chunk, and equal parts the same whole, so that recordings are found again.
#[derive(Default)]
pub(crate) struct ChunkCache {
    joined: Cache<Vec<Shared<Chunk>>, Chunk>,
    plain: Cache<(Lane, Arc<[Command]>), Chunk>,
}

impl ChunkCache {
    pub fn len(&self) -> usize {
        self.joined.len() + self.plain.len()
    }

    pub fn age(&mut self) {
        self.joined.age();
        self.plain.age();
    }

    /// As [`Cache::sweep`].
    pub fn sweep(&mut self, sweep: Sweep, has_changed: bool) -> bool {
        self.joined.sweep(sweep, has_changed) | self.plain.sweep(sweep, has_changed)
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
        let chunk = self.plain.get_or((lane, commands), |(_, commands)| {
            is_new = true;
            Chunk::new(lane, commands.clone(), Vec::new(), helpers.is_some())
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

    /// Joins each stretch of chunks of one lane into one.
    pub fn join<C: FromIterator<Shared<Chunk>>>(&mut self, chunks: &[Shared<Chunk>]) -> C {
        let make = |parts: &Vec<Shared<Chunk>>| {
            Chunk::new(parts[0].lane, Arc::default(), parts.clone(), false)
        };
        let join = |parts: &[Shared<Chunk>]| match parts {
            [only] => only.clone(),
            _ => self.joined.get(parts).unwrap_or_else(|| self.joined.get_or(parts.to_vec(), make)),
        };
        chunks.chunk_by(|a, b| a.lane == b.lane).map(join).collect()
    }
}
