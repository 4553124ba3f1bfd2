//! Commands in the units that are recorded and replayed, looked up by content.

use super::{Command, Exit, Gpu, HostUses, vulkan};
use crate::util::{Cache, Shared, Sweep, ThreadPool};
use heddle_graph::Lane;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// wgpu batches the barriers at the start of a compute pass, but places them one by one within
/// it. A pass costs about as much as this many barriers.
pub(crate) const WIDE_WAVE: usize = 8;

/// Consecutive commands of one lane, which are recorded and cached together: a few dozen of its own, or
/// those of smaller chunks. A *run* is a chunk that has the other lane on both sides.
pub(crate) struct Chunk {
    pub lane: Lane,
    /// Only a run that can be left out has one.
    pub exit: Option<Box<Exit>>,
    pub(super) commands: Arc<[Command]>,
    pub(super) parts: Vec<Shared<Chunk>>,
    /// How many commands it has in all.
    pub(super) len: usize,
    /// Whether some of its commands go straight into each frame. It is then never recorded as a whole.
    pub(super) is_inline: bool,
    pub(super) host_uses: HostUses,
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
        let is_inline = has_inline(&commands) || parts.iter().any(|part| part.is_inline);
        let own = commands.iter().filter_map(Command::host_uses);
        let host_uses = HostUses::union(own.chain(parts.iter().map(|part| &part.host_uses)));
        let len = commands.len() + parts.iter().map(|part| part.len).sum::<usize>();
        let (frames, recording, is_settling, settled) = Default::default();
        Chunk {
            lane,
            exit: None,
            commands,
            parts,
            len,
            is_inline,
            host_uses,
            is_delegated: is_delegated.into(),
            frames,
            recording,
            is_settling,
            settled,
        }
    }

    /// The same run, as part of a long loop.
    pub fn in_loop(run: &Shared<Chunk>, exit: Exit) -> Shared<Chunk> {
        let whole = Chunk::new(run.lane, Arc::default(), vec![run.clone()], false);
        Shared::new(Chunk { exit: Some(Box::new(exit)), ..whole })
    }

    /// Waits if another thread is recording it.
    pub(super) fn record(&self, context: &Arc<vulkan::Context>) {
        self.recording.get_or_init(|| context.record(&self.commands, &self.host_uses).ok());
    }

    /// Visits all of its commands, a few dozen at a time.
    pub(super) fn each_list(&self, visit: &mut impl FnMut(&Arc<[Command]>)) {
        if self.parts.is_empty() {
            visit(&self.commands);
        }
        self.parts.iter().for_each(|part| part.each_list(visit));
    }
}

fn has_inline(commands: &[Command]) -> bool {
    commands.iter().any(|command| command.is_inline() == Some(true))
}

/// Gives equal commands the same chunk, and equal parts the same whole, so that recordings are found again.
/// Inline chunks have no recordings, so they aren't kept.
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
        if has_inline(&commands) {
            return Shared::new(Chunk::new(lane, commands, Vec::new(), false));
        }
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

    /// Joins each stretch of chunks of one lane that are all inline, or all not.
    pub fn join<C: FromIterator<Shared<Chunk>>>(&mut self, chunks: &[Shared<Chunk>]) -> C {
        let stretches = chunks.chunk_by(|a, b| (a.lane, a.is_inline) == (b.lane, b.is_inline));
        stretches.map(|parts| self.whole(parts)).collect()
    }

    /// Joins each stretch of chunks of one lane into a run.
    pub fn runs(&mut self, chunks: &[Shared<Chunk>]) -> Arc<[Shared<Chunk>]> {
        let joined: SmallVec<[_; 4]> = self.join(chunks);
        joined.chunk_by(|a, b| a.lane == b.lane).map(|parts| self.whole(parts)).collect()
    }

    fn whole(&mut self, parts: &[Shared<Chunk>]) -> Shared<Chunk> {
        let make = || Chunk::new(parts[0].lane, Arc::default(), parts.to_vec(), false);
        match parts {
            [only] => only.clone(),
            _ if parts.iter().any(|part| part.is_inline) => Shared::new(make()),
            _ => self
                .joined
                .get(parts)
                .unwrap_or_else(|| self.joined.get_or(parts.to_vec(), |_| make())),
        }
    }
}
