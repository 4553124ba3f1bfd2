//! Filters weight colour by alpha.

use crate::blur::{convolved, gaussian};
use crate::mips::chain;
use crate::scale::{resampled, sinc};
use crate::support::*;

/// Noise with no alpha in its left half, and no other alpha so small that rounding would show.
fn cutout(size: Size) -> Picture {
    let noise = Picture::noise(size, 30);
    Picture::from_fn(size, |x, y| {
        let [r, g, b, a] = noise.at(x, y);
        [r, g, b, if 2 * x < size[0] as i32 || a < 0.25 { 0.0 } else { a }]
    })
}

#[test]
fn blurs_weight_colour_by_alpha() {
    let picture = cutout([101, 23]);
    on_both(|engine| {
        for (sigma, radius) in [(0.0, 0), (1.0, 3), (6.0, 18)] {
            let expected = picture.by_alpha(|it| gaussian(it, [sigma; 2], [radius; 2]));
            let found = engine.apply(&picture, picture.size, |src, dst| {
                GaussianBlur::new(src, dst, sigma as f32)
            });
            found.assert_near(&expected, CLOSE);
            assert_eq!(found.at(0, 0)[3], 0.0);
            engine
                .apply(&picture, picture.size, |src, dst| BoxBlur::new(src, dst, radius as u32))
                .assert_near(&picture.by_alpha(|it| convolved(it, [radius; 2], |_, _| 1.0)), CLOSE);
        }
    });
}

#[test]
fn scaling_weights_colour_by_alpha() {
    let picture = cutout([62, 30]);
    on_both(|engine| {
        for size in [[31, 15], [9, 7], [124, 45]] {
            let tent = |it: &Picture| resampled(it, size, 1.0, |x| 1.0 - x.abs());
            engine.apply(&picture, size, Scale::new).assert_near(&picture.by_alpha(tent), CLOSE);

            // Where its lobes cancel, colour is ill-conditioned and its product with alpha is not.
            let lanczos = |it: &Picture| resampled(it, size, 3.0, |x| sinc(x) * sinc(x / 3.0));
            let found = engine.apply(&picture, size, |src, dst| {
                Scale::new(src, dst).filter(ScaleFilter::Lanczos)
            });
            found.map(premultiplied).assert_near(&lanczos(&picture.map(premultiplied)), 1e-3);
            let corner = |it: &Picture| Picture::from_fn([1, 1], |x, y| it.at(x, y));
            corner(&found).assert_near(&corner(&lanczos(&picture)), 1e-3);
        }
    });
}

#[test]
fn a_mip_chain_weights_colour_by_alpha() {
    let test = |engine: &mut Engine| {
        for size in [[64, 32], [66, 34], [127, 95]] {
            let mut expected = cutout(size);
            let texture = chain(engine, &expected, Rgba32Float, 7);
            engine.run_alone(MipChain::new(texture));
            for level in 1..7 {
                expected = expected.by_alpha(Picture::halved);
                engine.download(texture, level).assert_near(&expected, CLOSE);
            }
        }
    };
    on_both(test);
    on_both_with_features(test);
}

#[test]
fn an_opaque_picture_is_filtered_as_if_it_had_no_alpha() {
    let picture = Picture::noise([37, 19], 31).map(|[r, g, b, _]| [r, g, b, 1.0]);
    on_both(|engine| {
        for sigma in [1.0, 6.0] {
            let [weighted, plain] = [false, true].map(|it| {
                engine.apply(&picture, picture.size, |src, dst| {
                    GaussianBlur::new(src, dst, sigma).premultiplied(it)
                })
            });
            weighted.assert_near(&plain, 2e-7);
        }
        let [weighted, plain] = [false, true].map(|it| {
            engine.apply(&picture, [11, 30], |src, dst| Scale::new(src, dst).premultiplied(it))
        });
        weighted.assert_near(&plain, 2e-7);
    });
}
