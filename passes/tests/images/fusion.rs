//! Image passes are fused with each other and into what measures them, and give the same bits.

use heddle::wgpu::TextureFormat;
use heddle::*;
use heddle_passes::*;

const SIZE: [u32; 2] = [70, 37];

/// `build` gets the graph, a picture and a source of transients, and returns its result.
fn assert_fused(
    count: usize,
    build: impl Fn(&mut Engine, Entity, Entity, &dyn Fn(&mut Engine) -> Entity) -> Entity,
) {
    let mut rng = fastrand::Rng::with_seed(5);
    let texels = Vec::from_iter((0..4 * SIZE[0] * SIZE[1]).map(|_| rng.f32() * 1.5));
    for format in
        [TextureFormat::Rgba16Float, TextureFormat::Rgba8Unorm, TextureFormat::Rgba32Float]
    {
        let [with, without] = [true, false].map(|is_on| {
            let engine = &mut crate::support::engine(Options::default().fusion(is_on));
            let picture =
                Texture::new(TextureFormat::Rgba32Float, SIZE[0], SIZE[1]).with_contents(&texels);
            let (graph, picture) = (engine.spawn(Graph), engine.spawn(picture));
            let transient = |engine: &mut Engine| {
                engine.spawn(Texture::new(format, SIZE[0], SIZE[1]).transient())
            };
            let result = build(engine, graph, picture, &transient);
            assert_eq!(
                engine.run(graph).unwrap().fused,
                if is_on { count } else { 0 },
                "{format:?}"
            );
            engine.read::<u32>(result).unwrap()
        });
        assert!(with == without && with[0] != 0, "{format:?}");
    }
}

#[test]
fn a_chain_of_filters_is_one_dispatch() {
    assert_fused(7, |engine, graph, src, transient| {
        let [a, b, c, d, e, f, g] = [(); 7].map(|()| transient(engine));
        let dst = engine.spawn(Texture::new(TextureFormat::Rgba32Float, SIZE[0], SIZE[1]));
        engine.spawn((ChromaticAberration::new(src, a, 0.02), PassOf(graph)));
        engine.spawn((Blend::new(src, a, b).mode(BlendMode::Overlay).opacity(0.7), PassOf(graph)));
        engine.spawn((ToneMap::new(b, c).vignette(0.4).dither(true), PassOf(graph)));
        engine.spawn((Flip::both(c, d), PassOf(graph)));
        engine.spawn((RgbToYuv::new(d, Yuv::packed(e)), PassOf(graph)));
        engine.spawn((YuvToRgb::new(Yuv::packed(e), f), PassOf(graph)));
        engine.spawn((Overlay::new(src, f, g).opacity(0.3), PassOf(graph)));
        engine.spawn((ToneMap::new(g, dst).vignette(0.2), PassOf(graph)));
        dst
    });
}

#[test]
fn a_filter_is_fused_into_the_measurement_of_its_light() {
    assert_fused(1, |engine, graph, src, transient| {
        let (between, dst) = (transient(engine), engine.spawn(Buffer::of::<f32>(1)));
        engine.spawn((Blend::new(src, src, between).mode(BlendMode::Multiply), PassOf(graph)));
        engine.spawn((AutoExposure::new(between, dst), PassOf(graph)));
        dst
    });
}
