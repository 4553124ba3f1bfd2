//! Repeats, switches and swaps.

use crate::support::*;
use heddle::*;

/// `current = current * 2 + 1`, through `next`.
fn round(engine: &mut Engine, graph: Entity, current: Entity, next: Entity) -> Entity {
    let step = engine.affine(current, 2, 1, next);
    engine.spawn((Group, passes![step, Swap::new(current, next)], PassOf(graph)))
}

#[test]
fn a_ping_pong_of_transients_ends_in_the_same_name_after_any_count() {
    on_both_with(Options::default().poison(true), |engine| {
        let [current, next] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(64).transient()));
        let result = engine.spawn(Buffer::of::<u32>(64));
        let graph = engine.spawn((Graph, passes![Clear::new(current)]));
        let solver = round(engine, graph, current, next);
        engine.spawn((CopyPass::new(current, result), PassOf(graph)));
        for rounds in [1, 2, 7, 0, 20] {
            engine.insert(solver, Repeat(rounds));
            assert!(engine.run(graph).unwrap().transient_bytes <= 512);
            assert_eq!(engine.words(result), [(1 << rounds) - 1; 64]);
        }
    });
}

#[test]
fn swapped_persistent_contents_are_seen_by_later_frames_other_graphs_and_the_host() {
    on_both(|engine| {
        let [current, next, copy] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let viewer = engine.spawn((Graph, passes![CopyPass::new(current, copy)]));
        engine.run(viewer).unwrap();
        let graph = engine.spawn(Graph);
        let solver = round(engine, graph, current, next);
        engine.insert(solver, Repeat(3));
        let mut settled = 0;
        for frame in 1..=8 {
            drop(engine.record_when_ready(graph, &[]).unwrap());
            engine.run(graph).unwrap();
            engine.run(viewer).unwrap();
            let expected = (1u32 << (3 * frame)) - 1;
            assert_eq!(
                [current, next, copy].map(|it| engine.words(it)[0]),
                [expected, expected / 2, expected]
            );
            if frame == 4 {
                settled = engine.counters().recordings;
            }
        }
        assert_eq!(engine.counters().recordings, settled);
        engine.write(current, &[0u32]).unwrap();
        engine.insert(current, Buffer::of::<u32>(2));
        engine.insert(next, Buffer::of::<u32>(2));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(current), [7, 7]);
    });
}

#[test]
fn three_buffers_rotate() {
    on_both(|engine| {
        let [a, b, c] = [1u32, 2, 3].map(|value| engine.spawn(Buffer::from_slice(&[value])));
        let graph = engine.spawn((Graph, passes![Swap::new(a, b), Swap::new(b, c)]));
        for expected in [[2, 3, 1], [3, 1, 2], [1, 2, 3]] {
            engine.run(graph).unwrap();
            assert_eq!([a, b, c].map(|it| engine.words(it)[0]), expected);
        }
    });
}

#[test]
fn a_group_that_is_held_back_swaps_nothing_and_reports_once() {
    on_both(|engine| {
        let [current, next] = [5u32, 6].map(|value| engine.spawn(Buffer::from_slice(&[value])));
        let graph = engine.spawn(Graph);
        let solver = round(engine, graph, current, next);
        engine.insert(solver, Repeat(3));
        engine.spawn((Dispatch::new(graph), PassOf(solver)));
        let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        assert_eq!((report.faults.len(), report.held_back.len()), (1, 3));
        assert_eq!([current, next].map(|it| engine.words(it)[0]), [5, 6]);
    });
}

#[test]
fn going_back_to_any_setting_of_the_switches_redoes_nothing() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let graph = engine.spawn((Graph, passes![Clear::new(data)]));
        let groups = [1, 2, 4, 8].map(|bit| {
            let between = engine.spawn(Buffer::of::<u32>(bit as usize * 1000).transient_zeroed());
            let first = View::of(between).bytes(..4);
            let (add, back) = (engine.affine(data, 1, bit, first), CopyPass::new(first, data));
            engine.spawn((Group, passes![add, back], PassOf(graph)))
        });
        let tour = |engine: &mut Engine| {
            for setting in 0..16 {
                for (bit, group) in groups.into_iter().enumerate() {
                    let mut group = engine.world().entity_mut(group);
                    if setting >> bit & 1 == 1 {
                        group.remove::<Off>()
                    } else {
                        group.insert(Off)
                    };
                }
                (0..3).for_each(|_| drop(engine.run(graph).unwrap()));
                assert_eq!(engine.words(data), [setting]);
            }
            let counters = engine.counters();
            [counters.plans, counters.recordings, counters.bind_groups, counters.allocations]
        };
        let first = tour(engine);
        // The heap grew during the first tour, which moved the states that came before.
        let second = tour(engine);
        assert_eq!((second[0], second), (first[0], tour(engine)));
    });
}

#[test]
fn a_remembered_setting_sees_later_edits() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(192));
        let add = engine.increment(data);
        let graph = engine.spawn((Graph, passes![Clear::new(data)]));
        let pass = engine.spawn((add.clone().threads(64), Repeat(2), PassOf(graph)));
        let run = |engine: &mut Engine, rounds| {
            engine.insert(pass, Repeat(rounds));
            engine.run(graph).unwrap();
            [0, 64, 128].map(|index| engine.words(data)[index])
        };
        assert_eq!([run(engine, 2), run(engine, 3)], [[2, 0, 0], [3, 0, 0]]);
        engine.insert(pass, add.clone().threads(128));
        assert_eq!(
            [run(engine, 3), run(engine, 2), run(engine, 0)],
            [[3, 3, 0], [2, 2, 0], [0; 3]]
        );
        engine.insert(pass, add);
        assert_eq!([run(engine, 3), run(engine, 2)], [[3; 3], [2; 3]]);
    });
}

#[test]
fn a_run_once_pass_waits_while_it_is_off_and_then_runs_every_round() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let (graph, add) = (engine.spawn(Graph), engine.increment(data));
        let pass = engine.spawn((add, Once, Off, Repeat(3), PassOf(graph)));
        engine.run(graph).unwrap();
        engine.world().entity_mut(pass).remove::<Off>();
        (0..2).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!(engine.words(data), [3]);
    });
}

#[test]
fn bad_swaps_and_endless_repeats_are_refused() {
    on_both(|engine| {
        let buffer = Buffer::of::<u32>(4);
        let [plain, longer, transient, exported] = [
            buffer.clone(),
            Buffer::of::<u32>(5),
            buffer.clone().transient_zeroed(),
            buffer.exported(),
        ]
        .map(|it| engine.spawn(it));
        engine.refuses(Swap::new(plain, longer), ErrorKind::Size, &["differ in size"]);
        engine.refuses(Swap::new(plain, transient), ErrorKind::WrongEntity, &["both persistent"]);
        engine.refuses(Swap::new(exported, exported), ErrorKind::WrongEntity, &["both persistent"]);
        let inner = (Group, Repeat(u32::MAX), Name::new("inner"));
        let graph = engine.spawn((Graph, passes![(Group, Repeat(u32::MAX), passes![inner])]));
        let error = engine.run(graph).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("inner"), "{error}");
    });
}

#[test]
fn rounds_cost_nothing_for_the_passes_that_are_off() {
    on_both(|engine| {
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(1)), engine.spawn(Graph));
        let group = engine.spawn((Group, Repeat(1_000_000), PassOf(graph)));
        for _ in 0..20_000 {
            engine.spawn((Clear::new(data), Off, PassOf(group)));
        }
        assert_eq!(engine.run(graph).unwrap().passes, 0);
    });
}
