//! Atomic operations and barriers.

use super::builder::{Builder, Id};
use super::{Translator, Value, index::id};
use crate::Result;
use naga::{AtomicFunction, Barrier, BinaryOperator, Block, Expression, MathFunction};
use naga::{PredeclaredType, ScalarKind, Statement};
use rspirv::dr::Instruction;
use spirv::{MemorySemantics, Op, Scope};

impl Translator<'_> {
    pub(super) fn atomic(&mut self, it: &Instruction) -> Result<Option<Id>> {
        let (ir, opcode) = (self.ir, it.class.opcode);
        let fun = match opcode {
            Op::AtomicIAdd | Op::AtomicFAddEXT => AtomicFunction::Add,
            Op::AtomicSMin | Op::AtomicUMin => AtomicFunction::Min,
            Op::AtomicSMax | Op::AtomicUMax => AtomicFunction::Max,
            Op::AtomicAnd => AtomicFunction::And,
            Op::AtomicOr => AtomicFunction::InclusiveOr,
            Op::AtomicXor => AtomicFunction::ExclusiveOr,
            Op::AtomicExchange | Op::AtomicCompareExchange | Op::AtomicLoad | Op::AtomicStore => {
                AtomicFunction::Exchange { compare: None }
            }
            _ => return Err(self.unsupported(format_args!("Op{}", it.class.opname))),
        };
        if self.spirv.integers.count(id(it, 2)) != Some(0) {
            return Err(self.unsupported("an atomic operation that orders memory"));
        }
        let operands =
            self.operands(it, if opcode == Op::AtomicCompareExchange { 4 } else { 3 })?;
        let is_read = it.result_id.is_some_and(|id| self.spirv.referenced.contains(&id));
        let address = match self.value(id(it, 0))? {
            Value::Address(address) => address,
            Value::Texel(image, at)
                if !is_read && !matches!(fun, AtomicFunction::Exchange { .. }) =>
            {
                return self.image_atomic(image, at, fun, operands[0]).map(|()| None);
            }
            _ => return Err(self.unsupported("the old value of an atomic operation on an image")),
        };
        let (memory, scalar) = (self.memory(&address), self.scalar(address.ty)?);
        if scalar.width != memory.cell.width {
            return Err(
                self.unsupported("an atomic that isn't 32 bits wide, in a block with other types")
            );
        }
        match opcode {
            Op::AtomicLoad => return self.read(&address).map(Some),
            Op::AtomicStore => return self.write(&address, operands[0]).map(|()| None),
            _ => {}
        }
        let (pointer, in_cell) =
            (self.cell_at(memory, &address), |it| ir.cast(it, memory.cell.kind));
        let value = operands[0];
        // In a block of several types the cells are unsigned, which changes what these three mean.
        let by_loop = |change: &dyn Fn(Id) -> Id| {
            update(ir, pointer, &|old| in_cell(change(ir.cast(old, scalar.kind))))
        };
        let old = match (fun, scalar.kind) {
            _ if operands.len() == 2 => {
                ir.part(compare_exchange(ir, pointer, in_cell(operands[1]), in_cell(value)), 0)
            }
            (AtomicFunction::Add, ScalarKind::Float) if scalar != memory.cell => {
                by_loop(&|old| ir.binary(BinaryOperator::Add, old, value))
            }
            (AtomicFunction::Min, _) if scalar != memory.cell => {
                by_loop(&|old| ir.math(MathFunction::Min, &[old, value]))
            }
            (AtomicFunction::Max, _) if scalar != memory.cell => {
                by_loop(&|old| ir.math(MathFunction::Max, &[old, value]))
            }
            _ => {
                let (value, ty) = (in_cell(value), ir.numeric(memory.cell, 1));
                let result = ir.declare(Expression::AtomicResult { ty, comparison: false });
                ir.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
                result
            }
        };
        Ok(Some(ir.cast(old, scalar.kind)))
    }

    pub(super) fn barrier(&self, it: &Instruction) {
        let number = |position| self.spirv.integers.count(id(it, position)).unwrap_or(0);
        let semantics = MemorySemantics::from_bits_truncate(number(it.operands.len() - 1));
        let mut memory = Barrier::empty();
        memory.set(Barrier::STORAGE, semantics.contains(MemorySemantics::UNIFORM_MEMORY));
        memory.set(Barrier::WORK_GROUP, semantics.contains(MemorySemantics::WORKGROUP_MEMORY));
        if semantics.contains(MemorySemantics::IMAGE_MEMORY) {
            // Only `STORAGE` gives a barrier the scope of the device.
            memory |= Barrier::TEXTURE | Barrier::STORAGE;
        }
        if it.class.opcode == Op::ControlBarrier {
            memory.set(Barrier::SUB_GROUP, number(0) == Scope::Subgroup as u32);
            self.ir.push(Statement::ControlBarrier(memory));
        } else if !memory.is_empty() {
            self.ir.push(Statement::MemoryBarrier(memory));
        }
    }
}

/// A struct of the old value, and whether it was the expected one and so was replaced.
fn compare_exchange(ir: &Builder, pointer: Id, expected: Id, value: Id) -> Id {
    let ty = PredeclaredType::AtomicCompareExchangeWeakResult(ir.shape(value).0);
    let ty = ir.module.borrow_mut().generate_predeclared_type(ty);
    let result = ir.declare(Expression::AtomicResult { ty, comparison: true });
    let fun = AtomicFunction::Exchange { compare: Some(expected) };
    ir.push(Statement::Atomic { pointer, fun, value, result: Some(result) });
    result
}

/// Changes a word atomically, trying again if another thread gets there first. Gives the old value.
fn update(ir: &Builder, pointer: Id, change: &dyn Fn(Id) -> Id) -> Id {
    let seen = ir.local(ir.numeric(naga::Scalar::U32, 1));
    ir.store(seen, ir.load(pointer));
    let (body, ()) = ir.block(|| {
        let expected = ir.load(seen);
        let outcome = compare_exchange(ir, pointer, expected, change(expected));
        ir.store(seen, ir.part(outcome, 0));
        let (condition, accept) = (ir.part(outcome, 1), Block::from_vec(vec![Statement::Break]));
        ir.push(Statement::If { condition, accept, reject: Block::new() });
    });
    ir.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    ir.load(seen)
}
