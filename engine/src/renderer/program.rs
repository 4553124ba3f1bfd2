//! A plan turned into commands, cut into chunks that are recorded and cached one by one.
//!
//! Chunks and descriptors are looked up by content. So whatever an edit leaves as it was is found
//! again, and nothing depends on knowing what the edit touched.

use crate::gpu::*;
use crate::lower::{Input, Launch, Lowered, Op, Region, Source};
use crate::{Result, portable, store::Store, vulkan};
use heddle_graph::{Lane, PassId, Plan};
use std::sync::{Arc, OnceLock};

/// A chunk ends at the first wave boundary after this many commands, or at twice as many. Small
/// chunks spread over threads and limit what an edit records again; large ones replay for less.
fn chunk_commands(lane: Lane) -> usize {
    match lane {
        Lane::Raw => 256,
        Lane::Tracked => 64,
    }
}

pub(super) struct Chunk {
    pub lane: Lane,
    pub commands: Arc<[Command]>,
    /// Those that a raw chunk touches.
    pub textures: Vec<Shared<GpuTexture>>,
    pub recording: OnceLock<vulkan::Recording>,
}

#[derive(Default)]
pub(super) struct Caches {
    chunks: Cache<(Lane, Arc<[Command]>), Chunk>,
    descriptors: Cache<Bindings, Descriptors>,
}

impl Caches {
    /// Returns whether a later sweep could evict more.
    pub fn sweep(&mut self, sweep: Sweep) -> bool {
        self.chunks.sweep(sweep) | self.descriptors.sweep(sweep)
    }

    fn chunk(&mut self, lane: Lane, commands: Arc<[Command]>) -> Shared<Chunk> {
        self.chunks.get_or((lane, commands), |(_, commands)| {
            let mut textures = rustc_hash::FxHashSet::default();
            for command in commands.iter().filter(|_| lane == Lane::Raw) {
                command.each_texture(|texture| textures.extend([texture.clone()]));
            }
            let textures = textures.into_iter().collect();
            Chunk { lane, commands: commands.clone(), textures, recording: OnceLock::new() }
        })
    }
}

/// Where a resource is: an object, and its first byte there.
pub(super) type Home = Option<(Object, u64)>;

#[derive(Default)]
pub(super) struct Program {
    pub homes: Vec<Home>,
    pub chunks: Arc<Vec<Shared<Chunk>>>,
    /// By step: its chunk and its index there. `None` where culled.
    positions: Vec<Option<(u32, u32)>>,
    /// The download steps, in program order, which is that of their staging buffers.
    pub downloads: Vec<PassId>,
}

pub(super) struct Builder<'a> {
    pub lowered: &'a Lowered,
    pub store: &'a mut Store,
    pub caches: &'a mut Caches,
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

        let (mut chunks, mut open, mut lane) = (Vec::new(), Vec::new(), None);
        for wave in &plan.waves {
            let is_dispatch =
                |step: &&PassId| matches!(steps[step.index()].op, Op::Dispatch { .. });
            let (all, limit) = (plan.passes(wave).iter(), chunk_commands(wave.lane));
            if let Some(lane) = lane.filter(|&lane| lane != wave.lane || open.len() >= limit) {
                chunks.push(self.caches.chunk(lane, open.drain(..).collect()));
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
                if open.len() >= 2 * limit {
                    chunks.push(self.caches.chunk(wave.lane, open.drain(..).collect()));
                }
                program.positions[step.index()] = Some((chunks.len() as u32, open.len() as u32));
                open.push(self.command(&program, step)?);
            }
        }
        chunks.extend(lane.map(|lane| self.caches.chunk(lane, open.into())));
        program.chunks = Arc::new(chunks);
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
            let patched = self.caches.chunk(program.chunks[chunk].lane, commands.into());
            Arc::make_mut(&mut program.chunks)[chunk] = patched;
        }
        Ok(())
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
        let place = |region: &Region| {
            let home = program.homes[region.resource.index()].as_ref();
            let (object, base) = home.expect("whatever a live step touches has a home");
            region.extent.place(object, *base)
        };
        let transfer = |transfer| Command::Transfer(Box::new(transfer));
        Ok(match &self.lowered.steps[step.index()].op {
            Op::Idle { .. } => Command::Nothing,
            Op::Dispatch { launch: Launch::Direct(groups), .. } if groups.contains(&0) => {
                Command::Nothing
            }
            Op::Download(source) if source.extent.is_empty() => Command::Nothing,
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
                let bound = self.lowered.inputs[inputs.clone()].iter().map(|input| match input {
                    Input::Region(region, ..) => Bound::Place(place(region)),
                    Input::Fixed(bound) => bound.clone(),
                });
                let bindings = Bindings { kernel: kernel.clone(), bound: bound.collect() };
                let make = |bindings: &Bindings| Descriptors::new(&mut self.store.gpu, bindings);
                let workgroups = match launch {
                    Launch::Direct(groups) => Workgroups::Direct(*groups),
                    Launch::Guard(_) => Workgroups::Direct([1; 3]),
                    Launch::Indirect(counts) => match place(counts) {
                        Place::Buffer(slice) => Workgroups::Indirect(Box::new(slice)),
                        Place::Texture(_) => unreachable!("checked counts are in a buffer"),
                    },
                };
                Command::Dispatch(self.caches.descriptors.get_or_try(bindings, make)?, workgroups)
            }
        })
    }
}
