use crate::support::*;

/// On either side of each kernel's tile.
const TILE_SIZES: [Size; 6] = [[95, 7], [96, 8], [97, 9], [7, 63], [9, 65], [193, 17]];

fn convolved(picture: &Picture, radius: [i32; 2], weight: impl Fn(usize, f64) -> f64) -> Picture {
    picture.filtered(picture.size, |axis, at| {
        (-radius[axis]..=radius[axis]).map(|d| (at + d, weight(axis, d.into()))).collect()
    })
}

fn gaussian(picture: &Picture, sigma: [f64; 2], radius: [i32; 2]) -> Picture {
    convolved(picture, radius, |axis, d| (-0.5 * (d / sigma[axis].max(1e-9)).powi(2)).exp())
}

#[test]
fn gaussian_blur_matches_at_awkward_sizes() {
    on_both(|engine| {
        for size in SIZES.into_iter().chain(TILE_SIZES) {
            let picture = Picture::noise(size, 1);
            for (sigma, radius) in [(4.0, 12), (5.5, 17)] {
                engine
                    .apply(&picture, size, |src, dst| GaussianBlur::new(src, dst, sigma))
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
                    GaussianBlur::new(src, dst, x).vertical(y)
                })
                .assert_near(&gaussian(&picture, sigma, radius), CLOSE * 5.0);
        }
        engine
            .apply(&picture, picture.size, |src, dst| GaussianBlur::new(src, dst, 3.0).radius(2))
            .assert_near(&gaussian(&picture, [3.0; 2], [2; 2]), CLOSE);
        engine
            .apply(&picture, picture.size, |src, dst| GaussianBlur::new(src, dst, 0.0))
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
                    .apply(&picture, size, |src, dst| BoxBlur::new(src, dst, x).vertical(y))
                    .assert_near(&convolved(&picture, [x as i32, y as i32], |_, _| 1.0), CLOSE);
            }
        }
    });
}
