//! Whatever the shape of a simulation's frame, its state survives a pass that doesn't run.

use super::{STEP, load, run, step, word};
use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

const SEVEN: &str = "
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, 0.5, 1);
    }
    @fragment fn fragment() -> @location(0) u32 { return 7; }";

#[track_caller]
fn gives(wanted: u32, case: impl Fn(&mut Engine) -> u32) {
    on_both_with(Options::default().threads(3), |engine| assert_eq!(case(engine), wanted));
}

/// Runs one, two or three frames without the shader, and then one with it. `build` returns the graph
/// and the state, which starts at 100 and must end at 101.
fn keeps_state(build: impl Fn(&mut Engine, Entity) -> [Entity; 2]) {
    for frames in 1..=3 {
        gives(101, |engine| {
            let shader = engine.spawn(Loading);
            let [graph, state] = build(engine, shader);
            (0..frames).for_each(|_| assert_eq!(*run(engine, graph).faults, []));
            load(engine, shader, STEP);
            assert_eq!(*run(engine, graph).held_back, []);
            engine.words(state)[0]
        });
    }
}

#[test]
fn a_clear_between_a_swap_and_its_step_waits() {
    keeps_state(|engine, shader| {
        let (now, old) = (word(engine, 100), word(engine, 0));
        let passes = passes![Swap::new(now, old), Clear::new(now), step(shader, old, now)];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn a_clear_between_a_copy_and_its_step_waits() {
    keeps_state(|engine, shader| {
        let (now, old) = (word(engine, 100), engine.spawn(Buffer::of::<u32>(1).transient()));
        let passes = passes![CopyPass::new(now, old), Clear::new(now), step(shader, old, now)];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn a_write_before_a_leading_swap_is_not_its_step() {
    keeps_state(|engine, shader| {
        let (now, old) = (word(engine, 100), word(engine, 0));
        let zero = word(engine, 0);
        let add = engine.spawn(Shader::wgsl(STEP.replace("dst = src + 1", "dst += src")));
        let passes = passes![step(add, zero, now), Swap::new(now, old), step(shader, old, now)];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn a_seed_before_a_leading_swap_is_kept() {
    gives(101, |engine| {
        let shader = engine.spawn(Shader::wgsl(STEP));
        let (now, old) = (word(engine, 0), word(engine, 0));
        let seed = (Once, Upload::new(now, &[100u32]));
        let graph =
            engine.spawn((Graph, passes![seed, Swap::new(now, old), step(shader, old, now)]));
        let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
        assert_eq!(report.waiting.len(), 1);
        engine.run(graph).unwrap();
        engine.words(now)[0]
    });
}

#[test]
fn a_loading_emitter_does_not_stop_a_swap() {
    gives(103, |engine| {
        let (now, old) = (word(engine, 100), word(engine, 0));
        let (loading, shader) = (engine.spawn(Loading), engine.spawn(Shader::wgsl(STEP)));
        let emitter = (Optional, Dispatch::new(loading).bind("particles", now).threads(1));
        let graph =
            engine.spawn((Graph, passes![emitter, Swap::new(now, old), step(shader, old, now)]));
        (0..3).for_each(|_| _ = run(engine, graph));
        engine.words(now)[0]
    });
}

#[test]
fn a_loading_material_does_not_stop_a_swap() {
    gives(103, |engine| {
        let (now, old) = (word(engine, 100), word(engine, 0));
        let (loading, shader) = (engine.spawn(Loading), engine.spawn(Shader::wgsl(STEP)));
        let (seven, picture) =
            (engine.spawn(Shader::wgsl(SEVEN)), engine.spawn(Texture::new(R32Uint, 1, 1)));
        let draws = passes![Draw::new(seven), Draw::new(loading).bind("particles", now)];
        let scene = (RenderPass::new().color(picture), draws);
        let graph =
            engine.spawn((Graph, passes![scene, Swap::new(now, old), step(shader, old, now)]));
        (0..3).for_each(|_| _ = run(engine, graph));
        engine.words(now)[0]
    });
}

#[test]
fn an_unrelated_loading_pass_does_not_stop_a_swap() {
    gives(101, |engine| {
        let (now, old) = (word(engine, 100), word(engine, 0));
        let shader = engine.spawn(Shader::wgsl(STEP));
        let passes = passes![Swap::new(now, old), step(shader, old, now), Loading];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        engine.words(now)[0]
    });
}

#[test]
fn a_copy_back_waits_for_an_optional_step() {
    keeps_state(|engine, shader| {
        let (now, next) = (word(engine, 100), word(engine, 0));
        let passes = passes![(Optional, step(shader, now, next)), CopyPass::new(next, now)];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn another_draw_in_the_pass_is_not_the_step() {
    keeps_state(|engine, shader| {
        let texture = Texture::new(R32Uint, 2, 1);
        let now = engine.spawn(texture.clone().with_contents(&[100u32; 2]));
        let (next, seven) = (engine.spawn(texture), engine.spawn(Shader::wgsl(SEVEN)));
        let brush = Draw::new(seven).viewport([1, 0], [1, 1]);
        let draws = passes![Draw::new(shader).bind("picture", now), brush];
        let passes = passes![(RenderPass::new().color(next), draws), Swap::new(now, next)];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn a_pass_that_only_clears_is_not_the_step() {
    keeps_state(|engine, shader| {
        let texture = Texture::new(R32Uint, 1, 1);
        let now = engine.spawn(texture.clone().with_contents(&[100u32]));
        let next = engine.spawn(texture);
        let passes = passes![
            RenderPass::new().clear_color(next, [0.0; 4]),
            (RenderPass::new().color(next), passes![Draw::new(shader).bind("picture", now)]),
            Swap::new(now, next)
        ];
        [engine.spawn((Graph, passes)), now]
    });
}

#[test]
fn a_swap_waits_for_a_step_that_is_sized_by_an_empty_list() {
    gives(100, |engine| {
        let (now, next) = (word(engine, 100), word(engine, 0));
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read> src: u32;
            @group(0) @binding(1) var<storage, read_write> dst: u32;
            @group(0) @binding(2) var<storage, read> list: array<u32>;
            @compute @workgroup_size(1) fn main() { dst = src + list[0]; }",
        ));
        let list = engine.spawn(Buffer::of::<u32>(0));
        let step = step(shader, now, next).bind("list", list).thread_per("list");
        let graph = engine.spawn((Graph, passes![step, Swap::new(now, next)]));
        engine.run(graph).unwrap();
        engine.words(now)[0]
    });
}

#[test]
fn a_skipped_pass_does_not_stop_an_update_in_place() {
    gives(103, |engine| {
        let collide = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read> src: u32;
            @group(0) @binding(1) var<storage, read_write> dst: u32;
            @group(0) @binding(2) var field: texture_2d<u32>;
            @compute @workgroup_size(1) fn main() { dst += src * textureLoad(field, vec2u(), 0).x; }",
        ));
        let integrate = engine.spawn(Shader::wgsl(STEP.replace("dst = src + 1", "dst += src + 1")));
        let (particles, field) = (word(engine, 100), engine.spawn(Texture::new(R32Uint, 0, 0)));
        let force = engine.spawn(Buffer::of::<u32>(1).transient_zeroed());
        let passes = passes![
            step(collide, particles, force).bind("field", field),
            step(integrate, force, particles)
        ];
        let graph = engine.spawn((Graph, passes));
        (0..3).for_each(|_| _ = engine.run(graph).unwrap());
        engine.words(particles)[0]
    });
}

#[test]
fn a_seed_of_history_waits_with_a_later_writer() {
    gives(101, |engine| {
        let (shader, state) = (engine.spawn(Loading), engine.spawn(Buffer::of::<u32>(1).history()));
        let add = Dispatch::new(shader).bind("data", state).thread_per("data");
        let graph = engine.spawn((Graph, passes![(Once, Upload::new(state, &[100u32])), add]));
        run(engine, graph);
        load(engine, shader, INCREMENT);
        run(engine, graph);
        engine.words(state)[0]
    });
}

#[test]
fn a_seed_of_history_waits_with_a_writer_of_another_part() {
    gives(100, |engine| {
        let (shader, input) = (engine.spawn(Loading), word(engine, 0));
        let state = engine.spawn(Buffer::of::<u32>(128).history());
        let [head, tail] = [0..4, 256..260].map(|it| View::of(state).bytes(it));
        let passes = passes![
            CopyPass::new(head.previous(), head),
            (Once, Upload::new(head, &[100u32])),
            step(shader, input, tail)
        ];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        load(engine, shader, STEP);
        run(engine, graph);
        engine.words(head)[0]
    });
}

#[test]
fn a_bake_waits_for_a_loading_draw() {
    gives(7, |engine| {
        let shader = engine.spawn(Loading);
        let sky = engine.spawn(Texture::new(R32Uint, 1, 1).transient());
        let baked = engine.spawn(Texture::new(R32Uint, 1, 1));
        let passes = passes![
            (Once, RenderPass::new().clear_color(sky, [0.0; 4]), passes![Draw::new(shader)]),
            (Once, CopyPass::new(sky, baked))
        ];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        load(engine, shader, SEVEN);
        run(engine, graph);
        assert_eq!(engine.words(baked), [7]);

        let (shader, sky) = (engine.spawn(Loading), engine.spawn(Texture::new(R32Uint, 1, 1)));
        let passes = passes![
            (RenderPass::new().clear_color(sky, [0.0; 4]), passes![Draw::new(shader)]),
            (Once, CopyPass::new(sky, baked))
        ];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        load(engine, shader, SEVEN);
        run(engine, graph);
        engine.words(baked)[0]
    });
}

#[test]
fn a_loading_prepass_leaves_the_scene_drawn() {
    gives(7, |engine| {
        let (loading, seven) = (engine.spawn(Loading), engine.spawn(Shader::wgsl(SEVEN)));
        let [ids, picture] = [(); 2].map(|()| engine.spawn(Texture::new(R32Uint, 1, 1)));
        let depth = engine.spawn(Texture::new(Depth32Float, 1, 1).transient());
        let prepass = RenderPass::new().clear_color(ids, [0.0; 4]).clear_depth(depth, 1.0);
        let scene = RenderPass::new().clear_color(picture, [0.0; 4]).depth(depth);
        let passes =
            passes![(prepass, passes![Draw::new(loading)]), (scene, passes![Draw::new(seven)])];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        engine.words(picture)[0]
    });
}

#[test]
fn a_loading_mirror_leaves_the_scene_drawn() {
    gives(7, |engine| {
        let source = format!("@group(0) @binding(0) var<uniform> camera: u32; {SEVEN}");
        let lit = engine.spawn(Shader::wgsl(source.replace("return 7", "return camera")));
        let (loading, camera) = (engine.spawn(Loading), word(engine, 7));
        let picture = engine.spawn(Texture::new(R32Uint, 1, 1));
        let mirror = engine.spawn(Texture::new(R32Uint, 1, 1).transient());
        let late = Draw::new(loading).bind("camera", camera).bind("last_frame", picture);
        let scene = Draw::new(lit).bind("camera", camera);
        let passes = passes![
            (RenderPass::new().clear_color(mirror, [0.0; 4]), passes![late]),
            (RenderPass::new().clear_color(picture, [0.0; 4]), passes![scene])
        ];
        let graph = engine.spawn((Graph, passes));
        run(engine, graph);
        engine.words(picture)[0]
    });
}
