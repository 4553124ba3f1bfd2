//! An edited pass runs as it was until its new pipeline is ready.

use crate::support::*;
use heddle::*;

const SCALING: &str = "
    override scale: u32;
    @group(0) @binding(0) var<uniform> value: u32;
    @group(0) @binding(1) var<storage, read_write> dst: u32;
    @compute @workgroup_size(1) fn main() { dst = scale * value; }";

fn scaling(shader: Entity, scale: u32, value: u32, dst: Entity) -> (Dispatch, Params) {
    let dispatch = Dispatch::new(shader).constant("scale", scale).bind("dst", dst);
    (dispatch, Params::new().with("value", value))
}

fn threaded(test: impl Fn(&mut Engine)) {
    on_both_with(Options::default().threads(3), test);
}

fn go_on(engine: &mut Engine, graph: Entity) -> Report {
    yield_now();
    engine.renderer().record(graph, &[]).unwrap().submit().unwrap()
}

#[test]
fn the_old_version_runs_with_its_old_params_and_the_report_says_so() {
    threaded(|engine| {
        let (shader, graph) = (engine.spawn(Shader::wgsl(SCALING)), engine.spawn(Graph));
        let [between, result] =
            [Buffer::of::<u32>(1).transient(), Buffer::of::<u32>(1)].map(|it| engine.spawn(it));
        engine.spawn((Clear::new(result), PassOf(graph)));
        let pass = engine.spawn((scaling(shader, 2, 10, between), PassOf(graph)));
        engine.spawn((CopyPass::new(between, result), PassOf(graph)));
        engine.run(graph).unwrap();

        engine.insert(pass, scaling(shader, 3, 100, between));
        let mut report = go_on(engine, graph);
        assert!(!report.is_ready());
        while !report.is_ready() {
            assert_eq!(
                [&*report.waiting, &*report.outdated, &*report.held_back],
                [&[pass][..], &[pass], &[]]
            );
            assert_eq!(engine.words(result), [20]);
            report = go_on(engine, graph);
        }
        assert_eq!((report.outdated.len(), engine.words(result)), (0, vec![300]));
    });
}

#[test]
fn the_edited_passes_of_one_group_change_in_the_same_frame() {
    threaded(|engine| {
        let (shader, graph) = (engine.spawn(Shader::wgsl(SCALING)), engine.spawn(Graph));
        let results = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let first = engine.spawn((scaling(shader, 1, 1, results[0]), PassOf(graph)));
        let second = engine.spawn((scaling(shader, 2, 1, results[1]), PassOf(graph)));
        engine.run(graph).unwrap();
        // The first one's new pipeline is ready from the start.
        engine.insert(first, scaling(shader, 2, 1, results[0]));
        engine.insert(second, scaling(shader, 5, 1, results[1]));
        loop {
            let (report, seen) = (go_on(engine, graph), results.map(|it| engine.words(it)[0]));
            if report.is_ready() {
                break assert_eq!(seen, [2, 5]);
            }
            assert_eq!((&*report.outdated, seen), (&[first, second][..], [1, 2]));
        }
    });
}

#[test]
fn an_old_version_that_would_write_elsewhere_or_has_lost_a_resource_is_held_back() {
    threaded(|engine| {
        let (shader, loading) = (engine.spawn(Shader::wgsl(SCALING)), engine.spawn(Loading));
        for loses_its_resource in [false, true] {
            let ([old, new], graph) =
                ([(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1))), engine.spawn(Graph));
            let pass = engine.spawn((scaling(shader, 2, 1, old), PassOf(graph)));
            engine.run(graph).unwrap();
            engine.write(old, &[7u32]).unwrap();
            engine.insert(pass, scaling(loading, 2, 1, if loses_its_resource { old } else { new }));
            if loses_its_resource {
                assert_eq!(*go_on(engine, graph).outdated, [pass]);
                engine.insert(old, Buffer::from_slice(&[7u32]));
            }
            let report = go_on(engine, graph);
            assert_eq!((&*report.held_back, report.outdated.len()), (&[pass][..], 0));
            assert_eq!(engine.words(old), [7]);
        }
    });
}

#[test]
fn a_pass_whose_resources_need_another_pipeline_misses_no_frame() {
    threaded(|engine| {
        let (shader, graph) = (engine.spawn(Shader::wgsl(SCALING)), engine.spawn(Graph));
        let result = engine.spawn(Buffer::of::<u32>(2));
        let (dispatch, params) = scaling(shader, 1, 1, result);
        let by_size =
            |it: Dispatch, views: &[ViewInfo]| Ok(it.constant("scale", views[0].bytes as u32));
        engine.spawn((dispatch.adapt([result], by_size), params, PassOf(graph)));
        engine.run(graph).unwrap();
        engine.insert(result, Buffer::of::<u32>(3));
        assert!(go_on(engine, graph).is_ready());
        assert_eq!(engine.words(result), [12, 0, 0]);
    });
}
