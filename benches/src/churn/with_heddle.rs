//! Edits groups and their buffers in the world.

use super::{Churn, Edit, MAX_WORDS};
use crate::chains::shape::{self, SHADER};
use crate::{device::Device, measure::Contender};
use anyhow::{Result, ensure};
use heddle::*;

struct Chain {
    group: Entity,
    /// Each pass, with its output.
    steps: Vec<[Entity; 2]>,
    lengths: Vec<usize>,
}

pub struct WithHeddle {
    engine: Engine,
    pub(super) churn: Churn,
    graph: Entity,
    shader: Entity,
    input: Entity,
    chains: Vec<Chain>,
    switched_off: Option<Entity>,
}

impl WithHeddle {
    pub(super) fn new(device: &Device, mut churn: Churn, options: Options) -> Result<Self> {
        let lengths = (0..churn.chains).map(|_| churn.lengths()).collect();
        WithHeddle::with_chains(device, churn, lengths, options)
    }

    /// The same graph, in a new engine.
    pub fn afresh(&self, device: &Device, options: Options) -> Result<Self> {
        let lengths = self.chains.iter().map(|chain| chain.lengths.clone()).collect();
        WithHeddle::with_chains(device, self.churn.clone(), lengths, options)
    }

    /// Returns the size of the transients' memory.
    pub fn stop_editing(&mut self) -> Result<u64> {
        self.churn.edit = Edit::Nothing;
        self.switch_on();
        Ok(self.engine.run(self.graph)?.transient_bytes)
    }

    fn with_chains(
        device: &Device,
        churn: Churn,
        chains: Vec<Vec<usize>>,
        options: Options,
    ) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let (graph, shader) = (engine.spawn(Graph), engine.spawn(Shader::wgsl(SHADER)));
        let input = engine.spawn(Buffer::from_slice(&shape::input(0, MAX_WORDS)));
        if churn.has_fault {
            engine.spawn((Dispatch::new(shader).bind("src", input), PassOf(graph)));
        }
        let mut this = WithHeddle {
            engine,
            churn,
            graph,
            shader,
            input,
            chains: Vec::new(),
            switched_off: None,
        };
        this.chains = chains.into_iter().map(|lengths| this.spawn_chain(lengths)).collect();
        Ok(this)
    }

    fn output(&self, step: usize, words: usize) -> Buffer {
        let buffer = Buffer::of::<u32>(words);
        if step + 1 < self.churn.steps { buffer.transient() } else { buffer }
    }

    fn dispatch(&self, src: Entity, dst: Entity, words: usize) -> Dispatch {
        Dispatch::new(self.shader).bind("src", src).bind("dst", dst).threads(words as u32)
    }

    fn spawn_chain(&mut self, lengths: Vec<usize>) -> Chain {
        let group = self.engine.spawn((Group, PassOf(self.graph)));
        let (mut steps, mut src) = (Vec::new(), self.input);
        for (step, &words) in lengths.iter().enumerate() {
            let dst = self.engine.spawn(self.output(step, words));
            steps.push([self.engine.spawn((self.dispatch(src, dst, words), PassOf(group))), dst]);
            src = dst;
        }
        Chain { group, steps, lengths }
    }

    fn replace(&mut self) {
        let old = self.chains.swap_remove(self.churn.victim());
        for entity in old.steps.into_iter().map(|[_, output]| output).chain([old.group]) {
            self.engine.world().despawn(entity);
        }
        let lengths = self.churn.lengths();
        let new = self.spawn_chain(lengths);
        self.chains.push(new);
    }

    fn resize(&mut self) {
        let (victim, lengths, mut src) = (self.churn.victim(), self.churn.lengths(), self.input);
        for (step, &words) in lengths.iter().enumerate() {
            let [pass, dst] = self.chains[victim].steps[step];
            let (output, dispatch) = (self.output(step, words), self.dispatch(src, dst, words));
            self.engine.world().entity_mut(dst).insert(output);
            self.engine.world().entity_mut(pass).insert(dispatch);
            src = dst;
        }
        self.chains[victim].lengths = lengths;
    }

    /// Returns whether a group was off.
    fn switch_on(&mut self) -> bool {
        self.switched_off
            .take()
            .map(|group| _ = self.engine.world().entity_mut(group).remove::<Off>())
            .is_some()
    }

    fn submit(&mut self) -> Result<()> {
        let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
        ensure!(
            report.faults.len() == usize::from(self.churn.has_fault) && report.culled == 0,
            "{report:?}"
        );
        Ok(())
    }
}

impl Contender for WithHeddle {
    fn frame(&mut self) -> Result<()> {
        match self.churn.edit {
            Edit::Replace(count) => (0..count).for_each(|_| self.replace()),
            Edit::Resize => self.resize(),
            Edit::Switch => {
                if !self.switch_on() {
                    let group = self.chains[self.churn.victim()].group;
                    self.engine.world().entity_mut(*self.switched_off.insert(group)).insert(Off);
                }
            }
            Edit::Nothing => {}
        }
        self.submit()
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        let last = self.churn.steps - 1;
        self.switch_on();
        let outputs = self.chains.iter().map(|chain| (chain.steps[last][1], chain.lengths[last]));
        let outputs: Vec<_> = outputs.collect();
        outputs
            .iter()
            .try_for_each(|&(output, words)| self.engine.write(output, &vec![0u32; words]))?;
        self.submit()?;
        let renderer = self.engine.renderer();
        let tickets = outputs
            .iter()
            .map(|&(output, _)| renderer.read(output))
            .collect::<heddle::Result<Vec<_>>>()?;
        renderer.record_transfers()?.submit()?;
        renderer.wait()?;
        tickets.into_iter().zip(outputs).try_for_each(|(ticket, (_, words))| {
            shape::check(&ticket.wait()?.elements()?, 0, words, self.churn.steps, shape::C)
        })
    }

    fn gpu_allocations(&mut self) -> u64 {
        self.engine.renderer().counters().allocations
    }
}
