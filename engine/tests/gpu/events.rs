//! Events are never lost, and never pile up without bound.

use crate::support::*;
use heddle::*;

#[test]
fn a_backlog_stops_recording_until_it_is_taken() {
    on_both_with(Options::default().event_backlog(100_000), |engine| {
        let data = engine.spawn(Buffer::new(4096));
        let graph = engine.spawn((Graph, passes![Readback::new(data)]));
        for _ in 0..2 {
            let first = engine.counters().frames;
            let error = (0..30).find_map(|_| engine.run(graph).err()).expect("a refusal");
            assert_eq!(error.kind(), ErrorKind::Limit);
            assert!(error.to_string().contains("take them with `Engine::poll`"), "{error}");
            let end = engine.counters().frames;
            assert_eq!(engine.words(data).len(), 1024);
            let frames: Vec<_> = engine.readbacks().into_iter().map(|it| it.0).collect();
            assert_eq!((frames.len(), frames), (23, Vec::from_iter(first..end)));
        }
    });
}

#[test]
fn a_host_that_takes_its_events_may_have_larger_ones_than_the_limit() {
    on_both_with(Options::default().event_backlog(100), |engine| {
        let data = engine.spawn(Buffer::new(4096));
        let graph = engine.spawn((Graph, passes![Readback::new(data)]));
        let mut taken = 0;
        for _ in 0..20 {
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
            taken += engine.renderer().events().try_iter().count();
        }
        assert_eq!(taken + engine.readbacks().len(), 20);
    });
}

#[test]
fn a_check_sends_nothing_until_it_fails() {
    on_both(|engine| {
        let (data, graph) = (engine.spawn(Buffer::of::<u32>(1)), engine.spawn(Graph));
        let add = engine.increment(data);
        engine.spawn((add, PassOf(graph)));
        let below = |limit| {
            Check::new(data, move |data| match data.elements::<u32>()?[0] {
                count if count < limit => Ok(()),
                count => Err(Error::new(ErrorKind::Limit, format!("{count} is too many"))),
            })
        };
        let check = engine.spawn((below(2), Name::new("count"), PassOf(graph)));
        engine.run(graph).unwrap();
        assert_eq!(engine.readbacks(), []);
        let error = engine.run(graph).unwrap_err();
        assert_eq!(error.to_string(), "pass \"count\": 2 is too many");
        assert!(
            matches!(&engine.readbacks()[..], [(_, pass, words)] if *pass == check && *words == [2])
        );
        engine.insert(check, below(9));
        engine.run(graph).unwrap();
    });
}

#[test]
fn a_check_with_a_condition_follows_its_views() {
    on_both(|engine| {
        let [status, list] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let check = Check::new(status, |_| Err(Error::new(ErrorKind::Limit, "it is too long")));
        let graph = engine.spawn((Graph, passes![check.only_if([list], |it| it[0].bytes > 4)]));
        assert_eq!(engine.run(graph).unwrap().waves, 0);
        engine.insert(list, Buffer::of::<u32>(2));
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Limit);
    });
}
