//! A partial packing that fills memory from the bottom up, and can undo its changes.

use super::problem::{Piece, Problem};
use crate::buckets::Buckets;
use std::ops::Range;

/// The `lowest` of a placed piece, and the floor of a moment that has nothing left to place.
pub(super) const DONE: u64 = u64::MAX;

/// A moment whose unplaced bytes no longer fit above its floor.
pub(super) struct Overflow(pub usize);

/// A run of moments with one floor, between higher floors or the ends of its group.
pub(super) struct Valley {
    pub moments: Range<usize>,
    /// The lower of the floors beside it.
    pub rim: u64,
}

enum Change {
    Placed { piece: u32 },
    Lowest { piece: u32, old: u64 },
    Refused { piece: u32, old: u64 },
    Floor { moment: u32, old: u64 },
}

pub(super) struct Skyline<'a> {
    pieces: &'a [Piece],
    /// By moment, its pieces.
    live: Buckets<u32>,
    /// By moment, the first piece that starts then. One more entry ends the last.
    first_born: Vec<u32>,
    pub capacity: u64,
    /// By piece; meaningful once it is placed.
    pub offsets: Vec<u64>,
    /// By piece, the least offset left to it, before alignment.
    lowest: Vec<u64>,
    /// By piece, a `lowest` at which it has been tried, and failed.
    refused: Vec<u64>,
    /// By moment, the least `lowest` of its pieces.
    pub floors: Vec<u64>,
    /// By moment, the bytes still to place.
    pub unplaced: Vec<u64>,
    /// By moment, how many unplaced pieces live on into the next.
    pub crossing: Vec<u32>,
    trail: Vec<Change>,
    pub steps: usize,
}

impl<'a> Skyline<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (pieces, moments) = (&problem.pieces[..], problem.loads.len());
        let tenancies =
            pieces.iter().zip(0..).flat_map(|(it, piece)| it.moments().map(move |at| (at, piece)));
        let mut crossing = vec![0; moments];
        for it in pieces {
            crossing[it.start as usize..it.end as usize - 1].iter_mut().for_each(|n| *n += 1);
        }
        let first_born = |moment| pieces.partition_point(|it| it.start < moment) as u32;
        Skyline {
            pieces,
            live: Buckets::new(moments, tenancies),
            first_born: (0..=moments as u32).map(first_born).collect(),
            capacity: 0,
            offsets: vec![0; pieces.len()],
            lowest: vec![0; pieces.len()],
            refused: vec![DONE; pieces.len()],
            floors: vec![0; moments],
            unplaced: problem.loads.clone(),
            crossing,
            trail: Vec::new(),
            steps: 0,
        }
    }

    pub fn born_in(&self, moments: Range<usize>) -> Range<u32> {
        self.first_born[moments.start]..self.first_born[moments.end]
    }

    /// The unplaced pieces that lie wholly in `valley`, and haven't been refused there.
    pub fn candidates(&self, valley: &Valley) -> impl Iterator<Item = u32> {
        let floor = self.floors[valley.moments.start];
        self.born_in(valley.moments.clone())
            .filter(move |&piece| self.lowest[piece as usize] == floor && !self.is_refused(piece))
    }

    fn is_refused(&self, piece: u32) -> bool {
        self.refused[piece as usize] == self.lowest[piece as usize]
    }

    /// The bytes that `moment` can still afford to waste.
    pub fn slack(&self, moment: usize) -> u64 {
        self.capacity - self.floors[moment] - self.unplaced[moment]
    }

    /// Puts `piece` as low as it can go, and every unplaced piece that it meets above it.
    pub fn place(&mut self, piece: u32) -> Result<(), Overflow> {
        let it = self.pieces[piece as usize];
        let floor = self.lowest[piece as usize];
        let top = it.align(floor) + it.bytes;
        self.offsets[piece as usize] = it.align(floor);
        self.set_lowest(piece, DONE);
        self.trail.push(Change::Placed { piece });
        self.unplaced[it.moments()].iter_mut().for_each(|bytes| *bytes -= it.bytes);
        self.crossing[it.start as usize..it.end as usize - 1].iter_mut().for_each(|n| *n -= 1);
        if top > self.capacity {
            return Err(Overflow(it.start as usize));
        }

        let mut touched = it.moments();
        let (first, later) = (touched.start, self.born_in(touched.start + 1..touched.end));
        let listed = self.live.range(first);
        self.steps += listed.len() + later.len() + touched.len();
        for index in 0..listed.len() + later.len() {
            let other = match index.checked_sub(listed.len()) {
                None => self.live.items[listed.start + index],
                Some(index) => later.start + index as u32,
            };
            if self.lowest[other as usize] < top {
                let that = self.pieces[other as usize];
                if self.is_refused(other) && stack_either_way(&it, &that, floor) {
                    self.set_refused(other, top);
                }
                self.set_lowest(other, top);
                touched =
                    touched.start.min(that.start as usize)..touched.end.max(that.end as usize);
            }
        }
        self.update_floors(touched, top)
    }

    /// Rules out `piece`, and any just like it, at its present height.
    pub fn refuse(&mut self, piece: u32) {
        let (it, floor) = (self.pieces[piece as usize], self.lowest[piece as usize]);
        for other in self.born_in(it.start as usize..it.start as usize + 1) {
            let that = &self.pieces[other as usize];
            if (that.end, that.bytes, that.alignment) == (it.end, it.bytes, it.alignment) {
                self.set_refused(other, floor);
            }
            self.steps += 1;
        }
    }

    /// Leaves a valley empty up to its rim, once all the pieces that lie in it have been refused.
    pub fn flood(&mut self, Valley { moments, rim }: Valley) -> Result<(), Overflow> {
        let floor = self.floors[moments.start];
        for piece in self.born_in(moments.clone()) {
            self.steps += 1;
            if self.lowest[piece as usize] == floor {
                let it = &self.pieces[piece as usize];
                // It would do no harm in the space to be wasted, and that has already failed.
                if it.align(floor) + it.bytes <= rim {
                    return Err(Overflow(it.start as usize));
                }
                self.set_lowest(piece, rim);
            }
        }
        self.update_floors(moments, rim)
    }

    /// Catches up with pieces in `moments` that were placed, or raised to `level`.
    fn update_floors(&mut self, moments: Range<usize>, level: u64) -> Result<(), Overflow> {
        self.steps += moments.len();
        for moment in moments {
            let old = self.floors[moment];
            if old >= level {
                continue;
            }
            let mut floor = DONE;
            for &piece in self.live.get(moment) {
                self.steps += 1;
                floor = floor.min(self.lowest[piece as usize]);
                if floor == old {
                    break;
                }
            }
            if floor != old {
                self.trail.push(Change::Floor { moment: moment as u32, old });
                self.floors[moment] = floor;
                if floor != DONE && floor + self.unplaced[moment] > self.capacity {
                    return Err(Overflow(moment));
                }
            }
        }
        Ok(())
    }

    fn set_lowest(&mut self, piece: u32, new: u64) {
        let old = std::mem::replace(&mut self.lowest[piece as usize], new);
        self.trail.push(Change::Lowest { piece, old });
    }

    fn set_refused(&mut self, piece: u32, new: u64) {
        let old = std::mem::replace(&mut self.refused[piece as usize], new);
        self.trail.push(Change::Refused { piece, old });
    }

    /// A state to [`Self::rewind`] to. The empty skyline's is 0.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        self.steps += 2 * (self.trail.len() - mark);
        for change in self.trail.drain(mark..).rev() {
            match change {
                Change::Lowest { piece, old } => self.lowest[piece as usize] = old,
                Change::Refused { piece, old } => self.refused[piece as usize] = old,
                Change::Floor { moment, old } => self.floors[moment as usize] = old,
                Change::Placed { piece } => {
                    let it = &self.pieces[piece as usize];
                    self.unplaced[it.moments()].iter_mut().for_each(|bytes| *bytes += it.bytes);
                    let crossed = it.start as usize..it.end as usize - 1;
                    self.crossing[crossed].iter_mut().for_each(|n| *n += 1);
                }
            }
        }
    }
}

/// Whether two pieces on `floor` fill the same space whichever is underneath.
fn stack_either_way(first: &Piece, second: &Piece, floor: u64) -> bool {
    let suits_both = |&n: &u64| first.align(n) == n && second.align(n) == n;
    first.moments() == second.moments() && [floor, first.bytes, second.bytes].iter().all(suits_both)
}
