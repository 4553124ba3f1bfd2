//! Where each number of a uniform goes, and the checked writing of [`Params`] into it.

use crate::components::{NumberType, ParamShape};
use crate::error::{fault, list, suggest};
use crate::util::nearest_f16;
use crate::{Params, Result};
use naga::{Scalar, ScalarKind, TypeInner};

#[derive(Clone, PartialEq)]
pub(crate) struct ParamLayout {
    pub variable: String,
    pub bytes: u32,
    fields: Vec<Field>,
    /// For a field that the two stages of a draw keep in different places: each number's offset in
    /// the first and in the second, and its width.
    copies: Vec<(u32, u32, u8)>,
}

#[derive(Clone, PartialEq)]
struct Field {
    name: String,
    /// Each number's offset and type.
    scalars: Vec<(u32, Scalar)>,
}

impl Field {
    fn is_required(&self) -> bool {
        !self.name.starts_with('_')
    }
}

/// Where each number of params of one shape goes in one layout.
pub(crate) struct ParamMap {
    pub shape: &'static ParamShape,
    /// Each with its offset, its own type and its field's.
    numbers: Vec<(u32, NumberType, Scalar)>,
    /// Whether some field gets no value, and must be zeroed.
    has_gaps: bool,
}

impl ParamLayout {
    /// No device binds a larger uniform, and flattening one would take long.
    pub(super) const MAX_BYTES: u32 = 1 << 16;

    pub(super) fn from_fields(
        variable: &str,
        bytes: u32,
        fields: impl Iterator<Item = (String, Vec<(u32, Scalar)>)>,
    ) -> Self {
        ParamLayout {
            variable: variable.to_owned(),
            bytes,
            fields: fields.map(|(name, scalars)| Field { name, scalars }).collect(),
            copies: Vec::new(),
        }
    }

    /// A uniform that is no struct is one field, named as the variable is.
    pub fn new(module: &naga::Module, variable: &str, ty: naga::Handle<naga::Type>) -> Self {
        let bytes = module.types[ty].inner.size(module.to_ctx());
        let field = |name: &str, ty, offset| {
            let mut scalars = Vec::new();
            if bytes <= Self::MAX_BYTES {
                flatten(module, ty, offset, &mut scalars);
            }
            Field { name: name.to_owned(), scalars }
        };
        let fields = match &module.types[ty].inner {
            TypeInner::Struct { members, .. } => (members.iter())
                .map(|member| field(member.name.as_deref().unwrap_or(""), member.ty, member.offset))
                .collect(),
            _ => vec![field(variable, ty, 0)],
        };
        ParamLayout { variable: variable.to_owned(), bytes, fields, copies: Vec::new() }
    }

    /// One block of immediates for two stages, and the offset at which the second's own block starts.
    /// That is 0 unless they disagree about a place. The error is a name that has two types.
    pub(super) fn joined<'a>(
        &self,
        second: &'a ParamLayout,
    ) -> Result<(ParamLayout, u32), &'a str> {
        let namesake = |field: &Field| self.fields.iter().find(|it| it.name == field.name);
        let overlap = |a: &(u32, Scalar), b: &(u32, Scalar)| {
            a.0 < b.0 + u32::from(b.1.width) && b.0 < a.0 + u32::from(a.1.width)
        };
        let is_taken =
            |number| self.fields.iter().flat_map(|it| &it.scalars).any(|it| overlap(it, number));
        let agrees = second
            .fields
            .iter()
            .all(|field| namesake(field) == Some(field) || !field.scalars.iter().any(is_taken));
        let shift = if agrees { 0 } else { self.bytes.next_multiple_of(16) };
        let (mut fields, mut copies) = (self.fields.clone(), Vec::new());
        for field in &second.fields {
            let moved = field.scalars.iter().map(|&(offset, scalar)| (offset + shift, scalar));
            let Some(first) = namesake(field) else {
                fields.push(Field { name: field.name.clone(), scalars: moved.collect() });
                continue;
            };
            if first.scalars.iter().map(|it| it.1).eq(field.scalars.iter().map(|it| it.1)) {
                let pairs = first.scalars.iter().zip(moved);
                copies.extend(pairs.map(|(from, to)| (from.0, to.0, to.1.width)));
            } else if field.is_required() {
                return Err(&field.name);
            }
        }
        let (variable, bytes) = (self.variable.clone(), self.bytes.max(shift + second.bytes));
        Ok((ParamLayout { variable, bytes, fields, copies }, shift))
    }

    /// Writes params as immediates.
    pub fn write(&self, params: &Params, bytes: &mut [u8]) -> Result<()> {
        self.map(params.shape)?.write(params, bytes)?;
        for &(from, to, width) in &self.copies {
            bytes.copy_within(from as usize..from as usize + usize::from(width), to as usize);
        }
        Ok(())
    }

    /// Refuses a uniform that is too large to be set by params.
    pub fn check_size(&self, device_limit: u64) -> Result<()> {
        let (bytes, limit) = (u64::from(self.bytes), device_limit.min(Self::MAX_BYTES.into()));
        if bytes > limit {
            return Err(fault!(Limit, "the uniform has {bytes} bytes, and the limit is {limit}"));
        }
        Ok(())
    }

    /// How many of the names in these params are fields of the uniform.
    pub fn fields_among(&self, shape: &ParamShape) -> usize {
        shape.0.iter().filter(|(name, _)| self.fields.iter().any(|it| it.name == *name)).count()
    }

    /// Matches names and counts once, for all params of a shape.
    pub fn map(&self, shape: &'static ParamShape) -> Result<ParamMap> {
        let mut numbers = Vec::new();
        for (name, types) in &shape.0 {
            let field = self.field(name)?;
            let (given, wanted) = (numbers_of(types).count(), field.scalars.len());
            if given != wanted {
                let numbers = if wanted == 1 { "number" } else { "numbers" };
                return Err(fault!(
                    Params,
                    "`{name}` takes {wanted} {numbers}, and was given {given}"
                ));
            }
            let pairs = field.scalars.iter().zip(numbers_of(types));
            numbers.extend(pairs.map(|(&(offset, scalar), from)| (offset, from, scalar)));
        }
        let is_unset = |field: &&Field| {
            field.is_required() && shape.0.iter().all(|(name, _)| *name != field.name)
        };
        let unset: Vec<_> = self.fields.iter().filter(is_unset).map(|field| &field.name).collect();
        if !unset.is_empty() {
            let (variable, unset) = (&self.variable, list(unset));
            let error = match shape.0[..] {
                [] => fault!(
                    Params,
                    "nothing is bound to the uniform `{variable}`, and the pass has no value for {unset}"
                ),
                _ => fault!(Params, "the uniform `{variable}` has no value for {unset}"),
            };
            return Err(error.help("give the pass params with these names, or bind a buffer to it"));
        }
        Ok(ParamMap { shape, numbers, has_gaps: shape.0.len() < self.fields.len() })
    }

    fn field(&self, name: &str) -> Result<&Field> {
        self.fields.iter().find(|field| field.name == name).ok_or_else(|| {
            fault!(Params, "the uniform `{}` has no field `{name}`", self.variable)
                .help(suggest(name, self.fields.iter().map(|field| &field.name)))
        })
    }
}

impl ParamMap {
    pub fn write(&self, params: &Params, bytes: &mut [u8]) -> Result<()> {
        if self.has_gaps {
            bytes.fill(0);
        }
        let mut words = params.words().iter().copied();
        for (index, &(offset, from, to)) in self.numbers.iter().enumerate() {
            let (word, target) = (words.next().unwrap_or(0), &mut bytes[offset as usize..]);
            let value = match (from, to) {
                (NumberType::Float, Scalar::F32)
                | (NumberType::Signed, Scalar::I32)
                | (NumberType::Unsigned, Scalar::U32) => {
                    target[..4].copy_from_slice(&word.to_le_bytes());
                    continue;
                }
                (NumberType::Float, _) => Value::Real(f32::from_bits(word).into()),
                (NumberType::Signed, _) => Value::Integer(word.cast_signed().into()),
                (NumberType::Unsigned, _) => Value::Integer(word.into()),
                (NumberType::Double | NumberType::HighHalf, _) => {
                    let high = u64::from(words.next().unwrap_or(0));
                    Value::Real(f64::from_bits(high << 32 | u64::from(word)))
                }
            };
            let encoded = value.encoded_as(to).ok_or_else(|| self.misfit(index, value))?;
            let width = usize::from(to.width);
            target[..width].copy_from_slice(&encoded.to_le_bytes()[..width]);
        }
        Ok(())
    }

    fn misfit(&self, index: usize, value: Value) -> crate::Error {
        let fields = self.shape.0.iter();
        let mut names = fields.flat_map(|(name, types)| numbers_of(types).map(|_| name.as_str()));
        let (name, (_, from, to)) = (names.nth(index).unwrap_or(""), self.numbers[index]);
        let letter = match to.kind {
            ScalarKind::Float => 'f',
            ScalarKind::Sint => 'i',
            _ => 'u',
        };
        let value = match value {
            Value::Real(real) if from == NumberType::Float => {
                format!("the float {:?}", real as f32)
            }
            Value::Real(real) => format!("the float {real:?}"),
            Value::Integer(integer) => integer.to_string(),
        };
        fault!(Params, "`{name}` is of type {letter}{}, which can't hold {value}", to.width * 8)
    }
}

/// The type of the first word of each number.
fn numbers_of(words: &[NumberType]) -> impl Iterator<Item = NumberType> {
    words.iter().copied().filter(|&word| word != NumberType::HighHalf)
}

fn flatten(
    module: &naga::Module,
    ty: naga::Handle<naga::Type>,
    at: u32,
    out: &mut Vec<(u32, Scalar)>,
) {
    let vector = |at: u32, len: u32, scalar: Scalar| {
        (0..len).map(move |index| (at + index * u32::from(scalar.width), scalar))
    };
    match module.types[ty].inner {
        TypeInner::Scalar(scalar) => out.push((at, scalar)),
        TypeInner::Vector { size, scalar } => out.extend(vector(at, size as u32, scalar)),
        TypeInner::Matrix { columns, rows, scalar } => {
            let stride = (rows as u32).next_power_of_two() * u32::from(scalar.width);
            out.extend(
                (0..columns as u32).flat_map(|c| vector(at + c * stride, rows as u32, scalar)),
            );
        }
        TypeInner::Array { base, size: naga::ArraySize::Constant(len), stride } => {
            (0..len.get()).for_each(|index| flatten(module, base, at + index * stride, out));
        }
        TypeInner::Struct { ref members, .. } => {
            members.iter().for_each(|member| flatten(module, member.ty, at + member.offset, out));
        }
        _ => {}
    }
}

/// A number on its way to a field of another type.
#[derive(Clone, Copy)]
enum Value {
    Integer(i64),
    Real(f64),
}

impl Value {
    /// Its bits in that type, unless it doesn't fit.
    fn encoded_as(self, scalar: Scalar) -> Option<u64> {
        let bits = u32::from(scalar.width) * 8;
        let rounded = |real: f64| match bits {
            16 => (nearest_f16(real).to_f64(), nearest_f16(real).to_bits().into()),
            32 => ((real as f32).into(), (real as f32).to_bits().into()),
            _ => (real, real.to_bits()),
        };
        match (self, scalar.kind) {
            (Value::Real(real), ScalarKind::Float) => {
                let (held, encoded) = rounded(real);
                (held.is_finite() == real.is_finite()).then_some(encoded)
            }
            (Value::Real(_), _) => None,
            (Value::Integer(integer), ScalarKind::Float) => {
                let (held, encoded) = rounded(integer as f64);
                (held == integer as f64).then_some(encoded)
            }
            (Value::Integer(integer), ScalarKind::Sint) => {
                matches!(integer >> (bits - 1), 0 | -1).then_some(integer as u64)
            }
            (Value::Integer(integer), _) => {
                (integer >= 0 && integer.leading_zeros() >= 64 - bits).then_some(integer as u64)
            }
        }
    }
}
