//! What a render pass does to its targets when some or all of its draws are left out.

use super::Fate;
use super::contents::Holds;
use super::sweep::Sweep;
use crate::gpu::Stored;
use crate::ir::Writes;
use std::ops::Range;

impl Sweep<'_> {
    /// Notes what a render pass, and those of its draws that don't run, do to the contents.
    pub(super) fn note_render_pass(&mut self, index: usize, draws: Range<usize>) {
        let (listing, fate) = (self.listing, self.decided.fates[index]);
        let is_stopped = |draw: usize| self.decided.fates[draw] != Fate::Runs;
        let are_all_stopped = draws.clone().all(is_stopped);
        let absent = draws.clone().filter(|&it| is_stopped(it) || listing.passes[it].is_skipped);
        let absent: Vec<_> = absent.map(|draw| &listing.passes[draw]).collect();
        let is_idle = absent.len() == draws.len();
        for draw in absent {
            if is_idle && (fate <= Fate::LeftOut || draw.is_optional) {
                self.state.protect_inputs(listing, draw);
            }
            self.change_outputs(draw, |old, _| match old {
                // Few draws store to anything, so a guess counts only where nothing else would have.
                Holds::Old if draw.writes != Writes::Known => old,
                // Its share of what all of the draws store is as dispensable as its share of the picture.
                _ if !is_idle || draw.is_skipped || draw.is_optional => old.left_out(),
                _ if draw.writes != Writes::Known => old.left_out(),
                _ => Holds::Missing,
            });
        }
        let targets = match &listing.passes[index].targets {
            Some(targets) if is_idle && fate == Fate::Runs => targets,
            _ => return self.note_writes(index),
        };
        let mut passes_something_on = false;
        for attachment in targets.attachments().filter(|it| it.stored != Stored::ReadOnly) {
            let (target, is_cleared) = (&attachment.target, attachment.clear.is_some());
            let has_result = !is_cleared && self.contents.has(target, Holds::Result);
            let is_unwritten = !is_cleared && self.contents.is_unwritten(target.resource);
            passes_something_on |= has_result;
            self.contents
                .change(target, |old| if is_cleared { Holds::Stale } else { old.left_out() });
            if let Some(to) = &attachment.resolve {
                self.contents.change(to, |old| match (has_result, is_unwritten) {
                    (true, _) => Holds::Result,
                    (_, true) => old.left_out(),
                    _ => Holds::Stale,
                });
            }
        }
        if are_all_stopped && !passes_something_on {
            self.idle_render_passes.push(index);
        }
    }

    /// Those with nothing to draw whose lasting targets no later pass draws into either. Such a pass
    /// would only wipe the last picture.
    pub(super) fn wiping_render_passes(&self) -> Vec<(usize, Fate)> {
        let only_wipes = |&&index: &&usize| {
            let (mut wipes, mut is_drawn_on) = (false, false);
            self.listing.each_access(&self.listing.passes[index], |target, _, _| {
                wipes |= self.listing.is_lasting(target.resource);
                is_drawn_on |= self.contents.has(target, Holds::Result);
            });
            wipes && !is_drawn_on
        };
        self.idle_render_passes.iter().filter(only_wipes).map(|&it| (it, Fate::LeftOut)).collect()
    }
}
