//! What is timed, and what each texel of its result should be.

use heddle::{Buffer, CopyPass, Dispatch, Engine, Entity, Group, Shader, passes};
use heddle_passes::*;
use std::{array::from_fn, f32::consts::PI, sync::LazyLock};

pub const WIDTH: i32 = 3840;
pub const HEIGHT: i32 = 2160;

type Texel = [f32; 4];

/// Both sources hold [`noise`].
pub struct Pictures {
    pub src: Entity,
    pub other: Entity,
    pub dst: Entity,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// The fastest of these is the copy that the others are held to.
    Baseline,
    Bandwidth,
    /// The time of at most this many copies.
    Copies(f64),
    None,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub goal: Goal,
    /// The least that it could read and write, in 4K pictures.
    pub pictures_moved: f64,
    /// That of the result.
    pub size: [i32; 2],
    /// Where the result is a level of the source.
    pub mip: Option<u32>,
    pub spawn: fn(&mut Engine, Pictures) -> Entity,
    pub expected: fn(i32, i32) -> Texel,
    pub tolerance: f32,
}

/// Multiples of 1/1024 below 1, which a half float holds exactly. Edges clamp.
pub fn noise(x: i32, y: i32) -> Texel {
    let index = y.clamp(0, HEIGHT - 1) * WIDTH + x.clamp(0, WIDTH - 1);
    let bits = fastrand::Rng::with_seed(index as u64).u64(..);
    from_fn(|channel| (bits >> (10 * channel) & 1023) as f32 / 1024.0)
}

/// The copies come first.
pub fn all() -> Vec<Case> {
    let case = |name, goal, spawn, expected| Case {
        name,
        goal,
        pictures_moved: 2.0,
        size: [WIDTH, HEIGHT],
        mip: None,
        spawn,
        expected,
        tolerance: 2e-3,
    };
    let point = |name, spawn, expected| case(name, Goal::Bandwidth, spawn, expected);
    let other = |name, spawn, expected| case(name, Goal::None, spawn, expected);
    let of_two = |case| Case { pictures_moved: 3.0, ..case };
    let halved = |case| Case { pictures_moved: 1.25, size: [WIDTH / 2, HEIGHT / 2], ..case };
    let mips = |case| Case {
        pictures_moved: 4.0 / 3.0,
        size: [WIDTH / 16, HEIGHT / 16],
        mip: Some(4),
        ..case
    };
    vec![
        case("copy pass", Goal::Baseline, |e, p| e.spawn(CopyPass::new(p.src, p.dst)), noise),
        case("copy kernel", Goal::Baseline, copy_kernel, noise),
        point(
            "flip",
            |e, p| e.spawn(Flip::horizontal(p.src, p.dst)),
            |x, y| noise(WIDTH - 1 - x, y),
        ),
        Case {
            size: [HEIGHT, WIDTH],
            ..point("transpose", |e, p| e.spawn(Transpose::new(p.src, p.dst)), |x, y| noise(y, x))
        },
        of_two(point(
            "blend",
            |e, p| e.spawn(Blend::new(p.other, p.src, p.dst).mode(BlendMode::Multiply)),
            |x, y| map_colour(noise(x, y), |value| value * value),
        )),
        of_two(point("overlay", |e, p| e.spawn(Overlay::new(p.other, p.src, p.dst)), over_itself)),
        point(
            "chromatic aberration",
            |e, p| e.spawn(ChromaticAberration::new(p.src, p.dst, FRINGE)),
            fringed,
        ),
        point("RGB to YUV", |e, p| e.spawn(RgbToYuv::new(p.src, Yuv::packed(p.dst))), encoded),
        point("YUV to RGB", |e, p| e.spawn(YuvToRgb::new(Yuv::packed(p.src), p.dst)), decoded),
        point(
            "tone map",
            |e, p| e.spawn(ToneMap::new(p.src, p.dst).srgb(true)),
            |x, y| toned(x, y, 1.0),
        ),
        mips(point(
            "mip chain",
            |e, p| e.spawn(MipChain::new(p.src)),
            |x, y| filtered(under_mip(x, y), 8.0, |_| 1.0),
        )),
        mips(point(
            "mip chain, premultiplied",
            |e, p| e.spawn(MipChain::new(p.src).premultiplied(true)),
            |x, y| mean(noise, under_mip(x, y), 8.0, |_| 1.0),
        )),
        case(
            "Gaussian blur, sigma 4",
            Goal::Copies(4.0),
            |e, p| e.spawn(GaussianBlur::new(p.src, p.dst, 4.0)),
            |x, y| blurred(x, y, 4.0),
        ),
        other(
            "Gaussian blur, sigma 12",
            |e, p| e.spawn(GaussianBlur::new(p.src, p.dst, 12.0)),
            |x, y| blurred(x, y, 12.0),
        ),
        other(
            "box blur, radius 4",
            |e, p| e.spawn(BoxBlur::new(p.src, p.dst, 4)),
            |x, y| filtered([x as f32, y as f32], 4.0, |_| 1.0),
        ),
        halved(other(
            "bilinear scale to half",
            |e, p| e.spawn(Scale::new(p.src, p.dst)),
            |x, y| filtered([x, y].map(|at| at as f32 * 2.0 + 0.5), 2.0, |d| 2.0 - d.abs()),
        )),
        halved(other(
            "Lanczos scale to half",
            |e, p| e.spawn(Scale::new(p.src, p.dst).filter(ScaleFilter::Lanczos)),
            |x, y| {
                let lanczos = |d: f32| (PI * d / 2.0).sin() * (PI * d / 6.0).sin() / (d * d);
                filtered([x, y].map(|at| at as f32 * 2.0 + 0.5), 6.0, lanczos)
            },
        )),
        Case {
            // The glow of noise is close to its mean.
            tolerance: 0.02,
            ..other(
                "bloom",
                |e, p| e.spawn(Bloom::new(p.src, p.dst)),
                |x, y| map_colour(noise(x, y), |value| 0.9 * value + 0.1 * 0.5),
            )
        },
        Case {
            tolerance: 0.01,
            ..of_two(other("auto-exposure and tone map", expose_and_map, |x, y| {
                toned(x, y, *EXPOSURE)
            }))
        },
    ]
}

fn copy_kernel(engine: &mut Engine, Pictures { src, dst, .. }: Pictures) -> Entity {
    let copy = Dispatch::new(engine.spawn(Shader::wgsl(include_str!("copy.wgsl"))));
    engine.spawn(copy.bind("src", src).overwrite("dst", dst).group_per_tile("dst", [32, 16]))
}

fn expose_and_map(engine: &mut Engine, Pictures { src, dst, .. }: Pictures) -> Entity {
    let exposure = engine.spawn(Buffer::of::<f32>(1));
    let meter = AutoExposure::new(src, exposure).ignore(0.0, 0.0);
    engine.spawn((Group, passes![meter, ToneMap::new(src, dst).srgb(true).exposure_from(exposure)]))
}

static EXPOSURE: LazyLock<f32> = LazyLock::new(|| {
    let stop = |index| f64::from(luma(noise(index % WIDTH, index / WIDTH)).log2());
    let samples = 100 * WIDTH;
    0.18 / ((0..samples).map(stop).sum::<f64>() / f64::from(samples)).exp2() as f32
});

fn luma([r, g, b, _]: Texel) -> f32 {
    0.2126 * r + 0.7152 * g + 0.0722 * b
}

fn map_colour([r, g, b, a]: Texel, map: impl Fn(f32) -> f32) -> Texel {
    [map(r), map(g), map(b), a]
}

/// The centre of what a texel of mip level 4 covers.
fn under_mip(x: i32, y: i32) -> [f32; 2] {
    [x, y].map(|at| at as f32 * 16.0 + 7.5)
}

/// Like [`mean`] of the noise, with colour weighted by alpha.
fn filtered(centre: [f32; 2], reach: f32, weight: impl Fn(f32) -> f32) -> Texel {
    let premultiplied = |x, y| {
        let texel = noise(x, y);
        map_colour(texel, |value| value * texel[3])
    };
    let sum = mean(premultiplied, centre, reach, weight);
    map_colour(sum, |value| value / sum[3])
}

/// The weighted mean of a picture within `reach` of `centre` along each axis.
fn mean(
    picture: fn(i32, i32) -> Texel,
    centre: [f32; 2],
    reach: f32,
    weight: impl Fn(f32) -> f32,
) -> Texel {
    let [columns, rows] = centre.map(|centre| {
        let taps = (centre - reach).ceil() as i32..=(centre + reach).floor() as i32;
        taps.map(|at| (at, weight(at as f32 - centre))).collect::<Vec<_>>()
    });
    let (mut sum, mut total) = ([0.0; 4], 0.0);
    for (y, down) in rows {
        for &(x, across) in &columns {
            let texel = picture(x, y);
            sum = from_fn(|channel| sum[channel] + texel[channel] * across * down);
            total += across * down;
        }
    }
    sum.map(|sum| sum / total)
}

fn blurred(x: i32, y: i32, sigma: f32) -> Texel {
    filtered([x as f32, y as f32], 3.0 * sigma, |d| (-d * d / (2.0 * sigma * sigma)).exp())
}

fn over_itself(x: i32, y: i32) -> Texel {
    let [r, g, b, a] = noise(x, y);
    [r, g, b, a * (2.0 - a)]
}

const FRINGE: f32 = 0.005;

fn fringed(x: i32, y: i32) -> Texel {
    let [red, blue] = [-FRINGE, FRINGE].map(|amount| {
        let moved = |at: i32, side: i32| at as f32 + (at as f32 + 0.5 - side as f32 / 2.0) * amount;
        mean(noise, [moved(x, WIDTH), moved(y, HEIGHT)], 1.0, |d| 1.0 - d.abs())
    });
    [red[0], noise(x, y)[1], blue[2], noise(x, y)[3]]
}

fn encoded(x: i32, y: i32) -> Texel {
    let texel @ [r, _, b, a] = noise(x, y);
    let chroma = |difference: f32| (128.0 + 224.0 * difference) / 255.0;
    let luma = luma(texel);
    [(16.0 + 219.0 * luma) / 255.0, chroma((b - luma) / 1.8556), chroma((r - luma) / 1.5748), a]
}

fn decoded(x: i32, y: i32) -> Texel {
    let [luma, u, v, a] = noise(x, y);
    let (luma, [u, v]) =
        ((luma * 255.0 - 16.0) / 219.0, [u, v].map(|it| (it * 255.0 - 128.0) / 224.0));
    [luma + 1.5748 * v, luma - 0.1873 * u - 0.4681 * v, luma + 1.8556 * u, a]
}

fn toned(x: i32, y: i32, exposure: f32) -> Texel {
    map_colour(noise(x, y), |light| {
        let x = light * exposure;
        match x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14) {
            dark @ ..=0.0031308 => 12.92 * dark,
            mapped => 1.055 * mapped.powf(1.0 / 2.4) - 0.055,
        }
    })
}
