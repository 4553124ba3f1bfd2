//! A packing that can be added to, and lowered by local repairs.
//!
//! A repair lifts out the neighbours of the highest piece and drops them back in another order.
//! Its cost depends on how many pieces are live there, and not on the size of the problem.

use super::{occupancy::Occupancy, problem::Problem, step_budget::StepBudget};
use fastrand::Rng;
use std::collections::BTreeSet;

/// How many moments a repair may reach to each side.
const LONGEST_REACH: u32 = 128;

/// A repair may multiply the penalty by this much, in order to get out of a dead end.
const TOLERANCE: f64 = 1.2;

pub(super) struct Layout<'a> {
    problem: &'a Problem,
    offsets: Vec<u64>,
    occupancy: Occupancy<'a>,
    /// The top and index of each piece that ends above the lower bound.
    protruding: BTreeSet<(u64, u32)>,
    lifted: Vec<Lifted>,
}

#[derive(Clone, Copy)]
struct Lifted {
    rank: u64,
    piece: u32,
    old_offset: u64,
}

impl<'a> Layout<'a> {
    pub fn empty(problem: &'a Problem) -> Self {
        Layout {
            problem,
            offsets: vec![0; problem.pieces.len()],
            occupancy: Occupancy::new(problem),
            protruding: BTreeSet::new(),
            lifted: Vec::new(),
        }
    }

    pub fn with_offsets(problem: &'a Problem, offsets: &[u64]) -> Self {
        let mut layout = Self::empty(problem);
        for (piece, &offset) in (0..).zip(offsets) {
            layout.place(piece, offset);
            layout.note_top(piece);
        }
        layout
    }

    /// Puts pieces of one alignment on top of each other, in the lowest gap that holds them all.
    pub fn add_stacked(&mut self, stack: &[u32], budget: &mut StepBudget) {
        let pieces = &self.problem.pieces;
        let mut outline = pieces[stack[0] as usize];
        for it in stack[1..].iter().map(|&piece| &pieces[piece as usize]) {
            outline.bytes = it.align(outline.bytes) + it.bytes;
            (outline.start, outline.end) = (outline.start.min(it.start), outline.end.max(it.end));
        }
        let mut floor = self.occupancy.lowest_gap(&outline);
        for &piece in stack {
            self.place(piece, outline.align(floor));
            self.note_top(piece);
            floor = self.top(piece);
        }
        budget.spend(self.occupancy.take_steps());
    }

    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    pub fn height(&self) -> u64 {
        self.protruding.last().map_or(self.problem.lower_bound, |&(top, _)| top)
    }

    /// Tries repairs for about `steps`. The height never rises.
    pub fn repair(&mut self, steps: u64, budget: &mut StepBudget, rng: &mut Rng) {
        let end = budget.used().saturating_add(steps);
        while let Some(&(_, highest)) = self.protruding.last()
            && budget.used() < end
            && !budget.is_spent()
        {
            self.choose_around(highest, rng);
            self.reorder(rng);
            self.drop_again(budget);
        }
    }

    /// Fills `lifted` with `highest`, and then the others in a random window of its time.
    fn choose_around(&mut self, highest: u32, rng: &mut Rng) {
        let Layout { problem, offsets, occupancy, lifted, .. } = self;
        let it = &problem.pieces[highest as usize];
        let centre = rng.u32(it.start..it.end) as usize;
        let longest_reach = LONGEST_REACH >> rng.u32(0..=LONGEST_REACH.ilog2());
        let mut reach = || rng.u32(0..longest_reach) as usize;
        let window = centre.saturating_sub(reach())..problem.loads.len().min(centre + 1 + reach());

        let lift = |piece| Lifted { rank: 0, piece, old_offset: offsets[piece as usize] };
        lifted.clear();
        lifted.push(lift(highest));
        occupancy.visit(window, |piece| lifted.extend((piece != highest).then(|| lift(piece))));
    }

    /// Sorts `lifted` into the order in which to drop them.
    fn reorder(&mut self, rng: &mut Rng) {
        let lifted = &mut self.lifted;
        if rng.u8(0..3) == 0 {
            // In order of offset they would fall back into place, so this is a small change.
            lifted.iter_mut().for_each(|it| it.rank = it.old_offset + 1);
            let highest_rank = lifted[0].rank;
            for _ in 0..rng.u8(1..=2) {
                let moved = if rng.bool() { 0 } else { rng.u32(0..lifted.len() as u32) };
                let rank = if rng.u8(0..4) == 0 { 0 } else { rng.u64(0..=highest_rank) };
                lifted[moved as usize].rank = rank;
            }
        } else {
            let by_area = rng.bool();
            for it in lifted.iter_mut() {
                let piece = &self.problem.pieces[it.piece as usize];
                let length = if by_area { piece.moments().len() as f64 } else { 1.0 };
                it.rank = !(piece.bytes as f64 * length * (1.0 + rng.f64())).to_bits();
            }
        }
        lifted.sort_unstable_by_key(|it| (it.rank, it.piece));
    }

    /// Moves each lifted piece to its lowest gap, unless that leaves them worse off.
    fn drop_again(&mut self, budget: &mut StepBudget) {
        let (lifted, height) = (std::mem::take(&mut self.lifted), self.height());
        let mut credit = TOLERANCE * lifted.iter().map(|it| self.penalty(it.piece)).sum::<f64>();
        lifted.iter().rev().for_each(|it| self.occupancy.remove(it.piece, it.old_offset));
        budget.spend(20 * lifted.len());

        let mut dropped = 0;
        for it in &lifted {
            let offset = self.occupancy.lowest_gap(&self.problem.pieces[it.piece as usize]);
            self.offsets[it.piece as usize] = offset;
            credit -= self.penalty(it.piece);
            budget.spend(self.occupancy.take_steps());
            if credit < 0.0 || self.top(it.piece) > height || budget.is_spent() {
                break;
            }
            self.occupancy.insert(it.piece, offset);
            dropped += 1;
        }

        if dropped == lifted.len() {
            for it in &lifted {
                let old_top = it.old_offset + self.problem.pieces[it.piece as usize].bytes;
                if old_top > self.problem.lower_bound {
                    self.protruding.remove(&(old_top, it.piece));
                }
                self.note_top(it.piece);
            }
        } else {
            for it in lifted[..dropped].iter().rev() {
                self.occupancy.remove(it.piece, self.offsets[it.piece as usize]);
            }
            lifted.iter().for_each(|it| self.place(it.piece, it.old_offset));
        }
        budget.spend(self.occupancy.take_steps());
        self.lifted = lifted;
    }

    /// Squared, so that lowering the highest piece is worth raising some lower ones.
    fn penalty(&self, piece: u32) -> f64 {
        let excess = self.top(piece).saturating_sub(self.problem.lower_bound) as f64;
        excess * excess
    }

    fn top(&self, piece: u32) -> u64 {
        self.offsets[piece as usize] + self.problem.pieces[piece as usize].bytes
    }

    fn place(&mut self, piece: u32, offset: u64) {
        self.offsets[piece as usize] = offset;
        self.occupancy.insert(piece, offset);
    }

    fn note_top(&mut self, piece: u32) {
        if self.top(piece) > self.problem.lower_bound {
            self.protruding.insert((self.top(piece), piece));
        }
    }
}
