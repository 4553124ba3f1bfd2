//! A conveyor that several threads use at once. Each fills its own frame and reads its own result, and they take turns only to submit.

use anyhow::{Context, Result};
use crossbeam::channel::{Receiver, Sender, bounded};
use heddle::{Conveyor, Deliveries, Engine, Event, Events, Inputs, Outputs};
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Line {
    front: Mutex<Front>,
    /// It has a message for each slot that is taken. A thread waits here for a slot, since it mustn't while it has the front.
    taken: (Sender<()>, Receiver<()>),
}

// VapourSynth shares a filter between threads by a raw pointer, where the compiler can't check that.
const _: fn(&Line) -> &(dyn Send + Sync) = |line| line;

struct Front {
    conveyor: Conveyor,
    engine: Engine,
    /// Results come in order, so each thread gets the back from the one that submitted before it.
    back: Receiver<Back>,
}

struct Back {
    deliveries: Deliveries,
    events: Events,
    /// By frame, until that is delivered.
    faults: HashMap<u64, heddle::Error>,
}

struct Slot<'a>(&'a Receiver<()>);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let _ = self.0.try_recv();
    }
}

impl Line {
    pub fn new(
        mut engine: Engine,
        (conveyor, deliveries): (Conveyor, Deliveries),
        slots: usize,
    ) -> Self {
        let ((first, back), events) = (bounded(1), engine.renderer().events().clone());
        let _ = first.send(Back { deliveries, events, faults: HashMap::new() });
        Line {
            front: Mutex::new(Front { conveyor: conveyor.slots(slots), engine, back }),
            taken: bounded(slots),
        }
    }

    /// `prepare` edits the graph for this frame alone.
    pub fn run(
        &self,
        fill: impl FnOnce(&mut Inputs) -> Result<()>,
        prepare: impl FnOnce(&mut Engine),
        read: impl FnOnce(&Outputs) -> Result<()>,
    ) -> Result<()> {
        self.taken.0.send(())?;
        let _slot = Slot(&self.taken.1);
        let mut inputs = {
            let Front { conveyor, engine, .. } = &mut *self.front();
            conveyor.stage(engine.renderer())?
        };
        fill(&mut inputs)?;
        let (to_next, for_next) = bounded(1);
        let from_last = {
            let Front { conveyor, engine, back } = &mut *self.front();
            prepare(engine);
            conveyor.submit(engine.renderer(), inputs, &[])?;
            std::mem::replace(back, for_next)
        };
        let mut back = from_last.recv().context("an earlier frame was lost")?;
        let outputs = back.next();
        let _ = to_next.send(back);
        read(&outputs?)
    }

    fn front(&self) -> MutexGuard<'_, Front> {
        self.front.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Back {
    fn next(&mut self) -> Result<Outputs> {
        let outputs = self.deliveries.next().context("the frame was lost")??;
        for event in self.events.try_iter() {
            if let Event::Fault { frame, error, .. } = event {
                self.faults.insert(frame, error);
            }
        }
        self.faults.remove(&outputs.frame()).map_or(Ok(outputs), |fault| Err(fault.into()))
    }
}
