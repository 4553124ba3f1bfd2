//! An edit costs what it touches, and leaves what a fresh renderer would have.

mod draws;
mod last_good;
mod warm_and_fresh;

use crate::support::*;
use heddle::{wgpu::TextureFormat::R32Uint, *};

/// Runs a frame, and returns the passes that it checked, the steps that it planned, and its full plans.
fn cost(engine: &mut Engine, graph: Entity) -> [u64; 3] {
    let work = |it: Counters| [it.passes_checked, it.steps_planned, it.plans];
    let before = work(engine.counters());
    engine.run(graph).unwrap();
    let after = work(engine.counters());
    std::array::from_fn(|index| after[index] - before[index])
}

/// Spawns a group that adds 3 to a buffer of its own, by way of two transients. Returns the group and the buffers.
fn spawn_group(engine: &mut Engine, graph: Entity, shader: Entity, words: usize) -> [Entity; 4] {
    let state = engine.spawn(Buffer::of::<u32>(words));
    let [a, b] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(words).transient()));
    let step = |src, dst| Dispatch::new(shader).bind("src", src).bind("dst", dst).thread_per("dst");
    [
        engine.spawn((Group, PassOf(graph), passes![step(state, a), step(a, b), step(b, state)])),
        state,
        a,
        b,
    ]
}

fn adding_one() -> Shader {
    Shader::wgsl(
        "@group(0) @binding(0) var<storage, read> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&dst) { dst[id.x] = src[id.x] + 1; } }",
    )
}

#[test]
fn one_edit_among_two_thousand_groups_checks_and_plans_only_its_own() {
    let engine = &mut engine(Options::default());
    let (graph, shader) = (engine.spawn(Graph), engine.spawn(adding_one()));
    let groups: Vec<_> = (0..2000).map(|_| spawn_group(engine, graph, shader, 8)).collect();
    engine.run(graph).unwrap();
    assert_eq!(cost(engine, graph), [0; 3]);

    groups[700].into_iter().for_each(|entity| _ = engine.world().despawn(entity));
    let new = spawn_group(engine, graph, shader, 16);
    // Two of a group's three passes are fused.
    assert_eq!(cost(engine, graph), [3, 2, 0]);
    engine.insert(groups[900][0], Off);
    assert_eq!(cost(engine, graph), [0; 3]);
    engine.world().entity_mut(groups[900][0]).remove::<Off>();
    engine.insert(groups[900][0], Before(groups[3][0]));
    assert_eq!(cost(engine, graph), [3, 2, 0]);
    engine.insert(groups[1100][2], Buffer::of::<u32>(12).transient());
    assert_eq!(cost(engine, graph), [2, 2, 0]);
    let job = spawn_group(engine, graph, shader, 8);
    engine.insert(job[0], Once);
    assert_eq!([cost(engine, graph), cost(engine, graph)], [[3, 2, 0], [0; 3]]);

    let states = [groups[0], groups[900], groups[1100], new, job].map(|it| engine.words(it[1])[7]);
    assert_eq!(states, [8, 7, 8, 6, 1].map(|frames| 3 * frames));
}

#[test]
fn one_edit_among_ten_thousand_draws_checks_only_its_own() {
    let engine = &mut engine(Options::default());
    let shader = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var<uniform> value: u32;
        @vertex fn v() -> @builtin(position) vec4f { return vec4f(0, 0, 0, 1); }
        @fragment fn f() -> @location(0) u32 { return value; }",
    ));
    let (graph, target) = (engine.spawn(Graph), engine.spawn(Texture::new(R32Uint, 1, 1)));
    let pass = engine.spawn((RenderPass::new().clear_color(target, [0.0; 4]), PassOf(graph)));
    let point = Draw::new(shader).range(0..1).primitive(wgpu::PrimitiveState {
        topology: wgpu::PrimitiveTopology::PointList,
        ..Default::default()
    });
    let values = [1u32, 2].map(|value| engine.spawn(Buffer::from_slice(&[value])));
    let draw = |value: usize| (point.clone().bind("value", values[value]), PassOf(pass));
    (0..10_000).for_each(|_| _ = engine.spawn(draw(0)));
    engine.run(graph).unwrap();

    let last = engine.spawn(draw(1));
    assert_eq!((cost(engine, graph)[0], engine.words(target)), (1, vec![2]));
    engine.insert(pass, RenderPass::new().clear_color(target, [9.0; 4]));
    assert_eq!(cost(engine, graph), [1, 0, 0]);
    engine.insert(last, Off);
    assert_eq!((cost(engine, graph)[0], engine.words(target)), (0, vec![1]));
    engine.world().entity_mut(last).remove::<Off>();
    assert_eq!((cost(engine, graph)[0], engine.words(target)), (0, vec![2]));
}

#[test]
fn transfers_swaps_callbacks_imports_and_relative_sizes_leave_other_passes_alone() {
    on_both(|engine| {
        let (graph, shader) = (engine.spawn(Graph), engine.spawn(adding_one()));
        (0..100).for_each(|_| _ = spawn_group(engine, graph, shader, 8));
        let [current, next, import] = [
            engine.spawn(Buffer::of::<u32>(8)),
            engine.spawn(Buffer::of::<u32>(8)),
            engine.spawn(Import),
        ];
        let relative = engine.spawn(Buffer::relative::<u32>(import, 1.0));
        let step = Dispatch::new(shader).bind("src", current).bind("dst", next).threads(8);
        let passes = [
            engine.spawn((Upload::new(current, &[1u32]), PassOf(graph))),
            engine.spawn((
                Group,
                Repeat(3),
                passes![step, Swap::new(current, next)],
                PassOf(graph),
            )),
            engine.spawn((Callback::new(|_, _| Ok(())).read("state", current), PassOf(graph))),
            engine.spawn((CopyPass::new(import, relative), PassOf(graph))),
        ];
        let hosts = [&[5][..], &[6, 7]].map(|words| HostObject::from(&host_buffer(engine, words)));
        let checked = |engine: &mut Engine, host: usize| {
            let before = engine.counters().passes_checked;
            let frame = engine.record_when_ready(graph, &[(import, hosts[host].clone())]).unwrap();
            assert_eq!(*frame.submit().unwrap().faults, []);
            engine.counters().passes_checked - before
        };
        assert_eq!([checked(engine, 0), checked(engine, 0), checked(engine, 0)][2], 0);
        assert_eq!((checked(engine, 1), engine.words(relative)), (1, vec![6, 7]));
        engine.insert(passes[1], Repeat(5));
        assert_eq!((checked(engine, 1), engine.words(current)[0]), (0, 6));
        for (pass, its_passes) in passes.into_iter().zip([1, 2, 1, 1]) {
            engine.insert(pass, Off);
            assert_eq!(checked(engine, 1), 0);
            engine.world().entity_mut(pass).remove::<Off>();
            assert_eq!(checked(engine, 1), its_passes);
        }
    });
}

#[test]
fn a_graph_that_is_edited_in_every_frame_still_batches_and_stays_near_a_fresh_plan() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut crate::batching::batching_engine();
    let (graph, shader) = (engine.spawn(Graph), engine.spawn(adding_one()));
    let mut groups: Vec<_> = (0..100).map(|_| spawn_group(engine, graph, shader, 2000)).collect();
    let (fresh, mut rng) = (engine.run(graph).unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..12 {
        groups.remove(rng.usize(90..100)).into_iter().for_each(|it| _ = engine.world().despawn(it));
        groups.push(spawn_group(engine, graph, shader, rng.usize(1500..2500)));
        let report = engine.run(graph).unwrap();
        assert_eq!(report.waves, fresh.waves);
        assert!(report.transient_bytes <= fresh.transient_bytes * 6 / 5, "{report:?}");
    }
    assert_eq!(engine.counters().batched_dispatches >= 150, crate::batching::can_batch(engine));
    assert_eq!(engine.words(groups[0][1]), [39; 2000]);
}

#[test]
fn memory_that_edits_have_left_unused_is_given_back() {
    on_both_with(Options::default().threads(1), |engine| {
        let (graph, shader) = (engine.spawn(Graph), engine.spawn(adding_one()));
        let groups: Vec<_> = (0..120)
            .map(|index| spawn_group(engine, graph, shader, if index < 20 { 10_000 } else { 8 }))
            .collect();
        let before = engine.run(graph).unwrap().transient_bytes;
        groups[..20].iter().flatten().for_each(|&entity| _ = engine.world().despawn(entity));
        let after = (0..6).map(|_| engine.run(graph).unwrap().transient_bytes).last().unwrap();
        assert!(after < before / 10, "{after} of {before}");
        assert_eq!(engine.words(groups[50][1]), [21; 8]);
    });
}
