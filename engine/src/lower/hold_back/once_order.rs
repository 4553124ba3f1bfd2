//! Keeps a run-once pass that waits for a shader ahead of the passes that come after it.
//!
//! Such a pass will run in a later frame. So whatever uses what it writes, or writes what it reads,
//! must wait too, and must then be kept ahead in the same way.

use super::listing::{Listing, Pass};
use crate::ir::Writes;
use crate::lower::coverage::Coverage;
use heddle_graph::Effect;

/// What the passes that have been put off will do to each part of each resource.
pub(super) struct PendingAccesses {
    /// By resource. Empty if no pass is put off.
    effects: Vec<Coverage<Option<Effect>>>,
}

impl PendingAccesses {
    pub fn new(listing: &Listing) -> Self {
        let is_needed = listing.passes.iter().any(|it| it.is_once)
            && listing.passes.iter().any(|it| it.is_pending());
        let resources = listing.resources.iter().take_while(|_| is_needed);
        PendingAccesses { effects: resources.map(|it| Coverage::new(&it.desc, None)).collect() }
    }

    /// Whether a pass would overtake one that has been put off.
    pub fn conflict_with(&self, listing: &Listing, pass: &Pass) -> bool {
        let mut conflicts = false;
        if !self.effects.is_empty() {
            listing.each_access(pass, |region, _, effect| {
                let index = region.resource.index();
                let clashes = |it: Option<Effect>| it.is_some_and(|it| it.and(effect).writes());
                conflicts |= self.effects[index].any(
                    &listing.resources[index].desc,
                    &region.subrange,
                    clashes,
                );
            });
        }
        conflicts
    }

    /// Takes in a pass that has been put off.
    pub fn add(&mut self, listing: &Listing, pass: &Pass) {
        if self.effects.is_empty() {
            return;
        }
        let is_guessed_draw = pass.within.is_some() && pass.writes == Writes::Guessed;
        listing.each_access(pass, |region, _, effect| {
            let effect = if is_guessed_draw { Effect::Read } else { effect };
            let effects = &mut self.effects[region.resource.index()];
            listing.resources[region.resource.index()].desc.each_span(&region.subrange, |span| {
                for (range, old) in effects.pieces(&span).collect::<Vec<_>>() {
                    effects.set(range, Some(old.map_or(effect, |old| old.and(effect))));
                }
            });
        });
    }
}
