//! Looks for a packing within a capacity by depth-first search, in many short attempts.
//!
//! Each decision takes a valley of the skyline and a piece that lies in it, and either places the
//! piece on the valley's floor or refuses it there. Attempts differ in the pieces that they prefer,
//! and each starts where the earlier ones failed most.

use super::skyline::{Overflow, Skyline};
use super::{choice::Chooser, problem::Problem, step_budget::StepBudget};
use fastrand::Rng;
use std::ops::Range;

/// The failures that end the shortest attempts.
const LEAST_PATIENCE: u64 = 30;

/// Beyond this many pieces times moments, one descent takes too much time and memory.
const LARGEST_PROBLEM: u64 = 8_000_000;

/// Moments that no unplaced piece ties to any others, so that they can be solved on their own.
#[derive(Clone)]
struct Group {
    moments: Range<usize>,
    /// How many decisions had been made when it split off. Later ones can't be why it fails.
    depth: usize,
    /// The group to solve after it.
    next: Option<usize>,
}

/// A piece that was placed, and what to go back to in order to refuse it instead.
struct Decision {
    piece: u32,
    mark: usize,
    group: usize,
    groups: usize,
}

pub(super) struct Backtracker<'a> {
    problem: &'a Problem,
    skyline: Skyline<'a>,
    chooser: Chooser<'a>,
    groups: Vec<Group>,
    decisions: Vec<Decision>,
    attempts: u64,
}

impl<'a> Backtracker<'a> {
    pub fn suits(problem: &Problem) -> bool {
        problem.pieces.len() as u64 * problem.loads.len() as u64 <= LARGEST_PROBLEM
    }

    pub fn new(problem: &'a Problem) -> Self {
        Backtracker {
            problem,
            skyline: Skyline::new(problem),
            chooser: Chooser::new(problem),
            groups: Vec::new(),
            decisions: Vec::new(),
            attempts: 0,
        }
    }

    /// Tries once for offsets that fit `capacity`, which is at least the lower bound.
    pub fn attempt(
        &mut self,
        capacity: u64,
        best_offsets: &[u64],
        budget: &mut StepBudget,
        rng: &mut Rng,
    ) -> Option<&[u64]> {
        self.attempts += 1;
        self.skyline.rewind(0);
        self.skyline.capacity = capacity;
        self.chooser.restart(best_offsets, capacity, rng);
        budget.spend(10 * self.problem.pieces.len());
        let solved = self.descend(LEAST_PATIENCE * luby(self.attempts), budget);
        solved.then_some(&self.skyline.offsets)
    }

    fn descend(&mut self, mut patience: u64, budget: &mut StepBudget) -> bool {
        self.groups.clear();
        self.decisions.clear();
        let mut current = self.split(0..self.problem.loads.len(), None);
        while let Some(group) = current {
            budget.spend(std::mem::take(&mut self.skyline.steps) + 20);
            if budget.is_spent() {
                return false;
            }
            match self.advance(group) {
                Ok(next) => current = next,
                Err(Overflow(moment)) => {
                    self.chooser.blame(moment);
                    let Some(decision) = self.decisions.pop().filter(|_| patience > 0) else {
                        return false;
                    };
                    patience -= 1;
                    self.skyline.rewind(decision.mark);
                    self.skyline.refuse(decision.piece);
                    self.groups.truncate(decision.groups);
                    current = Some(decision.group);
                }
            }
        }
        true
    }

    /// Makes one move in `group`, and returns the group in which to make the next.
    fn advance(&mut self, group: usize) -> Result<Option<usize>, Overflow> {
        let Group { moments, next, .. } = self.groups[group].clone();
        let valley = self.chooser.valley(&self.skyline, moments.clone());
        let born = self.skyline.born_in(valley.moments.clone());
        self.skyline.steps += moments.len() + 2 * (valley.moments.len() + born.len());
        let Some(piece) = self.chooser.piece(&self.skyline, &valley)? else {
            return self.skyline.flood(valley).map(|()| Some(group));
        };
        let (mark, groups) = (self.skyline.mark(), self.groups.len());
        self.decisions.push(Decision { piece, mark, group, groups });
        self.skyline.place(piece)?;

        let lifetime = self.problem.pieces[piece as usize].moments();
        let ties = &self.skyline.crossing[lifetime.start..lifetime.end - 1];
        if !ties.contains(&0) && self.skyline.unplaced[lifetime.start] > 0 {
            return Ok(Some(group));
        }
        let following = self.split(moments, next);
        if let Some(following) = following {
            self.decisions.truncate(self.groups[following].depth);
        }
        Ok(following)
    }

    /// Queues the groups in `moments` ahead of `next`, and returns the first: the most blamed.
    fn split(&mut self, moments: Range<usize>, mut next: Option<usize>) -> Option<usize> {
        let (first, depth, mut start) = (self.groups.len(), self.decisions.len(), moments.start);
        self.skyline.steps += moments.len();
        for moment in moments.filter(|&moment| self.skyline.crossing[moment] == 0) {
            if self.skyline.unplaced[moment] > 0 {
                self.groups.push(Group { moments: start..moment + 1, depth, next: None });
            }
            start = moment + 1;
        }
        let blame = |group: &Group| self.chooser.blame_in(group.moments.clone()).to_bits();
        self.groups[first..].sort_by_cached_key(blame);
        for group in first..self.groups.len() {
            self.groups[group].next = next.replace(group);
        }
        next
    }
}

/// 1, 1, 2, 1, 1, 2, 4, …: gives equal time to attempts of every length.
fn luby(mut index: u64) -> u64 {
    while !(index + 1).is_power_of_two() {
        index -= (1 << index.ilog2()) - 1;
    }
    index.div_ceil(2)
}
