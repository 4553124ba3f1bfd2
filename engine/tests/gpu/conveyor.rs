//! Frames carried through graphs by a `Conveyor`, on both executors.

use crate::support::*;
use heddle::wgpu::TextureFormat;
use heddle::*;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// `target = source * 3 + 1`, through a transient.
struct Tripler {
    source: Entity,
    target: Entity,
    graph: Entity,
    pass: Entity,
}

impl Tripler {
    fn new(engine: &mut Engine, len: usize) -> Self {
        let source = engine.spawn(Buffer::of::<u32>(len));
        let between = engine.spawn(Buffer::relative::<u32>(source, 1.0).transient());
        let target = engine.spawn(Buffer::relative::<u32>(source, 1.0));
        let graph = engine.spawn((Graph, passes![CopyPass::new(source, between)]));
        let affine = engine.affine(between, 3, 1, target);
        Tripler { source, target, graph, pass: engine.spawn((affine, PassOf(graph))) }
    }

    fn conveyor(&self, slots: usize) -> (Conveyor, Deliveries) {
        let (conveyor, deliveries) = Conveyor::new(self.graph);
        (conveyor.input(self.source).output(self.target).slots(slots), deliveries)
    }
}

fn words(frame: u32, len: usize) -> Vec<u32> {
    (0..len as u32).map(|index| frame * 1000 + index).collect()
}

fn tripled(frame: u32, len: usize) -> Vec<u32> {
    words(frame, len).iter().map(|word| word * 3 + 1).collect()
}

fn send<T: bytemuck::NoUninit>(engine: &mut Engine, conveyor: &mut Conveyor, data: &[T]) {
    let mut inputs = conveyor.stage(engine.renderer()).unwrap();
    inputs.write(0, data).unwrap();
    conveyor.submit(engine.renderer(), inputs, &[]).unwrap();
}

/// It waits with and without blocking in turn, where it can.
fn next(deliveries: &mut Deliveries) -> Option<Result<Outputs>> {
    thread_local!(static BLOCKS: Cell<bool> = const { Cell::new(true) });
    match BLOCKS.replace(!BLOCKS.get()) && !IS_IN_BROWSER {
        true => deliveries.next(),
        false => block_on(deliveries.next_async()),
    }
}

fn next_words(deliveries: &mut Deliveries) -> Vec<u32> {
    next(deliveries).unwrap().unwrap().read(0).unwrap()
}

#[test]
fn results_come_in_order_with_their_own_parameters() {
    on_both(|engine| {
        for slots in [1, 2, 5] {
            let tripler = Tripler::new(engine, 300);
            let (mut conveyor, mut deliveries) = tripler.conveyor(slots);
            let mut results = Vec::new();
            for frame in 0..12 {
                assert_eq!(conveyor.is_full(), frame as usize >= slots);
                if conveyor.is_full() {
                    results.push(next_words(&mut deliveries));
                }
                engine.world().get_mut::<Params>(tripler.pass).unwrap().set("c", frame);
                send(engine, &mut conveyor, &words(frame, 300));
            }
            drop(conveyor);
            results.extend(
                std::iter::from_fn(|| next(&mut deliveries))
                    .map(|outputs| outputs.unwrap().read(0).unwrap()),
            );
            let expected = |frame| words(frame, 300).iter().map(|it| it * 3 + frame).collect();
            assert_eq!(results, (0..12).map(expected).collect::<Vec<Vec<_>>>());
        }
    });
}

#[test]
fn a_steady_stream_plans_records_and_allocates_nothing() {
    on_both(|engine| {
        let (mut conveyor, mut deliveries) = Tripler::new(engine, 5000).conveyor(3);
        let mut run = |frames: std::ops::Range<u32>| {
            for frame in frames {
                if conveyor.is_full() {
                    assert_eq!(next_words(&mut deliveries), tripled(frame - 3, 5000));
                }
                send(engine, &mut conveyor, &words(frame, 5000));
            }
            let it = engine.counters();
            (it.plans, it.recordings, it.bind_groups, it.allocations, it.gpu_bytes)
        };
        assert_eq!(run(0..40), run(40..240));
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_slow_reader_holds_back_the_writer() {
    on_both(|engine| {
        let (mut conveyor, deliveries) = Tripler::new(engine, 64).conveyor(2);
        let finished = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for (frame, outputs) in (0..).zip(deliveries) {
                    let outputs = outputs.unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(2));
                    assert_eq!(outputs.frame(), u64::from(frame));
                    assert_eq!(outputs.read::<u32>(0).unwrap(), tripled(frame, 64));
                    finished.fetch_add(1, SeqCst);
                }
            });
            for frame in 0..20 {
                send(engine, &mut conveyor, &words(frame, 64));
                assert!(finished.load(SeqCst) + 2 > frame as usize);
            }
            drop(conveyor);
        });
        assert_eq!(finished.into_inner(), 20);
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn other_threads_fill_frames_and_the_order_is_that_submitted() {
    on_both(|engine| {
        let (mut conveyor, mut deliveries) = Tripler::new(engine, 64).conveyor(3);
        let fillers = [0, 1, 2].map(|frame| {
            let mut inputs = conveyor.stage(engine.renderer()).unwrap();
            std::thread::spawn(move || inputs.write(0, &words(frame, 64)).map(|()| inputs))
        });
        assert!(deliveries.try_next().is_none());
        for filler in fillers.into_iter().rev() {
            conveyor.submit(engine.renderer(), filler.join().unwrap().unwrap(), &[]).unwrap();
        }
        for frame in [2, 1, 0] {
            let outputs = std::iter::repeat_with(|| deliveries.try_next()).flatten().next();
            assert_eq!(outputs.unwrap().unwrap().read::<u32>(0).unwrap(), tripled(frame, 64));
        }
    });
}

#[test]
fn sizes_change_with_frames_under_way_and_memory_follows() {
    on_both(|engine| {
        let tripler = Tripler::new(engine, 1);
        let (mut conveyor, mut deliveries) = tripler.conveyor(3);
        let lens = [10, 10, 1 << 20, 1 << 20, 0, 7, 900, 0, 1 << 20].into_iter().chain([3; 100]);
        let mut expected = (0..).zip(lens.clone()).map(|(frame, len)| tripled(frame, len));
        for (frame, len) in (0..).zip(lens) {
            if conveyor.is_full() {
                assert!(Some(next_words(&mut deliveries)) == expected.next());
            }
            engine.insert(tripler.source, Buffer::of::<u32>(len));
            send(engine, &mut conveyor, &words(frame, len));
        }
        // Less than one large frame is left, besides a heap that is too small to be worth shrinking.
        let counters = engine.counters();
        assert!(counters.gpu_bytes - counters.transient_bytes < 4 << 20, "{counters:?}");
    });
}

#[test]
fn odd_sizes_and_parts_of_textures_travel_in_their_own_type() {
    on_both(|engine| {
        let texture = Texture::new(TextureFormat::R16Uint, 37, 5);
        let [source, target] = [(); 2].map(|()| engine.spawn(texture.clone()));
        let bytes = engine.spawn(Buffer::new(7));
        let graph = engine.spawn((Graph, passes![CopyPass::new(source, target)]));
        let corner = View::of(target).boxed([35, 3, 0], [2, 2, 1]);
        let (conveyor, mut deliveries) = Conveyor::new(graph);
        let mut conveyor = conveyor.input(source).input(bytes);
        conveyor = conveyor.output(target).output(corner).output(bytes);

        for frame in 0..5u16 {
            let texels: Vec<u16> = (0..37 * 5).map(|index| frame * 1000 + index).collect();
            let mut inputs = conveyor.stage(engine.renderer()).unwrap();
            assert_eq!(inputs.runs(0).unwrap().count(), 5);
            for (mut run, row) in inputs.runs(0).unwrap().zip(texels.chunks(37)) {
                run.copy_from_slice(bytemuck::cast_slice(row));
            }
            inputs.write(1, &[frame as u8 + 1; 7]).unwrap();
            conveyor.submit(engine.renderer(), inputs, &[]).unwrap();

            let outputs = next(&mut deliveries).unwrap().unwrap();
            let rows = texels.chunks(37).map(bytemuck::cast_slice::<_, u8>);
            assert!(outputs.runs(0).unwrap().eq(rows));
            assert_eq!(outputs.read::<u16>(1).unwrap(), [146, 147, 183, 184].map(|it| texels[it]));
            assert_eq!(outputs.read::<u8>(2).unwrap(), [frame as u8 + 1; 7]);
        }
    });
}

#[test]
fn outputs_are_read_after_history_and_swaps() {
    on_both(|engine| {
        let [source, front, back] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let history = engine.spawn(Buffer::of::<u32>(1).history());
        let graph = engine.spawn((
            Graph,
            passes![
                CopyPass::new(source, history),
                CopyPass::new(source, back),
                Swap::new(front, back),
            ],
        ));
        let (conveyor, mut deliveries) = Conveyor::new(graph);
        let mut conveyor = conveyor.input(source).output(history).output(front).output(back);
        for frame in 1..8u32 {
            send(engine, &mut conveyor, &[frame]);
            let outputs = next(&mut deliveries).unwrap().unwrap();
            let values = [0, 1, 2].map(|output| outputs.read::<u32>(output).unwrap()[0]);
            assert_eq!(values, [frame, frame, frame - 1]);
        }
    });
}

#[test]
fn an_input_left_alone_keeps_its_contents_and_a_dropped_frame_changes_nothing() {
    on_both(|engine| {
        let tripler = Tripler::new(engine, 4);
        let (mut conveyor, mut deliveries) = tripler.conveyor(2);
        send(engine, &mut conveyor, &words(1, 4));
        send(engine, &mut conveyor, &words(2, 4));
        assert_eq!([(); 2].map(|()| next_words(&mut deliveries)), [tripled(1, 4), tripled(2, 4)]);
        for _ in 0..3 {
            conveyor.stage(engine.renderer()).unwrap().write(0, &words(9, 4)).unwrap();
            let inputs = conveyor.stage(engine.renderer()).unwrap();
            conveyor.submit(engine.renderer(), inputs, &[]).unwrap();
            assert_eq!(next_words(&mut deliveries), tripled(2, 4));
        }
        // A write from outside comes before the frame's own inputs.
        engine.write(tripler.source, &words(7, 4)).unwrap();
        send(engine, &mut conveyor, &words(3, 4));
        assert_eq!(next_words(&mut deliveries), tripled(3, 4));
    });
}

#[test]
fn frames_reach_imports_and_need_no_reader() {
    on_both(|engine| {
        let (source, import) = (engine.spawn(Buffer::of::<u32>(2)), engine.spawn(Import));
        let graph = engine.spawn((Graph, passes![CopyPass::new(source, import)]));
        let screen = host_buffer(engine, &[0, 0]);
        let (conveyor, deliveries) = Conveyor::new(graph);
        let mut conveyor = conveyor.input(source).output(source);
        drop(deliveries);
        for frame in 0..8 {
            let mut inputs = conveyor.stage(engine.renderer()).unwrap();
            inputs.write(0, &words(frame, 2)).unwrap();
            conveyor.submit(engine.renderer(), inputs, &[(import, (&screen).into())]).unwrap();
        }
        assert_eq!(host_read(engine, &screen), words(7, 2));
    });
}

#[test]
fn mistakes_deliver_nothing_and_free_their_slot() {
    on_both(|engine| {
        let tripler = Tripler::new(engine, 4);
        let (mut conveyor, mut deliveries) = tripler.conveyor(1);
        let mentions = |error: Error, text| assert!(error.to_string().contains(text), "{error}");

        let mut inputs = conveyor.stage(engine.renderer()).unwrap();
        mentions(inputs.write(0, &[1u32]).unwrap_err(), "4 bytes, and input 0 has 16");
        mentions(inputs.write(1, &[1u32]).unwrap_err(), "no input 1");
        inputs.write(0, &words(0, 4)).unwrap();
        engine.insert(tripler.source, Buffer::of::<u32>(5));
        mentions(conveyor.submit(engine.renderer(), inputs, &[]).unwrap_err(), "changed its size");

        let inputs = conveyor.stage(engine.renderer()).unwrap();
        let error = tripler.conveyor(1).0.submit(engine.renderer(), inputs, &[]).unwrap_err();
        mentions(error, "another conveyor");

        let faulty = engine.spawn((Clear::new(tripler.graph), PassOf(tripler.graph)));
        let inputs = conveyor.stage(engine.renderer()).unwrap();
        let error = conveyor.submit(engine.renderer(), inputs, &[]).unwrap_err();
        assert_eq!(error.pass(), Some(faulty));
        engine.world().despawn(faulty);

        let transient = engine.spawn(Buffer::new(4).transient());
        let staged = Conveyor::new(tripler.graph).0.input(transient).stage(engine.renderer());
        mentions(staged.err().unwrap(), "is transient");

        assert_eq!(engine.counters().frames, 0);
        send(engine, &mut conveyor, &words(1, 5));
        let outputs = next(&mut deliveries).unwrap().unwrap();
        assert_eq!(outputs.read::<u32>(0).unwrap(), tripled(1, 5));
        mentions(outputs.read::<u64>(0).unwrap_err(), "not a whole number");
        mentions(outputs.read::<u32>(1).unwrap_err(), "no output 1");
    });
}

#[test]
fn nothing_is_delivered_while_a_pass_waits_for_something_to_load() {
    on_both(|engine| {
        let tripler = Tripler::new(engine, 4);
        let late = engine.spawn((Name::new("late"), Loading, PassOf(tripler.graph)));
        let (mut conveyor, mut deliveries) = tripler.conveyor(2);
        let inputs = conveyor.stage(engine.renderer()).unwrap();
        let error = conveyor.submit(engine.renderer(), inputs, &[]).unwrap_err();
        assert_eq!(error.pass(), Some(late));
        assert!(error.to_string().contains("still loading"), "{error}");

        engine.world().despawn(late);
        send(engine, &mut conveyor, &words(1, 4));
        assert_eq!(next_words(&mut deliveries), tripled(1, 4));
    });
}

#[test]
fn a_lost_device_is_an_error() {
    for executor in executors() {
        let (adapter, device, queue) = lasting_device();
        let options = Options::default().executor(executor);
        let engine = &mut Engine::new(&adapter, &device, &queue, options).unwrap();
        let (mut conveyor, mut deliveries) = Tripler::new(engine, 4).conveyor(3);
        let mut round_trip = |frame| -> Result<Vec<u32>> {
            // In a browser, wgpu throws if a device is destroyed under memory that is mapped.
            if frame == 3 && IS_IN_BROWSER {
                device.destroy();
            }
            let mut inputs = conveyor.stage(engine.renderer())?;
            inputs.write(0, &words(frame, 4))?;
            if frame == 3 {
                device.destroy();
            }
            conveyor.submit(engine.renderer(), inputs, &[])?;
            next(&mut deliveries).unwrap()?.read(0)
        };
        (0..3).for_each(|frame| assert_eq!(round_trip(frame).unwrap(), tripled(frame, 4)));
        // The slots still hold those results, which must not be delivered again.
        (3..9).for_each(|frame| {
            assert_eq!(round_trip(frame).unwrap_err().kind(), ErrorKind::DeviceLost)
        });

        let (adapter, device, queue) = lasting_device();
        engine.renderer().replace_device(&adapter, &device, &queue).unwrap();
        for frame in 0..6 {
            send(engine, &mut conveyor, &words(frame, 4));
            assert_eq!(next_words(&mut deliveries), tripled(frame, 4));
        }
    }
}
