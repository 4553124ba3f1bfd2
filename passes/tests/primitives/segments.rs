//! Reductions, scans and sorts of each segment of a buffer.

use crate::support::*;
use heddle_passes::{Reduce, Reduction, Scalar::*, Scan, Sort};
use std::ops::Range;

const TILE: usize = 2048;

/// Lengths, with segments that are none, empty, tiny, longer than many tiles, at the edges of tiles, and past the end.
fn cases() -> Vec<(Vec<u32>, Vec<u32>)> {
    let (mut random, long) =
        (fastrand::Rng::with_seed(3), if is_software() { 5 * TILE + 7 } else { 600 * TILE + 7 });
    let mut scattered = |count| {
        let mut starts = Vec::from_iter((0..count).map(|_| random.u32(..long as u32)));
        starts.sort_unstable();
        starts
    };
    let edges = [0, 0, 8, 2047, 2048, 2049, 4096, 4096, long as u32, u32::MAX].into();
    let cases = [
        (0, vec![0, 0]),
        (1, vec![0]),
        (9, vec![]),
        (long, vec![0]),
        (long, edges),
        (long, scattered(3)),
        (long, scattered(long)),
    ];
    cases.map(|(len, starts)| (random_words(len), starts)).into()
}

/// The elements before the first segment, and then each segment.
fn ranges(starts: &[u32], len: usize) -> Vec<Range<usize>> {
    let edges = Vec::from_iter(
        [0].into_iter().chain(starts.iter().map(|&it| len.min(it as usize))).chain([len]),
    );
    edges.windows(2).map(|it| it[0]..it[1]).collect()
}

#[test]
fn each_segment_is_reduced() {
    for (src, starts) in cases() {
        let segments =
            || ranges(&starts, src.len()).into_iter().skip(1).map(|it| src[it].iter().copied());
        let sums = segments().map(|it| it.fold(0, u32::wrapping_add)).collect();
        let least = segments()
            .map(|it| it.map(u32::cast_signed).min().unwrap_or(i32::MAX).cast_unsigned())
            .collect();
        let greatest = bits(segments().map(|it| {
            it.map(f32::from_bits).filter(|it| !it.is_nan()).fold(f32::NEG_INFINITY, f32::max)
        }));
        for (scalar, reduction, expected) in [
            (U32, Reduction::Sum, sums),
            (I32, Reduction::Min, least),
            (F32, Reduction::Max, greatest),
        ] {
            on_both(|engine| {
                let dst = vec![UNTOUCHED; starts.len() + 1];
                let [_, _, found] = run(engine, [&src, &starts, &dst], |[src, starts, dst]| {
                    Reduce::new(scalar, src, dst).reduction(reduction).segments(starts)
                });
                assert_same(&found, &padded(expected.clone(), dst.len()));
            });
        }
    }
}

#[test]
fn each_segment_is_scanned_up_to_a_count() {
    for (src, starts) in cases() {
        let count = src.len() - src.len() / 7;
        let running = |range: Range<usize>| {
            src[range]
                .iter()
                .scan(0u32, |sum, &it| Some((std::mem::replace(sum, sum.wrapping_add(it)), *sum)))
        };
        let (exclusive, inclusive): (Vec<_>, Vec<_>) =
            ranges(&starts, count).into_iter().flat_map(running).unzip();
        for (is_inclusive, expected) in [(false, exclusive), (true, inclusive)] {
            on_both(|engine| {
                let [found, ..] = run(
                    engine,
                    [&vec![UNTOUCHED; src.len()], &src, &starts, &[count as u32]],
                    |[dst, src, starts, count]| {
                        if is_inclusive {
                            Scan::inclusive(U32, src, dst)
                        } else {
                            Scan::exclusive(U32, src, dst)
                        }
                        .segments(starts)
                        .count(count)
                    },
                );
                assert_same(&found, &padded(expected.clone(), src.len()));
            });
        }
    }
}

#[test]
fn floats_are_summed_and_a_short_destination_is_refused() {
    on_both(|engine| {
        let (src, sums) = (bits([1.5, 2.0, -4.0]), |[src, starts, dst]: [heddle::Entity; 3]| {
            Reduce::new(F32, src, dst).segments(starts)
        });
        assert_eq!(run(engine, [&src, &[0, 2], &[0; 2]], sums)[2], bits([3.5, -4.0]));
        let error = try_run(engine, [&src, &[0, 2], &[0]], sums).unwrap_err().to_string();
        assert!(error.contains("`segments`") && error.contains("2 elements"), "{error}");
    });
}

#[test]
fn each_segment_is_sorted_and_stays_stable() {
    for (keys, starts) in cases() {
        let (keys, mut order) = (
            Vec::from_iter(keys.iter().map(|it| it & 0x8001_0003)),
            Vec::from_iter(0..keys.len() as u32),
        );
        let indices = order.clone();
        ranges(&starts, keys.len())
            .into_iter()
            .for_each(|it| order[it].sort_by_key(|&at| keys[at as usize].cast_signed()));
        on_both(|engine| {
            let [sorted, values, _] =
                run(engine, [&keys, &indices, &starts], |[keys, values, starts]| {
                    Sort::new(I32, keys).values(values).segments(starts)
                });
            assert_same(&values, &order);
            assert_same(&sorted, &Vec::from_iter(order.iter().map(|&it| keys[it as usize])));
        });
    }
}
