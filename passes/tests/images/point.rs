//! The filters that make each texel from one place in their sources.

use crate::support::*;
use std::array::from_fn;

#[test]
fn flips_and_turns_move_every_texel() {
    on_both(|engine| {
        for size @ [width, height] in SIZES {
            let picture = Picture::noise(size, 5);
            let (right, bottom) = (width as i32 - 1, height as i32 - 1);
            let mut flips = |flip: fn(Entity, Entity) -> Flip, from: &dyn Fn(i32, i32) -> Texel| {
                engine.apply(&picture, size, flip).assert_near(&Picture::from_fn(size, from), 0.0);
            };
            flips(Flip::horizontal, &|x, y| picture.at(right - x, y));
            flips(Flip::vertical, &|x, y| picture.at(x, bottom - y));
            flips(Flip::both, &|x, y| picture.at(right - x, bottom - y));

            let size = [height, width];
            let mut turns = |turn: fn(Entity, Entity) -> Transpose,
                             from: &dyn Fn(i32, i32) -> Texel| {
                engine.apply(&picture, size, turn).assert_near(&Picture::from_fn(size, from), 0.0);
            };
            turns(Transpose::new, &|x, y| picture.at(y, x));
            turns(Transpose::clockwise, &|x, y| picture.at(y, bottom - x));
            turns(Transpose::counterclockwise, &|x, y| picture.at(right - y, x));
            turns(Transpose::antidiagonal, &|x, y| picture.at(right - y, bottom - x));
        }
    });
}

fn blended(mode: BlendMode, t: f64, b: f64) -> f64 {
    match mode {
        BlendMode::Add => b + t,
        BlendMode::Subtract => b - t,
        BlendMode::Multiply => b * t,
        BlendMode::Screen => 1.0 - (1.0 - b) * (1.0 - t),
        BlendMode::Overlay if b < 0.5 => 2.0 * b * t,
        BlendMode::Overlay => 1.0 - 2.0 * (1.0 - b) * (1.0 - t),
        BlendMode::Darken => b.min(t),
        BlendMode::Lighten => b.max(t),
        BlendMode::Difference => (b - t).abs(),
        _ => t,
    }
}

#[test]
fn every_blend_mode_matches() {
    use BlendMode::*;
    on_both(|engine| {
        for size in SIZES {
            let [above, below] = [6, 7].map(|seed| Picture::noise(size, seed));
            let top = engine.upload(&above);
            for mode in
                [Normal, Add, Subtract, Multiply, Screen, Overlay, Darken, Lighten, Difference]
            {
                let expected = Picture::from_fn(size, |x, y| {
                    let (t, b) = (above.at(x, y), below.at(x, y));
                    mix(
                        b,
                        from_fn(|it| if it < 3 { blended(mode, t[it], b[it]) } else { t[3] }),
                        0.75,
                    )
                });
                let blend = |bottom, dst| Blend::new(top, bottom, dst).mode(mode).opacity(0.75);
                engine.apply(&below, size, blend).assert_near(&expected, CLOSE);
            }
        }
    });
}

#[test]
fn overlay_matches_wherever_it_is_put() {
    on_both(|engine| {
        let places =
            [([9, 20], [0, 0]), ([9, 20], [-3, 12]), ([70, 3], [30, -1]), ([0, 0], [0, 0])];
        for size in SIZES {
            for (top_size, [left, upper]) in
                places.into_iter().chain([([2, 2], [i32::MIN, i32::MAX])])
            {
                let (above, below) = (Picture::noise(top_size, 8), Picture::noise(size, 9));
                let expected = Picture::from_fn(size, |x, y| {
                    let [u, v] = [i64::from(x) - i64::from(left), i64::from(y) - i64::from(upper)];
                    let covers = (0..top_size[0].into()).contains(&u)
                        && (0..top_size[1].into()).contains(&v);
                    let t =
                        if covers { premultiplied(above.at(u as i32, v as i32)) } else { [0.0; 4] };
                    let b = premultiplied(below.at(x, y));
                    from_fn(|it| 0.5 * t[it] + b[it] * (1.0 - 0.5 * t[3]))
                });
                let overlay =
                    |top, bottom, dst| Overlay::new(top, bottom, dst).at(left, upper).opacity(0.5);

                let top = engine.upload(&above);
                let straight = engine.apply(&below, size, |bottom, dst| overlay(top, bottom, dst));
                straight.map(premultiplied).assert_near(&expected, CLOSE);

                let top = engine.upload(&above.map(premultiplied));
                let pass = |bottom, dst| overlay(top, bottom, dst).premultiplied(true);
                engine.apply(&below.map(premultiplied), size, pass).assert_near(&expected, CLOSE);
            }
        }
    });
}

#[test]
fn chromatic_aberration_matches() {
    on_both(|engine| {
        for size in SIZES {
            let picture = Picture::noise(size, 10);
            for [across, down] in [[0.0, 0.0], [0.03, 0.03], [-1.0, 0.4]] {
                let expected = Picture::from_fn(size, |x, y| {
                    let [red, blue] = [-1.0, 1.0].map(|sign| {
                        let moved = |at: i32, side: u32, amount: f32| {
                            let centre = f64::from(side - 1) / 2.0;
                            centre + (f64::from(at) - centre) * (1.0 + sign * f64::from(amount))
                        };
                        picture.bilinear(moved(x, size[0], across), moved(y, size[1], down))
                    });
                    [red[0], picture.at(x, y)[1], blue[2], picture.at(x, y)[3]]
                });
                let pass = |src, dst| ChromaticAberration::new(src, dst, across).vertical(down);
                engine.apply(&picture, size, pass).assert_near(&expected, CLOSE);
            }
        }
    });
}

#[test]
fn a_side_of_one_texel_is_repeated() {
    let (tint, picture) = (Picture::noise([1, 1], 11), Picture::noise([7, 1], 12));
    let expected = Picture::from_fn([7, 4], |x, y| mix(picture.at(x, y), tint.at(0, 0), 0.5));
    on_both(|engine| {
        let top = engine.upload(&tint);
        let blend = |bottom, dst| Blend::new(top, bottom, dst).opacity(0.5);
        engine.apply(&picture, expected.size, blend).assert_near(&expected, CLOSE);
    });
}
