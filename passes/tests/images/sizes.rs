//! Sizes that would make a pass smear its source, or misplace its chroma.

use crate::support::*;
use bevy_ecs::bundle::Bundle;

/// The error must name the first two sizes.
#[track_caller]
fn refuses<const N: usize, P: Bundle>(
    engine: &mut Engine,
    sizes: [Size; N],
    pass: impl FnOnce([Entity; N]) -> P,
) {
    let textures =
        sizes.map(|[width, height]| engine.spawn(Texture::new(Rgba32Float, width, height)));
    let graph = engine.spawn((Graph, passes![pass(textures)]));
    let error = engine.run(graph).unwrap_err();
    let is_named =
        |[width, height]: &Size| error.to_string().contains(&format!("{width}×{height}"));
    assert!(error.kind() == ErrorKind::Size && sizes[..2].iter().all(is_named), "{error}");
}

#[test]
fn a_source_that_is_too_small_is_refused() {
    on_both(|engine| {
        for sizes @ [from, to] in [[[9, 5], [9, 7]], [[7, 6], [9, 5]]] {
            refuses(engine, sizes, |[src, dst]| GaussianBlur::new(src, dst, 1.0));
            refuses(engine, sizes, |[src, dst]| BoxBlur::new(src, dst, 20));
            refuses(engine, sizes, |[src, dst]| Flip::both(src, dst));
            refuses(engine, sizes, |[src, dst]| ChromaticAberration::new(src, dst, 0.1));
            refuses(engine, sizes, |[src, dst]| Bloom::new(src, dst));
            refuses(engine, sizes, |[src, dst]| ToneMap::new(src, dst));
            refuses(engine, sizes, |[src, dst]| Overlay::new(src, src, dst));
            refuses(engine, sizes, |[src, dst]| RgbToYuv::new(src, Yuv::packed(dst)));
            refuses(engine, sizes, |[src, dst]| YuvToRgb::new(Yuv::packed(src), dst));
            refuses(engine, [from, to, to], |[top, dst, bottom]| Blend::new(top, bottom, dst));
            refuses(engine, [from, to, to], |[bottom, dst, top]| Blend::new(top, bottom, dst));
        }
        refuses(engine, [[9, 5]; 2], |[src, dst]| Transpose::clockwise(src, dst));
    });
}

#[test]
fn chroma_of_a_size_that_no_subsampling_gives_is_refused() {
    let (luma, rounded_down, right) = ([33, 17], [16, 8], [17, 9]);
    on_both(|engine| {
        let sizes = [luma, rounded_down, luma];
        refuses(engine, sizes, |[y, uv, rgb]| YuvToRgb::new(Yuv::semi_planar(y, uv), rgb));
        refuses(engine, sizes, |[y, uv, rgb]| RgbToYuv::new(rgb, Yuv::semi_planar(y, uv)));
        refuses(engine, [right, luma, luma, luma], |[u, v, y, rgb]| {
            YuvToRgb::new(Yuv::planar(y, u, v), rgb)
        });
    });
}

#[test]
fn a_smaller_destination_crops_and_video_may_be_padded() {
    let coded = Picture::noise([32, 16], 32).map(|[r, g, b, _]| [r, g, b, 1.0]);
    let cropped = |picture: &Picture| Picture::from_fn([30, 9], |x, y| picture.at(x, y));
    on_both(|engine| {
        let decode = |src, dst| YuvToRgb::new(Yuv::packed(src), dst);
        let whole = engine.apply(&coded, coded.size, decode);
        engine.apply(&coded, [30, 9], decode).assert_near(&cropped(&whole), 0.0);

        let small = cropped(&coded);
        let padded = Picture::from_fn(coded.size, |x, y| small.at(x, y));
        let encode = |src, dst| RgbToYuv::new(src, Yuv::packed(dst));
        let expected = engine.apply(&padded, coded.size, encode);
        engine.apply(&small, coded.size, encode).assert_near(&expected, 0.0);

        let nothing = engine.spawn(Texture::new(Rgba8Unorm, 1, 1));
        let pad = |top, dst| Overlay::new(top, nothing, dst);
        let expected =
            Picture::from_fn(
                coded.size,
                |x, y| if x < 30 && y < 9 { coded.at(x, y) } else { [0.0; 4] },
            );
        engine.apply(&small, coded.size, pad).assert_near(&expected, CLOSE);
    });
}
