//! A plan turned into commands, cut into chunks that are recorded and cached one by one.
//!
//! Chunks and descriptors are looked up by content. So whatever an edit leaves as it was is found
//! again, and nothing depends on knowing what the edit touched.

mod aliasing;
mod commands;
mod labels;
mod stopwatch;

use crate::components::TextureShape;
use crate::gpu::*;
use crate::ir::{Lowered, Op, Source, Step};
use crate::scene::{ResourceDesc, Scene};
use crate::store::Store;
use crate::util::{Cache, Shared, Sweep, ThreadPool};
use crate::{GpuTiming, Result};
use aliasing::Aliasing;
use heddle_graph::{Lane, StepId, Plan};
use smallvec::SmallVec;
use std::sync::Arc;
use stopwatch::{Pages, Stopwatch, Timed};

/// A chunk ends at the first wave boundary after this many commands, or at twice as many. Small
/// chunks spread over threads, and limit what an edit records again.
const CHUNK_COMMANDS: usize = 28;
/// A raw chunk also ends before it has more pipelines than this. Binding one costs the driver several
/// times what a dispatch does, and a shader that becomes ready has its whole chunk recorded again.
const CHUNK_PIPELINES: usize = 14;

#[derive(Default)]
pub(crate) struct Caches {
    runs: RunCache,
    /// Keyed by addresses and ranges, so that a lookup touches no reference count.
    pub descriptors: Cache<SmallVec<[u64; 10]>, Descriptors>,
    pub targets: Cache<Texels, TexelsView>,
    /// Placed textures while labels are on, by heap, offset, shape and name.
    pub named_textures: Cache<(Shared<GpuBuffer>, u64, TextureShape, String), GpuTexture>,
    pub stamp_pages: Pages,
}

impl Caches {
    pub fn len(&self) -> usize {
        self.runs.len() + self.descriptors.len() + self.targets.len() + self.named_textures.len()
    }

    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.runs.sweep(sweep)
            | self.descriptors.sweep(sweep)
            | self.targets.sweep(sweep)
            | self.named_textures.sweep(sweep)
    }
}

/// The chunks so far, and the commands of the next.
#[derive(Default)]
struct Draft {
    chunks: Vec<Shared<Chunk>>,
    open: Vec<Command>,
    /// The addresses of the raw kernels in `open`.
    pipelines: SmallVec<[u64; CHUNK_PIPELINES]>,
    lane: Option<Lane>,
}

/// Where a resource is: an object, and its first byte there.
pub(crate) type Allocation = Option<(Object, u64)>;

#[derive(Default)]
pub(crate) struct Program {
    pub allocations: Vec<Allocation>,
    chunks: Vec<Shared<Chunk>>,
    pub runs: Arc<[Shared<Run>]>,
    /// By step: its chunk and its index there. `None` where culled.
    positions: Vec<Option<(u32, u32)>>,
    /// The download steps, in program order, which is that of their staging buffers.
    pub downloads: Vec<StepId>,
    pub timed: Option<Timed>,
}

pub(crate) struct Builder<'a> {
    pub scene: &'a Scene,
    pub lowered: &'a Lowered,
    pub gpu: &'a Gpu,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    /// If there are some, they record each new raw chunk while the next is being built.
    pub helpers: Option<&'a ThreadPool>,
}

impl Builder<'_> {
    /// `homes` has those of the imports and the history resources.
    pub fn build(
        &mut self,
        plan: &Plan,
        allocations: Vec<Allocation>,
        timing: GpuTiming,
        headroom: bool,
    ) -> Result<Program> {
        puffin::profile_function!();
        let steps = &self.lowered.steps;
        let is_download = |step: &StepId| matches!(steps[step.index()].op, Op::Download(_));
        let downloads = (0..steps.len() as u32).map(StepId).filter(is_download).collect();
        let mut program = Program {
            allocations,
            downloads,
            positions: vec![None; steps.len()],
            ..Program::default()
        };
        self.allocate(plan, &mut program.allocations, headroom)?;
        let mut stopwatch = Stopwatch::new(timing, plan, self)?;
        let mut positions = std::mem::take(&mut program.positions);
        let mut aliasing = Aliasing::new(self.lowered, plan, &program.allocations);
        let mut draft = Draft { open: Vec::with_capacity(2 * CHUNK_COMMANDS), ..Draft::default() };
        for (index, wave) in plan.waves.iter().enumerate() {
            let claim = aliasing.claim(index);
            let is_claimed = claim.is_some();
            if is_claimed || wave.lane == Lane::Raw {
                draft.open.extend(aliasing.rest(index));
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
                Lane::Tracked => (all.len() >= WIDE_WAVE).then_some(Command::NewPass),
            });
            // Dispatches go last, since anything else would end a compute pass.
            let is_dispatch =
                |step: &&StepId| matches!(steps[step.index()].op, Op::Dispatch { .. });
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
            draft.open.extend(aliasing.rest(plan.waves.len()));
            self.begin(&mut draft, Lane::Raw);
            draft.open.push(Command::Nothing);
        }
        program.timed = stopwatch.map(Stopwatch::finish);
        for resolve in program.timed.iter().flat_map(|timed| timed.resolves(Lane::Raw)) {
            self.begin(&mut draft, Lane::Raw);
            draft.open.push(resolve);
        }
        self.close(&mut draft);
        program.runs = self.caches.runs.runs(&draft.chunks, self.lowered.has_textures);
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
        if let (Op::Dispatch { pipeline, .. }, Lane::Raw) = (&step.op, step.lane)
            && !draft.pipelines.contains(&pipeline.address())
        {
            if draft.pipelines.len() == CHUNK_PIPELINES {
                self.close(draft);
            }
            draft.pipelines.push(pipeline.address());
        }
    }

    fn close(&mut self, draft: &mut Draft) {
        draft.pipelines.clear();
        if let Some(lane) = draft.lane.filter(|_| !draft.open.is_empty()) {
            draft.chunks.push(self.chunk(lane, draft.open.drain(..).collect()));
        }
    }

    /// Makes the commands of these steps again, after their sizes or their resources' homes changed.
    pub fn patch(&mut self, program: &mut Program, steps: &[StepId]) -> Result<()> {
        puffin::profile_function!();
        let position = |&step: &StepId| Some((program.positions[step.index()]?, step));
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
        program.runs = self.caches.runs.runs(&program.chunks, self.lowered.has_textures);
        Ok(())
    }

    fn chunk(&mut self, lane: Lane, commands: Arc<[Command]>) -> Shared<Chunk> {
        self.caches.runs.chunk(self.gpu, lane, commands, self.helpers)
    }

    fn allocate(
        &mut self,
        plan: &Plan,
        allocations: &mut [Allocation],
        headroom: bool,
    ) -> Result<()> {
        puffin::profile_function!();
        let blocks = self.store.allocate(&plan.memory.blocks, &self.lowered.classes, headroom)?;
        for ((allocation, resource), placement) in
            allocations.iter_mut().zip(&self.lowered.resources).zip(&plan.memory.placements)
        {
            match (&resource.source, placement) {
                (Source::Fixed(object), _) => *allocation = Some((object.clone(), 0)),
                (_, Some(at)) => {
                    *allocation = Some(match (&blocks[at.block as usize], resource.desc) {
                        (Object::Buffer(heap), ResourceDesc::Texture { shape, .. }) => {
                            let texture = match self.gpu.labels {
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
