//! GPU times: what has one, and what has none. How long anything takes is for the benchmarks.

use crate::batching::{batching_engine, can_batch};
use crate::support::*;
use heddle::*;

/// Passes of both lanes: `first` and `beside` share a wave, and `skipped` and `culled` do nothing.
struct Mixed {
    graph: Entity,
    data: Entity,
    first: Entity,
    beside: Entity,
    second: Entity,
    readback: Entity,
    skipped: Entity,
    culled: Entity,
    off: Entity,
}

fn mixed(engine: &mut Engine) -> Mixed {
    let [data, other] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(4096)));
    let empty = engine.spawn(Buffer::of::<u32>(0));
    let unread = engine.spawn(Buffer::of::<u32>(4).transient_zeroed());
    let graph = engine.spawn(Graph);
    let [first, beside, second, skipped, culled, off] = [data, other, data, empty, unread, data]
        .map(|buffer| {
            let pass = engine.increment(buffer);
            engine.spawn((pass, PassOf(graph)))
        });
    engine.insert(off, Off);
    let readback = engine.spawn((Readback::new(data), PassOf(graph)));
    Mixed { graph, data, first, beside, second, readback, skipped, culled, off }
}

fn timed_frame(engine: &mut Engine, graph: Entity) -> GpuTimes {
    engine.run(graph).unwrap();
    let times = engine.renderer().gpu_times(graph).expect("a timed frame has finished");
    assert_eq!(times.frame() + 1, engine.counters().frames);
    times
}

#[test]
fn passes_that_ran_have_a_time_and_the_others_have_none() {
    on_both_featured(|engine| {
        let it = mixed(engine);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        // Raw commands go straight into the frame, then into chunks, then into one recording.
        for _ in 0..10 {
            let times = timed_frame(engine, it.graph);
            let ran =
                [it.first, it.beside, it.second, it.readback].map(|pass| times.pass(pass).unwrap());
            assert_eq!([it.skipped, it.culled, it.off].map(|pass| times.pass(pass)), [None; 3]);
            assert_eq!(times.waves().iter().flatten().count(), 3);
            // Each is rounded down to a nanosecond.
            let sum: std::time::Duration = ran.iter().sum();
            assert!(times.total().unwrap().abs_diff(sum).as_nanos() <= 4);
        }
        assert_eq!(engine.words(it.data)[0], 20);
    });
}

#[test]
fn timing_waves_gives_a_time_only_to_passes_that_are_alone() {
    on_both_featured(|engine| {
        let it = mixed(engine);
        engine.renderer().set_gpu_timing(GpuTiming::Waves);
        let times = timed_frame(engine, it.graph);
        assert_eq!([it.first, it.beside].map(|pass| times.pass(pass)), [None; 2]);
        assert!(times.waves().iter().all(Option::is_some));
        assert_eq!([times.pass(it.second), times.pass(it.readback)], times.waves()[1..]);
    });
}

#[test]
fn a_device_without_timestamps_gives_no_times() {
    on_both(|engine| {
        let it = mixed(engine);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        engine.run(it.graph).unwrap();
        assert!(engine.renderer().gpu_times(it.graph).is_none());
        assert_eq!(engine.words(it.data)[0], 2);
    });
}

#[test]
fn timestamps_between_passes_are_enough() {
    for executor in executors() {
        let engine = &mut engine_with(
            wgpu::Features::TIMESTAMP_QUERY,
            Options::default().executor(executor),
        );
        let it = mixed(engine);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        let times = timed_frame(engine, it.graph);
        assert!([it.first, it.readback].iter().all(|&pass| times.pass(pass).is_some()));
    }
}

#[test]
fn a_wave_with_nothing_to_do_has_no_time() {
    on_both_featured(|engine| {
        let empty = engine.spawn(Buffer::of::<u32>(0));
        let graph = engine.spawn((Graph, passes![Readback::new(empty)]));
        engine.renderer().set_gpu_timing(GpuTiming::Waves);
        let times = timed_frame(engine, graph);
        assert_eq!((times.waves(), times.total()), (&[None][..], None));

        engine.insert(graph, Off);
        engine.run(graph).unwrap();
        assert!(engine.renderer().gpu_times(graph).is_none());
    });
}

#[test]
fn more_waves_than_one_set_of_queries_holds_are_timed_with_frames_in_flight() {
    on_both_featured(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((Clear::new(data), PassOf(graph)));
        let step = engine.increment(data);
        let step = engine.spawn((step, Repeat(4100), PassOf(graph)));
        engine.renderer().set_gpu_timing(GpuTiming::Waves);
        engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        let times = timed_frame(engine, graph);
        assert_eq!(times.waves().iter().flatten().count(), 4101);
        assert_eq!(times.total(), Some(times.pass(pass).unwrap() + times.pass(step).unwrap()));
        assert_eq!(engine.words(data), [4100]);
    });
}

#[test]
fn a_dropped_frame_leaves_no_times_and_turning_timing_off_leaves_no_work() {
    on_both_featured(|engine| {
        let it = mixed(engine);
        engine.world().despawn(it.readback);
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        drop(engine.record_when_ready(it.graph, &[]).unwrap());
        engine.renderer().wait().unwrap();
        assert!(engine.renderer().gpu_times(it.graph).is_none());
        timed_frame(engine, it.graph);

        engine.renderer().set_gpu_timing(GpuTiming::Off);
        engine.run(it.graph).unwrap();
        let work = |it: Counters| (it.plans, it.recordings, it.bind_groups, it.allocations);
        let before = work(engine.counters());
        (0..10).for_each(|_| drop(engine.run(it.graph).unwrap()));
        assert!(engine.renderer().gpu_times(it.graph).is_none());
        assert_eq!((work(engine.counters()), before.0), (before, 1));
    });
}

#[test]
fn timed_waves_are_still_fused() {
    if !has_vulkan() {
        return;
    }
    let engine = &mut batching_engine();
    let graph = engine.spawn(Graph);
    let buffers = [(); 6].map(|()| engine.spawn(Buffer::of::<u32>(4)));
    for buffer in buffers {
        let pass = engine.increment(buffer);
        engine.spawn((pass, Repeat(2), PassOf(graph)));
    }
    engine.renderer().set_gpu_timing(GpuTiming::Waves);
    for _ in 0..8 {
        assert_eq!(timed_frame(engine, graph).waves().iter().flatten().count(), 2);
    }
    assert_eq!(engine.counters().batched_dispatches, if can_batch(engine) { 12 } else { 0 });
    assert_eq!(buffers.map(|buffer| engine.words(buffer)[0]), [16; 6]);
}

#[test]
fn an_outline_has_times_only_from_the_same_passes() {
    on_both_featured(|engine| {
        let it = mixed(engine);
        engine.insert(it.second, Name::new("second"));
        engine.renderer().set_gpu_timing(GpuTiming::Passes);
        let time = timed_frame(engine, it.graph).pass(it.second).unwrap();
        let outline = |engine: &mut Engine| {
            engine.record_when_ready(it.graph, &[]).unwrap().outline().to_string()
        };
        assert!(outline(engine).contains(&format!("\"second\": dispatch 64×1×1, {time:.1?}\n")));
        engine.world().despawn(it.first);
        assert!(outline(engine).contains("\"second\": dispatch 64×1×1\n"));
    });
}

#[test]
fn the_world_has_the_counters() {
    on_both(|engine| {
        assert_eq!(engine.world().resource::<Counters>().frames, 0);
        let it = mixed(engine);
        engine.run(it.graph).unwrap();
        engine.record_when_ready(it.graph, &[]).unwrap().submit().unwrap();
        let counters = *engine.world().resource::<Counters>();
        assert_eq!((counters.frames, counters.plans), (2, 1));
        assert!(counters.gpu_bytes >= 2 * 4096 * 4 && counters.cached_objects > 0);
    });
}
