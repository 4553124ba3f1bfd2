//! The app's own solver. Nothing is imported, so a step is one raw run.

use super::{Fluid, GRID, splats};
use crate::device::Device;
use anyhow::Result;
use heddle::{Buffer, Clear, Engine, Entity, Graph, Options, PassOf};
use heddle_fluid::{Settings, Solver};

pub struct WithHeddle {
    engine: Engine,
    solver: Solver,
    graph: Entity,
}

impl WithHeddle {
    pub fn new(device: &Device, options: Options, iterations: u32) -> Result<Self> {
        let mut engine = device.engine(options)?;
        let splats = engine.spawn(Buffer::from_slice(&splats()));
        let solver = Solver::spawn(&mut engine, GRID, splats, iterations);
        let graph = engine.spawn(Graph);
        engine.world().entity_mut(solver.step).insert(PassOf(graph));
        Ok(WithHeddle { engine, solver, graph })
    }

    fn state(&self) -> [Entity; 3] {
        [self.solver.velocity, self.solver.pressure, self.solver.dye]
    }
}

impl Fluid for WithHeddle {
    fn step(&mut self, settings: Option<Settings>) -> Result<()> {
        if let Some(settings) = settings {
            self.solver.set(&mut self.engine, settings)?;
        }
        let report = self.engine.record_when_ready(self.graph, &[])?.submit()?;
        report.faults.first().map_or(Ok(()), |fault| Err(fault.clone().into()))
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.engine.renderer().wait()?)
    }

    fn reset(&mut self) -> Result<()> {
        let graph = self.engine.spawn(Graph);
        for field in self.state() {
            self.engine.spawn((Clear::new(field), PassOf(graph)));
        }
        Ok(self.engine.run(graph).map(drop)?)
    }

    fn fields(&mut self) -> Result<[Vec<f32>; 3]> {
        let [velocity, pressure, dye] = self.state().map(|field| self.engine.read(field));
        Ok([velocity?, pressure?, dye?])
    }
}
