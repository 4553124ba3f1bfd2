//! The ops of the image passes.

use super::Loader;
use super::document::{Item, flag};
use super::frames::Frame;
use super::ops::{Builder, Op, fields};
use crate::video::{Chroma, Matrix};
use anyhow::Result;
use heddle::{Entity, Texture, View};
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
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [sigma, radius, premultiplied] = fields(params, ["sigma", "radius", "premultiplied"])?;
    let [across, down] = per_axis(params.unwrap_or(pass).require(sigma, "sigma")?, float)?;
    let blur = GaussianBlur::new(src, dst, across)
        .vertical(down)
        .premultiplied(treats_channels_alike(loader, bind, premultiplied)?);
    Ok(loader.spawn_pass(blur.set(radius, Item::integer, GaussianBlur::radius)?))
}

fn box_blur(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [radius, premultiplied] = fields(params, ["radius", "premultiplied"])?;
    let [across, down] =
        per_axis(params.unwrap_or(pass).require(radius, "radius")?, Item::integer)?;
    let blur = BoxBlur::new(src, dst, across).vertical(down).premultiplied(treats_channels_alike(
        loader,
        bind,
        premultiplied,
    )?);
    Ok(loader.spawn_pass(blur))
}

fn scale(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    use ScaleFilter::*;
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [filter, premultiplied] = fields(params, ["filter", "premultiplied"])?;
    let filters = [("nearest", Nearest), ("bilinear", Bilinear), ("lanczos", Lanczos)];
    let scale = Scale::new(src, dst)
        .premultiplied(treats_channels_alike(loader, bind, premultiplied)?)
        .set(filter, |it| it.choice(&filters), Scale::filter)?;
    Ok(loader.spawn_pass(scale))
}

/// The value of `premultiplied`. A destination with no alpha hides no texel, so all count alike there.
fn treats_channels_alike(loader: &mut Loader, bind: Item, given: Option<Item>) -> Result<bool> {
    if given.is_some() {
        return flag(given);
    }
    let dst = loader
        .named(bind.require(bind.member("dst"), "dst")?.resource_name()?)
        .expect("it has a view")
        .entity;
    Ok(loader.engine.world().get::<Texture>(dst).is_some_and(|it| it.format().components() < 4))
}

fn flip(loader: &mut Loader, pass: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([src, dst], [direction]) =
        (views(loader, bind, ["src", "dst"])?, fields(params, ["direction"])?);
    let flips: [(_, Between<_>); _] =
        [("horizontal", Flip::horizontal), ("vertical", Flip::vertical), ("both", Flip::both)];
    let flip = params.unwrap_or(pass).require(direction, "direction")?.choice(&flips)?;
    Ok(loader.spawn_pass(flip(src, dst)))
}

fn transpose(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([src, dst], [direction]) =
        (views(loader, bind, ["src", "dst"])?, fields(params, ["direction"])?);
    let turns: [(_, Between<_>); _] = [
        ("diagonal", Transpose::new),
        ("antidiagonal", Transpose::antidiagonal),
        ("clockwise", Transpose::clockwise),
        ("counterclockwise", Transpose::counterclockwise),
    ];
    let turn = direction.map_or(Ok(turns[0].1), |it| it.choice(&turns))?;
    Ok(loader.spawn_pass(turn(src, dst)))
}

fn blend(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    use BlendMode::*;
    let [top, bottom, dst] = views(loader, bind, ["top", "bottom", "dst"])?;
    let [mode, opacity] = fields(params, ["mode", "opacity"])?;
    let modes = [
        ("normal", Normal),
        ("add", Add),
        ("subtract", Subtract),
        ("multiply", Multiply),
        ("screen", Screen),
        ("overlay", BlendMode::Overlay),
        ("darken", Darken),
        ("lighten", Lighten),
        ("difference", Difference),
        ("average", Average),
        ("geometric", Geometric),
        ("harmonic", Harmonic),
        ("interpolate", Interpolate),
        ("grainmerge", GrainMerge),
        ("grainextract", GrainExtract),
        ("multiply128", Multiply128),
        ("divide", Divide),
        ("dodge", Dodge),
        ("burn", Burn),
        ("reflect", Reflect),
        ("glow", Glow),
        ("freeze", Freeze),
        ("heat", Heat),
        ("hardlight", HardLight),
        ("softlight", SoftLight),
        ("vividlight", VividLight),
        ("linearlight", LinearLight),
        ("pinlight", PinLight),
        ("hardoverlay", HardOverlay),
        ("hardmix", HardMix),
        ("exclusion", Exclusion),
        ("negation", Negation),
        ("extremity", Extremity),
        ("phoenix", Phoenix),
        ("softdifference", SoftDifference),
        ("bleach", Bleach),
        ("stain", Stain),
        ("and", And),
        ("or", Or),
        ("xor", Xor),
    ];
    let blend = Blend::new(top, bottom, dst).set(mode, |it| it.choice(&modes), Blend::mode)?.set(
        opacity,
        float,
        Blend::opacity,
    )?;
    Ok(loader.spawn_pass(blend))
}

fn overlay(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [top, bottom, dst] = views(loader, bind, ["top", "bottom", "dst"])?;
    let [at, opacity, premultiplied] = fields(params, ["at", "opacity", "premultiplied"])?;
    if loader.plane.as_ref().is_some_and(|it| it.header.format.chroma == Chroma::C444Alpha) {
        return Err(bind.error(
            "an overlay needs alpha beside the colours, so its frames can have no plane of alpha",
        ));
    }
    let [across, down] = loader
        .plane
        .as_ref()
        .filter(|it| it.is_chroma())
        .map_or([0; 2], |it| it.header.format.chroma.shift());
    let overlay = Overlay::new(top, bottom, dst)
        .set(
            at,
            |it| pair(it, Item::integer::<i32>),
            |overlay, [x, y]| overlay.at(x >> across, y >> down),
        )?
        .set(opacity, float, Overlay::opacity)?;
    Ok(loader.spawn_pass(overlay.premultiplied(flag(premultiplied)?)))
}

fn chromatic_aberration(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let ([src, dst], [amount]) =
        (views(loader, bind, ["src", "dst"])?, fields(params, ["amount"])?);
    let [across, down] = per_axis(params.unwrap_or(pass).require(amount, "amount")?, float)?;
    // A plane's one channel is red to the pass. In a frame, Cr moves as red does and Cb as blue does.
    let way = loader.plane.as_ref().map_or(1.0, |it| [0.0, -1.0, 1.0, 0.0][it.index]);
    Ok(loader.spawn_pass(ChromaticAberration::new(src, dst, way * across).vertical(way * down)))
}

fn yuv_to_rgb(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let (src, dst) = yuv_and_rgb(loader, bind, params, ["src", "dst"])?;
    Ok(loader.spawn_pass(YuvToRgb::new(src, dst)))
}

fn rgb_to_yuv(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let (dst, src) = yuv_and_rgb(loader, bind, params, ["dst", "src"])?;
    if let Some(&alpha) = loader.frame_at(bind.member("dst")).and_then(|it| it.planes.get(3)) {
        loader.spawn_pass(Fill::new(alpha, [1.0; 4]));
        loader.implied_passes += 1;
    }
    Ok(loader.spawn_pass(RgbToYuv::new(src, dst)))
}

/// The keys are those of a packed YUV picture, and of the RGB one.
fn yuv_and_rgb(
    loader: &Loader,
    bind: Item,
    params: Option<Item>,
    [packed_key, rgb_key]: [&str; 2],
) -> Result<(Yuv, View)> {
    use YuvMatrix::*;
    let [rgb, planes @ ..] = bind.fields([rgb_key, packed_key, "y", "uv", "u", "v"])?;
    let frame = planes[0].and_then(|it| loader.frames.get(it.text().ok()?));
    let yuv = match planes.map(|plane| plane.map(|it| loader.view(it))) {
        [Some(_), None, None, None, None] if let Some(Frame { header, planes }) = frame => {
            let [y, u, v, ..] = planes[..] else {
                return Err(bind.error("a grey frame has no colours to convert"));
            };
            Yuv::planar(y, u, v).bits(header.format.bits).full_range(header.is_full_range())
        }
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
    Ok((yuv, loader.view(bind.require(rgb, rgb_key)?)?))
}

fn mip_chain(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let ([dst], [premultiplied]) =
        (views(loader, bind, ["dst"])?, fields(params, ["premultiplied"])?);
    Ok(loader.spawn_pass(MipChain::new(dst).premultiplied(flag(premultiplied)?)))
}

fn depth_pyramid(
    loader: &mut Loader,
    pass: Item,
    bind: Item,
    params: Option<Item>,
) -> Result<Entity> {
    let ([src, dst], [with]) = (views(loader, bind, ["src", "dst"])?, fields(params, ["with"])?);
    let bounds: [(_, Between<_>); _] = [("min", DepthPyramid::min), ("max", DepthPyramid::max)];
    let pyramid = params.unwrap_or(pass).require(with, "with")?.choice(&bounds)?;
    Ok(loader.spawn_pass(pyramid(src, dst)))
}

fn bloom(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [intensity, threshold, spread, levels, additive] =
        fields(params, ["intensity", "threshold", "spread", "levels", "additive"])?;
    let bloom = Bloom::new(src, dst)
        .set(intensity, float, Bloom::intensity)?
        .set(threshold, float, Bloom::threshold)?
        .set(spread, float, Bloom::spread)?
        .set(levels, Item::integer, Bloom::levels)?;
    Ok(loader.spawn_pass(bloom.additive(flag(additive)?)))
}

fn auto_exposure(loader: &mut Loader, _: Item, bind: Item, params: Option<Item>) -> Result<Entity> {
    let [src, dst] = views(loader, bind, ["src", "dst"])?;
    let [key, ignore, limits, adaptation] =
        fields(params, ["key", "ignore", "limits", "adaptation"])?;
    let meter = AutoExposure::new(src, dst)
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
    let view = |field, key| loader.view(bind.require(field, key)?);
    // A float texture is encoded too, since saving it as a picture applies no curve.
    let map = ToneMap::new(view(src, "src")?, view(dst, "dst")?)
        .srgb(true)
        .set(measured, |it| loader.view(it), ToneMap::exposure_from)?
        .set(curve, |it| it.choice(&curves), ToneMap::curve)?
        .set(exposure, float, ToneMap::exposure)?
        .set(vignette, float, ToneMap::vignette)?
        .set(srgb, |it| flag(Some(it)), ToneMap::srgb)?;
    Ok(loader.spawn_pass(map.dither(flag(dither)?)))
}

/// Exactly these bindings.
pub(super) fn views<const N: usize>(
    loader: &Loader,
    bind: Item,
    keys: [&str; N],
) -> Result<[View; N]> {
    let mut views = [View::of(Entity::PLACEHOLDER); N];
    for ((view, field), key) in views.iter_mut().zip(bind.fields(keys)?).zip(keys) {
        *view = loader.view(bind.require(field, key)?)?;
    }
    Ok(views)
}

pub(super) fn float(item: Item) -> Result<f32> {
    Ok(item.real()? as f32)
}

pub(super) fn pair<'a, T>(item: Item<'a>, read: fn(Item<'a>) -> Result<T>) -> Result<[T; 2]> {
    match item.elements().as_deref() {
        Ok(&[first, second]) => Ok([read(first)?, read(second)?]),
        _ => Err(item.expected("two numbers")),
    }
}

/// One number for both axes, or one for each.
pub(super) fn per_axis<'a, T: Copy>(
    item: Item<'a>,
    read: fn(Item<'a>) -> Result<T>,
) -> Result<[T; 2]> {
    if item.value.is_array() { pair(item, read) } else { Ok([read(item)?; 2]) }
}
