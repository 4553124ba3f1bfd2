//! Arrays of numbers, and conversions between their types.

use anyhow::{Result, bail, ensure};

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

    /// Whether it can hold a float: exactly if it is an integer type, and else without overflow.
    pub fn holds(self, value: f64) -> bool {
        match self {
            Element::Float(_) => self.rounded(value).is_finite() || !value.is_finite(),
            _ => value.fract() == 0.0 && self.holds_integer(value as i128),
        }
    }

    pub fn check_holds(self, value: f64) -> Result<()> {
        ensure!(self.holds(value), "it has the value {value}, which {self} can't hold");
        Ok(())
    }

    fn holds_integer(self, value: i128) -> bool {
        let bits = 8 * self.width();
        match self {
            Element::Unsigned(_) => value >> bits == 0,
            Element::Signed(_) => matches!(value >> (bits - 1), 0 | -1),
            Element::Float(_) => self.rounded(value as f64) as i128 == value,
        }
    }

    /// The nearest value of a float type.
    fn rounded(self, value: f64) -> f64 {
        match self.width() {
            2 => heddle::nearest_f16(value).into(),
            4 => (value as f32).into(),
            _ => value,
        }
    }

    /// The value of an integer type, or the bits of a float.
    fn decode_integer(self, bytes: &[u8]) -> i128 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let spare = 64 - 8 * self.width();
        match self {
            Element::Signed(_) => ((bits << spare).cast_signed() >> spare).into(),
            _ => bits.into(),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = self.decode_integer(bytes);
        match self {
            Element::Unsigned(_) => bits as u64 as f64,
            Element::Signed(_) => bits as i64 as f64,
            Element::Float(2) => half::f16::from_bits(bits as u16).into(),
            Element::Float(4) => f32::from_bits(bits as u32).into(),
            Element::Float(_) => f64::from_bits(bits as u64),
        }
    }

    /// An integer is rounded, and clamped to its range.
    pub fn encode(self, value: f64, out: &mut Vec<u8>) {
        let bits = match self {
            Element::Float(2) => heddle::nearest_f16(value).to_bits().into(),
            Element::Float(4) => (value as f32).to_bits().into(),
            Element::Float(_) => value.to_bits(),
            _ => value.round().clamp(self.bounds().0, self.bounds().1) as i128 as u64,
        };
        out.extend_from_slice(&bits.to_le_bytes()[..self.width()]);
    }

    pub fn letter(self) -> char {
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
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.bytes.chunks(self.element.width()).map(|bytes| self.element.decode(bytes))
    }

    /// Fails unless each value is one of `element`'s, or is a float that rounds to one of its floats.
    pub fn check_fits(&self, element: Element) -> Result<()> {
        if self.element.is_float() {
            return self.values().try_for_each(|value| element.check_holds(value));
        }
        let numbers = self.bytes.chunks(self.element.width());
        let mut values = numbers.map(|bytes| self.element.decode_integer(bytes));
        match values.find(|&value| !element.holds_integer(value)) {
            Some(value) => bail!("it has the value {value}, which {element} can't hold"),
            None => Ok(()),
        }
    }

    /// The same values as another type, if they [fit](Self::check_fits).
    pub fn convert(self, element: Element) -> Result<Array> {
        if element == self.element {
            return Ok(self);
        }
        self.check_fits(element)?;
        // Integers of one width have the same bytes, and an `f64` would round the widest.
        if element.width() == self.element.width()
            && !element.is_float()
            && !self.element.is_float()
        {
            return Ok(Array { element, ..self });
        }
        let mut bytes =
            Vec::with_capacity(self.bytes.len() / self.element.width() * element.width());
        self.values().for_each(|value| element.encode(value, &mut bytes));
        Ok(Array { element, bytes, ..self })
    }
}
