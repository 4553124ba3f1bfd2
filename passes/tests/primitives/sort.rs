use crate::support::*;
use heddle::Engine;
use heddle_passes::{Scalar, Scalar::*, Sort};

const TILE: usize = 3584;
const MOST_MERGED: usize = 1 << 16;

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
    // The method follows the size of the buffers, whatever the count.
    let [long_keys, long_values] =
        [keys, &indices].map(|it| padded(it.to_vec(), it.len().max(MOST_MERGED + 1)));
    let [found_keys, found_values, _] =
        run(engine, [&long_keys, &long_values, &[keys.len() as u32]], |[keys, values, count]| {
            Sort::new(scalar, keys).values(values).count(count)
        });
    assert_same(&found_keys, &padded(expected[0].clone(), long_keys.len()));
    assert_same(&found_values, &padded(expected[1].clone(), long_keys.len()));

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

#[test]
fn keys_of_64_bits_are_sorted_by_both_words() {
    let odd = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, -1e-320].map(f64::to_bits);
    let mut random = fastrand::Rng::with_seed(1);
    let mut key = || {
        random.u64(..) & [u64::MAX, 0x8000_0001_FFFF_FFFF, 0x8000_0000_0000_0001][random.usize(..3)]
    };
    let all =
        Vec::from_iter(odd.into_iter().chain(std::iter::repeat_with(&mut key).take(TILE + 99)));
    for (scalar, len) in [(U64, 0), (U64, 1), (U64, all.len()), (I64, all.len()), (F64, all.len())]
    {
        let (keys, mut order) = (&all[..len], Vec::from_iter(0..len as u32));
        let indices = order.clone();
        order.sort_by(|&a, &b| match (scalar, keys[a as usize], keys[b as usize]) {
            (I64, a, b) => a.cast_signed().cmp(&b.cast_signed()),
            (F64, a, b) => f64::from_bits(a).total_cmp(&f64::from_bits(b)),
            (_, a, b) => a.cmp(&b),
        });
        let sorted = Vec::from_iter(order.iter().map(|&it| keys[it as usize]));
        on_both(|engine| {
            let found = run(engine, [bytemuck::cast_slice(keys), &indices], |[keys, values]| {
                Sort::new(scalar, keys).values(values)
            });
            assert_same(&found[0], bytemuck::cast_slice(&sorted));
            assert_same(&found[1], &order);
        });
    }
}

#[test]
fn only_a_sort_takes_64_bits_and_only_whole_keys() {
    on_both(|engine| {
        let error = try_run(engine, [&[0; 3]], |[keys]| Sort::new(U64, keys)).unwrap_err();
        assert!(error.to_string().contains("8-byte elements"), "{error}");
        let error = try_run(engine, [&[0; 2], &[0; 2]], |[src, dst]| {
            heddle_passes::Scan::inclusive(F64, src, dst)
        })
        .unwrap_err();
        assert!(error.to_string().contains("only a sort takes 64 bits"), "{error}");
        let keys = engine.spawn(heddle::Buffer::from_slice(&[1u64 << 40, 7, 3]));
        let count = engine.spawn(heddle::Buffer::from_slice(&[2u32]));
        let graph =
            engine.spawn((heddle::Graph, heddle::passes![Sort::new(U64, keys).count(count)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u64>(keys).unwrap(), [7, 1 << 40, 3]);
    });
}
