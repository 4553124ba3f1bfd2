use crate::support::*;

const MATRICES: [(YuvMatrix, f64, f64); 3] = [
    (YuvMatrix::Bt601, 0.299, 0.114),
    (YuvMatrix::Bt709, 0.2126, 0.0722),
    (YuvMatrix::Bt2020, 0.2627, 0.0593),
];

fn encoded([r, g, b, a]: Texel, [kr, kb]: [f64; 2], is_full: bool, bits: u32) -> Texel {
    let luma = kr * r + (1.0 - kr - kb) * g + kb * b;
    let [u, v] = [(b - luma) / (2.0 * (1.0 - kb)), (r - luma) / (2.0 * (1.0 - kr))];
    let (most, unit) = (f64::from((1 << bits) - 1), f64::from(1 << (bits - 8)));
    let [y, u, v] = match is_full {
        true => [luma * most, u * most + 128.0 * unit, v * most + 128.0 * unit],
        false => [219.0 * luma + 16.0, 224.0 * u + 128.0, 224.0 * v + 128.0].map(|it| it * unit),
    };
    [y / most, u / most, v / most, a]
}

fn default_encoded(rgb: Texel) -> Texel {
    encoded(rgb, [0.2126, 0.0722], false, 8)
}

#[test]
fn every_matrix_and_range_converts_both_ways() {
    let rgb = Picture::noise([33, 17], 13);
    on_both(|engine| {
        for (matrix, kr, kb) in MATRICES {
            for (is_full, bits) in [(false, 8), (true, 8), (false, 10), (true, 16)] {
                let yuv = rgb.map(|texel| encoded(texel, [kr, kb], is_full, bits));
                let packed = |it| Yuv::packed(it).matrix(matrix).full_range(is_full).bits(bits);
                engine
                    .apply(&rgb, rgb.size, |src, dst| RgbToYuv::new(src, packed(dst)))
                    .assert_near(&yuv, CLOSE);
                engine
                    .apply(&yuv, rgb.size, |src, dst| YuvToRgb::new(packed(src), dst))
                    .assert_near(&rgb, CLOSE);
            }
        }
    });
}

#[test]
fn colour_bars_get_their_standard_codes() {
    let bars =
        [[1.0, 1.0, 1.0, 1.0], [0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]];
    let bars = Picture { size: [4, 1], texels: bars.into() };
    on_both(|engine| {
        for (matrix, red, blue) in [
            (YuvMatrix::Bt601, [81, 90, 240, 255], [41, 240, 110, 255]),
            (YuvMatrix::Bt709, [63, 102, 240, 255], [32, 240, 118, 255]),
            (YuvMatrix::Bt2020, [74, 97, 240, 255], [29, 240, 119, 255]),
        ] {
            let pass = |src, dst| RgbToYuv::new(src, Yuv::packed(dst).matrix(matrix));
            let codes = encode(&engine.apply(&bars, bars.size, pass), Rgba8Unorm);
            assert_eq!(codes, [[235, 128, 128, 255], [16, 128, 128, 255], red, blue].concat());
        }
    });
}

/// Each size with 4:4:4, 4:2:2 and 4:2:0: the sizes of luma and chroma, the ratio, and where the
/// first chroma sample is, counted from the centre of the first luma texel.
fn each_sampling(mut test: impl FnMut(Size, Size, [f64; 2], [f64; 2], bool)) {
    for size in SIZES {
        for (ratio, site, is_cosited) in [
            ([1, 1], [0.0, 0.0], true),
            ([2, 1], [0.0, 0.0], true),
            ([2, 2], [0.0, 0.5], true),
            ([2, 2], [0.5, 0.5], false),
        ] {
            let chroma_size = [0, 1].map(|axis| size[axis].div_ceil(ratio[axis]));
            test(size, chroma_size, ratio.map(f64::from), site, is_cosited);
        }
    }
}

fn channel(picture: &Picture, index: usize) -> Picture {
    picture.map(|texel| [texel[index], 0.0, 0.0, 1.0])
}

#[test]
fn planes_are_subsampled() {
    on_both(|engine| {
        each_sampling(|size, chroma_size, ratio, site, is_cosited| {
            let rgb = Picture::noise(size, 14);
            let full = rgb.map(default_encoded);
            let chroma = full.filtered(chroma_size, |axis, at| {
                let centre = f64::from(at) * ratio[axis] + site[axis] + 0.5;
                overlaps(centre - ratio[axis] / 2.0, centre + ratio[axis] / 2.0)
            });
            let src = engine.upload(&rgb);
            let [y, u, v, luma, uv] =
                [size, chroma_size, chroma_size, size, chroma_size].map(|size| engine.target(size));
            engine.run_alone(RgbToYuv::new(src, Yuv::planar(y, u, v).cosited(is_cosited)));
            engine.run_alone(RgbToYuv::new(src, Yuv::semi_planar(luma, uv).cosited(is_cosited)));
            for (plane, index, expected) in [
                (y, 0, channel(&full, 0)),
                (u, 0, channel(&chroma, 1)),
                (v, 0, channel(&chroma, 2)),
                (luma, 0, channel(&full, 0)),
                (uv, 0, channel(&chroma, 1)),
                (uv, 1, channel(&chroma, 2)),
            ] {
                channel(&engine.download(plane, 0), index).assert_near(&expected, CLOSE);
            }
        });
    });
}

#[test]
fn planes_are_interpolated() {
    let codes = |size, seed| decode(&encode(&Picture::noise(size, seed), Rg8Unorm), Rg8Unorm, size);
    on_both(|engine| {
        each_sampling(|size, chroma_size, ratio, site, is_cosited| {
            let (luma, chroma) = (codes(size, 15), codes(chroma_size, 16));
            let expected = Picture::from_fn(size, |x, y| {
                let [across, down] =
                    [(0, x), (1, y)].map(|(axis, at)| (f64::from(at) - site[axis]) / ratio[axis]);
                let [u, v, ..] = chroma.bilinear(across, down);
                [luma.at(x, y)[0], u, v, 1.0]
            });
            let [y, u, v] =
                [&luma, &chroma, &channel(&chroma, 1)].map(|it| engine.upload_as(it, R8Unorm));
            for yuv in
                [Yuv::planar(y, u, v), Yuv::semi_planar(y, engine.upload_as(&chroma, Rg8Unorm))]
            {
                let dst = engine.target(size);
                engine.run_alone(YuvToRgb::new(yuv.cosited(is_cosited), dst));
                engine.download(dst, 0).map(default_encoded).assert_near(&expected, CLOSE);
            }
        });
    });
}
