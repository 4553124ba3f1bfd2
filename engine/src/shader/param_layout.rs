//! Where each number of a uniform goes, and the checked writing of [`Params`] into it.

use crate::components::Number;
use crate::error::{fault, list};
use crate::{Params, Result};
use naga::{Scalar, ScalarKind, TypeInner};

pub(crate) struct ParamLayout {
    variable: String,
    pub bytes: u32,
    fields: Vec<Field>,
}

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

/// No device binds a larger uniform, and flattening one would take long.
const MAX_BYTES: u32 = 1 << 16;

impl ParamLayout {
    /// A uniform that is no struct is one field, named as the variable is.
    pub fn new(module: &naga::Module, variable: &str, ty: naga::Handle<naga::Type>) -> Self {
        let bytes = module.types[ty].inner.size(module.to_ctx());
        let field = |name: &str, ty, offset| {
            let mut scalars = Vec::new();
            if bytes <= MAX_BYTES {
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
        let (bytes, limit) = (u64::from(self.bytes), device_limit.min(MAX_BYTES.into()));
        if bytes > limit {
            return Err(fault!(Limit, "the uniform has {bytes} bytes, and the limit is {limit}"));
        }
        Ok(())
    }

    pub fn write(&self, params: Option<&Params>, bytes: &mut [u8]) -> Result<()> {
        bytes.fill(0);
        let values = || params.into_iter().flat_map(Params::values);
        let mut missing = self.fields.iter().filter(|field| field.is_required()).count();
        for (name, numbers) in values() {
            let field = self.field(name)?;
            missing -= usize::from(field.is_required());
            let (given, wanted) = (numbers.len(), field.scalars.len());
            if given != wanted {
                return Err(fault!(
                    Params,
                    "`{name}` takes {wanted} numbers, and was given {given}"
                ));
            }
            for (&number, &(offset, scalar)) in numbers.iter().zip(&field.scalars) {
                let target = &mut bytes[offset as usize..][..scalar.width.into()];
                encode(number, scalar, target).ok_or_else(|| misfit(name, number, scalar))?;
            }
        }
        if missing > 0 {
            let unset =
                |field: &&Field| field.is_required() && values().all(|(n, _)| n != field.name);
            let names = list(self.fields.iter().filter(unset).map(|field| &field.name));
            let error = fault!(Params, "the uniform `{}` has no value for {names}", self.variable);
            return Err(error.help("give the pass params with these names, or bind a buffer to it"));
        }
        Ok(())
    }

    fn field(&self, name: &str) -> Result<&Field> {
        self.fields.iter().find(|field| field.name == name).ok_or_else(|| {
            fault!(Params, "the uniform `{}` has no field `{name}`", self.variable)
                .help(format!("it has {}", list(self.fields.iter().map(|field| &field.name))))
        })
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

fn encode(number: Number, scalar: Scalar, target: &mut [u8]) -> Option<()> {
    let (integer, real) = match number {
        Number::Float(value) => (None, f64::from(value)),
        Number::Signed(value) => (Some(i64::from(value)), value.into()),
        Number::Unsigned(value) => (Some(i64::from(value)), value.into()),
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
    target.copy_from_slice(&encoded.to_le_bytes()[..target.len()]);
    Some(())
}

fn misfit(name: &str, number: Number, scalar: Scalar) -> crate::Error {
    let letter = if scalar.kind == ScalarKind::Sint { 'i' } else { 'u' };
    let value = match number {
        Number::Float(value) => format!("the float {value:?}"),
        Number::Signed(value) => value.to_string(),
        Number::Unsigned(value) => value.to_string(),
    };
    fault!(Params, "`{name}` is of type {letter}{}, which can't hold {value}", scalar.width * 8)
}
