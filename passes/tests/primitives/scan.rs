use crate::support::*;
use heddle::ErrorKind;
use heddle_passes::{Scalar::*, Scan};

const TILE: usize = 7680;

pub fn sums_before(words: &[u32]) -> Vec<u32> {
    let add = |sum: &mut u32, word: &u32| Some(std::mem::replace(sum, sum.wrapping_add(*word)));
    words.iter().scan(0, add).collect()
}

#[test]
fn exclusive_sums_at_any_length() {
    for len in awkward_lengths(TILE) {
        let (words, blank) = (random_words(len), vec![UNTOUCHED; len]);
        let expected = sums_before(&words);
        everywhere(|engine| {
            let [_, dst] =
                run(engine, [&words, &blank], |[src, dst]| Scan::exclusive(U32, src, dst));
            assert_same(&dst, &expected);
        });
    }
}

#[test]
fn inclusive_sums_stop_at_the_count_or_the_end_of_src() {
    let words = random_words(2 * TILE + 3);
    let sums: Vec<_> =
        sums_before(&words).iter().zip(&words).map(|(a, b)| a.wrapping_add(*b)).collect();
    on_both(|engine| {
        for (count, room) in [
            (0, 3 * TILE),
            (TILE as u32 + 1, 3 * TILE),
            (u32::MAX, 3 * TILE),
            (u32::MAX, words.len()),
        ] {
            let [_, dst, _] =
                run(engine, [&words, &vec![UNTOUCHED; room], &[count]], |[src, dst, count]| {
                    Scan::inclusive(I32, src, dst).count(count)
                });
            assert_same(&dst, &padded(sums.iter().copied().take(count as usize).collect(), room));
        }
    });
}

#[test]
fn floats_are_summed_as_floats() {
    // Small quarters add up exactly in any order.
    let mut floats: Vec<_> =
        random_words(50_021).iter().map(|&word| (word as i8) as f32 / 4.0).collect();
    floats[40_000] = f32::INFINITY;
    let expected =
        bits(floats.iter().scan(0.0, |sum, float| Some(std::mem::replace(sum, *sum + float))));
    let words = bits(floats);
    on_both(|engine| {
        let [_, dst] = run(engine, [&words, &words], |[src, dst]| Scan::exclusive(F32, src, dst));
        assert_same(&dst, &expected);
    });
}

#[test]
fn stalled_tiles_are_summed_by_those_that_wait() {
    let words = random_words(600 * TILE + 1);
    on_both(|engine| {
        let [_, dst] =
            run(engine, [&words, &words], |[src, dst]| Scan::exclusive(U32, src, dst).stalling());
        assert_same(&dst, &sums_before(&words));
    });
}

#[test]
fn a_scan_in_place_is_refused() {
    on_both(|engine| {
        let error =
            try_run(engine, [&[1, 2]], |[both]| Scan::exclusive(U32, both, both)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Conflict);
    });
}
