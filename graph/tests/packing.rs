//! The interval packer, on seeded random problems.

mod instances;

use fastrand::Rng;
use heddle_graph::interval_packing::{Effort, Item, Packing, lower_bound, pack};
use instances::{CAPACITY, check, largest_first, perfect, render_targets, workload};
use std::{ops::Range, time::Duration};

#[track_caller]
fn checked(items: &[Item], effort: Effort) -> Packing {
    let packing = pack(items, effort);
    assert_eq!(check(items, &packing), Ok(()));
    assert!(packing.bytes >= lower_bound(items));
    packing
}

fn item(lifetime: Range<u64>, bytes: u64) -> Item {
    Item { lifetime, bytes, alignment: 1 }
}

/// Odd sizes and alignments, with some items that are empty in time or in size.
fn awkward(count: usize, rng: &mut Rng) -> Vec<Item> {
    let item = |_| {
        let start = rng.u64(0..12);
        let alignment = [1, 1, 2, 3, 8, 12, 64][rng.usize(..7)];
        Item { lifetime: start..start + rng.u64(0..7), bytes: rng.u64(0..100), alignment }
    };
    (0..count).map(item).collect()
}

/// Tries every order of dropping `items` on top of those `placed`.
fn optimum(items: &[Item], placed: &mut Vec<(usize, u64)>) -> u64 {
    let mut best = None;
    for (index, item) in items.iter().enumerate() {
        if placed.iter().all(|&(other, _)| other != index) {
            let meets = |other: &Item| item.lifetime.clone().any(|at| other.lifetime.contains(&at));
            let below = placed.iter().filter(|&&(other, _)| meets(&items[other]));
            let floor = below.map(|&(_, top)| top).max().unwrap_or(0);
            placed.push((index, floor.next_multiple_of(item.alignment) + item.bytes));
            best = Some(optimum(items, placed).min(best.unwrap_or(u64::MAX)));
            placed.pop();
        }
    }
    best.unwrap_or_else(|| placed.iter().map(|&(_, top)| top).max().unwrap_or(0))
}

#[test]
fn what_is_never_live_takes_no_memory() {
    assert_eq!(pack(&[], Effort::Steps(1000)), Packing { offsets: vec![], bytes: 0 });
    let items = [item(3..3, 50), item(0..9, 0), item(Range { start: 5, end: 2 }, 7), item(0..9, 4)];
    assert_eq!(checked(&items, Effort::Quick), Packing { offsets: vec![0; 4], bytes: 4 });
}

#[test]
fn the_largest_numbers_do_not_overflow() {
    let items = [item(0..u64::MAX, 1 << 62), item(u64::MAX - 1..u64::MAX, (1 << 62) - 3)];
    assert_eq!(checked(&items, Effort::Time(Duration::MAX)).bytes, (1 << 63) - 3);
    let unaligned = vec![Item { lifetime: 0..1, bytes: (1 << 60) + 1, alignment: 1 << 60 }; 3];
    assert_eq!(checked(&unaligned, Effort::Steps(50_000)).bytes, (5 << 60) + 1);
}

#[test]
fn the_lower_bound_is_the_busiest_time() {
    for seed in 0..100 {
        let items = awkward(20, &mut Rng::with_seed(seed));
        let live =
            |at| items.iter().filter(|it| it.lifetime.contains(&at)).map(|it| it.bytes).sum();
        assert_eq!(Some(lower_bound(&items)), (0..20).map(live).max(), "seed {seed}");
    }
}

#[test]
fn more_steps_are_never_worse() {
    for seed in 0..100 {
        let items = awkward(seed as usize / 2, &mut Rng::with_seed(seed));
        let efforts = [Effort::Quick, Effort::Steps(1), Effort::Steps(5000), Effort::Steps(80_000)];
        let bytes = efforts.map(|effort| checked(&items, effort).bytes);
        assert!(bytes.is_sorted_by(|less, more| less >= more), "seed {seed}: {bytes:?}");
    }
}

#[test]
fn steps_give_the_same_packing_every_time() {
    let items = awkward(80, &mut Rng::with_seed(1));
    assert_eq!(checked(&items, Effort::Steps(500_000)), checked(&items, Effort::Steps(500_000)));
}

#[test]
fn no_time_gives_the_quick_packing() {
    let items = awkward(80, &mut Rng::with_seed(2));
    assert_eq!(checked(&items, Effort::Time(Duration::ZERO)), checked(&items, Effort::Quick));
}

#[test]
fn small_problems_get_their_optimum() {
    for seed in 0..40 {
        let mut items = awkward(6, &mut Rng::with_seed(seed));
        items.retain(|item| item.bytes > 0 && !item.lifetime.is_empty());
        let bytes = checked(&items, Effort::Steps(300_000)).bytes;
        assert_eq!(bytes, optimum(&items, &mut Vec::new()), "seed {seed}");
    }
}

#[test]
fn cut_up_rectangles_are_put_back_together() {
    for seed in 0..12 {
        let mut items = perfect(150, &mut Rng::with_seed(seed));
        assert_eq!(checked(&items, Effort::Steps(20_000_000)).bytes, CAPACITY, "seed {seed}");
        for Item { lifetime, .. } in &mut items {
            *lifetime = u64::MAX - lifetime.end..u64::MAX - lifetime.start;
        }
        assert_eq!(checked(&items, Effort::Steps(20_000_000)).bytes, CAPACITY, "mirrored {seed}");
    }
}

#[test]
fn render_targets_come_close_to_the_lower_bound() {
    for seed in 0..20 {
        let items = render_targets(20 + 4 * seed, &mut Rng::with_seed(seed));
        let bytes = checked(&items, Effort::Steps(500_000)).bytes;
        assert!(bytes as f64 <= 1.01 * lower_bound(&items) as f64, "seed {seed}");
    }
}

#[test]
fn quick_beats_largest_first_on_frames() {
    let frames: Vec<_> = (0..20).map(|seed| workload(300, 8, &mut Rng::with_seed(seed))).collect();
    let quick: u64 = frames.iter().map(|items| checked(items, Effort::Quick).bytes).sum();
    assert!(quick < frames.iter().map(|items| largest_first(items)).sum());
}

#[test]
fn quick_wastes_nothing_on_one_size() {
    let mut items = workload(2000, 200, &mut Rng::with_seed(3));
    items.iter_mut().for_each(|item| item.bytes = 4096);
    assert_eq!(checked(&items, Effort::Quick).bytes, lower_bound(&items));
}

#[test]
fn large_and_crowded_problems_stay_valid() {
    for (count, usual_lifetime) in [(100_000, 8), (5000, 400), (6000, 6000)] {
        let mut rng = Rng::with_seed(4);
        let mut items = workload(count, usual_lifetime, &mut rng);
        items.iter_mut().for_each(|item| item.alignment = [256, 768, 4096][rng.usize(..3)]);
        let bytes = checked(&items, Effort::Steps(5_000_000)).bytes;
        assert!(bytes as f64 <= 1.15 * lower_bound(&items) as f64, "{count} items");
    }
}
