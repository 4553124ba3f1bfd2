//! The region allocator's promises, one at a time and then against models.

#[path = "regions/driver.rs"]
mod driver;
#[path = "regions/model.rs"]
mod model;
#[path = "regions/ring.rs"]
mod ring;

use driver::{Driver, Memory, Refused, pool};
use heddle_graph::regions::*;
use std::sync::atomic::Ordering::Relaxed;

const SMALL: Config = Config {
    pool_limit: u64::MAX,
    min_block: 1000,
    max_block: 8000,
    max_blocks: 100,
    multiple: 1,
    idle_frames: 3,
};

fn shared(bytes: u64) -> Request {
    Request { bytes, alignment: 1, dedicated: false }
}

fn take(pool: &Pool<Driver>, bytes: u64) -> Region<Memory> {
    pool.reserve(shared(bytes)).unwrap()
}

#[test]
fn conform_finds_the_least_size_that_suits_both_and_is_idempotent() {
    for multiple in [0, 1, 3, 6, 10, 12, 24, 32, 100, 384, 1000] {
        let pool = pool(Config { multiple, ..SMALL });
        for alignment in (2..=8).map(|log| 1 << log) {
            for bytes in (0..300).chain([767, 768, 769, 31_999, 32_000, 32_001]) {
                let conformed = pool.conform(Request { bytes, alignment, dedicated: false });
                let mut aligned = (alignment..).step_by(alignment as usize);
                let least = aligned.find(|&size| size >= bytes && size % multiple.max(1) == 0);
                assert_eq!(conformed, Request { alignment, ..shared(least.unwrap()) });
                assert_eq!(pool.conform(conformed), conformed);
            }
        }
    }
}

#[test]
fn extreme_requests_and_configurations_never_panic() {
    let extremes = [0, 1, 3, 1 << 62, 1 << 63, u64::MAX - 1, u64::MAX];
    let pairs = || extremes.into_iter().flat_map(|first| extremes.map(|second| (first, second)));
    for ((min_block, max_block), multiple) in pairs().flat_map(|p| extremes.map(|m| (p, m))) {
        let pool = pool(Config { min_block, max_block, multiple, ..SMALL });
        let mut held = Vec::new();
        for (bytes, alignment) in pairs() {
            let request = Request { bytes, alignment, dedicated: false };
            assert_eq!(pool.conform(pool.conform(request)), pool.conform(request));
            if let Ok(region) = pool.reserve(request) {
                assert!(region.bytes() >= bytes.max(1));
                assert!(region.offset() + region.bytes() <= region.block().bytes);
                held.push(region);
            }
        }
        held.clear();
        pool.collect();
        assert_eq!(pool.stats(), Stats::default());
    }
}

#[test]
fn padding_stays_free() {
    let pool = pool(SMALL);
    let _first = take(&pool, 1);
    let aligned = pool.reserve(Request { alignment: 256, ..shared(512) }).unwrap();
    assert_eq!((aligned.offset(), take(&pool, 255).offset()), (256, 1));
}

#[test]
fn blocks_double_the_pool_and_shrink_to_its_limit() {
    let pool = pool(Config { pool_limit: 26_500, ..SMALL });
    let held: Vec<_> = std::iter::from_fn(|| pool.reserve(shared(500)).ok()).collect();
    let firsts = held.iter().filter(|region| region.offset() == 0);
    let sizes: Vec<_> = firsts.map(|region| region.block().bytes).collect();
    assert_eq!(sizes, [1000, 1000, 2000, 4000, 8000, 8000, 2500]);
    let error = pool.reserve(shared(1)).unwrap_err();
    assert_eq!(error, ReserveError::PoolLimit { bytes: 1, reserved: 26_500, limit: 26_500 });
    assert!(error.to_string().contains("`max_bytes`"));
}

#[test]
fn empty_blocks_make_way_before_a_limit_refuses() {
    for config in [Config { pool_limit: 1500, ..SMALL }, Config { max_blocks: 1, ..SMALL }] {
        let pool = pool(config);
        let small = take(&pool, 10);
        assert!(pool.reserve(shared(1500)).is_err());
        drop(small);
        assert_eq!(take(&pool, 1500).block().bytes, 1500);
    }
}

#[test]
fn dedicated_and_oversized_requests_get_exact_blocks_that_go_back() {
    let pool = pool(Config { multiple: 10, ..SMALL });
    let _neighbour = take(&pool, 10);
    for (request, bytes) in [(Request { dedicated: true, ..shared(15) }, 20), (shared(8001), 8010)]
    {
        let region = pool.reserve(request).unwrap();
        assert_eq!((region.offset(), region.bytes(), region.block().bytes), (0, bytes, bytes));
        drop(region);
        assert_eq!(pool.source().blocks(), [1000]);
    }
}

#[test]
fn one_blocks_size_in_every_frame_keeps_one_block() {
    for (bytes, alignment) in [(1000, 8), (1001, 1), (4095, 1), (4096, 4096), (7936, 256)] {
        let pool = pool(SMALL);
        for _ in 0..20 {
            pool.reserve(Request { bytes, alignment, dedicated: false }).unwrap();
            pool.end_frame();
        }
        assert_eq!((pool.stats().blocks, pool.source().calls.load(Relaxed)), (1, 1));
    }
}

#[test]
fn an_exact_fit_is_found_behind_many_near_misses() {
    let mut allocator = Allocator::default();
    allocator.add_block(4100 + 500 * 4098);
    let exact = allocator.reserve(4100, 1).unwrap();
    let mut fence_and_hole = || allocator.reserve(1, 1).and_then(|_| allocator.reserve(4097, 1));
    let holes: Vec<_> = (0..500).map(|_| fence_and_hole().unwrap()).collect();
    for slot in [exact].into_iter().chain(holes) {
        assert_eq!(allocator.release(slot), None);
    }
    assert_eq!(allocator.largest_free(), 4100);
    assert_eq!(allocator.reserve(4100, 4).map(|slot| slot.offset), Some(0));
    assert_eq!(allocator.reserve(4100, 1), None);
}

#[test]
fn only_an_empty_block_can_be_removed() {
    let mut allocator = Allocator::default();
    let block = allocator.add_block(64);
    let slot = allocator.reserve(64, 1).unwrap();
    assert!(!allocator.remove_block(block));
    allocator.release(slot);
    assert!(allocator.remove_block(block) && !allocator.remove_block(block));
    assert_eq!((allocator.reserve(1, 1), allocator.add_block(8)), (None, block));
}

#[test]
#[should_panic(expected = "already released")]
fn a_second_release_is_caught_after_a_merge() {
    let mut allocator = Allocator::default();
    allocator.add_block(64);
    let [first, second] = [(); 2].map(|()| allocator.reserve(8, 1).unwrap());
    for slot in [first, second, second] {
        allocator.release(slot);
    }
}

#[test]
fn crops_and_their_owner_keep_each_other_reserved() {
    let pool = pool(SMALL);
    let (_before, owner) = (take(&pool, 50), take(&pool, 100));
    drop(owner.crop(0..100).unwrap());
    assert_eq!(pool.stats().used_bytes, 150);

    let crop = owner.crop(10..60).unwrap();
    let inner = crop.crop(5..50).unwrap();
    assert_eq!((inner.offset(), inner.bytes()), (65, 45));
    assert_eq!(crop.crop(50..50).unwrap().bytes(), 0);
    for (start, end) in [(0, 51), (51, 51), (20, 10), (1, u64::MAX)] {
        assert!(crop.crop(start..end).is_none());
    }
    drop((owner, crop));
    assert_eq!(pool.stats().used_bytes, 150);
    drop(inner);
    assert_eq!(pool.stats().used_bytes, 50);
}

#[test]
fn reclaim_waits_for_other_users_and_frees_an_emptied_block() {
    let pool = pool(SMALL);
    drop(take(&pool, 10));
    let (neighbour, mut region) = (take(&pool, 10), take(&pool, 100));
    let users = [region.clone(), region.crop(0..1).unwrap()];
    for _user in users {
        region = region.reclaim().unwrap_err();
        assert_eq!((region.offset(), region.bytes()), (10, 100));
    }
    region.reclaim().unwrap();
    assert_eq!((pool.stats().used_bytes, pool.source().blocks()), (10, vec![1000]));
    neighbour.reclaim().unwrap();
    assert_eq!((pool.stats(), pool.source().blocks()), (Stats::default(), vec![]));
    pool.end_frame();
}

#[test]
fn a_block_goes_back_after_its_idle_frames_and_use_restarts_the_count() {
    let pool = pool(SMALL);
    let blocks_after_each_frame = || {
        [(); 2].map(|()| {
            pool.end_frame();
            pool.stats().blocks
        })
    };
    for _ in 0..3 {
        drop(take(&pool, 10));
        assert_eq!(blocks_after_each_frame(), [1, 1]);
    }
    assert_eq!(blocks_after_each_frame(), [0, 0]);
}

#[test]
fn a_failing_source_is_asked_again_for_less_after_a_collection() {
    let pool = pool(Config { min_block: 4000, ..SMALL });
    drop(take(&pool, 10));
    pool.source().capacity.store(5000, Relaxed);
    let large = take(&pool, 4500);
    let small = take(&pool, 300);
    assert_eq!(pool.source().blocks(), [300, 4500]);

    let (before, error) = (pool.stats(), pool.reserve(shared(201)).unwrap_err());
    assert_eq!(error, ReserveError::Source { bytes: 201, error: Refused });
    assert!(error.to_string().contains("out of memory"));
    assert_eq!(pool.stats(), before);
    drop((large, small));
}

#[test]
fn a_region_outlives_its_pool_and_keeps_only_its_own_block() {
    let driver = Driver::default();
    let pool = Pool::new(driver.clone(), SMALL);
    let [first, second, third] = [1000, 2000, 3000].map(|bytes| take(&pool, bytes));
    drop((first, pool));
    assert_eq!(driver.blocks(), [2000, 3000]);
    drop(third);
    assert_eq!((driver.blocks(), second.block().bytes), (vec![2000], 2000));
    drop(second);
    assert_eq!(driver.blocks(), []);
}

#[test]
fn threads_release_each_others_regions_without_overlap_or_overshoot() {
    let pool = pool(Config { pool_limit: 20_000, ..SMALL });
    let held = std::sync::Mutex::new(Vec::new());
    let work = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        for _ in 0..3000 {
            let request = Request { dedicated: rng.u8(..) < 16, ..shared(rng.u64(1..1500)) };
            let reserved = pool.reserve(request);
            let mut held = held.lock().unwrap();
            held.extend(reserved);
            model::assert_disjoint(&held);
            let victim = rng.usize(..30);
            let released = (victim < held.len()).then(|| held.swap_remove(victim));
            drop(held);
            drop(released);
            pool.end_frame();
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    assert!(pool.source().peak_bytes.load(Relaxed) <= 20_000);
    drop(held);
    pool.collect();
    assert_eq!((pool.stats(), pool.source().blocks()), (Stats::default(), vec![]));
}
