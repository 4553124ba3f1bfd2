//! Keeps a ping-pong's state when its step doesn't run.
//!
//! A *step* makes one side of a swapped pair from the other, in any number of passes. A swap that comes
//! after its step is *trailing*, and simply waits for it. Any other swap of a lasting pair is *leading*:
//! it moves the state aside for a step that is still to come. If that step doesn't run, the swap must not
//! either, and nor may the later passes that expect to find a free side to write.

use super::Fate;
use super::contents::{Contents, Holds};
use super::listing::{Listing, Pass};
use heddle_graph::ResourceId;

/// What the walk has seen of the swapped resources. It is empty in a graph with no swap.
pub(super) struct Swaps {
    /// By resource.
    sides: Vec<Side>,
    /// Whether a pass doesn't run that might write anything.
    has_unknown_writer: bool,
    leading: Vec<LeadingSwap>,
    harmful: Vec<(usize, Fate)>,
}

/// A resource, and which swapped ones it has been made from since it was last swapped itself.
#[derive(Clone, Copy, Default)]
struct Side {
    /// Its own bit in those masks, if it is swapped. Beyond 64, bits are shared.
    bit: u64,
    made_from: u64,
    /// Counting the passes that don't run.
    meant_to_be_made_from: u64,
    has_leading_swaps: bool,
    /// The leading swap whose step is still awaited.
    open: Option<usize>,
    /// What becomes of the passes that write it, once a leading swap of it has been stopped.
    writers: Option<Fate>,
}

#[derive(Clone, Copy)]
struct LeadingSwap {
    pass: usize,
    pair: [ResourceId; 2],
    /// Whether it had only stale contents to hand on.
    was_stale: bool,
}

impl Swaps {
    pub fn new(listing: &Listing, has_unknown_writer: bool) -> Self {
        let mut sides = Vec::new();
        if listing.passes.iter().any(|it| it.swapped().is_some()) {
            sides.resize(listing.resources.len(), Side::default());
            let mut bit = 1u64;
            for resource in listing.passes.iter().filter_map(|it| it.swapped()).flatten() {
                if sides[resource.index()].bit == 0 {
                    (sides[resource.index()].bit, bit) = (bit, bit.rotate_left(1));
                }
            }
        }
        Swaps { sides, has_unknown_writer, leading: Vec::new(), harmful: Vec::new() }
    }

    pub fn judge(&self, listing: &Listing, contents: &Contents, pass: &Pass) -> Fate {
        let mut fate = Fate::Runs;
        if self.sides.is_empty() {
            return fate;
        }
        listing.each_access(pass, |region, _, effect| {
            let writers = self.sides[region.resource.index()].writers.filter(|_| effect.writes());
            fate = writers.map_or(fate, |it| it.max(fate));
        });
        match pass.swapped() {
            Some(pair) if !self.is_leading(listing, pair) && self.lacks_step(contents, pair) => {
                fate.max(Fate::LeftOut)
            }
            _ => fate,
        }
    }

    /// Call it before the contents take the pass in.
    pub fn note(&mut self, listing: &Listing, contents: &Contents, index: usize, fate: Fate) {
        if self.sides.is_empty() {
            return;
        }
        let pass = &listing.passes[index];
        let Some(pair) = pass.swapped() else {
            return self.note_flow(listing, pass, fate == Fate::Runs && !pass.is_idle());
        };
        pair.into_iter().for_each(|side| self.close(contents, side));
        let is_leading = self.is_leading(listing, pair);
        let open = (is_leading && fate == Fate::Runs).then(|| {
            let was_stale = self.lacks_step(contents, pair);
            self.leading.push(LeadingSwap { pass: index, pair, was_stale });
            self.leading.len() - 1
        });
        // An optional group takes its own swap with it, and leaves the pair as it found it.
        let stops_writers = is_leading && fate != Fate::Runs && !pass.is_optional;
        for resource in pair {
            let side = &mut self.sides[resource.index()];
            let writers = side.writers.max(stops_writers.then_some(fate));
            *side = Side {
                bit: side.bit,
                has_leading_swaps: is_leading,
                open,
                writers,
                ..Side::default()
            };
        }
    }

    /// The leading swaps whose steps turn out not to run. Call it when the frame has ended.
    pub fn harmful(&mut self, contents: &Contents) -> Vec<(usize, Fate)> {
        (0..self.sides.len() as u32).for_each(|side| self.close(contents, ResourceId(side)));
        std::mem::take(&mut self.harmful)
    }

    fn note_flow(&mut self, listing: &Listing, pass: &Pass, runs: bool) {
        let (mut made_from, mut meant) = (0, 0);
        listing.each_access(pass, |region, _, effect| {
            let side = &self.sides[region.resource.index()];
            if effect.reads() {
                made_from |= side.made_from | side.bit;
                meant |= side.meant_to_be_made_from | side.bit;
            }
        });
        listing.each_output(pass, |resource| {
            let side = &mut self.sides[resource.index()];
            side.made_from |= if runs { made_from } else { 0 };
            side.meant_to_be_made_from |= meant;
        });
    }

    /// Judges the leading swap of this side, now that all passes up to the next swap are known.
    fn close(&mut self, contents: &Contents, side: ResourceId) {
        let Some(open) = self.sides[side.index()].open else { return };
        let LeadingSwap { pass, pair, was_stale } = self.leading[open];
        pair.iter().for_each(|side| self.sides[side.index()].open = None);
        if pair.iter().any(|&side| contents.has(&contents.whole(side), Holds::Missing)) {
            self.harmful.push((pass, Fate::HeldBack));
        } else if self.lacks_step(contents, pair)
            || was_stale && !self.has_step(pair, |it| it.made_from)
        {
            self.harmful.push((pass, Fate::LeftOut));
        }
    }

    fn is_leading(&self, listing: &Listing, pair: [ResourceId; 2]) -> bool {
        listing.is_lasting(pair[0])
            && (pair.iter().any(|side| self.sides[side.index()].has_leading_swaps)
                || !self.has_step(pair, |it| it.meant_to_be_made_from))
    }

    /// Whether no step has run since the pair's last swap, though one may have been meant to.
    fn lacks_step(&self, contents: &Contents, pair: [ResourceId; 2]) -> bool {
        let sides = pair.map(|side| contents.whole(side));
        !self.has_step(pair, |it| it.made_from)
            && (self.has_step(pair, |it| it.meant_to_be_made_from)
                || contents.lack_a_result(&sides)
                || self.has_unknown_writer
                    && !sides.iter().any(|it| contents.has(it, Holds::Result)))
    }

    fn has_step(&self, pair: [ResourceId; 2], mask: fn(&Side) -> u64) -> bool {
        let [first, second] = pair.map(|side| &self.sides[side.index()]);
        mask(first) & second.bit != 0 || mask(second) & first.bit != 0
    }
}
