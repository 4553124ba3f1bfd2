//! Pictures and videos alike, as planes of samples.

use super::options::Depth;
use crate::data::{DeviceLimits, Element, Profile, TexelFormat, TextureData, TextureFile};
use crate::video::{self, Chroma, Input, Reader};
use anyhow::{Context, Result, bail};
use heddle_passes::{ClipFormat, ColorFamily};
use std::path::Path;

pub struct Clip {
    pub name: String,
    pub shape: Shape,
    pub source: Source,
    pub profile: Option<Profile>,
}

#[derive(Clone)]
pub struct Shape {
    /// The size of each.
    pub planes: Vec<[u32; 2]>,
    pub depth: Depth,
    /// Whether the last plane is alpha.
    pub has_alpha: bool,
    pub family: ColorFamily,
    /// How many times chroma is halved, across and down.
    pub subsampling: [u32; 2],
}

pub enum Source {
    /// Each plane's bytes.
    Picture(Vec<Vec<u8>>),
    Video(Reader),
}

impl Clip {
    pub fn new(input: Input, limits: DeviceLimits) -> Result<Self> {
        let file = match input {
            Input::File(file) => file,
            Input::Video(reader) => {
                let format = reader.header.format;
                let (planes, depth) = (format.planes(), Depth::integer(format.bits));
                let family = if format.chroma == Chroma::Grey {
                    ColorFamily::Gray
                } else {
                    ColorFamily::Yuv
                };
                let (has_alpha, subsampling) =
                    (format.chroma == Chroma::C444Alpha, format.chroma.shift());
                let shape = Shape { planes, depth, has_alpha, family, subsampling };
                let name = video::input_name(&reader.path);
                shape.check_size(limits).with_context(|| format!("can't load {name}"))?;
                return Ok(Clip { name, shape, source: Source::Video(reader), profile: None });
            }
        };
        let name = video::input_name(&file.path);
        let unloadable = || format!("can't load {name}");
        let file = TextureFile::open(file, false).with_context(unloadable)?;
        let ([width, height, _], profile) = (file.size, file.profile());
        let format = file.stored_format().with_context(unloadable)?;
        let depth = match format.element {
            Element::Unsigned(width @ (1 | 2)) => Depth::integer(width as u32 * 8),
            Element::Float(2) => Depth::F16,
            Element::Float(4) => Depth::F32,
            other => bail!("{name} holds {other}, and samples are u8, u16, f16 or f32"),
        };
        let (channels, sample) = (format.channels, format.element.width());
        let planes = vec![[width, height]; channels];
        let family = if channels < 3 { ColorFamily::Gray } else { ColorFamily::Rgb };
        let shape = Shape {
            planes,
            depth,
            has_alpha: channels.is_multiple_of(2),
            family,
            subsampling: [0; 2],
        };
        let bytes = shape.check_size(limits).and_then(|()| file.read_as_stored());
        let bytes = bytes.with_context(unloadable)?;
        let plane = |channel| {
            let samples = bytes.chunks(sample).skip(channel).step_by(channels);
            samples.flatten().copied().collect()
        };
        let source = Source::Picture((0..channels).map(plane).collect());
        Ok(Clip { name, shape, source, profile })
    }
}

impl Shape {
    pub fn format(&self) -> ClipFormat {
        ClipFormat::new(self.family, self.depth.sample)
            .bits(self.depth.bits)
            .planes(self.planes.len() as u32)
    }

    pub fn is_alpha(&self, plane: usize) -> bool {
        self.has_alpha && plane + 1 == self.planes.len()
    }

    /// Its plane that goes with this one of another shape. Grey goes with every colour.
    pub fn plane_for(&self, other: &Shape, plane: usize) -> Option<usize> {
        let colours = self.planes.len() - usize::from(self.has_alpha);
        match colours {
            _ if other.is_alpha(plane) && self.has_alpha => Some(colours),
            1 => Some(0),
            _ => (plane < colours && !other.is_alpha(plane)).then_some(plane),
        }
    }

    pub fn plane_bytes(&self, plane: usize) -> u64 {
        let [width, height] = self.planes[plane].map(u64::from);
        width * height * u64::from(self.depth.sample.bytes())
    }

    /// Fails if the device can't bind its first plane, which is the largest.
    pub fn check_size(&self, limits: DeviceLimits) -> Result<()> {
        limits.check_buffer(self.plane_bytes(0), true)
    }

    /// A picture's file.
    pub fn encode(
        &self,
        mut planes: Vec<Vec<u8>>,
        path: &Path,
        profiles: &[Profile],
    ) -> Result<Vec<u8>> {
        // Two channels would be saved as red and green.
        if planes.len() == 2 && crate::data::extension(path) != "npy" {
            planes.splice(..0, [planes[0].clone(), planes[0].clone()]);
        }
        let ([width, height], sample) = (self.planes[0], self.depth.sample.bytes() as usize);
        let element = if self.depth.is_integer() {
            Element::Unsigned(sample)
        } else {
            Element::Float(sample)
        };
        let texel = |start| planes.iter().flat_map(move |plane| &plane[start..start + sample]);
        let bytes = (0..planes[0].len()).step_by(sample).flat_map(texel).copied().collect();
        let format = TexelFormat::plain(planes.len(), element);
        TextureData { format, size: [width, height, 1], bytes }.encode(path, false, profiles)
    }
}
