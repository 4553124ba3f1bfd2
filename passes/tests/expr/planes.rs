//! Sample types, sizes and textures.

use crate::interpreter::{Setting, interpret};
use crate::support::*;
use half::f16;
use wgpu::TextureFormat::{self, *};

fn expected(text: &str, inputs: &[Picture], size: Size, format: Format) -> Vec<f32> {
    let setting = Setting { inputs, size, mirrors: false, frame: 0, properties: &[], lean: 0.0 };
    Picture::new(size, format, interpret(text, setting)).values
}

#[test]
fn every_type_converts_to_every_other_at_odd_sizes() {
    let text = "x x[1,1] + 2 /";
    on_both(|engine| {
        let rng = &mut fastrand::Rng::with_seed(2);
        let mut sizes =
            [[1, 1], [1, 7], [5, 1], [3, 2], [257, 5], [33, 31], [8, 4]].into_iter().cycle();
        for (from, to) in FORMATS.into_iter().flat_map(|from| FORMATS.map(|to| (from, to))) {
            let x = [Picture::random(rng, sizes.next().unwrap(), from)];
            let what = format!("{from:?} to {to:?} at {:?}", x[0].size);
            assert_same(&evaluate(engine, text, &x, to), &expected(text, &x, x[0].size, to), &what);
        }
    });
}

#[test]
fn integers_are_clamped_and_rounded_to_even() {
    let x = [Picture::row(&[
        0.5,
        1.5,
        2.5,
        254.5,
        1022.5,
        1e9,
        -3.0,
        f32::NAN,
        -f32::NAN,
        f32::INFINITY,
    ])];
    on_both(|engine| {
        assert_eq!(
            evaluate(engine, "x", &x, U8),
            [0.0, 2.0, 2.0, 254.0, 255.0, 255.0, 0.0, 0.0, 0.0, 255.0]
        );
        assert_eq!(
            evaluate(engine, "x", &x, U10),
            [0.0, 2.0, 2.0, 254.0, 1022.0, 1023.0, 0.0, 0.0, 0.0, 1023.0]
        );
    });
}

#[test]
fn every_half_is_read_and_every_tie_is_rounded() {
    let halves =
        Picture::new([256, 256], F16, (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32()));
    let middles =
        halves.values.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).chain([65520.0, 1e30]);
    let ties =
        Picture::row(&Vec::from_iter(middles.flat_map(|it| [it.next_down(), it, it.next_up()])));
    let rounded = Picture::new(ties.size, F16, ties.values.clone());
    on_both(|engine| {
        assert_same(
            &evaluate(engine, "x", std::slice::from_ref(&halves), F32),
            &halves.values,
            "halves",
        );
        assert_same(
            &evaluate(engine, "x", std::slice::from_ref(&ties), F16),
            &rounded.values,
            "ties",
        );
    });
}

#[test]
fn a_buffer_may_be_longer_than_its_plane_but_not_shorter() {
    on_both(|engine| {
        let (frame, graph) = (engine.spawn(Buffer::from_slice(&[9u8; 600])), engine.spawn(Graph));
        let src = Plane::buffer(View::of(frame).bytes(..256), Sample::U8, [4, 2]);
        let pass = |size| {
            let dst = Plane::buffer(View::of(frame).bytes(256..), Sample::U8, size);
            Expr::new(&parse("x X +"), [src], dst).unwrap()
        };
        let entity = engine.spawn((pass([4, 2]), PassOf(graph)));
        engine.run(graph).unwrap();
        assert_eq!(
            engine.read::<u8>(frame).unwrap()[255..265],
            [9, 9, 10, 11, 12, 9, 10, 11, 12, 9]
        );

        engine.world().entity_mut(entity).insert(pass([100, 4]));
        let error = engine.run(graph).unwrap_err();
        assert_eq!((error.kind(), error.binding()), (ErrorKind::Size, Some("dst")), "{error}");

        engine.world().entity_mut(entity).insert(pass([0, 4]));
        assert_eq!(engine.run(graph).unwrap().passes, 0);
    });
}

/// A texture whose channels are these pictures.
fn texture(engine: &mut Engine, format: TextureFormat, channels: &[Picture]) -> (Entity, Plane) {
    let Picture { size: [width, height], format: samples, values } = &channels[0];
    let values = (0..values.len()).flat_map(|at| channels.iter().map(move |it| it.values[at]));
    let bytes = Picture::new([width * channels.len() as u32, *height], *samples, values).bytes();
    let texture = engine.spawn(Texture::new(format, *width, *height).with_contents(&bytes));
    (texture, Plane::texture(texture, format).bits(samples.1))
}

fn run(
    engine: &mut Engine,
    expr: Expr,
    dst: Entity,
    format: Format,
    channels: usize,
) -> Vec<Vec<f32>> {
    let graph = engine.spawn((Graph, passes![expr]));
    engine.run(graph).unwrap();
    let values = decode(&engine.read(dst).unwrap(), format.0);
    (0..channels)
        .map(|first| values.iter().copied().skip(first).step_by(channels).collect())
        .collect()
}

#[test]
fn each_channel_of_a_texture_is_a_plane() {
    let texts = [
        "x y + 2 / X + height -",
        "x 3 * ## buf0[1,-1]:m buf0 - y[-1,0] +",
        "x width X - Y @[] ^exit^ ## buf0 1 +",
    ];
    let size = [37, 9];
    on_both(|engine| {
        let rng = &mut fastrand::Rng::with_seed(4);
        for (texels, format) in
            [(Rgba8Unorm, U8), (Rgba16Uint, U10), (Rgba16Float, F16), (Rgba32Float, F32)]
        {
            let mut picture =
                |format| Picture::new(size, format, std::iter::repeat_with(|| rng.f32() * 300.0));
            let (x, y) = ([(); 4].map(|()| picture(format)), picture(U8));
            let inputs = [texture(engine, texels, &x).1, y.spawn(engine).1];
            let (dst, plane) = texture(engine, texels, &[(); 4].map(|()| picture(format)));
            let expr = Expr::per_channel(&texts.map(parse), inputs, plane).unwrap();
            let found = run(engine, expr, dst, format, 4);
            for ((text, x), found) in texts.iter().chain(&["x"]).zip(x).zip(found) {
                assert_same(&found, &expected(text, &[x, y.clone()], size, format), text);
            }
        }
    });
}

#[test]
fn textures_and_buffers_mix_and_alpha_is_opaque_without_a_source() {
    let grey = Picture::new([2, 1], U8, [3.0, 200.0]);
    on_both(|engine| {
        let (_, src) = texture(engine, R8Unorm, std::slice::from_ref(&grey));
        let (dst, plane) = texture(engine, Rgba8Unorm, &vec![grey.clone(); 4]);
        let invert = Expr::per_channel(&[parse(""), parse("255 x -")], [src], plane).unwrap();
        assert_eq!(
            run(engine, invert, dst, U8, 4),
            [[3.0, 200.0], [252.0, 55.0], [252.0, 55.0], [255.0; 2]]
        );

        let (dst, plane) = Picture::row(&[0.0; 3]).spawn(engine);
        let halve = Expr::new(&parse("x 2 /"), [src], plane).unwrap();
        assert_eq!(run(engine, halve, dst, F32, 1), [[1.5, 100.0, 100.0]]);
    });
}

#[test]
fn srgb_textures_and_those_that_are_drawn_into_hold_plain_codes() {
    use TextureFormat::{Bgra8Unorm, Bgra8UnormSrgb, Rgba8Unorm, Rgba8UnormSrgb};
    let codes = Vec::from_iter((0..=255u8).map(|code| [code, !code, code, code]));
    let inverted = Vec::from_iter(codes.iter().map(|&[r, g, b, a]| [!r, !g, !b, a]));
    on_both(|engine| {
        for (from, to) in [
            (Rgba8UnormSrgb, Rgba8Unorm),
            (Rgba8Unorm, Bgra8UnormSrgb),
            (Bgra8UnormSrgb, Bgra8Unorm),
        ] {
            let src = engine.spawn(Texture::new(from, 16, 16).with_contents(&codes));
            let dst = engine.spawn(Texture::new(to, 16, 16));
            let expr =
                Expr::new(&parse("255 x -"), [Plane::texture(src, from)], Plane::texture(dst, to));
            let graph = engine.spawn((Graph, passes![expr.unwrap()]));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<[u8; 4]>(dst).unwrap(), inverted, "{from:?} to {to:?}");
        }
    });
}

#[test]
fn integers_of_32_bits_are_clamped_and_rounded_and_copied_exactly() {
    on_both(|engine| {
        let codes = [5, (1 << 24) + 3, (1 << 31) + 256, u32::MAX];
        let [src, dst] = [(); 2].map(|()| engine.spawn(Buffer::from_slice(&codes)));
        for (text, bits, expected) in [
            ("", 32, codes),
            ("x", 32, [5, (1 << 24) + 4, (1 << 31) + 256, u32::MAX]),
            ("x 2 /", 20, [2, 0xfffff, 0xfffff, 0xfffff]),
            ("X nan 1 x - ?", 32, [0; 4]),
        ] {
            let plane = |buffer| Plane::buffer(buffer, Sample::U32, [4, 1]);
            let expr = Expr::new(&parse(text), [plane(src)], plane(dst).bits(bits)).unwrap();
            let graph = engine.spawn((Graph, passes![expr]));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<u32>(dst).unwrap(), expected, "{text}");
        }
    });
}
