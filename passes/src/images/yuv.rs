//! Conversions between RGB and a video's YUV.

use super::each_texel::{bind_aligned, each_texel};
use super::sizes::{check_cover, is_empty, mismatch, sides};
use crate::members::{Members, Recipe, dismiss, rebuild};
use crate::settings::require_within;
use bevy_ecs::component::Component;
use bevy_ecs::entity::{EntityMapper, MapEntities};
use heddle::{Dispatch, Params, Result, Sampler, View, ViewInfo};

/// Codecs round a picture's sides up to whole blocks, of at most this many texels.
const LARGEST_BLOCK: u32 = 128;

/// Describes a YUV picture for [`YuvToRgb`] and [`RgbToYuv`]: which textures hold it, and what
/// their values mean. The default is 8-bit BT.709 in limited range.
///
/// ```
/// # use heddle_passes::{Yuv, YuvMatrix};
/// # let [y, u, v, uv] = [heddle::Entity::PLACEHOLDER; 4];
/// let jpeg = Yuv::planar(y, u, v).matrix(YuvMatrix::Bt601).full_range(true);
/// let nv12 = Yuv::semi_planar(y, uv).cosited(true);
/// ```
///
/// Y is the *luma*, or brightness, and U and V are the *chroma*, or colour. A texel holds a
/// sample's integer value divided by the largest value that its [`bits`](Self::bits) allow, as a
/// normalized format does.
///
/// Chroma subsampling is inferred from the sizes of the textures. For 4:2:0, the chroma textures
/// have half the width and height of the luma texture, rounded up. The textures may be padded to a
/// whole number of a codec's blocks.
#[derive(Clone, Copy, Debug, PartialEq, MapEntities)]
#[must_use]
pub struct Yuv {
    #[entities]
    planes: Planes,
    matrix: YuvMatrix,
    is_full_range: bool,
    bits: u32,
    is_cosited: bool,
}

/// How the channels of a YUV picture are shared among textures.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Planes {
    Packed(View),
    SemiPlanar { y: View, uv: View },
    Planar { y: View, u: View, v: View },
}

impl MapEntities for Planes {
    fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
        let map = |view: &mut View| MapEntities::map_entities(view, mapper);
        match self {
            Planes::Packed(yuva) => [yuva].into_iter().for_each(map),
            Planes::SemiPlanar { y, uv } => [y, uv].into_iter().for_each(map),
            Planes::Planar { y, u, v } => [y, u, v].into_iter().for_each(map),
        }
    }
}

/// The weights of red, green and blue in luma.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum YuvMatrix {
    /// Standard definition, and JPEG.
    Bt601,
    /// High definition.
    #[default]
    Bt709,
    /// Ultra-high definition, with non-constant luminance.
    Bt2020,
}

/// Converts YUV to RGB. Subsampled chroma is interpolated bilinearly.
///
/// ```
/// # use heddle_passes::{Yuv, YuvToRgb};
/// # let [y, uv, rgb] = [heddle::Entity::PLACEHOLDER; 3];
/// let pass = YuvToRgb::new(Yuv::semi_planar(y, uv), rgb);
/// ```
///
/// Only the YUV matrix is applied. The result keeps the video's own primaries and transfer
/// function, and is not clamped. An sRGB destination ends up storing the same values as a plain
/// one would.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct YuvToRgb {
    #[entities]
    src: Yuv,
    #[entities]
    dst: View,
}

/// Converts RGB to YUV. Each sample of subsampled chroma is the mean over the area that it covers.
///
/// ```
/// # use heddle_passes::{RgbToYuv, Yuv};
/// # let [rgb, y, u, v] = [heddle::Entity::PLACEHOLDER; 4];
/// let pass = RgbToYuv::new(rgb, Yuv::planar(y, u, v));
/// ```
///
/// Primaries and transfer functions are not converted. The values in an sRGB source are used as
/// they are stored, without decoding them to linear light.
///
/// The destination may be padded to a whole number of a codec's blocks, of up to 128 texels a
/// side. The pass fills the padding by repeating the picture's edge.
///
/// See also the [rules that all image passes share](crate#image-passes).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable, on_insert = rebuild::<Self>, on_remove = dismiss::<Self>)]
#[must_use]
pub struct RgbToYuv {
    #[entities]
    src: View,
    #[entities]
    dst: Yuv,
}

/// A row for each output: its weights of three inputs, and a constant.
type Affine = [[f64; 4]; 3];

impl Yuv {
    /// One texture with Y, U, V and alpha in its four channels.
    pub fn packed(yuva: impl Into<View>) -> Self {
        Yuv::new(Planes::Packed(yuva.into()))
    }

    /// Luma, and a texture with U and V in its first two channels, as in NV12.
    pub fn semi_planar(y: impl Into<View>, uv: impl Into<View>) -> Self {
        Yuv::new(Planes::SemiPlanar { y: y.into(), uv: uv.into() })
    }

    /// Three textures, as in I420.
    pub fn planar(y: impl Into<View>, u: impl Into<View>, v: impl Into<View>) -> Self {
        Yuv::new(Planes::Planar { y: y.into(), u: u.into(), v: v.into() })
    }

    /// Sets the matrix. The default is [`YuvMatrix::Bt709`].
    pub fn matrix(self, matrix: YuvMatrix) -> Self {
        Yuv { matrix, ..self }
    }

    /// If true, samples use their whole range. By default they have the limited range, which at 8
    /// bits is 16 to 235 for luma and 16 to 240 for chroma.
    pub fn full_range(self, is_full_range: bool) -> Self {
        Yuv { is_full_range, ..self }
    }

    /// Sets the number of bits in a sample, from 8 to 16. Use 16 for formats such as P010, which
    /// keep their samples in the high bits of 16.
    pub fn bits(self, bits: u32) -> Self {
        Yuv { bits, ..self }
    }

    /// If true, each chroma sample lies on the first column of luma that it covers, as is usual in
    /// H.264. By default it lies midway between its columns, as in JPEG. Vertically, it is always
    /// midway between its rows.
    pub fn cosited(self, is_cosited: bool) -> Self {
        Yuv { is_cosited, ..self }
    }

    fn new(planes: Planes) -> Self {
        let matrix = YuvMatrix::default();
        Yuv { planes, matrix, is_full_range: false, bits: 8, is_cosited: false }
    }

    /// An RGB picture, and then the planes.
    fn views_after(&self, rgb: View) -> Vec<View> {
        match self.planes {
            Planes::Packed(yuva) => vec![rgb, yuva],
            Planes::SemiPlanar { y, uv } => vec![rgb, y, uv],
            Planes::Planar { y, u, v } => vec![rgb, y, u, v],
        }
    }

    fn luma_weights(&self) -> [f64; 3] {
        let (red, blue) = match self.matrix {
            YuvMatrix::Bt601 => (0.299, 0.114),
            YuvMatrix::Bt709 => (0.2126, 0.0722),
            YuvMatrix::Bt2020 => (0.2627, 0.0593),
        };
        [red, 1.0 - red - blue, blue]
    }

    /// The value of zero and the span of values, for luma and for chroma.
    fn levels(&self) -> [(f64, f64); 2] {
        let codes = f64::from(self.bits).exp2();
        let step = codes / 256.0 / (codes - 1.0);
        match self.is_full_range {
            true => [(0.0, 1.0), (128.0 * step, 1.0)],
            false => [(16.0 * step, 219.0 * step), (128.0 * step, 224.0 * step)],
        }
    }

    fn encoding(&self) -> Affine {
        let ([r, g, b], [(black, luma), (grey, chroma)]) = (self.luma_weights(), self.levels());
        let (u, v) = (chroma / (2.0 - 2.0 * b), chroma / (2.0 - 2.0 * r));
        [
            [r * luma, g * luma, b * luma, black],
            [-r * u, -g * u, (1.0 - b) * u, grey],
            [(1.0 - r) * v, -g * v, -b * v, grey],
        ]
    }

    fn decoding(&self) -> Affine {
        let ([r, g, b], [(black, luma), (grey, chroma)]) = (self.luma_weights(), self.levels());
        let (u, v) = ((2.0 - 2.0 * b) / chroma, (2.0 - 2.0 * r) / chroma);
        [(0.0, v), (-u * b / g, -v * r / g), (u, 0.0)]
            .map(|(u, v)| [1.0 / luma, u, v, -black / luma - (u + v) * grey])
    }

    fn params(&self, rows: Affine) -> Params {
        let is_interleaved = matches!(self.planes, Planes::SemiPlanar { .. });
        Params::new()
            .with("rows", rows)
            .with("is_cosited", self.is_cosited)
            .with("is_interleaved", is_interleaved)
    }
}

impl YuvToRgb {
    /// Converts `src` to `dst`. Alpha is 1, unless the source is packed.
    pub fn new(src: Yuv, dst: impl Into<View>) -> Self {
        YuvToRgb { src, dst: dst.into() }
    }
}

impl RgbToYuv {
    /// Converts `src` to `dst`.
    pub fn new(src: impl Into<View>, dst: Yuv) -> Self {
        RgbToYuv { src: src.into(), dst }
    }
}

impl Recipe for YuvToRgb {
    fn describe(&self, members: &mut Members) {
        require_within(members, "bits", self.src.bits, 8..=16);
        let convert = match self.src.planes {
            Planes::Packed(src) => transform(members, src, self.dst),
            Planes::SemiPlanar { y, uv } => interpolate(members, [y, uv, uv], self.dst),
            Planes::Planar { y, u, v } => interpolate(members, [y, u, v], self.dst),
        };
        let params = self.src.params(self.src.decoding());
        let convert = convert.adapt(self.src.views_after(self.dst), check_decoding);
        members.pass("convert", (convert, params));
    }
}

impl Recipe for RgbToYuv {
    fn describe(&self, members: &mut Members) {
        require_within(members, "bits", self.dst.bits, 8..=16);
        let [luma, blue, red] = self.dst.encoding();
        let ((name, first, rows), chroma) = match self.dst.planes {
            Planes::Packed(dst) => (("convert", dst, [luma, blue, red]), vec![]),
            Planes::SemiPlanar { y, uv } => {
                (("y", y, [luma; 3]), vec![("uv", uv, [blue, red, red])])
            }
            Planes::Planar { y, u, v } => {
                (("y", y, [luma; 3]), vec![("u", u, [blue; 3]), ("v", v, [red; 3])])
            }
        };
        let convert = transform(members, self.src, first)
            .adapt(self.dst.views_after(self.src), check_encoding);
        members.pass(name, (convert, self.dst.params(rows)));
        for (name, plane, rows) in chroma {
            let shader = each_texel_shader!("yuv_subsample", "yuv", "load", "srgb");
            let subsample = each_texel(members, shader, plane)
                .bind("src", self.src)
                .adapt([plane, self.src], note_srgb);
            members.pass(name, (subsample, self.dst.params(rows)));
        }
    }
}

fn transform(members: &mut Members, src: View, dst: View) -> Dispatch {
    let shader = each_texel_shader!("yuv_packed", "yuv", "load", "srgb");
    bind_aligned(each_texel(members, shader, dst), dst, [("src", src)]).adapt([dst, src], note_srgb)
}

fn interpolate(members: &mut Members, [y, u, v]: [View; 3], dst: View) -> Dispatch {
    let shader = each_texel_shader!("yuv_planes", "yuv", "load", "bilinear", "srgb");
    each_texel(members, shader, dst)
        .bind("y", y)
        .bind("u", u)
        .bind("v", v)
        .bind("nearest", members.own("sampler", Sampler::nearest()))
        .adapt([dst, y, u, v], note_srgb)
}

/// Tells the shader which views are sRGB, of the destination and then the sources.
fn note_srgb(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let is_srgb = |view: &ViewInfo| view.format.is_some_and(|it| it.is_srgb());
    let bits = views.iter().enumerate().map(|(index, view)| u32::from(is_srgb(view)) << index);
    Ok(pass.constant("srgb_views", bits.sum::<u32>()))
}

/// The views are the RGB picture, luma, and any planes of chroma.
fn check_decoding(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let (rgb, luma) = (&views[0], &views[1]);
    check_cover(luma, sides(luma), rgb).and(check_chroma(luma, &views[1..])).and(Ok(pass))
}

/// The views are as for [`check_decoding`].
fn check_encoding(pass: Dispatch, views: &[ViewInfo]) -> Result<Dispatch> {
    let (rgb, luma) = (&views[0], &views[1]);
    let padded = [0, 1].map(|axis| {
        let side = sides(rgb)[axis];
        let mut sizes = (0..=LARGEST_BLOCK.ilog2()).map(|power| side.next_multiple_of(1 << power));
        sizes.find(|&size| size == sides(luma)[axis]).unwrap_or(side)
    });
    check_cover(rgb, padded, luma).and(check_chroma(rgb, &views[1..])).and(Ok(pass))
}

/// The shaders find the ratio of subsampling from the size of the picture that they read.
fn check_chroma(read: &ViewInfo, planes: &[ViewInfo]) -> Result<()> {
    let is_subsampled = |luma: [u32; 2], chroma: [u32; 2]| {
        let ratio = |axis: usize| sides(read)[axis].div_ceil(chroma[axis]);
        (0..2).all(|axis| luma[axis].div_ceil(ratio(axis)) == chroma[axis])
    };
    match planes {
        _ if is_empty(read) || planes.iter().any(is_empty) => Ok(()),
        [_, u, v] if sides(u) != sides(v) => Err(mismatch(u, v, "U and V must have the same size")),
        [luma, u, ..] if !is_subsampled(sides(luma), sides(u)) => {
            let rule = "each side of chroma must be the picture's divided by a whole number and \
                        rounded up, as `Texture::round_up` makes it";
            Err(mismatch(read, u, rule))
        }
        _ => Ok(()),
    }
}
