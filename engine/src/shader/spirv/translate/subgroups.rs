//! Operations across a subgroup. Those that naga lacks are made from those that it has.

use super::builder::{Builder, Id};
use super::{Translator, index::id, stage::Helper};
use crate::Result;
use naga::BinaryOperator::{Add, And, Equal, NotEqual, ShiftRight, Subtract};
use naga::{
    CollectiveOperation, Direction, Expression, GatherMode, MathFunction, Scalar, Statement,
    SubgroupOperation,
};
use rspirv::dr::{Instruction, Operand};
use spirv::{GroupOperation, Op};

impl Translator<'_> {
    pub(super) fn subgroup_operation(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, opcode) = (self.ir, it.class.opcode);
        let unknown = |this: &Self| this.unsupported(format_args!("this Op{}", it.class.opname));
        let (span, first) = match it.operands.get(1) {
            Some(Operand::GroupOperation(span)) => (*span, 2),
            _ => (GroupOperation::Reduce, 1),
        };
        let span = match span {
            GroupOperation::Reduce => CollectiveOperation::Reduce,
            GroupOperation::InclusiveScan => CollectiveOperation::InclusiveScan,
            GroupOperation::ExclusiveScan => CollectiveOperation::ExclusiveScan,
            _ => return Err(self.unsupported("a clustered or partitioned subgroup operation")),
        };
        if opcode == Op::GroupNonUniformElect {
            let lane = self.helper(Helper::Lane);
            return Ok(ir.binary(Equal, lane, gather(ir, GatherMode::BroadcastFirst, lane)));
        }
        let value = self.plain(id(it, first))?;
        if let Some(op) = collective_operation(opcode) {
            let is_logical = it.class.opname.contains("Logical");
            let result = collect(
                ir,
                op,
                span,
                if is_logical { ir.convert(value, Scalar::U32) } else { value },
            );
            return Ok(if is_logical { ir.with(result, NotEqual, 0) } else { result });
        }
        let other = (it.operands.len() > first + 1).then(|| id(it, first + 1));
        let fixed = other.and_then(|it| self.spirv.integers.count(it)).unwrap_or(0);
        let lane = other.map(|it| self.index(it)).transpose()?.unwrap_or(value);
        let bit = |lane| {
            let word = ir.element(value, ir.with(lane, ShiftRight, 5));
            ir.with(
                ir.with(ir.binary(ShiftRight, word, ir.with(lane, And, 31)), And, 1),
                NotEqual,
                0,
            )
        };
        let mode = match opcode {
            Op::GroupNonUniformBroadcastFirst => GatherMode::BroadcastFirst,
            Op::GroupNonUniformBroadcast => GatherMode::Broadcast(ir.word(fixed)),
            Op::GroupNonUniformQuadBroadcast => GatherMode::QuadBroadcast(ir.word(fixed)),
            Op::GroupNonUniformShuffle => GatherMode::Shuffle(lane),
            Op::GroupNonUniformShuffleXor => GatherMode::ShuffleXor(lane),
            Op::GroupNonUniformShuffleUp => GatherMode::ShuffleUp(lane),
            Op::GroupNonUniformShuffleDown => GatherMode::ShuffleDown(lane),
            Op::GroupNonUniformQuadSwap => GatherMode::QuadSwap(
                [Direction::X, Direction::Y, Direction::Diagonal][fixed as usize],
            ),
            Op::GroupNonUniformAllEqual => {
                let same = ir.lanes(ir.binary(
                    Equal,
                    value,
                    gather(ir, GatherMode::BroadcastFirst, value),
                ));
                let same = same[1..].iter().fold(same[0], |all, &it| ir.binary(And, all, it));
                return Ok(collect(ir, SubgroupOperation::All, span, same));
            }
            Op::GroupNonUniformBallot => {
                let result = ir.declare(Expression::SubgroupBallotResult);
                ir.push(Statement::SubgroupBallot { result, predicate: Some(value) });
                return Ok(result);
            }
            Op::GroupNonUniformInverseBallot => return Ok(bit(self.helper(Helper::Lane))),
            Op::GroupNonUniformBallotBitExtract => return Ok(bit(lane)),
            Op::GroupNonUniformBallotBitCount
            | Op::GroupNonUniformBallotFindLSB
            | Op::GroupNonUniformBallotFindMSB => {
                let lanes = match span {
                    CollectiveOperation::Reduce => self.helper(Helper::Lanes),
                    CollectiveOperation::InclusiveScan => {
                        ir.with(self.helper(Helper::Lane), Add, 1)
                    }
                    CollectiveOperation::ExclusiveScan => self.helper(Helper::Lane),
                };
                return Ok(scan_ballot(ir, opcode, ir.binary(And, value, mask_below(ir, lanes))));
            }
            _ => return Err(unknown(self)),
        };
        Ok(gather(ir, mode, value))
    }
}

/// The ballot in which the first `count` lanes are set.
pub(super) fn mask_below(ir: &Builder, count: Id) -> Id {
    let word = |first: u32| {
        let bits = ir.with(ir.math(MathFunction::Max, &[count, ir.word(first)]), Subtract, first);
        let bits = ir.math(MathFunction::Min, &[bits, ir.word(32)]);
        ir.math(MathFunction::ExtractBits, &[ir.word(u32::MAX), ir.word(0), bits])
    };
    ir.vector(&[0, 32, 64, 96].map(word))
}

/// Counts a ballot's bits, or finds its lowest or its highest.
fn scan_ballot(ir: &Builder, opcode: Op, ballot: Id) -> Id {
    let mut words: Vec<_> = ir.lanes(ballot).into_iter().zip([0, 32, 64, 96]).collect();
    let function = match opcode {
        Op::GroupNonUniformBallotBitCount => MathFunction::CountOneBits,
        Op::GroupNonUniformBallotFindMSB => MathFunction::FirstLeadingBit,
        _ => {
            words.reverse();
            MathFunction::FirstTrailingBit
        }
    };
    words.into_iter().fold(ir.word(0), |so_far, (word, first)| {
        let found = ir.math(function, &[word]);
        match function {
            MathFunction::CountOneBits => ir.binary(Add, so_far, found),
            _ => ir.select(ir.with(word, NotEqual, 0), ir.with(found, Add, first), so_far),
        }
    })
}

fn gather(ir: &Builder, mode: GatherMode, argument: Id) -> Id {
    if ir.shape(argument).0 == Scalar::BOOL {
        return ir.with(gather(ir, mode, ir.convert(argument, Scalar::U32)), NotEqual, 0);
    }
    let result = ir.declare(Expression::SubgroupOperationResult { ty: ir.type_of(argument) });
    ir.push(Statement::SubgroupGather { mode, argument, result });
    result
}

fn collect(
    ir: &Builder,
    op: SubgroupOperation,
    collective_op: CollectiveOperation,
    argument: Id,
) -> Id {
    let result = ir.declare(Expression::SubgroupOperationResult { ty: ir.type_of(argument) });
    ir.push(Statement::SubgroupCollectiveOperation { op, collective_op, argument, result });
    result
}

fn collective_operation(opcode: Op) -> Option<SubgroupOperation> {
    Some(match opcode {
        Op::GroupNonUniformAll => SubgroupOperation::All,
        Op::GroupNonUniformAny => SubgroupOperation::Any,
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => SubgroupOperation::Add,
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => SubgroupOperation::Mul,
        Op::GroupNonUniformSMin | Op::GroupNonUniformUMin | Op::GroupNonUniformFMin => {
            SubgroupOperation::Min
        }
        Op::GroupNonUniformSMax | Op::GroupNonUniformUMax | Op::GroupNonUniformFMax => {
            SubgroupOperation::Max
        }
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => SubgroupOperation::And,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => SubgroupOperation::Or,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => SubgroupOperation::Xor,
        _ => return None,
    })
}
