//! Nothing, very much, and too much.

use crate::support::*;
use heddle::*;

#[test]
fn zero_workgroups_and_empty_buffers_run_nothing() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(4));
        let zero = engine.spawn(Buffer::of::<u32>(3));
        let [empty, empty_scratch] =
            [Buffer::new(0), Buffer::new(0).transient()].map(|it| engine.spawn(it));
        let graph = engine.spawn((
            Graph,
            passes![
                Clear::new(empty),
                CopyPass::new(empty, empty_scratch),
                Upload::new::<u32>(empty, &[])
            ],
        ));
        let add = engine.increment(data);
        let sizes =
            [add.clone().threads(0), add.clone().groups([9, 0, 1]), add.clone().indirect(zero)];
        let empties =
            [add.clone().indirect_threads(zero), add.indirect(empty), engine.increment(empty)];
        for pass in sizes.into_iter().chain(empties) {
            engine.spawn((pass, PassOf(graph)));
        }
        let readback = engine.spawn((Readback::new(empty_scratch), PassOf(graph)));
        engine.run(graph).unwrap();
        assert_eq!(engine.readbacks(), [(0, readback, vec![])]);
        assert_eq!((engine.words(data), engine.words(empty)), (vec![0; 4], vec![]));
    });
}

/// Counts its runs at the position that the built-ins give, if they all agree with each other.
const CENSUS: &str = "
    struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32 }
    override width = 2u;
    @group(0) @binding(0) var<storage, read_write> runs: array<atomic<u32>>;
    var<workgroup> shared_group: vec3u;
    fn position(id: vec3u, groups: vec3u) -> u32 { return (id.z * groups.y + id.y) * groups.x * width + id.x; }
    @compute @workgroup_size(width)
    fn main(@builtin(global_invocation_id) id: vec3u, ids: Ids, @builtin(num_workgroups) groups: vec3u) {
        if ids.lane == 0u { shared_group = ids.group; }
        workgroupBarrier();
        if all(id == shared_group * vec3u(width, 1u, 1u) + vec3u(ids.lane, 0u, 0u)) {
            atomicAdd(&runs[position(id, groups)], 1u);
        }
    }";

#[test]
fn each_thread_runs_once_beyond_the_workgroup_limit() {
    on_both(|engine| {
        let census = engine.spawn(Shader::wgsl(CENSUS));
        let runs = engine.spawn(Buffer::of::<u32>(900_000));
        let count = engine.spawn(Buffer::from_slice(&[0u32, 262_147]));
        let small_count = engine.spawn(Buffer::from_slice(&[7u32]));
        let dispatch = Dispatch::new(census).bind("runs", runs);
        for (pass, threads) in [
            (dispatch.clone().threads(2 * 65_535), 2 * 65_535),
            (dispatch.clone().threads(2 * 65_535 + 1), 2 * 65_536),
            (dispatch.clone().groups([3, 70_001, 2]), 840_012),
            (dispatch.clone().indirect_threads(View::of(count).bytes(4..)), 262_148),
            (dispatch.indirect_threads(small_count), 8),
        ] {
            let graph = engine.spawn((Graph, passes![Clear::new(runs), pass]));
            engine.run(graph).unwrap();
            let runs = engine.words(runs);
            assert!(runs[..threads].iter().all(|&runs| runs == 1), "{threads} threads");
            assert!(runs[threads..].iter().all(|&runs| runs == 0), "{threads} threads");
        }
    });
}

#[test]
fn indirect_counts_over_the_limit_are_refused_and_reported() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(4));
        let counts = engine.spawn(Buffer::from_slice(&[1, u32::MAX, 1]));
        let add = engine.increment(data).indirect(counts);
        engine.refuses(add.clone(), ErrorKind::Limit, &["1×4294967295×1", "65535"]);
        assert_eq!(engine.words(data), [0; 4]);

        engine.write(counts, &[1u32, 1, 1]).unwrap();
        let graph = engine.spawn((Graph, passes![add]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [1; 4]);
    });
}

#[test]
fn the_one_bad_count_among_many_is_the_one_reported() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(1));
        let counts = engine.spawn(Buffer::from_slice(&[1u32, 1, 1, 65_536]));
        let (graph, add) = (engine.spawn(Graph), engine.increment(data));
        let passes: Vec<_> = (0..300)
            .map(|index| View::of(counts).bytes(if index == 280 { 4.. } else { 0.. }))
            .map(|counts| engine.spawn((add.clone().indirect(counts), PassOf(graph))))
            .collect();
        assert_eq!(engine.run(graph).unwrap_err().pass(), Some(passes[280]));
        assert_eq!(engine.words(data), [299]);
        assert!(engine.poll().is_empty());
    });
}

#[test]
fn a_size_of_16_gib_is_an_error_and_the_next_frame_runs() {
    on_both(|engine| {
        let grid = engine.spawn((Buffer::from_slice(&[4u32]), Name::new("grid")));
        let add = engine.increment(grid);
        let graph = engine.spawn((Graph, passes![add.clone()]));
        engine.run(graph).unwrap();

        engine.insert(grid, Buffer::of::<[u32; 4]>(1 << 30));
        engine.refuses(add, ErrorKind::Limit, &["\"grid\"", "17179869184", "268435456"]);
        engine.insert(grid, Buffer::of::<u32>(2));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(grid), [6, 1]);

        let volume =
            Texture::new(wgpu::TextureFormat::Rgba32Float, 1024, 1024).depth(1024).transient();
        let volume = engine.spawn((volume, Name::new("volume")));
        engine.refuses(
            Clear::new(volume),
            ErrorKind::Limit,
            &["\"volume\"", "17179869184", "4294967296"],
        );
        let huge = engine.spawn(Buffer::of::<[u8; 1024]>(usize::MAX));
        engine.refuses(Clear::new(huge), ErrorKind::Limit, &[]);
    });
}

#[test]
fn a_stride_that_differs_from_the_hosts_shows_both() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "struct Particle { position: vec3f, velocity: vec2f }
            @group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
            @compute @workgroup_size(1) fn main() { particles[0].velocity.x = 1.0; }",
        ));
        let packed = engine.spawn(Buffer::of::<[f32; 5]>(8));
        let mentions = ["`particles`", "20 bytes", "stride is 32"];
        engine.refuses(
            Dispatch::new(shader).bind("particles", packed),
            ErrorKind::Binding,
            &mentions,
        );

        let padded = engine.spawn(Buffer::of::<[f32; 8]>(1));
        let graph = engine.spawn((Graph, passes![Dispatch::new(shader).bind("particles", padded)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(padded).unwrap(), [0., 0., 0., 0., 1., 0., 0., 0.]);
    });
}

#[test]
fn a_buffer_may_end_within_a_word() {
    on_both(|engine| {
        let bytes = engine.spawn(Buffer::from_slice(&[1u8, 2, 3, 4, 5, 6, 7]));
        let (between, copy) =
            (engine.spawn(Buffer::new(7).transient()), engine.spawn(Buffer::new(7)));
        let add = engine.increment(between);
        let graph = engine.spawn((
            Graph,
            passes![CopyPass::new(bytes, between), add, CopyPass::new(between, copy)],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<u8>(copy).unwrap(), [2, 2, 3, 4, 6, 6, 7]);
        assert_eq!(engine.read::<u32>(copy).unwrap_err().kind(), ErrorKind::Size);
        assert_eq!(engine.write(copy, &[0u8; 3]).unwrap_err().kind(), ErrorKind::Size);
    });
}

#[test]
fn a_dispatch_of_nothing_neither_covers_a_write_nor_advances_history() {
    on_both(|engine| {
        let (empty, zero) = (engine.spawn(Buffer::new(0)), engine.spawn(Buffer::of::<u32>(3)));
        let data = engine.spawn(Buffer::of::<u32>(1));
        let (dispatch, params) = engine.affine(zero, 1, 1, data);
        let dispatch = dispatch.overwrite("dst", data);
        let graph = engine.spawn((Graph, passes![Upload::new(data, &[5u32])]));
        let pass = engine.spawn((params, PassOf(graph)));
        for skipped in [
            dispatch.clone().threads(0),
            dispatch.clone().indirect(zero),
            dispatch.clone().indirect(empty),
            dispatch.clone().bind("src", empty).thread_per("src"),
        ] {
            for (dispatch, expected) in [(dispatch.clone().threads(1), 1), (skipped, 5)] {
                engine.insert(pass, dispatch);
                engine.run(graph).unwrap();
                assert_eq!(engine.words(data), [expected]);
            }
        }

        let history = engine.spawn(Buffer::of::<u32>(1).history());
        let add = engine.increment(history).threads(0);
        let graph = engine.spawn((Graph, passes![(Upload::new(history, &[5u32]), Once), add]));
        for _ in 0..3 {
            engine.run(graph).unwrap();
            assert_eq!(engine.words(history), [5]);
        }
    });
}

#[test]
fn a_dispatch_with_no_size_never_does_part_of_a_job() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(INCREMENT));
        let data = engine.spawn(Buffer::of::<u32>(64));
        let add = Dispatch::new(shader).bind("data", data);
        let graph = engine.spawn((Graph, passes![add.clone()]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(data), [1; 64]);
        engine.insert(data, Buffer::of::<u32>(1024));
        assert_eq!(engine.run(graph).unwrap_err().kind(), ErrorKind::Size);
        engine.refuses(
            add,
            ErrorKind::Size,
            &["has no size", "64 threads", "1024 items", "`thread_per`"],
        );

        for built_in in ["global_invocation_id", "workgroup_id"] {
            let shader = engine.spawn(Shader::wgsl(format!(
                "@group(0) @binding(0) var<storage, read_write> hits: atomic<u32>;
                @compute @workgroup_size(64) fn main(@builtin({built_in}) id: vec3u) {{
                    if id.x < 1000 {{ atomicAdd(&hits, 1u); }}
                }}"
            )));
            let count = Dispatch::new(shader).bind("hits", data);
            engine.refuses(count, ErrorKind::Size, &["uses its global position"]);
        }
    });
}
