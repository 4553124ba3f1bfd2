//! Vertex and fragment shaders in SPIR-V.

use super::*;
use wgpu::{TextureFormat::Rgba8Unorm, VertexFormat::Float32x2};

/// A draw of a triangle that covers the left half of its target, with these shaders.
pub fn left_half(engine: &mut Engine, shaders: [Shader; 2]) -> (Draw, Params) {
    let [vertex, fragment] = shaders.map(|it| engine.spawn(it));
    let corners = engine.spawn(Buffer::from_slice(&[[0f32, -9.0], [0.0, 9.0], [9.0, 0.0]]));
    let half_turn = engine.spawn(Buffer::from_slice(&[[-1f32, 0.0, 0.0, -1.0]]));
    let tint = engine.spawn(Buffer::from_slice(&[1f32, 0.5, 0.0, 0.5]));
    let turn = Vertices::per_instance(half_turn)
        .attribute("turn[0]", Float32x2)
        .attribute("turn[1]", Float32x2);
    let draw = Draw::new(vertex)
        .fragment_shader(fragment)
        .vertices(Vertices::new(corners).attribute("position", Float32x2))
        .vertices(turn);
    (draw.bind("tint", tint), Params::new().with("offset", [0.1, 0.0]))
}

/// The two pixels of a target that it is drawn into.
pub fn pixels(engine: &mut Engine, draw: impl bevy_ecs::bundle::Bundle) -> Result<Vec<[u8; 4]>> {
    let target = engine.spawn(Texture::new(Rgba8Unorm, 2, 1));
    let graph = engine.spawn((Graph, passes![(RenderPass::new().color(target), passes![draw])]));
    engine.run(graph).and_then(|_| engine.read(target))
}

fn stages() -> [[Shader; 2]; 2] {
    [("vert", ShaderStage::Vertex), ("frag", ShaderStage::Fragment)].map(|(name, stage)| {
        let source = String::from_utf8(asset(&format!("glslang/tinted.{name}"))).unwrap();
        [kernel(&format!("glslang/tinted.{name}.spv")), Shader::glsl(source, stage)]
    })
}

#[test]
fn either_stage_may_be_spirv() {
    on_both_with_spirv(|engine| {
        let picture = engine.spawn(Texture::new(Rgba8Unorm, 1, 1).with_contents(&[100u8; 4]));
        let ([vertex, fragment], sampler) = (stages(), engine.spawn(Sampler::linear()));
        for which @ [first, second] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let (draw, params) =
                left_half(engine, [vertex[first].clone(), fragment[second].clone()]);
            let draw = (
                draw.bind("picture", picture).bind("picture.sampler", sampler),
                params.with("gain", 2.0),
            );
            let flags = [0u32, 1].map(|it| engine.spawn(Buffer::from_slice(&[it])));
            let [skipped, run] =
                flags.map(|flag| pixels(engine, (Group, If::new(flag), passes![draw.clone()])));
            if which == [0, 1] && engine.renderer().executor() == Executor::Portable {
                assert!(run.unwrap_err().to_string().contains("needs a fragment shader in SPIR-V"));
                continue;
            }
            assert_eq!(
                [skipped.unwrap(), run.unwrap()],
                [[[0; 4]; 2], [[200, 100, 0, 100], [0; 4]]],
                "{which:?}"
            );
        }
    });
}

#[test]
fn its_stages_are_checked_against_each_other_and_the_draw() {
    on_both_with_spirv(|engine| {
        let [[vertex, _], [fragment, _]] = stages();
        let takes_two = Shader::wgsl(
            "@fragment fn f(@location(0) uv: vec2f) -> @location(0) vec4f { return uv.xyxy; }",
        );
        let draw = left_half(engine, [vertex.clone(), takes_two]);
        assert!(pixels(engine, draw).unwrap_err().to_string().contains("takes `uv` at location 0"));
        let (draw, params) = left_half(engine, [vertex, fragment.clone()]);
        let [picture, sampler] =
            [engine.spawn(Texture::new(Rgba8Unorm, 1, 1)), engine.spawn(Sampler::linear())];
        let points = wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        };
        let draw = draw.bind("picture", picture).bind("picture.sampler", sampler).primitive(points);
        assert!(pixels(engine, (draw, params)).unwrap_err().to_string().contains("gl_PointSize"));
        let draw = Draw::new(engine.spawn(fragment));
        assert!(pixels(engine, draw).unwrap_err().to_string().contains("no vertex entry point"));
    });
}
