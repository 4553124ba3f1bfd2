//! Light is encoded once on its way to any target.

use crate::support::*;
use bevy_ecs::bundle::Bundle;

const SIZE: Size = [32, 32];
const SWAPCHAINS: [TextureFormat; 6] =
    [Bgra8UnormSrgb, Rgba8UnormSrgb, Bgra8Unorm, Rgba8Unorm, Rgb10a2Unorm, Rgba16Float];

/// Runs a pass into an import that no shader can store to, and returns the values that it holds.
fn present<P: Bundle>(
    engine: &mut Engine,
    format: TextureFormat,
    pass: impl FnOnce(Entity) -> P,
) -> Picture {
    let surface = engine.renderer().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    let (screen, copy) =
        (engine.spawn(Import), engine.spawn(Texture::new(format, SIZE[0], SIZE[1])));
    let graph = engine.spawn((Graph, passes![pass(screen), CopyPass::new(screen, copy)]));
    let frame = engine.record_when_ready(graph, &[(screen, (&surface).into())]).unwrap();
    let report = frame.submit().unwrap();
    assert!(report.faults.is_empty(), "{format:?}: {}", report.faults[0]);
    match format {
        Bgra8Unorm | Bgra8UnormSrgb => engine.download(copy, 0).map(|[b, g, r, a]| [r, g, b, a]),
        Rgb10a2Unorm => {
            let field = |word: u32, shift: u32, most: u32| {
                f64::from(word >> shift & most) / f64::from(most)
            };
            let texel = |word| {
                [(0, 1023), (10, 1023), (20, 1023), (30, 3)].map(|it| field(word, it.0, it.1))
            };
            Picture {
                size: SIZE,
                texels: engine.read(copy).unwrap().into_iter().map(texel).collect(),
            }
        }
        _ => engine.download(copy, 0),
    }
}

fn flat([r, g, b]: [f64; 3]) -> Picture {
    Picture::from_fn(SIZE, |_, _| [r, g, b, 1.0])
}

fn unchanged(src: Entity, dst: Entity) -> ToneMap {
    ToneMap::new(src, dst).curve(ToneCurve::Clamp)
}

/// Maps to a float texture, and has another pass carry that to the target.
fn by_way_of_floats(
    engine: &mut Engine,
    format: TextureFormat,
    map: impl FnOnce(Entity) -> ToneMap,
) -> Picture {
    let between = engine.spawn(Texture::new(Rgba16Float, SIZE[0], SIZE[1]).transient());
    let carry = |screen| Scale::new(between, screen).filter(ScaleFilter::Nearest);
    present(engine, format, |screen| (Group, passes![map(between), carry(screen)]))
}

const CODE: f64 = 1.0 / 255.0;

#[test]
fn a_tone_map_encodes_once_as_its_target_needs() {
    let light = [0.18, 0.002, 0.9];
    let (linear, encoded) = (flat(light), flat(light.map(srgb)));
    on_both(|engine| {
        let src = engine.upload(&linear);
        for format in SWAPCHAINS {
            for (choice, is_encoded) in
                [(None, format != Rgba16Float), (Some(true), true), (Some(false), format.is_srgb())]
            {
                let map = |dst| choice.into_iter().fold(unchanged(src, dst), ToneMap::srgb);
                present(engine, format, map)
                    .assert_near(if is_encoded { &encoded } else { &linear }, 0.75 * CODE);
            }
        }
        let stored = engine.spawn(Texture::new(Rgba8Unorm, SIZE[0], SIZE[1]));
        engine.run_alone(unchanged(src, stored));
        assert_eq!(engine.read::<u8>(stored).unwrap()[0], 118);
        by_way_of_floats(engine, Bgra8UnormSrgb, |dst| unchanged(src, dst))
            .assert_near(&encoded, 0.75 * CODE);
    });
}

#[test]
fn dither_is_half_a_step_of_the_final_code() {
    let light = [0.002, 0.18, 0.7];
    let (linear, encoded) = (flat(light), flat(light.map(srgb)));
    let check = |found: Picture, wanted: &Picture| {
        // Rounding adds half a step to the noise, and a device's sRGB encoding may be a little out.
        found.assert_near(wanted, 1.25 * CODE);
        for channel in 0..3 {
            assert!(found.texels.iter().any(|it| it[channel] != found.texels[0][channel]));
            let (mean, wanted) = (found.mean()[channel], wanted.texels[0][channel]);
            assert!((mean - wanted).abs() < 0.2 * CODE, "{mean} and not {wanted}");
        }
    };
    on_both(|engine| {
        let src = engine.upload(&linear);
        let map = |dst| unchanged(src, dst).dither(true);
        check(present(engine, Bgra8UnormSrgb, map), &encoded);
        check(present(engine, Bgra8Unorm, map), &encoded);
        // Lavapipe may take the farther of the two nearest 10-bit codes, as Vulkan allows.
        present(engine, Rgb10a2Unorm, map).assert_near(&encoded, 1.5 / 1023.0);
        check(present(engine, Bgra8Unorm, |dst| map(dst).srgb(false)), &linear);
        check(by_way_of_floats(engine, Bgra8UnormSrgb, map), &encoded);
        check(by_way_of_floats(engine, Bgra8UnormSrgb, |dst| map(dst).srgb(false)), &encoded);
    });
}

#[track_caller]
fn draws_what_it_stores<P: Bundle>(engine: &mut Engine, pass: impl Fn(Entity, Entity) -> P) {
    let picture = Picture::noise(SIZE, 33).map(|[r, g, b, _]| [r, g, b, 1.0]);
    let stored = engine.apply(&picture, SIZE, &pass).map(|it| it.map(|it| it.clamp(0.0, 1.0)));
    let src = engine.upload(&picture);
    present(engine, Rgb10a2Unorm, |dst| pass(src, dst)).assert_near(&stored, 1.0 / 1023.0);
    let encoded = stored.map(|[r, g, b, a]| [srgb(r), srgb(g), srgb(b), a]);
    present(engine, Bgra8UnormSrgb, |dst| pass(src, dst)).assert_near(&encoded, CODE);
}

#[test]
fn every_filter_writes_a_target_that_can_only_be_drawn_into() {
    on_both(|engine| {
        draws_what_it_stores(engine, |src, dst| GaussianBlur::new(src, dst, 1.0));
        draws_what_it_stores(engine, |src, dst| BoxBlur::new(src, dst, 17));
        draws_what_it_stores(engine, Scale::new);
        draws_what_it_stores(engine, Flip::both);
        draws_what_it_stores(engine, Transpose::clockwise);
        draws_what_it_stores(engine, |src, dst| Blend::new(src, src, dst).mode(BlendMode::Screen));
        draws_what_it_stores(engine, |src, dst| Overlay::new(src, src, dst).at(3, 5));
        draws_what_it_stores(engine, |src, dst| ChromaticAberration::new(src, dst, 0.1));
        draws_what_it_stores(engine, Bloom::new);
    });
}

#[test]
fn yuv_treats_an_srgb_texture_as_the_codes_that_it_stores() {
    let codes = Picture::noise(SIZE, 34);
    on_both(|engine| {
        let [plain, with_srgb] = [Rgba8Unorm, Rgba8UnormSrgb].map(|format| {
            let src = engine.upload_as(&codes, format);
            let [y, uv] = [SIZE, [16, 16]].map(|size| engine.target(size));
            engine.run_alone(RgbToYuv::new(src, Yuv::semi_planar(y, uv)));
            let from_rgb = [y, uv].map(|plane| engine.download(plane, 0));
            let drawn = [Yuv::packed(src), Yuv::planar(src, src, src)]
                .map(|yuv| present(engine, format, |dst| YuvToRgb::new(yuv, dst)));
            (from_rgb, drawn)
        });
        for index in 0..2 {
            with_srgb.0[index].assert_near(&plain.0[index], CLOSE);
            with_srgb.1[index].assert_near(&plain.1[index], 1.01 * CODE);
        }
    });
}
