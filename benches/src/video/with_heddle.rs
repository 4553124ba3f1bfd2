//! An expression on each plane, fed by a conveyor.

use super::cases::{Clip, PLANES};
use super::traffic::{Line, Phase, SLOTS, Stopwatch, lock};
use crate::device::Device;
use anyhow::{Context, Result};
use heddle::{
    Buffer, Conveyor, Counters, Deliveries, Engine, Executor, Graph, Options, PassOf, View,
};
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
        let options = Options::default().executor(executor).frames_in_flight(SLOTS);
        let (mut engine, case) = (device.engine(options)?, clip.case);
        let (graph, expression) = (engine.spawn(Graph), case.expression().parse()?);
        let mut spawn = || engine.spawn(Buffer::new(clip.frames[0].len() as u64));
        let (output, inputs) = (spawn(), Vec::from_iter((0..case.inputs()).map(|_| spawn())));
        for (bytes, size) in case.planes().into_iter().zip(PLANES) {
            let plane = |&buffer| {
                let view = View::of(buffer).bytes(bytes.start as u64..bytes.end as u64);
                Plane::buffer(view, case.sample(), size.map(|it| it as u32))
            };
            let pass = Expr::new(&expression, inputs.iter().map(plane), plane(&output))?;
            engine.spawn((pass, PassOf(graph)));
        }
        let (conveyor, deliveries) = Conveyor::new(graph);
        let conveyor = inputs.into_iter().fold(conveyor, Conveyor::input).output(output);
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
        for input in 0..self.clip.case.inputs() {
            inputs.write(input, self.clip.input(frame, input))?;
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
        outputs.runs(0)?.for_each(|run| result.copy_from_slice(run));
        watch.end(Phase::Read);
        Ok(frame)
    }

    fn is_right(&self, frame: usize, result: &[u8]) -> bool {
        self.clip.is_right(frame, result)
    }
}
