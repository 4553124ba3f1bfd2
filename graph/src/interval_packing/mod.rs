//! Gives offsets to items with known lifetimes, so that those live together never share a byte.
//!
//! ```
//! use heddle_graph::interval_packing::{Effort, Item, lower_bound, pack};
//!
//! let item = |lifetime, bytes| Item { lifetime, bytes, alignment: 256 };
//! let items = [item(0..2, 1024), item(1..3, 512), item(2..4, 1024)];
//!
//! let packing = pack(&items, Effort::Quick);
//! assert_eq!(packing.offsets, [0, 1024, 0]);
//! assert_eq!(packing.bytes, lower_bound(&items));
//! ```

mod backtrack;
mod choice;
mod greedy;
mod occupancy;
mod problem;
mod repair;
mod search;
mod skyline;
mod step_budget;

use greedy::Recipe;
use problem::Problem;
use std::{ops::Range, time::Duration};
use step_budget::StepBudget;

/// Something that needs memory for a while.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// When it is live. If this is empty, it gets offset 0 and takes no memory.
    pub lifetime: Range<u64>,
    /// Its size.
    pub bytes: u64,
    /// What its offset must be a multiple of: at least 1, and not necessarily a power of two.
    pub alignment: u64,
}

/// How hard [`pack`] tries. A search starts from the quick packing, which is always completed,
/// never returns a larger one, and stops as soon as it reaches [`lower_bound`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Near-linear time, and the same result every time.
    Quick,
    /// Searches for about this many steps. A step is one look at an item or a moment, and takes
    /// about two nanoseconds. No clock is read, so the result is the same every time.
    Steps(u64),
    /// Searches until this long after the call began.
    Time(Duration),
}

/// Where the items go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packing {
    /// One for each item, in the same order.
    pub offsets: Vec<u64>,
    /// The highest end of any item that takes memory.
    pub bytes: u64,
}

/// Packs `items` into as few bytes as `effort` can find.
///
/// The sum of all their sizes and alignments must be less than 2⁶³, so that nothing overflows.
pub fn pack(items: &[Item], effort: Effort) -> Packing {
    let mut budget = StepBudget::new(effort);
    let problem = Problem::new(items);
    let mut rng = fastrand::Rng::with_seed(0);
    let mut unlimited = StepBudget::new(Effort::Steps(u64::MAX));
    let quick = greedy::build(&problem, Recipe::quick(&problem), &mut unlimited, &mut rng)
        .expect("only a limit stops a build");
    let layout = search::improve(&problem, quick, &mut budget, &mut rng);

    let mut offsets = vec![0; items.len()];
    for (piece, &offset) in problem.pieces.iter().zip(layout.offsets()) {
        offsets[piece.item as usize] = offset;
    }
    Packing { offsets, bytes: layout.height() }
}

/// The most bytes that are live at once. No packing is smaller, and the best may be larger.
///
/// The sum of the sizes must fit in a `u64`.
pub fn lower_bound(items: &[Item]) -> u64 {
    Problem::new(items).lower_bound
}
