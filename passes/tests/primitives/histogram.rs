use crate::support::*;
use heddle::{Engine, ErrorKind};
use heddle_passes::{Histogram, Scalar, Scalar::*};

const TILE: usize = 4096;

fn check(engine: &mut Engine, scalar: Scalar, words: &[u32], bins: usize, start: f64, width: f64) {
    let mut expected = vec![0; bins];
    for &word in words {
        let value = match scalar {
            I32 => f64::from(word as i32),
            F32 => f64::from(f32::from_bits(word)),
            _ => f64::from(word),
        };
        let bin = ((value - start) / width).floor();
        if (0.0..bins as f64).contains(&bin) {
            expected[bin as usize] += 1;
        }
    }
    let [_, dst] = run(engine, [words, &vec![UNTOUCHED; bins]], |[src, dst]| {
        Histogram::new(scalar, src, dst).bins(start, width)
    });
    assert_same(&dst, &expected);
}

#[test]
fn any_length_is_counted() {
    for len in awkward_lengths(TILE) {
        let words: Vec<_> = random_words(len).iter().map(|word| word % 300).collect();
        everywhere(|engine| check(engine, U32, &words, 257, 3.0, 1.0));
    }
}

#[test]
fn there_may_be_more_tiles_than_workgroups_and_any_number_of_bins() {
    let words = random_words(1025 * TILE + 1);
    on_both(|engine| {
        check(engine, U32, &words, 256, 0.0, 16_777_216.0);
        for bins in [0, 1, 2049, 10_007] {
            check(engine, U32, &words[..50_021], bins, 5.0, 400_009.0);
            check(engine, I32, &words[..50_021], bins, -2e9, 1_000_003.0);
        }
    });
}

#[test]
fn floats_on_an_edge_go_up_and_the_rest_are_left_out() {
    let odd = [f32::NAN, -f32::NAN, f32::INFINITY, -f32::INFINITY, f32::MAX, f32::MIN, -0.0];
    let words = bits((-4000..4000).map(|halves| halves as f32 / 2.0).chain(odd));
    on_both(|engine| {
        for width in [0.25, 3.0, 7.0, 41.0] {
            check(engine, F32, &words, 500, -21.0, width);
        }
    });
}

#[test]
fn a_count_limits_what_is_counted() {
    on_both(|engine| {
        for (count, expected) in [(0, [0, 0]), (2, [1, 1]), (u32::MAX, [1, 2])] {
            let [_, dst, _] =
                run(engine, [&[1, 0, 1], &[UNTOUCHED; 2], &[count]], |[src, dst, count]| {
                    Histogram::new(U32, src, dst).count(count)
                });
            assert_eq!(dst, expected);
        }
    });
}

#[test]
fn bins_that_make_no_sense_are_refused() {
    let wrong = [
        (U32, -1.0, 1.0),
        (U32, 0.0, 0.0),
        (I32, 0.5, 1.0),
        (I32, 0.0, 1.5),
        (F32, f64::NAN, 1.0),
        (F32, 0.0, -1.0),
    ];
    on_both(|engine| {
        for (scalar, start, width) in wrong {
            let refused = try_run(engine, [&[1], &[0]], |[src, dst]| {
                Histogram::new(scalar, src, dst).bins(start, width)
            });
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::Params);
        }
    });
}
