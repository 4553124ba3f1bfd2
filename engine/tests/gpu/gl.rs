//! What wgpu would get wrong on GL. Each case works there as on the other back ends, or is refused.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

/// Its texels count up from 1.
fn numbered(engine: &mut Engine, texture: Texture, texels: u32) -> View {
    let texture = texture.with_contents(&(1..=texels).collect::<Vec<_>>());
    View::of(engine.spawn((Name::new("source"), texture)))
}

/// What a shader gets from `textureLoad(src, at)`.
fn load(engine: &mut Engine, ty: &str, at: &str, source: View) -> Result<u32> {
    let shader = engine.spawn(Shader::wgsl(format!(
        "@group(0) @binding(0) var src: {ty};
        @group(0) @binding(1) var<storage, read_write> dst: u32;
        @compute @workgroup_size(1) fn main() {{ dst = u32(vec4(textureLoad(src, {at})).x); }}"
    )));
    let dst = engine.spawn(Buffer::of::<u32>(1));
    let graph =
        engine.spawn((Graph, passes![Dispatch::new(shader).bind("src", source).bind("dst", dst)]));
    engine.run(graph).map(|_| engine.words(dst)[0])
}

#[test]
fn views_show_the_right_texels_or_are_refused() {
    on_both(|engine| {
        let plain = numbered(engine, Texture::new(R32Uint, 1, 1), 1);
        let mipped = numbered(engine, Texture::new(R32Uint, 2, 1).mips(2), 3);
        let array = numbered(engine, Texture::new(R32Uint, 1, 1).layers(3), 3);
        let cube = numbered(engine, Texture::new(R32Uint, 1, 1).layers(6), 6);
        let volume = numbered(engine, Texture::new(R32Uint, 1, 1).depth(2), 2);
        let depth = View::of(engine.spawn(Texture::new(Depth32Float, 1, 1)));
        let clear = engine.spawn((Graph, passes![RenderPass::new().clear_depth(depth, 1.0)]));
        engine.run(clear).unwrap();
        let (flat, layered) = ("texture_2d<u32>", "texture_2d_array<u32>");
        let (stored, stored_layers) =
            ("texture_storage_2d<r32uint, read>", "texture_storage_2d_array<r32uint, read>");
        for (ty, at, view, texel) in [
            (flat, "vec2u(), 1", mipped, 3),
            (layered, "vec2u(), 2, 0", array, 3),
            ("texture_3d<u32>", "vec3u(0, 0, 1), 0", volume, 2),
            ("texture_2d<f32>", "vec2u(), 0", depth, 1),
            (stored, "vec2u()", mipped.mip(1), 3),
            (stored, "vec2u()", array.layer(1), 2),
            (stored, "vec2u()", cube.layer(4), 5),
            (stored_layers, "vec2u(), 2", array, 3),
        ] {
            assert_eq!(load(engine, ty, at, view), Ok(texel), "{ty}");
        }
        for (ty, at, view, texel, refusal) in [
            (flat, "vec2u(), 0", mipped.mip(1), 3, "\"source\" can't be used this way on GL"),
            (flat, "vec2u(), 0", array.layer(1), 2, "only some layers"),
            (stored_layers, "vec2u(), 0", array.layers(1..), 2, "only some layers"),
            (layered, "vec2u(), 0, 0", plain, 1, "takes to be D2"),
            (layered, "vec2u(), 4, 0", cube, 5, "takes to be Cube"),
            ("texture_depth_2d", "vec2u(), 0", depth, 1, "not supported in GLSL"),
        ] {
            let loaded = unless_on_gl(load(engine, ty, at, view), refusal);
            assert!(loaded.is_none_or(|loaded| loaded == texel), "{ty}: {loaded:?}");
        }
    });
}

#[test]
fn cubes_and_volumes_are_copied_or_refused() {
    on_both(|engine| {
        let cube = Texture::new(R32Uint, 1, 1).layers(6);
        let volume = Texture::new(R32Uint, 1, 1).depth(6);
        for (texture, refusal) in [(cube, "copy from a cube"), (volume, "copy from a 3D texture")] {
            let source = numbered(engine, texture.clone(), 6);
            let mut results = vec![engine.read(source.boxed([0, 0, 1], [1, 1, 5]))];
            for target in [engine.spawn(texture), engine.spawn(Buffer::of::<u32>(6))] {
                let graph = engine.spawn((Graph, passes![CopyPass::new(source, target)]));
                results.push(engine.run(graph).map(|_| engine.words(target).split_off(1)));
            }
            for words in results.into_iter().filter_map(|result| unless_on_gl(result, refusal)) {
                assert_eq!(words, [2, 3, 4, 5, 6]);
            }
        }
    });
}

#[test]
fn depth_is_sampled_by_comparison_everywhere() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var depth: texture_depth_2d;
            @group(0) @binding(1) var less: sampler_comparison;
            @group(0) @binding(2) var<storage, read_write> lit: array<f32, 2>;
            @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) x: u32) {
                lit[x] = textureSampleCompareLevel(depth, less, vec2f(0.5), 0.25 + 0.5 * f32(x));
            }",
        ));
        let depth = engine.spawn(Texture::new(Depth32Float, 1, 1).transient());
        let less = engine.spawn(Sampler::nearest().compare(wgpu::CompareFunction::Less));
        let lit = engine.spawn(Buffer::of::<f32>(2));
        let compare =
            Dispatch::new(shader).bind("depth", depth).bind("less", less).bind("lit", lit);
        let graph =
            engine.spawn((Graph, passes![RenderPass::new().clear_depth(depth, 0.5), compare]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(lit).unwrap(), [1.0, 0.0]);
    });
}

#[test]
fn each_face_of_a_cube_is_sampled_everywhere() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var sky: texture_cube<f32>;
            @group(0) @binding(1) var nearest: sampler;
            @group(0) @binding(2) var<storage, read_write> faces: array<u32, 6>;
            @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) face: u32) {
                var direction = vec3f();
                direction[face / 2u] = 1.0 - 2.0 * f32(face % 2u);
                faces[face] = u32(round(textureSampleLevel(sky, nearest, direction, 0.0).r * 255.0));
            }",
        ));
        let sky = engine
            .spawn(Texture::new(R8Unorm, 1, 1).layers(6).with_contents(&[1u8, 2, 3, 4, 5, 6]));
        let (nearest, faces) =
            (engine.spawn(Sampler::nearest()), engine.spawn(Buffer::of::<u32>(6)));
        let sample =
            Dispatch::new(shader).bind("sky", sky).bind("nearest", nearest).bind("faces", faces);
        let graph = engine.spawn((Graph, passes![sample]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(faces), [1, 2, 3, 4, 5, 6]);
    });
}

/// Runs `body`, with `data` in this address space as a `T` whose words count up from 0. Gives the four
/// numbers that it leaves in `out`, and then all of `data`.
fn with_block(engine: &mut Engine, space: &str, types: &str, body: &str) -> Result<[Vec<f32>; 2]> {
    let shader = engine.spawn(Shader::wgsl(format!(
        "{types}
        @group(0) @binding(0) var<{space}> data: T;
        @group(0) @binding(1) var<storage, read_write> out: vec4f;
        @compute @workgroup_size(1) fn main() {{ {body} }}"
    )));
    let counting: Vec<_> = (0..2048).map(|word| word as f32).collect();
    let (data, out) =
        (engine.spawn(Buffer::from_slice(&counting)), engine.spawn(Buffer::of::<f32>(4)));
    let pass = Dispatch::new(shader).bind("data", data).bind("out", out);
    let graph = engine.spawn((Graph, passes![pass]));
    engine.run(graph)?;
    Ok([engine.read(out)?, engine.read(data)?])
}

#[test]
fn blocks_are_read_where_the_shader_lays_them_out() {
    let cases = [
        ("alias T = mat2x2f;", "vec4f(data[0], data[1])", [0, 1, 2, 3]),
        ("alias T = mat3x2f;", "vec4f(data[2], data * vec3f(0, 1, 0))", [4, 5, 2, 3]),
        (
            "struct T { a: u32, m: mat4x2f, @align(16) n: array<mat2x2f, 2>, r: mat2x3f }",
            "vec4f(bitcast<f32>(data.a) + data.m[3].y, data.n[data.a + 1][1], data.r[1].z)",
            [9, 18, 19, 26],
        ),
        (
            "struct T { a: f32, @align(16) b: f32, @size(20) c: f32, d: vec2f }",
            "vec4f(data.b, data.c, data.d)",
            [4, 5, 10, 11],
        ),
        (
            "struct E { @size(32) v: vec3f } alias T = array<E, 200>;",
            "vec4f(data[199].v, data[1].v.x)",
            [1592, 1593, 1594, 8],
        ),
        (
            "struct S { a: f32, @align(16) b: f32 } struct T { s: S, @align(32) c: f32 }
            const FIXED = S(50, 60);
            fn second(s: S) -> f32 { return s.b; }",
            "vec4f(second(data.s), data.c, second(FIXED), second(S(1, data.c)))",
            [4, 8, 60, 8],
        ),
        (
            "struct S { a: f32 } struct T { s: S, @align(16) b: f32, @align(32) c: f32 }",
            "vec4f(data.s.a, data.b, data.c, 0)",
            [0, 4, 8, 0],
        ),
    ];
    on_both(|engine| {
        for (types, value, expected) in cases {
            for space in ["uniform", "storage"] {
                let [out, _] =
                    with_block(engine, space, types, &format!("out = {value};")).unwrap();
                assert_eq!(out, expected.map(|it| it as f32), "{space}: {types}");
            }
        }
    });
}

#[test]
fn storage_is_written_where_the_shader_lays_it_out() {
    on_both(|engine| {
        let types = "struct E { a: f32, @align(8) b: f32 }
            struct T { @size(12) count: atomic<u32>, first: f32, @align(32) items: array<E> }";
        let body = "atomicStore(&data.count, bitcast<u32>(-1f));
            data.first = -2;
            data.items[0].b = -3;
            data.items[1] = E(-4, -5);
            out = vec4f(f32(arrayLength(&data.items)));";
        let [out, data] = with_block(engine, "storage, read_write", types, body).unwrap();
        assert_eq!(out, [510.0; 4]);
        assert_eq!([0, 3, 10, 12, 14].map(|word| data[word]), [-1.0, -2.0, -3.0, -4.0, -5.0]);
    });
}

#[test]
fn immediates_are_read_where_the_shader_lays_them_out() {
    on_both_with_immediates(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "struct T { a: f32, @align(16) b: f32, m: mat2x2f }
            var<immediate> data: T;
            @group(0) @binding(0) var<storage, read_write> out: vec4f;
            @compute @workgroup_size(1) fn main() { out = vec4f(data.a, data.b, data.m[1]); }",
        ));
        let out = engine.spawn(Buffer::of::<f32>(4));
        let params = Params::new().with("a", 1).with("b", 2).with("m", [[3, 4], [5, 6]]);
        let graph =
            engine.spawn((Graph, passes![(Dispatch::new(shader).bind("out", out), params)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.read::<f32>(out).unwrap(), [1.0, 2.0, 5.0, 6.0]);
    });
}

#[test]
fn blocks_that_gl_cannot_lay_out_are_right_or_refused() {
    on_both(|engine| {
        for (space, types, value, word) in [
            ("uniform", "alias T = array<mat2x2f, 300>;", "data[299][1].y", 1199.0),
            ("storage", "struct T { @size(24) a: mat2x2f, b: mat2x2f }", "data.b[0].x", 6.0),
        ] {
            let outcome = with_block(engine, space, types, &format!("out = vec4f({value});"));
            let read = unless_on_gl(outcome, "GL can't lay out `data`");
            assert!(read.is_none_or(|[out, _]| out == [word; 4]), "{types}");
        }
    });
}

#[test]
fn both_stages_of_a_draw_read_a_matrix_of_two_rows() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@group(0) @binding(0) var<uniform> m: mat3x2f;
            @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f { return vec4f(m[i], 0, 1); }
            @fragment fn f() -> @location(0) u32 { return u32(m[1].x); }",
        ));
        let target = engine.spawn(Texture::new(R32Uint, 1, 1));
        let draw = (Draw::new(shader), Params::new().with("m", [[-1, -1], [7, -1], [-1, 3]]));
        let graph =
            engine.spawn((Graph, passes![(RenderPass::new().color(target), passes![draw])]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target), [7]);
    });
}

#[test]
fn a_strip_restarts_or_is_refused() {
    on_both(|engine| {
        let shader = engine.spawn(Shader::wgsl(
            "@vertex fn v(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }
            @fragment fn f() -> @location(0) u32 { return 1; }",
        ));
        // One triangle covers the first of three pixels, and another the last.
        let corners = [[-1f32, -1.], [-1., 1.], [-0.4, 0.], [1., -1.], [1., 1.], [0.4, 0.]];
        let corners = Vertices::new(engine.spawn(Buffer::from_slice(&corners)));
        let topology = wgpu::PrimitiveTopology::TriangleStrip;
        let strip = Draw::new(shader)
            .vertices(corners.attribute("at", wgpu::VertexFormat::Float32x2))
            .primitive(wgpu::PrimitiveState { topology, ..Default::default() });
        let short = engine.spawn(Buffer::from_slice(&[0, 1, 2, u16::MAX, 3, 4, 5]));
        let long = engine.spawn(Buffer::from_slice(&[0, 1, 2, u32::MAX, 3, 4, 5]));
        for draw in [strip.clone().indices_u16(short), strip.indices(long)] {
            let target = engine.spawn(Texture::new(R32Uint, 3, 1));
            let pass = (RenderPass::new().color(target), passes![draw]);
            let graph = engine.spawn((Graph, passes![pass]));
            if unless_on_gl(engine.run(graph), "an indexed TriangleStrip").is_some() {
                assert_eq!(engine.words(target), [1, 0, 1]);
            }
        }
    });
}
