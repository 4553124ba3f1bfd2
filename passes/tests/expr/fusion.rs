//! Expressions are fused with each other and into a reduction, and give the same bits.

use crate::support::*;
use heddle::wgpu::TextureFormat;

const SIZE: Size = [37, 10];

/// Runs four expressions through planes that `plane` makes, with fusion and without. Each but the last is transient.
fn assert_fused(count: usize, plane: impl Fn(&mut Engine, bool) -> (Entity, Plane)) {
    let [with, without] = [true, false].map(|is_on| {
        let engine = &mut engine(Options::default().fusion(is_on));
        let (graph, mut last) = (engine.spawn(Graph), None);
        for (index, text) in
            ["X 7 * Y 3.3 * + 256 %", "x 0.7 * x sin +", "x 9 + x 0.01 * *", "x X max"]
                .iter()
                .enumerate()
        {
            let next = plane(engine, index < 3);
            let expr = Expr::new(&parse(text), last.map(|it: (_, _)| it.1), next.1).unwrap();
            engine.spawn((expr, PassOf(graph)));
            last = Some(next);
        }
        assert_eq!(engine.run(graph).unwrap().fused, if is_on { count } else { 0 });
        engine.read::<u8>(last.unwrap().0).unwrap()
    });
    assert!(with == without && with[..20] != with[20..40]);
}

#[test]
fn a_chain_over_buffers_is_one_dispatch() {
    let info = engine(Options::default()).renderer().device().adapter_info();
    for sample in [Sample::U8, Sample::U16, Sample::F16, Sample::F32] {
        // A thread loops over the samples of its word, and lavapipe 22 limits the rounds of a whole kernel.
        let is_refused = sample != Sample::F32 && info.driver_info.starts_with("Mesa 22.");
        assert_fused(if is_refused { 0 } else { 3 }, |engine, is_transient| {
            let buffer =
                Buffer::of::<u32>((SIZE[0] * SIZE[1] * sample.bytes()).div_ceil(4) as usize);
            let buffer = engine.spawn(if is_transient { buffer.transient() } else { buffer });
            (buffer, Plane::buffer(buffer, sample, SIZE))
        });
    }
}

#[test]
fn a_chain_over_textures_is_one_dispatch() {
    for format in [TextureFormat::Rgba8Unorm, TextureFormat::Rgba16Float, TextureFormat::R32Float] {
        assert_fused(3, |engine, is_transient| {
            let texture = Texture::new(format, SIZE[0], SIZE[1]);
            let texture = engine.spawn(if is_transient { texture.transient() } else { texture });
            (texture, Plane::texture(texture, format))
        });
    }
}

#[test]
fn an_expression_is_fused_into_a_sum() {
    for size in [SIZE, [301, 200]] {
        let [with, without] = [true, false].map(|is_on| {
            let engine = &mut engine(Options::default().fusion(is_on));
            let between = engine.spawn(Buffer::of::<f32>((size[0] * size[1]) as usize).transient());
            let expr =
                Expr::new(&parse("X 0.1 * Y +"), [], Plane::buffer(between, Sample::F32, size))
                    .unwrap();
            let sum = engine.spawn(Buffer::of::<f32>(1));
            let graph =
                engine.spawn((Graph, passes![expr, Reduce::new(Scalar::F32, between, sum)]));
            assert_eq!(engine.run(graph).unwrap().fused, usize::from(is_on));
            engine.read::<f32>(sum).unwrap()[0]
        });
        let [width, height] = size.map(|it| it as f32);
        assert_eq!(with, without);
        assert!(
            (with / (width * height) - 0.05 * (width - 1.0) - 0.5 * (height - 1.0)).abs() < 1e-3
        );
    }
}
