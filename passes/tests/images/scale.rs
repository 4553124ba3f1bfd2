use crate::support::*;
use std::f64::consts::PI;

const CHANGES: [[Size; 2]; 13] = [
    [[0, 0], [0, 0]],
    [[7, 5], [3, 0]],
    [[1, 1], [5, 3]],
    [[1, 37], [1, 11]],
    [[41, 1], [67, 2]],
    [[33, 17], [33, 17]],
    [[62, 30], [31, 15]],
    [[16, 8], [32, 16]],
    [[67, 43], [1, 1]],
    [[101, 7], [33, 17]],
    [[13, 59], [65, 9]],
    [[8191, 2], [63, 7]],
    [[8191, 1], [8192, 1]],
];

pub fn resampled(picture: &Picture, size: Size, lobes: f64, weight: fn(f64) -> f64) -> Picture {
    picture.filtered(size, |axis, at| {
        let ratio = f64::from(picture.size[axis]) / f64::from(size[axis]);
        let (centre, width) = ((f64::from(at) + 0.5) * ratio - 0.5, ratio.max(1.0));
        let taps = (centre - lobes * width).ceil() as i32..=(centre + lobes * width).floor() as i32;
        taps.map(|tap| (tap, weight((f64::from(tap) - centre) / width))).collect()
    })
}

pub fn sinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) }
}

fn check(filter: ScaleFilter, tolerance: f64, expected: impl Fn(&Picture, Size) -> Picture) {
    on_both(|engine| {
        for [from, to] in CHANGES {
            let picture = Picture::noise(from, 4);
            engine
                .apply(&picture, to, |src, dst| {
                    Scale::new(src, dst).filter(filter).premultiplied(true)
                })
                .assert_near(&expected(&picture, to), tolerance);
        }
    });
}

#[test]
fn nearest_matches() {
    check(ScaleFilter::Nearest, 0.0, |picture, size| {
        picture.filtered(size, |axis, at| {
            let centre = (f64::from(at) + 0.5) * f64::from(picture.size[axis]);
            vec![((centre / f64::from(size[axis])) as i32, 1.0)]
        })
    });
}

#[test]
fn bilinear_matches() {
    check(ScaleFilter::Bilinear, CLOSE, |picture, size| {
        resampled(picture, size, 1.0, |x| 1.0 - x.abs())
    });
}

#[test]
fn lanczos_matches() {
    // Vulkan lets a sine be out by 2⁻¹¹.
    check(ScaleFilter::Lanczos, 1e-3, |picture, size| {
        resampled(picture, size, 3.0, |x| sinc(x) * sinc(x / 3.0))
    });
}

#[test]
fn fine_stripes_shrink_to_grey() {
    let stripes = Picture::from_fn([210, 4], |x, _| [f64::from(x % 2); 4]);
    on_both(|engine| {
        for filter in [ScaleFilter::Bilinear, ScaleFilter::Lanczos] {
            let small = engine.apply(&stripes, [30, 1], |src, dst| {
                Scale::new(src, dst).filter(filter).premultiplied(true)
            });
            assert!(small.texels[3..27].iter().all(|texel| (texel[0] - 0.5).abs() < 0.02));
        }
    });
}
