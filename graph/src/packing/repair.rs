//! A complete packing, made largest first and then lowered by local repairs.
//!
//! A repair lifts out the neighbours of the highest piece and drops them back in another order.
//! Its cost depends on how many pieces are live there, and not on the size of the problem.

use super::{allowance::Allowance, occupancy::Occupancy, problem::Problem};
use fastrand::Rng;
use std::{cmp::Reverse, collections::BTreeSet};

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
    pub fn largest_first(problem: &'a Problem) -> Self {
        let mut order: Vec<_> = (problem.pieces.iter().zip(0u32..))
            .map(|(it, piece)| (Reverse(it.bytes), piece))
            .collect();
        order.sort_unstable();
        let mut layout = Self::unplaced(problem, vec![0; order.len()]);
        for (_, piece) in order {
            let offset = layout.occupancy.lowest_gap(piece);
            layout.place(piece, offset);
            layout.note_top(piece);
        }
        layout.occupancy.take_steps();
        layout
    }

    pub fn new(problem: &'a Problem, offsets: Vec<u64>) -> Self {
        let mut layout = Self::unplaced(problem, offsets);
        for piece in 0..problem.pieces.len() as u32 {
            layout.occupancy.insert(piece, layout.offsets[piece as usize]);
            layout.note_top(piece);
        }
        layout
    }

    fn unplaced(problem: &'a Problem, offsets: Vec<u64>) -> Self {
        let occupancy = Occupancy::new(problem);
        Layout { problem, offsets, occupancy, protruding: BTreeSet::new(), lifted: Vec::new() }
    }

    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    pub fn height(&self) -> u64 {
        self.protruding.last().map_or(self.problem.lower_bound, |&(top, _)| top)
    }

    /// Tries repairs for about `steps`. The height never rises.
    pub fn repair(&mut self, steps: u64, allowance: &mut Allowance, rng: &mut Rng) {
        let end = allowance.used().saturating_add(steps);
        while let Some(&(_, highest)) = self.protruding.last()
            && allowance.used() < end
            && !allowance.is_spent()
        {
            self.choose_around(highest, rng);
            self.drop_again(allowance);
        }
    }

    /// Fills `lifted`, in the order in which to drop them.
    fn choose_around(&mut self, highest: u32, rng: &mut Rng) {
        let Layout { problem, offsets, occupancy, lifted, .. } = self;
        let it = &problem.pieces[highest as usize];
        let centre = rng.u32(it.start..it.end) as usize;
        let scale = rng.u32(0..6);
        let mut reach = || rng.u32(0..1 << scale) as usize;
        let window = centre.saturating_sub(reach())..problem.loads.len().min(centre + 1 + reach());

        lifted.clear();
        let mut lift = |piece| {
            lifted.push(Lifted { rank: 0, piece, old_offset: offsets[piece as usize] });
        };
        lift(highest);
        occupancy.visit(window, |piece| {
            if piece != highest {
                lift(piece)
            }
        });

        let style = rng.u64(0..100);
        let other = rng.u32(0..lifted.len() as u32) as usize;
        if style < 30 {
            // In order of offset they would fall back into place, so this is a small change.
            lifted.iter_mut().for_each(|it| it.rank = it.old_offset + 1);
            lifted[if rng.bool() { 0 } else { other }].rank = rng.u64(0..=lifted[0].rank);
            if rng.bool() {
                let other = rng.u32(0..lifted.len() as u32) as usize;
                lifted[other].rank = if rng.bool() { 0 } else { rng.u64(0..=problem.lower_bound) };
            }
        } else {
            let by_area = style % 2 == 0;
            for it in lifted.iter_mut() {
                let piece = &problem.pieces[it.piece as usize];
                let length = if by_area { piece.moments().len() as f64 } else { 1.0 };
                it.rank = !(piece.bytes as f64 * length * (1.0 + rng.f64())).to_bits();
            }
        }
        lifted.sort_unstable_by_key(|it| (it.rank, it.piece));
    }

    /// Moves each lifted piece to its lowest gap, unless that leaves them worse off.
    fn drop_again(&mut self, allowance: &mut Allowance) {
        let (lifted, height) = (std::mem::take(&mut self.lifted), self.height());
        let mut credit = lifted.iter().map(|it| self.penalty(it.piece)).sum::<f64>() * 1.2;
        lifted.iter().rev().for_each(|it| self.occupancy.remove(it.piece, it.old_offset));
        allowance.spend(20 * lifted.len());

        let mut dropped = 0;
        for it in &lifted {
            let offset = self.occupancy.lowest_gap(it.piece);
            self.offsets[it.piece as usize] = offset;
            credit -= self.penalty(it.piece);
            allowance.spend(self.occupancy.take_steps());
            if credit < -1e-3 || self.top(it.piece) > height || allowance.is_spent() {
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
        allowance.spend(self.occupancy.take_steps());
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
