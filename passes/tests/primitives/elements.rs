//! What the primitives refuse: elements of the wrong size, and lengths that disagree.

use crate::support::*;
use heddle::{bevy_ecs::bundle::Bundle, *};
use heddle_passes::{Scalar::U32, *};

/// Requires an error with all of these phrases, and that no buffer has changed.
#[track_caller]
fn refuses<const N: usize, P: Bundle>(
    buffers: [Buffer; N],
    phrases: &[&str],
    pass: impl Fn([Entity; N]) -> P,
) {
    on_both(|engine| {
        let contents =
            buffers.each_ref().map(|it| Vec::from_iter((0..it.bytes()).map(|at| !at as u8)));
        let entities = std::array::from_fn(|index| {
            engine.spawn(buffers[index].clone().with_contents(&contents[index]))
        });
        let graph = engine.spawn((Graph, passes![pass(entities)]));
        let message = engine.run(graph).expect_err(phrases[0]).to_string();
        assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{message}");
        assert_eq!(entities.map(|it| engine.read::<u8>(it).unwrap()), contents, "{message}");
    });
}

fn words(len: usize) -> Buffer {
    Buffer::of::<u32>(len)
}

#[test]
fn numbers_that_are_not_32_bits_are_refused() {
    for (odd, size) in [
        (Buffer::of::<u16>(4), "are 2 bytes, and they must be 4"),
        (Buffer::of::<u64>(4), "are 8 bytes, and they must be 4"),
        (Buffer::of::<[f32; 4]>(4), "are 16 bytes, and they must be 4"),
        (Buffer::new(7), "7 bytes are no whole number of 4-byte"),
    ] {
        let pair = || [odd.clone(), words(4)];
        refuses(pair(), &["`src`", size], |[odd, dst]| Reduce::new(U32, odd, dst));
        refuses(pair(), &["`src`", size], |[odd, dst]| Scan::exclusive(U32, odd, dst));
        refuses(pair(), &["`dst`", size], |[odd, src]| Scan::exclusive(U32, src, odd));
        refuses(pair(), &["`src`", size], |[odd, dst]| Histogram::new(U32, odd, dst));
        refuses(pair(), &["`dst`", size], |[odd, src]| Histogram::new(U32, src, odd));
        refuses(pair(), &["`keys`", size], |[odd, _]| Sort::new(U32, odd));
        refuses(pair(), &["`values`", size], |[odd, keys]| Sort::new(U32, keys).values(odd));
        refuses(pair(), &["`flags`", size], |[odd, dst]| Compact::indices(odd, dst));
        refuses(pair(), &["`dst`", size], |[odd, flags]| Compact::indices(flags, odd));
    }
    let halves = [words(4), Buffer::of::<u16>(2)];
    refuses(halves, &["`dst`", "are 2 bytes"], |[src, dst]| Reduce::new(U32, src, dst));
}

#[test]
fn lengths_that_disagree_are_refused() {
    let both = ["with 3 elements", "with 5 elements"];
    for [first, second] in [[3, 5], [5, 3]] {
        let buffers = || [first, second, 5].map(words);
        refuses(buffers(), &both, |[keys, values, _]| Sort::new(U32, keys).values(values));
        refuses(buffers(), &both, |[src, flags, dst]| Compact::new(src, flags, dst));
    }
    // A count may be as large as the first buffer is long.
    let buffers = || [5, 3, 5, 1].map(words);
    refuses(buffers(), &both, |[src, dst, ..]| Scan::exclusive(U32, src, dst));
    refuses(buffers(), &both, |[src, dst, _, count]| Scan::exclusive(U32, src, dst).count(count));
    refuses(buffers(), &both, |[keys, values, _, count]| {
        Sort::new(U32, keys).values(values).count(count)
    });
    refuses(buffers(), &both, |[src, flags, dst, count]| {
        Compact::new(src, flags, dst).count(count)
    });
}

#[test]
fn elements_whose_size_is_in_doubt_are_refused() {
    let compact = |[src, flags, dst]: [Entity; 3]| Compact::new(src, flags, dst);
    refuses([Buffer::new(16), words(3), Buffer::new(16)], &["16 bytes", "3 flags"], compact);
    refuses([Buffer::of::<[f32; 4]>(3), words(3), words(12)], &["are 16 bytes", "are 4;"], compact);
    refuses(
        [words(3), Buffer::new(48), words(1)],
        &["with 12 elements", "with 3"],
        |[keys, values, count]| Sort::new(U32, keys).values(values).count(count),
    );
}

#[test]
fn a_sum_may_be_the_first_field_of_a_struct() {
    on_both(|engine| {
        let totals = engine.spawn(Buffer::from_slice(&[[9u32; 3]]));
        run(engine, [&[2, 3]], |[src]| Reduce::new(U32, src, totals));
        assert_eq!(engine.read::<u32>(totals).unwrap(), [5, 9, 9]);
    });
}
