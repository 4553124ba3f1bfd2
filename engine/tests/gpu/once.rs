//! What runs once runs exactly once, however long it has to wait.

use crate::support::*;
use heddle::*;

#[test]
fn a_run_once_group_waits_whole_for_its_broken_part() {
    on_both(|engine| {
        let total = engine.spawn(Buffer::of::<u32>(1));
        let (add, shader) = (engine.increment(total), engine.spawn(Shader::wgsl("typo")));
        let broken = Dispatch::new(shader).bind("data", total);
        let graph = engine.spawn((
            Graph,
            passes![(Group, Once, passes![(Group, passes![add]), (Group, passes![broken])])],
        ));
        (0..3).for_each(|_| assert!(engine.run(graph).is_err()));
        engine.insert(shader, Shader::wgsl(INCREMENT));
        (0..3).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!(engine.words(total), [2]);
    });
}

#[test]
fn a_run_once_pass_waits_for_its_consumer_and_for_its_input() {
    on_both(|engine| {
        let (scratch, out) =
            (engine.spawn(Buffer::new(4).transient()), engine.spawn(Buffer::new(4)));
        let shader = engine.spawn(Shader::wgsl(AFFINE));
        let save = Dispatch::new(shader).bind("src", scratch).bind("dst", out);
        let late = engine.spawn(Buffer::new(0));
        let add = engine.increment(late);
        let graph =
            engine.spawn((Graph, passes![(Upload::new(scratch, &[6u32]), Once), (add, Once)]));
        let save = engine.spawn((save, Once, PassOf(graph)));
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Params);

        engine.insert(save, Params::new().with("a", 1).with("c", 0));
        engine.run(graph).unwrap();
        engine.insert(late, Buffer::new(4));
        (0..2).for_each(|_| drop(engine.run(graph).unwrap()));
        assert_eq!((engine.words(out), engine.words(late)), (vec![6], vec![1]));
    });
}

#[test]
fn new_data_or_a_new_marker_runs_it_again() {
    on_both(|engine| {
        let (data, graph) = (engine.spawn(Buffer::new(4)), engine.spawn(Graph));
        let upload = engine.spawn((Upload::new(data, &[10u32]), Once, PassOf(graph)));
        let add = engine.increment(data);
        engine.spawn((add, PassOf(graph)));
        let after_two = |engine: &mut Engine| {
            (0..2).for_each(|_| drop(engine.run(graph).unwrap()));
            engine.words(data)[0]
        };
        assert_eq!([after_two(engine), after_two(engine)], [12, 14]);
        engine.insert(upload, Once);
        assert_eq!(after_two(engine), 12);
        engine.insert(upload, Upload::new(data, &[20u32]));
        assert_eq!(after_two(engine), 22);
    });
}
