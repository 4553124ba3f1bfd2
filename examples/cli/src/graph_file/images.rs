//! The ops of the image passes.

use super::Loader;
use super::document::{Item, flag};
use super::fit::WorkingSize::{Destination, Largest, Source, Turned};
use super::ops::{Builder, Op, fields};
use crate::video::Matrix;
use anyhow::Result;
use heddle::{Entity, View};
use heddle_passes::*;

pub(super) const OPS: [(&str, Op); 15] = [
    ("gaussian_blur", gaussian_blur),
    ("box_blur", box_blur),
    ("scale", scale),
    ("flip", flip),
    ("transpose", transpose),
    ("blend", blend),
    ("overlay", overlay),
    ("chromatic_aberration", chromatic_aberration),
    ("yuv_to_rgb", yuv_to_rgb),
    ("rgb_to_yuv", rgb_to_yuv),
    ("mip_chain", mip_chain),
    ("depth_pyramid", depth_pyramid),
    ("bloom", bloom),
    ("auto_exposure", auto_exposure),
    ("tone_map", tone_map),
];

type Between<P> = fn(View, View) -> P;

fn gaussian_blur(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let [src, dst] = bound(bind, ["src", "dst"])?;
    let [sigma, radius, premultiplied] = fields(params, ["sigma", "radius", "premultiplied"])?;
    let [across, down] = per_axis(params.unwrap_or(pass).require(sigma, "sigma")?, float)?;
    let premultiplied = treats_channels_alike(loader, premultiplied, dst)?;
    loader.spawn_fitted(([src], dst), Largest, |[src], dst| {
        let blur = GaussianBlur::new(src, dst, across).vertical(down).premultiplied(premultiplied);
        blur.set(radius, Item::integer, GaussianBlur::radius)
    })
}

fn box_blur(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = bound(bind, ["src", "dst"])?;
    let [radius, premultiplied] = fields(params, ["radius", "premultiplied"])?;
    let [across, down] =
        per_axis(params.unwrap_or(pass).require(radius, "radius")?, Item::integer)?;
    let premultiplied = treats_channels_alike(loader, premultiplied, dst)?;
    loader.spawn_fitted(([src], dst), Largest, |[src], dst| {
        Ok(BoxBlur::new(src, dst, across).vertical(down).premultiplied(premultiplied))
    })
}

fn scale(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    use ScaleFilter::*;
    let [src, dst] = bound(bind, ["src", "dst"])?;
    let [filter, premultiplied] = fields(params, ["filter", "premultiplied"])?;
    let filters = [("nearest", Nearest), ("bilinear", Bilinear), ("lanczos", Lanczos)];
    let scale = Scale::new(loader.view(src)?, loader.view(dst)?)
        .premultiplied(treats_channels_alike(loader, premultiplied, dst)?)
        .set(filter, |it| it.choice(&filters), Scale::filter)?;
    Ok(loader.spawn_pass(scale))
}

/// The value of `premultiplied`. A destination with no alpha hides no texel, so all count alike there.
fn treats_channels_alike(loader: &mut Loader, given: Option<Item>, dst: Item) -> Result<bool> {
    if given.is_some() { flag(given) } else { loader.lacks_alpha(dst) }
}

fn flip(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([src, dst], [direction]) = (bound(bind, ["src", "dst"])?, fields(params, ["direction"])?);
    let flips: [(_, Between<_>); _] =
        [("horizontal", Flip::horizontal), ("vertical", Flip::vertical), ("both", Flip::both)];
    let flip = params.unwrap_or(pass).require(direction, "direction")?.choice(&flips)?;
    loader.spawn_fitted(([src], dst), Source, |[src], dst| Ok(flip(src, dst)))
}

fn transpose(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([src, dst], [direction]) = (bound(bind, ["src", "dst"])?, fields(params, ["direction"])?);
    let turns: [(_, Between<_>); _] = [
        ("diagonal", Transpose::new),
        ("antidiagonal", Transpose::antidiagonal),
        ("clockwise", Transpose::clockwise),
        ("counterclockwise", Transpose::counterclockwise),
    ];
    let turn = direction.map_or(Ok(turns[0].1), |it| it.choice(&turns))?;
    loader.spawn_fitted(([src], dst), Turned, |[src], dst| Ok(turn(src, dst)))
}

fn blend(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [top, bottom, dst] = bound(bind, ["top", "bottom", "dst"])?;
    let [mode, opacity] = fields(params, ["mode", "opacity"])?;
    let modes = [
        ("normal", BlendMode::Normal),
        ("add", BlendMode::Add),
        ("subtract", BlendMode::Subtract),
        ("multiply", BlendMode::Multiply),
        ("screen", BlendMode::Screen),
        ("overlay", BlendMode::Overlay),
        ("darken", BlendMode::Darken),
        ("lighten", BlendMode::Lighten),
        ("difference", BlendMode::Difference),
    ];
    loader.spawn_fitted(([top, bottom], dst), Destination, |[top, bottom], dst| {
        let blend = Blend::new(top, bottom, dst).set(mode, |it| it.choice(&modes), Blend::mode)?;
        blend.set(opacity, float, Blend::opacity)
    })
}

fn overlay(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [top, bottom, dst] = bound(bind, ["top", "bottom", "dst"])?;
    let [at, opacity, premultiplied] = fields(params, ["at", "opacity", "premultiplied"])?;
    let top = loader.view(top)?;
    loader.spawn_fitted(([bottom], dst), Destination, |[bottom], dst| {
        Overlay::new(top, bottom, dst)
            .premultiplied(flag(premultiplied)?)
            .set(at, |it| pair(it, Item::integer), |overlay, [x, y]| overlay.at(x, y))?
            .set(opacity, float, Overlay::opacity)
    })
}

fn chromatic_aberration(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let ([src, dst], [amount]) = (bound(bind, ["src", "dst"])?, fields(params, ["amount"])?);
    let [across, down] = per_axis(params.unwrap_or(pass).require(amount, "amount")?, float)?;
    loader.spawn_fitted(([src], dst), Source, |[src], dst| {
        Ok(ChromaticAberration::new(src, dst, across).vertical(down))
    })
}

fn yuv_to_rgb(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let (yuv, [luma, rgb]) = yuv_and_rgb(loader, bind, params, ["src", "dst"])?;
    loader.spawn_fitted(([luma], rgb), Source, |_, rgb| Ok(YuvToRgb::new(yuv, rgb)))
}

fn rgb_to_yuv(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let (yuv, [luma, rgb]) = yuv_and_rgb(loader, bind, params, ["dst", "src"])?;
    loader.spawn_fitted(([rgb], luma), Destination, |[rgb], _| Ok(RgbToYuv::new(rgb, yuv)))
}

/// The keys are those of a packed YUV picture, and of the RGB one. Also returns the bindings of luma
/// and of RGB.
fn yuv_and_rgb<'a>(
    loader: &Loader,
    bind: Item<'a>,
    params: Option<Item>,
    [packed_key, rgb_key]: [&str; 2],
) -> Result<(Yuv, [Item<'a>; 2])> {
    use YuvMatrix::*;
    let [rgb, planes @ ..] = bind.fields([rgb_key, packed_key, "y", "uv", "u", "v"])?;
    let yuv = match planes.map(|plane| plane.map(|it| loader.view(it))) {
        [Some(packed), None, None, None, None] => Yuv::packed(packed?),
        [None, Some(y), Some(uv), None, None] => Yuv::semi_planar(y?, uv?),
        [None, Some(y), None, Some(u), Some(v)] => Yuv::planar(y?, u?, v?),
        _ => {
            let layouts = format!("`{packed_key}`, or `y` and `uv`, or `y`, `u` and `v`");
            return Err(bind.error(format_args!("`bind` needs {layouts}")));
        }
    };
    let [matrix, range, bits, cosited] = fields(params, ["matrix", "range", "bits", "cosited"])?;
    let matrices = [("bt601", Bt601), ("bt709", Bt709), ("bt2020", Bt2020)];
    let usual = match loader.videos.matrix {
        Matrix::Bt601 => Bt601,
        Matrix::Bt709 => Bt709,
        Matrix::Bt2020 => Bt2020,
    };
    let yuv = (yuv.matrix(usual).cosited(flag(cosited)?))
        .set(matrix, |it| it.choice(&matrices), Yuv::matrix)?
        .set(range, |it| it.choice(&[("limited", false), ("full", true)]), Yuv::full_range)?
        .set(bits, Item::integer, Yuv::bits)?;
    Ok((yuv, [bind.require(planes[0].or(planes[1]), "y")?, bind.require(rgb, rgb_key)?]))
}

fn mip_chain(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([dst], [premultiplied]) = (bound(bind, ["dst"])?, fields(params, ["premultiplied"])?);
    let chain = MipChain::new(loader.view(dst)?).premultiplied(flag(premultiplied)?);
    Ok(loader.spawn_pass(chain))
}

fn depth_pyramid(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let ([src, dst], [with]) = (bound(bind, ["src", "dst"])?, fields(params, ["with"])?);
    let bounds: [(_, Between<_>); _] = [("min", DepthPyramid::min), ("max", DepthPyramid::max)];
    let pyramid = params.unwrap_or(pass).require(with, "with")?.choice(&bounds)?;
    Ok(loader.spawn_pass(pyramid(loader.view(src)?, loader.view(dst)?)))
}

fn bloom(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = bound(bind, ["src", "dst"])?;
    let [intensity, threshold, spread, levels, additive] =
        fields(params, ["intensity", "threshold", "spread", "levels", "additive"])?;
    loader.spawn_fitted(([src], dst), Source, |[src], dst| {
        Bloom::new(src, dst)
            .additive(flag(additive)?)
            .set(intensity, float, Bloom::intensity)?
            .set(threshold, float, Bloom::threshold)?
            .set(spread, float, Bloom::spread)?
            .set(levels, Item::integer, Bloom::levels)
    })
}

fn auto_exposure(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = bound(bind, ["src", "dst"])?;
    let [key, ignore, limits, adaptation] =
        fields(params, ["key", "ignore", "limits", "adaptation"])?;
    let meter = AutoExposure::new(loader.view(src)?, loader.view(dst)?)
        .set(key, float, AutoExposure::key)?
        .set(ignore, |it| pair(it, float), |meter, [dark, bright]| meter.ignore(dark, bright))?
        .set(limits, |it| pair(it, float), |meter, [least, most]| meter.limits(least, most))?
        .set(adaptation, float, AutoExposure::adaptation)?;
    Ok(loader.spawn_pass(meter))
}

fn tone_map(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    use ToneCurve::*;
    let [src, dst, measured] = bind.fields(["src", "dst", "exposure"])?;
    let [curve, exposure, vignette, srgb, dither] =
        fields(params, ["curve", "exposure", "vignette", "srgb", "dither"])?;
    let curves = [("clamp", Clamp), ("reinhard", Reinhard), ("hable", Hable), ("aces", Aces)];
    let (src, dst) = (bind.require(src, "src")?, bind.require(dst, "dst")?);
    let measured = measured.map(|it| loader.view(it)).transpose()?;
    loader.spawn_fitted(([src], dst), Destination, |[src], dst| {
        // A float texture is encoded too, since saving it as a picture applies no curve.
        (measured.into_iter().fold(ToneMap::new(src, dst), ToneMap::exposure_from))
            .srgb(srgb.is_none() || flag(srgb)?)
            .dither(flag(dither)?)
            .set(curve, |it| it.choice(&curves), ToneMap::curve)?
            .set(exposure, float, ToneMap::exposure)?
            .set(vignette, float, ToneMap::vignette)
    })
}

/// Exactly these bindings.
fn bound<'a, const N: usize>(bind: Item<'a>, keys: [&str; N]) -> Result<[Item<'a>; N]> {
    let mut items = [bind; N];
    for ((item, field), key) in items.iter_mut().zip(bind.fields(keys)?).zip(keys) {
        *item = bind.require(field, key)?;
    }
    Ok(items)
}

fn float(item: Item) -> Result<f32> {
    Ok(item.real()? as f32)
}

fn pair<'a, T>(item: Item<'a>, read: fn(Item<'a>) -> Result<T>) -> Result<[T; 2]> {
    match item.elements().as_deref() {
        Ok(&[first, second]) => Ok([read(first)?, read(second)?]),
        _ => Err(item.expected("two numbers")),
    }
}

/// One number for both axes, or one for each.
fn per_axis<'a, T: Copy>(item: Item<'a>, read: fn(Item<'a>) -> Result<T>) -> Result<[T; 2]> {
    if item.value.is_array() { pair(item, read) } else { Ok([read(item)?; 2]) }
}
