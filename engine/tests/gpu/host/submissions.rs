//! Several frames in one submission.

use crate::support::*;
use heddle::*;

/// Three graphs, each of which rests on what the others' frames leave behind.
struct Chain {
    graphs: [Entity; 3],
    lasting: [Entity; 5],
    import: Entity,
    step: Entity,
}

impl Chain {
    fn new(engine: &mut Engine) -> Self {
        let one = || Buffer::from_slice(&[1u32]);
        let lasting @ [history, front, back, sum, export] =
            [one().history(), one(), one(), one(), one().exported()].map(|it| engine.spawn(it));
        let (import, graphs) = (engine.spawn(Import), [(); 3].map(|()| engine.spawn(Graph)));
        let passes = [
            (engine.affine(View::of(history).previous(), 2, 1, history), 0),
            (engine.affine(history, 3, 0, back), 1),
            (engine.affine(front, 1, 5, export), 2),
            (engine.affine(sum, 1, 0, import), 2),
        ];
        let [step, ..] = passes.map(|(pass, graph)| engine.spawn((pass, PassOf(graphs[graph]))));
        let once = engine.increment(sum);
        engine.spawn((once, Once, PassOf(graphs[0])));
        engine.spawn((Swap::new(front, back), PassOf(graphs[1])));
        engine.spawn((Readback::new(export), PassOf(graphs[2])));
        Chain { graphs, lasting, import, step }
    }

    fn state(&self, engine: &mut Engine) -> String {
        engine.renderer().wait().unwrap();
        let data = |event| if let Event::Readback { data, .. } = event { Some(data) } else { None };
        let readbacks = Vec::from_iter(engine.poll().into_iter().filter_map(data));
        format!("{readbacks:?} {:?}", self.lasting.map(|it| engine.words(it)))
    }
}

#[test]
fn frames_that_share_a_submission_do_what_they_would_apart_and_are_cancelled_together() {
    for executor in executors() {
        let engines = &mut [(); 2].map(|()| engine(Options::default().executor(executor)));
        let chains = engines.each_mut().map(Chain::new);
        let rng = &mut fastrand::Rng::with_seed(3);
        for round in 0..24 {
            let order =
                Vec::from_iter((0..rng.usize(2..6)).map(|_| (rng.usize(..3), rng.u64(..2))));
            let mut states = Vec::new();
            for (is_shared, (engine, chain)) in
                [false, true].into_iter().zip(engines.iter_mut().zip(&chains))
            {
                engine.insert(chain.step, Params::new().with("a", 2u32).with("c", round));
                engine.write(chain.lasting[2], &[round]).unwrap();
                let imports = [(chain.import, HostObject::from(&host_buffer(engine, &[0])))];
                let (doomed, renderer) = (host_buffer(engine, &[0]), engine.renderer());
                let instances =
                    order.iter().map(|&(graph, camera)| Instance::new(chain.graphs[graph], camera));
                if !is_shared {
                    instances.for_each(|it| {
                        _ = renderer.record_when_ready(it, &imports).unwrap().submit().unwrap()
                    });
                    states.push(chain.state(engine));
                    continue;
                }
                // The first attempt is dropped, and wgpu refuses the second. A browser would do that too late.
                for attempt in (round % 3..3).filter(|&it| it != 1 || !IS_IN_BROWSER) {
                    let (frames, mut encoder) = (
                        renderer.counters().frames,
                        renderer.device().create_command_encoder(&Default::default()),
                    );
                    let mut submission = renderer.submission();
                    for (number, instance) in (frames..).zip(instances.clone()) {
                        assert_eq!(submission.next_number(), number);
                        assert_eq!(
                            *submission.record_when_ready(instance, &imports).unwrap().faults,
                            []
                        );
                        assert!(submission.record(chain.import, &[]).is_err());
                    }
                    assert_eq!(
                        submission.imports_written().len(),
                        usize::from(order.iter().any(|it| it.0 == 2))
                    );
                    match attempt {
                        0 => drop(submission),
                        1 => {
                            encoder.clear_buffer(&doomed, 0, None);
                            let refused = encoder.finish();
                            doomed.destroy();
                            submission.submit_between([refused], []).unwrap_err();
                        }
                        _ => submission.submit().unwrap(),
                    }
                    assert_eq!(
                        renderer.counters().frames,
                        frames + u64::from(attempt == 2) * order.len() as u64
                    );
                }
                states.push(chain.state(engine));
            }
            assert_eq!(states[0], states[1], "{executor}, round {round}");
        }
    }
}

#[test]
fn a_cancelled_submission_leaves_streamed_writes_and_resized_buffers_as_they_should_be() {
    on_both(|engine| {
        let import = engine.spawn(Import);
        let relative = || Buffer::relative::<u32>(import, 1.0);
        let lasting @ [front, back, history] =
            [relative(), relative(), relative().history()].map(|it| engine.spawn(it));
        let step = engine.affine(View::of(history).previous(), 1, 1, history);
        let graph = engine.spawn((Graph, passes![step, Swap::new(front, back)]));
        let [small, large] =
            [1, 2].map(|len| [(import, HostObject::from(&host_buffer(engine, &vec![0; len])))]);
        engine.record_when_ready(graph, &small).unwrap().submit().unwrap();
        engine.write(front, &[10u32]).unwrap();
        engine.write(back, &[20u32]).unwrap();

        for (imports, word) in [(&small, 30u32), (&large, 40)] {
            let stream = engine.renderer().stream();
            let mut submission = engine.renderer().submission();
            submission.record_when_ready(graph, &small).unwrap();
            let ticket = stream.write(back, &[word]);
            submission.record_when_ready(graph, imports).unwrap();
            drop(submission);
            assert_eq!(lasting.map(|it| engine.words(it)[0]), [10, word, 1]);
            ticket.wait().unwrap();
        }
    });
}

#[test]
fn an_event_that_arrives_after_a_cancelled_submission_is_no_backlog() {
    on_both_with(Options::default().event_backlog(1), |engine| {
        let (data, idle) = (engine.spawn(Buffer::of::<u32>(4)), engine.spawn(Graph));
        let graph = engine.spawn((Graph, passes![Readback::new(data)]));
        engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        let mut submission = engine.renderer().submission();
        (0..2).for_each(|_| _ = submission.record(idle, &[]).unwrap());
        drop(submission);
        engine.renderer().wait().unwrap();
        engine.record_when_ready(idle, &[]).unwrap().submit().unwrap();
        assert_eq!(engine.readbacks().len(), 1);
    });
}
