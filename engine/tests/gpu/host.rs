//! Living inside someone else's frame.

mod exports;
mod imports;
mod ranges;
mod submissions;

use crate::support::*;
use heddle::*;

fn describe(size: u64, usage: wgpu::BufferUsages) -> wgpu::BufferDescriptor<'static> {
    wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false }
}

#[test]
fn a_partial_write_to_an_import_survives_and_keeps_the_rest() {
    on_both(|engine| {
        let import = engine.spawn(Import);
        let scratch = engine.spawn(Buffer::of::<u32>(64).transient_zeroed());
        let (add, export) = (
            engine.increment(scratch),
            engine.affine(scratch, 5, 0, View::of(import).bytes(256..512)),
        );
        let graph = engine.spawn((Graph, passes![add, export]));

        let prefilled = host_buffer(engine, &[9; 192]);
        let fresh = engine.renderer().device().create_buffer(&describe(768, prefilled.usage()));
        for (buffer, rest) in [(&fresh, 0), (&prefilled, 9)] {
            let report = engine
                .record_when_ready(graph, &[(import, buffer.into())])
                .unwrap()
                .submit()
                .unwrap();
            assert!(report.faults.is_empty());
            assert_eq!(host_read(engine, buffer), [[rest; 64], [5; 64], [rest; 64]].concat());
        }
        assert_eq!(engine.counters().plans, 1);
    });
}

#[test]
fn a_dropped_frame_changes_nothing() {
    on_both(|engine| {
        let [written, uploaded, once] = [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let ticks = engine.spawn(Buffer::of::<u32>(1).history());
        let (add, tick) =
            (engine.increment(once), engine.affine(View::of(ticks).previous(), 1, 1, ticks));
        let graph = engine
            .spawn((Graph, passes![(Upload::new(uploaded, &[2u32]), Once), (add, Once), tick]));
        let readback = engine.spawn((Readback::new(uploaded), Once, PassOf(graph)));
        engine.write(written, &[1u32]).unwrap();
        let ticket = engine.renderer().read(written).unwrap();

        for _ in 0..3 {
            drop(engine.record_when_ready(graph, &[]).unwrap());
        }
        assert!(engine.readbacks().is_empty() && ticket.try_take().is_none());

        assert_eq!(engine.run(graph).unwrap().passes, 4);
        drop(engine.record_when_ready(graph, &[]).unwrap());
        assert_eq!(engine.run(graph).unwrap().passes, 1);
        assert_eq!(engine.readbacks(), [(0, readback, vec![2])]);
        assert_eq!(ticket.try_take().unwrap().unwrap().elements::<u32>().unwrap(), [1]);
        assert_eq!((engine.words(once), engine.words(ticks)), (vec![1], vec![2]));
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn a_submission_that_wgpu_refuses_counts_as_dropped() {
    on_both(|engine| {
        let total = engine.spawn(Buffer::from_slice(&[10u32]));
        let add = engine.increment(total);
        let graph = engine.spawn((Graph, passes![(add, Once)]));
        let doomed = host_buffer(engine, &[0]);
        let mut encoder = engine.renderer().device().create_command_encoder(&Default::default());
        encoder.clear_buffer(&doomed, 0, None);
        let bad = encoder.finish();
        doomed.destroy();

        let error =
            engine.record_when_ready(graph, &[]).unwrap().submit_between([], [bad]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        engine.run(graph).unwrap();
        assert_eq!(engine.words(total), [11]);
    });
}

#[test]
fn the_host_works_on_an_export_before_and_after_the_frame() {
    on_both(|engine| {
        let shared = engine.spawn(Buffer::of::<u32>(2).exported());
        let add = engine.increment(shared);
        let graph = engine.spawn((Graph, passes![add]));
        engine.run(graph).unwrap();
        let Ok(HostObject::Buffer(export)) = engine.renderer().export(shared) else { panic!() };

        let (input, output) = (host_buffer(engine, &[40]), host_buffer(engine, &[0, 0]));
        let device = engine.renderer().device().clone();
        let copy = |from, to, bytes: u64| {
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(from, 0, to, 0, bytes);
            [encoder.finish()]
        };
        let frame = engine.record_when_ready(graph, &[]).unwrap();
        frame.submit_between(copy(&input, &export, 4), copy(&export, &output, 8)).unwrap();
        assert_eq!(host_read(engine, &output), [41, 2]);

        engine.poll();
        engine.insert(shared, Buffer::of::<u32>(3).exported());
        engine.run(graph).unwrap();
        assert!(
            matches!(engine.poll()[..], [Event::Exported { resource, .. }] if resource == shared)
        );
        let Ok(HostObject::Buffer(grown)) = engine.renderer().export(shared) else { panic!() };
        assert_eq!(host_read(engine, &grown), [42, 3, 1]);
    });
}

#[test]
fn a_frame_gives_the_export_that_follows_its_import() {
    on_both(|engine| {
        let screen = engine.spawn(Import);
        let shared = engine.spawn(Buffer::relative::<u8>(screen, 1.0).exported());
        let unused = engine.spawn(Buffer::new(4).exported());
        engine.renderer().export(unused).unwrap();
        let graph = engine.spawn((Graph, passes![CopyPass::new(screen, shared)]));
        for words in [&[1, 2][..], &[3, 4, 5]] {
            let imports = [(screen, HostObject::from(&host_buffer(engine, words)))];
            let frame = engine.record_when_ready(graph, &imports).unwrap();
            let Ok(HostObject::Buffer(export)) = frame.export(shared) else { panic!() };
            assert_eq!(frame.export(unused).unwrap_err().kind(), ErrorKind::WrongEntity);
            frame.submit().unwrap();
            assert_eq!(host_read(engine, &export), words);
        }
    });
}

#[test]
fn a_graph_with_imports_is_captured() {
    on_both(|engine| {
        let source = engine.spawn(Import);
        let copy = engine.spawn((Name::new("copy"), Buffer::new(8).transient()));
        let graph = engine.spawn((Graph, passes![CopyPass::new(source, copy)]));
        let imports = [(source, HostObject::from(&host_buffer(engine, &[6, 7])))];
        assert_eq!(engine.capture::<u32>(graph, &imports, "copy").unwrap(), [6, 7]);
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn destroying_an_export_frees_nothing_that_a_frame_uses() {
    on_both(|engine| {
        let (shared, copy) =
            (engine.spawn(Buffer::of::<u32>(1).exported()), engine.spawn(Buffer::of::<u32>(1)));
        let add = engine.increment(shared);
        let graph = engine.spawn((Graph, passes![add, CopyPass::new(shared, copy)]));
        engine.run(graph).unwrap();
        let Ok(HostObject::Buffer(export)) = engine.renderer().export(shared) else { panic!() };
        export.destroy();
        engine.renderer().wait().unwrap();

        let expected = match engine.renderer().executor() {
            Executor::Vulkan => (Ok(()), vec![2]),
            _ => (Err(ErrorKind::Device), vec![1]),
        };
        let outcome = engine.run(graph).map(drop).map_err(|error| error.kind());
        assert_eq!((outcome, engine.words(copy)), expected);
    });
}

#[test]
fn imports_that_cannot_work_are_refused_by_name() {
    on_both(|engine| {
        let [first, second] =
            ["first", "second"].map(|name| engine.spawn((Import, Name::new(name))));
        engine.refuses(Clear::new(first), ErrorKind::Import, &["\"first\" was not supplied"]);

        let graph = engine.spawn((Graph, passes![Clear::new(first)]));
        let unwritable =
            engine.renderer().device().create_buffer(&describe(4, wgpu::BufferUsages::COPY_SRC));
        let report = engine
            .record_when_ready(graph, &[(first, (&unwritable).into())])
            .unwrap()
            .submit()
            .unwrap();
        assert!(report.faults[0].to_string().contains("without the usage COPY_DST"));

        let buffer = HostObject::from(&host_buffer(engine, &[1]));
        let error = engine
            .record_when_ready(graph, &[(first, buffer.clone()), (second, buffer)])
            .err()
            .unwrap();
        assert!(error.to_string().contains("same object as \"first\""), "{error}");
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn the_world_and_the_renderer_may_be_on_different_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(Renderer, Changes, Ticket, Event)>();

    let (adapter, device, queue) = lasting_device();
    let mut renderer = Renderer::new(&adapter, &device, &queue, Options::default()).unwrap();
    let events = renderer.events().clone();
    let mut world = bevy_ecs::world::World::new();
    let data = world.spawn(Buffer::of::<u32>(1).transient()).id();
    let graph = world.spawn(Graph).id();
    let upload = world.spawn(PassOf(graph)).id();
    world.spawn((Readback::new(data), PassOf(graph)));

    let (send, changes) = std::sync::mpsc::channel();
    let render_thread = std::thread::spawn(move || {
        for changes in changes {
            renderer.apply(changes);
            renderer.record(graph, &[]).unwrap().submit().unwrap();
        }
        renderer.wait().unwrap();
    });
    for value in 0..10u8 {
        world.entity_mut(upload).insert(Upload::new(data, &[value; 4]));
        send.send(sync(&mut world)).unwrap();
    }
    drop(send);
    render_thread.join().unwrap();
    let first_byte =
        |event| if let Event::Readback { data, .. } = event { data[0] } else { u8::MAX };
    assert!(events.try_iter().map(first_byte).eq(0..10));
}

#[test]
fn dropping_everything_with_frames_in_flight_is_clean() {
    for executor in executors() {
        let mut engine = engine(Options::default().executor(executor));
        let data = engine.spawn(Buffer::of::<u32>(1 << 20));
        let add = engine.increment(data);
        let graph = engine.spawn((Graph, passes![add, Readback::new(View::of(data).bytes(..4))]));
        let events = engine.renderer().events().clone();
        (0..3).for_each(|_| drop(engine.record_when_ready(graph, &[]).unwrap().submit().unwrap()));
        let device = engine.renderer().device().clone();
        drop(engine);
        // A GPU's device outlives the test, so it has to be polled. Any other is destroyed here.
        if device.adapter_info().device_type != wgpu::DeviceType::Cpu {
            device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        }
        drop(device);
        assert_eq!(std::iter::from_fn(|| block_on(events.wait_async())).count(), 3);
    }
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn queued_work_on_a_destroyed_export_spoils_one_frame_only() {
    on_both(|engine| {
        let (shared, other) =
            (engine.spawn(Buffer::new(4).exported()), engine.spawn(Buffer::new(4)));
        let Ok(HostObject::Buffer(export)) = engine.renderer().export(shared) else { panic!() };
        let ticket = engine.renderer().read(shared).unwrap();
        engine.write(other, &[8u32]).unwrap();
        export.destroy();
        assert_eq!(engine.read::<u32>(other).unwrap_err().kind(), ErrorKind::Device);
        assert_eq!(engine.words(other), [8]);
        assert!(ticket.try_take().unwrap().is_err());
    });
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn waiting_covers_the_events_that_another_thread_is_sending() {
    on_both(|engine| {
        // Large, so that sending it takes the other thread a while.
        let buffer = engine.spawn(Buffer::of::<u32>(1 << 20));
        let graph = engine.spawn((Graph, passes![Readback::new(buffer)]));
        let device = engine.renderer().device().clone();
        let (running, ended) = std::sync::mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let _running = running;
            scope.spawn(move || {
                while ended.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {
                    device.poll(wgpu::PollType::Poll).unwrap();
                }
            });
            for frame in 0..30 {
                engine.run(graph).unwrap();
                assert_eq!(engine.poll().len(), 1, "frame {frame}");
            }
        });
    });
}
