//! A frame's result is that of its passes one at a time, in the order written.

use crate::support::*;
use heddle::*;

#[test]
fn three_increments_of_one_buffer_make_three() {
    on_both(|engine| {
        let total = engine.spawn(Buffer::of::<u32>(100_000));
        let add = engine.increment(total);
        let graph = engine.spawn((Graph, passes![add.clone(), add.clone(), add]));
        assert_eq!(engine.run(graph).unwrap().barriers, 2);
        assert_eq!(engine.words(total), [3; 100_000]);
    });
}

#[test]
fn a_pass_sees_a_counter_before_a_later_clear() {
    on_both(|engine| {
        let counter = engine.spawn(Buffer::from_slice(&[7u32]));
        let seen = engine.spawn(Buffer::of::<u32>(1));
        let look = engine.affine(counter, 1, 0, seen);
        let graph = engine.spawn((Graph, passes![look, Clear::new(counter)]));
        engine.run(graph).unwrap();
        assert_eq!((engine.words(seen), engine.words(counter)), (vec![7], vec![0]));
    });
}

#[test]
fn each_dispatch_sees_the_upload_before_it() {
    on_both(|engine| {
        let [value, first, second] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let [look, look_again] = [first, second].map(|seen| engine.affine(value, 1, 0, seen));
        let upload = |word: u32| Upload::new(value, &[word]);
        let graph = engine.spawn((Graph, passes![upload(1), look, upload(2), look_again]));
        for _ in 0..2 {
            engine.run(graph).unwrap();
            assert_eq!((engine.words(first), engine.words(second)), (vec![1], vec![2]));
        }
    });
}

#[test]
fn frames_in_flight_never_mix() {
    on_both(|engine| {
        let paint = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
            @group(0) @binding(1) var<uniform> shade: f32;
            @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
                textureStore(canvas, id.xy, vec4f(shade));
            }",
        ));
        let canvas = engine.spawn(Texture::new(wgpu::TextureFormat::Rgba8Unorm, 256, 256));
        let graph = engine.spawn(Graph);
        let paint = engine.spawn((
            Dispatch::new(paint).bind("canvas", canvas).thread_per("canvas"),
            PassOf(graph),
        ));
        engine.spawn((Readback::new(canvas), PassOf(graph)));
        for frame in 0..20 {
            engine.insert(paint, Params::new().with("shade", frame % 2));
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        }
        let copies = engine.readbacks();
        assert!(copies.iter().map(|copy| copy.0).eq(0..20));
        for (frame, _, texels) in copies {
            assert!(texels == [[0, u32::MAX][frame as usize % 2]; 256 * 256], "frame {frame}");
        }
    });
}

#[test]
fn passes_move_before_and_after_others_across_groups() {
    on_both(|engine| {
        let digits = engine.spawn(Buffer::of::<u32>(1));
        let append = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> digits: u32;
            @group(0) @binding(1) var<uniform> digit: u32;
            @compute @workgroup_size(1) fn main() { digits = digits * 10u + digit; }",
        ));
        let digit = |digit: u32| {
            (Dispatch::new(append).bind("digits", digits), Params::new().with("digit", digit))
        };
        let graph = engine.spawn((Graph, passes![Clear::new(digits)]));
        let one = engine.spawn((digit(1), PassOf(graph)));
        let group = engine.spawn((Group, PassOf(graph), passes![digit(2)]));
        let three = engine.spawn((digit(3), PassOf(group)));
        let result =
            |engine: &mut Engine| engine.run(graph).map(|_| engine.words(digits)[0]).unwrap();
        assert_eq!(result(engine), 123);

        let four = engine.spawn((digit(4), Before(three)));
        assert_eq!(result(engine), 1243);
        engine.insert(one, After(four));
        assert_eq!(result(engine), 2413);
        engine.insert(three, Before(group));
        assert_eq!(result(engine), 3241);
        engine.world().entity_mut(four).remove::<PassOf>();
        assert_eq!(result(engine), 321);
        engine.world().despawn(group);
        assert_eq!(result(engine), 3);
        assert!(engine.world().get_entity(one).is_err());
    });
}

#[test]
fn despawning_an_owner_removes_its_passes() {
    on_both(|engine| {
        let total = engine.spawn(Buffer::of::<u32>(1));
        let (graph, owner, add) = (engine.spawn(Graph), engine.spawn(()), engine.increment(total));
        engine.spawn((add, PassOf(graph), bevy_ecs::hierarchy::ChildOf(owner)));
        engine.run(graph).unwrap();
        engine.world().despawn(owner);
        assert_eq!(engine.run(graph).unwrap().passes, 0);
        assert_eq!(engine.words(total), [1]);
    });
}

#[test]
fn a_pass_whose_result_is_unused_is_culled() {
    on_both(|engine| {
        let input = engine.spawn(Buffer::from_slice(&[5u32]));
        let unused = engine.spawn(Buffer::of::<u32>(1).transient());
        let output = engine.spawn(Buffer::of::<u32>(1));
        let (dead, covered) =
            (engine.affine(input, 1, 1, unused), engine.affine(input, 1, 2, output));
        let (last, params) = engine.affine(input, 1, 3, output);
        let graph =
            engine.spawn((Graph, passes![dead, covered, (last.overwrite("dst", output), params)]));
        let report = engine.run(graph).unwrap();
        assert_eq!(
            (report.passes, report.culled, report.waves, report.transient_bytes),
            (3, 2, 1, 0)
        );
        assert_eq!(engine.words(output), [8]);
    });
}

#[test]
fn history_gives_the_last_frame_and_replays_both_ways() {
    on_both(|engine| {
        let state = engine.spawn(Buffer::from_slice(&[1u32]).history());
        let step = engine.affine(View::of(state).previous(), 2, 1, state);
        let graph = engine.spawn((Graph, passes![step]));
        for expected in [3, 7, 15, 31] {
            engine.run(graph).unwrap();
            assert_eq!(engine.words(state), [expected]);
        }
        let warm = engine.counters();
        (0..26).for_each(|_| drop(engine.run(graph).unwrap()));
        let now = engine.counters();
        assert_eq!((now.plans, now.recordings, now.bind_groups), (1, warm.recordings, 2));
        assert_eq!(engine.words(state), [(1 << 31) - 1]);
    });
}
