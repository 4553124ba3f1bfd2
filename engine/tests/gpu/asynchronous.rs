//! The `async` forms of running, reading and waiting.

use crate::support::*;
use heddle::{bevy_ecs::relationship::RelationshipTarget, *};
use std::task::{Context, Waker};

/// Polls a future once, and drops it.
fn abandon(future: impl Future) {
    let _ = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()));
}

fn counter(engine: &mut Engine) -> [Entity; 2] {
    let data = engine.spawn(Buffer::from_slice(&[1u32, 2]));
    let pass = engine.increment(data);
    [data, engine.spawn((Graph, passes![pass]))]
}

#[test]
fn a_graph_runs_and_is_read() {
    on_both(|engine| {
        let [data, graph] = counter(engine);
        block_on(async {
            for expected in [[2, 3], [3, 4]] {
                assert!(engine.run_async(graph).await.unwrap().held_back.is_empty());
                assert_eq!(engine.read_async::<u32>(data).await.unwrap(), expected);
            }
        });
    });
}

#[test]
fn a_fault_is_the_runs_error() {
    on_both(|engine| {
        let pass = Dispatch::new(engine.spawn(Shader::wgsl("fn main(")));
        let graph = engine.spawn((Graph, passes![pass]));
        assert_eq!(block_on(engine.run_async(graph)).unwrap_err().kind(), ErrorKind::Shader);
    });
}

#[test]
fn a_frame_after_compiling_holds_nothing_back_and_its_events_follow_the_wait() {
    on_both(|engine| {
        let [data, graph] = counter(engine);
        let readback = engine.spawn((Readback::new(data), PassOf(graph)));
        let renderer = engine.renderer();
        block_on(renderer.compile_async(graph, &[])).unwrap();
        assert_eq!(renderer.counters().frames, 0);
        assert!(renderer.record(graph, &[]).unwrap().submit().unwrap().held_back.is_empty());
        block_on(renderer.wait_async()).unwrap();
        let events = Vec::from_iter(renderer.events().try_iter());
        let [Event::Readback { pass, data, .. }] = &events[..] else { panic!("{events:?}") };
        assert_eq!((*pass, data.elements::<u32>().unwrap()), (readback, vec![2, 3]));
    });
}

#[test]
fn futures_that_are_dropped_leave_the_engine_sound() {
    on_both(|engine| {
        let [data, graph] = counter(engine);
        engine.insert(data, Name::new("data"));
        abandon(engine.renderer().compile_async(graph, &[]));
        engine.run(graph).unwrap();
        abandon(engine.read_async::<u32>(data));
        // Its shaders are ready, so it gets as far as submitting its frame.
        abandon(engine.capture_async::<u32>(graph, &[], "data"));
        assert_eq!(engine.world().get::<Passes>(graph).unwrap().len(), 1);
        let captured = block_on(engine.capture_async::<u32>(graph, &[], "data"));
        assert_eq!(captured.unwrap(), [4, 5]);
    });
}

#[test]
fn a_stream_waits_for_room_in_turn_and_a_dropped_request_gives_its_turn_up() {
    on_both_with(Options::default().staging_bytes(1024), |engine| {
        let [data, graph] = [engine.spawn(Buffer::of::<u32>(256)), engine.spawn(Graph)];
        let stream = engine.renderer().stream();
        let first = block_on(stream.write_async(data, &[1u32; 256]));
        abandon(stream.write_async(data, &[2u32; 256]));
        let mut third = Box::pin(stream.write_async(data, &[3u32; 128]));
        assert!(third.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());

        engine.run(graph).unwrap();
        block_on(first.wait_async()).unwrap();
        assert!(stream.try_write(data, &[4u32]).is_none(), "it would overtake the third");
        let (_, read) = (block_on(third), block_on(stream.read_async(data)));
        engine.run(graph).unwrap();
        let words = block_on(read.wait_async()).unwrap().elements::<u32>().unwrap();
        assert_eq!(words, [[3; 128], [1; 128]].concat());
    });
}

#[test]
fn waiting_for_an_event_ends_with_the_renderer() {
    let events = engine(Options::default()).renderer().events().clone();
    assert!(block_on(events.wait_async()).is_none());
}

#[test]
fn an_engine_and_its_futures_can_move_between_threads() {
    fn send<T: Send>(future: T) -> T {
        future
    }
    let mut engine = engine(Options::default());
    let [data, graph] = counter(&mut engine);
    let words = block_on(send(async move {
        engine.run_async(graph).await?;
        engine.read_async::<u32>(data).await
    }));
    assert_eq!(words.unwrap(), [2, 3]);
}
