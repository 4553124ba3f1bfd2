//! Draws whose two stages come from two shaders.

use crate::support::*;
use heddle::*;

/// Draws one pixel of four words.
fn draw(
    engine: &mut Engine,
    shaders: [Shader; 2],
    finish: impl Fn(Draw) -> Draw,
    params: Params,
) -> Result<Vec<u32>> {
    let [vertex, fragment] = shaders.map(|shader| engine.spawn(shader));
    let target = engine.spawn(Texture::new(wgpu::TextureFormat::Rgba32Uint, 1, 1));
    let draw = finish(Draw::new(vertex).fragment_shader(fragment));
    let graph =
        engine.spawn((Graph, passes![(RenderPass::new().color(target), passes![(draw, params)])]));
    engine.run(graph)?;
    engine.read(target)
}

/// Each stage has declarations, and gives two of the pixel's words.
fn wgsl(vertex: [&str; 2], fragment: [&str; 2]) -> [Shader; 2] {
    let vertex = format!(
        "{} struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) words: vec2u }}
        @vertex fn main(@builtin(vertex_index) i: u32) -> Out {{
            return Out(vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1), vec2u({}));
        }}",
        vertex[0], vertex[1]
    );
    let fragment = format!(
        "{} @fragment fn main(@location(0) @interpolate(flat) words: vec2u) -> @location(0) vec4u {{
            return vec4u(words, {});
        }}",
        fragment[0], fragment[1]
    );
    [vertex, fragment].map(Shader::wgsl)
}

#[test]
fn a_constant_is_set_in_each_stage_that_has_it() {
    let shaders = || {
        wgsl(
            ["override a: u32; override both: u32;", "a, both"],
            ["@id(7) override b: u32; override both: u32;", "b, both"],
        )
    };
    let set = |draw: Draw| draw.constant("a", 1).constant("both", 2).constant("7", 3);
    on_both(|engine| {
        assert_eq!(draw(engine, shaders(), set, Params::new()).unwrap(), [1, 2, 3, 2]);
        let error = draw(engine, shaders(), |it| set(it).constant("neither", 0), Params::new())
            .unwrap_err();
        assert!(error.to_string().contains("no constant `neither`"), "{error}");
    });
}

#[test]
fn each_stage_gets_its_own_immediates_by_name() {
    let block = |members: &str| format!("struct P {{ {members} }} var<immediate> p: P;");
    let params = || Params::new().with("a", 1).with("b", 2).with("c", 3);
    on_both_with_immediates(|engine| {
        for (vertex, fragment, expected) in [
            (
                ["a: u32", "p.a, 0"],
                ["a: u32, b: u32, c: u32", "p.a * 10 + p.b, p.c"],
                [1, 0, 12, 3],
            ),
            (["a: u32, b: u32", "p.a, p.b"], ["c: u32", "p.c, 0"], [1, 2, 3, 0]),
            (["a: u32, b: u32", "p.a, p.b"], ["b: u32, c: u32", "p.b, p.c"], [1, 2, 2, 3]),
        ] {
            let shaders = wgsl([&block(vertex[0]), vertex[1]], [&block(fragment[0]), fragment[1]]);
            assert_eq!(draw(engine, shaders, |it| it, params()).unwrap(), expected);
        }
        let shaders = wgsl([&block("a: u32"), "p.a, 0"], [&block("a: f32"), "u32(p.a), 0"]);
        let error = draw(engine, shaders, |it| it, Params::new().with("a", 1)).unwrap_err();
        assert_eq!((error.kind(), error.binding()), (ErrorKind::Binding, Some("a")));
    });
}

#[cfg(glslang)]
#[test]
fn glsl_stages_pass_blocks_matrices_and_arrays_and_share_push_constants() {
    let vertex = "#version 450
        layout(push_constant) uniform Push { uint a; };
        layout(location = 0) out Data { mat2 m; float list[2]; } data;
        layout(location = 5) out float first;
        layout(location = 6) out int word;
        void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0);
            data.m = mat2(1, 2, 3, 4); data.list = float[](5, 6); first = float(gl_VertexIndex * 8 + 7); word = int(a);
        }";
    let fragment = "#version 450
        layout(constant_id = 0) const uint BONUS = 0u;
        layout(push_constant) uniform Push { layout(offset = 16) uint b; };
        layout(location = 0) in Data { mat2 m; float list[2]; } data;
        layout(location = 5) flat in float first;
        layout(location = 6) flat in int word;
        layout(location = 9) in vec4 unused;
        layout(location = 0) out uvec4 pixel;
        void main() {
            if (gl_FragCoord.x > 1.0) discard;
            pixel = uvec4(data.m[1].x * 10.0 + data.list[1] + 0.5 + dFdx(first), first, word, b + BONUS);
        }";
    on_both_featured(|engine| {
        let shaders = [
            Shader::glsl(vertex, ShaderStage::Vertex),
            Shader::glsl(fragment, ShaderStage::Fragment),
        ];
        let params = Params::new().with("a", 8).with("b", 9);
        let got = draw(engine, shaders, |it| it.constant("BONUS", 100), params).unwrap();
        // GL takes a flat value from the last vertex, and other back ends from the first.
        assert_eq!(got, [36, if is_on_gl() { 23 } else { 7 }, 8, 109]);
    });
}
