//! Imports that are ranges of one buffer.

use crate::support::*;
use heddle::*;

fn words(buffer: &wgpu::Buffer, start: usize) -> HostObject {
    HostObject::range(buffer, 4 * start as u64..4 * (start + 8) as u64)
}

#[test]
fn ranges_at_any_offset_are_read_and_written_and_their_neighbours_are_kept() {
    on_both(|engine| {
        let [a, b, c] = [(); 3].map(|()| engine.spawn(Import));
        let (scale, add) = (engine.affine(a, 2, 0, b), engine.increment(a));
        let graph = engine.spawn((
            Graph,
            passes![scale, CopyPass::new(b, c), add, Readback::new(View::of(c).bytes(4..8))],
        ));
        let mut expected = Vec::from_iter(0..256u32);
        let slab = host_buffer(engine, &expected);
        for starts in [
            [0, 64, 128],
            [0, 64, 128],
            [64, 0, 192],
            [1, 9, 17],
            [1, 9, 17],
            [33, 128, 4],
            [0, 64, 128],
        ] {
            let imports =
                Vec::from_iter([a, b, c].into_iter().zip(starts.map(|it| words(&slab, it))));
            assert_eq!(
                *engine.record_when_ready(graph, &imports).unwrap().submit().unwrap().faults,
                []
            );
            for [a, b, c] in (0..8).map(|index| starts.map(|start| start + index)) {
                (expected[b], expected[c], expected[a]) =
                    (2 * expected[a], 2 * expected[a], expected[a] + 1);
            }
            assert_eq!(engine.readbacks()[0].2, [expected[starts[2] + 1]]);
            assert_eq!(host_read(engine, &slab), expected, "{starts:?}");
        }
    });
}

#[test]
fn a_range_is_copied_only_if_it_cannot_be_used_in_place() {
    on_both(|engine| {
        let (import, out) = (engine.spawn(Import), engine.spawn(Buffer::of::<u32>(8)));
        let read = engine.affine(import, 1, 0, out);
        let graph = engine.spawn((Graph, passes![read]));
        let slab = host_buffer(engine, &Vec::from_iter(0..128));
        let plain =
            super::describe(512, wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST);
        let plain = engine.renderer().device().create_buffer(&plain);
        let mut run = |object| {
            let before = engine.counters().allocations;
            engine.record_when_ready(graph, &[(import, object)]).unwrap().submit().unwrap();
            (engine.counters().allocations - before, engine.words(out)[7])
        };
        run(words(&slab, 0));
        let outcomes =
            [words(&slab, 64), words(&slab, 65), words(&slab, 67), words(&plain, 64)].map(run);
        assert_eq!(outcomes, [(0, 71), (1, 72), (0, 74), (1, 0)]);
    });
}

#[test]
fn a_range_is_written_in_place() {
    on_both(|engine| {
        let (import, slab) = (engine.spawn(Import), host_buffer(engine, &[5; 128]));
        let add = engine.increment(import);
        let graph = engine.spawn((Graph, passes![Clear::new(import), add]));
        let allocations =
            [(&host_buffer(engine, &[0; 8])).into(), words(&slab, 64)].map(|object| {
                engine.record_when_ready(graph, &[(import, object)]).unwrap().submit().unwrap();
                engine.counters().allocations
            });
        assert_eq!(allocations[0], allocations[1]);
        assert_eq!(host_read(engine, &slab)[63..73], [5, 1, 1, 1, 1, 1, 1, 1, 1, 5]);
    });
}

#[test]
fn ranges_that_overlap_or_do_not_fit_are_refused() {
    on_both(|engine| {
        let (graph, [a, b]) = (engine.spawn(Graph), [(); 2].map(|()| engine.spawn(Import)));
        let slab = host_buffer(engine, &[0; 16]);
        let uncopyable = engine
            .renderer()
            .device()
            .create_buffer(&super::describe(64, wgpu::BufferUsages::STORAGE));
        let cases = [
            (words(&slab, 7), "the same object"),
            ((&slab).into(), "the same object"),
            (words(&slab, 9), "bytes 36..68 of a buffer of 64"),
            (HostObject::range(&slab, 34..38), "multiples of 4"),
            (words(&uncopyable, 0), "COPY_SRC and COPY_DST"),
        ];
        for (object, mention) in cases {
            let error = engine
                .record_when_ready(graph, &[(a, words(&slab, 0)), (b, object)])
                .err()
                .unwrap();
            assert!(error.to_string().contains(mention), "{error}");
        }
        engine
            .record_when_ready(graph, &[(a, words(&slab, 0)), (b, words(&slab, 8))])
            .unwrap()
            .submit()
            .unwrap();
    });
}
