//! Pictures. Values are scaled between ranges, but no transfer curve is applied either way.

use super::{Element, File, TexelFormat, TextureData};
use anyhow::{Context, Result, ensure};
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba32FImage};
use std::{io::Cursor, path::Path};

const MAX_PIXELS: u64 = 16_384 * 16_384;

fn open(file: &File) -> Result<DynamicImage> {
    let reader = ImageReader::new(Cursor::new(&file.bytes)).with_guessed_format()?;
    let mut decoder =
        reader.into_decoder().context("it is not a readable PNG, JPEG, HDR or EXR picture")?;
    let (width, height) = decoder.dimensions();
    ensure!(
        u64::from(width) * u64::from(height) <= MAX_PIXELS,
        "it is {width}×{height}, which is over the limit of {MAX_PIXELS} pixels"
    );
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

pub fn decode_as_stored(file: &File) -> Result<TextureData> {
    let picture = open(file)?;
    let color = picture.color();
    let element = match color.bytes_per_pixel() / color.channel_count() {
        4 => Element::Float(4),
        width => Element::Unsigned(width.into()),
    };
    let format = TexelFormat::plain(color.channel_count().into(), element);
    let size = [picture.width(), picture.height(), 1];
    Ok(TextureData { format, size, bytes: picture.into_bytes() })
}

pub fn decode(file: &File, format: TexelFormat) -> Result<TextureData> {
    let picture = open(file)?;
    let color = picture.color();
    let scale = white(color, format);
    let (size, mut bytes) = ([picture.width(), picture.height(), 1], Vec::new());
    for pixel in picture.into_rgba32f().pixels() {
        let mut texel = pixel.0.map(f64::from);
        if format.channels == 1 && color.has_color() {
            texel[0] = 0.2126 * texel[0] + 0.7152 * texel[1] + 0.0722 * texel[2];
        }
        for (channel, value) in texel[..format.channels].iter().enumerate() {
            // An alpha that the picture lacks may be clamped, as it says nothing.
            if format.is_integer() && (channel < 3 || color.has_alpha()) {
                format.element.check_holds((value * scale).round())?;
            }
            format.element.encode(value * scale, &mut bytes);
        }
    }
    Ok(TextureData { format, size, bytes })
}

pub fn output_format(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled);
    format.context("a texture saves as .png, .jpg, .hdr, .exr, .npy or .y4m")
}

pub fn encode(data: &TextureData, path: &Path) -> Result<Vec<u8>> {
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
    let picture = DynamicImage::from(picture);
    let picture: DynamicImage = match color {
        ColorType::L8 => picture.into_luma8().into(),
        ColorType::L16 => picture.into_luma16().into(),
        ColorType::Rgb8 => picture.into_rgb8().into(),
        ColorType::Rgb16 => picture.into_rgb16().into(),
        ColorType::Rgba8 => picture.into_rgba8().into(),
        ColorType::Rgba16 => picture.into_rgba16().into(),
        ColorType::Rgb32F => picture.into_rgb32f().into(),
        _ => picture,
    };
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, file_format)?;
    Ok(file.into_inner())
}

/// The stored value that a picture's white corresponds to. Integer textures keep its own integers.
fn white(color: ColorType, format: TexelFormat) -> f64 {
    match color.bytes_per_pixel() / color.channel_count() {
        1 if format.is_integer() => 255.0,
        2 if format.is_integer() => 65_535.0,
        _ => format.one(),
    }
}
