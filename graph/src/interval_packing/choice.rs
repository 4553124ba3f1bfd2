//! Where backtracking decides next, and which piece it tries there first.

use super::problem::Problem;
use super::skyline::{DONE, Overflow, Skyline, Valley};
use fastrand::Rng;
use std::ops::Range;

/// The share of its blame that a moment keeps from one attempt to the next.
const BLAME_KEPT: f32 = 0.8;

/// Slack of less than about this share of the capacity counts as none.
const NEGLIGIBLE_SLACK: f32 = 0.02;

pub(super) struct Chooser<'a> {
    problem: &'a Problem,
    /// By moment, how often it has overflowed lately.
    blame: Vec<f32>,
    /// By piece, how much this attempt wants it low.
    priorities: Vec<f32>,
    /// Multiplies a piece's priority for each of its edges that lines up with the valley's.
    flush_bonus: f32,
    /// By moment, the candidates that start there less those that have just ended.
    cover_changes: Vec<i32>,
}

impl<'a> Chooser<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Chooser {
            problem,
            blame: vec![0.0; problem.loads.len()],
            priorities: Vec::new(),
            flush_bonus: 1.0,
            cover_changes: vec![0; problem.loads.len() + 1],
        }
    }

    /// Draws new preferences, since no one order suits every problem.
    pub fn restart(&mut self, best_offsets: &[u64], capacity: u64, rng: &mut Rng) {
        self.blame.iter_mut().for_each(|blame| *blame *= BLAME_KEPT);
        self.priorities.clear();
        // A small improvement is likely to resemble the best so far.
        if capacity > self.problem.lower_bound && rng.u8(0..3) == 0 {
            let noise = 0.3 * rng.f32() * rng.f32();
            let depth = |&offset: &u64| 1.0 - offset as f32 / capacity as f32 + noise * rng.f32();
            self.priorities.extend(best_offsets.iter().map(depth));
            self.flush_bonus = 1.0;
            return;
        }

        let measures: [fn(f32, f32) -> f32; 5] = [
            |length, _| length,
            |length, bytes| length * bytes.sqrt().sqrt(),
            |length, bytes| length * bytes,
            |_, bytes| bytes,
            |_, _| 1.0,
        ];
        let (measure, noise) = (measures[rng.u32(0..5) as usize], 0.5 * rng.f32());
        self.priorities.extend(self.problem.pieces.iter().map(|it| {
            measure(it.moments().len() as f32, it.bytes as f32) * (1.0 + noise * rng.f32())
        }));
        self.flush_bonus = 1.0 + 4.0 * rng.f32();
    }

    pub fn blame(&mut self, moment: usize) {
        self.blame[moment] += 1.0;
    }

    pub fn blame_in(&self, moments: Range<usize>) -> f32 {
        self.blame[moments].iter().copied().fold(0.0, f32::max)
    }

    /// The most blamed valley in a group.
    pub fn valley(&self, skyline: &Skyline, group: Range<usize>) -> Valley {
        let floors = &skyline.floors[..group.end];
        let (mut worst, mut most_blame) = (Valley { moments: group.clone(), rim: DONE }, -1.0);
        let (mut start, mut left) = (group.start, DONE);
        for run in floors[group.start..].chunk_by(|a, b| a == b) {
            let end = start + run.len();
            let rim = left.min(floors.get(end).copied().unwrap_or(DONE));
            if rim > run[0] {
                let blame = self.blame_in(start..end);
                if blame > most_blame {
                    (worst, most_blame) = (Valley { moments: start..end, rim }, blame);
                }
            }
            (start, left) = (end, run[0]);
        }
        worst
    }

    /// The best piece for the valley's hardest moment, or `None` if no piece is left to try.
    pub fn piece(&mut self, skyline: &Skyline, valley: &Valley) -> Result<Option<u32>, Overflow> {
        let Some(moment) = self.hardest_moment(skyline, valley)? else { return Ok(None) };
        let Range { start, end } = valley.moments;
        let appeal = |piece: u32| {
            let it = &self.problem.pieces[piece as usize];
            let top = skyline.floors[start] + it.bytes;
            let mut appeal = self.priorities[piece as usize];
            let sides = [(it.start, start, start.wrapping_sub(1)), (it.end, end, end)];
            for (_, _, beyond) in sides.into_iter().filter(|&(own, side, _)| own as usize == side) {
                appeal *= self.flush_bonus;
                if skyline.floors.get(beyond) == Some(&top) {
                    appeal *= self.flush_bonus;
                }
            }
            appeal
        };
        let is_live =
            |&piece: &u32| self.problem.pieces[piece as usize].moments().contains(&moment);
        let rated = skyline.candidates(valley).filter(is_live).map(|it| (appeal(it), it));
        let best = rated.max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.map(|(_, piece)| piece))
    }

    /// The moment with most blame, least slack and fewest candidates, among those that have any.
    fn hardest_moment(
        &mut self,
        skyline: &Skyline,
        valley: &Valley,
    ) -> Result<Option<usize>, Overflow> {
        let Range { start, end } = valley.moments;
        self.cover_changes[start..=end].fill(0);
        // What a moment loses if nothing is put on its floor.
        let mut least_waste = valley.rim - skyline.floors[start];
        for piece in skyline.candidates(valley) {
            let it = &self.problem.pieces[piece as usize];
            self.cover_changes[it.start as usize] += 1;
            self.cover_changes[it.end as usize] -= 1;
            least_waste = least_waste.min(it.bytes);
        }

        let negligible = NEGLIGIBLE_SLACK * skyline.capacity as f32;
        let (mut cover, mut hardest, mut least_ease) = (0, None, f32::INFINITY);
        for moment in start..end {
            cover += self.cover_changes[moment];
            let slack = skyline.slack(moment);
            if cover == 0 && slack < least_waste {
                return Err(Overflow(moment));
            }
            let ease = cover as f32 * (slack as f32 + negligible) / (1.0 + self.blame[moment]);
            if cover > 0 && ease < least_ease {
                (hardest, least_ease) = (Some(moment), ease);
            }
        }
        Ok(hardest)
    }
}
