//! A plan turned into commands, cut into chunks that are recorded and cached one by one.
//!
//! Chunks and descriptors are looked up by content. So whatever an edit leaves as it was is found
//! again, and nothing depends on knowing what the edit touched.

use super::handover::Handover;
use super::stopwatch::{Pages, Stopwatch, Timed};
use crate::components::TextureShape;
use crate::form::Form;
use crate::gpu::*;
use crate::lower::{Lowered, Op, Source, Step};
use crate::{Options, Result, portable, scene::Scene, store::Store, vulkan, workers::Workers};
use heddle_graph::{Lane, PassId, Plan};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

/// A chunk ends at the first wave boundary after this many commands, or at twice as many. Small
/// chunks spread over threads, and limit what an edit records again.
const CHUNK_COMMANDS: usize = 28;
/// A raw chunk also ends before it has more pipelines than this. Binding one costs the driver several
/// times what a dispatch does, and a shader that becomes ready has its whole chunk recorded again.
const CHUNK_PIPELINES: usize = 14;

pub(super) struct Chunk {
    lane: Lane,
    pub commands: Arc<[Command]>,
    /// Whether a helper was given it to record as soon as it was built.
    pub is_delegated: bool,
    /// Whether a frame has had it before.
    pub is_seen: AtomicBool,
    /// Empty if recording failed. Its commands then go straight into each frame.
    pub recording: OnceLock<Option<vulkan::Recording>>,
}

impl Chunk {
    /// Waits if another thread is recording it.
    pub fn record(&self, context: &Arc<vulkan::Context>) {
        self.recording.get_or_init(|| context.record(&self.commands).ok());
    }
}

/// Consecutive chunks of one lane.
pub(super) struct Run {
    pub lane: Lane,
    pub chunks: Vec<Shared<Chunk>>,
    /// Those that a raw run touches before it has claimed them.
    pub textures: Vec<Shared<GpuTexture>>,
    pub frames: AtomicU32,
    /// All of its chunks in one recording.
    pub whole: OnceLock<vulkan::Recording>,
}

#[derive(Default)]
pub(super) struct Caches {
    runs: Cache<Vec<Shared<Chunk>>, Run>,
    chunks: Cache<(Lane, Arc<[Command]>), Chunk>,
    /// Keyed by addresses and ranges, so that a lookup touches no reference count.
    pub descriptors: Cache<SmallVec<[u64; 10]>, Descriptors>,
    pub targets: Cache<Texels, TexelsView>,
    /// Placed textures while labels are on, by heap, offset, shape and name.
    pub named_textures: Cache<(Shared<GpuBuffer>, u64, TextureShape, String), GpuTexture>,
    pub stamp_pages: Pages,
}

impl Caches {
    pub fn len(&self) -> usize {
        self.runs.len()
            + self.chunks.len()
            + self.descriptors.len()
            + self.targets.len()
            + self.named_textures.len()
    }

    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.runs.sweep(sweep)
            | self.chunks.sweep(sweep)
            | self.descriptors.sweep(sweep)
            | self.targets.sweep(sweep)
            | self.named_textures.sweep(sweep)
    }

    fn runs(&mut self, chunks: &[Shared<Chunk>], has_textures: bool) -> Arc<[Shared<Run>]> {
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

/// The chunks so far, and the commands of the next.
#[derive(Default)]
struct Draft {
    chunks: Vec<Shared<Chunk>>,
    open: Vec<Command>,
    /// The addresses of the raw kernels in `open`.
    kernels: SmallVec<[u64; CHUNK_PIPELINES]>,
    lane: Option<Lane>,
}

/// Where a resource is: an object, and its first byte there.
pub(super) type Home = Option<(Object, u64)>;

#[derive(Default)]
pub(super) struct Program {
    pub homes: Vec<Home>,
    chunks: Vec<Shared<Chunk>>,
    pub runs: Arc<[Shared<Run>]>,
    /// By step: its chunk and its index there. `None` where culled.
    positions: Vec<Option<(u32, u32)>>,
    /// The download steps, in program order, which is that of their staging buffers.
    pub downloads: Vec<PassId>,
    pub timed: Option<Timed>,
}

pub(super) struct Builder<'a> {
    pub scene: &'a Scene,
    pub lowered: &'a Lowered,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    /// If there are some, they record each new raw chunk while the next is being built.
    pub helpers: Option<&'a mut Workers>,
}

impl Builder<'_> {
    /// `homes` has those of the imports and the history resources.
    pub fn build(&mut self, plan: &Plan, homes: Vec<Home>, options: &Options) -> Result<Program> {
        puffin::profile_function!();
        let steps = &self.lowered.steps;
        let is_download = |step: &PassId| matches!(steps[step.index()].op, Op::Download(_));
        let downloads = (0..steps.len() as u32).map(PassId).filter(is_download).collect();
        let mut program =
            Program { homes, downloads, positions: vec![None; steps.len()], ..Program::default() };
        self.house(plan, &mut program.homes, options.budget.is_none())?;
        let mut stopwatch = Stopwatch::new(options.gpu_timing, plan, self)?;
        let mut positions = std::mem::take(&mut program.positions);
        let mut handover = Handover::new(self.lowered, plan, &program.homes);
        let mut draft = Draft { open: Vec::with_capacity(2 * CHUNK_COMMANDS), ..Draft::default() };
        for (index, wave) in plan.waves.iter().enumerate() {
            let claim = handover.claim(index);
            let is_claimed = claim.is_some();
            if is_claimed || wave.lane == Lane::Raw {
                draft.open.extend(handover.rest(index));
            }
            if let Some(claim) = claim {
                self.begin(&mut draft, Lane::Raw);
                draft.open.push(claim);
            }
            // A run starts with a full barrier anyway, and a claim is one.
            let has_barrier = self.begin(&mut draft, wave.lane) || is_claimed;
            if let Some(stopwatch) = &mut stopwatch {
                stopwatch.begin_wave(wave.lane, has_barrier, &mut draft.open);
            }
            let all = plan.passes(wave).iter();
            draft.open.extend(match wave.lane {
                Lane::Raw => wave.barrier.filter(|_| !has_barrier).map(Command::Barrier),
                Lane::Tracked => (all.len() >= portable::WIDE_WAVE).then_some(Command::NewPass),
            });
            // Dispatches go last, since anything else would end a compute pass.
            let is_dispatch =
                |step: &&PassId| matches!(steps[step.index()].op, Op::Dispatch { .. });
            for &step in
                all.clone().filter(|step| !is_dispatch(step)).chain(all.filter(is_dispatch))
            {
                self.make_room(&mut draft, &steps[step.index()]);
                let stopwatch =
                    stopwatch.as_mut().filter(|_| !steps[step.index()].op.does_nothing());
                draft.open.extend(stopwatch.as_ref().and_then(|it| it.separator()));
                positions[step.index()] =
                    Some((draft.chunks.len() as u32, draft.open.len() as u32));
                draft.open.push(self.command(&program, step)?);
                if let Some(stopwatch) = stopwatch {
                    stopwatch.end_step(self, step, &mut draft.open);
                }
            }
            if let Some(stopwatch) = &mut stopwatch {
                stopwatch.end_wave(&mut draft.open);
            }
        }
        if draft.lane == Some(Lane::Tracked) && !plan.memory.claims.is_empty() {
            // Another graph may have wgpu write the heap next, which knows nothing of its textures.
            draft.open.extend(handover.rest(plan.waves.len()));
            self.begin(&mut draft, Lane::Raw);
            draft.open.push(Command::Nothing);
        }
        program.timed = stopwatch.map(Stopwatch::finish);
        for resolve in program.timed.iter().flat_map(|timed| timed.resolves(Lane::Raw)) {
            self.begin(&mut draft, Lane::Raw);
            draft.open.push(resolve);
        }
        self.close(&mut draft);
        program.runs = self.caches.runs(&draft.chunks, self.lowered.has_textures);
        Ok(Program { chunks: draft.chunks, positions, ..program })
    }

    /// Readies the draft for a wave in this lane. Returns whether that starts a run.
    fn begin(&mut self, draft: &mut Draft, lane: Lane) -> bool {
        if draft.lane != Some(lane) || draft.open.len() >= CHUNK_COMMANDS {
            self.close(draft);
        }
        draft.lane.replace(lane) != Some(lane)
    }

    fn make_room(&mut self, draft: &mut Draft, step: &Step) {
        if draft.open.len() >= 2 * CHUNK_COMMANDS {
            self.close(draft);
        }
        if let (Op::Dispatch { kernel, .. }, Lane::Raw) = (&step.op, step.lane)
            && !draft.kernels.contains(&kernel.address())
        {
            if draft.kernels.len() == CHUNK_PIPELINES {
                self.close(draft);
            }
            draft.kernels.push(kernel.address());
        }
    }

    fn close(&mut self, draft: &mut Draft) {
        draft.kernels.clear();
        if let Some(lane) = draft.lane.filter(|_| !draft.open.is_empty()) {
            draft.chunks.push(self.chunk(lane, draft.open.drain(..).collect()));
        }
    }

    /// Makes the commands of these steps again, after their sizes or their resources' homes changed.
    pub fn patch(&mut self, program: &mut Program, steps: &[PassId]) -> Result<()> {
        puffin::profile_function!();
        let position = |&step: &PassId| Some((program.positions[step.index()]?, step));
        let mut positions: Vec<_> = steps.iter().filter_map(position).collect();
        positions.sort_unstable();
        positions.dedup();
        for edits in positions.chunk_by(|a, b| a.0.0 == b.0.0) {
            let chunk = edits[0].0.0 as usize;
            let mut commands = program.chunks[chunk].commands.to_vec();
            for &((_, index), step) in edits {
                commands[index as usize] = self.command(program, step)?;
            }
            let patched = self.chunk(program.chunks[chunk].lane, commands.into());
            program.chunks[chunk] = patched;
        }
        program.runs = self.caches.runs(&program.chunks, self.lowered.has_textures);
        Ok(())
    }

    fn chunk(&mut self, lane: Lane, commands: Arc<[Command]>) -> Shared<Chunk> {
        let mut is_new = false;
        let chunk = self.caches.chunks.get_or((lane, commands), |(_, commands)| {
            is_new = true;
            Chunk {
                lane,
                commands: commands.clone(),
                is_delegated: self.helpers.is_some(),
                is_seen: AtomicBool::new(false),
                recording: OnceLock::new(),
            }
        });
        if let Some(context) = self.store.gpu.raw.as_ref().filter(|_| is_new && lane == Lane::Raw) {
            self.store.gpu.counters.recordings += 1;
            if let Some(helpers) = &mut self.helpers {
                let (chunk, context) = (chunk.clone(), context.clone());
                helpers.in_background(move || chunk.record(&context));
            }
        }
        chunk
    }

    fn house(&mut self, plan: &Plan, homes: &mut [Home], headroom: bool) -> Result<()> {
        puffin::profile_function!();
        let blocks = self.store.house(&plan.memory.blocks, &self.lowered.classes, headroom)?;
        for ((home, resource), placement) in
            homes.iter_mut().zip(&self.lowered.resources).zip(&plan.memory.placements)
        {
            match (&resource.source, placement) {
                (Source::Fixed(object), _) => *home = Some((object.clone(), 0)),
                (_, Some(at)) => {
                    *home = Some(match (&blocks[at.block as usize], resource.form) {
                        (Object::Buffer(heap), Form::Texture { shape, .. }) => {
                            let texture = match self.store.gpu.labels {
                                true => self.named_texture(resource.entity, heap, at.offset, shape),
                                false => self.store.placed(heap, at.offset, shape),
                            };
                            (Object::Texture(texture?), 0)
                        }
                        (block, _) => (block.clone(), at.offset),
                    })
                }
                _ => {}
            }
        }
        Ok(())
    }
}
