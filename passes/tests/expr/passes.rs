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
