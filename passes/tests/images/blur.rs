use crate::support::*;

/// On either side of each kernel's tile.
const TILE_SIZES: [Size; 6] = [[95, 7], [96, 8], [97, 9], [7, 63], [9, 65], [193, 17]];

pub fn convolved(
    picture: &Picture,
    radius: [i32; 2],
    weight: impl Fn(usize, f64) -> f64,
) -> Picture {
    picture.filtered(picture.size, |axis, at| {
        (-radius[axis]..=radius[axis]).map(|d| (at + d, weight(axis, d.into()))).collect()
    })
}

pub fn gaussian(picture: &Picture, sigma: [f64; 2], radius: [i32; 2]) -> Picture {
    convolved(picture, radius, |axis, d| (-0.5 * (d / sigma[axis].max(1e-9)).powi(2)).exp())
}

#[test]
fn gaussian_blur_matches_at_awkward_sizes() {
    on_both(|engine| {
        for size in SIZES.into_iter().chain(TILE_SIZES) {
            let picture = Picture::noise(size, 1);
            for (sigma, radius) in [(4.0, 12), (5.5, 17)] {
                engine
                    .apply(&picture, size, |src, dst| {
                        GaussianBlur::new(src, dst, sigma).premultiplied(true)
                    })
                    .assert_near(&gaussian(&picture, [sigma.into(); 2], [radius; 2]), CLOSE);
            }
        }
    });
}

#[test]
fn gaussian_blur_matches_at_any_sigma() {
    let picture = Picture::noise([101, 23], 2);
    on_both(|engine| {
        for [x, y] in
            [[0.3, 0.9], [5.3, 1.5], [0.0, 20.0], [20.0, 0.0], [1e-30, 2.0], [1024.0, 7.0]]
        {
            let (sigma, radius) =
                ([x, y].map(f64::from), [x, y].map(|it: f32| (3.0 * it).ceil() as i32));
            engine
                .apply(&picture, picture.size, |src, dst| {
                    GaussianBlur::new(src, dst, x).vertical(y).premultiplied(true)
                })
                .assert_near(&gaussian(&picture, sigma, radius), CLOSE * 5.0);
        }
        engine
            .apply(&picture, picture.size, |src, dst| {
                GaussianBlur::new(src, dst, 3.0).radius(2).premultiplied(true)
            })
            .assert_near(&gaussian(&picture, [3.0; 2], [2; 2]), CLOSE);
        engine
            .apply(&picture, picture.size, |src, dst| {
                GaussianBlur::new(src, dst, 0.0).premultiplied(true)
            })
            .assert_near(&picture, 0.0);
    });
}

#[test]
fn box_blur_matches() {
    on_both(|engine| {
        for size in SIZES.into_iter().chain(TILE_SIZES) {
            // Beyond what a half float holds.
            let picture = Picture::noise(size, 3).map(|texel| texel.map(|value| value * 1048576.0));
            for [x, y] in [[1, 0], [16, 3], [17, 30]] {
                engine
                    .apply(&picture, size, |src, dst| {
                        BoxBlur::new(src, dst, x).vertical(y).premultiplied(true)
                    })
                    .assert_near(&convolved(&picture, [x as i32, y as i32], |_, _| 1.0), CLOSE);
            }
        }
    });
}

#[test]
fn an_infinity_or_a_nan_reaches_only_as_far_as_the_radius() {
    let (clean, [left, top]) =
        (Picture::noise([61, 45], 28).map(|[r, g, b, _]| [r, g, b, 1.0]), [29, 21]);
    on_both(|engine| {
        for odd in [f64::NAN, f64::INFINITY] {
            let mut picture = clean.clone();
            picture.texels[(top * 61 + left) as usize][1] = odd;
            for [across, down] in [[0, 0], [1, 5], [17, 2]] {
                let blur = |src, dst| BoxBlur::new(src, dst, across as u32).vertical(down as u32);
                let found = engine.apply(&picture, picture.size, blur);
                let expected = convolved(&clean, [across, down], |_, _| 1.0);
                let mended = Picture::from_fn(found.size, |x, y| {
                    let mut texel = found.at(x, y);
                    if (x - left).abs() <= across && (y - top).abs() <= down {
                        assert!(texel[1] == odd || texel[1].is_nan() && odd.is_nan(), "{texel:?}");
                        texel[1] = expected.at(x, y)[1];
                    }
                    texel
                });
                mended.assert_near(&expected, CLOSE);
            }
        }
    });
}
