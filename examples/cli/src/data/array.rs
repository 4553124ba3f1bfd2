//! Arrays of numbers, and the `.npy` format.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, TypeChar, WriterBuilder};

/// The type of an array's numbers, with its width in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Unsigned(usize),
    Signed(usize),
    Float(usize),
}

/// Little-endian, in C order.
pub struct Array {
    pub element: Element,
    pub shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Element {
    pub const ALL: [Element; 11] = {
        use Element::*;
        [
            Unsigned(1),
            Unsigned(2),
            Unsigned(4),
            Unsigned(8),
            Signed(1),
            Signed(2),
            Signed(4),
            Signed(8),
            Float(2),
            Float(4),
            Float(8),
        ]
    };

    pub fn width(self) -> usize {
        let (Element::Unsigned(width) | Element::Signed(width) | Element::Float(width)) = self;
        width
    }

    pub fn is_float(self) -> bool {
        matches!(self, Element::Float(_))
    }

    /// The least and the greatest value.
    pub fn bounds(self) -> (f64, f64) {
        let count = 256f64.powi(self.width() as i32);
        match self {
            Element::Unsigned(_) => (0.0, count - 1.0),
            Element::Signed(_) => (-count / 2.0, count / 2.0 - 1.0),
            Element::Float(_) => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    pub fn check_holds(self, value: f64) -> Result<()> {
        let (least, most) = self.bounds();
        let fits = self.is_float() || value.fract() == 0.0 && (least..=most).contains(&value);
        ensure!(fits, "it has the value {value}, which {self} can't hold");
        Ok(())
    }

    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * self.width();
        match self {
            Element::Unsigned(_) => bits as f64,
            Element::Signed(_) => ((bits << spare).cast_signed() >> spare) as f64,
            Element::Float(2) => half::f16::from_bits(bits as u16).into(),
            Element::Float(4) => f32::from_bits(bits as u32).into(),
            Element::Float(_) => f64::from_bits(bits),
        }
    }

    /// An integer is rounded, and clamped to its range.
    pub fn encode(self, value: f64, out: &mut Vec<u8>) {
        let bits = match self {
            Element::Float(2) => half::f16::from_f64(value).to_bits().into(),
            Element::Float(4) => (value as f32).to_bits().into(),
            Element::Float(_) => value.to_bits(),
            _ => value.round().clamp(self.bounds().0, self.bounds().1) as i128 as u64,
        };
        out.extend_from_slice(&bits.to_le_bytes()[..self.width()]);
    }

    fn letter(self) -> char {
        match self {
            Element::Unsigned(_) => 'u',
            Element::Signed(_) => 'i',
            Element::Float(_) => 'f',
        }
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.letter(), self.width() * 8)
    }
}

impl Array {
    pub fn from_npy(mut file: &[u8]) -> Result<Array> {
        let header = NpyHeader::from_reader(&mut file).context("it is not a .npy file")?;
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
        let (shape, strides) = (header.shape(), header.strides());
        let needed = shape.iter().fold(width as u64, |bytes, &len| bytes.saturating_mul(len));
        ensure!(
            needed <= file.len() as u64,
            "it is cut short: its shape needs {needed} bytes, and it has {}",
            file.len()
        );

        let mut bytes = file[..needed as usize].to_vec();
        if header.order() == npyz::Order::Fortran {
            for (index, target) in (0..).zip(bytes.chunks_mut(width)) {
                let axes = shape.iter().zip(strides).rev();
                let (_, stored) = axes.fold((index, 0), |(rest, at), (len, stride)| {
                    (rest / len, at + rest % len * stride)
                });
                target.copy_from_slice(&file[stored as usize * width..][..width]);
            }
        }
        if dtype.endianness() == Endianness::Big {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(Array { element, shape: shape.to_vec(), bytes })
    }

    pub fn to_npy(&self) -> Result<Vec<u8>> {
        let order = if self.element.width() == 1 { '|' } else { '<' };
        let dtype = DType::Plain(
            format!("{order}{}{}", self.element.letter(), self.element.width()).parse()?,
        );
        let options = npyz::WriteOptions::new_header_only().dtype(dtype).shape(&self.shape);
        Ok([&options.writer(Vec::new()).write_header_only()?, &self.bytes[..]].concat())
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.bytes.chunks(self.element.width()).map(|bytes| self.element.decode(bytes))
    }

    /// The same values as another type. Floats may be rounded to floats; nothing else may change.
    pub fn convert(self, element: Element) -> Result<Array> {
        if element == self.element {
            return Ok(self);
        }
        // An `f64` would round these, and the ones that fit have the same bytes.
        if [element, self.element].iter().all(|it| it.width() == 8 && !it.is_float()) {
            self.values().try_for_each(|value| element.check_holds(value))?;
            return Ok(Array { element, ..self });
        }
        let mut bytes = Vec::new();
        for value in self.values() {
            element.check_holds(value)?;
            element.encode(value, &mut bytes);
        }
        Ok(Array { element, bytes, ..self })
    }
}
