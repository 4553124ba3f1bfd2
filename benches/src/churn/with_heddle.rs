//! Despawns a group and its buffers, and spawns new ones.

use super::{Churn, MAX_WORDS};
use crate::chains::shape::{self, SHADER};
use crate::{device::Device, measure::Contender};
use anyhow::{Result, ensure};
use heddle::*;

struct Chain {
    group: Entity,
    buffers: Vec<Entity>,
    words: usize,
}

pub struct WithHeddle {
    engine: Engine,
    churn: Churn,
    graph: Entity,
    shader: Entity,
    input: Entity,
    chains: Vec<Chain>,
}

impl WithHeddle {
    pub fn new(device: &Device, churn: Churn, options: Options) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let (graph, shader) = (engine.spawn(Graph), engine.spawn(Shader::wgsl(SHADER)));
        let input = engine.spawn(Buffer::from_slice(&shape::input(0, MAX_WORDS)));
        let mut this = WithHeddle { engine, churn, graph, shader, input, chains: Vec::new() };
        this.chains = (0..this.churn.chains).map(|_| this.spawn_chain()).collect();
        Ok(this)
    }

    fn spawn_chain(&mut self) -> Chain {
        let group = self.engine.spawn((Group, PassOf(self.graph)));
        let (mut chain, mut src) = (Chain { group, buffers: Vec::new(), words: 0 }, self.input);
        for (step, words) in (1..).zip(self.churn.lengths()) {
            let buffer = Buffer::of::<u32>(words);
            let dst = self.engine.spawn(if step < self.churn.steps {
                buffer.transient()
            } else {
                buffer
            });
            let dispatch =
                Dispatch::new(self.shader).bind("src", src).bind("dst", dst).threads(words as u32);
            self.engine.spawn((dispatch, PassOf(group)));
            chain.buffers.push(dst);
            (src, chain.words) = (dst, words);
        }
        chain
    }
}

impl Contender for WithHeddle {
    fn frame(&mut self) -> Result<()> {
        let old = self.chains.swap_remove(self.churn.victim());
        for entity in old.buffers.into_iter().chain([old.group]) {
            self.engine.world().despawn(entity);
        }
        let new = self.spawn_chain();
        self.chains.push(new);
        let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
        ensure!(report.faults.is_empty() && report.culled == 0, "{report:?}");
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        let last = self.churn.steps - 1;
        self.chains.iter().try_for_each(|chain| {
            self.engine.write(chain.buffers[last], &vec![0u32; chain.words])
        })?;
        self.frame()?;
        self.chains.iter().try_for_each(|chain| {
            shape::check(
                &self.engine.read(chain.buffers[last])?,
                0,
                chain.words,
                self.churn.steps,
                shape::C,
            )
        })
    }

    fn gpu_allocations(&mut self) -> u64 {
        self.engine.renderer().counters().allocations
    }
}
