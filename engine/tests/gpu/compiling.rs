//! Shaders that are compiling, or being reloaded, while frames go on.

use crate::support::*;
use heddle::*;

fn adding(amount: u32) -> Shader {
    Shader::wgsl(INCREMENT.replace("+= 1u", &format!("+= {amount}u")))
}

fn threaded(test: impl Fn(&mut Engine)) {
    on_both_with(Options::default().threads(3), test);
}

/// Never waits for a shader.
fn go_on(engine: &mut Engine, graph: Entity) -> Report {
    yield_now();
    engine.renderer().record(graph, &[]).unwrap().submit().unwrap()
}

#[test]
fn only_what_needs_a_new_shader_waits_for_it() {
    threaded(|engine| {
        let [old, new, copy] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let add = engine.increment(old);
        let graph = engine.spawn((Graph, passes![add]));
        engine.run(graph).unwrap();
        let (shader, scratch) =
            (engine.spawn(adding(5)), engine.spawn(Buffer::of::<u32>(1).transient()));
        let group = engine.spawn((Group, passes![CopyPass::new(new, scratch)], PassOf(graph)));
        let pass = engine.spawn((Dispatch::new(shader).bind("data", scratch), PassOf(group)));
        engine.spawn((CopyPass::new(scratch, copy), PassOf(graph)));

        let report = go_on(engine, graph);
        assert_eq!(
            (&*report.waiting, report.held_back.len(), report.faults.len()),
            (&[pass][..], 3, 0)
        );
        let mut frames = 2;
        while !engine.renderer().is_ready(graph, &[]).unwrap() {
            frames += 1;
            go_on(engine, graph);
        }
        assert!(go_on(engine, graph).is_ready());
        assert_eq!([engine.words(old), engine.words(copy)], [[frames + 1], [5]]);
    });
}

#[test]
fn a_run_once_pass_whose_shader_is_compiling_runs_once_and_before_its_dependants() {
    threaded(|engine| {
        let [data, unrelated] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let (add, other) = (engine.increment(data), engine.increment(unrelated));
        let graph = engine.spawn((Graph, passes![other]));
        engine.run(graph).unwrap();
        let start =
            engine.spawn(Shader::wgsl(INCREMENT.replace("+= 1u", "= data[id.x] * 7u + 1000u")));
        engine.spawn((Dispatch::new(start).bind("data", data), Once, PassOf(graph)));
        engine.spawn((add, PassOf(graph)));
        let waited = std::iter::repeat_with(|| go_on(engine, graph))
            .take_while(|report| !report.is_ready())
            .count() as u32;
        go_on(engine, graph);
        assert!(waited > 0);
        assert_eq!([engine.words(data), engine.words(unrelated)], [[1002], [waited + 3]]);
    });
}

#[test]
fn a_reloaded_shader_misses_no_frame_and_changes_for_all_of_its_passes_at_once() {
    threaded(|engine| {
        let source = |value: u32| {
            let entry =
                |name| format!("@compute @workgroup_size(1) fn {name}() {{ data = {value}u; }}");
            Shader::wgsl(format!(
                "@group(0) @binding(0) var<storage, read_write> data: u32; {} {}",
                entry("a"),
                entry("b")
            ))
        };
        let (shader, data) =
            (engine.spawn(source(1)), engine.spawn(Buffer::of::<u32>(128).transient_zeroed()));
        let pass = |entry, start| {
            Dispatch::new(shader).entry(entry).bind("data", View::of(data).bytes(start..start + 4))
        };
        let graph =
            engine.spawn((Graph, passes![pass("a", 0), pass("b", 256), Readback::new(data)]));
        engine.run(graph).unwrap();
        engine.poll();
        for value in 2..6 {
            // Only the last of two quick edits need ever run.
            engine.insert(shader, source(100 + value));
            engine.renderer();
            engine.insert(shader, source(value));
            loop {
                assert!(go_on(engine, graph).held_back.is_empty());
                let words = engine.readbacks().remove(0).2;
                assert!(
                    words[0] == words[64] && [value - 1, value].contains(&words[0]),
                    "{words:?}"
                );
                if words[0] == value {
                    break;
                }
            }
        }
    });
}

#[test]
fn each_of_many_passes_follows_its_own_shader_while_others_reload_or_are_at_fault() {
    threaded(|engine| {
        let mut amounts = [1, 2, 3, 4, 5, 6];
        let shaders = amounts.map(|amount| engine.spawn(adding(amount)));
        let unbound = Dispatch::new(engine.spawn(adding(7)));
        let graph = engine.spawn((Graph, passes![unbound]));
        for &shader in shaders.iter().chain(&shaders) {
            let data = engine.spawn(Buffer::of::<u32>(1).transient_zeroed());
            engine.spawn((Dispatch::new(shader).bind("data", data), PassOf(graph)));
            engine.spawn((Readback::new(data), PassOf(graph)));
        }
        engine.run(graph).unwrap_err();
        engine.readbacks();
        let mut random = fastrand::Rng::with_seed(4);
        for round in 1..8 {
            let before = amounts;
            for index in random.choose_multiple(0..shaders.len(), 2) {
                amounts[index] = 10 * round + index as u32;
                engine.insert(shaders[index], adding(amounts[index]));
            }
            loop {
                assert_eq!(go_on(engine, graph).faults.len(), 1);
                let found: Vec<_> = engine.readbacks().iter().map(|it| it.2[0]).collect();
                assert_eq!(found[..6], found[6..]);
                assert!((0..6).all(|at| [before[at], amounts[at]].contains(&found[at])));
                if found[..6] == amounts {
                    break;
                }
            }
        }
    });
}

#[test]
fn what_needs_a_waiting_pass_stays_held_back_while_other_shaders_become_ready() {
    threaded(|engine| {
        let graph = engine.spawn(Graph);
        let pairs: Vec<_> = (1..=24)
            .map(|amount| {
                let shader = engine.spawn(adding(amount));
                let data = engine.spawn(Buffer::of::<u32>(1).transient_zeroed());
                [
                    engine.spawn((Dispatch::new(shader).bind("data", data), PassOf(graph))),
                    engine.spawn((Readback::new(data), PassOf(graph))),
                ]
            })
            .collect();
        loop {
            let report = go_on(engine, graph);
            let ready = (1..).zip(&pairs).filter(|(_, [pass, _])| !report.waiting.contains(pass));
            let expected: Vec<u32> = ready.map(|(amount, _)| amount).collect();
            let found: Vec<_> = engine.readbacks().iter().map(|it| it.2[0]).collect();
            assert_eq!((&found, report.faults.len()), (&expected, 0));
            if report.is_ready() {
                break assert_eq!(found.len(), 24);
            }
        }
    });
}

#[test]
fn a_bad_reload_keeps_the_old_shader_running_and_shows_the_error() {
    for threads in [1, 3] {
        on_both_with(Options::default().threads(threads), |engine| {
            let (shader, data) = (
                engine.spawn((adding(1), Name::new("add.wgsl"))),
                engine.spawn(Buffer::of::<u32>(1)),
            );
            let graph = engine
                .spawn((Graph, passes![Dispatch::new(shader).entry("main").bind("data", data)]));
            engine.run(graph).unwrap();
            let edits = [
                ("+= 1u", "+= lu", "add.wgsl:4:"),
                ("fn main", "fn mian", "no compute entry point `main`"),
                ("data", "values", "`data`"),
            ];
            for (from, to, mention) in edits {
                engine.insert(shader, Shader::wgsl(INCREMENT.replace(from, to)));
                let error = engine.run(graph).unwrap_err().to_string();
                assert!(error.contains(mention) && error.contains("still running"), "{error}");
            }
            assert_eq!(engine.words(data), [4]);
            engine.insert(shader, adding(100));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(data), [104]);
        });
    }
}

#[test]
fn a_shader_and_its_pass_may_change_together() {
    threaded(|engine| {
        let (shader, data) = (engine.spawn(adding(1)), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((Dispatch::new(shader).bind("data", data), PassOf(graph)));
        engine.run(graph).unwrap();
        engine
            .insert(shader, Shader::wgsl(INCREMENT.replace("data", "values").replace("1u", "10u")));
        engine.insert(pass, Dispatch::new(shader).bind("values", data));
        for old_runs in 1.. {
            let report = go_on(engine, graph);
            assert_eq!((&*report.faults, &*report.held_back), (&[][..], &[][..]));
            if report.is_ready() {
                return assert_eq!(engine.words(data), [old_runs + 10]);
            }
            assert_eq!(*report.outdated, [pass]);
        }
    });
}

#[test]
fn one_broken_emitter_of_two_hundred_is_named_while_the_others_compile() {
    threaded(|engine| {
        let graph = engine.spawn(Graph);
        let emitters: Vec<_> = (0..200)
            .map(|index| {
                let shader = engine.spawn(if index == 77 {
                    Shader::wgsl("fn")
                } else {
                    adding(1 + index % 8)
                });
                let data = engine.spawn(Buffer::of::<u32>(1));
                engine.spawn((
                    Group,
                    Once,
                    passes![(
                        Dispatch::new(shader).bind("data", data),
                        Name::new(index.to_string())
                    )],
                    PassOf(graph),
                ));
                data
            })
            .collect();
        let report =
            std::iter::repeat_with(|| go_on(engine, graph)).find(Report::is_ready).unwrap();
        assert!(report.faults.len() == 1 && report.faults[0].to_string().contains("\"77\""));
        for (index, data) in (0..).zip(emitters) {
            assert_eq!(engine.words(data), [if index == 77 { 0 } else { 1 + index % 8 }]);
        }
        assert_eq!(engine.counters().pipelines, 8);
    });
}

#[test]
fn one_faulty_pass_neither_blocks_a_reload_nor_spoils_the_fallback() {
    threaded(|engine| {
        let (shader, data) = (engine.spawn(adding(1)), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((
            Graph,
            passes![Dispatch::new(shader), Dispatch::new(shader).bind("data", data)],
        ));
        for (version, total, faults) in
            [(adding(1), 1, 1), (Shader::wgsl("fn"), 2, 2), (adding(10), 12, 1)]
        {
            engine.insert(shader, version);
            let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
            assert_eq!((engine.words(data)[0], report.faults.len()), (total, faults));
        }
    });
}

#[test]
fn nothing_overtakes_a_waiting_run_once_pass_by_any_path() {
    threaded(|engine| {
        let [input, first, second, result] =
            [5u32, 0, 0, 0].map(|it| engine.spawn(Buffer::from_slice(&[it])));
        let scratch = engine.spawn(Buffer::of::<u32>(1).transient());
        let start = engine.affine(input, 2, 0, scratch);
        let graph = engine.spawn((
            Graph,
            passes![
                (start, Once),
                (Clear::new(input), Once),
                (CopyPass::new(scratch, first), Once),
                CopyPass::new(first, second),
                (CopyPass::new(second, result), Once),
            ],
        ));
        assert!(
            std::iter::repeat_with(|| go_on(engine, graph)).position(|it| it.is_ready()) > Some(0)
        );
        assert_eq!([engine.words(result), engine.words(input)], [[10], [0]]);
    });
}

#[test]
fn a_pipeline_that_cant_be_made_is_a_fault_however_many_passes_want_it() {
    threaded(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(4));
        let pass = engine.increment(data).subgroup_size(1 << 20);
        let graph = engine.spawn((Graph, passes![(pass, Repeat(2))]));
        let error = engine.run(graph).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains("subgroup size"),
            "{error}"
        );
    });
}
