use crate::support::*;
use heddle::Engine;
use heddle_passes::{Scalar, Scalar::*, Sort};

const TILE: usize = 3584;

/// The keys in stable order, and their indices before.
fn sorted(scalar: Scalar, keys: &[u32]) -> [Vec<u32>; 2] {
    let mut pairs: Vec<_> = keys.iter().copied().zip(0..).collect();
    pairs.sort_by(|&(a, _), &(b, _)| match scalar {
        I32 => (a as i32).cmp(&(b as i32)),
        F32 => f32::from_bits(a).total_cmp(&f32::from_bits(b)),
        _ => a.cmp(&b),
    });
    <(Vec<_>, Vec<_>)>::into(pairs.into_iter().unzip())
}

fn check_pairs(engine: &mut Engine, scalar: Scalar, keys: &[u32], expected: &[Vec<u32>; 2]) {
    let indices = Vec::from_iter(0..keys.len() as u32);
    let [keys, values] =
        run(engine, [keys, &indices], |[keys, values]| Sort::new(scalar, keys).values(values));
    assert_same(&keys, &expected[0]);
    assert_same(&values, &expected[1]);
}

#[test]
fn pairs_are_sorted_at_any_length() {
    for keys in awkward_lengths(TILE).into_iter().map(random_words) {
        let expected = sorted(U32, &keys);
        everywhere(|engine| check_pairs(engine, U32, &keys, &expected));
    }
}

#[test]
fn equal_sorted_and_reversed_keys_keep_their_order() {
    let len = 2 * TILE + 77;
    let rising: Vec<_> = (0..len as u32).map(|index| index / 3 * 65_537).collect();
    let falling = rising.iter().rev().copied().collect();
    let few = random_words(len).iter().map(|word| word & 0x0100_8001).collect();
    for keys in [vec![0; len], vec![u32::MAX; len], rising, falling, few] {
        on_both(|engine| check_pairs(engine, U32, &keys, &sorted(U32, &keys)));
    }
}

#[test]
fn floats_are_in_total_order() {
    let odd = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, -f32::INFINITY, 1e-45, -1e-45];
    let keys = [bits(odd), random_words(TILE), vec![0x7fff_ffff, u32::MAX], bits(odd)].concat();
    on_both(|engine| check_pairs(engine, F32, &keys, &sorted(F32, &keys)));
}

#[test]
fn a_count_leaves_the_other_keys_alone() {
    let keys = random_words(2 * TILE + 1);
    on_both(|engine| {
        for count in [0, 1, TILE as u32 + 1, u32::MAX] {
            let (front, back) = keys.split_at(keys.len().min(count as usize));
            let [found, _] =
                run(engine, [&keys, &[count]], |[keys, count]| Sort::new(I32, keys).count(count));
            assert_same(&found, &[&sorted(I32, front)[0], back].concat());
        }
    });
}

#[test]
fn with_a_count_there_may_be_spare_values() {
    on_both(|engine| {
        let found = run(engine, [&[9, 5], &[0, 1, 2, 3], &[7]], |[keys, values, count]| {
            Sort::new(U32, keys).values(values).count(count)
        });
        assert_eq!(found, [vec![5, 9], vec![1, 0, 2, 3], vec![7]]);
    });
}

#[test]
fn spans_may_have_several_tiles() {
    let keys = random_words(512 * TILE + 1);
    let mut expected = keys.clone();
    expected.sort_unstable();
    on_both(|engine| {
        assert_same(&run(engine, [&keys], |[keys]| Sort::new(U32, keys))[0], &expected)
    });
}
