//! No pass reads by accident what other transients left in its memory.

use crate::support::*;
use heddle::wgpu::{CompareFunction, TextureFormat::*};
use heddle::*;

const COUNT: &str = "
    @group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
    @compute @workgroup_size(10) fn main() { atomicAdd(&count, 1u); }";

const GREY: &str = "
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, 0.5, 1);
    }
    @fragment fn fragment() -> @location(0) vec4f { return vec4f(0.2); }";

/// Runs a graph three times, each after another that fills the shared memory, and checks its readback.
#[track_caller]
fn reads_back(engine: &mut Engine, graph: Entity, expected: &[u32]) {
    let [litter, kept] =
        [Buffer::new(4096).transient(), Buffer::new(4096)].map(|it| engine.spawn(it));
    let other = passes![Upload::new(litter, &[1000u32; 1024]), CopyPass::new(litter, kept)];
    let other = engine.spawn((Graph, other));
    for _ in 0..3 {
        engine.run(other).unwrap();
        engine.run(graph).unwrap();
        assert_eq!(engine.readbacks()[0].2, expected);
    }
}

#[test]
fn a_first_use_that_reads_starts_from_zero() {
    on_both(|engine| {
        let [count, other] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1).transient()));
        let add = Dispatch::new(engine.spawn(Shader::wgsl(COUNT))).bind("count", count);
        let graph = engine.spawn((Graph, passes![add.clone(), Readback::new(count)]));
        reads_back(engine, graph, &[10]);

        let swapped = passes![
            Upload::new(count, &[5u32]),
            Swap::new(count, other),
            add,
            Readback::new(count)
        ];
        let graph = engine.spawn((Graph, swapped));
        reads_back(engine, graph, &[10]);

        let callback = Callback::new(|_, _| Ok(())).write("count", count);
        let graph = engine.spawn((Graph, passes![callback, Readback::new(count)]));
        reads_back(engine, graph, &[0]);
    });
}

#[test]
fn the_parts_that_no_pass_wrote_are_zero() {
    on_both(|engine| {
        let data = engine.spawn(Buffer::of::<u32>(4).transient());
        let middle = Upload::new(View::of(data).bytes(4..12), &[7u32, 8]);
        let graph = engine.spawn((Graph, passes![middle, Readback::new(data)]));
        reads_back(engine, graph, &[0, 7, 8, 0]);

        let input = engine.spawn(Buffer::of::<u32>(4));
        let (nothing, params) = engine.affine(input, 1, 1, data);
        let graph =
            engine.spawn((Graph, passes![(nothing.threads(0), params), Readback::new(data)]));
        reads_back(engine, graph, &[0; 4]);

        let texture = engine.spawn(Texture::new(R32Uint, 2, 1).mips(2).layers(3).transient());
        let [some, all] = [vec![7u32], vec![9; 9]];
        for (view, data, expected) in [
            (View::of(texture), all, [9; 9]),
            (View::of(texture).mip(1).layer(1), some, [0, 0, 0, 0, 0, 0, 0, 7, 0]),
        ] {
            let graph =
                engine.spawn((Graph, passes![Upload::new(view, &data), Readback::new(texture)]));
            reads_back(engine, graph, &expected);
        }
    });
}

#[test]
fn a_first_use_that_only_writes_pays_for_no_fill() {
    on_both_with(Options::default().fusion(false), |engine| {
        let [input, output] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(4)));
        let between = engine.spawn(Buffer::of::<u32>(4).transient());
        let (first, second) =
            (engine.affine(input, 1, 1, between), engine.affine(between, 1, 1, output));
        let graph = engine.spawn((Graph, passes![first, second]));
        assert_eq!(engine.run(graph).unwrap().waves, 2);
    });
}

#[test]
fn blending_starts_from_zero_and_a_depth_test_needs_a_clear() {
    on_both(|engine| {
        let draw = Draw::new(engine.spawn(Shader::wgsl(GREY)));
        let [colour, depth] =
            [Rgba8Unorm, Depth32Float].map(|it| Texture::new(it, 1, 1).transient());
        let (colour, depth) = (engine.spawn(colour), engine.spawn((depth, Name::new("z"))));
        let pass = RenderPass::new().color(colour).depth(depth);
        let one = wgpu::BlendFactor::One;
        let add = wgpu::BlendComponent {
            src_factor: one,
            dst_factor: one,
            operation: wgpu::BlendOperation::Add,
        };
        let added = draw.clone().blend(0, wgpu::BlendState { color: add, alpha: add });
        let added = added.depth_test(CompareFunction::Always);
        let graph =
            engine.spawn((Graph, passes![(pass.clone(), passes![added]), Readback::new(colour)]));
        reads_back(engine, graph, &[0x3333_3333]);

        let mentions = ["tests depth against \"z\"", "`clear_depth`"];
        engine.refuses((pass, passes![draw]), ErrorKind::Uninitialized, &mentions);
    });
}

#[test]
fn the_share_of_a_writer_that_is_left_out_is_zero() {
    on_both(|engine| {
        let store = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<storage, read_write> list: array<u32>;
            @compute @workgroup_size(1) fn main() { list[0] = 7; }",
        ));
        let (loading, list) =
            (engine.spawn(Loading), engine.spawn(Buffer::of::<u32>(2).transient()));
        let [first, second] = [store, loading].map(|it| Dispatch::new(it).bind("list", list));
        let graph = engine.spawn((Graph, passes![first, (Optional, second), Readback::new(list)]));
        reads_back(engine, graph, &[7, 0]);
    });
}
