use crate::support::*;
use heddle::*;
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
                    Compact::indices(flags, dst).count(count).kept(count).truncate(true)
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

/// `declare` makes a buffer for this many elements. `dst` has room for just those that are kept, and one.
fn check_elements(size: usize, len: usize, declare: impl Fn(usize) -> [Buffer; 2]) {
    let bytes = &bytemuck::cast_slice::<_, u8>(&random_words(len * size))[..len * size].to_vec();
    let flags: Vec<_> = random_words(len).iter().map(|word| word % 3).collect();
    let flagged = bytes.chunks(size).zip(&flags).filter(|(_, flag)| **flag != 0);
    let mut expected: Vec<u8> = flagged.flat_map(|(element, _)| element).copied().collect();
    let total = expected.len() / size;
    expected.resize(expected.len() + size, 0xa5);
    on_both(|engine| {
        let ([src, _], [_, dst]) = (declare(len), declare(total + 1));
        let src = engine.spawn(src.with_contents(bytes));
        let dst = engine.spawn(dst.with_contents(&vec![0xa5u8; expected.len()]));
        let [_, kept] = run(engine, [&flags, &[UNTOUCHED]], |[flags, kept]| {
            Compact::new(src, flags, dst).kept(kept)
        });
        assert_eq!(kept, [total as u32], "{len} elements of {size} bytes");
        assert!(engine.read::<u8>(dst).unwrap() == expected, "{len} elements of {size} bytes");
    });
}

#[test]
fn elements_may_have_any_size() {
    fn check<const SIZE: usize>() {
        for len in [0, 1, 6, 2 * TILE + 1] {
            check_elements(SIZE, len, |len| [(); 2].map(|()| Buffer::of::<[u8; SIZE]>(len)));
        }
    }
    [check::<1>, check::<2>, check::<3>, check::<6>, check::<12>, check::<16>, check::<100>]
        .into_iter()
        .for_each(|check: fn()| check());
}

#[test]
fn the_size_of_untyped_elements_follows_from_the_flags_or_from_dst() {
    let untyped = |size: usize, len: usize| Buffer::new((size * len) as u64);
    for size in [2, 4, 12] {
        check_elements(size, TILE + 1, |len| [untyped(size, len), untyped(size, len)]);
    }
    check_elements(6, TILE + 1, |len| [untyped(6, len), Buffer::of::<[u16; 3]>(len)]);
}

#[test]
fn the_padding_of_a_buffer_is_neither_an_element_nor_room() {
    on_both(|engine| {
        let src = engine.spawn(Buffer::from_slice(&[1u16, 2, 3]));
        for (room, expected) in [(1, &[1u16][..]), (5, &[1, 2, 3, 0, 0])] {
            let dst = engine.spawn(Buffer::of::<u16>(room));
            let [_, kept] = run(engine, [&[1; 8], &[u32::MAX]], |[flags, count]| {
                Compact::new(src, flags, dst).count(count).kept(count).truncate(true)
            });
            assert_eq!(
                (&engine.read::<u16>(dst).unwrap()[..], kept[0]),
                (expected, room.min(3) as u32)
            );
        }
    });
}

#[test]
fn elements_that_do_not_fit_are_a_fault_of_their_frame() {
    on_both(|engine| {
        let [flags, dst, kept] = [5, 2, 1].map(|len| engine.spawn(Buffer::of::<u32>(len)));
        let graph = engine.spawn((Graph, passes![Compact::indices(flags, dst).kept(kept)]));
        engine.write(flags, &[0u32, 1, 1, 0, 1]).unwrap();
        let error = engine.run(graph).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Size);
        assert!(
            error.to_string().contains("3 elements are flagged, and `dst` has room for only 2")
        );
        assert_eq!([dst, kept].map(|it| engine.read::<u32>(it).unwrap()), [vec![1, 2], vec![2]]);

        engine.write(flags, &[1u32, 0, 0, 0, 1]).unwrap();
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u32>(dst).unwrap(), [0, 4]);
    });
}

#[test]
fn a_compaction_with_room_for_all_is_culled_if_nothing_reads_it() {
    on_both(|engine| {
        let flags = engine.spawn(Buffer::of::<u32>(5));
        let dst = engine.spawn(Buffer::of::<u32>(5).transient());
        let graph = engine.spawn((Graph, passes![Compact::indices(flags, dst)]));
        assert_eq!(engine.run(graph).unwrap().transient_bytes, 0);
    });
}
