//! Image passes are fused with each other and into what measures them, and give the same bits.

use crate::support::*;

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
        let differing = with.iter().zip(&without).filter(|(a, b)| a != b).count();
        assert!(
            differing == 0 && with.iter().any(|&it| it != 0),
            "{differing} words differ through {format:?}"
        );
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

type Filter = fn(&mut Engine, [Entity; 3]) -> Entity;

/// Each takes another picture, its source and its destination.
const FILTERS: [Filter; 9] = [
    |engine, [_, src, dst]| engine.spawn(Flip::both(src, dst)),
    |engine, [other, src, dst]| {
        engine.spawn(Blend::new(other, src, dst).mode(BlendMode::Overlay).opacity(0.7))
    },
    |engine, [other, src, dst]| {
        engine.spawn(Blend::new(src, other, dst).mode(BlendMode::Screen).opacity(0.3))
    },
    |engine, [_, src, dst]| engine.spawn(RgbToYuv::new(src, Yuv::packed(dst))),
    |engine, [_, src, dst]| engine.spawn(YuvToRgb::new(Yuv::packed(src), dst)),
    |engine, [other, src, dst]| engine.spawn(Overlay::new(other, src, dst).opacity(0.3)),
    |engine, [_, src, dst]| engine.spawn(ToneMap::new(src, dst).exposure(1.3).vignette(0.4)),
    |engine, [_, src, dst]| {
        engine.spawn(ToneMap::new(src, dst).curve(ToneCurve::Hable).dither(true))
    },
    |engine, [other, _, dst]| engine.spawn(ChromaticAberration::new(other, dst, 0.02)),
];

#[test]
fn each_filter_gives_the_same_bits_as_a_producer_and_as_a_reader() {
    for (index, filter) in FILTERS.iter().enumerate() {
        // The last reads its neighbours, so nothing is fused into it.
        for pair in [[filter, &FILTERS[0]], [&FILTERS[0], filter]]
            .into_iter()
            .take(if index + 1 == FILTERS.len() { 1 } else { 2 })
        {
            eprintln!("filter {index}");
            assert_fused(1, |engine, graph, src, transient| {
                let (between, dst) = (
                    transient(engine),
                    engine.spawn(Texture::new(TextureFormat::Rgba32Float, SIZE[0], SIZE[1])),
                );
                for (filter, pictures) in
                    pair.into_iter().zip([[src, src, between], [src, between, dst]])
                {
                    let pass = filter(engine, pictures);
                    engine.world().entity_mut(pass).insert(PassOf(graph));
                }
                dst
            });
        }
    }
}
