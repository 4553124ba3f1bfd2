//! Where each number of a uniform goes, and the checked writing of [`Params`] into it.

use crate::components::{NumberType, ParamShape};
use crate::error::{fault, list, suggest};
use crate::{Params, Result};
use naga::{Scalar, ScalarKind, TypeInner};

#[derive(PartialEq)]
pub(crate) struct ParamLayout {
    variable: String,
    pub bytes: u32,
    fields: Vec<Field>,
}

#[derive(PartialEq)]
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

/// Where each word of params of one shape goes in one layout.
pub(crate) struct ParamMap {
    pub shape: &'static ParamShape,
    words: Vec<(u32, NumberType, Scalar)>,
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
        ParamLayout { variable: variable.to_owned(), bytes, fields }
    }

    /// Refuses a uniform that is too large to be set by params.
    pub fn check_size(&self, device_limit: u64) -> Result<()> {
        let (bytes, limit) = (u64::from(self.bytes), device_limit.min(Self::MAX_BYTES.into()));
        if bytes > limit {
            return Err(fault!(Limit, "the uniform has {bytes} bytes, and the limit is {limit}"));
        }
        Ok(())
    }

    /// Matches names and counts once, for all params of a shape.
    pub fn map(&self, shape: &'static ParamShape) -> Result<ParamMap> {
        let mut words = Vec::new();
        for (name, types) in &shape.0 {
            let field = self.field(name)?;
            let (given, wanted) = (types.len(), field.scalars.len());
            if given != wanted {
                let numbers = if wanted == 1 { "number" } else { "numbers" };
                return Err(fault!(
                    Params,
                    "`{name}` takes {wanted} {numbers}, and was given {given}"
                ));
            }
            words.extend(
                field
                    .scalars
                    .iter()
                    .zip(types)
                    .map(|(&(offset, scalar), &from)| (offset, from, scalar)),
            );
        }
        let is_unset = |field: &&Field| {
            field.is_required() && shape.0.iter().all(|(name, _)| *name != field.name)
        };
        let unset: Vec<_> = self.fields.iter().filter(is_unset).map(|field| &field.name).collect();
        if !unset.is_empty() {
            let error =
                fault!(Params, "the uniform `{}` has no value for {}", self.variable, list(unset));
            return Err(error.help("give the pass params with these names, or bind a buffer to it"));
        }
        Ok(ParamMap { shape, words, has_gaps: shape.0.len() < self.fields.len() })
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
        for (index, (&word, &(offset, from, to))) in
            params.words().iter().zip(&self.words).enumerate()
        {
            let target = &mut bytes[offset as usize..];
            match (from, to) {
                (NumberType::Float, Scalar::F32)
                | (NumberType::Signed, Scalar::I32)
                | (NumberType::Unsigned, Scalar::U32) => {
                    target[..4].copy_from_slice(&word.to_le_bytes());
                }
                _ => convert(word, from, to, target).ok_or_else(|| self.misfit(index, word))?,
            }
        }
        Ok(())
    }

    fn misfit(&self, index: usize, word: u32) -> crate::Error {
        let mut names =
            self.shape.0.iter().flat_map(|(name, types)| types.iter().map(move |_| name.as_str()));
        let (name, (_, from, to)) = (names.nth(index).unwrap_or(""), self.words[index]);
        let letter = if to.kind == ScalarKind::Sint { 'i' } else { 'u' };
        let value = match from {
            NumberType::Float => format!("the float {:?}", f32::from_bits(word)),
            NumberType::Signed => word.cast_signed().to_string(),
            NumberType::Unsigned => word.to_string(),
        };
        fault!(Params, "`{name}` is of type {letter}{}, which can't hold {value}", to.width * 8)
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

fn convert(word: u32, from: NumberType, scalar: Scalar, target: &mut [u8]) -> Option<()> {
    let (integer, real) = match from {
        NumberType::Float => (None, f64::from(f32::from_bits(word))),
        NumberType::Signed => (Some(i64::from(word.cast_signed())), word.cast_signed().into()),
        NumberType::Unsigned => (Some(i64::from(word)), word.into()),
    };
    let bits = u32::from(scalar.width) * 8;
    let encoded = match (scalar.kind, bits) {
        (ScalarKind::Float, 16) => half::f16::from_f64(real).to_bits().into(),
        (ScalarKind::Float, 32) => (real as f32).to_bits().into(),
        (ScalarKind::Float, _) => real.to_bits(),
        (ScalarKind::Sint, _) => {
            integer.filter(|value| matches!(value >> (bits - 1), 0 | -1))? as u64
        }
        _ => integer.filter(|&value| value >= 0 && value.leading_zeros() >= 64 - bits)? as u64,
    };
    let width = usize::from(scalar.width);
    target[..width].copy_from_slice(&encoded.to_le_bytes()[..width]);
    Some(())
}
