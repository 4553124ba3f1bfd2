//! An empty buffer is an ordinary array, with no elements.

use crate::support::*;
use heddle::{wgpu::TextureFormat::R32Uint, *};

const LIGHTS: &str = "
    struct Tagged { tag: u32, items: array<u32> }
    @group(0) @binding(0) var<storage, read> lights: array<vec4u>;
    @group(0) @binding(1) var<storage, read> tagged: Tagged;
    @group(0) @binding(2) var<storage, read_write> found: array<u32>;
    @group(0) @binding(3) var<storage, read_write> out: u32;

    fn count() -> u32 { return arrayLength(&lights); }
    fn lit() -> u32 {
        var sum = 100 + 10 * count();
        for (var i = 0u; i < arrayLength(&lights); i++) { sum += lights[i].x / arrayLength(&lights); }
        return sum;
    }
    @compute @workgroup_size(1) fn shade() { out = lit(); }
    @compute @workgroup_size(1) fn header() { out = 10 * tagged.tag + arrayLength(&tagged.items); }
    @compute @workgroup_size(1) fn find() {
        if arrayLength(&found) > 0 { found[0] = 1; }
        out = 7 + arrayLength(&found);
    }
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(vec2f(vec2u(i & 1, i >> 1)) * 4 - 1, 0, 1);
    }
    @fragment fn fragment() -> @location(0) u32 { return lit(); }";

#[test]
fn dispatches_and_draws_follow_a_list_to_nothing_and_back_without_missing_a_frame() {
    on_both_with(Options::default().threads(3), |engine| {
        let shader = engine.spawn(Shader::wgsl(LIGHTS));
        let lights = engine.spawn(Buffer::from_slice(&[[3u32; 4]]));
        let [current, next] = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let picture = engine.spawn(Texture::new(R32Uint, 1, 1));
        let graph = engine.spawn((
            Graph,
            passes![
                Dispatch::new(shader).entry("shade").bind("lights", lights).bind("out", next),
                Swap::new(current, next),
                (
                    RenderPass::new().color(picture),
                    passes![Draw::new(shader).bind("lights", lights)]
                ),
            ],
        ));
        engine.run(graph).unwrap();
        for (len, expected) in [(0, 100), (2, 124), (0, 100)] {
            engine.insert(lights, Buffer::from_slice(&vec![[4u32; 4]; len]));
            let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
            assert_eq!(*report.held_back, []);
            assert_eq!([engine.words(current), engine.words(picture)], [[expected]; 2]);
        }
    });
}

#[test]
fn a_list_may_be_only_its_header_or_have_no_room_to_write() {
    on_both(|engine| {
        let (shader, out) = (engine.spawn(Shader::wgsl(LIGHTS)), engine.spawn(Buffer::new(4)));
        for (entry, name, words, expected) in [
            ("header", "tagged", &[5u32, 0][..], 51),
            ("header", "tagged", &[5], 50),
            ("header", "tagged", &[], 0),
            ("find", "found", &[], 7),
        ] {
            let list = engine.spawn(Buffer::from_slice(words));
            let pass = Dispatch::new(shader).entry(entry).bind(name, list).bind("out", out);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(out), [expected], "{words:?}");
        }
    });
}

#[test]
fn a_foreign_kernel_measures_an_empty_list_as_zero() {
    let module = naga::front::wgsl::parse_str(LIGHTS).unwrap();
    let (flags, capabilities) = (naga::valid::ValidationFlags::all(), Default::default());
    let info = naga::valid::Validator::new(flags, capabilities).validate(&module).unwrap();
    let entry = naga::back::spv::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: "shade".to_owned(),
    };
    let words = naga::back::spv::write_vec(&module, &info, &Default::default(), Some(&entry));
    let bytes = bytemuck::cast_slice(&words.unwrap()).to_vec();
    on_both_with_spirv(|engine| {
        // SAFETY: naga writes valid SPIR-V, and the kernel stays within the length that it measures.
        let shader = engine.spawn(unsafe { Shader::spirv(bytes.clone()) });
        let out = engine.spawn(Buffer::new(4));
        for (len, expected) in [(1, 114), (0, 100)] {
            let lights = engine.spawn(Buffer::from_slice(&vec![[4u32; 4]; len]));
            let pass = Dispatch::new(shader).argument(0, lights).argument(1, out);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(out), [expected]);
        }
    });
}

#[test]
fn a_callback_gets_an_empty_slice_for_a_list_that_it_reads() {
    on_both(|engine| {
        let lights = engine.spawn(Buffer::of::<u32>(0));
        let out = engine.spawn(Buffer::from_slice(&[9u32]));
        let callback = Callback::new(|encoder, lent| {
            assert_eq!(lent.buffer("lights")?.size(), 0);
            encoder.clear_buffer(lent.buffer("out")?.buffer(), 0, Some(4));
            Ok(())
        });
        let graph =
            engine.spawn((Graph, passes![callback.read("lights", lights).write("out", out)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(out), [0]);
    });
}

#[test]
fn an_empty_readback_does_not_overtake_earlier_ones() {
    on_both(|engine| {
        let (shader, graph) = (engine.spawn(Shader::wgsl(INCREMENT)), engine.spawn(Graph));
        let [full, empty] = [1, 0].map(|len| engine.spawn(Buffer::of::<u32>(len)));
        // Enough work that a frame is still running when its buffers are asked for.
        engine.spawn((Dispatch::new(shader).bind("data", full), Repeat(500), PassOf(graph)));
        let reads = [full, empty].map(|it| engine.spawn((Readback::new(it), PassOf(graph))));
        for _ in 0..10 {
            engine.record_when_ready(graph, &[]).unwrap().submit().unwrap();
        }
        let passes = engine.readbacks().into_iter().map(|it| it.1);
        assert_eq!(Vec::from_iter(passes), reads.repeat(10));
    });
}
