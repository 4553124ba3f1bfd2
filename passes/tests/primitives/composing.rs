//! The primitives among other passes, and on buffers whose sizes they aren't told.

use crate::{scan::sums_before, support::*};
use heddle::*;
use heddle_passes::{Scalar::U32, *};

#[test]
fn a_repeated_scan_starts_afresh_each_round() {
    let words = random_words(20_011);
    on_both(|engine| {
        let [found, _] = run(engine, [&words, &words], |[a, b]| {
            (Group, Repeat(3), passes![Scan::exclusive(U32, a, b), CopyPass::new(b, a)])
        });
        assert_same(&found, &sums_before(&sums_before(&sums_before(&words))));
    });
}

#[test]
fn a_compacted_transient_is_reduced_by_its_count() {
    let flags: Vec<_> = random_words(9001).iter().map(|word| word % 2).collect();
    let expected = (0..).zip(&flags).map(|(index, flag)| index * flag).sum::<u32>();
    on_both(|engine| {
        let indices = engine.spawn(Buffer::of::<u32>(flags.len()).transient());
        let kept = engine.spawn(Buffer::of::<u32>(1).transient());
        let [_, sum] = run(engine, [&flags, &[0]], |[flags, sum]| {
            let compact = Compact::indices(flags, indices).kept(kept);
            (Group, passes![compact, Reduce::new(U32, indices, sum).count(kept)])
        });
        assert_eq!(sum, [expected]);
    });
}

#[test]
fn scratch_follows_a_buffer_that_grows() {
    on_both(|engine| {
        let keys = engine.spawn(Buffer::of::<u32>(0));
        let graph = engine.spawn((Graph, passes![Sort::new(U32, keys)]));
        for mut words in [0, 5, 9001].map(random_words) {
            engine.world().entity_mut(keys).insert(Buffer::of::<u32>(words.len()));
            engine.write(keys, &words).unwrap();
            engine.run(graph).unwrap();
            words.sort_unstable();
            assert_same(&engine.read(keys).unwrap(), &words);
        }
    });
}

#[test]
fn an_import_is_reduced_at_whatever_size_it_has() {
    on_both(|engine| {
        let (src, sum) = (engine.spawn(Import), engine.spawn(Buffer::of::<u32>(1)));
        let graph = engine.spawn((Graph, passes![Reduce::new(U32, src, sum)]));
        // A recorded frame doesn't wait for shaders.
        run(engine, [&[1], &[0]], |[src, sum]| Reduce::new(U32, src, sum));
        for len in [3, 9001] {
            let descriptor = wgpu::util::BufferInitDescriptor {
                label: None,
                contents: &bytemuck::cast_slice(&[2u32]).repeat(len),
                usage: wgpu::BufferUsages::STORAGE,
            };
            let buffer =
                wgpu::util::DeviceExt::create_buffer_init(engine.renderer().device(), &descriptor);
            let report = engine
                .record_when_ready(graph, &[(src, HostObject::from(&buffer))])
                .unwrap()
                .submit()
                .unwrap();
            assert!(report.faults.is_empty(), "{report:?}");
            assert_eq!(engine.read::<u32>(sum).unwrap(), [2 * len as u32]);
        }
    });
}

#[test]
fn a_primitive_that_runs_once_runs_again_when_it_is_inserted_again() {
    on_both(|engine| {
        let [src, sum] =
            [[2u32, 3].as_slice(), &[0]].map(|it| engine.spawn(Buffer::from_slice(it)));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((Reduce::new(U32, src, sum), Once, PassOf(graph)));
        let sum_after = |engine: &mut Engine, first: u32| {
            engine.write(src, &[first]).unwrap();
            engine.run(graph).unwrap();
            engine.read::<u32>(sum).unwrap()[0]
        };
        assert_eq!([2, 20].map(|first| sum_after(engine, first)), [5, 5]);
        engine.world().entity_mut(pass).insert(Reduce::new(U32, src, sum));
        assert_eq!([30, 40].map(|first| sum_after(engine, first)), [33, 33]);
    });
}

#[test]
fn one_entity_changes_from_one_kind_of_pass_to_another() {
    on_both(|engine| {
        let [src, dst] = [[2u32, 3], [0, 0]].map(|it| engine.spawn(Buffer::from_slice(&it)));
        let graph = engine.spawn(Graph);
        let pass = engine.spawn((Reduce::new(U32, src, dst), PassOf(graph)));
        engine.world().entity_mut(pass).insert(Scan::inclusive(U32, src, dst)).remove::<Reduce>();
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u32>(dst).unwrap(), [2, 5]);

        engine.world().entity_mut(pass).remove::<Scan>().insert(CopyPass::new(src, dst));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u32>(dst).unwrap(), [2, 3]);
    });
}

#[test]
fn bad_settings_are_the_only_fault_of_a_pass_and_its_readers() {
    on_both(|engine| {
        let src = engine.spawn(Buffer::of::<u32>(4));
        let [bins, kept] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(4).transient()));
        let graph = engine.spawn((
            Graph,
            passes![
                Histogram::new(U32, src, bins).bins(0.0, 0.0),
                Compact::indices(src, kept).arguments(src, 0),
                Readback::new(bins),
                Readback::new(kept),
            ],
        ));
        let report = engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        let kinds: Vec<_> = report.faults.iter().map(Error::kind).collect();
        assert_eq!(kinds, [ErrorKind::Params; 2], "{:?}", report.faults);
    });
}
