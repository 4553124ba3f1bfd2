//! What works on the other back ends and is refused on GL, where wgpu would get it wrong.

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
