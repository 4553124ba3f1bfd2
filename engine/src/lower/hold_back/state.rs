//! Stops the passes, other than swaps, that would do lasting harm while another doesn't run:
//!
//! - one that would replace the input of a left-out step with something made from its stale output;
//! - one that would reset state which a held-back pass should then have rebuilt;
//! - a run-once pass that would use an unfinished result, or whose own would be thrown away.

use super::Fate;
use super::contents::{Contents, Holds};
use super::listing::{Listing, Pass};
use crate::ir::{Op, Region, Writes};
use heddle_graph::{Effect, ResourceId, Usage};

/// What the walk has seen that bears on those.
pub(super) struct State {
    /// By resource.
    resources: Vec<Facts>,
    /// Whether any resource `is_input`.
    has_inputs: bool,
    /// The passes that have reset state, each with the part.
    resets: Vec<(usize, Region)>,
    /// The run-once passes that run.
    once: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    is_read: bool,
    /// Whether it is lasting, and a step that was left out would have read it.
    is_input: bool,
    /// Whether such a step would have made it, and not just added to it.
    is_output: bool,
    /// A stale resource that it has been made from.
    stale_source: Option<ResourceId>,
    /// Whether it will be different once a pass that is left out has stopped waiting.
    is_provisional: bool,
}

impl State {
    pub fn new(listing: &Listing) -> Self {
        let resources = vec![Facts::default(); listing.resources.len()];
        State { resources, has_inputs: false, resets: Vec::new(), once: Vec::new() }
    }

    pub fn judge(&self, listing: &Listing, contents: &Contents, pass: &Pass) -> Fate {
        let mut is_harmful = false;
        if pass.is_once {
            listing.each_access(pass, |region, _, effect| {
                is_harmful |= effect == Effect::Read && self.facts(region).is_provisional
            });
        }
        let is_step = !pass.is_skipped && pass.swapped().is_none();
        if let Some(stale) = self.stale_source(listing, contents, pass).filter(|_| is_step) {
            // What it changes in place still holds the state.
            let mut kept = smallvec::SmallVec::<[_; 4]>::from_elem(stale, 1);
            listing.each_access(pass, |region, usage, effect| {
                if effect.reads() && usage != Usage::Attachment {
                    kept.push(region.resource);
                }
            });
            listing.each_output(pass, |it| {
                is_harmful |= self.resources[it.index()].is_input && !kept.contains(&it)
            });
        }
        if is_harmful { Fate::LeftOut } else { Fate::Runs }
    }

    /// Call it before the contents take the pass in.
    pub fn note(&mut self, listing: &Listing, contents: &Contents, index: usize, fate: Fate) {
        let pass = &listing.passes[index];
        let (mut is_provisional, mut has_inputs) = (pass.is_pending(), false);
        listing.each_access(pass, |region, _, effect| {
            let facts = &mut self.resources[region.resource.index()];
            is_provisional |= effect.reads() && facts.is_provisional;
            has_inputs |= effect.reads() && !listing.is_private(region.resource, pass);
            facts.is_read |= effect.reads() && fate == Fate::Runs;
        });
        let stale = self.stale_source(listing, contents, pass).filter(|_| fate == Fate::Runs);
        if is_provisional || stale.is_some() {
            let mut mark = |resource: ResourceId| {
                let facts = &mut self.resources[resource.index()];
                facts.is_provisional |= is_provisional;
                facts.stale_source = facts.stale_source.or(stale);
            };
            match pass.within.filter(|_| pass.writes != Writes::Known) {
                Some(render_pass) => {
                    listing.each_output(&listing.passes[render_pass as usize], mark)
                }
                None => listing.each_output(pass, &mut mark),
            }
        }
        if fate != Fate::Runs {
            return;
        }
        if pass.is_once {
            self.once.push(index);
        }
        let has_draws =
            listing.passes.get(index + 1).is_some_and(|it| it.within == Some(index as u32));
        let is_dispatch = pass.steps.iter().any(|it| matches!(it.op, Op::Dispatch(..)));
        if pass.is_clear || !has_inputs && !has_draws && !is_dispatch {
            listing.each_access(pass, |region, _, effect| {
                let is_state = self.facts(region).is_read && listing.is_lasting(region.resource);
                if (effect == Effect::Overwrite || pass.is_clear && effect.writes()) && is_state {
                    self.resets.push((index, region.clone()));
                }
            });
        }
    }

    /// Keeps what a step that is left out would have read from being replaced by its stale output.
    pub fn protect_inputs(&mut self, listing: &Listing, pass: &Pass) {
        if let Some(render_pass) = pass.within {
            let targets = &listing.passes[render_pass as usize];
            listing.each_output(targets, |it| self.resources[it.index()].is_output = true);
        }
        listing.each_access(pass, |region, _, effect| {
            self.resources[region.resource.index()].is_output |= !effect.reads();
            let is_input = effect == Effect::Read || pass.writes == Writes::Guessed;
            if is_input
                && listing.is_lasting(region.resource)
                && !listing.is_private(region.resource, pass)
            {
                (self.resources[region.resource.index()].is_input, self.has_inputs) = (true, true);
            }
        });
    }

    /// The passes that turn out to do harm. Call it when the frame has ended.
    pub fn harmful(
        &self,
        listing: &Listing,
        contents: &Contents,
        unfinished_history: &[ResourceId],
    ) -> Vec<(usize, Fate)> {
        let resets = self.resets.iter().filter(|(_, part)| contents.has(part, Holds::Missing));
        let is_thrown_away = |&index: &usize| {
            let mut found = false;
            listing.each_output(&listing.passes[index], |it| {
                found |= unfinished_history.contains(&it)
            });
            found
        };
        let once = self.once.iter().copied().filter(is_thrown_away);
        resets.map(|&(index, _)| index).chain(once).map(|index| (index, Fate::HeldBack)).collect()
    }

    /// A stale resource that the pass reads, directly or through others.
    fn stale_source(
        &self,
        listing: &Listing,
        contents: &Contents,
        pass: &Pass,
    ) -> Option<ResourceId> {
        let mut found = None;
        if self.has_inputs {
            listing.each_access(pass, |region, usage, effect| {
                if found.is_none() && effect.reads() && usage != Usage::Attachment {
                    // To add to what another would only have added to makes a sound result.
                    let is_stale = (effect == Effect::Read || self.facts(region).is_output)
                        && contents.lack_a_result(std::slice::from_ref(region));
                    found = is_stale.then_some(region.resource).or(self.facts(region).stale_source);
                }
            });
        }
        found
    }

    fn facts(&self, region: &Region) -> &Facts {
        &self.resources[region.resource.index()]
    }
}
