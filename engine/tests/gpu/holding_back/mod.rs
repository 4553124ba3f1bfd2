//! A pass that doesn't run harms nothing: what rests on it waits too, and nothing else does.

mod state;

use crate::support::*;
use heddle::wgpu::TextureFormat::{Depth32Float, R32Uint, Rgba8Unorm};
use heddle::*;

/// `dst = src + 1`, as a dispatch between buffers and as a draw between textures.
const STEP: &str = "
    @group(0) @binding(0) var<storage, read> src: u32;
    @group(0) @binding(1) var<storage, read_write> dst: u32;
    @compute @workgroup_size(1) fn main() { dst = src + 1; }

    @group(0) @binding(2) var picture: texture_2d<u32>;
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, 0.5, 1);
    }
    @fragment fn fragment() -> @location(0) u32 { return textureLoad(picture, vec2u(), 0).x + 1; }";

const WHITE: &str = "
    @group(0) @binding(0) var<uniform> camera: f32;
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, camera, 1);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4f(1); }";

fn step(shader: Entity, src: impl Into<View>, dst: impl Into<View>) -> Dispatch {
    Dispatch::new(shader).bind("src", src).bind("dst", dst)
}

fn word(engine: &mut Engine, value: u32) -> Entity {
    engine.spawn(Buffer::from_slice(&[value]))
}

fn run(engine: &mut Engine, graph: Entity) -> Report {
    engine.record_when_ready(graph, &[]).unwrap().submit().unwrap()
}

fn load(engine: &mut Engine, shader: Entity, source: &str) {
    engine.world().entity_mut(shader).remove::<Loading>().insert(Shader::wgsl(source));
}

/// Runs a graph for one, two and three frames without its shader, and then for one with it. `build`
/// returns the state, which starts at 100 and must end at 101.
fn keeps_state(build: impl Fn(&mut Engine, Entity, Entity) -> Entity) {
    on_both(|engine| {
        for frames in 1..=3 {
            let (shader, graph) = (engine.spawn(Loading), engine.spawn(Graph));
            let state = build(engine, shader, graph);
            for _ in 0..frames {
                let report = run(engine, graph);
                assert!(!report.is_ready() && report.faults.is_empty(), "{report:?}");
            }
            assert_eq!(engine.words(state), [100]);
            load(engine, shader, STEP);
            assert_eq!(*run(engine, graph).held_back, []);
            assert_eq!(engine.words(state), [101]);
        }
    });
}

#[test]
fn a_swap_waits_for_its_step_on_either_side_of_it() {
    for (is_first, is_optional) in [(false, false), (true, false), (false, true), (true, true)] {
        keeps_state(|engine, shader, graph| {
            let (current, next) = (word(engine, 100), word(engine, 0));
            let swap = engine.spawn((Swap::new(current, next), PassOf(graph)));
            let step = match is_first {
                true => engine.spawn((step(shader, next, current), After(swap))),
                false => engine.spawn((step(shader, current, next), Before(swap))),
            };
            if is_optional {
                engine.insert(step, Optional);
            }
            current
        });
    }
}

#[test]
fn state_that_is_stepped_by_a_draw_survives_however_it_is_handed_on() {
    for (clears, is_transient, swaps) in [
        (false, false, true),
        (true, false, true),
        (false, false, false),
        (true, false, false),
        (false, true, false),
        (true, true, false),
    ] {
        keeps_state(|engine, shader, graph| {
            let texture = Texture::new(R32Uint, 1, 1);
            let current = engine.spawn(texture.clone().with_contents(&[100u32]));
            let next = engine.spawn(if is_transient { texture.transient() } else { texture });
            let pass = match clears {
                true => RenderPass::new().clear_color(next, [0.0; 4]),
                false => RenderPass::new().color(next),
            };
            engine.spawn((
                pass,
                passes![Draw::new(shader).bind("picture", current)],
                PassOf(graph),
            ));
            if swaps {
                engine.spawn((Swap::new(current, next), PassOf(graph)));
            } else {
                let between = engine.spawn(Buffer::of::<u32>(1).transient());
                engine.spawn((CopyPass::new(next, between), PassOf(graph)));
                engine.spawn((CopyPass::new(between, current), PassOf(graph)));
            }
            current
        });
    }
}

#[test]
fn history_does_not_advance_past_a_step_that_waits() {
    keeps_state(|engine, shader, graph| {
        let state = engine.spawn(Buffer::from_slice(&[100u32]).history());
        engine.spawn((Clear::new(state), PassOf(graph)));
        engine.spawn((step(shader, View::of(state).previous(), state), PassOf(graph)));
        state
    });
}

#[test]
fn no_frame_is_lost_or_added_while_a_shader_compiles() {
    on_both_with(Options::default().threads(3), |engine| {
        let shader = engine.spawn(Shader::wgsl(STEP));
        let (current, next) = (word(engine, 100), word(engine, 0));
        let graph =
            engine.spawn((Graph, passes![step(shader, current, next), Swap::new(current, next)]));
        let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
        assert_eq!((report.waiting.len(), report.held_back.len()), (1, 2));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(current), [101]);
    });
}

#[test]
fn a_swap_waits_for_a_pass_that_is_loading_or_skipped() {
    on_both(|engine| {
        let (current, next) = (word(engine, 100), word(engine, 0));
        let (shader, empty) = (engine.spawn(Shader::wgsl(STEP)), engine.spawn(Buffer::new(0)));
        let graph = engine.spawn(Graph);
        let swap = engine.spawn((Swap::new(current, next), PassOf(graph)));
        let pass = engine.spawn((Loading, Before(swap)));
        assert_eq!(*run(engine, graph).held_back, [pass, swap]);
        engine.world().entity_mut(pass).remove::<Loading>().insert(step(shader, empty, next));
        assert_eq!(*run(engine, graph).held_back, [swap]);
        assert_eq!(engine.words(current), [100]);
    });
}

#[test]
fn no_residual_is_read_back_before_the_solver_has_run() {
    let residual = || Buffer::of::<u32>(1);
    for residual in [residual(), residual().transient(), residual().transient_zeroed()] {
        for is_grouped in [false, true] {
            on_both(|engine| {
                let (shader, input) = (engine.spawn(Loading), word(engine, 6));
                let residual = engine.spawn(residual.clone());
                let graph = engine.spawn((Graph, passes![Clear::new(residual)]));
                let parent = if is_grouped { engine.spawn((Group, PassOf(graph))) } else { graph };
                engine.spawn((step(shader, input, residual), PassOf(parent)));
                engine.spawn((Readback::new(residual), PassOf(graph)));
                run(engine, graph);
                assert_eq!(engine.readbacks(), []);
                load(engine, shader, STEP);
                run(engine, graph);
                assert_eq!(engine.readbacks()[0].2, [7]);
            });
        }
    }
}

#[test]
fn only_readers_of_the_missing_part_are_held_back() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(192).transient());
        let part = |index: u64| View::of(data).bytes(256 * index..256 * index + 4);
        let (input, outs) = (word(engine, 0), [(); 4].map(|()| word(engine, 9)));
        // It is at fault, and its text still shows that it only reads `src`.
        let broken = engine.spawn(Shader::wgsl(format!("{STEP} oops")));
        let graph = engine.spawn((
            Graph,
            passes![
                Upload::new(data, &[5u32; 192]),
                step(broken, input, part(1)),
                step(broken, input, part(2)),
                Upload::new(part(2), &[6u32]),
                CopyPass::new(part(0), outs[0]),
                CopyPass::new(part(1), outs[1]),
                CopyPass::new(part(2), outs[2]),
                CopyPass::new(input, outs[3]),
            ],
        ));
        assert_eq!(run(engine, graph).held_back.len(), 3);
        assert_eq!(outs.map(|out| engine.words(out)[0]), [5, 9, 6, 0]);
    });
}

#[test]
fn a_run_once_job_that_only_reads_something_does_not_hold_back_its_other_readers() {
    on_both_with(Options::default().threads(3), |engine| {
        let [camera, seen, result] = [4, 0, 0].map(|value| word(engine, value));
        let job = step(engine.spawn(Shader::wgsl(STEP)), camera, result);
        let graph = engine.spawn((Graph, passes![(job, Once), CopyPass::new(camera, seen)]));
        let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
        assert_eq!((report.waiting.len(), report.held_back.len()), (1, 1));
        assert_eq!(engine.words(seen), [4]);
    });
}

#[test]
fn an_optional_group_is_left_out_whole_and_its_readers_run() {
    on_both(|engine| {
        let (total, loading) = (word(engine, 0), engine.spawn(Loading));
        let [seen, spare] = [9, 0].map(|value| word(engine, value));
        let [first, second] = [(); 2].map(|()| engine.increment(total));
        let graph = engine.spawn(Graph);
        let emitter =
            passes![(Group, passes![first]), (Group, passes![step(loading, seen, spare)])];
        let emitter = engine.spawn((Group, Optional, emitter, PassOf(graph)));
        engine.spawn((second, PassOf(graph)));
        engine.spawn((CopyPass::new(total, seen), PassOf(graph)));
        assert_eq!(run(engine, graph).held_back.len(), 2);
        assert_eq!(engine.words(seen), [1]);

        engine.world().entity_mut(emitter).remove::<Optional>();
        assert_eq!(run(engine, graph).held_back.len(), 1);
        assert_eq!(engine.words(seen), [3]);
    });
}

#[test]
fn a_loading_draw_takes_nothing_else_out_of_the_picture() {
    on_both(|engine| {
        let (white, loading) = (engine.spawn(Shader::wgsl(WHITE)), engine.spawn(Loading));
        let camera = engine.spawn(Buffer::from_slice(&[0.5f32]));
        let [scene, late] = [white, loading].map(|it| Draw::new(it).bind("camera", camera));
        let texture = |format| Texture::new(format, 1, 1);
        let samples = engine.spawn(texture(Rgba8Unorm).samples(4).transient());
        let depth = engine.spawn(texture(Depth32Float).transient());
        let [resolved, shared, layered] = [(); 3].map(|()| engine.spawn(texture(Rgba8Unorm)));
        let graph = engine.spawn((
            Graph,
            passes![
                // The scene is in the same pass, in an earlier one, and in a later one.
                (
                    RenderPass::new().clear_color(shared, [0.0; 4]),
                    passes![late.clone(), scene.clone()]
                ),
                (RenderPass::new().clear_color(samples, [0.0; 4]), passes![scene.clone()]),
                (
                    RenderPass::new().color(samples).resolve(samples, resolved),
                    passes![late.clone()]
                ),
                (
                    RenderPass::new().clear_color(layered, [0.0; 4]).clear_depth(depth, 1.0),
                    passes![late]
                ),
                (RenderPass::new().color(layered).depth(depth), passes![scene]),
            ],
        ));
        assert_eq!(run(engine, graph).held_back.len(), 3);
        assert_eq!([resolved, shared, layered].map(|it| engine.words(it)[0]), [u32::MAX; 3]);
    });
}
