//! NumPy's `.npy` format.

use super::array::{Array, Element};
use super::file::{File, Source, read_exactly};
use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use std::num::NonZero;

const MAGIC: &[u8] = b"\x93NUMPY";
/// As much as the format's first version can have. Only arrays of records need more.
const MAX_HEADER_BYTES: u32 = 65_535;
/// The parser's time doubles with each level of nesting. A plain array of 64 axes takes a tenth of this.
const MAX_PARSER_CALLS: usize = 200_000;

/// A file whose header has been read, and which is long enough for its shape.
pub struct NpyFile {
    pub element: Element,
    is_big_endian: bool,
    header: NpyHeader,
    source: Box<dyn Source>,
}

impl NpyFile {
    /// An array is also told by its first bytes, since a pipe has no telling name. A `.bin` file never is.
    pub fn is(file: &File) -> bool {
        match super::extension(&file.path).as_str() {
            "npy" => true,
            "bin" => false,
            _ => file.starts_with(MAGIC),
        }
    }

    pub fn open(file: File) -> Result<Self> {
        let (len, mut source) = (file.len, file.into_source()?);
        let header = read_header(&mut source)?;
        let DType::Plain(dtype) = header.dtype() else {
            bail!("it holds records; save a plain array, or raw bytes")
        };
        let width = dtype.size_field() as usize;
        let element = match dtype.type_char() {
            TypeChar::Uint | TypeChar::Bool => Some(Element::Unsigned(width)),
            TypeChar::Int => Some(Element::Signed(width)),
            TypeChar::Float => Some(Element::Float(width)),
            _ => None,
        };
        let element = element.filter(|it| Element::ALL.contains(it));
        let element = element.with_context(|| {
            format!("its type is {dtype}, not an integer or a float of up to 64 bits")
        })?;
        let left = len.saturating_sub(source.stream_position()?);
        let is_big_endian = dtype.endianness() == Endianness::Big;
        let file = NpyFile { element, is_big_endian, header, source };
        let needed = file.bytes_as(element);
        ensure!(
            needed <= left,
            "it is cut short: its shape needs {needed} bytes, and it has {left}"
        );
        Ok(file)
    }

    pub fn shape(&self) -> &[u64] {
        self.header.shape()
    }

    /// The size that it would have with numbers of this type.
    pub fn bytes_as(&self, element: Element) -> u64 {
        self.shape().iter().fold(element.width() as u64, |bytes, &len| bytes.saturating_mul(len))
    }

    pub fn read(self) -> Result<Array> {
        let (len, width) = (self.bytes_as(self.element), self.element.width());
        let (shape, strides) = (self.header.shape(), self.header.strides());
        let mut bytes = read_exactly(self.source, len)?;
        if self.header.order() == Order::Fortran {
            let stored = std::mem::replace(&mut bytes, Vec::with_capacity(len as usize));
            let axes: Vec<_> = shape.iter().zip(strides).rev().filter(|it| *it.0 > 1).collect();
            for index in 0..len / width as u64 {
                let (_, at) = axes.iter().fold((index, 0), |(rest, at), &(len, stride)| {
                    (rest / len, at + rest % len * stride)
                });
                bytes.extend_from_slice(&stored[at as usize * width..][..width]);
            }
        }
        if self.is_big_endian {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(Array { element: self.element, shape: shape.to_vec(), bytes })
    }
}

fn read_header(source: &mut Box<dyn Source>) -> Result<NpyHeader> {
    let start = source.fill_buf()?.strip_prefix(MAGIC).context("it is not a .npy file")?;
    // `npyz` would take as much memory as this claims.
    if let &[2..=u8::MAX, _, a, b, c, d, ..] = start {
        let len = u32::from_le_bytes([a, b, c, d]);
        ensure!(
            len <= MAX_HEADER_BYTES,
            "its header has {len} bytes, and the limit is {MAX_HEADER_BYTES}"
        );
    }
    pest::set_call_limit(NonZero::new(MAX_PARSER_CALLS));
    NpyHeader::from_reader(source).map_err(|error| match error.to_string() {
        text if text.contains("limit reached") => {
            anyhow!("its header is too deeply nested or too long to be that of a plain array")
        }
        text => anyhow!("its header is malformed or cut short: {text}"),
    })
}

pub fn encode(Array { element, shape, bytes }: Array) -> Result<Vec<u8>> {
    let order = if element.width() == 1 { '|' } else { '<' };
    let dtype = DType::Plain(format!("{order}{}{}", element.letter(), element.width()).parse()?);
    let options = npyz::WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    Ok([options.writer(Vec::new()).write_header_only()?, bytes].concat())
}
