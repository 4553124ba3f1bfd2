//! Bloom, auto-exposure and tone mapping.

use crate::support::*;
use std::array::from_fn;

/// Samples a picture at the centre of a texel of another size, moved by some of its own texels.
fn sample(picture: &Picture, size: Size, texel: [i32; 2], offset: [i32; 2]) -> Texel {
    let [x, y] = [0, 1].map(|axis| {
        let ratio = f64::from(picture.size[axis]) / f64::from(size[axis]);
        (f64::from(texel[axis]) + 0.5) * ratio - 0.5 + f64::from(offset[axis])
    });
    picture.bilinear(x, y)
}

fn tent(picture: &Picture, size: Size) -> Picture {
    Picture::from_fn(size, |x, y| {
        weighted_mean((0..9).map(|it| [it % 3 - 1, it / 3 - 1]).map(|offset: [i32; 2]| {
            let weight = (2 - offset[0].abs()) * (2 - offset[1].abs());
            (sample(picture, size, [x, y], offset), weight.into())
        }))
    })
}

fn glow(detail: &Picture, levels: u32, spread: f64) -> Picture {
    if levels == 1 {
        return detail.clone();
    }
    let shrunk = tent(detail, detail.size.map(|side| (side / 2).max(side.min(1))));
    let coarse = tent(&glow(&shrunk, levels - 1, spread), detail.size);
    Picture::from_fn(detail.size, |x, y| mix(detail.at(x, y), coarse.at(x, y), spread))
}

#[test]
fn bloom_matches() {
    on_both(|engine| {
        for size in SIZES {
            let picture = Picture::noise(size, 20);
            for (threshold, levels, is_additive) in
                [(0.0, 6, false), (0.5, 1, false), (0.25, 3, true)]
            {
                let bright = picture.map(|texel @ [r, g, b, _]| {
                    texel.map(|value| value * (1.0 - threshold / r.max(g).max(b)).max(0.0))
                });
                let glow = glow(&bright.halved(), levels, 0.7);
                let expected = Picture::from_fn(size, |x, y| {
                    let taken = if is_additive { [0.0; 4] } else { bright.at(x, y) };
                    let added = sample(&glow, size, [x, y], [0, 0]);
                    let share = |channel| if channel < 3 { 0.5 } else { 0.0 };
                    from_fn(|it| picture.at(x, y)[it] + share(it) * (added[it] - taken[it]))
                });
                let pass = |src, dst| {
                    let bloom = Bloom::new(src, dst).intensity(0.5).spread(0.7).levels(levels);
                    bloom.threshold(threshold as f32).additive(is_additive)
                };
                // Its levels are half floats, and a sampler's weights may have only 8 bits.
                engine.apply(&picture, size, pass).assert_near(&expected, 4e-3);
            }
        }
    });
}

#[test]
fn bloom_moves_light_and_does_not_spread_infinities() {
    let with_lamp = |lamp| {
        Picture::from_fn([128, 128], |x, y| [if (x, y) == (63, 64) { lamp } else { 0.0 }; 4])
    };
    on_both(|engine| {
        let bloom = |src, dst| Bloom::new(src, dst).intensity(0.5).levels(4);
        let lit = engine.apply(&with_lamp(16384.0), [128, 128], bloom);
        assert!(lit.at(80, 64)[0] > 0.1 && (lit.mean()[0] - 1.0).abs() < 0.01, "{:?}", lit.mean());
        for lamp in [f64::INFINITY, f64::NAN] {
            let lit = engine.apply(&with_lamp(lamp), [128, 128], bloom);
            assert_eq!(lit.texels.iter().filter(|texel| !texel[0].is_finite()).count(), 1);
        }
    });
}

/// Grey texels whose luminances, in stops, are at the centres of bins.
fn stops(size: Size) -> (Picture, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(21);
    let stops = Vec::from_iter(
        (0..size[0] * size[1]).map(|_| (f64::from(random.i32(-100..60)) + 0.5) / 8.0),
    );
    (Picture { size, texels: stops.iter().map(|stop| [stop.exp2(); 4]).collect() }, stops)
}

fn meter(
    engine: &mut Engine,
    picture: &Picture,
    before: f32,
    settings: impl Fn(AutoExposure) -> AutoExposure,
) -> f64 {
    let (src, dst) = (engine.upload(picture), engine.spawn(Buffer::from_slice(&[before])));
    engine.run_alone(settings(AutoExposure::new(src, dst)));
    engine.read::<f32>(dst).unwrap()[0].into()
}

#[test]
fn auto_exposure_brings_the_trimmed_mean_to_the_key() {
    on_both(|engine| {
        for size in SIZES.into_iter().chain([[63, 65], [64, 64], [129, 63]]) {
            let (picture, mut stops) = stops(size);
            let found = meter(engine, &picture, 7.0, |it| it.key(0.25).ignore(0.3, 0.1));
            stops.sort_by(f64::total_cmp);
            let count = stops.len() as f64;
            let kept = overlaps(0.3 * count, 0.9 * count).into_iter();
            let mean =
                weighted_mean(kept.map(|(index, weight)| ([stops[index as usize]; 4], weight)));
            let expected = if stops.is_empty() { 7.0 } else { 0.25 / mean[0].exp2() };
            assert!(
                (found / expected - 1.0).abs() < 1e-4,
                "{found} and not {expected} at {size:?}"
            );
        }
    });
}

#[test]
fn auto_exposure_adapts_and_keeps_to_its_limits() {
    let flat = |light: f64| Picture::from_fn([5, 3], |_, _| [light; 4]);
    let green = Picture::from_fn([5, 3], |_, _| [0.0, 0.0625f64.exp2() / 0.7152, 0.0, 1.0]);
    let wanted = 0.18 / 0.0625f64.exp2();
    on_both(|engine| {
        for (picture, before, adaptation, expected) in [
            (&green, 0.0, 0.25, wanted),
            (&green, f32::NAN, 0.25, wanted),
            (&green, wanted as f32 * 16.0, 0.25, wanted * 8.0),
            (&flat(1e-4), 1.0, 1.0, 20.0),
            (&flat(0.0), 3.0, 1.0, 3.0),
            (&flat(0.0), 0.0, 0.25, 1.0),
            (&flat(f64::INFINITY), 1.0, 1.0, 0.01),
        ] {
            let found =
                meter(engine, picture, before, |it| it.adaptation(adaptation).limits(0.01, 20.0));
            assert!((found / expected - 1.0).abs() < 1e-4, "{found} and not {expected}");
        }
    });
}

#[test]
fn black_texels_do_not_move_the_exposure() {
    let light = 0.0625f64.exp2();
    on_both(|engine| {
        for black in [0.0, -1.0, 1e-7, f64::NAN] {
            for lit in [1, 500, 3500, 4096] {
                let scene = Picture::from_fn([64, 64], |x, y| {
                    [if y * 64 + x < lit { light } else { black }; 4]
                });
                let found = meter(engine, &scene, 0.0, |it| it);
                assert!(
                    (found * light / 0.18 - 1.0).abs() < 1e-4,
                    "{found} for {lit} beside {black}"
                );
            }
        }
    });
}

#[test]
fn each_round_of_a_repeat_is_metered_afresh() {
    let [first, second] =
        [0.0625f64, 4.0625].map(|stop| Picture::from_fn([5, 3], |_, _| [stop.exp2(); 4]));
    on_both(|engine| {
        let (src, next) = (engine.upload(&first), engine.upload(&second));
        let dst = engine.spawn(Buffer::of::<f32>(1));
        engine.run_alone((
            Group,
            Repeat(2),
            passes![AutoExposure::new(src, dst), CopyPass::new(next, src)],
        ));
        let found = f64::from(engine.read::<f32>(dst).unwrap()[0]);
        assert!((found * second.at(0, 0)[0] / 0.18 - 1.0).abs() < 1e-4, "{found}");
    });
}

fn curved(curve: ToneCurve, x: f64) -> f64 {
    let hable =
        |x: f64| (x * (0.15 * x + 0.05) + 0.004) / (x * (0.15 * x + 0.5) + 0.06) - 0.02 / 0.3;
    let mapped = match curve {
        ToneCurve::Reinhard => x / (1.0 + x),
        ToneCurve::Hable => hable(x) / hable(11.2),
        ToneCurve::Aces => x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14),
        _ => x,
    };
    mapped.clamp(0.0, 1.0)
}

#[test]
fn every_tone_curve_matches() {
    on_both(|engine| {
        let measured = engine.spawn(Buffer::from_slice(&[3.0f32]));
        for size in SIZES {
            let picture =
                Picture::noise(size, 22).map(|[r, g, b, a]| [r * 8.0, g - 0.25, b / 64.0, a]);
            for curve in [ToneCurve::Clamp, ToneCurve::Reinhard, ToneCurve::Hable, ToneCurve::Aces]
            {
                let expected = |gain: f64, vignette: f64, encode: fn(f64) -> f64| {
                    Picture::from_fn(size, |x, y| {
                        let [u, v] = [(x, size[0]), (y, size[1])]
                            .map(|(at, side)| f64::from(2 * at + 1) / f64::from(side) - 1.0);
                        let (gain, [r, g, b, a]) =
                            (gain * (1.0 - vignette * (u * u + v * v) / 2.0), picture.at(x, y));
                        let [r, g, b] =
                            [r, g, b].map(|it| encode(curved(curve, it.max(0.0) * gain)));
                        [r, g, b, a]
                    })
                };
                let map = |src, dst| ToneMap::new(src, dst).curve(curve);
                let encoding = |src, dst| map(src, dst).srgb(true);
                engine
                    .apply(&picture, size, encoding)
                    .assert_near(&expected(1.0, 0.0, srgb), CLOSE);
                let map = |src, dst| {
                    map(src, dst).exposure(0.5).exposure_from(measured).vignette(0.4).srgb(false)
                };
                engine.apply(&picture, size, map).assert_near(&expected(1.5, 0.4, |it| it), CLOSE);
            }
        }
    });
}

#[test]
fn infinity_is_white_and_dither_averages_out() {
    let picture = Picture::from_fn([64, 64], |_, _| [f64::INFINITY, 0.18, 0.18, 1.0]);
    let grey = srgb(curved(ToneCurve::Aces, 0.18));
    let flat = picture.map(|_| [1.0, grey, grey, 1.0]);
    on_both(|engine| {
        let found = engine.apply(&picture, picture.size, |src, dst| {
            ToneMap::new(src, dst).srgb(true).dither(true)
        });
        found.assert_near(&flat, 0.5 / 255.0 + CLOSE);
        assert!(found.texels.iter().any(|texel| texel[1] > grey + 0.45 / 255.0));
        assert!((found.mean()[1] - grey).abs() < 0.01 / 255.0);
    });
}
