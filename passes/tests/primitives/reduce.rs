use crate::support::*;
use heddle::{Engine, View};
use heddle_passes::{Reduce, Reduction, Reduction::*, Scalar, Scalar::*};

const TILE: usize = 4096;

fn reduce(engine: &mut Engine, scalar: Scalar, with: Reduction, words: &[u32]) -> u32 {
    let [_, dst] = run(engine, [words, &[UNTOUCHED; 2]], |[src, dst]| {
        Reduce::new(scalar, src, dst).reduction(with)
    });
    assert_eq!(dst[1], UNTOUCHED);
    dst[0]
}

fn sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

#[test]
fn sums_wrap_at_any_length() {
    // The last has more tiles than there are workgroups.
    for len in awkward_lengths(TILE).into_iter().chain([513 * TILE + 1]) {
        let words = random_words(len);
        everywhere(|engine| assert_eq!(reduce(engine, U32, Sum, &words), sum(&words), "{len}"));
    }
}

#[test]
fn integers_have_their_own_order() {
    on_both(|engine| {
        for words in [0, 1, TILE + 1].map(random_words) {
            let (unsigned, signed) = (words.iter().copied(), words.iter().map(|&word| word as i32));
            assert_eq!(reduce(engine, U32, Min, &words), unsigned.clone().fold(u32::MAX, u32::min));
            assert_eq!(reduce(engine, U32, Max, &words), unsigned.fold(0, u32::max));
            assert_eq!(
                reduce(engine, I32, Min, &words) as i32,
                signed.clone().fold(i32::MAX, i32::min)
            );
            assert_eq!(reduce(engine, I32, Max, &words) as i32, signed.fold(i32::MIN, i32::max));
            assert_eq!(reduce(engine, I32, Sum, &words), sum(&words));
        }
    });
}

#[test]
fn float_extremes_pass_over_nans() {
    let cases =
        [vec![], bits([f32::NAN, -f32::NAN]), bits([-2.0, f32::NAN, -1.0]), random_words(TILE + 1)];
    let only_nans = [1, TILE, 2 * TILE + 1].map(|len| bits(vec![f32::NAN; len]));
    everywhere(|engine| {
        for words in cases.iter().chain(&only_nans) {
            let numbers = words.iter().map(|&word| f32::from_bits(word)).filter(|it| !it.is_nan());
            let least = numbers.clone().fold(f32::INFINITY, f32::min);
            assert_eq!(reduce(engine, F32, Min, words), least.to_bits());
            assert_eq!(
                reduce(engine, F32, Max, words),
                numbers.fold(-f32::INFINITY, f32::max).to_bits()
            );
        }
    });
}

#[test]
fn float_sums_stay_accurate() {
    on_both(|engine| {
        for len in [0, 1, 50_021] {
            let floats = random_words(len).into_iter().map(|word| word as f32 / 1e9);
            let exact: f64 = floats.clone().map(f64::from).sum();
            let found = f64::from(f32::from_bits(reduce(engine, F32, Sum, &bits(floats))));
            assert!((found - exact).abs() <= exact * 1e-6, "{found} is not {exact}");
        }
    });
}

#[test]
fn a_count_limits_the_sum() {
    let words = random_words(2 * TILE + 5);
    on_both(|engine| {
        for count in [0, 1, TILE as u32 + 1, u32::MAX] {
            let [_, dst, _] =
                run(engine, [&words, &[UNTOUCHED], &[7, count, 7]], |[src, dst, counts]| {
                    Reduce::new(U32, src, dst).count(View::of(counts).bytes(4..))
                });
            assert_eq!(dst, [sum(&words[..words.len().min(count as usize)])]);
        }
    });
}

#[test]
fn extremes_of_only_nans_are_infinite_with_default_options() {
    let (adapter, device, queue) = &*DEVICE;
    let engine = &mut Engine::new(adapter, device, queue, Default::default()).unwrap();
    for words in [1, 3, TILE + 1].map(|len| bits(vec![f32::NAN; len])) {
        let found = [Min, Max].map(|with| f32::from_bits(reduce(engine, F32, with, &words)));
        assert_eq!(found, [f32::INFINITY, f32::NEG_INFINITY]);
    }
}
