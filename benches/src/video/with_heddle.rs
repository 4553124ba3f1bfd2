//! An expression on each plane, fed by a conveyor.

use super::cases::{Clip, PLANES};
use super::traffic::{Line, Phase, SLOTS, Stopwatch, lock};
use crate::device::Device;
use anyhow::{Context, Result};
use heddle::{Buffer, Conveyor, Counters, Deliveries, Engine, Executor, Graph, Options, PassOf};
use heddle_passes::{Expr, Plane};
use std::collections::VecDeque;
use std::sync::Mutex;

pub struct WithHeddle<'a> {
    clip: &'a Clip,
    front: Mutex<(Engine, Conveyor)>,
    deliveries: Mutex<Deliveries>,
    /// The numbers of the frames that are submitted and not yet delivered.
    numbers: Mutex<VecDeque<usize>>,
}

impl<'a> WithHeddle<'a> {
    pub fn new(device: &Device, clip: &'a Clip, executor: Executor) -> Result<Self> {
        let (mut engine, case) = (device.engine(Options::default().executor(executor))?, clip.case);
        let (graph, expression) = (engine.spawn(Graph), case.expression().parse()?);
        let (mut conveyor, deliveries) = Conveyor::new(graph);
        for (bytes, size) in case.planes().into_iter().zip(PLANES) {
            let mut spawn = || engine.spawn(Buffer::new(bytes.len() as u64));
            let (output, inputs) = (spawn(), Vec::from_iter((0..case.inputs()).map(|_| spawn())));
            let plane = |&buffer| Plane::buffer(buffer, case.sample(), size.map(|it| it as u32));
            let pass = Expr::new(&expression, inputs.iter().map(plane), plane(&output))?;
            engine.spawn((pass, PassOf(graph)));
            conveyor = inputs.into_iter().fold(conveyor, Conveyor::input).output(output);
        }
        let front = Mutex::new((engine, conveyor.slots(SLOTS)));
        Ok(WithHeddle { clip, front, deliveries: deliveries.into(), numbers: Mutex::default() })
    }

    pub fn counters(&self) -> Counters {
        lock(&self.front).0.renderer().counters()
    }
}

impl Line for WithHeddle<'_> {
    fn send(&self, frame: usize, watch: &mut Stopwatch) -> Result<()> {
        let mut inputs = {
            let (engine, conveyor) = &mut *lock(&self.front);
            conveyor.stage(engine.renderer())?
        };
        watch.end(Phase::Queue);
        let count = self.clip.case.inputs();
        for (plane, bytes) in self.clip.case.planes().into_iter().enumerate() {
            for input in 0..count {
                inputs
                    .write(plane * count + input, &self.clip.input(frame, input)[bytes.clone()])?;
            }
        }
        watch.end(Phase::Fill);
        let (engine, conveyor) = &mut *lock(&self.front);
        watch.end(Phase::Queue);
        conveyor.submit(engine.renderer(), inputs, &[])?;
        lock(&self.numbers).push_back(frame);
        watch.end(Phase::Submit);
        Ok(())
    }

    fn receive(&self, result: &mut [u8], watch: &mut Stopwatch) -> Result<usize> {
        let (outputs, frame) = {
            let mut deliveries = lock(&self.deliveries);
            deliveries.next().zip(lock(&self.numbers).pop_front()).context("a frame was lost")?
        };
        let outputs = outputs?;
        watch.end(Phase::Wait);
        for (plane, bytes) in self.clip.case.planes().into_iter().enumerate() {
            outputs.runs(plane)?.for_each(|run| result[bytes.clone()].copy_from_slice(run));
        }
        watch.end(Phase::Read);
        Ok(frame)
    }

    fn is_right(&self, frame: usize, result: &[u8]) -> bool {
        self.clip.is_right(frame, result)
    }
}
