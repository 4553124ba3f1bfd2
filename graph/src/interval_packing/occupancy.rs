//! Finds the lowest gap for a piece among those already placed.
//!
//! Time is cut into periods of one to two mean lifetimes, so the average piece is listed in about
//! two of them, and memory stays linear however many pieces are live at once.

use super::problem::{Piece, Problem};
use std::ops::Range;

/// A period gives up its lowest gaps rather than list more, which bounds the cost of a piece.
const MOST_TENANTS: usize = 2048;

#[derive(Clone, Copy)]
struct Tenant {
    offset: u64,
    top: u64,
    start: u32,
    end: u32,
    piece: u32,
}

#[derive(Clone, Default)]
struct Period {
    /// Highest first, so that inserting one moves no more than finding its gap has passed.
    tenants: Vec<Tenant>,
    /// Everything below this counts as taken.
    floor: u64,
    /// How many tenants the gap search under way has yet to pass.
    ahead: usize,
}

pub(super) struct Occupancy<'a> {
    pieces: &'a [Piece],
    periods: Vec<Period>,
    /// A period is `1 << shift` moments long.
    shift: u32,
    steps: usize,
}

impl<'a> Occupancy<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let shift = problem.mean_lifetime().max(8).ilog2() + 1;
        let periods = vec![Period::default(); (problem.loads.len() >> shift) + 1];
        Occupancy { pieces: &problem.pieces, periods, shift, steps: 0 }
    }

    /// The work done since the last call.
    pub fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }

    fn periods_of(&self, moments: Range<usize>) -> Range<usize> {
        moments.start >> self.shift..((moments.end - 1) >> self.shift) + 1
    }

    pub fn lowest_gap(&mut self, piece: &Piece) -> u64 {
        let range = self.periods_of(piece.moments());
        let periods = &mut self.periods[range];
        let mut offset = 0;
        for period in periods.iter_mut() {
            period.ahead = period.tenants.len();
            offset = offset.max(piece.align(period.floor));
        }
        // Goes round the periods until all of them in a row leave the offset where it is.
        let (mut next, mut agreed) = (0, 0);
        while agreed < periods.len() {
            let (period, before) = (&mut periods[next], offset);
            let mut passed = 0;
            for tenant in period.tenants[..period.ahead].iter().rev() {
                if tenant.offset >= offset + piece.bytes {
                    break;
                }
                let overlaps = (tenant.start < piece.end) & (piece.start < tenant.end);
                offset = offset.max(piece.align(tenant.top) * u64::from(overlaps));
                passed += 1;
            }
            period.ahead -= passed;
            self.steps += passed + 4;
            agreed = if offset == before { agreed + 1 } else { 1 };
            next = if next + 1 == periods.len() { 0 } else { next + 1 };
        }
        offset
    }

    pub fn insert(&mut self, piece: u32, offset: u64) {
        let it = &self.pieces[piece as usize];
        let tenant = Tenant { offset, top: offset + it.bytes, start: it.start, end: it.end, piece };
        for period in self.periods_of(it.moments()) {
            let Period { tenants, floor, .. } = &mut self.periods[period];
            if tenants.len() == MOST_TENANTS {
                *floor =
                    tenants.drain(MOST_TENANTS * 3 / 4..).map(|it| it.top).fold(*floor, u64::max);
            }
            let place = tenants.partition_point(|other| other.offset > offset);
            tenants.insert(place, tenant);
            self.steps += 10 + (tenants.len() - place) / 4;
        }
    }

    pub fn remove(&mut self, piece: u32, offset: u64) {
        for period in self.periods_of(self.pieces[piece as usize].moments()) {
            let tenants = &mut self.periods[period].tenants;
            let above = tenants.partition_point(|other| other.offset > offset);
            if let Some(place) = tenants[above..].iter().position(|it| it.piece == piece) {
                tenants.remove(above + place);
            }
            self.steps += 10 + (tenants.len() + 1 - above) / 4;
        }
    }

    /// Visits the listed pieces that are live in any of `moments`, once each.
    pub fn visit(&mut self, moments: Range<usize>, mut visit: impl FnMut(u32)) {
        for period in self.periods_of(moments.clone()) {
            for tenant in &self.periods[period].tenants {
                let first = moments.start.max(tenant.start as usize);
                if first < moments.end.min(tenant.end as usize) && first >> self.shift == period {
                    visit(tenant.piece);
                }
            }
            self.steps += self.periods[period].tenants.len();
        }
    }
}
