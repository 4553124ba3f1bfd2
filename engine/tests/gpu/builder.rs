//! Shaders built at run time, and the filter shapes.

use crate::support::*;
use heddle::ValueType::{F32, U32, UVec2};
use heddle::wgpu::TextureFormat::{self, R32Float, R32Sint, R32Uint, Rgba8Unorm};
use heddle::*;

/// A browser has no GLSL.
const LANGUAGES: usize = 1 + cfg!(glslang) as usize;

#[cfg_attr(not(glslang), expect(unused_variables))]
fn in_both_languages(name: &str, [wgsl, glsl]: [&str; 2]) -> [ShaderBuilder; LANGUAGES] {
    [
        ShaderBuilder::wgsl(name).body(wgsl),
        #[cfg(glslang)]
        ShaderBuilder::glsl(name).body(glsl),
    ]
}

fn plane<T: bytemuck::NoUninit>(
    engine: &mut Engine,
    format: TextureFormat,
    width: u32,
    texels: &[T],
) -> Entity {
    engine.spawn(Texture::new(format, width, texels.len() as u32 / width).with_contents(texels))
}

fn run_group(engine: &mut Engine, group: Entity) -> Result<Report> {
    let graph = engine.spawn(Graph);
    engine.insert(group, PassOf(graph));
    engine.run(graph)
}

fn check_sets(engine: &mut Engine, finish: fn(ShaderBuilder) -> ShaderBuilder) {
    let body = "dst[id.x] = twice(src[id.x]) * params.gain + params.bias.y + offset + group_id.x;";
    let helpers =
        ["fn twice(x: u32) -> u32 { return 2 * x; }", "uint twice(uint x) { return 2 * x; }"];
    for (builder, helper) in in_both_languages("scale", [body; 2]).into_iter().zip(helpers) {
        let builder = builder
            .workgroup_size([2, 1, 1])
            .param("gain", U32)
            .param("bias", UVec2)
            .bind_group([Binding::buffer("src", U32)])
            .bind_group([Binding::uniform("offset", U32), Binding::buffer_mut("dst", U32)])
            .helpers(helper);
        let shader = engine.spawn(finish(builder).build().unwrap());
        let [src, offset, dst] = [[1u32, 2, 3, 4], [1000; 4], [0; 4]]
            .map(|words| engine.spawn(Buffer::from_slice(&words)));
        let pass = Dispatch::new(shader).bind("src", src).bind("offset", offset).bind("dst", dst);
        let params = Params::new().with("gain", 5).with("bias", [0, 100]);
        let graph = engine.spawn((Graph, passes![(pass.threads(4), params)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(dst), [1110, 1120, 1131, 1141]);
    }
}

#[test]
fn sets_and_helpers_work_with_a_uniform_or_with_immediates() {
    on_both(|engine| check_sets(engine, |builder| builder));
    on_both_with_immediates(|engine| check_sets(engine, ShaderBuilder::immediates));
}

#[test]
fn a_texture_can_be_sampled() {
    let bodies = [
        "textureStore(dst, id.xy, textureSampleLevel(src, smooth_one, vec2f(0.9), 0.0));",
        "imageStore(dst, ivec2(id.xy), textureLod(sampler2D(src, smooth_one), vec2(0.9), 0.0));",
    ];
    on_both(|engine| {
        for builder in in_both_languages("sample", bodies) {
            let builder = builder.workgroup_size([1; 3]).bind_group([
                Binding::texture("src", Rgba8Unorm),
                Binding::sampler("smooth_one"),
                Binding::storage_texture("dst", Rgba8Unorm),
            ]);
            let [src, dst] = [&[1u32, 77][..], &[0]].map(|it| plane(engine, Rgba8Unorm, 1, it));
            let sampler = engine.spawn(Sampler::linear());
            let pass = Dispatch::new(engine.spawn(builder.build().unwrap()));
            let pass = pass.bind("src", src).bind("smooth_one", sampler).bind("dst", dst);
            let graph = engine.spawn((Graph, passes![pass]));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(dst), [77]);
        }
    });
}

fn with_arrays() -> [ShaderBuilder; LANGUAGES] {
    let bodies = ["textureLoad(planes[i], vec2i(), 0)", "texelFetch(planes[i], ivec2(0), 0)"];
    let bodies = bodies.map(|load| {
        let statement = format!("sums[i].data[0] = 10 * {load}.r;");
        ["[0]", "[1]"].map(|index| statement.replace("[i]", index)).concat()
    });
    in_both_languages("planes", [&bodies[0], &bodies[1]]).map(|builder| {
        builder
            .workgroup_size([1; 3])
            .bind_group([Binding::texture("planes", R32Uint).array(2)])
            .bind_group([Binding::buffer_mut("sums", U32).array(2)])
    })
}

fn check_arrays(shader: Shader) {
    on_both_featured(|engine| {
        let planes = [&[3u32][..], &[4, 5]].map(|it| plane(engine, R32Uint, 1, it));
        let sums = [(); 2].map(|()| engine.spawn(Buffer::of::<u32>(1)));
        let pass = Dispatch::new(engine.spawn(shader.clone()));
        let pass = pass.bind_array("planes", planes).bind_array("sums", sums).groups([1; 3]);
        let graph = engine.spawn((Graph, passes![pass]));
        engine.run(graph).unwrap();
        assert_eq!(sums.map(|sum| engine.words(sum)), [[30], [40]]);
    });
}

#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn a_binding_may_have_an_element_for_each_plane() {
    let [wgsl, glsl] = with_arrays();
    check_arrays(wgsl.build().unwrap());
    check_arrays(glsl.build().unwrap());
}

#[cfg(glslang)]
#[test]
#[ignore = "needs a driver with binding arrays: run `./dev test --validate`"]
fn glslang_takes_arrays_of_descriptors() {
    let [_, glsl] = with_arrays();
    // SAFETY: it touches the first element of each binding, and has no loop.
    check_arrays(unsafe { glsl.build_glslang() }.unwrap());
}

#[test]
fn names_must_be_free_identifiers() {
    for new in
        &([ShaderBuilder::wgsl, ShaderBuilder::glsl] as [fn(&'static str) -> _; 2])[..LANGUAGES]
    {
        for name in ["", "_", "2x", "a b", "a__b", "é", "x: f32 } fn f() {", "x\n#define y"] {
            let builders = [
                new(name),
                new("a").param(name, F32),
                new("a").enable(name),
                new("a").bind_group([Binding::sampler(name)]),
            ];
            for builder in builders {
                assert!(builder.build().unwrap_err().to_string().contains("not an identifier"));
            }
        }
        let twice =
            new("a").bind_group([Binding::sampler("s")]).bind_group([Binding::sampler("s")]);
        for builder in [twice, new("a").bind_group([Binding::sampler("params")])] {
            assert!(builder.build().unwrap_err().to_string().contains("already taken"));
        }
    }
}

#[test]
fn a_compile_error_lists_the_numbered_source() {
    let engine = &mut engine(Options::default());
    for builder in in_both_languages("broken", ["nothing = 1;"; 2]) {
        let source = builder.source().unwrap();
        let line = source.lines().position(|line| line == "nothing = 1;").unwrap() + 1;
        let first = format!("1 │ {}", source.lines().next().unwrap());
        let mentions = [&*format!("broken:{line}:"), &format!("{} │ }}", line + 1), &first];
        let shader = engine.spawn(builder.build().unwrap());
        engine.refuses(Dispatch::new(shader), ErrorKind::Shader, &mentions);
    }
}

#[test]
fn a_filter_covers_planes_of_different_sizes_and_formats() {
    let bodies = [
        "return load(pos + vec2i(1, 0)) * params.gain + vec4(size.x + PLANE);",
        "return load(pos + ivec2(1, 0)) * params.gain + ivec4(size.x + PLANE);",
    ];
    on_both(|engine| {
        for builder in in_both_languages("shift", bodies) {
            let luma: Vec<i32> = (0..11 * 9).collect();
            let chroma = plane(engine, TextureFormat::R8Sint, 2, &[-1i8, -2, -3, -4]);
            let src = [plane(engine, R32Sint, 11, &luma), engine.spawn(View::of(chroma))];
            let dst = [(11, 9), (2, 2)].map(|(x, y)| engine.spawn(Texture::new(R32Sint, x, y)));
            let (builder, params) =
                (builder.param("gain", ValueType::I32), Params::new().with("gain", 100));
            let group = builder.filter(engine.world(), &src, &dst, &params).unwrap();
            run_group(engine, group).unwrap();
            let shifted = luma.iter().map(|at| (at + i32::from(at % 11 < 10)) * 100 + 11);
            assert_eq!(engine.read::<i32>(dst[0]).unwrap(), shifted.collect::<Vec<_>>());
            assert_eq!(engine.read::<i32>(dst[1]).unwrap(), [-197, -197, -397, -397]);
        }
    });
}

#[test]
fn two_passes_work_in_place_follow_sizes_and_leave_nothing_behind() {
    let sum = |step| format!("return load(pos - {step}) + load(pos) + load(pos + {step});");
    let firsts = [sum("vec2i(1, 0)"), sum("ivec2(1, 0)")];
    let seconds = [sum("vec2i(0, 1)"), sum("ivec2(0, 1)")];
    on_both_with(Options::default().poison(true), |engine| {
        for (builder, second) in
            in_both_languages("box", [&firsts[0], &firsts[1]]).into_iter().zip(&seconds)
        {
            let planes = [&[1f32, 0.0, 0.0, 0.0][..], &[1.0, 2.0]];
            let planes = planes.map(|texels| plane(engine, R32Float, 2, texels));
            let group = builder
                .filter_two_pass(engine.world(), &planes, R32Float, second, &planes, &Params::new())
                .unwrap();
            assert!(run_group(engine, group).unwrap().transient_bytes > 0);
            assert_eq!(engine.read::<f32>(planes[0]).unwrap(), [4.0, 2.0, 2.0, 1.0]);
            assert_eq!(engine.read::<f32>(planes[1]).unwrap(), [12.0, 15.0]);

            engine.insert(planes[1], Texture::new(R32Float, 3, 1));
            engine.write(planes[1], &[0f32, 0.0, 1.0]).unwrap();
            run_group(engine, group).unwrap();
            assert_eq!(engine.read::<f32>(planes[1]).unwrap(), [0.0, 3.0, 6.0]);

            let world = engine.world();
            planes.into_iter().chain([group]).for_each(|entity| _ = world.despawn(entity));
            assert_eq!(world.query::<&Shader>().iter(world).count(), 0);
            assert_eq!(world.query::<&Texture>().iter(world).count(), 0);
        }
    });
}

#[test]
fn sixteen_inputs_mix_on_a_device_with_no_features() {
    let bodies = [
        "var sum = vec4u(); for (var i = 0; i < INPUTS; i++) { sum += load_from(i, pos) << vec4(u32(i)); } return sum;",
        "uvec4 sum = uvec4(0); for (int i = 0; i < INPUTS; i++) { sum += load_from(i, pos) * (1u << uint(i)); } return sum;",
    ];
    on_both(|engine| {
        for builder in in_both_languages("mix", bodies) {
            let inputs: Vec<_> = (0..17u32)
                .map(|at| [&[at % 2, 1][..], &[at / 8]].map(|it| plane(engine, R32Uint, 1, it)))
                .collect();
            let dst = [2, 1].map(|height| engine.spawn(Texture::new(R32Uint, 1, height)));
            let mut mix =
                |inputs, dst| builder.filter_many(engine.world(), inputs, dst, &Params::new());
            let mistakes = [(&inputs[..], &dst[..]), (&[], &dst), (&inputs[..2], &dst[..1])];
            assert_eq!(
                mistakes.map(|(inputs, dst)| mix(inputs, dst).unwrap_err().kind()),
                [ErrorKind::Limit, ErrorKind::Limit, ErrorKind::Size]
            );
            let group = mix(&inputs[..16], &dst).unwrap();
            run_group(engine, group).unwrap();
            assert_eq!(dst.map(|it| engine.words(it)), [vec![0xAAAA, 0xFFFF], vec![0xFF00]]);
        }
    });
}
