//! WGSL with imports and flags, and GLSL.

#[cfg(glslang)]
mod glsl;
#[cfg(glslang)]
mod glsl_images;
mod stages;

use crate::support::*;
use heddle::*;

const MAIN: &str = "import package::tools::numbers::{double, output};
    @if(HAS_BONUS) @group(0) @binding(1) var<storage, read> bonus: u32;
    @compute @workgroup_size(1) fn main() {
        output[0] = double(20u);
        @if(HAS_BONUS) { output[0] += bonus; }
        @if(SUBGROUP) { output[1] = 1u; } @else { output[1] = 2u; }
    }";

const NUMBERS: &str = "override extra = 0u;
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    fn double(x: u32) -> u32 {
        return super::sum::total(x, x) + extra;
    }";

fn linked(main: &str, numbers: &str) -> Shader {
    Shader::wgsl(main)
        .path("main.wesl")
        .module("tools::numbers", numbers)
        .module("tools::sum", "fn total(a: u32, b: u32) -> u32 { return a + b; }")
}

#[test]
fn imports_and_flags_link_and_imported_names_stay_the_users() {
    let test = |engine: &mut Engine| {
        let has_subgroups =
            engine.renderer().device().features().contains(wgpu::Features::SUBGROUP);
        let (output, bonus) =
            (engine.spawn(Buffer::of::<u32>(2)), engine.spawn(Buffer::from_slice(&[2u32])));
        for (has_bonus, expected) in [(false, 140), (true, 142)] {
            let shader = engine.spawn(linked(MAIN, NUMBERS).define("HAS_BONUS", has_bonus));
            let pass = Dispatch::new(shader)
                .bind("output", output)
                .bind("bonus", bonus)
                .constant("extra", 100);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(output), [expected, if has_subgroups { 1 } else { 2 }]);
        }
    };
    on_both(test);
    on_both_featured(test);
}

#[test]
fn errors_give_the_users_file_and_line_through_imports() {
    let engine = &mut engine(Options::default());
    let in_main = |from, to| linked(&MAIN.replace(from, to), NUMBERS);
    let in_import = |from, to| linked(MAIN, &NUMBERS.replace(from, to));
    let cases = [
        (in_main("double(20u);", "double(20u)"), ["main.wesl:5:", "unexpected"]),
        (in_main("double(20u)", "triple(20u)"), ["main.wesl:4:", "`triple`"]),
        (in_main("output[1] = 2u", "output[1] = 2.0"), ["main.wesl:6:", "output[1] = 2.0"]),
        (in_main("tools::numbers", "tools::numbrs"), ["main.wesl:1:", "tools::numbers"]),
        (linked(MAIN, NUMBERS).define("HAS_BONUS", 3), ["HAS_BONUS", "`true` or `false`"]),
        (in_import("+ extra;", "+ extra"), ["tools::numbers:5:", "expected `;`"]),
        (in_import("+ extra", "+ output"), ["tools::numbers:4:", "+ output"]),
        (in_import("@binding(0) ", ""), ["tools::numbers:2:", "'binding'"]),
    ];
    for (shader, mentions) in cases {
        let shader = engine.spawn(shader);
        engine.refuses(Dispatch::new(shader), ErrorKind::Shader, &mentions);
    }
}

#[test]
fn numbers_and_operators_mean_the_same_with_or_without_imports() {
    let code = "fn values() -> vec4f { return vec4f(0x1p-2, 0x1.8p1f, f32(0x80000000u) * 0x1p-32, - -3.0); }";
    let main = "@group(0) @binding(0) var<storage, read_write> output: vec4f;
        @compute @workgroup_size(1) fn main() { output = values(); }";
    on_both(|engine| {
        for start in [
            code,
            &format!("// Rng::next\n{code}"),
            &format!("@if(!A) {code}"),
            "import package::a::values;",
        ] {
            let shader = engine.spawn(Shader::wgsl(format!("{start} {main}")).module("a", code));
            let output = engine.spawn(Buffer::of::<f32>(4));
            let graph =
                engine.spawn((Graph, passes![Dispatch::new(shader).bind("output", output)]));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<f32>(output).unwrap(), [0.25, 3.0, 0.5, 3.0], "{start}");
        }
    });
}

#[cfg(not(glslang))]
#[test]
fn glsl_without_its_feature_is_refused_by_name() {
    let engine = &mut engine(Options::default());
    let shader = engine.spawn(Shader::glsl("void main() {}", ShaderStage::Compute));
    engine.refuses(Dispatch::new(shader), ErrorKind::Unsupported, &["is GLSL", "glslang"]);
}

#[cfg(glslang)]
#[test]
fn glsl_binds_by_block_and_member_names_and_draws_too() {
    on_both(|engine| {
        let scale = "#version 450
            layout(local_size_x = 4) in;
            layout(set = 0, binding = 2) readonly buffer Source { uint src[]; };
            layout(set = 3, binding = 0) buffer Target { uint values[]; } dst;
            layout(set = 0, binding = 0) uniform Settings { uint gain; };
            void main() { uint i = gl_GlobalInvocationID.x; dst.values[i] = src[i] * gain + BIAS; }";
        let shader = engine.spawn(Shader::glsl(scale, ShaderStage::Compute).define("BIAS", "7u"));
        let (src, dst) = (
            engine.spawn(Buffer::from_slice(&[1u32, 2, 3, 4])),
            engine.spawn(Buffer::of::<u32>(4)),
        );
        let vertex = "#version 450
            void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0); }";
        let fragment = "#version 450
            layout(binding = 0) readonly buffer Source { uint src[]; };
            layout(location = 0) out uint texel;
            void main() { texel = src[3 - int(gl_FragCoord.x)]; }";
        let [vertex, fragment] = [(vertex, ShaderStage::Vertex), (fragment, ShaderStage::Fragment)]
            .map(|(text, stage)| engine.spawn(Shader::glsl(text, stage)));
        let target = engine.spawn(Texture::new(wgpu::TextureFormat::R32Uint, 4, 1));
        let graph = engine.spawn((
            Graph,
            passes![
                (
                    Dispatch::new(shader).bind("src", src).bind("dst", dst),
                    Params::new().with("gain", 10)
                ),
                (
                    RenderPass::new().color(target),
                    passes![Draw::new(vertex).fragment_shader(fragment).bind("src", dst)]
                ),
            ],
        ));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(target), [47, 37, 27, 17]);
        let broken = engine.spawn(Shader::glsl(scale, ShaderStage::Compute).path("scale.comp"));
        engine.refuses(Dispatch::new(broken), ErrorKind::Shader, &["scale.comp:6:", "BIAS"]);
    });
}

#[cfg(glslang)]
#[test]
fn glslang_has_atomics_subgroups_and_includes() {
    on_both_with_spirv(|engine| {
        let text = "#version 450
            #extension GL_KHR_shader_subgroup_arithmetic : require
            #extension GL_GOOGLE_include_directive : require
            #include \"weight.glsl\"
            layout(local_size_x = 64) in;
            layout(binding = 0) buffer Total { uint total; };
            void main() {
                uint sum = subgroupAdd(weight(gl_GlobalInvocationID.x));
                if (subgroupElect()) atomicAdd(total, sum);
            }";
        // SAFETY: it writes one word of a buffer that has one, and has no loop.
        let shader = unsafe { Shader::glslang(text) }.path("sum.comp").define("GAIN", 3);
        let good = engine.spawn(
            shader.clone().module("weight.glsl", "uint weight(uint x) { return x * GAIN; }"),
        );
        let total = engine.spawn(Buffer::of::<u32>(1));
        let graph =
            engine.spawn((Graph, passes![Dispatch::new(good).bind("total", total).threads(256)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(total), [255 * 128 * 3]);
        let cases = [
            (
                shader.clone().module("weight.glsl", "\nuint weight(uint x) { return y; }"),
                "weight.glsl:2:",
            ),
            (shader, "sum.comp:4:"),
        ];
        for (shader, place) in cases {
            let shader = engine.spawn(shader);
            engine.refuses(Dispatch::new(shader), ErrorKind::Shader, &[place]);
        }
    });
}
