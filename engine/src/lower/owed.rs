//! Keeps a run-once pass that waits for a shader ahead of the passes that come after it.
//!
//! Such a pass is *owed*: it will run in a later frame. So whatever uses what it writes, or writes
//! what it reads, must wait too, and is then owed in the same way.

use super::{Lowered, Pass};
use heddle_graph::Effect;

pub(super) struct Debts {
    /// By resource: the most that an owed pass will do to it. Empty if no pass can be owed.
    uses: Vec<Option<Effect>>,
}

impl Debts {
    pub fn new(lowered: &Lowered) -> Self {
        let can_owe = !lowered.once.is_empty() && lowered.passes.iter().any(Pass::is_pending);
        Debts { uses: vec![None; if can_owe { lowered.resources.len() } else { 0 }] }
    }

    /// Whether a pass would overtake one that is owed.
    pub fn block(&self, lowered: &Lowered, pass: &Pass) -> bool {
        let mut is_blocked = false;
        for step in lowered.steps[pass.steps.clone()].iter().take_while(|_| !self.uses.is_empty()) {
            step.op.each_access(&lowered.inputs, |region, _, effect| {
                is_blocked |= self.uses[region.resource.index()]
                    .is_some_and(|owed| (owed, effect) != (Effect::Read, Effect::Read));
            });
        }
        is_blocked
    }

    /// Call it for each pass in turn, once it is known whether that one is held back.
    pub fn note(&mut self, lowered: &Lowered, pass: &Pass) {
        let is_faulty = pass.fault.is_some() && !pass.is_pending();
        if self.uses.is_empty() || !(pass.is_blocked || pass.is_once && pass.held && !is_faulty) {
            return;
        }
        for step in &lowered.steps[pass.steps.clone()] {
            step.op.each_access(&lowered.inputs, |region, _, effect| {
                let owed = &mut self.uses[region.resource.index()];
                if effect != Effect::Read || owed.is_none() {
                    *owed = Some(effect);
                }
            });
        }
    }
}
