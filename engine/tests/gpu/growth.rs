//! Resources that grow, come and go, and the memory that follows them.

use crate::support::*;
use heddle::*;

#[test]
fn asking_for_exactly_one_block_in_every_frame_keeps_the_block_count_flat() {
    if !has_vulkan() {
        return;
    }
    const BLOCK: u64 = 2 << 20;
    let pool = PoolConfig::default().block_bytes(BLOCK, BLOCK);
    let engine = &mut engine(Options::default().executor(Executor::Vulkan).pool(pool));
    let (graph, pass) = (engine.spawn(Graph), engine.spawn(()));
    let blocks: Vec<_> = (0..120)
        .map(|_| {
            // An export is never recycled, so each one comes from the allocator.
            let data = engine.spawn(Buffer::new(BLOCK).exported());
            engine.insert(pass, (Clear::new(data), PassOf(graph)));
            engine.run(graph).unwrap();
            engine.world().despawn(data);
            engine.counters().pool.blocks
        })
        .collect();
    assert!(blocks[0] > 0 && blocks[60..].iter().max() <= blocks[..60].iter().max(), "{blocks:?}");
}

#[test]
fn the_pool_limit_is_an_error_and_is_never_passed() {
    if !has_vulkan() {
        return;
    }
    let pool = PoolConfig::default().max_bytes(8 << 20);
    let engine = &mut engine(Options::default().executor(Executor::Vulkan).pool(pool));
    let [fits, too_large] = [3 << 20, 6 << 20].map(|bytes| engine.spawn(Buffer::new(bytes)));
    let graph = engine.spawn((Graph, passes![Clear::new(fits)]));
    engine.run(graph).unwrap();
    engine.refuses(Clear::new(too_large), ErrorKind::Limit, &["limit of 8388608"]);
    engine.run(graph).unwrap();
    assert!(engine.counters().pool.reserved_bytes <= 8 << 20);
}

#[test]
fn a_buffer_that_the_gpu_wrote_grows_and_every_graph_sees_the_new_one() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(3));
        let graphs = [(); 2].map(|()| {
            let add = engine.increment(data);
            engine.spawn((Graph, passes![add]))
        });
        let run = |engine: &mut Engine| {
            for graph in graphs.repeat(4) {
                engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
            }
        };
        run(engine);
        engine.insert(data, Buffer::of::<u32>(100_000));
        run(engine);
        assert!(engine.words(data) == [[16; 3].as_slice(), &[8; 99_997]].concat());
    });
}

#[test]
fn an_entity_spawned_in_place_of_another_gets_its_own_bindings() {
    on_both(|engine| {
        let graph = engine.spawn(Graph);
        let out = engine.spawn(Buffer::of::<u32>(1));
        for value in 1..200u32 {
            let data = engine.spawn(Buffer::from_slice(&[value]));
            let step = engine.affine(data, value, 0, out);
            let pass = engine.spawn((step, PassOf(graph)));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(out), [value * value]);
            engine.world().despawn(data);
            engine.world().despawn(pass);
        }
    });
}

#[test]
fn frames_in_flight_outlive_a_despawned_resource_and_later_ones_report_it() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::from_slice(&[5u32; 200_000]));
        let add = engine.increment(data);
        let graph = engine
            .spawn((Graph, passes![(add, Repeat(20)), Readback::new(View::of(data).bytes(..4))]));
        (0..3).for_each(|_| drop(engine.record_when_ready(graph, &[]).unwrap().submit().unwrap()));
        engine.world().despawn(data);
        // It may take over the other's memory.
        let heir = engine.spawn(Buffer::from_slice(&[0u32; 200_000]));
        engine.write(heir, &[1u32]).unwrap();
        let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        assert!(report.faults.len() == 2 && report.faults[0].to_string().contains("despawned"));
        let words: Vec<_> = engine.readbacks().into_iter().map(|(.., words)| words[0]).collect();
        assert_eq!(words, [25, 45, 65]);
    });
}

#[test]
fn removing_a_large_data_set_gives_its_memory_back() {
    on_both(|engine| {
        let graph = engine.spawn(Graph);
        let owner = engine.spawn(());
        for _ in 0..12 {
            let owned = bevy_ecs::hierarchy::ChildOf(owner);
            let brick = engine.spawn((Buffer::new(8 << 20), owned.clone()));
            engine.spawn((Clear::new(brick), PassOf(graph), owned));
        }
        engine.run(graph).unwrap();
        let held = |engine: &mut Engine| {
            engine.counters().gpu_bytes.max(engine.counters().pool.reserved_bytes)
        };
        assert!(held(engine) >= 96 << 20);
        engine.world().despawn(owner);
        (0..150).for_each(|_| drop(engine.run(graph).unwrap()));
        assert!(held(engine) <= 8 << 20, "{:?}", engine.counters());
    });
}

#[test]
fn the_host_learns_what_an_overflowing_append_needs_then_grows_it_and_runs_again() {
    on_both(|engine| {
        let append = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
             @group(0) @binding(1) var<storage, read_write> items: array<u32>;
             @compute @workgroup_size(50) fn main(@builtin(global_invocation_id) id: vec3u) {
                 if id.x % 3u != 0u { return; }
                 let slot = atomicAdd(&count, 1u);
                 if slot < arrayLength(&items) { items[slot] = id.x; }
             }",
        ));
        let (count, items) = (
            engine.spawn(Buffer::of::<u32>(1).transient_zeroed()),
            engine.spawn(Buffer::of::<u32>(16)),
        );
        let append = Dispatch::new(append).bind("count", count).bind("items", items).threads(300);
        let graph = engine.spawn(Graph);
        let job = engine.spawn((Group, Once, passes![append, Readback::new(count)], PassOf(graph)));
        engine.run(graph).unwrap();
        let needed = engine.readbacks()[0].2[0];
        assert_eq!(needed, 100);

        engine.insert(items, Buffer::of::<u32>(needed as usize));
        engine.insert(job, Once);
        engine.run(graph).unwrap();
        let mut found = engine.words(items);
        found.sort_unstable();
        assert_eq!(found, (0..300).step_by(3).collect::<Vec<_>>());
    });
}
