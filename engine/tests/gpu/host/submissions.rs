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
                // The first attempt is dropped, and wgpu refuses the second.
                for attempt in round % 3..3 {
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
