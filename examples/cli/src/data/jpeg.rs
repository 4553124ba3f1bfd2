//! JPEG's decoder in its strict mode. As `image` sets it up, it fills what is missing with grey.

use super::file::Source;
use image::error::{DecodingError, ImageError, ImageResult};
use image::{ColorType, ImageDecoder, ImageFormat};
use zune_jpeg::zune_core::{colorspace::ColorSpace, options::DecoderOptions};

pub struct StrictJpeg(zune_jpeg::JpegDecoder<Box<dyn Source>>);

impl StrictJpeg {
    pub fn new(source: Box<dyn Source>) -> ImageResult<Self> {
        // Cameras leave stray bytes between the headers, which cost no pixel.
        let options = DecoderOptions::default().set_strict_mode(false);
        let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = zune_jpeg::JpegDecoder::new_with_options(source, options);
        decoder.decode_headers().map_err(failure)?;
        let is_grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
        let colours = if is_grey { ColorSpace::Luma } else { ColorSpace::RGB };
        decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colours));
        Ok(StrictJpeg(decoder))
    }
}

impl ImageDecoder for StrictJpeg {
    fn dimensions(&self) -> (u32, u32) {
        self.0.info().map_or((0, 0), |info| (info.width.into(), info.height.into()))
    }

    fn color_type(&self) -> ColorType {
        match self.0.output_colorspace() {
            Some(ColorSpace::Luma) => ColorType::L8,
            _ => ColorType::Rgb8,
        }
    }

    fn icc_profile(&mut self) -> ImageResult<Option<Vec<u8>>> {
        Ok(self.0.icc_profile())
    }

    fn exif_metadata(&mut self) -> ImageResult<Option<Vec<u8>>> {
        Ok(self.0.exif().cloned())
    }

    fn read_image(mut self, pixels: &mut [u8]) -> ImageResult<()> {
        self.0.decode_into(pixels).map_err(failure)
    }

    fn read_image_boxed(self: Box<Self>, pixels: &mut [u8]) -> ImageResult<()> {
        (*self).read_image(pixels)
    }
}

fn failure(error: zune_jpeg::errors::DecodeErrors) -> ImageError {
    ImageError::Decoding(DecodingError::new(ImageFormat::Jpeg.into(), error.to_string()))
}
