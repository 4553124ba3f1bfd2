//! What an expression spawns, what a change costs, and the report of an endless loop.

use crate::support::*;

#[test]
fn properties_and_the_frame_number_change_for_nothing() {
    let x = [Picture::row(&[1.0, 2.0])];
    on_both(|engine| {
        let rig = Rig::new(engine, "x.Gain? x.Gain -1 ? x * ## buf0[1,0] N +", &x, F32);
        assert_eq!(rig.run(engine, |expr| expr), [-2.0; 2]);
        let before = engine.renderer().counters();
        for frame in 1..4u8 {
            let found = rig.run(engine, |expr| {
                expr.frame(frame.into()).property(0, "Gain", 10.0 * f32::from(frame))
            });
            assert_eq!(found, [21.0 * f32::from(frame); 2]);
        }
        let removed = |expr: Expr| expr.property(0, "Gain", 5.0).property(0, "Gain", None);
        assert_eq!(rig.run(engine, removed), [-2.0; 2]);
        let after = engine.renderer().counters();
        let costs = |it: Counters| (it.plans, it.pipelines, it.recordings);
        assert_eq!(costs(after), costs(before));
    });
}

#[test]
fn only_stages_that_are_read_elsewhere_have_dispatches() {
    let x = [Picture::row(&[1.0, 2.0])];
    on_both(|engine| {
        for (text, dispatches, expected) in [
            ("x 1 + ## buf0 2 * ## buf0 buf1[0,0] +", 1, [6.0, 9.0]),
            ("x 1 + ## buf0 2 * ## buf1[1,0] buf0 +", 2, [8.0, 9.0]),
            ("x ## buf0[1,0] ## 5", 1, [5.0, 5.0]),
            ("x ## 0 0 buf0[] ## buf1[1,0] buf0 +", 3, [2.0, 3.0]),
        ] {
            let rig = Rig::new(engine, text, &x, F32);
            assert_eq!(
                (rig.run(engine, |expr| expr), rig.expr.shaders().len()),
                (expected.to_vec(), dispatches)
            );
            assert_eq!(engine.run(rig.graph).unwrap().passes, dispatches, "{text}");
        }
    });
}

#[test]
fn a_shader_has_only_the_functions_that_it_calls() {
    let plane = Plane::buffer(Entity::PLACEHOLDER, Sample::U8, [1920, 1080]);
    let shader =
        |text| String::from_iter(Expr::new(&parse(text), [plane; 2], plane).unwrap().shaders());
    assert!(shader("x y + 3 /").contains("fn divide("));
    assert!(!shader("x y + 2 /").contains("fn divide("));
}

#[test]
fn a_loop_may_reach_the_limit_but_not_pass_it() {
    let text = "0 #once 0 once# #top 1 + dup X 2 = x.Rounds 3 ? <= top#";
    let limit = Expression::MAX_ROUNDS as f32;
    on_both(|engine| {
        let rig = Rig::new(engine, text, &[Picture::row(&[0.0; 3])], F32);
        let is_software =
            engine.renderer().device().adapter_info().device_type == wgpu::DeviceType::Cpu;
        let mut run = |rounds| rig.try_run(engine, |expr| expr.property(0, "Rounds", rounds));
        let error = run(limit + 1.0).unwrap_err();
        assert_eq!(
            (error.kind(), &text[error.span().unwrap()]),
            (ExpressionErrorKind::LoopLimit, "top#")
        );
        assert_eq!(run(60_000.0), Ok(vec![4.0, 4.0, 60_001.0]));
        match run(limit) {
            Ok(found) => assert_eq!(found, [4.0, 4.0, limit + 1.0]),
            // Older lavapipe stops at 65,535, and that too must be reported.
            Err(error) => assert!(is_software && error.to_string().contains("driver"), "{error}"),
        }
    });
}

#[test]
fn an_endless_loop_in_every_pixel_is_reported() {
    let x = [Picture::new([640, 360], U8, std::iter::repeat(1.0))];
    on_both(|engine| {
        for text in ["#top 1 top#", "#top x top# 1 ## buf0[1,0]"] {
            let error = Rig::new(engine, text, &x, U8).try_run(engine, |expr| expr).unwrap_err();
            assert_eq!(&text[error.span().unwrap()], "top#");
        }
    });
}

#[test]
fn long_loops_in_pixels_that_share_a_word_all_finish() {
    let x = [Picture::new([131, 2], U8, (0..=255u8).cycle().map(f32::from))];
    on_both(|engine| {
        let found = evaluate(engine, "0 #top 1 + dup 32767 < top# 32767 - x +", &x, U8);
        assert_eq!(found, x[0].values);
    });
}

#[test]
fn a_long_chain_of_constants_and_properties_compiles() {
    let text = format!("x.Gain{} done# #done N", " 3 max dup min dup *".repeat(40));
    let text = format!("{text} 1 +{} skip# x 1 end# #skip 0 #end", " dup max 1 swap /".repeat(40));
    on_both(|engine| assert_eq!(evaluate(engine, &text, &[Picture::row(&[5.0])], U8), [0.0]));
}

#[test]
fn a_loop_that_ends_sends_no_event() {
    on_both(|engine| {
        let rig = Rig::new(engine, "0 #top 1 + dup x < top#", &[Picture::row(&[5.0])], F32);
        assert_eq!(rig.run(engine, |expr| expr), [5.0]);
        engine.run(rig.graph).unwrap();
        assert!(engine.poll().is_empty());
    });
}

/// Written out as trees, these would have 2⁶⁴ and 2³¹ leaves.
#[test]
fn values_and_stages_that_are_used_twice_are_computed_once() {
    let values = format!("x{}", " dup X max swap Y max min".repeat(64));
    let stages =
        (0..31).fold("x".to_owned(), |text, it| format!("{text} ## buf{it} buf{it} + 2 /"));
    let x = [Picture::new([2, 1], U8, [7.0, 9.0])];
    on_both(|engine| {
        for text in [&values, &stages] {
            assert_eq!(evaluate(engine, text, &x, U8), x[0].values);
        }
    });
}

#[test]
fn each_round_of_a_repeat_scatters_into_a_clear_plane() {
    on_both(|engine| {
        let [(src, input), (dst, output)] =
            [(); 2].map(|()| Picture::row(&[1.0, 1.0, 1.0]).spawn(engine));
        let scatter = Expr::new(&parse("2 0 0 x[] 0 @[] ^exit^"), [input], output).unwrap();
        let rounds = (Group, Repeat(2), passes![scatter, CopyPass::new(dst, src)]);
        let graph = engine.spawn((Graph, passes![rounds]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(dst).unwrap(), [2.0, 0.0, 0.0]);
    });
}

#[test]
fn a_clone_works_on_the_planes_that_were_cloned_with_it() {
    use bevy_ecs::hierarchy::{ChildOf, Children};
    on_both(|engine| {
        let graph = engine.spawn(Graph);
        let [src, dst] =
            [3.0f32, 0.0].map(|it| engine.spawn((Buffer::from_slice(&[it]), ChildOf(graph))));
        let plane = |buffer| Plane::buffer(buffer, Sample::F32, [1, 1]);
        let count = Expr::new(&parse("0 #top 1 + dup x < top#"), [plane(src)], plane(dst));
        engine.spawn((count.unwrap(), PassOf(graph)));
        let copy = engine.world().entity_mut(graph).clone_and_spawn_with_opt_out(|cloner| {
            cloner.linked_cloning(true);
        });
        let copies = engine.world().get::<Children>(copy).unwrap().to_vec();
        engine.write(copies[0], &[8.0f32]).unwrap();
        engine.run(copy).unwrap();
        assert_eq!([dst, copies[1]].map(|it| engine.read::<f32>(it).unwrap()[0]), [0.0, 8.0]);
    });
}

#[test]
fn a_pass_that_is_inserted_in_a_batch_runs_in_the_next_frame() {
    let mut engine = engine(Options::default());
    let (result, dst) = Picture::row(&[0.0]).spawn(&mut engine);
    let (expr, graph) = (Expr::new(&parse("N"), [], dst).unwrap(), engine.spawn(Graph));
    let pass = engine.spawn(PassOf(graph));
    engine.world().insert_batch([(pass, expr.frame(5))]);
    engine.run(graph).unwrap();
    assert_eq!(engine.read::<f32>(result).unwrap(), [5.0]);
}
