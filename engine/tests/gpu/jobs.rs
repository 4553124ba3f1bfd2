//! Graphs that run in the background, and transfers that a second queue relays.

use crate::support::*;
use heddle::*;

/// Whether jobs and large streamed transfers should leave wgpu's queue. Of the drivers that tests run on, only NVIDIA's has others.
fn has_more_queues(engine: &mut Engine) -> bool {
    let renderer = engine.renderer();
    renderer.executor() == Executor::Vulkan && renderer.device().adapter_info().vendor == 0x10DE
}

#[track_caller]
fn assert_left_wgpu(engine: &mut Engine, submissions: u64) {
    let expected = if has_more_queues(engine) { submissions } else { 0 };
    assert_eq!(engine.counters().second_queue_submissions, expected);
}

#[test]
fn a_job_sees_its_inputs_as_they_were_and_its_results_arrive_as_a_whole() {
    on_both_featured(|engine| {
        let [input, first, second] =
            [1u32, 0, 0].map(|it| engine.spawn(Buffer::from_slice(&[it; 200])));
        let between = engine.spawn(Buffer::of::<u32>(200).transient());
        let (scale, shift) =
            (engine.affine(input, 10, 0, between), engine.affine(between, 1, 5, first));
        let rounds = (Group, Repeat(300), passes![engine.increment(second)]);
        let bake = engine.spawn((Graph, passes![scale, shift, rounds]));
        let frame = (Graph, passes![engine.increment(input)]);
        let frame = engine.spawn(frame);

        engine.run(frame).unwrap();
        engine.write(input, &[7u32]).unwrap();
        let job = engine.renderer().start(bake).unwrap();
        while {
            engine.run(frame).unwrap();
            !job.is_done()
        } {}
        assert_eq!([first, second].map(|it| engine.words(it)), [[0; 200]; 2]);
        assert_eq!(engine.renderer().finish(job).unwrap().fused, 1);
        assert_eq!(engine.words(first)[..2], [75, 25]);
        assert_eq!(engine.words(second), [300; 200]);
        assert!(engine.words(input)[1] > 2);
        assert_left_wgpu(engine, 1);
    });
}

#[test]
fn only_what_a_job_writes_comes_back_and_only_where_that_still_exists() {
    on_both_featured(|engine| {
        let [shared, shrunk, gone] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(128)));
        let targets = [View::of(shared).bytes(256..), shrunk.into(), gone.into()];
        let [a, b, c] = targets.map(|it| engine.increment(it));
        let graph = engine.spawn((Graph, passes![a, b, c]));
        let job = engine.renderer().start(graph).unwrap();
        engine.write(shared, &[9u32; 128]).unwrap();
        engine.insert(shrunk, Buffer::of::<u32>(3));
        engine.world().despawn(gone);
        engine.world().despawn(graph);
        engine.renderer().finish(job).unwrap();
        assert_eq!(engine.words(shared), [[9; 64], [1; 64]].concat());
        assert_eq!(engine.words(shrunk), [1; 3]);
    });
}

#[test]
fn a_job_does_all_that_a_frame_would() {
    on_both_featured(|engine| {
        let [left, right, count] =
            [1u32, 20, 3].map(|it| engine.spawn(Buffer::from_slice(&[it; 4])));
        let history = engine.spawn(Buffer::from_slice(&[5u32; 4]).history());
        let export = engine.spawn(Buffer::of::<u32>(4).exported());
        let picture = engine.spawn(Texture::new(wgpu::TextureFormat::Rgba8Unorm, 2, 1));
        let graph = engine.spawn(Graph);
        let (next, some) =
            (engine.affine(View::of(history).previous(), 2, 0, history), engine.increment(right));
        engine.spawn((next, PassOf(graph)));
        engine.spawn((Swap::new(left, right), PassOf(graph)));
        engine.spawn((some.indirect_threads(count), PassOf(graph)));
        engine.spawn((Upload::new(export, &[8u32; 4]), Once, PassOf(graph)));
        engine.spawn((RenderPass::new().clear_color(picture, [1.0, 0.0, 0.0, 1.0]), PassOf(graph)));
        let readback = engine.spawn((Readback::new(left), PassOf(graph)));

        let number = engine.counters().frames;
        let job = engine.renderer().start(graph).unwrap();
        engine.renderer().wait().unwrap();
        assert!(engine.poll().iter().all(|it| matches!(it, Event::Exported { .. })));
        engine.renderer().finish(job).unwrap();
        assert_eq!(engine.readbacks(), [(number, readback, vec![20; 4])]);
        assert_eq!(
            [left, right, history, export].map(|it| engine.words(it)),
            [20, 2, 10, 8].map(|it| [it; 4])
        );
        assert_eq!(engine.words(picture), [0xFF0000FF; 2]);
        assert_left_wgpu(engine, 1);

        assert_eq!(engine.run(graph).unwrap().passes, 5);
        assert_eq!(
            [left, right, history].map(|it| engine.words(it)),
            [2, 21, 20].map(|it| [it; 4])
        );
    });
}

#[test]
fn jobs_can_overlap_and_be_dropped() {
    on_both_featured(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1 << 18));
        let (graph, idle) = ((Graph, passes![engine.increment(data)]), engine.spawn(Graph));
        let graph = engine.spawn(graph);
        let [first, second, third] = [(); 3].map(|()| engine.renderer().start(graph).unwrap());
        drop(second);
        [third, first].into_iter().for_each(|job| _ = engine.renderer().finish(job).unwrap());
        assert_eq!(engine.words(data), vec![1; 1 << 18]);
        for _ in 0..40 {
            engine.run(idle).unwrap();
        }
        assert!(engine.counters().gpu_bytes < 4 << 20, "{:?}", engine.counters());
        let _outlives_its_renderer = engine.renderer().start(graph).unwrap();
        *engine = featured_engine(Options::default());
    });
}

#[test]
fn a_job_that_cannot_run_whole_is_refused() {
    on_both_featured(|engine| {
        let (data, import) =
            (engine.spawn(Buffer::of::<u32>(4)), engine.spawn((Import, Name::new("screen"))));
        let sound = engine.increment(data);
        let graph = engine.spawn((Graph, passes![sound.clone(), Clear::new(import)]));
        let error = engine.renderer().start(graph).err().unwrap();
        assert!(
            error.kind() == ErrorKind::Import && error.to_string().contains("screen"),
            "{error}"
        );
        assert_eq!(engine.renderer().start(data).err().unwrap().kind(), ErrorKind::WrongEntity);

        let graph = engine.spawn((Graph, passes![sound]));
        let job = engine.renderer().start(graph).unwrap();
        let error = featured_engine(Options::default()).renderer().finish(job).unwrap_err();
        assert!(error.to_string().contains("another renderer"), "{error}");
        assert_eq!(engine.words(data), [0; 4]);
    });
}

#[test]
fn a_job_with_a_callback_stays_on_wgpus_queue() {
    on_both_featured(|engine| {
        let data = engine.spawn(Buffer::from_slice(&[4u32; 4]));
        let clear = Callback::new(|encoder, lent| {
            let data = lent.buffer("data")?;
            encoder.clear_buffer(data.buffer(), data.offset(), Some(16));
            Ok(())
        });
        let graph = (Graph, passes![clear.overwrite("data", data), engine.increment(data)]);
        let graph = engine.spawn(graph);
        let job = engine.renderer().start(graph).unwrap();
        assert_eq!(engine.words(data), [4; 4]);
        engine.renderer().finish(job).unwrap();
        assert_eq!(engine.words(data), [1; 4]);
        assert_left_wgpu(engine, 0);
    });
}

/// Large enough to be relayed.
const WORDS: u32 = 300_000;

fn words_of(frame: u32) -> Vec<u32> {
    (0..WORDS).map(|it| it.wrapping_mul(2 * frame + 1)).collect()
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn large_frames_of_a_conveyor_keep_their_order() {
    on_both_featured(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(WORDS as usize));
        let picture = engine.spawn(Texture::new(wgpu::TextureFormat::R32Uint, 600, 500));
        let graph = (Graph, passes![engine.increment(data), CopyPass::new(data, picture)]);
        let (conveyor, deliveries) = Conveyor::new(engine.spawn(graph));
        let mut conveyor = conveyor.input(data).output(picture).slots(4);
        let reader = std::thread::spawn(|| {
            Vec::from_iter(deliveries.map(|it| it.unwrap().read::<u32>(0).unwrap()))
        });
        for frame in 0..12 {
            let mut inputs = conveyor.stage(engine.renderer()).unwrap();
            // An input that is left alone keeps what the last frame made of it.
            if frame % 2 == 0 {
                inputs.write(0, &words_of(frame)).unwrap();
            }
            conveyor.submit(engine.renderer(), inputs, &[]).unwrap();
        }
        drop(conveyor);
        for (frame, found) in (0..).zip(reader.join().unwrap()) {
            assert!(
                found.into_iter().eq(words_of(frame & !1).into_iter().map(|it| it + 1 + frame % 2)),
                "{frame}"
            );
        }
        let outputs = if has_more_queues(engine) { 12 } else { 0 };
        assert_eq!(engine.counters().second_queue_submissions, outputs);
    });
}

#[test]
fn large_streamed_transfers_keep_their_order_through_a_cancelled_frame() {
    on_both_featured(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(WORDS as usize));
        let graph = (Graph, passes![engine.increment(data)]);
        let (graph, stream) = (engine.spawn(graph), engine.renderer().stream());
        let mut tickets = Vec::new();
        for frame in 0..6 {
            let (before, written) = (stream.read(data), stream.write(data, &words_of(frame)));
            tickets.push((before, written, stream.read(data)));
            if frame == 3 {
                drop(engine.record_when_ready(graph, &[]).unwrap());
            }
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        }
        engine.renderer().wait().unwrap();
        for (frame, (before, written, after)) in (0..).zip(tickets) {
            let [before, after] =
                [before, after].map(|it| it.wait().unwrap().elements::<u32>().unwrap());
            let last = if frame == 0 {
                vec![0; WORDS as usize]
            } else {
                words_of(frame - 1).iter().map(|it| it + 1).collect()
            };
            assert!(
                written.wait().is_ok() && before == last && after == words_of(frame),
                "{frame}"
            );
        }
        assert_left_wgpu(engine, 3 * 6 + 1);
    });
}
