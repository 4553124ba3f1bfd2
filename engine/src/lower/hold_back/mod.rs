//! Decides which passes run, when some wait or are at fault.
//!
//! Such a pass is *held back* with its group. What it would have written is then missing, and whatever
//! reads that is held back in turn. A draw, an [`Optional`](crate::Optional) pass, and a pass that is
//! skipped for an empty binding are *left out* instead: what they would have written is only stale, and
//! its readers run.
//!
//! That alone would let the rest of the frame destroy state that a missing step should have carried.
//! `swaps` and `state` stop the passes that would.

mod contents;
mod once_order;
mod render_passes;
mod state;
mod swaps;
mod sweep;

use crate::Error;
use crate::ir::Lowered;
use crate::scene::Scene;
use std::ops::Range;
use sweep::Sweep;

/// What becomes of a pass. Each is stronger than those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Runs,
    LeftOut,
    HeldBack,
    /// Held back so as not to overtake a run-once pass.
    PutOff,
}

/// The outcome so far, which only ever stops more passes.
struct Decided {
    fates: Vec<Fate>,
    /// Each with the index of its pass.
    faults: Vec<(usize, Error)>,
}

/// Marks the passes that don't run, and gives a fault to those that read what nothing writes.
pub(super) fn decide(scene: &Scene, lowered: &mut Lowered) {
    puffin::profile_function!();
    let mut decided = Decided { fates: vec![Fate::Runs; lowered.passes.len()], faults: Vec::new() };
    for (index, pass) in lowered.passes.iter().enumerate() {
        if pass.fault.is_some() && decided.fates[index] == Fate::Runs {
            decided.stop(lowered, index, Fate::HeldBack);
        }
    }
    // Some harm shows only when the frame has ended, and the frame must then be gone through again.
    lowered.unfinished_history = loop {
        if let Some(unfinished) = Sweep::new(scene, lowered, &mut decided).run() {
            break unfinished;
        }
    };
    for (pass, fate) in lowered.passes.iter_mut().zip(decided.fates) {
        pass.held = fate != Fate::Runs;
    }
    for (index, fault) in decided.faults {
        lowered.passes[index].fault = Some(fault);
    }
}

impl Decided {
    /// Stops a pass and those that must stop with it. Returns the first of them.
    fn stop(&mut self, lowered: &Lowered, index: usize, fate: Fate) -> usize {
        let pass = &lowered.passes[index];
        let passes = match fate {
            Fate::Runs => return index,
            Fate::LeftOut if !pass.is_once => index..draws_of(lowered, index).end,
            _ => pass.scope.clone(),
        };
        self.fates[passes.clone()].iter_mut().for_each(|it| *it = fate.max(*it));
        passes.start
    }
}

fn draws_of(lowered: &Lowered, index: usize) -> Range<usize> {
    let later = lowered.passes[index + 1..].iter();
    index + 1..index + 1 + later.take_while(|it| it.within == Some(index as u32)).count()
}
