//! A primitive's method depends on the size of its input, and its results don't.

use crate::{scan::sums_before, support::*};
use heddle::*;
use heddle_passes::{Reduce, Scalar::U32, Scan, Sort};

/// Runs one frame at each length, without waiting for pipelines.
fn through_sizes<P: bevy_ecs::bundle::Bundle>(
    lengths_and_dispatches: &[(usize, usize)],
    pass: impl Fn(Entity, Entity) -> P,
    check: impl Fn(Vec<u32>, [Vec<u32>; 2]),
) {
    on_both(|engine| {
        let src = engine.spawn(Buffer::of::<u32>(1));
        let dst = engine.spawn(Buffer::relative::<u32>(src, 1.0));
        let graph = engine.spawn((Graph, passes![pass(src, dst)]));
        engine.run(graph).unwrap();
        for &(len, dispatches) in lengths_and_dispatches {
            let words = random_words(len);
            engine.world().entity_mut(src).insert(Buffer::from_slice(&words));
            let frame = engine.renderer().record(graph, &[]).unwrap();
            assert_eq!(
                frame.outline().to_string().matches("dispatch ").count(),
                dispatches,
                "{len}"
            );
            assert_eq!(frame.submit().unwrap().culled, 0);
            check(words, [src, dst].map(|it| engine.read(it).unwrap()));
        }
        for entity in [graph, dst, src] {
            engine.world().despawn(entity);
        }
    });
}

#[test]
fn a_short_reduction_is_one_dispatch() {
    through_sizes(
        &[(24_576, 1), (24_577, 2), (5, 1)],
        |src, dst| Reduce::new(U32, src, dst),
        |words, [_, dst]| assert_eq!(dst[0], words.into_iter().fold(0, u32::wrapping_add)),
    );
}

#[test]
fn a_short_scan_is_one_dispatch() {
    through_sizes(
        &[(1 << 15, 1), ((1 << 15) + 1, 2), (1 << 22, 2), ((1 << 22) + 1, 2), (5, 1)],
        |src, dst| Scan::exclusive(U32, src, dst),
        |words, [_, dst]| assert_same(&dst, &sums_before(&words)),
    );
}

#[test]
fn a_shorter_sort_takes_fewer_dispatches() {
    through_sizes(
        &[
            (4096, 2),
            (4097, 4),
            (1 << 16, 4),
            ((1 << 16) + 1, 8),
            (80 * 3584, 8),
            (80 * 3584 + 1, 12),
            (5, 2),
        ],
        |keys, _| Sort::new(U32, keys),
        |mut words, [keys, _]| {
            words.sort_unstable();
            assert_same(&keys, &words);
        },
    );
}

#[test]
fn a_reduction_may_write_into_its_own_input() {
    on_both(|engine| {
        assert_eq!(run(engine, [&[1, 2, 4]], |[both]| Reduce::new(U32, both, both)), [[7, 2, 4]]);
    });
}

#[test]
fn a_count_holds_for_each_method() {
    for len in [50_021, (1 << 22) + 1] {
        let (words, count) = (random_words(len), 40_001);
        let sums = sums_before(&words[..=count]);
        on_both(|engine| {
            let contents = [&words[..], &vec![UNTOUCHED; len], &[count as u32]];
            let [_, dst, _] = run(engine, contents, |[src, dst, count]| {
                Scan::exclusive(U32, src, dst).count(count)
            });
            assert_same(&dst, &padded(sums[..count].to_vec(), len));
            let [_, dst, _] =
                run(engine, contents, |[src, dst, count]| Reduce::new(U32, src, dst).count(count));
            assert_eq!(dst[0], sums[count]);
        });
    }
}
