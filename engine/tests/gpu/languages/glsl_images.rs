//! GLSL's samplers and images.

use crate::support::*;
use heddle::wgpu::TextureFormat::{Depth32Float, R8Unorm, R32Uint};
use heddle::*;

fn words_of(
    engine: &mut Engine,
    text: &str,
    len: u64,
    bind: impl Fn(Dispatch) -> Dispatch,
) -> Vec<u32> {
    let text =
        format!("#version 450\nlayout(binding = 9) buffer Out {{ uint result[]; }};\n{text}");
    let (shader, result) = (
        engine.spawn(Shader::glsl(text, ShaderStage::Compute)),
        engine.spawn(Buffer::of::<u32>(len as _)),
    );
    let graph = engine.spawn((Graph, passes![bind(Dispatch::new(shader).bind("result", result))]));
    engine.run(graph).unwrap_or_else(|error| panic!("{error}"));
    engine.words(result)
}

#[test]
fn a_combined_sampler_is_a_texture_and_a_sampler() {
    let text = "layout(binding = 0) uniform sampler2D a;
        layout(binding = 1) uniform sampler2D b;
        layout(binding = 2) uniform sampler2D fetched;
        uint level(float x) { return uint(x * 255.0 + 0.5); }
        uint middle(sampler2D image) { return level(texture(image, vec2(0.4, 0.25)).r); }
        void main() {
            result[0] = middle(a);
            result[1] = middle(b);
            result[2] = level(texelFetchOffset(fetched, ivec2(0), 0, ivec2(1, 1)).r);
            result[3] = level(textureLodOffset(b, vec2(0.25), 0.0, ivec2(0, 1)).r);
            result[4] = level(textureProj(b, vec3(3.0, 1.0, 4.0)).r);
            result[5] = level(textureGather(b, vec2(0.5)).x) + uint(textureSize(fetched, 0).x);
        }";
    on_both(|engine| {
        let image = engine.spawn(Texture::new(R8Unorm, 2, 2));
        engine.write(image, &[0u8, 100, 150, 200]).unwrap();
        let [linear, nearest] = [Sampler::linear(), Sampler::nearest()].map(|it| engine.spawn(it));
        let bind = |pass: Dispatch| {
            let pass =
                ["a", "b", "fetched"].into_iter().fold(pass, |pass, name| pass.bind(name, image));
            pass.bind("a.sampler", linear).bind("b.sampler", nearest)
        };
        let got = words_of(engine, text, 6, bind);
        assert!(got[0].abs_diff(30) <= 1, "{got:?}");
        assert_eq!(got[1..], [0, 200, 150, 100, 152]);
        assert_eq!(
            words_of(engine, text, 6, |pass| bind(pass).bind("fetched.sampler", linear)),
            got
        );

        let text = "#version 450\nlayout(binding = 0) uniform sampler2D a; shared vec4 v; void main() { v = texture(a, vec2(0)); }";
        let pass = Dispatch::new(engine.spawn(Shader::glsl(text, ShaderStage::Compute)));
        engine.refuses(
            pass.bind("a", image),
            ErrorKind::Binding,
            &["a.sampler", "nothing is bound"],
        );
    });
}

#[test]
fn an_image_gets_the_access_that_its_code_needs_and_the_format_that_is_bound() {
    let text = "layout(binding = 0, rgba32ui) uniform uimage2D source;
        layout(binding = 1) uniform writeonly uimage2D target;
        void put(writeonly uimage2D image, uint value) { imageStore(image, ivec2(1, 0), uvec4(value)); }
        void main() { put(target, imageLoad(source, ivec2(0)).r + 1u); result[0] = uint(imageSize(target).x); }";
    on_both(|engine| {
        let [source, target] = [(); 2].map(|()| engine.spawn(Texture::new(R32Uint, 2, 1)));
        engine.write(source, &[41u32, 0]).unwrap();
        assert_eq!(
            words_of(engine, text, 1, |it| it.bind("source", source).bind("target", target)),
            [2]
        );
        assert_eq!(engine.words(target), [0, 42]);
    });
}

#[test]
fn a_layer_is_rounded_and_counted() {
    let text = "layout(binding = 0) uniform sampler2DArray layers;
        void main() {
            result[0] = uint(texture(layers, vec3(0.5, 0.5, 0.7)).r * 255.0 + 0.5);
            result[1] = uint(textureSize(layers, 0).z);
        }";
    on_both(|engine| {
        let layers = engine.spawn(Texture::new(R8Unorm, 1, 1).layers(3));
        engine.write(layers, &[10u8, 20, 30]).unwrap();
        let sampler = engine.spawn(Sampler::nearest());
        assert_eq!(
            words_of(engine, text, 2, |it| it
                .bind("layers", layers)
                .bind("layers.sampler", sampler)),
            [20, 3]
        );
    });
}

#[test]
fn a_shadow_sampler_compares_whether_or_not_it_is_combined() {
    let text = "layout(binding = 0) uniform sampler2DShadow both;
        layout(binding = 1) uniform texture2D depth;
        layout(binding = 2) uniform samplerShadow less;
        float lit(texture2D map, samplerShadow how, float z) { return texture(sampler2DShadow(map, how), vec3(0.5, 0.5, z)); }
        void main() {
            result[0] = uint(textureSize(both, 0).x) + 10u * uint(texture(both, vec3(0.5, 0.5, 0.25)));
            result[1] = uint(lit(depth, less, 0.25)) + 10u * uint(lit(depth, less, 0.75));
        }";
    on_both(|engine| {
        let depth = engine.spawn(Texture::new(Depth32Float, 1, 1));
        let graph = engine.spawn((Graph, passes![RenderPass::new().clear_depth(depth, 0.5)]));
        engine.run(graph).unwrap();
        let less = engine.spawn(Sampler::nearest().compare(wgpu::CompareFunction::Less));
        let bind = |it: Dispatch| {
            it.bind("both", depth)
                .bind("both.sampler", less)
                .bind("depth", depth)
                .bind("less", less)
        };
        assert_eq!(words_of(engine, text, 2, bind), [11, 1]);
    });
}
