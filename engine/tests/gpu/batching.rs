//! Small dispatches that are batched into one can't tell.

use crate::support::*;
use heddle::*;

/// An engine with the device features that batching needs. Without threads, a run settles at once.
/// Fusion would leave few dispatches to batch.
pub fn batching_engine() -> Engine {
    featured_engine(Options::default().executor(Executor::Vulkan).threads(1).fusion(false))
}

pub fn can_batch(engine: &mut Engine) -> bool {
    engine.renderer().device().features().contains(wgpu::Features::STORAGE_RESOURCE_BINDING_ARRAY)
}

/// Older drivers can't batch, and must give the same results without.
fn assert_batched(engine: &mut Engine, dispatches: u64) {
    assert_eq!(
        engine.counters().batched_dispatches,
        if can_batch(engine) { dispatches } else { 0 }
    );
}

#[cfg(vulkan)]
#[test]
#[ignore = "needs a driver with buffer arrays: run `./dev test --validate`"]
fn validated_runs_cover_fusion() {
    assert!(can_batch(&mut batching_engine()));
}

fn run(engine: &mut Engine, graph: Entity, frames: u32) {
    (0..frames).for_each(|_| drop(engine.run(graph).unwrap()));
}

#[test]
fn each_fused_pass_sees_its_own_buffers_params_and_built_ins() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut batching_engine();
    let shader = engine.spawn(Shader::wgsl(
        "struct Log { runs: atomic<u32>, seen: array<u32> }
        @group(0) @binding(0) var<uniform> tag: u32;
        @group(1) @binding(0) var<storage, read_write> log: Log;
        fn note(at: u32, value: u32) { if at < arrayLength(&log.seen) { log.seen[at] = value + tag; } }
        @compute @workgroup_size(2, 2)
        fn main(
            @builtin(global_invocation_id) id: vec3u,
            @builtin(workgroup_id) group: vec3u,
            @builtin(num_workgroups) groups: vec3u,
        ) {
            atomicAdd(&log.runs, 1u);
            note(id.y * 6u + id.x, dot(group, vec3u(1, 10, 100)) + dot(groups, vec3u(1000, 10000, 100000)) + id.z * 7u);
        }",
    ));
    let graph = engine.spawn(Graph);
    let passes: Vec<_> = (0..150u32)
        .map(|index| {
            let log = engine.spawn(Buffer::of::<u32>(2 + index as usize % 24));
            let dispatch = Dispatch::new(shader).bind("log", log).groups([3, 2, 1]);
            (engine.spawn((dispatch, Params::new().with("tag", 0), PassOf(graph))), log)
        })
        .collect();
    run(engine, graph, 7);
    assert_batched(engine, 150);

    for (index, &(pass, _)) in (0..).zip(&passes) {
        engine.world().get_mut::<Params>(pass).unwrap().set("tag", index * 1_000_000);
    }
    run(engine, graph, 1);
    for (index, &(_, log)) in (0..).zip(&passes) {
        let seen =
            (0..=index % 24).map(|at| index * 1_000_000 + 123_000 + at / 12 * 10 + at % 6 / 2);
        assert_eq!(
            engine.words(log),
            [8 * 24].into_iter().chain(seen).collect::<Vec<_>>(),
            "pass {index}"
        );
    }
}

#[test]
fn batched_waves_keep_their_order_among_other_work_and_through_edits() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut batching_engine();
    let (graph, shader) = (engine.spawn(Graph), engine.spawn(Shader::wgsl(AFFINE)));
    let plain = engine.spawn(Shader::wgsl(
        "@group(0) @binding(0) var<storage, read_write> total: f32;
        @compute @workgroup_size(1) fn main() { total += 1.0; }",
    ));
    let mut last = graph;
    let chains: Vec<_> = (0..9u32)
        .map(|chain| {
            let (state, total) =
                (engine.spawn(Buffer::of::<u32>(200)), engine.spawn(Buffer::of::<f32>(1)));
            engine.spawn((Dispatch::new(plain).bind("total", total), PassOf(graph)));
            let end = (0..30).fold(state, |src, _| {
                let dst = engine.spawn(Buffer::of::<u32>(200).transient());
                let step = Dispatch::new(shader).bind("src", src).bind("dst", dst).threads(200);
                engine.spawn((step, Params::new().with("a", 1).with("c", chain), PassOf(graph)));
                dst
            });
            last = engine.spawn((CopyPass::new(end, state), PassOf(graph)));
            (state, total)
        })
        .collect();
    run(engine, graph, 8);
    assert_batched(engine, 9 * 31);
    engine.world().despawn(last);
    run(engine, graph, 8);
    for (chain, (state, total)) in (0..).zip(chains) {
        assert_eq!(engine.words(state), [chain * 30 * if chain == 8 { 8 } else { 16 }; 200]);
        assert_eq!(engine.read::<f32>(total).unwrap(), [16.0]);
    }
}
