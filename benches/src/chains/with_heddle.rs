//! The chains as a user would write them: in order, with each intermediate its own transient.

use super::shape::{self, Shape};
use crate::{device::Device, measure::Contender};
use anyhow::{Result, ensure};
use heddle::{bevy_ecs::query::QueryState, *};

pub struct WithHeddle {
    engine: Engine,
    shape: Shape,
    graph: Entity,
    outputs: Vec<Entity>,
    c: u32,
    /// If there is one, every pass gets a new `c` in every frame.
    parameters: Option<QueryState<&'static mut Params>>,
}

impl WithHeddle {
    pub fn new(
        device: &Device,
        shape: Shape,
        options: Options,
        parameterized: bool,
    ) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let uniform = "@group(0) @binding(2) var<uniform> c: u32;";
        let source = |it: String| {
            if parameterized { it.replace("const c = 1013904223u;", uniform) } else { it }
        };
        let shaders = Vec::from_iter(
            shape.kernels().into_iter().map(|it| engine.spawn(Shader::wgsl(source(it)))),
        );
        let graph = engine.spawn(Graph);
        let chain = |chain: usize| {
            let input = engine.spawn(Buffer::from_slice(&shape::input(chain, shape.words)));
            (1..=shape.steps).fold(input, |src, step| {
                let buffer = Buffer::of::<u32>(shape.words);
                let dst =
                    engine.spawn(if step < shape.steps { buffer.transient() } else { buffer });
                let dispatch = Dispatch::new(shaders[chain % shaders.len()])
                    .bind("src", src)
                    .bind("dst", dst)
                    .threads(shape.words as u32);
                let mut pass = engine.world().spawn((dispatch, PassOf(graph)));
                if parameterized {
                    pass.insert(Params::new().with("c", shape::C));
                }
                dst
            })
        };
        let outputs = (0..shape.chains).map(chain).collect();
        let parameters = parameterized.then(|| engine.world().query());
        Ok(WithHeddle { engine, shape, graph, outputs, c: shape::C, parameters })
    }
}

impl WithHeddle {
    pub fn start(&mut self) -> Result<Job> {
        Ok(self.engine.renderer().start(self.graph)?)
    }

    /// Takes a job's results, and checks the first chain's.
    pub fn finish(&mut self, job: Job) -> Result<()> {
        self.engine.write(self.outputs[0], &[0u32; 64])?;
        self.engine.renderer().finish(job)?;
        shape::check(
            &self.engine.read(self.outputs[0])?,
            0,
            self.shape.words,
            self.shape.steps,
            self.c,
        )
    }
}

impl Contender for WithHeddle {
    fn frame(&mut self) -> Result<()> {
        if let Some(query) = &mut self.parameters {
            self.c += 1;
            query.iter_mut(self.engine.world()).for_each(|mut params| params.set("c", self.c));
        }
        let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
        ensure!(report.faults.is_empty() && report.culled == 0, "{report:?}");
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn check(&mut self) -> Result<()> {
        for &output in &self.outputs {
            self.engine.write(output, &vec![0u32; self.shape.words])?;
        }
        self.frame()?;
        self.shape.check(self.c, |chain| Ok(self.engine.read(self.outputs[chain])?))
    }
}
