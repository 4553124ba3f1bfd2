//! From light to a display's values.

use super::each_texel::{bind_aligned, each_texel};
use super::formats::holds_floats;
use super::sizes::sources_cover;
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::{require_not_negative, require_within};
use bevy_ecs::component::Component;
use heddle::{Buffer, Dispatch, Params, Result, View, ViewInfo, wgpu::TextureFormat};

/// Converts linear light to values that a display can show. It multiplies the light by an
/// exposure, and then compresses each colour channel into 0 to 1 with a curve. Alpha is unchanged.
///
/// ```
/// # use heddle_passes::{ToneCurve, ToneMap};
/// # let [light, picture, measured] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = ToneMap::new(light, picture).curve(ToneCurve::Hable).exposure_from(measured);
/// ```
///
/// The pass can write to any swapchain's texture. What it stores depends on the destination's
/// format and on [`srgb`](Self::srgb), so that the light is never encoded twice:
///
/// | Destination | By default | `srgb(true)` | `srgb(false)` |
/// | --- | --- | --- | --- |
/// | An sRGB format | sRGB | sRGB | sRGB |
/// | Another normalized format, such as `Bgra8Unorm` | sRGB | sRGB | Linear light |
/// | A float format | Linear light | sRGB | Linear light |
///
/// With the defaults, an 18% grey that comes out of the curve is 118 on an 8-bit screen. That
/// holds whether the pass writes the screen directly, or writes a float texture that you then draw
/// into an sRGB one. If you draw the float texture into a normalized screen that is not sRGB, use
/// `srgb(true)`.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct ToneMap {
    #[entities]
    src: View,
    #[entities]
    dst: View,
    curve: ToneCurve,
    exposure: f32,
    #[entities]
    measured: Option<View>,
    vignette: f32,
    encodes_srgb: Option<bool>,
    dithers: bool,
}

/// The curve that a [`ToneMap`] applies to each colour channel `x`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToneCurve {
    /// `min(x, 1)`
    Clamp = 0,
    /// `x / (1 + x)`
    Reinhard = 1,
    /// John Hable's filmic curve, with white at 11.2.
    Hable = 2,
    /// Krzysztof Narkowicz's fit of the ACES curve.
    #[default]
    Aces = 3,
}

impl ToneMap {
    /// Maps `src` to `dst`.
    pub fn new(src: impl Into<View>, dst: impl Into<View>) -> Self {
        ToneMap {
            src: src.into(),
            dst: dst.into(),
            curve: ToneCurve::default(),
            exposure: 1.0,
            measured: None,
            vignette: 0.0,
            encodes_srgb: None,
            dithers: false,
        }
    }

    /// Sets the curve. The default is [`ToneCurve::Aces`].
    pub fn curve(self, curve: ToneCurve) -> Self {
        ToneMap { curve, ..self }
    }

    /// Multiplies the light by this factor before the curve. The default is 1.
    pub fn exposure(self, exposure: f32) -> Self {
        ToneMap { exposure, ..self }
    }

    /// Also multiplies the light by an `f32` in a buffer, such as the one that
    /// [`AutoExposure`](crate::AutoExposure) writes.
    pub fn exposure_from(self, buffer: impl Into<View>) -> Self {
        ToneMap { measured: Some(buffer.into()), ..self }
    }

    /// Darkens the picture towards its corners, which lose this fraction of their light. The loss
    /// grows with the square of the distance from the centre. The default is 0.
    pub fn vignette(self, vignette: f32) -> Self {
        ToneMap { vignette, ..self }
    }

    /// Chooses whether to store sRGB values (true) or linear light (false). This has no effect on
    /// a destination with an sRGB format, which always stores sRGB values.
    pub fn srgb(self, encodes_srgb: bool) -> Self {
        ToneMap { encodes_srgb: Some(encodes_srgb), ..self }
    }

    /// If true, adds noise that hides banding in gradients. The default is false.
    ///
    /// The noise is up to half a step of an 8-bit value, or of a 10-bit value if the destination
    /// has 10 bits. In a float texture of linear light, the noise is scaled to have that size once
    /// the light is encoded as sRGB.
    pub fn dither(self, dithers: bool) -> Self {
        ToneMap { dithers, ..self }
    }
}

impl Recipe for ToneMap {
    fn describe(&self, members: &mut Members) {
        require_not_negative(members, "exposure", self.exposure);
        require_within(members, "vignette", self.vignette, 0.0..=1.0);
        let shader = each_texel_shader!("tone_map", "load", "srgb");
        let map =
            bind_aligned(each_texel(members, shader, self.dst), self.dst, [("src", self.src)]);
        let map = map.adapt([self.dst, self.src], sources_cover).adapt([self.dst], suit_format);
        // Contents would be written again with every change of settings, so this one stays zero.
        let measured = self
            .measured
            .unwrap_or_else(|| members.own("no exposure", Buffer::of::<f32>(1)).into());
        let map = map
            .constant("which_curve", self.curve as u32)
            .constant("is_measured", self.measured.is_some())
            .constant("encodes_floats", self.encodes_srgb == Some(true))
            .constant("encodes_codes", self.encodes_srgb != Some(false))
            .constant("dithers", self.dithers);
        let params = Params::new().with("exposure", self.exposure).with("vignette", self.vignette);
        members.pass("map", (map.bind("exposure", measured), params));
    }
}

/// Tells the shader what its destination holds.
fn suit_format(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let format = views[0].format;
    Ok(pass
        .constant("holds_floats", holds_floats(&views[0]))
        .constant("is_srgb", format.is_some_and(|it| it.is_srgb()))
        .constant(
            "greatest_code",
            if format == Some(TextureFormat::Rgb10a2Unorm) { 1023 } else { 255 },
        ))
}
