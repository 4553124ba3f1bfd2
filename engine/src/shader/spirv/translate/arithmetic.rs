//! SPIR-V's own operations on numbers.

use super::builder::{Builder, Id};
use super::{Translator, index::id};
use crate::Result;
use naga::BinaryOperator::{self, *};
use naga::ScalarKind::{self, Sint, Uint};
use naga::{
    DerivativeAxis, DerivativeControl, Expression, MathFunction, RelationalFunction, Scalar,
};
use rspirv::dr::Instruction;
use spirv::Op;

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, opcode, ty) = (self.ir, it.class.opcode, it.result_type.unwrap_or(0));
        let unknown = |this: &Self| this.unsupported(format_args!("Op{}", it.class.opname));
        if ty == 0
            || it.operands.is_empty()
            || it.operands.iter().any(|it| it.id_ref_any().is_none())
        {
            return Err(unknown(self));
        }
        let mut operands = self.operands(it, 0)?;
        if let Some(kind) = operand_kind(opcode) {
            operands.iter_mut().for_each(|operand| *operand = ir.cast(*operand, kind));
        }
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        let word = |value| ir.convert(ir.cast(value, Uint), Scalar::U32);
        let test = |fun| ir.add(Expression::Relational { fun, argument: a });
        if let Some(op) = binary_operator(opcode) {
            // naga refuses a constant 0 or 32 here, which GLSL allows in code that never runs.
            let b = match op {
                ShiftLeft | ShiftRight => ir.opaque(word(b)),
                Divide | Modulo => ir.opaque(b),
                _ => ir.cast(b, ir.shape(a).0.kind),
            };
            return Ok(ir.binary(op, a, b));
        }
        if let Some((axis, ctrl)) = derivative(opcode) {
            return Ok(ir.add(Expression::Derivative { axis, ctrl, expr: a }));
        }
        Ok(match opcode {
            Op::SNegate | Op::FNegate => {
                ir.add(Expression::Unary { op: naga::UnaryOperator::Negate, expr: a })
            }
            Op::Not | Op::LogicalNot => ir.not(a),
            // naga's `!=` is false for a NaN.
            Op::FUnordNotEqual => ir.not(ir.binary(Equal, a, b)),
            Op::FMod => {
                let whole = ir.math(MathFunction::Floor, &[ir.binary(Divide, a, ir.opaque(b))]);
                ir.binary(Subtract, a, ir.binary(Multiply, b, whole))
            }
            Op::Select => ir.select(a, b, operands[2]),
            Op::Any => test(RelationalFunction::Any),
            Op::All => test(RelationalFunction::All),
            Op::IsNan => test(RelationalFunction::IsNan),
            Op::IsInf => test(RelationalFunction::IsInf),
            Op::Bitcast => ir.reinterpret(a, self.scalar(ty)?),
            Op::ConvertFToS
            | Op::ConvertFToU
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::FConvert => ir.convert(a, self.scalar(ty)?),
            Op::SConvert | Op::UConvert => {
                ir.convert(a, Scalar { kind: ir.shape(a).0.kind, ..self.scalar(ty)? })
            }
            Op::VectorExtractDynamic => ir.element(a, ir.opaque(word(b))),
            Op::VectorInsertDynamic => {
                let whole = ir.local(self.ty(ty)?);
                ir.store(whole, a);
                ir.store(ir.element(whole, self.index(id(it, 2))?), b);
                ir.load(whole)
            }
            Op::Dot => ir.math(MathFunction::Dot, &operands),
            Op::Transpose => ir.math(MathFunction::Transpose, &operands),
            Op::OuterProduct => {
                let columns = ir.lanes(b).into_iter().map(|lane| ir.binary(Multiply, a, lane));
                ir.compose(self.ty(ty)?, columns.collect())
            }
            Op::BitCount => ir.math(MathFunction::CountOneBits, &operands),
            Op::BitReverse => ir.math(MathFunction::ReverseBits, &operands),
            Op::BitFieldSExtract | Op::BitFieldUExtract => {
                ir.math(MathFunction::ExtractBits, &[a, word(b), word(operands[2])])
            }
            Op::BitFieldInsert => {
                ir.math(MathFunction::InsertBits, &[a, b, word(operands[2]), word(operands[3])])
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let kind = self.scalar(ty)?.kind;
                ir.compose(
                    self.ty(ty)?,
                    extended(ir, opcode, a, b).map(|it| ir.cast(it, kind)).to_vec(),
                )
            }
            _ => return Err(unknown(self)),
        })
    }
}

/// The low and the high word of an operation on unsigned words.
fn extended(ir: &Builder, opcode: Op, a: Id, b: Id) -> [Id; 2] {
    let is_less = |a, b| ir.convert(ir.binary(Less, a, b), Scalar::U32);
    let (add, multiply) = (|a, b| ir.binary(Add, a, b), |a, b| ir.binary(Multiply, a, b));
    match opcode {
        Op::IAddCarry => return [add(a, b), is_less(add(a, b), a)],
        Op::ISubBorrow => return [ir.binary(Subtract, a, b), is_less(a, b)],
        _ => {}
    }
    let (low, high) = (|it| ir.with(it, And, 0xffff), |it| ir.with(it, ShiftRight, 16));
    let first = add(multiply(high(a), low(b)), high(multiply(low(a), low(b))));
    let second = add(multiply(low(a), high(b)), low(first));
    let mut upper = add(multiply(high(a), high(b)), add(high(first), high(second)));
    if opcode == Op::SMulExtended {
        // A negative factor is 2³² less than its bits are as an unsigned one.
        let excess = |a, b| multiply(ir.with(a, ShiftRight, 31), b);
        upper = ir.binary(Subtract, upper, add(excess(a, b), excess(b, a)));
    }
    [multiply(a, b), upper]
}

/// The sign that an operation gives its integers, whatever their types say.
fn operand_kind(opcode: Op) -> Option<ScalarKind> {
    use Op::*;
    match opcode {
        SNegate | SDiv | SRem | SMod | SLessThan | SLessThanEqual | SGreaterThan
        | SGreaterThanEqual | ShiftRightArithmetic | ConvertSToF | SConvert | BitFieldSExtract => {
            Some(Sint)
        }
        UDiv | UMod | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual
        | ShiftRightLogical | ConvertUToF | UConvert | BitFieldUExtract | IAddCarry
        | ISubBorrow | UMulExtended | SMulExtended => Some(Uint),
        _ => None,
    }
}

fn binary_operator(opcode: Op) -> Option<BinaryOperator> {
    Some(match opcode {
        Op::IAdd | Op::FAdd => Add,
        Op::ISub | Op::FSub => Subtract,
        Op::IMul | Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Multiply,
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix => Multiply,
        Op::UDiv | Op::SDiv | Op::FDiv => Divide,
        // GLSL leaves `%` undefined for negative numbers, where `SMod` and `SRem` differ.
        Op::UMod | Op::SMod | Op::SRem => Modulo,
        Op::IEqual | Op::FOrdEqual | Op::LogicalEqual => Equal,
        Op::INotEqual | Op::FOrdNotEqual | Op::LogicalNotEqual => NotEqual,
        Op::ULessThan | Op::SLessThan | Op::FOrdLessThan => Less,
        Op::ULessThanEqual | Op::SLessThanEqual | Op::FOrdLessThanEqual => LessEqual,
        Op::UGreaterThan | Op::SGreaterThan | Op::FOrdGreaterThan => Greater,
        Op::UGreaterThanEqual | Op::SGreaterThanEqual | Op::FOrdGreaterThanEqual => GreaterEqual,
        Op::BitwiseAnd | Op::LogicalAnd => And,
        Op::BitwiseOr | Op::LogicalOr => InclusiveOr,
        Op::BitwiseXor => ExclusiveOr,
        Op::ShiftLeftLogical => ShiftLeft,
        Op::ShiftRightLogical | Op::ShiftRightArithmetic => ShiftRight,
        _ => return None,
    })
}

fn derivative(opcode: Op) -> Option<(DerivativeAxis, DerivativeControl)> {
    let axis = match opcode {
        Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => DerivativeAxis::X,
        Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => DerivativeAxis::Y,
        Op::Fwidth | Op::FwidthFine | Op::FwidthCoarse => DerivativeAxis::Width,
        _ => return None,
    };
    let control = match opcode {
        Op::DPdxFine | Op::DPdyFine | Op::FwidthFine => DerivativeControl::Fine,
        Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse => DerivativeControl::Coarse,
        _ => DerivativeControl::None,
    };
    Some((axis, control))
}
