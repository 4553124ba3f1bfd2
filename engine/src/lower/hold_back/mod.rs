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
mod listing;
mod once_order;
mod reach;
mod render_passes;
mod state;
mod swaps;
mod sweep;

use crate::Error;
use crate::scene::Scene;
use bevy_ecs::entity::Entity;
pub(super) use listing::Listing;
pub(super) use reach::{Reach, is_plain};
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

/// Which passes run.
pub(super) struct Outcome {
    /// By pass: whether it is held back or left out.
    pub is_held: Vec<bool>,
    /// The faults of those that read what nothing writes, each with the index of its pass.
    pub faults: Vec<(usize, Error)>,
    /// The history resources that must not advance, since a pass that writes them doesn't run.
    pub unfinished_history: Vec<Entity>,
    pub reach: Reach,
}

pub(super) fn decide(scene: &Scene, listing: &Listing) -> Outcome {
    puffin::profile_function!();
    let mut decided = Decided { fates: vec![Fate::Runs; listing.passes.len()], faults: Vec::new() };
    for (index, pass) in listing.passes.iter().enumerate() {
        if pass.fault.is_some() && decided.fates[index] == Fate::Runs {
            decided.stop(listing, index, Fate::HeldBack);
        }
    }
    // Some harm shows only when the frame has ended, and the frame must then be gone through again.
    let unfinished_history = loop {
        if let Some(unfinished) = Sweep::new(scene, listing, &mut decided).run() {
            break unfinished;
        }
    };
    let is_held: Vec<_> = decided.fates.iter().map(|&fate| fate != Fate::Runs).collect();
    Outcome {
        reach: Reach::new(listing, &is_held),
        is_held,
        faults: decided.faults,
        unfinished_history,
    }
}

impl Decided {
    /// Stops a pass and those that must stop with it. Returns the first of them.
    fn stop(&mut self, listing: &Listing, index: usize, fate: Fate) -> usize {
        let pass = &listing.passes[index];
        let mut passes = match fate {
            Fate::Runs => return index,
            Fate::LeftOut if !pass.is_once => index..draws_of(listing, index).end,
            _ => pass.scope.clone(),
        };
        let with_needy = |passes: &Range<usize>| {
            let groups =
                listing.passes[passes.clone()].iter().filter_map(|it| it.needed_by.as_ref());
            groups.fold(passes.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end))
        };
        while let Some(wider) = Some(with_needy(&passes)).filter(|it| *it != passes) {
            passes = wider;
        }
        self.fates[passes.clone()].iter_mut().for_each(|it| *it = fate.max(*it));
        passes.start
    }
}

fn draws_of(listing: &Listing, index: usize) -> Range<usize> {
    let later = listing.passes[index + 1..].iter();
    index + 1..index + 1 + later.take_while(|it| it.within == Some(index as u32)).count()
}
