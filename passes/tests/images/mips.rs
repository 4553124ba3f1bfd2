use crate::support::*;

/// With every number of levels from 1 to 14, and odd sides at every depth of a dispatch.
const CHAIN_SIZES: [Size; 16] = [
    [1, 1],
    [3, 2],
    [1, 7],
    [13, 1],
    [31, 17],
    [63, 31],
    [64, 32],
    [66, 34],
    [127, 95],
    [132, 72],
    [136, 66],
    [257, 35],
    [5, 1023],
    [1080, 6],
    [4095, 3],
    [1, 8192],
];

fn levels_of([width, height]: Size) -> u32 {
    width.max(height).ilog2() + 1
}

pub fn chain(engine: &mut Engine, picture: &Picture, format: TextureFormat, mips: u32) -> Entity {
    let texture = engine.spawn(Texture::new(format, picture.size[0], picture.size[1]).mips(mips));
    engine.write(View::of(texture).mip(0), &encode(picture, format)).unwrap();
    texture
}

#[track_caller]
fn assert_levels(
    engine: &mut Engine,
    texture: Entity,
    first: &Picture,
    levels: u32,
    tolerance: f64,
) {
    let mut expected = first.clone();
    for level in 0..levels {
        engine.download(texture, level).assert_near(&expected, tolerance);
        expected = expected.halved();
    }
}

#[test]
fn a_mip_chain_matches_and_keeps_the_mean() {
    on_both(|engine| {
        for size in CHAIN_SIZES {
            let picture = Picture::noise(size, 17);
            let texture = chain(engine, &picture, Rgba32Float, Texture::ALL_MIPS);
            engine.run_alone(MipChain::new(texture).premultiplied(true));
            assert_levels(engine, texture, &picture, levels_of(size), CLOSE);
            let mean = Picture::from_fn([1, 1], |_, _| picture.mean());
            engine.download(texture, levels_of(size) - 1).assert_near(&mean, CLOSE);
        }
    });
}

#[test]
fn a_mip_chain_matches_where_a_sampler_does_the_averaging() {
    on_both_with_features(|engine| {
        for size in [[64, 32], [132, 72], [8188, 4]] {
            let picture = Picture::noise(size, 27);
            let texture = chain(engine, &picture, Rgba16Float, 5);
            engine.run_alone(MipChain::new(texture).premultiplied(true));
            // A sampler's weights may have only 8 bits, and on a wide picture be one step out.
            assert_levels(engine, texture, &picture, 5, 1.0 / 256.0 + 1e-3);
        }
    });
}

#[test]
fn a_mip_chain_fills_as_many_levels_as_there_are() {
    let picture = Picture::noise([71, 39], 18);
    on_both(|engine| {
        for levels in 1..=7 {
            let texture = chain(engine, &picture, Rgba32Float, levels);
            engine.run_alone(MipChain::new(texture).premultiplied(true));
            assert_levels(engine, texture, &picture, levels, CLOSE);
        }
        let texture = chain(engine, &picture, Rgba32Float, 5);
        engine.run_alone(MipChain::new(View::of(texture).mips(..3)).premultiplied(true));
        assert_levels(engine, texture, &picture, 3, CLOSE);
        assert!(engine.download(texture, 3).texels.iter().all(|texel| *texel == [0.0; 4]));

        let empty = engine.spawn(Texture::new(Rgba32Float, 9, 0).mips(Texture::ALL_MIPS));
        engine.run_alone(MipChain::new(empty));
        assert!(engine.read::<u8>(empty).unwrap().is_empty());
    });
}

/// The bound of all that each texel's area touches.
fn bounded(finer: &Picture, size: Size, bound: fn(f64, f64) -> f64) -> Picture {
    Picture::from_fn(size, |x, y| {
        let [columns, rows] = [(0, x as u32), (1, y as u32)].map(|(axis, at)| {
            at * finer.size[axis] / size[axis]..((at + 1) * finer.size[axis]).div_ceil(size[axis])
        });
        let under =
            rows.flat_map(|y| columns.clone().map(move |x| finer.at(x as i32, y as i32)[0]));
        [under.reduce(bound).unwrap(), 0.0, 0.0, 1.0]
    })
}

#[test]
fn a_depth_pyramid_bounds_what_is_under_each_texel() {
    type Kind = (fn(Entity, Entity) -> DepthPyramid, fn(f64, f64) -> f64);
    let kinds: [Kind; 2] = [(DepthPyramid::min, f64::min), (DepthPyramid::max, f64::max)];
    let halves = CHAIN_SIZES.map(|size| (size, size.map(|side| (side / 2).max(1))));
    let others =
        [([67, 43], [67, 43]), ([100, 45], [64, 32]), ([100, 45], [7, 3]), ([3, 2], [8, 8])];
    on_both(|engine| {
        for (size, first) in halves.into_iter().chain(others) {
            // On a slope, so that coarse levels don't all reach the same extreme.
            let noise = Picture::noise(size, 19);
            let picture =
                Picture::from_fn(size, |x, y| [noise.at(x, y)[0] + f64::from(x + y) / 16.0; 4]);
            let depth = engine.upload_as(&picture, R32Float);
            for (pass, bound) in kinds {
                let pyramid = Texture::new(R32Float, first[0], first[1]).mips(levels_of(first));
                let pyramid = engine.spawn(pyramid);
                engine.run_alone(pass(depth, pyramid));
                let mut expected = picture.clone();
                for level in 0..levels_of(first) {
                    expected = bounded(&expected, first.map(|side| (side >> level).max(1)), bound);
                    engine.download(pyramid, level).assert_near(&expected, 0.0);
                }
            }
        }
    });
}

#[test]
fn a_depth_pyramid_follows_a_depth_attachment() {
    on_both(|engine| {
        let depth = engine.spawn(());
        let pyramid = engine.spawn(DepthPyramid::texture_for(depth));
        let clear = RenderPass::new().clear_depth(depth, 0.25);
        let graph = engine.spawn((Graph, passes![clear, DepthPyramid::max(depth, pyramid)]));
        for (width, height, texels) in [(11, 6, 15 + 2 + 1), (11, 0, 0), (2, 2, 1)] {
            engine.world().entity_mut(depth).insert(Texture::new(Depth32Float, width, height));
            engine.run(graph).unwrap();
            assert_eq!(engine.read::<f32>(pyramid).unwrap(), vec![0.25; texels]);
        }
    });
}

#[test]
fn by_default_a_wide_chain_is_exact_on_a_device_that_could_use_a_sampler() {
    let picture = Picture::noise([8188, 4], 29).map(|[r, g, b, _]| [r, g, b, 1.0]);
    on_both_with_features(|engine| {
        let texture = chain(engine, &picture, Rgba32Float, 3);
        engine.run_alone(MipChain::new(texture));
        assert_levels(engine, texture, &picture, 3, CLOSE);
    });
}

#[test]
fn every_layer_gets_its_own_chain() {
    let faces = Vec::from_iter((0..6).map(|face| Picture::noise([34, 34], face)));
    on_both(|engine| {
        let cube = engine.spawn(Texture::new(Rgba32Float, 34, 34).layers(6).mips(6));
        let part = |layer: usize, level| View::of(cube).layer(layer as u32).mip(level);
        for (layer, face) in faces.iter().enumerate() {
            engine.write(part(layer, 0), &encode(face, Rgba32Float)).unwrap();
        }
        engine.run_alone(MipChain::new(cube));
        for (layer, mut expected) in faces.iter().cloned().enumerate() {
            for level in 1..6 {
                expected = expected.by_alpha(Picture::halved);
                decode(&engine.read(part(layer, level)).unwrap(), Rgba32Float, expected.size)
                    .assert_near(&expected, CLOSE);
            }
        }
    });
}

#[test]
fn an_srgb_chain_is_averaged_in_linear_light() {
    // Half of the first layer's texels are white, and a quarter of the second's.
    let texel = |at: usize| {
        if at.is_multiple_of(2) && (at < 4096 || at % 128 < 64) {
            [255u8; 4]
        } else {
            [0, 0, 0, 255]
        }
    };
    let texels = Vec::from_iter((0..2 * 4096).map(texel));
    on_both(|engine| {
        let albedo = Texture::new(Rgba8UnormSrgb, 64, 64).layers(2).mips(Texture::ALL_MIPS);
        let albedo = engine.spawn(albedo.with_contents(&texels));
        engine.run_alone((MipChain::new(albedo), Once));
        for (layer, code) in [(0, 188), (1, 137)] {
            for level in 1..7 {
                let found =
                    engine.read::<[u8; 4]>(View::of(albedo).layer(layer).mip(level)).unwrap();
                assert!(
                    found.iter().all(|it| it[0].abs_diff(code) <= 1 && it[3] == 255),
                    "{found:?}"
                );
            }
        }
    });
}
