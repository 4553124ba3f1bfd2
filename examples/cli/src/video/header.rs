//! A Y4M stream's header, and the format that it describes.

use anyhow::{Context, Result, bail, ensure};

pub const MAGIC: &str = "YUV4MPEG2";
const MAX_SIDE: u32 = 65_535;
const MAX_FRAME_BYTES: u64 = 1 << 30;
const RANGE: &str = "XCOLORRANGE=";
/// mjpegtools' older way to give the format, which ffmpeg writes beside `C`.
const OLD_FORMAT: &str = "XYSCSS=";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chroma {
    Grey,
    C411,
    C420,
    C422,
    C444,
    C444Alpha,
}

/// Planes follow each other with no padding. Samples of over 8 bits take two bytes, little-endian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub size: [u32; 2],
    pub chroma: Chroma,
    pub bits: u32,
}

/// The words after a line's first, in order. They need not be UTF-8.
#[derive(Clone, Default)]
pub struct Tags(Vec<Vec<u8>>);

#[derive(Clone)]
pub struct Header {
    pub format: Format,
    pub tags: Tags,
}

impl Chroma {
    /// By how many powers of two the colour planes are narrower and shorter.
    pub fn shift(self) -> [u32; 2] {
        match self {
            Chroma::C411 => [2, 0],
            Chroma::C420 => [1, 1],
            Chroma::C422 => [1, 0],
            Chroma::Grey | Chroma::C444 | Chroma::C444Alpha => [0, 0],
        }
    }
}

impl Format {
    /// The size of each plane.
    pub fn planes(self) -> Vec<[u32; 2]> {
        let colour = [0, 1].map(|axis| self.size[axis].div_ceil(1 << self.chroma.shift()[axis]));
        match self.chroma {
            Chroma::Grey => vec![self.size],
            Chroma::C444Alpha => vec![self.size; 4],
            _ => vec![self.size, colour, colour],
        }
    }

    pub fn frame_bytes(self) -> u64 {
        let samples = self.planes().into_iter().map(|[x, y]| u64::from(x) * u64::from(y));
        samples.sum::<u64>() * u64::from(self.bits.div_ceil(8))
    }

    fn checked(self) -> Result<Self> {
        let [width, height] = self.size;
        ensure!(
            self.size.iter().all(|side| (1..=MAX_SIDE).contains(side)),
            "it is {width}×{height}, and each side must be from 1 to {MAX_SIDE}"
        );
        ensure!(self.frame_bytes() <= MAX_FRAME_BYTES, "a frame of {self} is over 1 GiB");
        ensure!(
            self.bits == 8 || !matches!(self.chroma, Chroma::C411 | Chroma::C444Alpha),
            "Y4M has 4:1:1 and alpha only at 8 bits"
        );
        Ok(self)
    }

    /// The value of its `C` tag.
    fn name(self) -> String {
        let (eight_bit, deeper) = match self.chroma {
            Chroma::Grey => ("mono", "mono"),
            Chroma::C411 => ("411", "411p"),
            Chroma::C420 => ("420jpeg", "420p"),
            Chroma::C422 => ("422", "422p"),
            Chroma::C444 => ("444", "444p"),
            Chroma::C444Alpha => ("444alpha", "444alphap"),
        };
        if self.bits == 8 { eight_bit.to_owned() } else { format!("{deeper}{}", self.bits) }
    }

    fn named(name: &str, size: [u32; 2]) -> Option<Self> {
        use Chroma::*;
        // These differ only in where colour samples sit.
        let name = if ["420", "420mpeg2", "420paldv"].contains(&name) { "420jpeg" } else { name };
        let with_bits = |chroma| (8..=16).map(move |bits| Format { size, chroma, bits });
        let mut all = [Grey, C411, C420, C422, C444, C444Alpha].into_iter().flat_map(with_bits);
        all.find(|format| format.name() == name)
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}×{} {}", self.size[0], self.size[1], self.name())
    }
}

impl Tags {
    pub fn parse(words: &[u8]) -> Self {
        let words = words.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        Tags(words.map(<[u8]>::to_vec).collect())
    }

    pub fn line(&self, first: &str) -> Vec<u8> {
        let words: Vec<_> =
            [first.as_bytes()].into_iter().chain(self.0.iter().map(Vec::as_slice)).collect();
        [&words.join(&b' ')[..], b"\n"].concat()
    }

    /// Those of the form `XName=number`.
    pub fn numbers(&self) -> impl Iterator<Item = (&str, f32)> {
        self.0.iter().filter_map(|tag| {
            let (name, value) = str::from_utf8(tag).ok()?.strip_prefix('X')?.split_once('=')?;
            Some((name, value.parse().ok()?))
        })
    }

    fn get(&self, key: &str) -> Option<String> {
        let value = self.0.iter().rev().find_map(|tag| tag.strip_prefix(key.as_bytes()))?;
        Some(String::from_utf8_lossy(value).into_owned())
    }

    fn set(&mut self, key: &str, value: impl std::fmt::Display) {
        let tag = format!("{key}{value}").into_bytes();
        match self.0.iter_mut().rev().find(|old| old.starts_with(key.as_bytes())) {
            Some(old) => *old = tag,
            None => self.0.push(tag),
        }
    }
}

impl Header {
    /// For video that has no other to follow.
    pub fn new(format: Format) -> Result<Self> {
        let [width, height] = format.checked()?.size;
        let tags = format!("W{width} H{height} F25:1 Ip A1:1 C{}", format.name());
        Ok(Header { format, tags: Tags::parse(tags.as_bytes()) })
    }

    pub fn parse(tags: Tags) -> Result<Self> {
        let side = |key, what| -> Result<u32> {
            let text = tags.get(key).with_context(|| format!("its header gives no {what}"))?;
            text.parse().ok().with_context(|| format!("its header gives a {what} of {text:?}"))
        };
        let size = [side("W", "width")?, side("H", "height")?];
        let name = tags.get("C").or_else(|| Some(tags.get(OLD_FORMAT)?.to_lowercase()));
        let name = name.as_deref().unwrap_or("420");
        let Some(format) = Format::named(name, size) else {
            bail!("its format is {name:?}, not grey, 4:1:1, 4:2:0, 4:2:2 or 4:4:4 of 8 to 16 bits");
        };
        Ok(Header { format: format.checked()?, tags })
    }

    /// Changes only the tags that the new format outdates.
    pub fn with_format(mut self, format: Format) -> Result<Self> {
        self.tags.set("W", format.checked()?.size[0]);
        self.tags.set("H", format.size[1]);
        if format.name() != self.format.name() {
            self.tags.set("C", format.name());
            self.tags.0.retain(|tag| !tag.starts_with(OLD_FORMAT.as_bytes()));
        }
        Ok(Header { format, ..self })
    }

    /// Whether black and white are the least and greatest samples. Untagged grey is, as in ffmpeg.
    pub fn is_full_range(&self) -> bool {
        self.tags.get(RANGE).map_or(self.format.chroma == Chroma::Grey, |range| range == "FULL")
    }

    /// `p` for progressive, or `t` or `b` for the field that comes first.
    pub fn field_order(&self) -> String {
        self.tags.get("I").unwrap_or_else(|| "p".to_owned())
    }

    pub fn set_field_order(&mut self, order: &str) {
        if self.field_order() != order {
            self.tags.set("I", order);
        }
    }

    pub fn with_full_range(mut self, is_full: bool) -> Self {
        if self.is_full_range() != is_full {
            self.tags.set(RANGE, if is_full { "FULL" } else { "LIMITED" });
        }
        self
    }
}
