//! Keeps an edited pass's last good version running while its new pipeline compiles.
//!
//! The passes of one list may share a layout of data. So while one waits, those beside it that were
//! given other pipelines keep their old versions too, and all change in the same frame.

use super::Lowering;
use super::passes::Fresh;
use crate::ir::{Checked, Op};
use bevy_ecs::entity::EntityHashSet;

impl Lowering {
    /// Whether a pass has an old version that could run in place of this check, which has other pipelines.
    pub(super) fn may_keep_last_good(&self, new: &Checked) -> bool {
        let Some(old) = self.passes.get(new.entity).and_then(|it| it.last_good()) else {
            return false;
        };
        let has_new_pipelines = match new.fault {
            Some(_) => new.is_pending(),
            None => !pipelines(old).eq(pipelines(new)),
        };
        let rounds = self.passes.get(new.entity).map_or(&[][..], |it| &it.positions);
        has_new_pipelines
            && old.tests.is_none()
            && pipelines(old).next().is_some()
            && !self.flattened.place(new.entity).is_once
            && rounds.iter().all(|&round| self.occurrences.checked(round).is_some())
            && old.resources.iter().all(|&id| self.out.resources.is_current(id))
            && self.writes_all_of(old, new)
    }

    /// Says of each such check whether the old version stays.
    pub(super) fn keep_last_good(
        &self,
        fresh: Vec<Fresh>,
    ) -> impl Iterator<Item = (Fresh, bool)> + use<> {
        let parent = |it: &Fresh| self.flattened.place(it.checked.entity).parent;
        // A draw doesn't wait for others, since draws seldom pass data to each other.
        let waits = |it: &&Fresh| it.checked.is_pending();
        let is_draw =
            |it: &Fresh| it.checked.steps.iter().any(|step| matches!(step.op, Op::Draw(_)));
        let waiting: EntityHashSet = fresh.iter().filter(waits).map(parent).collect();
        let is_kept: Vec<_> =
            fresh.iter().map(|it| !is_draw(it) && waiting.contains(&parent(it))).collect();
        fresh.into_iter().zip(is_kept)
    }

    /// Later passes may count on whatever the new version writes.
    fn writes_all_of(&self, old: &Checked, new: &Checked) -> bool {
        let mut is_covered = true;
        for step in &new.steps {
            step.op.each_access(|region, _, effect| {
                let mut is_found =
                    !effect.writes() || self.out.resources[region.resource].is_private;
                // What is only guessed to be written may be what the old version reads.
                let is_guess = new.writes != crate::ir::Writes::Known;
                for step in if is_found { &[][..] } else { &old.steps[..] } {
                    step.op.each_access(|its, _, effect| {
                        is_found |= its == region && (is_guess || effect.writes())
                    });
                }
                is_covered &= is_found;
            });
        }
        is_covered
    }
}

fn pipelines(checked: &Checked) -> impl Iterator<Item = u64> {
    checked
        .steps
        .iter()
        .flat_map(|step| step.op.calls())
        .map(|call| call.pipeline.ready().address())
}
