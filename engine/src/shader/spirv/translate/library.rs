//! The functions of SPIR-V's library for GLSL.

use super::builder::{Builder, Id, vector_size};
use super::{Translator, index::id};
use crate::Result;
use naga::{BinaryOperator, MathFunction as Math, PredeclaredType, ScalarKind};
use rspirv::dr::Instruction;
use spirv::GlslStd450Op as Glsl;

impl Translator<'_> {
    pub(super) fn library_call(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, ty, library) =
            (self.ir, it.result_type.unwrap_or(0), self.spirv.string(id(it, 0)));
        let function = Glsl::from_u32(it.operands[1].unwrap_literal_ext_inst_integer());
        let Some(function) = function.filter(|_| library == "GLSL.std.450") else {
            return Err(self.unsupported(library));
        };
        let mut arguments = self.operands(it, 2)?;
        let kind = match function {
            Glsl::SAbs | Glsl::SSign | Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::FindSMsb => {
                Some(ScalarKind::Sint)
            }
            Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::FindUMsb => Some(ScalarKind::Uint),
            _ => None,
        };
        if let Some(kind) = kind {
            arguments.iter_mut().for_each(|argument| *argument = ir.cast(*argument, kind));
        }
        let (x, (scalar, lanes)) = (arguments[0], ir.shape(arguments[0]));
        let (first, second) = match function {
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
                return Ok(ir.reinterpret(x, self.scalar(ty)?));
            }
            Glsl::MatrixInverse => return Ok(inverse(ir, x)),
            Glsl::Modf | Glsl::ModfStruct => {
                let whole = ir.math(Math::Trunc, &[x]);
                (ir.binary(BinaryOperator::Subtract, x, whole), whole)
            }
            Glsl::FrexpStruct => {
                let size = (lanes > 1).then(|| vector_size(lanes));
                let result = PredeclaredType::FrexpResult { size, scalar };
                ir.module.borrow_mut().generate_predeclared_type(result);
                let both = ir.math(Math::Frexp, &[x]);
                (
                    ir.part(both, 0),
                    ir.convert(ir.part(both, 1), self.scalar(self.spirv.part(ty, 1))?),
                )
            }
            _ => {
                let unknown = || self.unsupported(format_args!("the function {function:?}"));
                let math = math_function(function).ok_or_else(unknown)?;
                let needs_vectors = matches!(
                    math,
                    Math::Normalize | Math::Reflect | Math::Refract | Math::FaceForward
                );
                if lanes > 1 || !needs_vectors {
                    return Ok(ir.math(math, &arguments));
                }
                let vectors = if math == Math::Refract { 2 } else { arguments.len() };
                for argument in &mut arguments[..vectors] {
                    *argument = ir.vector(&[*argument, ir.number_like(x, 0)]);
                }
                return Ok(ir.part(ir.math(math, &arguments), 0));
            }
        };
        if function == Glsl::Modf {
            ir.store(arguments[1], second);
            return Ok(first);
        }
        Ok(ir.compose(self.ty(ty)?, vec![first, second]))
    }
}

/// By cofactors, since naga can't write an inverse for Metal or DX12.
fn inverse(ir: &Builder, matrix: Id) -> Id {
    let len = ir.shape(ir.part(matrix, 0)).1;
    let cells = Vec::from_iter((0..len).map(|column| ir.lanes(ir.part(matrix, column))));
    let whole = ir.math(Math::Determinant, &[matrix]);
    let column = |row: usize| {
        let cofactor = |column: usize| {
            let minor = determinant(ir, &minor(&cells, column, row));
            let negate = naga::Expression::Unary { op: naga::UnaryOperator::Negate, expr: minor };
            let signed = if (row + column).is_multiple_of(2) { minor } else { ir.add(negate) };
            ir.binary(BinaryOperator::Divide, signed, whole)
        };
        ir.vector(&Vec::from_iter((0..cells.len()).map(cofactor)))
    };
    ir.compose(ir.type_of(matrix), (0..cells.len()).map(column).collect())
}

/// The columns of a matrix, without one column and one row.
fn minor(cells: &[Vec<Id>], column: usize, row: usize) -> Vec<Vec<Id>> {
    let mut cells = cells.to_vec();
    cells.remove(column);
    cells.iter_mut().for_each(|column| _ = column.remove(row));
    cells
}

fn determinant(ir: &Builder, cells: &[Vec<Id>]) -> Id {
    let len = cells.len() as u32;
    if len == 1 {
        return cells[0][0];
    }
    let (size, scalar) = (vector_size(len), ir.shape(cells[0][0]).0);
    let ty = ir.ty(naga::TypeInner::Matrix { columns: size, rows: size, scalar });
    ir.math(Math::Determinant, &[ir.compose(ty, cells.iter().map(|it| ir.vector(it)).collect())])
}

fn math_function(function: Glsl) -> Option<Math> {
    Some(match function {
        Glsl::Round | Glsl::RoundEven => Math::Round,
        Glsl::Trunc => Math::Trunc,
        Glsl::FAbs | Glsl::SAbs => Math::Abs,
        Glsl::FSign | Glsl::SSign => Math::Sign,
        Glsl::Floor => Math::Floor,
        Glsl::Ceil => Math::Ceil,
        Glsl::Fract => Math::Fract,
        Glsl::Radians => Math::Radians,
        Glsl::Degrees => Math::Degrees,
        Glsl::Sin => Math::Sin,
        Glsl::Cos => Math::Cos,
        Glsl::Tan => Math::Tan,
        Glsl::Asin => Math::Asin,
        Glsl::Acos => Math::Acos,
        Glsl::Atan => Math::Atan,
        Glsl::Sinh => Math::Sinh,
        Glsl::Cosh => Math::Cosh,
        Glsl::Tanh => Math::Tanh,
        Glsl::Asinh => Math::Asinh,
        Glsl::Acosh => Math::Acosh,
        Glsl::Atanh => Math::Atanh,
        Glsl::Atan2 => Math::Atan2,
        Glsl::Pow => Math::Pow,
        Glsl::Exp => Math::Exp,
        Glsl::Log => Math::Log,
        Glsl::Exp2 => Math::Exp2,
        Glsl::Log2 => Math::Log2,
        Glsl::Sqrt => Math::Sqrt,
        Glsl::InverseSqrt => Math::InverseSqrt,
        Glsl::Determinant => Math::Determinant,
        Glsl::FMin | Glsl::UMin | Glsl::SMin => Math::Min,
        Glsl::FMax | Glsl::UMax | Glsl::SMax => Math::Max,
        Glsl::FClamp | Glsl::UClamp | Glsl::SClamp => Math::Clamp,
        Glsl::FMix => Math::Mix,
        Glsl::Step => Math::Step,
        Glsl::SmoothStep => Math::SmoothStep,
        Glsl::Fma => Math::Fma,
        Glsl::Ldexp => Math::Ldexp,
        Glsl::PackSnorm4x8 => Math::Pack4x8snorm,
        Glsl::PackUnorm4x8 => Math::Pack4x8unorm,
        Glsl::PackSnorm2x16 => Math::Pack2x16snorm,
        Glsl::PackUnorm2x16 => Math::Pack2x16unorm,
        Glsl::PackHalf2x16 => Math::Pack2x16float,
        Glsl::UnpackSnorm2x16 => Math::Unpack2x16snorm,
        Glsl::UnpackUnorm2x16 => Math::Unpack2x16unorm,
        Glsl::UnpackHalf2x16 => Math::Unpack2x16float,
        Glsl::UnpackSnorm4x8 => Math::Unpack4x8snorm,
        Glsl::UnpackUnorm4x8 => Math::Unpack4x8unorm,
        Glsl::Length => Math::Length,
        Glsl::Distance => Math::Distance,
        Glsl::Cross => Math::Cross,
        Glsl::Normalize => Math::Normalize,
        Glsl::FaceForward => Math::FaceForward,
        Glsl::Reflect => Math::Reflect,
        Glsl::Refract => Math::Refract,
        Glsl::FindILsb => Math::FirstTrailingBit,
        Glsl::FindSMsb | Glsl::FindUMsb => Math::FirstLeadingBit,
        _ => return None,
    })
}
