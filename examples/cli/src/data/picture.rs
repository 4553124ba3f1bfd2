//! Pictures. Values are scaled between ranges, but no transfer curve is applied either way.

use super::jpeg::StrictJpeg;
use super::{Element, File, TexelFormat, TextureData};
use anyhow::{Context, Result, ensure};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat};
use image::{ImageReader, Rgba32FImage};
use std::{io::Cursor, path::Path, sync::Arc};

const MAX_PIXELS: u64 = 16_384 * 16_384;

/// An ICC colour profile.
#[derive(Clone)]
pub struct Profile(Arc<[u8]>);

/// A picture whose header has been read.
pub struct Picture {
    /// Once it is upright.
    pub size: [u32; 2],
    pub profile: Option<Profile>,
    orientation: Orientation,
    decoder: Box<dyn ImageDecoder>,
}

impl Profile {
    /// `space` is the signature of a colour space, as the profile's header has it.
    fn is_for(&self, space: &[u8; 4]) -> bool {
        self.0.get(16..20) == Some(space)
    }
}

impl Picture {
    pub fn open(file: File) -> Result<Self> {
        let reader = ImageReader::new(file.into_source()?).with_guessed_format()?;
        let decoder = match reader.format() {
            Some(ImageFormat::Jpeg) => StrictJpeg::new(reader.into_inner()).map(boxed),
            _ => reader.into_decoder().map(boxed),
        };
        let mut decoder = decoder.context("it is not a readable PNG, JPEG, HDR or EXR picture")?;
        let (width, height) = decoder.dimensions();
        ensure!(
            u64::from(width) * u64::from(height) <= MAX_PIXELS,
            "it is {width}×{height}, which is over the limit of {MAX_PIXELS} pixels"
        );
        let orientation = decoder.orientation()?;
        let size = match orientation.to_exif() {
            ..=4 => [width, height],
            _ => [height, width],
        };
        let profile = decoder.icc_profile()?.map(|bytes| Profile(bytes.into()));
        Ok(Picture { size, profile, orientation, decoder })
    }

    pub fn stored_format(&self) -> TexelFormat {
        let color = self.decoder.color_type();
        let element = match color.bytes_per_pixel() / color.channel_count() {
            4 => Element::Float(4),
            width => Element::Unsigned(width.into()),
        };
        TexelFormat::plain(color.channel_count().into(), element)
    }

    /// Its pixels in the [stored format](Self::stored_format).
    pub fn read_as_stored(self) -> Result<Vec<u8>> {
        let picture = DynamicImage::from_decoder(self.decoder);
        let mut picture = picture.context("it is cut short or damaged")?;
        picture.apply_orientation(self.orientation);
        Ok(picture.into_bytes())
    }

    pub fn read(self, format: TexelFormat) -> Result<Vec<u8>> {
        let (color, stored) = (self.decoder.color_type(), self.stored_format());
        let (scale, stored_white) = (white(color, format), stored.one());
        let pixels = self.read_as_stored()?;
        // Two channels are grey and alpha in a picture, and red and green in a texture.
        if (stored.channels, stored.element) == (format.channels, format.element)
            && stored.channels != 2
        {
            return Ok(pixels);
        }
        let pixels = pixels.chunks(stored.bytes());
        let mut bytes = Vec::with_capacity(pixels.len() * format.bytes());
        for pixel in pixels {
            let mut samples = [0.0, 0.0, 0.0, 1.0];
            for (sample, bytes) in samples.iter_mut().zip(pixel.chunks(stored.element.width())) {
                *sample = stored.element.decode(bytes) / stored_white;
            }
            let texel = match (samples, stored.channels, format.channels) {
                ([grey, ..], 1, _) => [grey, grey, grey, 1.0],
                ([grey, alpha, ..], 2, _) => [grey, grey, grey, alpha],
                ([red, green, blue, _], _, 1) => [0.2126 * red + 0.7152 * green + 0.0722 * blue; 4],
                _ => samples,
            };
            for (channel, value) in texel[..format.channels].iter().enumerate() {
                // An alpha that the picture lacks may be clamped, as it says nothing.
                if !format.normalized && (channel < 3 || color.has_alpha()) {
                    format.element.check_holds((value * scale).round())?;
                }
                format.element.encode(value * scale, &mut bytes);
            }
        }
        Ok(bytes)
    }
}

fn boxed(decoder: impl ImageDecoder + 'static) -> Box<dyn ImageDecoder> {
    Box::new(decoder)
}

pub fn output_format(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled);
    format.context("a texture saves as .png, .jpg, .hdr, .exr, .npy or .y4m")
}

/// A PNG or JPEG file gets the first of the profiles that suits it.
pub fn encode(data: &TextureData, path: &Path, profiles: &[Profile]) -> Result<Vec<u8>> {
    let (file_format, TexelFormat { channels, element, .. }) = (output_format(path)?, data.format);
    let color = match (file_format, channels, element.width()) {
        (ImageFormat::Hdr, ..) | (ImageFormat::OpenExr, 1..=3, _) => ColorType::Rgb32F,
        (ImageFormat::OpenExr, ..) => ColorType::Rgba32F,
        (ImageFormat::Jpeg, 1, _) | (_, 1, 1) => ColorType::L8,
        (ImageFormat::Jpeg, ..) | (_, 2 | 3, 1) => ColorType::Rgb8,
        (_, 1, _) => ColorType::L16,
        (_, 2 | 3, _) => ColorType::Rgb16,
        (_, _, 1) => ColorType::Rgba8,
        _ => ColorType::Rgba16,
    };
    let scale = white(color, data.format);
    let samples = data.bytes.chunks(channels * element.width()).flat_map(|texel| {
        let mut rgba = [0.0, 0.0, 0.0, 1.0];
        for (sample, bytes) in rgba.iter_mut().zip(texel.chunks(element.width())) {
            *sample = (element.decode(bytes) / scale) as f32;
        }
        if channels == 1 { [rgba[0], rgba[0], rgba[0], 1.0] } else { rgba }
    });
    let picture = Rgba32FImage::from_vec(data.size[0], data.size[1], samples.collect())
        .context("it is too large")?;
    let (color, profile) = with_profile(color, &picture, profiles);
    let picture = DynamicImage::from(picture);
    let picture: DynamicImage = match color {
        ColorType::L8 => picture.into_luma8().into(),
        ColorType::L16 => picture.into_luma16().into(),
        ColorType::La8 => picture.into_luma_alpha8().into(),
        ColorType::La16 => picture.into_luma_alpha16().into(),
        ColorType::Rgb8 => picture.into_rgb8().into(),
        ColorType::Rgb16 => picture.into_rgb16().into(),
        ColorType::Rgba8 => picture.into_rgba8().into(),
        ColorType::Rgba16 => picture.into_rgba16().into(),
        ColorType::Rgb32F => picture.into_rgb32f().into(),
        _ => picture,
    };
    let mut file = Cursor::new(Vec::new());
    match (file_format, profile) {
        (ImageFormat::Png, Some(it)) => write_tagged(&picture, PngEncoder::new(&mut file), it)?,
        (ImageFormat::Jpeg, Some(it)) => write_tagged(&picture, JpegEncoder::new(&mut file), it)?,
        _ => picture.write_to(&mut file, file_format)?,
    }
    Ok(file.into_inner())
}

/// Only a grey file can have a grey profile, so a picture with no colour in it is saved as one.
fn with_profile<'a>(
    color: ColorType,
    picture: &Rgba32FImage,
    profiles: &'a [Profile],
) -> (ColorType, Option<&'a Profile>) {
    let [rgb, grey] = [b"RGB ", b"GRAY"].map(|space| profiles.iter().find(|it| it.is_for(space)));
    let has_colour = || picture.pixels().any(|it| it[0] != it[1] || it[1] != it[2]);
    match color {
        ColorType::L8 | ColorType::L16 => (color, grey),
        _ if rgb.is_some() || grey.is_none() || has_colour() => (color, rgb),
        ColorType::Rgb8 => (ColorType::L8, grey),
        ColorType::Rgb16 => (ColorType::L16, grey),
        ColorType::Rgba8 => (ColorType::La8, grey),
        ColorType::Rgba16 => (ColorType::La16, grey),
        _ => (color, None),
    }
}

fn write_tagged(
    picture: &DynamicImage,
    mut encoder: impl ImageEncoder,
    profile: &Profile,
) -> Result<()> {
    encoder.set_icc_profile(profile.0.to_vec())?;
    Ok(picture.write_with_encoder(encoder)?)
}

/// The stored value that a picture's white corresponds to. Integer textures keep its own integers.
fn white(color: ColorType, format: TexelFormat) -> f64 {
    match color.bytes_per_pixel() / color.channel_count() {
        1 if format.is_integer() => 255.0,
        2 if format.is_integer() => 65_535.0,
        _ => format.one(),
    }
}
