//! Types, constants, variables and composites, and the choice of what translates each instruction.

use super::builder::{Id, member, vector_size};
use super::index::{Shape, id, literal};
use super::resources::Resource;
use super::{Translator, Value, stage::Helper};
use crate::Result;
use naga::{
    AddressSpace, BinaryOperator, Expression, GlobalVariable, Handle, Literal, Scalar, ScalarKind,
    Type, TypeInner,
};
use rspirv::dr::{Instruction, Operand};
use spirv::{Decoration, Op, StorageClass, Word};

impl Translator<'_> {
    pub(super) fn ty(&mut self, ty: Word) -> Result<Handle<Type>> {
        if let Some(&known) = self.types.get(&ty) {
            return Ok(known);
        }
        let (ir, spirv) = (self.ir, self.spirv);
        let handle = match spirv.shape(ty) {
            Shape::Scalar(_) => ir.numeric(self.scalar(ty)?, 1),
            Shape::Vector(_, lanes @ 2..=4) => ir.numeric(self.scalar(ty)?, lanes),
            Shape::Matrix(column, columns) => ir.ty(TypeInner::Matrix {
                columns: vector_size(columns),
                rows: vector_size(spirv.part_count(column)),
                scalar: self.scalar(ty)?,
            }),
            Shape::Array(element, len) => ir.array(self.ty(element)?, len),
            Shape::Struct(members) => {
                let members = members.iter().map(|it| self.ty(it.unwrap_id_ref()).map(member));
                ir.structure(members.collect::<Result<_>>()?)
            }
            _ => return Err(self.unsupported(format_args!("Op{}", spirv.get(ty).class.opname))),
        };
        self.types.insert(ty, handle);
        Ok(handle)
    }

    /// The scalar type of a scalar, vector or matrix type.
    pub(super) fn scalar(&self, ty: Word) -> Result<Scalar> {
        let scalar = self.spirv.scalar(ty).filter(|&it| it.width > 1 || it == Scalar::BOOL);
        scalar.ok_or_else(|| self.unsupported("8-bit numbers or another such type"))
    }

    pub(super) fn value(&mut self, word: Word) -> Result<Value> {
        if let Some(known) = self.frame.values.get(&word) {
            return Ok(known.clone());
        }
        let (ir, it) = (self.ir, self.spirv.get(word));
        let value = match it.class.opcode {
            Op::Variable => self.global(word)?,
            _ => Value::Plain(self.nested(|this| ir.at_start(|| this.constant(it)))?),
        };
        self.frame.values.insert(word, value.clone());
        Ok(value)
    }

    pub(super) fn plain(&mut self, word: Word) -> Result<Id> {
        match self.value(word)? {
            Value::Plain(value) => Ok(value),
            _ => Err(self.unsupported("a block, an image or a sampler as a value")),
        }
    }

    /// An instruction's operands from this position on.
    pub(super) fn operands(&mut self, it: &Instruction, first: usize) -> Result<Vec<Id>> {
        (first..it.operands.len()).map(|position| self.plain(id(it, position))).collect()
    }

    fn constant(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, ty) = (self.ir, it.result_type.unwrap_or(0));
        let literal = |literal| ir.add(Expression::Literal(literal));
        let value = match (it.class.opcode, &it.operands[..]) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => literal(Literal::Bool(true)),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => literal(Literal::Bool(false)),
            (Op::ConstantNull | Op::Undef, _) => ir.add(Expression::ZeroValue(self.ty(ty)?)),
            (_, &[Operand::LiteralBit32(bits)]) => self.number(self.scalar(ty)?, bits.into()),
            (_, &[Operand::LiteralBit64(bits)]) => self.number(self.scalar(ty)?, bits),
            (_, [Operand::LiteralSpecConstantOpInteger(op), operands @ ..]) => self
                .compute(&Instruction::new(*op, it.result_type, it.result_id, operands.to_vec()))?,
            _ => ir.compose(self.ty(ty)?, self.operands(it, 0)?),
        };
        // naga would refuse a value that makes an index too large, even in a branch that never runs.
        Ok(if it.class.opname.starts_with("Spec") { ir.opaque(value) } else { value })
    }

    fn number(&self, scalar: Scalar, bits: u64) -> Id {
        let (half, single, double) =
            (half::f16::from_bits(bits as u16), f32::from_bits(bits as u32), f64::from_bits(bits));
        // naga has no literal for an infinity or a NaN.
        let special = |bits| self.ir.cast(self.ir.word(bits), ScalarKind::Float);
        let literal = match (scalar.kind, scalar.width) {
            (ScalarKind::Float, 2) if half.is_finite() => Literal::F16(half),
            (ScalarKind::Float, 4) if single.is_finite() => Literal::F32(single),
            (ScalarKind::Float, 8) if double.is_finite() => Literal::F64(double),
            (ScalarKind::Float, 2) => {
                return self.ir.convert(special(half.to_f32().to_bits()), scalar);
            }
            (ScalarKind::Float, 4) => return special(bits as u32),
            (ScalarKind::Float, _) => {
                return self.ir.convert(special((double as f32).to_bits()), scalar);
            }
            (ScalarKind::Sint, 2) => Literal::I16(bits as i16),
            (ScalarKind::Sint, 4) => Literal::I32(bits as i32),
            (ScalarKind::Sint, _) => Literal::I64(bits as i64),
            (_, 2) => Literal::U16(bits as u16),
            (_, 4) => Literal::U32(bits as u32),
            _ => Literal::U64(bits),
        };
        self.ir.add(Expression::Literal(literal))
    }

    fn global(&mut self, variable: Word) -> Result<Value> {
        let (class, ty) = self.spirv.pointee(variable);
        let resource = Resource { variable, element: None };
        let slot = self.spirv.slot(variable).map(|slot| &self.interface.slots[slot]);
        Ok(match class {
            _ if slot.is_some_and(|it| it.element.is_some() || it.is_table) => {
                Value::Resource(resource)
            }
            StorageClass::UniformConstant => Value::Resource(resource),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant => {
                self.start_of(resource, ty)
            }
            StorageClass::Workgroup if self.spirv.atomic.contains(&variable) => {
                self.start_of(resource, ty)
            }
            _ => Value::Plain(self.ir.add(Expression::GlobalVariable(self.variable(variable)?))),
        })
    }

    /// A variable that keeps its type.
    pub(super) fn variable(&mut self, variable: Word) -> Result<Handle<GlobalVariable>> {
        if let Some(&known) = self.variables.get(&variable) {
            return Ok(known);
        }
        let (spirv, (class, ty)) = (self.spirv, self.spirv.pointee(variable));
        let space = match class {
            StorageClass::Private | StorageClass::Input | StorageClass::Output => {
                AddressSpace::Private
            }
            StorageClass::Workgroup if !spirv.has((ty, None), Decoration::Block) => {
                AddressSpace::WorkGroup
            }
            _ => return Err(self.unsupported(format_args!("a block of {class:?} memory"))),
        };
        // glslang gives an initializer only for `= {}`, and naga starts every variable at zero.
        let global = self.ir.global(spirv.name((variable, None)), space, self.ty(ty)?);
        self.variables.insert(variable, global);
        Ok(global)
    }

    /// Translates an instruction that doesn't end a block.
    pub(super) fn instruction(&mut self, it: &Instruction) -> Result<()> {
        let (ir, result, name) = (self.ir, it.result_id.unwrap_or(0), it.class.opname);
        let value = match it.class.opcode {
            Op::Line => {
                self.set_line(id(it, 0), literal(it, 1));
                return Ok(());
            }
            Op::NoLine | Op::Nop => return Ok(()),
            Op::Store => return self.store(it),
            Op::ControlBarrier | Op::MemoryBarrier => {
                self.barrier(it);
                return Ok(());
            }
            Op::ImageWrite => return self.write_image(it),
            Op::Variable => Value::Plain(ir.local(self.ty(self.spirv.pointee(result).1)?)),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(it)?,
            Op::Load => match self.value(id(it, 0))? {
                Value::Plain(pointer) => Value::Plain(ir.load(pointer)),
                Value::Address(address) => Value::Plain(self.read(&address)?),
                other => other,
            },
            Op::CopyObject => self.value(id(it, 0))?,
            Op::SampledImage => Value::Pair(self.resource(id(it, 0))?, self.resource(id(it, 1))?),
            Op::Image => Value::Resource(self.resource(id(it, 0))?),
            Op::ImageTexelPointer => {
                Value::Texel(self.resource(id(it, 0))?, self.plain(id(it, 1))?)
            }
            opcode => {
                let value = match opcode {
                    Op::FunctionCall => self.call(it)?,
                    _ if name.starts_with("Atomic") => self.atomic(it)?,
                    _ => Some(self.compute(it)?),
                };
                let Some(value) = value else { return Ok(()) };
                Value::Plain(value)
            }
        };
        self.frame.values.insert(result, value);
        Ok(())
    }

    /// Translates an instruction whose result is a number or a composite.
    fn compute(&mut self, it: &Instruction) -> Result<Id> {
        let (ir, ty, name) = (self.ir, it.result_type.unwrap_or(0), it.class.opname);
        let literals = |first| (first..it.operands.len()).map(|position| literal(it, position));
        let mut value = match it.class.opcode {
            Op::Undef => self.constant(it)?,
            Op::Phi => ir.load(self.frame.phis[&it.result_id.unwrap_or(0)]),
            Op::ArrayLength => self.array_length(it)?,
            Op::ExtInst => self.library_call(it)?,
            Op::CompositeConstruct => ir.compose(self.ty(ty)?, self.operands(it, 0)?),
            Op::CompositeExtract => {
                literals(1).fold(self.plain(id(it, 0))?, |base, index| ir.part(base, index))
            }
            Op::CompositeInsert => {
                let whole = ir.local(self.ty(ty)?);
                ir.store(whole, self.plain(id(it, 1))?);
                let part = literals(2).fold(whole, |base, index| ir.part(base, index));
                ir.store(part, self.plain(id(it, 0))?);
                ir.load(whole)
            }
            Op::VectorShuffle => {
                let both = [self.plain(id(it, 0))?, self.plain(id(it, 1))?];
                let first = ir.shape(both[0]).1;
                let lane = |index: u32| match index.checked_sub(first) {
                    Some(index) => ir.part(both[1], index),
                    None => ir.part(both[0], index),
                };
                ir.vector(&literals(2).map(lane).collect::<Vec<_>>())
            }
            _ if name.starts_with("Image") => self.image_operation(it)?,
            _ if name.starts_with("GroupNonUniform") => self.subgroup_operation(it)?,
            _ => self.arithmetic(it)?,
        };
        if let Shape::Scalar(_) | Shape::Vector(..) = self.spirv.shape(ty) {
            // In SPIR-V, the sign of a result's type needn't be that of its operation.
            value = ir.cast(value, self.scalar(ty)?.kind);
            if self.spirv.has((it.result_id.unwrap_or(0), None), Decoration::NoContraction) {
                value = self.rounded(value);
            }
        }
        Ok(value)
    }

    /// The same value, in a form that no driver can fuse or reorder with the next operation. That is
    /// what `precise` asks for, which naga lacks.
    fn rounded(&mut self, value: Id) -> Id {
        let (ir, (scalar, lanes)) = (self.ir, self.ir.shape(value));
        if scalar.kind != ScalarKind::Float {
            return value;
        }
        let never = self.helper(Helper::Never);
        if scalar == Scalar::F32 {
            let zero = ir.splat(ir.convert(never, Scalar::U32), lanes);
            let bits =
                ir.binary(BinaryOperator::ExclusiveOr, ir.cast(value, ScalarKind::Uint), zero);
            return ir.cast(bits, ScalarKind::Float);
        }
        // The device may have no integers of this width.
        ir.binary(BinaryOperator::Multiply, value, ir.convert(ir.not(never), scalar))
    }

    fn store(&mut self, it: &Instruction) -> Result<()> {
        let value = self.plain(id(it, 1))?;
        match self.value(id(it, 0))? {
            Value::Address(address) => self.write(&address, value),
            _ => self.plain(id(it, 0)).map(|pointer| self.ir.store(pointer, value)),
        }
    }

    fn access_chain(&mut self, it: &Instruction) -> Result<Value> {
        let (ir, spirv) = (self.ir, self.spirv);
        let mut base = self.value(id(it, 0))?;
        for index in (1..it.operands.len()).map(|position| id(it, position)) {
            base = match base {
                Value::Plain(pointer) => Value::Plain(match spirv.fixed(index) {
                    Some(index) => ir.part(pointer, index),
                    None => ir.element(pointer, self.index(index)?),
                }),
                Value::Address(address) => Value::Address(self.step(address, index)?),
                Value::Resource(Resource { variable, element: None }) => {
                    let resource = Resource { variable, element: Some(self.element(index)?) };
                    match spirv.pointee(variable) {
                        (StorageClass::UniformConstant, _) => Value::Resource(resource),
                        (_, array) => self.start_of(resource, spirv.part(array, 0)),
                    }
                }
                _ => return Err(self.unsupported("an array of arrays of bindings")),
            };
        }
        Ok(base)
    }

    /// An integer as an unsigned word.
    pub(super) fn index(&mut self, index: Word) -> Result<Id> {
        let index = self.plain(index)?;
        Ok(self.ir.convert(self.ir.cast(index, ScalarKind::Uint), Scalar::U32))
    }
}
