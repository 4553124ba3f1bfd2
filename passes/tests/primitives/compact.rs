use crate::support::*;
use heddle::{ErrorKind, View};
use heddle_passes::Compact;

const TILE: usize = 3840;

fn kept(words: impl IntoIterator<Item = u32>, flags: &[u32]) -> Vec<u32> {
    words.into_iter().zip(flags).filter(|(_, flag)| **flag != 0).map(|(word, _)| word).collect()
}

#[test]
fn flagged_elements_are_kept_in_order_and_counted() {
    for len in awkward_lengths(TILE) {
        let words = random_words(len);
        let some: Vec<_> = words.iter().map(|word| word & 0x8000_0100).collect();
        for flags in [some, vec![0; len], vec![1; len]] {
            let expected = kept(words.iter().copied(), &flags);
            let total = expected.len() as u32;
            let expected = padded(expected, len);
            everywhere(|engine| {
                let contents =
                    [&words[..], &flags, &vec![UNTOUCHED; len], &[UNTOUCHED; 4], &[UNTOUCHED; 3]];
                let [_, _, dst, draw, groups] =
                    run(engine, contents, |[src, flags, dst, draw, groups]| {
                        Compact::new(src, flags, dst)
                            .kept(View::of(draw).bytes(4..))
                            .arguments(groups, 64)
                    });
                assert_same(&dst, &expected);
                assert_eq!(draw, [UNTOUCHED, total, UNTOUCHED, UNTOUCHED]);
                assert_eq!(groups, [total.div_ceil(64), 1, 1]);
            });
        }
    }
}

#[test]
fn indices_stop_at_the_count_and_where_room_ends() {
    let flags: Vec<_> = random_words(3 * TILE).iter().map(|word| word % 3).collect();
    on_both(|engine| {
        for (count, room) in
            [(0, 9), (TILE as u32 + 1, 3 * TILE), (u32::MAX, TILE + 1), (u32::MAX, 0)]
        {
            let mut expected = kept(0..count, &flags);
            expected.truncate(room);
            // The count is replaced by how many were kept.
            let [_, dst, total] =
                run(engine, [&flags, &vec![UNTOUCHED; room], &[count]], |[flags, dst, count]| {
                    Compact::indices(flags, dst).count(count).kept(count)
                });
            assert_eq!(total, [expected.len() as u32]);
            assert_same(&dst, &padded(expected, room));
        }
    });
}

#[test]
fn stalled_tiles_are_counted_by_those_that_wait() {
    let words: Vec<_> = random_words(10 * TILE + 1).iter().map(|word| word % 3).collect();
    on_both(|engine| {
        let [_, dst] = run(engine, [&words, &vec![UNTOUCHED; words.len()]], |[src, dst]| {
            Compact::new(src, src, dst).stalling()
        });
        assert_same(&dst, &padded(kept(words.iter().copied(), &words), words.len()));
    });
}

#[test]
fn workgroups_of_no_threads_are_refused() {
    on_both(|engine| {
        let refused = try_run(engine, [&[1], &[0], &[0; 3]], |[flags, dst, groups]| {
            Compact::indices(flags, dst).arguments(groups, 0)
        });
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Params);
    });
}
