//! Random use of a pool, checked against the gaps between the regions that it handed out.

use crate::driver::{Driver, Memory, pool};
use heddle_graph::regions::*;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Each region's block, start and end, in order.
fn places(held: &[Region<Memory>]) -> Vec<(u64, u64, u64)> {
    let place = |at: &Region<Memory>| (at.block().id, at.offset(), at.offset() + at.bytes());
    let mut places: Vec<_> = held.iter().map(place).collect();
    places.sort();
    places
}

pub fn assert_disjoint(held: &[Region<Memory>]) {
    for [(block, _, end), (next_block, start, _)] in places(held).array_windows() {
        assert!(block != next_block || end <= start, "regions overlap at {start}");
    }
}

fn gaps(driver: &Driver, held: &[Region<Memory>]) -> Vec<Range<u64>> {
    let (mut places, mut gaps) = (places(held).into_iter().peekable(), Vec::new());
    for (&block, &bytes) in driver.live.lock().unwrap().iter() {
        let mut from = 0;
        while let Some((_, start, end)) = places.next_if(|place| place.0 == block) {
            gaps.push(from..start);
            from = end;
        }
        assert!(from <= bytes, "a region ends outside its block");
        gaps.push(from..bytes);
    }
    gaps
}

fn expected_stats(driver: &Driver, held: &[Region<Memory>]) -> Stats {
    let blocks = driver.blocks();
    Stats {
        reserved_bytes: blocks.iter().sum(),
        used_bytes: held.iter().map(Region::bytes).sum(),
        blocks: blocks.len() as u32,
        regions: held.len() as u64,
        largest_free: gaps(driver, held).iter().map(|gap| gap.end - gap.start).max().unwrap_or(0),
    }
}

fn reserve_checked(
    pool: &Pool<Driver>,
    config: &Config,
    held: &[Region<Memory>],
    request: Request,
) -> Option<Region<Memory>> {
    let (driver, Request { bytes, alignment, dedicated }) = (pool.source(), pool.conform(request));
    let own_block = dedicated || bytes > config.max_block;
    let fits = |gap: &Range<u64>| gap.start.next_multiple_of(alignment) + bytes <= gap.end;
    let reusable = !own_block && gaps(driver, held).iter().any(fits);
    let calls = driver.calls.load(Relaxed);

    let result = pool.reserve(request);
    assert_eq!(result.is_ok() && driver.calls.load(Relaxed) == calls, reusable);
    let (blocks, capacity) = (driver.blocks(), driver.capacity.load(Relaxed));
    let needed = blocks.iter().sum::<u64>() + bytes;
    match &result {
        Ok(region) => {
            assert_eq!((region.offset() % alignment, region.bytes()), (0, bytes));
            assert!(region.block().bytes <= if own_block { bytes } else { config.max_block });
            return result.ok();
        }
        Err(ReserveError::PoolLimit { .. }) => assert!(needed > config.pool_limit),
        Err(ReserveError::BlockCount { .. }) => assert_eq!(blocks.len() as u32, config.max_blocks),
        Err(ReserveError::Source { .. }) => assert!(needed > capacity),
    }
    let in_use = places(held).chunk_by(|a, b| a.0 == b.0).count();
    assert_eq!(blocks.len(), in_use, "refused while holding an empty block");
    None
}

#[test]
fn random_use_matches_the_model() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let config = Config {
            pool_limit: rng.u64(20_000..200_000),
            min_block: rng.u64(500..4000),
            max_block: rng.u64(4000..20_000),
            max_blocks: rng.u32(2..30),
            multiple: [1, 1, 4, 6, 20][rng.usize(..5)],
            idle_frames: rng.u32(0..4),
        };
        let (pool, mut held) = (pool(config), Vec::new());
        let driver = pool.source();
        for step in 0..1000 {
            // Fill and drain in turn, to reach both the limits and empty blocks.
            let releases = if step / 150 % 2 == 0 { 25 } else { 65 };
            match rng.u32(..100) {
                roll if roll < releases && !held.is_empty() => {
                    let region: Region<_> = held.swap_remove(rng.usize(..held.len()));
                    if rng.u8(..4) == 0 {
                        region.reclaim().unwrap();
                    }
                }
                90..97 => pool.end_frame(),
                97 => pool.collect(),
                98 => driver.capacity.store(rng.u64(..2 * config.pool_limit), Relaxed),
                _ => {
                    let largest = 1 << rng.u32(4..15);
                    let (bytes, alignment) = (rng.u64(..largest), 1 << rng.u32(..9));
                    let request = Request { bytes, alignment, dedicated: rng.u8(..30) == 0 };
                    held.extend(reserve_checked(&pool, &config, &held, request));
                }
            }
            assert_disjoint(&held);
            assert_eq!(pool.stats(), expected_stats(driver, &held), "seed {seed}, step {step}");
            assert!(pool.stats().blocks <= config.max_blocks);
        }
        assert!(driver.peak_bytes.load(Relaxed) <= config.pool_limit);

        held.clear();
        assert_eq!(pool.stats(), expected_stats(driver, &held));
        pool.collect();
        assert_eq!((pool.stats(), driver.blocks()), (Stats::default(), vec![]));
    }
}
