//! Editing a running graph never leaves a frame without its picture.

use crate::support::*;

#[test]
fn a_resize_needs_no_new_pipeline() {
    on_both(|engine| {
        let screen = engine.spawn(Texture::new(Rgba8Unorm, 64, 64));
        let mut relative =
            |format| engine.spawn(Texture::relative(format, screen, 1.0).transient());
        let [scene, blurred, bloomed, depth] =
            [Rgba16Float, Rgba16Float, Rgba16Float, R32Float].map(&mut relative);
        let mips =
            engine.spawn(Texture::relative(Rgba16Float, screen, 1.0).mips(Texture::ALL_MIPS));
        let pyramid = engine.spawn(DepthPyramid::texture_for(depth));
        let graph = engine.spawn((
            Graph,
            passes![
                RenderPass::new().clear_color(scene, [0.5; 4]).clear_color(depth, [0.25; 4]),
                DepthPyramid::max(depth, pyramid),
                GaussianBlur::new(scene, blurred, 1.0),
                Bloom::new(blurred, bloomed),
                Scale::new(bloomed, View::of(mips).mip(0)),
                MipChain::new(mips),
                ToneMap::new(bloomed, screen)
            ],
        ));
        engine.run(graph).unwrap();
        let pipelines = engine.renderer().counters().pipelines;
        for [width, height] in [[128, 40], [33, 300], [600, 7], [32, 32]] {
            engine.world().entity_mut(screen).insert(Texture::new(Rgba8Unorm, width, height));
            let report = engine.renderer().record(graph, &[]).unwrap().submit().unwrap();
            assert!(report.is_ready() && report.held_back.is_empty(), "{report:?}");
            assert_eq!(engine.renderer().counters().pipelines, pipelines, "{width}×{height}");
            let last = View::of(pyramid).mip((width.max(height) / 2).ilog2());
            assert_eq!(engine.read::<f32>(last).unwrap(), [0.25]);
        }
    });
}

#[test]
fn a_blur_keeps_its_old_sigma_until_the_new_one_is_ready() {
    let picture = Picture::noise([20, 12], 5);
    on_both(|engine| {
        let (src, dst) = (engine.upload(&picture), engine.spawn(Texture::new(Rgba32Float, 20, 12)));
        let graph = engine.spawn((Graph, passes![Clear::new(dst)]));
        let blur = engine.spawn((GaussianBlur::new(src, dst, 1.0), PassOf(graph)));
        engine.run(graph).unwrap();
        let old = engine.download(dst, 0);
        engine.world().entity_mut(blur).insert(GaussianBlur::new(src, dst, 2.0));
        while !engine.renderer().record(graph, &[]).unwrap().submit().unwrap().is_ready() {
            yield_now();
            engine.download(dst, 0).assert_near(&old, 0.0);
        }
        let new = engine.apply(&picture, picture.size, |src, dst| GaussianBlur::new(src, dst, 2.0));
        engine.download(dst, 0).assert_near(&new, 1e-6);
    });
}
