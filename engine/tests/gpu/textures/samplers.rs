//! Each setting of a sampler.

use crate::support::*;
use heddle::wgpu::AddressMode::{ClampToBorder, ClampToEdge, Repeat};
use heddle::wgpu::{FilterMode, MipmapFilterMode, SamplerBorderColor, TextureFormat};
use heddle::*;

/// Samples a 2×2 texture of 0, 100, 200 and 40, whose second mip level is 60.
fn sample(engine: &mut Engine, sampler: Sampler, at: [f32; 2], level: f32) -> Result<u32> {
    let shader = engine.spawn(Shader::wgsl(
        "struct Where { at: vec2f, level: f32 }
        @group(0) @binding(0) var t: texture_2d<f32>;
        @group(0) @binding(1) var s: sampler;
        @group(0) @binding(2) var<storage, read_write> out: u32;
        @group(0) @binding(3) var<uniform> p: Where;
        @compute @workgroup_size(1) fn main() { out = u32(round(255 * textureSampleLevel(t, s, p.at, p.level).x)); }",
    ));
    let texture = engine.spawn(
        Texture::new(TextureFormat::R8Unorm, 2, 2).mips(2).with_contents(&[0u8, 100, 200, 40, 60]),
    );
    let (sampler, out) = (engine.spawn(sampler), engine.spawn(Buffer::of::<u32>(1)));
    let dispatch =
        Dispatch::new(shader).bind("t", texture).bind("s", sampler).bind("out", out).threads(1);
    let graph = engine
        .spawn((Graph, passes![(dispatch, Params::new().with("at", at).with("level", level))]));
    engine.run(graph).map(|_| engine.words(out)[0])
}

#[test]
fn each_setting_changes_what_is_sampled() {
    on_both_featured(|engine| {
        let (nearest, linear) = (Sampler::nearest(), Sampler::linear());
        let cases = [
            (nearest.address_xyz([Repeat, ClampToEdge, Repeat]), [1.25, 1.25], 0.0, 200),
            (nearest.address_xyz([ClampToEdge, Repeat, Repeat]), [1.25, 1.25], 0.0, 100),
            (
                nearest.address(ClampToBorder).border(SamplerBorderColor::OpaqueWhite),
                [1.5, 0.25],
                0.0,
                255,
            ),
            (nearest.address(ClampToBorder), [1.5, 0.25], 0.0, 0),
            (nearest.mag_filter(FilterMode::Linear), [0.5, 0.25], 0.0, 50),
            (nearest.min_filter(FilterMode::Linear), [0.5, 0.25], 0.25, 50),
            (nearest.mip_filter(MipmapFilterMode::Linear), [0.75, 0.25], 0.5, 80),
            (linear.clamp_levels(0.0, 0.0), [0.75, 0.25], 1.0, 100),
            (linear.clamp_levels(1.0, 9.0), [0.75, 0.25], 0.0, 60),
            (linear.anisotropy(100), [0.75, 0.25], 1.0, 60),
        ];
        for (sampler, at, level, expected) in cases {
            let has_borders = engine
                .renderer()
                .device()
                .features()
                .contains(wgpu::Features::ADDRESS_MODE_CLAMP_TO_BORDER);
            let expected = if at[0] == 1.5 && !has_borders {
                Err(ErrorKind::Unsupported)
            } else {
                Ok(expected)
            };
            assert_eq!(
                sample(engine, sampler, at, level).map_err(|it| it.kind()),
                expected,
                "{sampler:?}"
            );
        }
    });
}

#[test]
fn impossible_samplers_are_refused() {
    on_both(|engine| {
        let cases = [
            (Sampler::nearest().anisotropy(4), "filters must be linear"),
            (Sampler::linear().clamp_levels(2.0, 1.0), "from 2 to 1"),
            (Sampler::linear().clamp_levels(f32::NAN, 1.0), "from NaN"),
            (
                Sampler::linear().address_xyz([Repeat, Repeat, ClampToBorder]),
                "ADDRESS_MODE_CLAMP_TO_BORDER",
            ),
        ];
        for (sampler, mention) in cases {
            let error = sample(engine, sampler, [0.0; 2], 0.0).unwrap_err();
            assert!(error.to_string().contains(mention), "{error}");
        }
    });
}
