//! Where each number of a uniform goes, and the checked writing of [`Params`] into it.

use crate::components::{NumberType, ParamShape};
use crate::error::{fault, list, suggest};
use crate::util::nearest_f16;
use crate::{Params, Result};
use naga::{Scalar, ScalarKind, TypeInner};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ParamLayout {
    pub variable: String,
    pub bytes: u32,
    fields: Vec<Field>,
    /// For a field that the two stages of a draw keep in different places: each number's offset in
    /// the first and in the second, and its width.
    copies: Vec<(u32, u32, u8)>,
}

#[derive(Clone, PartialEq, Eq)]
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

/// A pass's own params, and those of its render pass, which give the fields that it leaves out.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub own: &'a Params,
    pub inherited: &'a Params,
}

/// Where each number of values of two shapes goes in one layout.
pub(crate) struct ParamMap {
    shapes: [&'static ParamShape; 2],
    /// For each of those, the numbers that it gives.
    numbers: [Vec<Number>; 2],
    /// Whether some field gets no value, and must be zeroed.
    has_gaps: bool,
}

/// One number's way from its first word among the params to its offset in the uniform.
#[derive(Clone, Copy)]
struct Number {
    word: u32,
    offset: u32,
    from: NumberType,
    to: Scalar,
}

impl<'a> Values<'a> {
    pub fn new(own: Option<&'a Params>, inherited: Option<&'a Params>) -> Self {
        Values {
            own: own.unwrap_or(Params::none()),
            inherited: inherited.unwrap_or(Params::none()),
        }
    }
}

impl<'a> From<&'a Params> for Values<'a> {
    fn from(own: &'a Params) -> Self {
        Values::new(Some(own), None)
    }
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

    /// Keeps a field's place, and takes no value for it.
    pub(super) fn reserve(&mut self, name: &str) {
        self.fields
            .iter_mut()
            .filter(|it| it.name == name)
            .for_each(|it| it.name.insert_str(0, "_address of "));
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
        let (mut fields, mut copies) = (self.fields.clone(), self.copies.clone());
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
    pub fn write(&self, values: Values, bytes: &mut [u8]) -> Result<()> {
        self.map(values)?.write(values, bytes)?;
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

    /// Whether some field would get its value from the inherited ones.
    pub fn inherits(&self, values: Values) -> bool {
        let is_inherited =
            |it: &Field| values.inherited.shape.has(&it.name) && !values.own.shape.has(&it.name);
        !values.inherited.shape.0.is_empty() && self.fields.iter().any(is_inherited)
    }

    /// Matches names and counts once, for all values of the same shapes.
    pub fn map(&self, values: Values) -> Result<ParamMap> {
        let (shapes @ [shape, inherited], mut numbers) =
            ([values.own.shape, values.inherited.shape], [vec![], vec![]]);
        for (index, numbers) in numbers.iter_mut().enumerate() {
            let mut first_word = 0;
            for (name, types) in &shapes[index].0 {
                let words = (first_word..).zip(types);
                first_word += types.len() as u32;
                // Other draws' shaders may take the rest of what is inherited.
                if index > 0 && (shape.has(name) || self.fields.iter().all(|it| it.name != *name)) {
                    continue;
                }
                let (field, firsts) =
                    (self.field(name)?, words.filter(|it| *it.1 != NumberType::HighHalf));
                let (given, wanted) = (firsts.clone().count(), field.scalars.len());
                if given != wanted {
                    let numbers = if wanted == 1 { "number" } else { "numbers" };
                    return Err(fault!(
                        Params,
                        "`{name}` takes {wanted} {numbers}, and was given {given}"
                    ));
                }
                let pairs = field.scalars.iter().zip(firsts);
                numbers.extend(pairs.map(|(&(offset, to), (word, &from))| Number {
                    word,
                    offset,
                    from,
                    to,
                }));
            }
        }
        let is_set = |field: &Field| shape.has(&field.name) || inherited.has(&field.name);
        let is_unset = |field: &&Field| field.is_required() && !is_set(field);
        let unset: Vec<_> = self.fields.iter().filter(is_unset).map(|field| &field.name).collect();
        if !unset.is_empty() {
            let (variable, unset) = (&self.variable, list(unset));
            let error = match numbers.iter().all(Vec::is_empty) {
                true => fault!(
                    Params,
                    "nothing is bound to the uniform `{variable}`, and the pass has no value for {unset}"
                ),
                false => fault!(Params, "the uniform `{variable}` has no value for {unset}"),
            };
            return Err(error.help("give the pass params with these names, or bind a buffer to it"));
        }
        Ok(ParamMap { shapes, numbers, has_gaps: !self.fields.iter().all(is_set) })
    }

    fn field(&self, name: &str) -> Result<&Field> {
        self.fields.iter().find(|field| field.name == name).ok_or_else(|| {
            fault!(Params, "the uniform `{}` has no field `{name}`", self.variable)
                .help(suggest(name, self.fields.iter().map(|field| &field.name)))
        })
    }
}

impl ParamMap {
    /// Whether it was made for values of these shapes.
    pub fn suits(&self, values: Values) -> bool {
        std::ptr::eq(self.shapes[0], values.own.shape)
            && std::ptr::eq(self.shapes[1], values.inherited.shape)
    }

    pub fn write(&self, values: Values, bytes: &mut [u8]) -> Result<()> {
        if self.has_gaps {
            bytes.fill(0);
        }
        for (params, numbers) in [values.own, values.inherited].into_iter().zip(&self.numbers) {
            numbers.iter().try_for_each(|number| number.write(params, bytes))?;
        }
        Ok(())
    }
}

impl Number {
    fn write(self, params: &Params, bytes: &mut [u8]) -> Result<()> {
        let (words, target) =
            (&params.words()[self.word as usize..], &mut bytes[self.offset as usize..]);
        let value = match (self.from, self.to) {
            (NumberType::Float, Scalar::F32)
            | (NumberType::Signed, Scalar::I32)
            | (NumberType::Unsigned, Scalar::U32) => {
                target[..4].copy_from_slice(&words[0].to_le_bytes());
                return Ok(());
            }
            (NumberType::Float, _) => Value::Real(f32::from_bits(words[0]).into()),
            (NumberType::Signed, _) => Value::Integer(words[0].cast_signed().into()),
            (NumberType::Unsigned, _) => Value::Integer(words[0].into()),
            (NumberType::Double | NumberType::HighHalf, _) => {
                Value::Real(f64::from_bits(u64::from(words[1]) << 32 | u64::from(words[0])))
            }
        };
        let encoded = value.encoded_as(self.to).ok_or_else(|| self.misfit(params.shape, value))?;
        let width = usize::from(self.to.width);
        target[..width].copy_from_slice(&encoded.to_le_bytes()[..width]);
        Ok(())
    }

    #[cold]
    fn misfit(self, shape: &ParamShape, value: Value) -> crate::Error {
        let mut names =
            shape.0.iter().flat_map(|(name, types)| types.iter().map(|_| name.as_str()));
        let name = names.nth(self.word as usize).unwrap_or("");
        let letter = match self.to.kind {
            ScalarKind::Float => 'f',
            ScalarKind::Sint => 'i',
            _ => 'u',
        };
        let value = match value {
            Value::Real(real) if self.from == NumberType::Float => {
                format!("the float {:?}", real as f32)
            }
            Value::Real(real) => format!("the float {real:?}"),
            Value::Integer(integer) => integer.to_string(),
        };
        fault!(
            Params,
            "`{name}` is of type {letter}{}, which can't hold {value}",
            self.to.width * 8
        )
    }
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
