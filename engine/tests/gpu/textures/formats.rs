//! One-dimensional and compressed textures, aspects, and views in another format.

use crate::support::*;
use heddle::{wgpu::TextureFormat::*, *};

/// The four words that an expression makes of a texture called `t`.
fn evaluate(
    engine: &mut Engine,
    ty: &str,
    texture: impl Into<View>,
    expression: &str,
) -> Result<Vec<u32>> {
    let shader = engine.spawn(Shader::wgsl(format!(
        "@group(0) @binding(0) var t: {ty};
        @group(0) @binding(1) var<storage, read_write> out: vec4u;
        @compute @workgroup_size(1) fn main() {{ out = vec4u({expression}); }}"
    )));
    let out = engine.spawn(Buffer::of::<u32>(4));
    let graph = engine.spawn((
        Graph,
        passes![Dispatch::new(shader).bind("t", texture).bind("out", out).threads(1)],
    ));
    engine.run(graph).map(|_| engine.words(out))
}

#[test]
fn a_one_dimensional_texture_is_copied_and_loaded() {
    on_both(|engine| {
        let source = engine.spawn(Texture::new_1d(R32Uint, 5).with_contents(&[1u32, 2, 3, 4, 5]));
        let target = engine.spawn(Texture::new_1d(R32Uint, 5));
        let graph = engine.spawn((Graph, passes![CopyPass::new(source, target)]));
        engine.run(graph).unwrap();
        let loaded = evaluate(engine, "texture_1d<u32>", target, "textureLoad(t, 3, 0).x");
        assert!(unless_on_gl(loaded, "bind a 1D texture").is_none_or(|it| it == [4; 4]));
        assert_eq!(engine.words(target), [1, 2, 3, 4, 5]);
    });
}

#[test]
fn compressed_textures_keep_their_blocks_down_to_the_last_mip_level() {
    let astc = Astc { block: wgpu::AstcBlock::B4x4, channel: wgpu::AstcChannel::Unorm };
    // Each is a block that is all red, and what it reads as.
    let blocks: [(_, &[u8], _); 3] = [
        (Bc1RgbaUnorm, &[0, 0xf8, 0, 0, 0, 0, 0, 0], [255, 0, 0, 255]),
        (Etc2Rgb8Unorm, &[0xff, 0, 0, 0, 0, 0, 0, 0], [255, 2, 2, 255]),
        (
            astc,
            &[0xfc, 0xfd, 255, 255, 255, 255, 255, 255, 255, 255, 0, 0, 0, 0, 255, 255],
            [255, 0, 0, 255],
        ),
    ];
    let can_load = !is_on_swiftshader();
    on_both_featured(|engine| {
        for (format, red, expected) in blocks {
            // Levels of 12×8, 6×4, 3×2 and 1×1 texels have 6, 2, 1 and 1 blocks.
            let mut data = Vec::from_iter((0..10 * red.len()).map(|it| it as u8));
            [5, 9]
                .iter()
                .for_each(|block| data[block * red.len()..][..red.len()].copy_from_slice(red));
            let texture = Texture::new(format, 12, 8).mips(4);
            let [source, target] =
                [texture.clone().with_contents(&data), texture].map(|it| engine.spawn(it));
            if !engine.renderer().device().features().contains(format.required_features()) {
                engine.refuses(
                    Clear::new(target),
                    ErrorKind::Unsupported,
                    &["TEXTURE_COMPRESSION"],
                );
                continue;
            }
            if is_on_gl() {
                engine.refuses(Clear::new(target), ErrorKind::Unsupported, &["GL", "compressed"]);
                continue;
            }
            for texel in ["vec2u(11, 7), 0", "vec2u(), 3"].iter().filter(|_| can_load) {
                let load = format!("round(textureLoad(t, {texel}) * 255)");
                assert_eq!(
                    evaluate(engine, "texture_2d<f32>", source, &load).unwrap(),
                    expected,
                    "{format:?}"
                );
            }
            let graph = engine.spawn((
                Graph,
                passes![CopyPass::new(source, target), Clear::new(View::of(target).mip(1))],
            ));
            engine.run(graph).unwrap();
            data[6 * red.len()..8 * red.len()].fill(0);
            assert_eq!(engine.read::<u8>(target).unwrap(), data);
            let ragged = engine.spawn(Texture::new(format, 10, 8));
            engine.refuses(Clear::new(ragged), ErrorKind::Size, &["4×4 blocks"]);
        }
    });
}

#[test]
fn a_shader_gets_the_aspect_that_suits_it() {
    on_both(|engine| {
        let both = engine.spawn(Texture::new(Depth24PlusStencil8, 1, 1));
        let graph = engine.spawn((
            Graph,
            passes![RenderPass::new().clear_depth(both, 0.25).clear_stencil(both, 42)],
        ));
        engine.run(graph).unwrap();
        let depth = evaluate(
            engine,
            "texture_2d<f32>",
            both,
            "vec4f(round(textureLoad(t, vec2u(), 0).x * 100))",
        );
        assert_eq!(depth.unwrap(), [25; 4]);
        let stencil = evaluate(engine, "texture_2d<u32>", both, "textureLoad(t, vec2u(), 0).x");
        assert!(unless_on_gl(stencil, "bind stencil").is_none_or(|it| it == [42; 4]));
        let wrong = evaluate(
            engine,
            "texture_2d<u32>",
            View::of(both).depth(),
            "textureLoad(t, vec2u(), 0).x",
        );
        assert_eq!(wrong.unwrap_err().kind(), ErrorKind::Binding);
    });
}

#[test]
fn a_view_reads_and_draws_in_the_other_form_of_its_format() {
    on_both(|engine| {
        // The larger is one that kernels copy.
        for side in [1, 256] {
            let [plain, srgb] = [Rgba8Unorm, Rgba8UnormSrgb]
                .map(|format| engine.spawn(Texture::new(format, side, side)));
            let clear = |view| RenderPass::new().clear_color(view, [0.2158, 0.0, 1.0, 0.2]);
            let graph = engine.spawn((
                Graph,
                passes![clear(View::of(plain).srgb(true)), clear(View::of(srgb).srgb(false))],
            ));
            if unless_on_gl(engine.run(graph), "views in another format").is_none() {
                continue;
            }
            let mut red = |view| {
                evaluate(engine, "texture_2d<f32>", view, "round(textureLoad(t, vec2u(), 0) * 255)")
                    .unwrap()[0]
            };
            let views =
                [plain.into(), View::of(plain).srgb(true), View::of(srgb).srgb(false), srgb.into()];
            assert_eq!(views.map(&mut red), [128, 55, 55, 10]);
        }
    });
}
