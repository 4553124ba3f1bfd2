//! A plan turned into commands, cut into chunks that are recorded and cached one by one.
//!
//! Chunks and descriptors are looked up by content. So whatever an edit leaves as it was is found
//! again, and nothing depends on knowing what the edit touched.

use crate::form::Extent;
use crate::gpu::*;
use crate::lower::{Input, Launch, Lowered, Op, Region, Source};
use crate::{Result, portable, store::Store, vulkan, workers::Workers};
use heddle_graph::{Lane, PassId, Plan};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

/// A chunk ends at the first wave boundary after this many commands, or at twice as many. Small
/// chunks spread over threads, and limit what an edit records again.
const CHUNK_COMMANDS: usize = 28;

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
    /// Those that a raw run touches.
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
    descriptors: Cache<SmallVec<[u64; 10]>, Descriptors>,
}

impl Caches {
    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.runs.sweep(sweep) | self.chunks.sweep(sweep) | self.descriptors.sweep(sweep)
    }

    fn runs(&mut self, chunks: &[Shared<Chunk>], has_textures: bool) -> Arc<[Shared<Run>]> {
        let make = |chunks: &Vec<Shared<Chunk>>| {
            let (lane, mut textures) = (chunks[0].lane, rustc_hash::FxHashSet::default());
            for chunk in chunks.iter().filter(|_| has_textures && lane == Lane::Raw) {
                chunk
                    .commands
                    .iter()
                    .for_each(|it| it.each_texture(|texture| textures.extend([texture.clone()])));
            }
            let (textures, (frames, whole)) = (textures.into_iter().collect(), Default::default());
            Run { lane, chunks: chunks.clone(), textures, frames, whole }
        };
        chunks
            .chunk_by(|a, b| a.lane == b.lane)
            .map(|run| self.runs.get_or(run.to_vec(), make))
            .collect()
    }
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
}

pub(super) struct Builder<'a> {
    pub lowered: &'a Lowered,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
    /// If there are some, they record each new raw chunk while the next is being built.
    pub helpers: Option<&'a mut Workers>,
}

impl Builder<'_> {
    /// `homes` has those of the imports and the history resources.
    pub fn build(&mut self, plan: &Plan, homes: Vec<Home>) -> Result<Program> {
        puffin::profile_function!();
        let steps = &self.lowered.steps;
        let is_download = |step: &PassId| matches!(steps[step.index()].op, Op::Download(_));
        let downloads = (0..steps.len() as u32).map(PassId).filter(is_download).collect();
        let mut program =
            Program { homes, downloads, positions: vec![None; steps.len()], ..Program::default() };
        self.house(plan, &mut program.homes)?;

        let (mut chunks, mut open, mut lane) =
            (Vec::new(), Vec::with_capacity(2 * CHUNK_COMMANDS), None);
        for wave in &plan.waves {
            let is_dispatch =
                |step: &&PassId| matches!(steps[step.index()].op, Op::Dispatch { .. });
            let all = plan.passes(wave).iter();
            if let Some(lane) =
                lane.filter(|&lane| lane != wave.lane || open.len() >= CHUNK_COMMANDS)
            {
                chunks.push(self.chunk(lane, open.drain(..).collect()));
            }
            // A run starts with a full barrier anyway.
            let starts_run = lane.replace(wave.lane) != Some(wave.lane);
            open.extend(match wave.lane {
                Lane::Raw => wave.barrier.filter(|_| !starts_run).map(Command::Barrier),
                Lane::Tracked => (all.len() >= portable::WIDE_WAVE).then_some(Command::NewPass),
            });
            // Transfers go first, since each would end a compute pass.
            for &step in
                all.clone().filter(|step| !is_dispatch(step)).chain(all.filter(is_dispatch))
            {
                if open.len() >= 2 * CHUNK_COMMANDS {
                    chunks.push(self.chunk(wave.lane, open.drain(..).collect()));
                }
                program.positions[step.index()] = Some((chunks.len() as u32, open.len() as u32));
                open.push(self.command(&program, step)?);
            }
        }
        chunks.extend(lane.map(|lane| self.chunk(lane, open.into())));
        program.runs = self.caches.runs(&chunks, !self.lowered.classes.is_empty());
        program.chunks = chunks;
        Ok(program)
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
        program.runs = self.caches.runs(&program.chunks, !self.lowered.classes.is_empty());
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

    fn house(&mut self, plan: &Plan, homes: &mut [Home]) -> Result<()> {
        let blocks = self.store.house(&plan.memory.blocks, &self.lowered.classes)?;
        for ((home, resource), placement) in
            homes.iter_mut().zip(&self.lowered.resources).zip(&plan.memory.placements)
        {
            match (&resource.source, placement) {
                (Source::Fixed(object), _) => *home = Some((object.clone(), 0)),
                (_, Some(at)) => *home = Some((blocks[at.block as usize].clone(), at.offset)),
                _ => {}
            }
        }
        Ok(())
    }

    fn command(&mut self, program: &Program, step: PassId) -> Result<Command> {
        let place = |region| program.place(region);
        let transfer = |transfer| Command::Transfer(Box::new(transfer));
        Ok(match &self.lowered.steps[step.index()].op {
            op if op.does_nothing() => Command::Nothing,
            Op::Idle { .. } => Command::Nothing,
            Op::Download(source) => Command::Download(
                Box::new(place(source)),
                program.downloads.partition_point(|&it| it < step),
            ),
            Op::Copy { from, to, pitch } => {
                transfer(Transfer::Copy { from: place(from), to: place(to), pitch: *pitch })
            }
            Op::Fill { target, pattern } => {
                transfer(Transfer::Fill { target: place(target), pattern: pattern.clone() })
            }
            Op::Dispatch { kernel, inputs, launch } => {
                let (descriptors, offsets) =
                    self.descriptors(program, kernel, &self.lowered.inputs[inputs.clone()])?;
                let workgroups = match launch {
                    Launch::Direct(groups) => Workgroups::Direct(*groups),
                    Launch::Guard(_) => Workgroups::Direct([1; 3]),
                    Launch::Indirect(counts) => match place(counts) {
                        Place::Buffer(slice) => Workgroups::Indirect(Box::new(slice)),
                        Place::Texture(_) => unreachable!("checked counts are in a buffer"),
                    },
                };
                Command::Dispatch(descriptors, offsets, workgroups)
            }
        })
    }

    fn descriptors(
        &mut self,
        program: &Program,
        kernel: &Shared<Kernel>,
        inputs: &[Input],
    ) -> Result<(Shared<Descriptors>, Offsets)> {
        let (mut key, mut offsets) = (SmallVec::<[u64; 16]>::new(), Offsets::new());
        // A dynamic offset has 32 bits, so a descriptor keeps the rest.
        let dynamic_part =
            |slot: usize, offset: u64| (kernel.dynamic >> slot & 1 == 1).then_some(offset as u32);
        key.push(kernel.address());
        for (slot, input) in inputs.iter().enumerate() {
            let mut words = program.identify(input);
            if let Some(dynamic) = dynamic_part(slot, words[1]) {
                offsets.push(dynamic);
                words[1] -= u64::from(dynamic);
            }
            key.extend_from_slice(&words);
        }
        if let Some(descriptors) = self.caches.descriptors.get(&key[..]) {
            return Ok((descriptors, offsets));
        }

        let bound = inputs.iter().enumerate().map(|(slot, input)| {
            let mut bound = match input {
                Input::Region(region, ..) => Bound::Place(program.place(region)),
                Input::Fixed(bound) => bound.clone(),
            };
            if let Bound::Place(Place::Buffer(slice)) = &mut bound {
                slice.offset -= dynamic_part(slot, slice.offset).map_or(0, u64::from);
            }
            bound
        });
        let make = |_: &_| Descriptors::new(&mut self.store.gpu, kernel, bound.collect());
        Ok((self.caches.descriptors.get_or_try(SmallVec::from_slice(&key), make)?, offsets))
    }
}

impl Program {
    fn home(&self, region: &Region) -> &(Object, u64) {
        self.homes[region.resource.index()]
            .as_ref()
            .expect("whatever a live step touches has a home")
    }

    fn place(&self, region: &Region) -> Place {
        let (object, base) = self.home(region);
        region.extent.place(object, *base)
    }

    /// An object's address, and for a buffer its offset and size.
    fn identify(&self, input: &Input) -> [u64; 3] {
        let pair =
            |range: &std::ops::Range<u32>| u64::from(range.start) << 32 | u64::from(range.end);
        match input {
            Input::Region(region, ..) => match (self.home(region), &region.extent) {
                ((object, base), Extent::Bytes(range)) => {
                    [object.address(), base + range.start, range.end - range.start]
                }
                ((object, _), Extent::Texels { mips, layers }) => {
                    [object.address(), pair(mips), pair(layers)]
                }
            },
            Input::Fixed(Bound::Place(Place::Buffer(slice))) => {
                [slice.buffer.address(), slice.offset, slice.bytes]
            }
            Input::Fixed(Bound::Place(Place::Texture(it))) => {
                [it.texture.address(), pair(&it.mips), pair(&it.layers)]
            }
            Input::Fixed(Bound::Sampler(sampler)) => [sampler.address(), 0, 0],
        }
    }
}
