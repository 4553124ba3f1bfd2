//! Transients share memory without anyone being able to tell.

use crate::support::*;
use heddle::*;

const LEN: usize = 4096;
const BYTES: u64 = LEN as u64 * 4;

fn scratch(engine: &mut Engine) -> Entity {
    engine.spawn(Buffer::of::<u32>(LEN).transient())
}

/// With a budget of one buffer, the planner has to put every transient in the same memory.
fn in_one_buffer(test: impl Fn(&mut Engine)) {
    on_both_with(Options::default().budget(BYTES), test);
}

#[test]
fn the_last_owner_of_scratch_memory_cannot_overwrite_an_upload() {
    in_one_buffer(|engine| {
        let ones = engine.spawn(Buffer::from_slice(&[1u32; LEN]));
        let [first, second] = [(); 2].map(|()| scratch(engine));
        let [early, late] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(LEN)));
        let (fill, save, scribble) = (
            engine.affine(ones, 5, 0, first),
            engine.affine(first, 1, 0, early),
            engine.increment(first),
        );
        let graph = engine.spawn((
            Graph,
            passes![
                fill,
                scribble,
                save,
                Upload::new(second, &[9u32; LEN]),
                CopyPass::new(second, late)
            ],
        ));
        let report = engine.run(graph).unwrap();
        assert_eq!((report.transient_bytes, report.unaliased_bytes), (BYTES, 2 * BYTES));
        assert_eq!((engine.words(early), engine.words(late)), (vec![6; LEN], vec![9; LEN]));
    });
}

#[test]
fn indirect_counts_stay_reserved_until_they_are_read() {
    on_both(|engine| {
        let [counts, other] = [(); 2].map(|()| scratch(engine));
        let [data, copy] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(LEN)));
        let add = engine.increment(data).indirect(counts);
        let graph = engine.spawn((
            Graph,
            passes![
                Upload::new(counts, &[2u32, 1, 1]),
                add,
                Upload::new(other, &[1u32; LEN]),
                CopyPass::new(other, copy)
            ],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [[1; 128].as_slice(), &[0; LEN - 128]].concat());
    });
}

#[test]
fn one_dispatch_reads_a_transient_and_writes_another() {
    on_both_with(Options::default().fusion(false), |engine| {
        let data = engine.spawn(Buffer::from_slice(&[1u32; LEN]));
        let links =
            [data, scratch(engine), scratch(engine), scratch(engine), scratch(engine), data];
        let graph = engine.spawn(Graph);
        for pair in links.windows(2) {
            let step = engine.affine(pair[0], 2, 0, pair[1]);
            engine.spawn((step, PassOf(graph)));
        }
        assert_eq!(engine.run(graph).unwrap().transient_bytes, 2 * BYTES);
        assert_eq!(engine.words(data), [32; LEN]);
    });
}

#[test]
fn a_zeroed_transient_reads_zero_in_dirty_memory() {
    in_one_buffer(|engine| {
        let (dirty, clean) =
            (scratch(engine), engine.spawn(Buffer::of::<u32>(LEN).transient_zeroed()));
        let [first, second] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(LEN)));
        let look = engine.affine(clean, 1, 1, second);
        let graph = engine.spawn((
            Graph,
            passes![Upload::new(dirty, &[7u32; LEN]), CopyPass::new(dirty, first), look],
        ));
        for _ in 0..2 {
            assert_eq!(engine.run(graph).unwrap().transient_bytes, BYTES);
            assert_eq!(engine.words(second), [1; LEN]);
        }
    });
}

#[test]
fn poison_shows_in_the_bytes_that_nothing_wrote() {
    on_both_with(Options::default().poison(true), |engine| {
        let buffer = engine.spawn(Buffer::of::<u32>(300_000).transient());
        let texture = engine
            .spawn(Texture::new(wgpu::TextureFormat::R32Uint, 700, 500).transient_uninitialized());
        let graph = engine.spawn((
            Graph,
            passes![Upload::new(buffer, &[1u32]), Readback::new(buffer), Readback::new(texture)],
        ));
        engine.run(graph).unwrap();
        let mut read = engine.readbacks();
        read.sort_by_key(|(.., words)| words.len());
        assert!(read[0].2[0] == 1 && read[0].2[1..] == [POISON; 299_999]);
        assert!(read[1].2 == [POISON; 350_000]);
    });
}

#[test]
fn an_overrun_never_reaches_the_next_transient() {
    on_both(|engine| {
        let overrun = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = 666u; }",
        ));
        let [before, small, after] =
            [(); 3].map(|()| engine.spawn(Buffer::of::<u32>(64).transient_zeroed()));
        let [out, kept] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(64)));
        let graph = engine.spawn(Graph);
        for (neighbour, first) in [(before, true), (after, false)] {
            let add = engine.increment(neighbour);
            engine.spawn((add, PassOf(graph)));
            if first {
                engine.spawn((
                    Dispatch::new(overrun).bind("data", small).threads(1024),
                    PassOf(graph),
                ));
            }
        }
        for (source, target) in [(small, out), (before, kept), (after, out)] {
            let save = engine.affine(source, 1, 0, target);
            engine.spawn((save, PassOf(graph)));
        }
        engine.run(graph).unwrap();
        assert_eq!((engine.words(kept), engine.words(out)), (vec![1; 64], vec![1; 64]));
    });
}

#[test]
fn a_budget_that_cannot_be_met_names_what_is_live() {
    in_one_buffer(|engine| {
        let [a, b] = ["a", "b"]
            .map(|name| engine.spawn((Buffer::of::<u32>(LEN).transient_zeroed(), Name::new(name))));
        let graph = engine.spawn((Graph, passes![CopyPass::new(a, b), Readback::new(b)]));
        let error = engine.run(graph).unwrap_err().to_string();
        for mention in ["need 32768 bytes", "budget of 16384", "\"a\": 16384", "\"b\": 16384"] {
            assert!(error.contains(mention), "{error}");
        }
    });
}

#[test]
fn memory_stays_bounded_through_many_sizes_and_falls_afterwards() {
    on_both(|engine| {
        let (picture, data) = (engine.spawn(()), engine.spawn(()));
        let graph = engine
            .spawn((Graph, passes![Readback::new(View::of(picture).mip(9)), Clear::new(data)]));
        let mut most = 0;
        for width in 1000..1150 {
            engine.insert(
                picture,
                Texture::new(wgpu::TextureFormat::Rgba32Float, width, 512)
                    .mips(10)
                    .transient_zeroed(),
            );
            engine.insert(data, Buffer::new(u64::from(width) * 8192));
            engine.run(graph).unwrap();
            most = most.max(engine.counters().gpu_bytes);
        }
        // Keeping every size would take 1.7 GB for the textures alone.
        assert!(most < 400 << 20, "{most} bytes");

        for entity in [graph, picture, data] {
            engine.world().despawn(entity);
        }
        let empty = engine.spawn(Graph);
        (0..80).for_each(|_| drop(engine.run(empty).unwrap()));
        assert!(engine.counters().gpu_bytes < 2 << 20, "{:?}", engine.counters());
    });
}

#[test]
fn the_world_forgets_entities_that_went_frames_ago() {
    on_both(|engine| {
        let graph = engine.spawn(Graph);
        let mut logged_after = |frames| {
            for _ in 0..frames {
                let passing = scratch(engine);
                engine.world().despawn(passing);
                engine.run(graph).unwrap();
            }
            engine.world().removed_components().iter().map(|(_, log)| log.len()).sum::<usize>()
        };
        let early = logged_after(5);
        assert_eq!(logged_after(50), early);
    });
}
