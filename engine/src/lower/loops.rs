//! Finds the steps of long loops that a frame may leave out, once it has seen that a loop has ended.

use super::Lowering;
use super::flatten::Item;
use crate::ir::{LongLoop, Loops, Op, Phase};
use heddle_graph::{Position, Time};

/// It takes this many rounds to make up for submitting a frame in parts.
const LONG: u32 = 64;

impl Lowering {
    /// Those that are in no other long loop. Call it when the plan is up to date.
    pub fn long_loops(&self, scene: &crate::scene::Scene) -> Loops {
        let (mut loops, out) = (Loops::default(), &self.out);
        // The open loop's group, and the round that it has come to.
        let mut open = None;
        for position in out
            .order
            .between(Position::START, Position::END)
            .take_while(|_| self.flattened.loop_tests >= LONG as usize - 1)
        {
            let (slot, occurrence) =
                (self.flattened.slot(position), self.occurrences.get(position));
            // Draws are recorded with their render pass, so a loop of them can lose no round.
            let is_long = || {
                slot.within.is_none()
                    && scene.get(slot.entity).and_then(|it| it.condition.as_ref()?.bound)
                        >= Some(LONG)
            };
            match (slot.item, &mut open, out.resources.find(slot.entity, false)) {
                (Item::Test(Phase::First), None, Some(gate)) if is_long() => {
                    loops.all.push(LongLoop {
                        gate,
                        needed_until: Time::default(),
                        last_test: Time::default(),
                    });
                    open = Some((slot.entity, 0));
                }
                (Item::Test(Phase::Next), Some((group, round)), _) if *group == slot.entity => {
                    *round += 1
                }
                (Item::Test(Phase::Last), Some((group, _)), _) if *group == slot.entity => {
                    open = None
                }
                _ => {}
            }
            let Some(((group, round), occurrence)) = open.zip(occurrence) else { continue };
            let (index, it) = (loops.all.len() - 1, loops.all.last_mut().expect("it is open"));
            for &step in occurrence.planned.iter().chain(&occurrence.parts) {
                let Some(time) = out.plan.wave_of(step) else { continue };
                let is_test = slot.entity == group;
                let is_needed = is_test && round == 0
                    || matches!(out.step(step).op, Op::Download(_))
                    || occurrence.amendments.iter().any(|(_, amend)| amend.adds_work());
                it.needed_until =
                    if is_needed { it.needed_until.max(time) } else { it.needed_until };
                it.last_test = if is_test { it.last_test.max(time) } else { it.last_test };
                loops.rounds.resize(loops.rounds.len().max(step.index() + 1), None);
                loops.rounds[step.index()] = Some((index as u32, round));
            }
        }
        loops
    }
}
