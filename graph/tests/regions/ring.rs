//! The ring, against a model that marks each byte.

use heddle_graph::regions::{Ring, RingSlice};

/// Walks on from the newest slice, and takes the first place before it meets the oldest.
fn expected_offset(capacity: u64, live: &[RingSlice], bytes: u64, alignment: u64) -> Option<u64> {
    let head = live.last().map_or(0, |newest| newest.offset() + newest.bytes());
    let tail = live.first().map(RingSlice::offset);
    let free: Vec<_> = (head..capacity).chain(0..head).take_while(|&at| Some(at) != tail).collect();
    let contiguous = |run: &&[u64]| run[run.len() - 1] == run[0] + bytes - 1;
    free.windows(bytes as usize).filter(contiguous).map(|run| run[0]).find(|at| at % alignment == 0)
}

#[test]
fn random_use_matches_the_model() {
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (ring, mut live) = (Ring::new(rng.u64(50..300)), Vec::<RingSlice>::new());
        for _ in 0..1000 {
            if !live.is_empty() && rng.u8(..5) < 2 {
                live.remove(if rng.bool() { 0 } else { rng.usize(..live.len()) });
                continue;
            }
            let (bytes, alignment) = (rng.u64(1..60), [1, 4, 12, 16][rng.usize(..4)]);
            let expected = expected_offset(ring.capacity(), &live, bytes, alignment);
            let slice = ring.reserve(bytes, alignment);
            assert_eq!(slice.as_ref().map(RingSlice::offset), expected, "seed {seed}");
            let Some(slice) = slice else { continue };
            let (start, end) = (slice.offset(), slice.offset() + slice.bytes());
            assert!(
                live.iter().all(|old| end <= old.offset() || old.offset() + old.bytes() <= start)
            );
            live.push(slice);
        }
        live.clear();
        assert!(ring.reserve(ring.capacity(), 256).is_some());
    }
}

#[test]
fn extreme_sizes_never_panic() {
    for capacity in [0, 1, 100, u64::MAX] {
        let ring = Ring::new(capacity);
        let whole = ring.reserve(capacity, 0).unwrap();
        assert!(ring.reserve(0, 4).is_some() && ring.reserve(1, 1).is_none());
        drop(whole);
        let _first = ring.reserve(1, u64::MAX);
        assert!(ring.reserve(u64::MAX, 1).is_none() && ring.reserve(2, u64::MAX).is_none());
    }
}

#[test]
fn slices_are_released_on_other_threads_and_after_the_ring() {
    let ring = Ring::new(1000);
    let slices: Vec<_> = std::iter::from_fn(|| ring.reserve(100, 4)).collect();
    assert_eq!(slices.len(), 10);
    let threads: Vec<_> =
        slices.into_iter().map(|slice| std::thread::spawn(|| drop(slice))).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let whole = ring.reserve(1000, 4).unwrap();
    drop(ring);
    drop(whole);
}
