//! The items that take memory, with time reduced to the moments that matter.
//!
//! A *moment* is a largest set of items that are live together. Two items overlap in time exactly
//! when they share a moment.

use super::Item;
use std::ops::Range;

/// An item that takes memory, live in moments `start..end`.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: u32,
    pub end: u32,
    pub bytes: u64,
    pub alignment: u64,
    pub item: u32,
}

impl Piece {
    pub fn moments(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its lowest offset that is at least `floor`.
    pub fn align(&self, floor: u64) -> u64 {
        match self.alignment.is_power_of_two() {
            true => (floor + self.alignment - 1) & !(self.alignment - 1),
            false => floor.next_multiple_of(self.alignment),
        }
    }
}

pub(super) struct Problem {
    /// In order of `start`.
    pub pieces: Vec<Piece>,
    /// By moment, the bytes that are live.
    pub loads: Vec<u64>,
    pub lower_bound: u64,
}

impl Problem {
    pub fn new(items: &[Item]) -> Self {
        let mut births = Vec::with_capacity(items.len());
        births.extend(
            (items.iter().zip(0u32..))
                .filter(|(item, _)| item.bytes > 0 && !item.lifetime.is_empty())
                .map(|(item, index)| (item.lifetime.start, index)),
        );
        births.sort_by_key(|&(time, _)| time);
        let mut pieces = Vec::with_capacity(births.len());
        let mut deaths = Vec::with_capacity(births.len());
        for (piece, &(_, item)) in births.iter().enumerate() {
            let Item { ref lifetime, bytes, alignment } = items[item as usize];
            pieces.push(Piece { start: 0, end: 0, bytes, alignment: alignment.max(1), item });
            deaths.push((lifetime.end, piece));
        }
        deaths.sort_by_key(|&(time, _)| time);

        let (mut loads, mut live, mut born) = (Vec::with_capacity(pieces.len()), 0, 0);
        for (now, dying) in deaths {
            let born_before = born;
            while births.get(born).is_some_and(|&(time, _)| time < now) {
                pieces[born].start = loads.len() as u32;
                live += pieces[born].bytes;
                born += 1;
            }
            if born > born_before {
                loads.push(live);
            }
            pieces[dying].end = loads.len() as u32;
            live -= pieces[dying].bytes;
        }
        Problem { lower_bound: loads.iter().copied().max().unwrap_or(0), pieces, loads }
    }

    /// By piece, the most bytes that are live at once during its lifetime.
    pub fn peak_loads(&self) -> Vec<u64> {
        // The moments, from `next` on, that are busier than all those between, with the last first.
        let (mut records, mut next) = (Vec::<usize>::new(), self.loads.len());
        let mut peaks = vec![0; self.pieces.len()];
        for (piece, peak) in self.pieces.iter().zip(&mut peaks).rev() {
            while next > piece.start as usize {
                next -= 1;
                while records.pop_if(|later| self.loads[*later] <= self.loads[next]).is_some() {}
                records.push(next);
            }
            *peak = self.loads[records[records.partition_point(|&at| at >= piece.end as usize)]];
        }
        peaks
    }

    /// In moments.
    pub fn mean_lifetime(&self) -> u64 {
        self.total_lifetime() / self.pieces.len().max(1) as u64
    }

    /// How many pieces are live in the average moment.
    pub fn crowd(&self) -> u64 {
        self.total_lifetime() / self.loads.len().max(1) as u64
    }

    fn total_lifetime(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.moments().len() as u64).sum()
    }
}
