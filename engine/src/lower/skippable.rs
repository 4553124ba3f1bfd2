//! Finds out what the writes that a conditional group may skip mean for a resource's other users.

use super::Lowering;
use heddle_graph::{Effect, Position, ResourceId};
use smallvec::SmallVec;

/// The writes to a resource, or to a few that are swapped with each other, that may be skipped.
#[derive(Default)]
pub(super) struct Skippable {
    /// Whether the frame's first write is one.
    pub is_first: bool,
    /// Whether one may be the first to write some part, with nothing read there before.
    pub exists: bool,
    /// Whether a pass may run when such a write was skipped, and read what was there.
    pub may_show: bool,
}

impl Lowering {
    /// `members` are sorted, and `users` are in program order.
    pub(super) fn skippable_writes(&self, members: &[ResourceId], users: &[Position]) -> Skippable {
        let (mut found, mut is_written, mut is_covered) = (Skippable::default(), false, false);
        // The groups that have such writes. One round of a loop runs only if those before it did.
        let mut groups = SmallVec::<[Position; 2]>::new();
        for &user in users {
            let (occurrence, condition) =
                (self.occurrences.get(user), self.flattened.slot(user).condition);
            let steps = occurrence
                .filter(|it| !it.is_held)
                .into_iter()
                .flat_map(|it| &it.checked)
                .flat_map(|it| &it.steps);
            for step in steps.filter(|step| !step.op.does_nothing()) {
                step.op.each_access(|region, _, effect| {
                    if members.binary_search(&region.resource).is_err() || found.may_show {
                        return;
                    }
                    let is_around =
                        |group: &Position| self.flattened.conditions(user).any(|it| it == *group);
                    found.may_show = effect.reads() && !groups.iter().all(is_around);
                    if effect.writes() && !std::mem::replace(&mut is_written, true) {
                        found.is_first = condition.is_some();
                    }
                    let is_whole =
                        || region.subrange == self.out.resources[region.resource].desc.whole();
                    is_covered |=
                        effect.writes() && condition.is_none() && members.len() == 1 && is_whole();
                    groups.extend(condition.filter(|it| {
                        effect == Effect::Write && !is_covered && groups.last() != Some(it)
                    }));
                });
            }
        }
        Skippable { exists: !groups.is_empty(), ..found }
    }
}
