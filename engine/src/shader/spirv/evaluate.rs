//! Works out a module's integer constants, which the lengths of arrays and workgroups rest on.

use super::{constants::scalar, definition};
use naga::ScalarKind;
use rspirv::dr::{Instruction, Module, Operand};
use rustc_hash::FxHashMap;
use spirv::{Op, Word};

/// An integer or a boolean.
#[derive(Clone, Copy)]
struct Value {
    unsigned: u64,
    signed: i64,
}

pub(super) struct Values(FxHashMap<Word, Value>);

impl Values {
    /// A constant is defined after those that it rests on, so one pass finds them all.
    pub fn of(module: &Module) -> Self {
        let mut values = Values(FxHashMap::default());
        for it in &module.types_global_values {
            if let Some((id, bits)) = it.result_id.zip(values.bits(module, it))
                && let Some(scalar) = it.result_type.and_then(|ty| scalar(module, ty))
                && scalar.kind != ScalarKind::Float
            {
                let spare = 64 - 8 * scalar.width;
                let (unsigned, signed) = (bits << spare >> spare, (bits << spare) as i64 >> spare);
                values.0.insert(id, Value { unsigned, signed });
            }
        }
        values
    }

    /// A constant as a count, if it is known and fits.
    pub fn count(&self, id: Word) -> Option<u32> {
        self.0.get(&id)?.unsigned.try_into().ok()
    }

    fn get(&self, operand: &Operand) -> Option<Value> {
        self.0.get(&operand.id_ref_any()?).copied()
    }

    fn bits(&self, module: &Module, it: &Instruction) -> Option<u64> {
        match (it.class.opcode, &it.operands[..]) {
            (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit32(bits)]) => Some(bits.into()),
            (Op::Constant | Op::SpecConstant, &[Operand::LiteralBit64(bits)]) => Some(bits),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => Some(0),
            (_, [Operand::LiteralSpecConstantOpInteger(op), operands @ ..]) => match (op, operands)
            {
                (Op::CompositeExtract, [composite, Operand::LiteralBit32(index)]) => {
                    let composite = definition(module, composite.id_ref_any()?).filter(|it| {
                        matches!(it.class.opcode, Op::ConstantComposite | Op::SpecConstantComposite)
                    })?;
                    Some(self.get(composite.operands.get(*index as usize)?)?.unsigned)
                }
                (Op::Select, [condition, yes, no]) => {
                    let chosen = if self.get(condition)?.unsigned != 0 { yes } else { no };
                    Some(self.get(chosen)?.unsigned)
                }
                (_, [a]) => unary(*op, self.get(a)?),
                (_, [a, b]) => binary(*op, self.get(a)?, self.get(b)?),
                _ => None,
            },
            _ => None,
        }
    }
}

fn unary(op: Op, a: Value) -> Option<u64> {
    Some(match op {
        Op::UConvert => a.unsigned,
        Op::SConvert => a.signed as u64,
        Op::SNegate => a.unsigned.wrapping_neg(),
        Op::Not => !a.unsigned,
        Op::LogicalNot => (a.unsigned == 0).into(),
        _ => return None,
    })
}

fn binary(op: Op, a: Value, b: Value) -> Option<u64> {
    let (Value { unsigned: u, signed: s }, Value { unsigned: v, signed: t }) = (a, b);
    Some(match op {
        Op::IAdd => u.wrapping_add(v),
        Op::ISub => u.wrapping_sub(v),
        Op::IMul => u.wrapping_mul(v),
        Op::UDiv => u.checked_div(v)?,
        Op::UMod => u.checked_rem(v)?,
        Op::SDiv => s.checked_div(t)? as u64,
        Op::SRem => s.checked_rem(t)? as u64,
        Op::SMod => s.checked_rem(t)?.checked_add(t)?.checked_rem(t)? as u64,
        Op::ShiftLeftLogical => u.checked_shl(v.try_into().ok()?)?,
        Op::ShiftRightLogical => u.checked_shr(v.try_into().ok()?)?,
        Op::ShiftRightArithmetic => s.checked_shr(v.try_into().ok()?)? as u64,
        Op::BitwiseAnd | Op::LogicalAnd => u & v,
        Op::BitwiseOr | Op::LogicalOr => u | v,
        Op::BitwiseXor => u ^ v,
        Op::IEqual | Op::LogicalEqual => (u == v).into(),
        Op::INotEqual | Op::LogicalNotEqual => (u != v).into(),
        Op::ULessThan => (u < v).into(),
        Op::ULessThanEqual => (u <= v).into(),
        Op::UGreaterThan => (u > v).into(),
        Op::UGreaterThanEqual => (u >= v).into(),
        Op::SLessThan => (s < t).into(),
        Op::SLessThanEqual => (s <= t).into(),
        Op::SGreaterThan => (s > t).into(),
        Op::SGreaterThanEqual => (s >= t).into(),
        _ => return None,
    })
}
